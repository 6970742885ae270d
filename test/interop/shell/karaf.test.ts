// The same lines at real Karaf's prompt and at ours, where ours runs on Karaf's own etc/.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { freePort, until } from "../../support/index.ts";
import { startKaraf, unpackKaraf } from "../peers/karaf.ts";

const SHELL = "org.apache.karaf.shell.cfg";
const SAME = [
  "echo a   'b  c' \"d\"",
  "x = 5; echo $x ${x}th",
  "each [1 2] { echo $it }",
  'each [a "b c"] { echo "<$it>" }',
  "names = [a b]; each $names { echo $it }",
  "if { true } { echo a }",
  "if { false } { echo a } { echo b }",
  "if { false } then { echo a } elif { true } then { echo c } else { echo b }",
  "if { not { false } } { echo yes }",
  "if { %(1 + 2 * 3 < 8) } { echo yes } { echo no }",
  "n = 0; while { %(n < 3) } { echo $n; n = %(n + 1) }",
  'greet = { echo hi $1 and $args }; greet a "b c"',
  "alias 'lq = { echo q $args }'; lq r",
  "each [b a c] { echo $it } | sort -r | head -n 2",
  "each [ab cd] { echo $it } | grep -v a",
  "echo $(echo a | tac)",
  "system:start-level",
  "log:get ROOT",
  "log:get org.apache.aries.spifly.inner",
  "log:set DEBUG com.acme; log:get com.acme.orders",
  "log:set DEFAULT com.acme; log:get com.acme.orders",
  "log:log -l ERROR marker; sleep 1; log:display -l ERROR -p '%-6p|%m%n' | grep marker",
  "config:property-get -p my.pid k",
  "echo (config:exists my.pid) (config:exists no.pid)",
  "if { config:exists no.pid } { echo yes } { echo no }",
  "config:property-list -p my.pid | grep 'k ='",
  "cl my.pid | grep '(Pid: |k =|Properties|---)'",
  "config:property-get -p org.apache.karaf.features autoRefresh",
  "feature:status shell",
  "feature:status jndi",
  "bundle:status 0",
  "instance:create test; instance:status test",
];

/** Karaf's columns that are about Java, and so are left out. */
const JAVA_COLUMNS = /^RMI/;
const TABLES = [
  "bundle:list -t 0",
  "feature:list",
  "feature:repo-list",
  "feature:version-list shell",
  "log:list",
  "instance:list",
  "instance:list -l",
];

/** The rows below the title, as cells, without the rule. */
const cellsOf = (text) =>
  text
    .split("\n")
    .filter((line) => /[|│]/.test(line))
    .map((line) => line.split(/[|│]/).map((cell) => cell.trim()));

describe("real Karaf", () => {
  let karaf, box, stock;
  before(async function () {
    this.timeout(400_000);
    const home = await unpackKaraf();
    const names = readdirSync(join(home, "etc")).filter((name) => /^(?:org|jmx)\..*\.cfg$|\.script$/.test(name));
    stock = Object.fromEntries(names.map((name) => [name, readFileSync(join(home, "etc", name), "utf8")]));
    // As shipped, it opens port 8101 on every interface.
    stock[SHELL] = stock[SHELL]
      .replace(/^sshHost *=.*/m, "sshHost = 127.0.0.1")
      .replace(/^sshPort *=.*/m, `sshPort = ${await freePort()}`);
    expect(stock[SHELL]).to.not.match(/^ssh.*(0\.0\.0\.0|= *8101$)/m);
    box = await startContainer({ etc: { ...stock, "features.cfg": "featuresBoot =" } });
    karaf = await startKaraf(home);
    // Karaf applies an update in the background.
    for (const peer of [karaf, box]) {
      await peer.exec("config:edit my.pid; config:property-set k v; config:property-append k w; config:update");
      await until(async () => /^vw\n+end/.test(await peer.exec("config:property-get -p my.pid k; echo end")));
    }
  });
  after(async () => {
    await karaf?.stop();
    await box?.stop();
  });

  it("has no file that we pass over in silence, and none that fails", async () => {
    const log = await box.exec("log:display -l WARN");
    expect(Object.keys(stock).filter((name) => !log.includes(`etc/${name}`))).to.eql([]);
    expect(await box.exec("log:display -l ERROR; bundle:diag")).to.not.match(/ERROR|Failure|Waiting/);
  });

  for (const line of SAME) {
    it(`prints the same for: ${line}`, async () => {
      const theirs = await karaf.exec(`${line}; echo end`);
      expect(theirs).to.match(/\S\n+end$/);
      expect(await box.exec(`${line}; echo end`)).to.equal(theirs.replace(/\n+end$/, "\nend"));
    });
  }

  for (const line of TABLES) {
    it(`has the same title and columns for: ${line}`, async () => {
      const theirs = await karaf.exec(line);
      const ours = await box.exec(line);
      expect(cellsOf(ours)[0]).to.eql(cellsOf(theirs)[0].filter((heading) => !JAVA_COLUMNS.test(heading)));
      expect(/^START.*/.exec(ours)?.[0]).to.equal(/^START.*/.exec(theirs)?.[0]);
    });
  }

  it("reads the same levels from its logging file", async () => {
    const levels = async (peer) =>
      cellsOf(await peer.exec("log:list"))
        .filter(([name]) => name !== "com.acme")
        .map(String)
        .toSorted();
    await until(async () => (await levels(karaf)).length > 1);
    expect(await levels(box)).to.eql(await levels(karaf));
  });

  it("has no command in the scopes that we share which we neither have nor answer", async () => {
    const help = await karaf.exec("each $.commands { echo $it }");
    const names = [
      ...help.matchAll(/^((?:bundle|config|feature|instance|log|package|service|shell|system):[a-z][\w-]*)/gm),
    ].map(([, name]) => name);
    expect(names.length).to.be.above(100);
    const unanswered = [];
    for (const name of names) {
      const failure = await box.exec(`${name} --help`).then(
        () => "",
        ({ message }) => message,
      );
      if (failure.includes("Command not found")) unanswered.push(name);
    }
    expect(unanswered).to.eql([]);
  });
});
