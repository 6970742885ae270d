import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";
import { temporaryFolder, until, writeFiles } from "../support/index.ts";
import { bareHome, launchSerai, serai, startServer } from "../support/serai.ts";

const talker = (word) =>
  `export function start(ctx) { console.log("${word}"); ctx.onStop(() => ctx.log.info("farewell")); }`;
const worker = (counts) => `export function start(ctx) {
  let rounds = 0;
  ctx.services.register("serai.Workload", { busy: () => ++rounds < 5, failed: () => 0, undelivered: () => 0, ...${counts} });
  ctx.onStop(() => ctx.log.info("asked %s", rounds >= 5 ? "to the end" : "too little"));
}`;

describe("the serai program", () => {
  it("explains itself, and refuses a mistyped call with exit code 2", async () => {
    const cwd = temporaryFolder();
    const [help, typo, option] = await Promise.all(
      [["--help"], ["sevrer"], ["server", "--saef"]].map((words) => serai(words, { cwd })),
    );
    expect(help.stdout).to.include("serai check");
    expect([help.code, typo.code, option.code]).to.deep.equal([0, 2, 2]);
    expect(typo.stderr).to.include('Did you mean "server"?');
    expect(readdirSync(cwd)).to.deep.equal([]);
  });

  it("creates nothing in a home where no container runs", async () => {
    const cwd = temporaryFolder();
    const results = await Promise.all(
      [["status"], ["stop"], ["client", "list"], ["check"]].map((words) => serai(words, { cwd })),
    );
    expect(results.map(({ code }) => code)).to.deep.equal([1, 1, 1, 1]);
    expect(results[0].stdout).to.equal("Not Running ...\n");
    expect(results[2].stderr).to.include("serai start");
    expect(readdirSync(cwd)).to.deep.equal([]);
  });

  it("starts in the background, restarts and stops", async () => {
    const env = { SERAI_HOME: bareHome({ "deploy/talker.ts": talker("hello") }) };
    expect((await serai(["start"], { env })).code).to.equal(0);
    try {
      expect((await serai(["client", "bundle:status talker"], { env })).stdout).to.equal("Active\n");
      expect(await serai(["start"], { env })).to.satisfy(
        ({ code, stderr }) => code === 1 && stderr.includes("HOME_IN_USE"),
      );
      expect((await serai(["client", "dev:restart"], { env })).code).to.equal(0);
      await until(() => readFileSync(join(env.SERAI_HOME, "data/log/serai.log"), "utf8").match(/hello/g).length === 2);
    } finally {
      expect((await serai(["stop"], { env })).code).to.equal(0);
    }
    expect((await serai(["status"], { env })).code).to.equal(1);
  });

  it("logs to standard output as a server, and drains on SIGTERM", async () => {
    const server = await startServer(bareHome({ "deploy/talker.ts": talker("hello") }));
    const { code, stdout } = await server.stop();
    expect(code).to.equal(0);
    expect(stdout).to.match(/INFO .*hello[^]*farewell/);
  });

  it("fails a strict boot with a broken file, and boots safely without users' bundles", async () => {
    const home = bareHome({ "deploy/broken.ts": "export const = 1;", "deploy/talker.ts": talker("hello") });
    expect(await serai(["server", "--strict", "--home", home])).to.satisfy(
      ({ code, stderr }) => code === 1 && stderr.includes("broken.ts:1"),
    );
    const { code, stdout } = await serai(["--safe", "--home", home], { input: "echo alive\nlist | grep -c Active\n" });
    expect([code, stdout]).to.deep.equal([0, "alive\n0\n"]);
  });

  describe("with a running container", () => {
    let home, server;
    before(async () => {
      home = bareHome();
      server = await startServer(home);
    });
    after(() => server.stop());

    it("exits non-zero, with the reason on standard error, when a command fails", async () => {
      const cwd = temporaryFolder({ "steps.script": "echo one\nstart 9999\necho three\n" });
      const client = (words, input) => serai(["client", "--home", home, ...words], { cwd, input });
      const [unknown, absent, ...scripts] = await Promise.all([
        client(["frobnicate"]),
        client(["start 9999"]),
        client(["source steps.script"]),
        client(["--file", "steps.script"]),
        client([], "echo one\nstart 9999\necho three"),
      ]);
      expect(unknown)
        .to.include({ code: 1, stdout: "" })
        .and.to.have.property("stderr")
        .that.includes("Command not found: frobnicate");
      expect(absent).to.include({ code: 1, stdout: "" }).and.to.have.property("stderr").that.includes("9999");
      for (const script of scripts)
        expect(script)
          .to.include({ code: 1, stdout: "one\n" })
          .and.to.have.property("stderr")
          .that.includes("Stopped at line 2");
    });

    it("takes a command as separate words", async () => {
      expect((await serai(["client", "--home", home, "bundle:list", "-t", "0", "--json"])).stdout).to.include(
        '"id": 0',
      );
      expect((await serai(["--home", home, "client", "echo", "a  | b", "007"])).stdout).to.equal("a  | b 007\n");
    });

    it("passes on a long output whole", async () => {
      const content = "a line of text, with é\n".repeat(50_000);
      writeFiles(home, { "long.txt": content });
      expect((await server.client("cat ${serai.home}/long.txt")).stdout === content).to.equal(true);
    });

    it("attaches to it, and leaves it running", async () => {
      expect(await serai(["--home", home], { input: "x = 1\necho $x\n" })).to.include({ code: 0, stdout: "1\n" });
      expect((await serai(["--home", home], { input: "frobnicate\n" })).code).to.equal(1);
    });

    it("follows the log until the client leaves", async () => {
      const tail = launchSerai(["client", "--home", home, "log:tail"]);
      await server.client("log:log first sign");
      await until(() => tail.stdout.includes("first sign"));
      tail.child.kill("SIGINT");
      await tail.finished;
      expect((await server.client("log:log second sign")).code).to.equal(0);
    });

    it("opens only a socket that its owner alone can reach, and ships no account", function () {
      expect(statSync(join(home, "data/run")).mode & 0o077).to.equal(0);
      expect(readdirSync(join(home, "etc")).filter((name) => /user|account/.test(name))).to.deep.equal([]);
      if (process.platform !== "linux") this.skip();
      const folder = `/proc/${server.child.pid}`;
      const held = readdirSync(`${folder}/fd`).map((name) => readlinkSync(`${folder}/fd/${name}`));
      const inodes = ["tcp", "tcp6", "udp", "udp6"]
        .filter((kind) => existsSync(`${folder}/net/${kind}`))
        .flatMap((kind) =>
          readFileSync(`${folder}/net/${kind}`, "utf8")
            .trim()
            .split("\n")
            .map((row) => row.trim().split(/\s+/)[9]),
        );
      expect(inodes.filter((inode) => held.includes(`socket:[${inode}]`))).to.deep.equal([]);
    });

    it("masks a repository's password everywhere", async () => {
      const repository = createServer((request, response) =>
        response.writeHead(request.url === "/f.json" ? 200 : 404).end('{ "name": "private", "feature": [] }'),
      );
      await new Promise((resolve) => repository.listen(0, "127.0.0.1", resolve));
      const url = `http://ada:made-up-pw@127.0.0.1:${repository.address().port}`;
      const results = [];
      for (const line of [
        `feature:repo-add ${url}/f.json`,
        `feature:repo-add ${url}/absent.json`,
        "feature:repo-list; features:listUrl --json; log:display",
      ])
        results.push(await server.client(line));
      repository.close();
      expect(results.map(({ code }) => code)).to.deep.equal([0, 1, 0]);
      expect(results[2].stdout).to.match(/private +\| http:\/\/ada:\*+@/);
      expect(
        JSON.stringify(results) + server.stdout + readFileSync(join(home, "data/log/serai.log"), "utf8"),
      ).not.to.include("made-up-pw");
    });
  });

  describe("run", () => {
    const runOnce = async (source) => {
      const cwd = temporaryFolder({ "job.ts": source });
      const TMPDIR = temporaryFolder();
      return {
        ...(await serai(["run", "--once", "job.ts"], { cwd, env: { TMPDIR } })),
        left: readdirSync(TMPDIR).map((name) => join(TMPDIR, name)),
        cwd,
      };
    };

    it("exits when the work is done, and leaves nothing behind", async () => {
      const { code, stdout, left, cwd } = await runOnce(worker("{}"));
      expect([code, left, readdirSync(cwd)]).to.deep.equal([0, [], ["job.ts"]]);
      expect(stdout).to.include("asked to the end");
    });

    it("exits non-zero when work failed or a file does not run", async () => {
      const [failed, broken] = await Promise.all([
        runOnce(worker("{ failed: () => 2 }")),
        runOnce("export const = 1;"),
      ]);
      expect([failed.code, broken.code]).to.deep.equal([1, 1]);
      expect(failed.stderr).to.include("2 units of work failed");
      expect(broken.stderr).to.include("job.ts:1");
    });

    it("exits non-zero when a source is cut off", async () => {
      const { code, stderr } = await runOnce(
        'export function start(ctx) { ctx.setCondition("partner", "It cannot be reached."); }',
      );
      expect(code).to.equal(1);
      expect(stderr).to.include("Outage (partner): It cannot be reached.");
    });

    it("keeps a home that holds undelivered messages", async () => {
      const { stderr, left } = await runOnce(worker("{ undelivered: () => 1 }"));
      expect(stderr).to.include(`1 undelivered message: ${left[0]}`);
    });

    it("runs the current folder with its etc/*.cfg, and reloads for its sources but not for its routes' files", async () => {
      const flow = (edition) => `import { from } from "caravanserai/routes";
        export const routes = [from("file:inbox?delay=20&readLock=none").to("file:outbox").log("${edition} {{word}} \${file:name}")];`;
      const cwd = temporaryFolder({
        "package.json": '{ "name": "mine", "bundle": { "activator": "index.ts" } }',
        "index.ts": flow("first"),
        "etc/mine.cfg": "word = took\n",
      });
      expect((await serai(["check", "."], { cwd })).code).to.equal(0);
      const running = launchSerai(["run", "."], { cwd });
      try {
        for (const name of ["a.xml", "b.json"]) {
          writeFiles(cwd, { [`inbox/${name}`]: "content" });
          await until(() => running.stdout.includes(`first took ${name}`));
        }
        writeFiles(cwd, { "index.ts": flow("second") });
        await until(() => running.stdout.includes("Stopped mine"));
        writeFiles(cwd, { "inbox/c.xml": "content" });
        await until(() => running.stdout.includes("second took c.xml"));
        expect(running.stdout.match(/Started mine/g)).to.have.length(2);
      } finally {
        running.child.kill("SIGINT");
        await running.finished;
      }
    });

    it("refuses a home, and says how to start it", async () => {
      const { code, stderr } = await serai(["run", "."], { cwd: temporaryFolder({ "deploy/a.ts": "" }) });
      expect(code).to.equal(1);
      expect(stderr).to.include("is a home").and.to.include("serai --home .");
    });

    it("reloads on save", async () => {
      const cwd = temporaryFolder({ "job.ts": talker("first edition") });
      const running = launchSerai(["run", "job.ts"], { cwd });
      await until(() => running.stdout.includes("first edition"));
      writeFiles(cwd, { "job.ts": talker("second edition") });
      await until(() => running.stdout.includes("second edition"));
      running.child.kill("SIGINT");
      expect((await running.finished).code).to.equal(0);
    });
  });

  describe("check", () => {
    it("reports each file's problems, and starts nothing", async () => {
      const cwd = temporaryFolder({
        "good.ts": 'import fs from "node:fs"; export function start(ctx) { fs.writeFileSync("started", ""); }',
        "bad.ts": "\nexport const = 1;",
      });
      const [good, set] = await Promise.all([
        serai(["check", "good.ts"], { cwd }),
        serai(["check", "--json", "good.ts", "bad.ts", "absent.ts"], { cwd }),
      ]);
      expect(good).to.include({ code: 0, stdout: "1 file, 0 errors, 0 warnings.\n" });
      const report = JSON.parse(set.stdout);
      expect([set.code, report.map(({ file, problems }) => [file, problems.length])]).to.deep.equal([
        1,
        [
          ["good.ts", 0],
          ["bad.ts", 1],
          ["absent.ts", 1],
        ],
      ]);
      expect(report[1].problems[0])
        .to.include({ severity: "error", line: 2, column: 14 })
        .and.to.include.keys("code", "message");
      expect(readdirSync(cwd)).to.deep.equal(["bad.ts", "good.ts"]);
    });

    it("installs the shipped bundles that a file imports", async () => {
      const source = `import { dataSource } from "caravanserai/jdbc"; import { parseJson } from "caravanserai/json";
        export const needs = { db: dataSource("shop") }; export const start = () => parseJson("1");`;
      const cwd = temporaryFolder({ "datasource-shop.cfg": "url = pglite:db", "shop.ts": source });
      expect(await serai(["check", "datasource-shop.cfg", "shop.ts"], { cwd })).to.include({
        code: 0,
        stdout: "2 files, 0 errors, 0 warnings.\n",
      });
    });

    it("checks a whole home without touching it", async () => {
      const home = bareHome({
        "deploy/talker.ts": talker("hello"),
        "etc/shop.cfg": "a = 1\nb = ${nowhere}\n",
        "etc/db.cfg": "password = ${secret:db}",
        "etc/db": "hunter2",
      });
      const { code, stdout } = await serai(["check", home]);
      expect(code).to.equal(1);
      expect(stdout).to.include("shop.cfg:2").and.to.include("4 files, 1 error,");
      expect(existsSync(join(home, "data"))).to.equal(false);
    });
  });

  it("says what to do about a home that cannot be written, and about a shell command", async () => {
    const home = temporaryFolder({ data: "a file in the folder's place" });
    for (const command of ["start", "server"])
      expect((await serai([command, "--home", home])).stderr)
        .to.include("cannot be used as a home")
        .and.include("--home");
    expect((await serai(["list"])).stderr).to.include("serai client");
  });

  it("checks the slips of a first TypeScript route, each with its place", async () => {
    const imported = (module, code) => `import { from } from "${module}";\n${code}`;
    const files = {
      "unexported.ts": imported("caravanserai/routes", 'const routes = [from("direct:a").log("a")];'),
      "default.ts": imported("caravanserai/routes", 'export default [from("direct:b").log("b")];'),
      "import.ts": imported("caravanserai", 'export const routes = [from("direct:c").log("c")];'),
      "dangling.ts": imported("caravanserai/routes", 'export const routes = [from("direct:d").to("direct:nowhere")];'),
    };
    const { stdout } = await serai(["check", ...Object.keys(files)], { cwd: temporaryFolder(files) });
    expect(stdout)
      .to.match(/unexported.ts: .*exports nothing/)
      .and.match(/default.ts: .*exports "default"/)
      .and.match(/dangling.ts:2:\d+: No route/);
    expect(stdout).to.match(/import.ts:.*loaded: from is not a function.*\n.*which module "from"/);
  });

  it("creates a bundle project whose test passes", async () => {
    const cwd = temporaryFolder();
    expect((await serai(["new", "orders"], { cwd })).code).to.equal(0);
    expect((await serai(["new", "orders"], { cwd })).stderr).to.include("not empty");
    mkdirSync(join(cwd, "orders/node_modules"));
    const { devDependencies } = JSON.parse(readFileSync(join(cwd, "orders/package.json"), "utf8"));
    symlinkSync(
      join(cwd, "orders", devDependencies.caravanserai.replace(/^file:/, "")),
      join(cwd, "orders/node_modules/caravanserai"),
    );
    const { stdout } = await promisify(execFile)(process.execPath, ["--test", "--test-reporter=tap"], {
      cwd: join(cwd, "orders"),
    });
    expect(stdout).to.include("# pass 1");
  });
});
