import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { Command, command, flag, integer, list, Shell, text } from "caravanserai";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { rejection, until, writeFiles } from "../support/index.ts";

describe("a shell session", () => {
  let box;
  const open = (role, name = role) => box.container.services.get(Shell).open({ name, role });
  const run = async (session, line, more = {}) => {
    let printed = "";
    await session.execute(line, {
      write: (chunk) => {
        printed += chunk;
      },
      ...more,
    });
    return printed;
  };
  const logged = () =>
    box.container.log
      .entries()
      .map(({ message }) => message)
      .join("\n");

  before(async () => {
    box = await startContainer({ features: [] });
    const add = (description) => box.container.services.register(Command, command(description));
    add({
      name: "demo:values",
      summary: "Returns what it was given.",
      role: "viewer",
      arguments: {
        first: text({ doc: "One.", required: true, complete: () => ["alpha", "beta"] }),
        rest: list({ doc: "More." }),
      },
      options: {
        maxCount: integer({ doc: "A number.", short: "n", default: 3 }),
        loud: flag({ doc: "Loud.", short: "l" }),
        wait: flag({ doc: "Waits.", default: true }),
      },
      run: (values) => values,
    });
    add({
      name: "demo:rows",
      summary: "Rows.",
      role: "viewer",
      run: () => [
        { queueName: "a", size: 1 },
        { queueName: "b\u001B[2J", size: 100 },
      ],
    });
    add({
      name: "demo:login",
      summary: "Changes.",
      role: "operator",
      options: { pin: text({ doc: "A secret.", secret: true }) },
      run: (_, call) => call.progress("half way"),
    });
    add({ name: "demo:hang", summary: "Never ends.", role: "viewer", run: () => new Promise(() => undefined) });
    add({ name: "other:rows", summary: "Throws.", role: "viewer", run: () => JSON.parse("{") });
    writeFiles(box.home, {
      "latin1.script": Buffer.from("echo café", "latin1"),
      "fruit.txt": "pear 10\r\nApple 9\r\nfig 200\r\npear 10\r\ntrue 0\r\n",
    });
  });
  after(() => box.stop());

  const lines = {
    "echo a; echo b": "a\nb",
    "x = 'a b'; echo \"<$x>\" ${x}c '$x'": "<a b> a bc $x",
    "echo $(echo a | wc -l)": "1",
    "nothing || echo rescued && echo on": "rescued\non",
    "echo a || echo b": "a",
    "cat fruit.txt | grep -i APPLE": "Apple 9",
    "grep -i true fruit.txt": "true 0",
    "grep -vc pear fruit.txt": "3",
    "grep -n -B 1 -A1 fig fruit.txt": "2-Apple 9\n3:fig 200\n4-pear 10",
    "grep -ow '\\d\\d' fruit.txt": "10\n10",
    "grep -xF 'fig 200' < fruit.txt": "fig 200",
    "grep '(fi|ap)+g' fruit.txt": "fig 200",
    "grep plum fruit.txt": "",
    "head -2 fruit.txt | tail -n 1": "Apple 9",
    "sort -fu fruit.txt": "Apple 9\nfig 200\npear 10\ntrue 0",
    "sort -rn -k 2 fruit.txt | head -n 1": "fig 200",
    "wc fruit.txt": "5 10 39",
    "echo one > out.txt; echo password=two >> out.txt; cat -n out.txt": "     1  one\n     2  password=two",
    "echo -- -n; sleep 1ms": "-n",
    "demo:rows": "Queue Name | Size\n-----------+-----\na          |    1\nb\\x1b[2J      |  100",
    "demo:rows --no-format | head -1": "a\t1",
    WHOAMI: "name: test\nrole: admin",
    "env | grep USER": "USER: test",
    "echo a; logout; echo b": "a",
  };
  for (const [line, expected] of Object.entries(lines))
    it(`runs ${line}`, async () => expect(await box.exec(line)).to.equal(expected));

  it("reads options in every spelling, and keeps commas in arguments", async () => {
    const values = async (words) => JSON.parse(await box.exec(`values ${words} --json`));
    expect(await values("007")).to.deep.equal({ first: "007", rest: [], maxCount: 3, loud: false, wait: true });
    expect(await values("-ln5 a b,c 1e3 --no-wait")).to.deep.equal({
      first: "a",
      rest: ["b,c", "1e3"],
      maxCount: 5,
      loud: true,
      wait: false,
    });
    expect(await values("--max-count -1 --wait=false --loud false")).to.include({
      first: "false",
      maxCount: -1,
      loud: true,
      wait: false,
    });
  });

  const refusals = {
    "bundle:lsit": 'Did you mean "bundle:list"?',
    rows: "could mean demo:rows or other:rows",
    "demo:values a --max-cuont 1": 'Did you mean "--max-count"?',
    "demo:values a -n x": "must be a whole number",
    "demo:values a -n": "Not enough arguments",
    "demo:values": 'needs "first"',
    "demo:rows extra": "takes no arguments",
    "echo ${env:PW}": "single quotes",
    "grep x": "has nothing to read",
    "echo a | grep '['": "Invalid regular expression",
    "echo aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa! | grep '^(a+)+$'": "takes over 1000 ms",
    "source latin1.script": "not valid UTF-8",
    "echo a | grep -q b": "No line matches",
    "cat absent.txt": "Cannot read absent.txt",
    "other:rows": "[COMMAND_FAILED]",
  };
  for (const [line, reason] of Object.entries(refusals))
    it(`refuses ${line}`, async () => expect((await rejection(box.exec(line))).message).to.include(reason));

  it("runs nothing of a pipeline with a mistake, and keeps the file that a failed command would have replaced", async () => {
    await rejection(box.exec("log:log never-written | grpe x"));
    await rejection(box.exec("echo kept > keep.txt; cat absent.txt > keep.txt"));
    expect(box.container.log.entries().map(({ message }) => message)).not.to.include("never-written");
    expect(readFileSync(join(box.home, "keep.txt"), "utf8")).to.equal("kept\n");
  });

  it("never cuts short a file that it is still reading", async () => {
    writeFiles(box.home, { "both.txt": "b\na\n" });
    expect((await rejection(box.exec("grep a both.txt > both.txt"))).message).to.include("also being read");
    expect(await box.exec("sort both.txt > both.txt; cat both.txt")).to.equal("a\nb");
  });

  it("runs scripts with arguments, and stops one that calls itself", async () => {
    writeFiles(box.home, { "greet.script": "# greets\r\necho $1 / $args\r\n", "loop.script": "source loop.script" });
    expect(await box.exec("source greet.script a b")).to.equal("a / a b");
    expect((await rejection(box.exec("source loop.script"))).message).to.include("more than 20 deep");
  });

  it("describes every command", async () => {
    expect(await box.exec("demo:values --help"))
      .to.include("Usage: demo:values [options] FIRST [REST...]")
      .and.to.match(/-n, --max-count INTEGER +A number\. Default: 3\./);
    expect(await box.exec("help demo"))
      .to.include("demo:rows")
      .and.not.to.include("bundle:list");
    for (const { name, summary } of await open("viewer").invoke(["help"]))
      expect(await box.exec(`help ${name}`)).to.include(summary);
  });

  it("gives data to a program", async () => {
    expect(await open("viewer").invoke(["demo:values", "a | b"])).to.include({ first: "a | b" });
  });

  it("completes commands, options, arguments and files", async () => {
    const candidates = async (line, role = "admin") => (await open(role).complete(line))[0];
    expect(await candidates("features:ins")).to.deep.equal(["features:install"]);
    expect(await candidates("list | gr")).to.deep.equal(["grep"]);
    expect(await candidates("demo:values --m")).to.deep.equal(["--max-count"]);
    expect(await candidates("demo:values -n 3 ")).to.deep.equal(["alpha", "beta"]);
    expect(await candidates("set tr")).to.deep.equal(["TRACE"]);
    expect(await candidates("cat fru")).to.deep.equal(["fruit.txt"]);
    expect(await candidates("cat fru", "operator")).to.deep.equal([]);
  });

  it("enforces roles, for files too", async () => {
    expect((await rejection(run(open("viewer"), "demo:login"))).code).to.equal("ROLE_REQUIRED");
    expect((await rejection(open("viewer").invoke(["log:set", "OFF"]))).code).to.equal("ROLE_REQUIRED");
    for (const line of [
      "cat fruit.txt",
      "grep a fruit.txt",
      "head < fruit.txt",
      "echo a > a.txt",
      "source greet.script",
      "echo $(cat fruit.txt)",
      "install x.ts",
      "stop 0",
    ]) {
      expect((await rejection(run(open("operator"), line))).code, line).to.equal("ROLE_REQUIRED");
    }
    expect(await run(open("viewer"), "echo a | grep a")).to.equal("a\n");
  });

  it("logs each change with its caller and without its secrets", async () => {
    const steps = [];
    await run(open("operator", "ada"), "demo:login --pin=4711x; demo:rows", { progress: (step) => steps.push(step) });
    await box.exec("config:property-set -p shop password 'tiny'");
    expect(steps).to.deep.equal(["half way"]);
    expect(logged())
      .to.match(/ada ran: demo:login '?--pin=\*+/)
      .and.to.include("test ran: config:property-set -p shop password ***");
    expect(logged()).not.to.match(/4711x|tiny|ran: demo:rows/);
  });

  it("logs changes and refusals whatever levels an operator sets", async () => {
    const omar = open("operator", "omar");
    await run(omar, "log:set OFF; log:set OFF serai.audit; demo:login; log:set DEFAULT serai.audit; log:set INFO");
    await rejection(run(omar, "cat fruit.txt"));
    expect(logged()).to.include("omar ran: demo:login").and.include("omar was refused: shell:cat fruit.txt");
  });

  it("shows a viewer no secret, however its key is commonly spelt", async () => {
    const secrets = {
      smtpPass: "made-up-1",
      dbPwd: "made-up-2",
      signingKey: "made-up-3",
      "aws.access-key": "made-up-4",
      header: "Bearer made-up-5",
      login: "Basic bWFkZS11cA==",
      url: "jdbc:sqlserver://db;user=a;pwd=made-up-6",
    };
    await box.container.config.set("partner", {
      ...secrets,
      bypass: "sometimes",
      sortKey: "customer",
      scheme: "Basic authentication",
    });
    const listed = await run(open("viewer"), "config:list partner");
    expect(listed).to.not.match(/made-up|bWFk/);
    expect(listed).to.include("sometimes").and.include("customer").and.include("Basic authentication");
  });

  it("lets no viewer fill the memory through variables or $(…)", async () => {
    const viewer = open("viewer");
    await run(viewer, `a=0123456789abcdef${"; a=$a$a".repeat(19)}`);
    expect(await run(viewer, "echo $a | wc -c")).to.equal(`${2 ** 23 + 1}\n`);
    for (const line of ["a=$a$a$a", "b=$a; c=$a", "echo $a $a $a", "echo $(echo $a; echo $a; echo $a)"]) {
      expect((await rejection(run(viewer, line))).code, line).to.equal("LIMIT_EXCEEDED");
    }
  });

  it("ends a line that is interrupted, even if its command does not listen", async () => {
    const interrupt = new AbortController();
    let printed = "";
    const running = open("viewer").execute("echo first; demo:hang; echo second", {
      write: (chunk) => {
        printed += chunk;
      },
      signal: interrupt.signal,
    });
    await until(() => printed);
    interrupt.abort();
    await running;
    expect(printed).to.equal("first\n");
  });

  it("colours states on a terminal only", async () => {
    expect(await run(open("viewer"), "la", { colour: true })).to.include("\u001B[32mActive");
    expect(await run(open("viewer"), "la --no-color", { colour: true })).not.to.include("\u001B");
    expect(await run(open("viewer"), "la"))
      .to.include("Active")
      .and.not.to.include("\u001B");
  });

  it("interacts on any pair of streams, and remembers lines that hold no secret", async () => {
    const visit = async (...steps) => {
      const keys = new PassThrough();
      const screen = new PassThrough();
      let shown = "";
      screen.on("data", (chunk) => {
        shown += chunk;
      });
      const left = open("admin", "grace").interact(keys, screen, true);
      for (const [typed, expected] of steps) {
        shown = "";
        keys.write(typed);
        await until(() => shown.includes(expected), `${expected} after ${typed}`);
      }
      keys.write("\u0004");
      await left;
    };
    await visit(
      ["echo a$(echo b)c\r", "abc\r\n"],
      ["history\r", "1  echo a"],
      ["echo be$(echo gun); demo:hang\r", "begun"],
      ["\u0003", "^C"],
      ["demo:login --pin 4711x; echo do$(echo ne)\r", "done"],
    );
    await visit(["\u001B[A", "demo:hang"], ["\u0003", "^C"]);
    expect(readFileSync(join(box.home, "data/history/grace.txt"), "utf8")).not.to.include("4711x");
  });
});
