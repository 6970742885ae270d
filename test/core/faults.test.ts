import { execFile } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";
import { claimHome } from "../../core/home/lock.ts";
import {
  freePort,
  projectRoot,
  rejection,
  seraiProgram,
  temporaryFolder,
  until,
  writeFiles,
} from "../support/index.ts";
import { noting, spawnServer, useContainers } from "./support.ts";

const run = promisify(execFile);
const quietHome = (files) => temporaryFolder({ "etc/features.cfg": "featuresBoot =", ...files });

describe("faulty bundles", () => {
  const { start, notes } = useContainers();

  it("runs the healthy one beside those that hang, throw or lack configuration, and each can be removed", async () => {
    const box = await start({
      home: quietHome({
        "deploy/a-hangs.ts": `export const start = () => new Promise(() => {});`,
        "deploy/b-throws.ts": `export function start() { throw new Error("no luck"); }`,
        "deploy/c-lacks.ts": `import { text } from "caravanserai"; export const start = (ctx) => ctx.config.get({ pid: "c", options: { url: text({ doc: "", required: true }) } });`,
        "deploy/d-healthy.ts": noting("healthy"),
      }),
    });
    expect(box.states()).to.deep.equal({
      "a-hangs": "Starting",
      "b-throws": "Failure",
      "c-lacks": "Waiting",
      "d-healthy": "Active",
    });
    expect(await box.exec("bundle:diag"))
      .to.include("no luck")
      .and.include('etc/c.cfg needs "url"');
    await box.exec("bundle:stop a-hangs b-throws; bundle:uninstall c-lacks");
    expect([box.bundle("a-hangs").state, box.bundle("c-lacks"), notes]).to.deep.equal([
      "Resolved",
      undefined,
      ["start healthy"],
    ]);
  });

  for (const [where, wrap] of Object.entries({
    "in start": (body) => `export function start() { ${body} }`,
    "on loading": (body) => `${body} export function start() {}`,
  })) {
    it(`ends a timer and a server that were made ${where} and forgotten`, async () => {
      const box = await start();
      const port = await freePort();
      const version = (label) =>
        `import { createServer } from "node:http"; ${wrap(`setInterval(() => note("${label}"), 1); createServer((q, r) => r.end("${label}")).listen(${port}, "127.0.0.1");`)}`;
      const answer = () => fetch(`http://127.0.0.1:${port}`).then((response) => response.text());
      await box.deploy("a.ts", version("v1"));
      expect(await until(answer)).to.equal("v1");
      await box.deploy("a.ts", version("v2"));
      notes.length = 0;
      expect(await until(answer)).to.equal("v2");
      await until(() => notes.length > 10);
      expect(notes).to.not.include("v1");
      await rejection(box.deploy("a.ts", `export function start() { throw new Error("no"); }`));
      expect(await until(answer)).to.equal("v2");
      box.mayLeak = true;
      expect((await rejection(box.stop())).message).to.include(
        `a 0.0.0 left an interval timer and a server on port ${port}`,
      );
    });
  }

  const crashes = {
    timer: `setTimeout(() => { throw new Error("x"); }, 1);`,
    "text-from-timer": `setTimeout(async () => { throw "x"; }, 1);`,
    immediate: `setImmediate(() => { throw new Error("x"); });`,
    rejection: `Promise.reject(new Error("x"));`,
    exit: `setTimeout(() => process.exit(3), 1);`,
    "exit-in-start": `process.exit(3);`,
    socket: `require("node:net").connect("/no/such/socket");`,
  };

  it("fails only the guilty bundles, by name, at every start; safe mode leaves them out", async () => {
    const files = Object.fromEntries(
      Object.entries(crashes).map(([name, body]) => [`deploy/${name}.ts`, `export function start() { ${body} }`]),
    );
    const home = quietHome({ ...files, "deploy/healthy.ts": "export function start() {}" });
    const states = async () =>
      Object.fromEntries(
        JSON.parse((await run(process.execPath, [seraiProgram, "client", "--home", home, "list --json"])).stdout).map(
          ({ name, state }) => [name, state],
        ),
      );
    for (const words of [[], [], ["--safe"]]) {
      const server = spawnServer(home, { words });
      try {
        await server.ready();
        const expected = (name) => {
          if (words.length > 0) return "Installed";
          return name === "healthy" ? "Active" : "Failure";
        };
        await until(async () =>
          expect(await states()).to.deep.equal(
            Object.fromEntries([...Object.keys(crashes), "healthy"].map((name) => [name, expected(name)])),
          ),
        );
      } finally {
        server.child.kill();
      }
      expect(await server.exited).to.equal(0);
    }
  });

  it("retries a failed bundle at growing intervals", async () => {
    const box = await start({ etc: { "serai.cfg": "retryDelay = 20ms" } });
    await box
      .deploy(
        "a.ts",
        `let tries = 0; export function start() { note(performance.now()); if (++tries < 5) throw new Error("not yet"); }`,
      )
      .catch(() => undefined);
    await until(() => box.bundle("a").state === "Active");
    expect(notes).to.have.length(5);
    expect(notes[4] - notes[3]).to.be.above(150);
  });

  it("retries a start that met an outage at a steady pace", async () => {
    const box = await start({ etc: { "serai.cfg": "retryDelay = 40ms" } });
    const source =
      'let tries = 0; export function start() { if (++tries < 30) throw Object.assign(new Error("down"), { name: "Outage" }); }';
    await box.deploy("a.ts", source).catch(() => undefined);
    // Doubling intervals would add up to more than the wait allows.
    await until(() => box.bundle("a").state === "Active");
  });

  it("names a bundle that never lets go of the thread", async () => {
    const home = quietHome({
      "etc/serai.cfg": "blockedThreshold = 200ms",
      "deploy/spinner.ts": "export function start() { setTimeout(() => { for (;;); }, 10); }",
    });
    const server = spawnServer(home);
    try {
      expect(
        await until(
          () => /The bundle (\S+) is blocking/.exec(readFileSync(join(home, "data/log/serai.log"), "utf8"))?.[1],
        ),
      ).to.equal("spinner");
    } finally {
      server.child.kill("SIGKILL");
    }
  });

  it("lets go of old revisions", async function () {
    this.timeout(120_000);
    const script = `import { startContainer } from "caravanserai/testing";
      const box = await startContainer({ features: [] });
      const source = (n) => "const held = new Array(650000).fill(" + n + ".5); export function start(ctx) { ctx.services.register('Held', { held }); }";
      const measure = async () => { for (const _ of [1, 2, 3]) { gc(); await new Promise(setImmediate); }
        return { heap: process.memoryUsage().heapUsed, handles: process.getActiveResourcesInfo().length, listeners: process.eventNames().map((name) => process.listenerCount(name)) }; };
      await box.deploy("a.ts", source(0));
      const before = await measure();
      for (let n = 1; n <= 200; n++) await box.deploy("a.ts", source(n));
      console.log(JSON.stringify([before, await measure()]));
      await box.stop();`;
    const [before, after] = JSON.parse(
      (await run(process.execPath, ["--expose-gc", "--input-type=module", "-e", script], { cwd: projectRoot })).stdout,
    );
    expect(after.heap - before.heap).to.be.below(15e6);
    expect([after.handles, after.listeners]).to.deep.equal([before.handles, before.listeners]);
  });
});

describe("the home", () => {
  const { start } = useContainers();

  it("has one owner among many contenders, also after a killed one", async () => {
    const home = quietHome();
    const server = spawnServer(home);
    await server.ready();
    expect((await rejection(start({ home }))).code).to.equal("HOME_IN_USE");
    server.child.kill("SIGKILL");
    await server.exited;
    for (let round = 0; round < 20; round++) {
      const owners = (await Promise.all(Array.from({ length: 6 }, () => claimHome(home)))).filter(Boolean);
      expect(owners).to.have.length(1);
      owners[0].release();
    }
  });

  it("refuses state of a later format, and says why", async () => {
    expect((await rejection(start({ home: quietHome({ "data/state.json": '{"format":99}' }) }))).message).to.include(
      "format 99",
    );
  });

  for (const write of [1, 3, 6]) {
    it(`takes an update, a new file and an edit by itself once there is room, when the disk was full from write ${write}`, async () => {
      const saying = (word) => `export function start(ctx) { ctx.log.info("${word} runs"); }`;
      const home = quietHome({ "deploy/a.ts": saying("first") });
      const armed = join(home, "armed");
      const server = spawnServer(home, {
        nodeFlags: ["-r", join(import.meta.dirname, "failing-disk.cjs")],
        env: { ARMED: armed, FAIL_AT: write, FAIL_AS: "full" },
      });
      const client = async (line) =>
        (await run(process.execPath, [seraiProgram, "client", "--home", home, line])).stdout;
      try {
        await server.ready();
        writeFiles(home, {
          armed: "",
          "deploy/a.ts": saying("second"),
          "deploy/b.ts": saying("new"),
          "etc/shop.cfg": "word = edited",
        });
        await until(() => /b\.ts is not in force/.test(server.output), "the refusal");
        rmSync(armed);
        await until(
          async () =>
            (await client("bundle:diag")).includes("ENOSPC") === false &&
            (await client("list")).match(/Active/g).length === 2,
          "the second try",
        );
        expect(server.output.match(/(first|second) runs/g).at(-1)).to.equal("second runs");
        expect(await client("config:list shop")).to.include("edited");
      } finally {
        server.child.kill("SIGKILL");
        await server.exited;
      }
    });
  }

  for (const failure of ["kill", "full"]) {
    it(`holds the whole old state or the whole new one after a ${failure === "kill" ? "kill" : "full disk"} at each write of a feature install`, async function () {
      this.timeout(180_000);
      const outcomes = new Set();
      for (let write = 1, finished = false; !finished; write++) {
        const home = quietHome({
          "etc/features.cfg": "featuresRepositories = repo/f.xml",
          "etc/old.cfg": "word = old",
          "repo/a.ts": "export function start() {}",
          "repo/f.xml": `<features><feature name="f"><config name="old" override="true">word = new</config><config name="fresh">a = 1</config><bundle>a.ts</bundle></feature></features>`,
        });
        const armed = join(home, "armed");
        const server = spawnServer(home, {
          nodeFlags: ["-r", join(import.meta.dirname, "failing-disk.cjs")],
          env: { ARMED: armed, FAIL_AT: write, FAIL_AS: failure },
        });
        await server.ready();
        writeFileSync(armed, "");
        finished = await run(process.execPath, [seraiProgram, "client", "--home", home, "features:install f"]).then(
          () => true,
          () => false,
        );
        server.child.kill("SIGKILL");
        await server.exited;
        rmSync(join(home, "data/cache"), { recursive: true, force: true });
        const box = await start({ home, features: undefined });
        const installed = box.container.features.list().find(({ name }) => name === "f").installed;
        const state = [
          box.states(),
          readFileSync(join(home, "etc/old.cfg"), "utf8").trim(),
          existsSync(join(home, "etc/fresh.cfg")),
        ];
        expect(state, `write ${write}`).to.deep.equal(
          installed ? [{ a: "Active" }, "word = new", true] : [{}, "word = old", false],
        );
        expect(installed || !finished).to.equal(true);
        outcomes.add(installed);
        await box.stop();
      }
      expect([...outcomes]).to.have.members([true, false]);
    });
  }
});
