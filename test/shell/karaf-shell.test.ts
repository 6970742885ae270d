import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { rejection, until, writeFiles } from "../support/index.ts";

describe("Karaf's habits in the shell", () => {
  let box;
  const refusal = async (line) => {
    const { message, hint = "" } = await rejection(box.exec(line));
    return `${message} ${hint}`;
  };
  const session = (role) => {
    const opened = box.container.services.get("serai.Shell").open({ name: "kim", role });
    return async (line, signal) => {
      let printed = "";
      const write = (text) => {
        printed += text;
      };
      await opened.execute(line, { write, signal });
      return printed.trimEnd();
    };
  };
  before(async () => {
    box = await startContainer();
  });
  after(() => box.stop());

  for (const [line, printed] of [
    ['greet = { echo hi $1, "$args" }; greet a "b c"', "hi a, a b c"],
    ['count = { each $args { echo "<$it>" } }; count a "b c"; count', "<a>\n<b c>"],
    ["only = { grep -v $args }; each [a b] { echo $it } | only a", "b"],
    ["echo = { echo [ $args ] }; echo a; unalias echo; echo b", "[ a ]\nb"],
    ["alias hi = echo -- -n; hi there", "-n there"],
    ["alias hi='echo a b'; hi c", "a b c"],
    ["one = [a]; each $one { echo $it }; digits = [0-9]+; echo $digits $one", "a\n[0-9]+ [a]"],
    ["each $(echo a; echo b) { echo $it$it }", "aa\nbb"],
    ["if { echo abc | grep -q b } { echo yes }; if { echo abc | grep -q x } { echo yes } { echo no }", "yes\nno"],
    ["if { echo abc | grep x } { echo yes } else { echo no }", "no"],
    ["n = 0; while { %(n < 3 && !(n == 2)) } { n = %(n + 1); echo $n }", "1\n2"],
    ["flag = false; if { $flag } { echo yes } elif { %('a' != \"b\") } { echo %(2 + 3 * -4 % 5) }", "0"],
    ['echo { "a": [1] } {b}', "{ a: [1] } {b}"],
    ["if { true } {\n  # a } in a comment\n  echo '}'\n}", "}"],
    ['printf "%s-%05d|%-3s|%.2f%n" a -3 b 1.5', "a--0003|b  |1.50"],
    ["echo a | more | less | tac", "a"],
    ['log:log one; log:display -n 1 -p "%-5p|%c{1}|%.2m %%%n" serai.shell', "INFO |shell|ne %"],
    ["sleep -s 0; echo $karaf.version", JSON.parse(readFileSync("package.json", "utf8")).version],
  ])
    it(`runs ${JSON.stringify(line)}`, async () => expect(await session("admin")(line)).to.equal(printed));

  it("never runs text as a closure or a list", async () => {
    expect(await refusal("text = '{ echo ran }'; if { true } $text")).to.include("cannot run with these words");
    expect(await box.exec("text = '[$(echo ran)]'; each $text { echo $it }")).to.equal("[$(echo ran)]");
  });

  it("gives the place of a mistake in a closure, and does not take an unknown command for false", async () => {
    expect((await rejection(box.exec("if { true } {\n echo a |\n}"))).at).to.include({ line: 3 });
    expect(await refusal("if { nosuch } { echo a }")).to.include("Command not found");
    expect(await refusal("each [a { echo }")).to.include('"[" is never closed');
    expect(await refusal("echo %(1 / 0)")).to.include("divides by zero");
    expect(await refusal("again = { $again }; again")).to.include("more than 20 deep");
  });

  it("checks the caller's role inside a closure, and stays responsive under an endless loop", async () => {
    const viewer = session("viewer");
    for (const line of [
      "if { true } { log:clear }",
      "exec ls",
      "echo a | tee a",
      "echo a | tac -f a",
      "alias --persist a = b",
    ])
      expect((await rejection(viewer(line))).code, line).to.equal("ROLE_REQUIRED");
    await viewer("while { true } { }", AbortSignal.timeout(50));
    expect(await viewer("watch -n 0.01 echo same", AbortSignal.timeout(300))).to.match(/^--- [\d:]+\nsame$/);
  });

  it("runs programs and writes files for an admin", async () => {
    const node = (script) => `exec '${process.execPath}' -e '${script}'`;
    expect(await box.exec(`echo a | ${node("process.stdin.pipe(process.stdout)")} | tee copy.txt`)).to.equal("a");
    expect(readFileSync(join(box.home, "copy.txt"), "utf8")).to.equal("a\n");
    expect(await refusal(node('console.error("bad"); process.exit(3)'))).to.include("ended with 3. bad");
    expect(await refusal("exec ./no-such-program")).to.include("cannot be run");
  });

  it("runs the init script in each session, past a line that fails", async () => {
    writeFiles(box.home, {
      "etc/shell.init.script": '// A comment\nnosuch\nx = a b\nmy:hello = { echo hello $it } ;\necho "noise"',
    });
    await session("admin")("alias --persist bye = echo bye");
    expect(await session("viewer")("my:hello you; bye")).to.equal("hello you\nbye");
    const warnings = await box.exec("log:display -l WARN -p %m serai.shell");
    expect(warnings.match(/shell\.init\.script:\d/g).toSorted()).to.eql(["shell.init.script:2", "shell.init.script:3"]);
    writeFiles(box.home, { "etc/shell.init.script": "" });
  });

  it("answers what needs Java, or has another name, with commands that exist", async () => {
    await box.exec("feature:install jdbc http");
    const lines = `bundle:find-class A;bundle:classes 17;bundle:load-test;threads;dev:threads;system:property a b;system:framework;wrapper:install;scr:list
      jndi:names;web:list;obr:list;scheduler:list;camel:rest-registry-list;camel:endpoint-stats;camel:backlog-tracer-start camel;activemq:query -QQueue=a
      activemq:browse --amqurl tcp://localhost:61616 a;activemq:producer --messageCount 1;activemq:create-broker;jms:create -t activemq amq;jdbc:ds-factories
      instance:package a b;instance:create -r 1 a;instance:create -o -Xmx1G a;feature:repo-add cellar 4.2.1`;
    for (const line of lines.split(/;|\n\s*/)) {
      const { message, hint } = await rejection(box.exec(line));
      expect(message, line).to.match(/nothing without Java|another way/);
      for (const [name] of hint.matchAll(/\b(?!npm|tcp|HOST)[a-z]+:[a-z-]{3,}/g)) await box.exec(`${name} --help`);
    }
    expect(await refusal("system:shutdown -c")).to.include("stored messages");
  });

  it("installs every feature by Karaf's name, and takes its descriptors as built in", async () => {
    const { features } = box.container;
    const names = features.list().flatMap(({ name, repository }) => (repository === "karaf" ? [name] : []));
    expect(names).to.include.members(["camel-quartz2", "activemq-camel", "http", "scr"]);
    await features.install(names, { dryRun: true });
    expect(await box.exec("feature:repo-add camel 2.25.4")).to.include("built in");
    expect(await box.exec("feature:install camel-quartz2/2.25.4 jndi")).to.match(/camel-timer[^]*nothing without Java/);
    expect(await box.exec("feature:info -t camel-quartz2")).to.match(/^ {4}camel-timer \S+\n {7}camel-core/m);
    expect(await box.exec("camel:component-list")).to.match(/quartz +\| Started[^]*sql +\| On demand/);
  });

  it("prefers a user's feature to Karaf's of the same name", async () => {
    await box.deploy(
      "mine.xml",
      `<features name="mine" xmlns="http://karaf.apache.org/xmlns/features/v1.3.0">
        <repository>mvn:org.apache.camel.karaf/apache-camel/2.25.4/xml/features</repository>
        <feature name="app" version="1.0.0"><feature version="[2,3)">transaction</feature><feature>service</feature></feature>
        <feature name="service" version="0.0.1" install="manual"><config name="mine">a = b</config></feature>
      </features>`,
    );
    await until(async () => (await box.exec("config:property-get -p mine a")) === "b");
  });

  it("lists the broker's file, and names a factory's instance by itself", async () => {
    expect(await box.exec("osgi:list |grep activemq-broker")).to.include("activemq-broker.xml (0.0.0)");
    await box.exec("config:edit --factory my.factory; config:property-set k v; config:update");
    expect(await box.exec("config:list -s 'my.factory*'")).to.match(/^my\.factory-[\da-f-]{36}$/);
  });
});
