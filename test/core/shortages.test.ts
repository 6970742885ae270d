import { execFileSync } from "node:child_process";
import fs, { readFileSync, rmSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { expect } from "chai";
import { until, writeFiles } from "../support/index.ts";
import { bareHome, serai } from "../support/serai.ts";
import { spawnServer, useContainers } from "./support.ts";

const saying = (word) => `export function start(ctx) { ctx.log.info("${word} runs"); }`;

describe("a shortage", () => {
  const { start } = useContainers();

  it("of a disk's speed does not stop the thread in a release, which flushes beside it", async () => {
    const box = await start({ home: bareHome({ "deploy/a.ts": saying("first") }) });
    const { fsyncSync } = fs;
    let onMainThread = 0;
    fs.fsyncSync = (descriptor) => {
      onMainThread++;
      fsyncSync(descriptor);
    };
    syncBuiltinESMExports();
    try {
      writeFiles(box.home, { "deploy/a.ts": saying("second"), "deploy/b/index.ts": saying("new") });
      await box.container.deploy.sync();
    } finally {
      fs.fsyncSync = fsyncSync;
      syncBuiltinESMExports();
    }
    expect([onMainThread, box.states()]).to.deep.equal([0, { a: "Active", b: "Active" }]);
  });

  it("of descriptors undeploys nothing, and files, the log and the shell go on once it is over", async function () {
    if (process.platform !== "linux") this.skip();
    // It takes every descriptor while the file "short" exists.
    const hog = `import { closeSync, existsSync, openSync } from "node:fs";
      export function start(ctx) {
        const held = [];
        const timer = setInterval(() => {
          if (!existsSync(ctx.home.root + "/short")) return held.splice(0).forEach((descriptor) => closeSync(descriptor));
          const before = held.length;
          try { for (;;) held.push(openSync("/dev/null", "r")); } catch (error) { if (before === 0) ctx.log.error(error, "all taken"); }
        }, 10);
        ctx.onStop(() => clearInterval(timer));
      }`;
    const home = bareHome({ "deploy/hog.ts": hog, "deploy/a.ts": saying("first") });
    const server = spawnServer(home);
    try {
      await server.ready();
      execFileSync("prlimit", ["--pid", String(server.child.pid), "--nofile=200"]);
      writeFiles(home, { short: "" });
      await until(() => server.output.includes("all taken"));
      writeFiles(home, {
        "deploy/a.ts": saying("second"),
        "deploy/b/index.ts": saying("new"),
        "etc/shop.cfg": "word = edited",
      });
      await until(() => server.output.includes("Nothing is deployed or undeployed"));
      expect((await serai(["client", "--home", home, "list"])).code).to.equal(1);
      expect(server.output).to.not.include("Stopped");
      rmSync(join(home, "short"));
      await until(() => server.output.includes("second runs") && server.output.includes("new runs"));
      expect((await serai(["client", "--home", home, "config:list shop; bundle:diag"])).stdout).to.match(
        /word = edited\n$/,
      );
      expect(readFileSync(join(home, "data/log/serai.log"), "utf8")).to.include("new runs");
    } finally {
      server.child.kill("SIGKILL");
      await server.exited;
    }
  });

  it("of room under a limit on file sizes keeps a release out only until the limit is lifted", async function () {
    if (process.platform !== "linux") this.skip();
    const home = bareHome({ "deploy/a.ts": saying("first") });
    const server = spawnServer(home);
    const limit = (size) => execFileSync("prlimit", ["--pid", String(server.child.pid), `--fsize=${size}:`]);
    try {
      await server.ready();
      limit(1);
      writeFiles(home, { "deploy/a.ts": saying("second") });
      await until(() => server.output.includes("EFBIG"));
      limit("unlimited");
      await until(() => server.output.includes("second runs"));
    } finally {
      server.child.kill();
    }
    expect(await server.exited).to.equal(0);
  });

  it("of readers for standard output costs lines there, and neither memory nor the stop", async () => {
    const flood = `import { existsSync, writeFileSync } from "node:fs";
      export function start(ctx) {
        let rounds = 0;
        const timer = setInterval(() => {
          if (!existsSync(ctx.home.root + "/go")) return;
          for (let n = 0; n < 20; n++) ctx.log.info(String(n).padEnd(60000, "x "));
          if (++rounds === 100) { clearInterval(timer); writeFileSync(ctx.home.root + "/done", ""); }
        }, 1);
      }`;
    const home = bareHome({ "deploy/flood.ts": flood, "etc/log.cfg": "maxFiles = 1\nmaxFileSize = 2mb" });
    const server = spawnServer(home, { nodeFlags: ["--max-old-space-size=80"] });
    try {
      await server.ready();
      server.child.stdout.pause();
      writeFiles(home, { go: "" });
      await until(() => readFileSync(join(home, "done")));
      server.child.stdout.resume();
      const dropped = await until(() => /(\d+) log entries were dropped here/.exec(server.output)?.[1]);
      expect(Number(dropped) + server.output.split("| flood ").length - 2).to.equal(2000);
    } finally {
      server.child.kill();
    }
    expect(await server.exited).to.equal(0);
  });

  it("cannot make the log throw, and neither can what is logged or who listens", async () => {
    const box = await start();
    const log = box.container.log.logger("shop");
    box.container.log.subscribe(() => {
      throw new Error("listener");
    });
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    log.error(proxy, "still said");
    log.info({ rows: Array.from({ length: 50_000 }, (_, n) => n) }, "many fields");
    expect(box.logged())
      .to.include("still said")
      .and.match(/many fields.*characters\)/);
  });
});
