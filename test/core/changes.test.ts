import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { rejection, temporaryFolder, until, writeFiles } from "../support/index.ts";
import { app, library, noting, tarball, useContainers } from "./support.ts";

const hooked = (label, body = "") =>
  noting(
    label,
    `${["Pause", "Drain", "Resume"].map((hook) => `ctx.on${hook}(() => note("${hook.toLowerCase()} ${label}"));`).join("")} ${body}`,
  );
const provider = (label) =>
  hooked(label, `ctx.services.register("Store", {}); ctx.onStop(() => ctx.afterChange(() => note("released")));`);

describe("changes", () => {
  const { start, notes } = useContainers();

  it("prepares while the old revision runs, drains callers first, and touches nothing else", async () => {
    const box = await start();
    await box.deploy("other.ts", hooked("other"));
    await box.deploy("store.ts", provider("v1"));
    await box.deploy("caller.ts", `export const needs = { store: "Store" }; ${hooked("caller")}`);
    notes.length = 0;
    await box.deploy("store.ts", `export const prepare = () => note("prepare v2"); ${provider("v2")}`);
    expect(notes).to.deep.equal([
      "prepare v2",
      "pause caller",
      "pause v1",
      "drain caller",
      "drain v1",
      "stop caller",
      "stop v1",
      "start v2",
      "start caller",
      "released",
    ]);
  });

  it("leaves the old revision alone when the new one does not compile, load or prepare, or is half written", async () => {
    const box = await start();
    await box.deploy("a.ts", noting("v1"));
    for (const source of [
      "export function start( {",
      `throw new Error("load"); ${noting("v2")}`,
      `export function prepare() { throw "no"; }`,
      "const half = 1;",
      "export const start = 1;",
    ]) {
      await rejection(box.deploy("a.ts", source));
      expect(box.bundle("a")).to.nested.include({ state: "Active", "update.state": "refused" });
    }
    expect(notes).to.deep.equal(["start v1"]);
    await box.deploy("a.ts", noting("v1"));
    expect([notes, box.bundle("a").update]).to.deep.equal([["start v1"], undefined]);
  });

  it("goes back when the new revision fails to start, and stays there across a restart", async () => {
    const home = temporaryFolder();
    const box = await start({ home });
    await box.deploy("a.ts", noting("v1"));
    await rejection(box.deploy("a.ts", noting("v2", `throw new Error("no luck");`)));
    await box.stop();
    const again = await start({ home });
    expect(notes).to.deep.equal(["start v1", "stop v1", "start v2", "stop v2", "start v1", "stop v1", "start v1"]);
    expect(await again.exec("bundle:diag a")).to.include("no luck");
  });

  it("falls back to the last good revision when a broken one arrived during downtime", async () => {
    const home = temporaryFolder({ "deploy/a.ts": noting("v1"), "deploy/gone.ts": noting("gone") });
    await (await start({ home })).stop();
    writeFiles(home, { "deploy/a.ts": `export function start() { throw new Error("no luck"); }` });
    rmSync(join(home, "deploy/gone.ts"));
    notes.length = 0;
    const box = await start({ home });
    expect([notes, box.states(), box.bundle("a").update.state]).to.deep.equal([
      ["start v1"],
      { a: "Active" },
      "refused",
    ]);
  });

  it("goes back when a user of the new service fails", async () => {
    const box = await start();
    const store = (version) => `export const start = (ctx) => ctx.services.register("Store", { version: ${version} });`;
    await box.deploy("store.ts", store(1));
    await box.deploy(
      "user.ts",
      `export const needs = { s: "Store" }; export function start(ctx, { s }) { if (s.version > 1) throw new Error("too new"); }`,
    );
    expect((await rejection(box.deploy("store.ts", store(2)))).message).to.include("too new");
    expect([box.states(), box.container.services.get("Store")]).to.deep.equal([
      { store: "Active", user: "Active" },
      { version: 1 },
    ]);
  });

  it("keeps an update pending until what it needs arrives", async () => {
    const box = await start();
    await box.deploy("a.ts", noting("v1"));
    await rejection(box.deploy("a.ts", `export const needs = { s: "S" }; ${noting("v2")}`));
    expect([notes, box.bundle("a").update.state]).to.deep.equal([["start v1"], "pending"]);
    box.container.services.register("S", {});
    await until(() => notes.length === 3);
    expect(notes).to.deep.equal(["start v1", "stop v1", "start v2"]);
  });

  it("takes two updates together when each waits for the other, and restarts only importers", async () => {
    const box = await start();
    const user = (major) =>
      app("user", `${major}.0.0`, `import lib from "lib"; export const start = () => note(lib.version);`, {
        peerDependencies: { lib: `^${major}` },
      });
    await box.deploy("other.ts", noting("other"));
    await box.deploy("lib", library("lib", "1.0.0"));
    await box.deploy("user", user(1));
    await box.deploy("lib", library("lib", "1.1.0"));
    await rejection(box.deploy("lib", library("lib", "2.0.0")));
    await box.deploy("user", user(2));
    expect(notes).to.deep.equal(["start other", "1.0.0", "1.1.0", "2.0.0"]);
  });

  it("holds a rollback, a stop and an uninstall until the file's content changes", async () => {
    const home = temporaryFolder();
    const box = await start({ home });
    for (const name of ["a", "b", "c"])
      for (const version of [1, 2]) await box.deploy(`${name}.ts`, noting(`${name}${version}`));
    await box.exec("bundle:rollback a; bundle:stop b; bundle:uninstall c");
    await box.stop();
    notes.length = 0;
    const again = await start({ home });
    expect(notes).to.deep.equal(["start a1"]);
    for (const name of ["a", "b", "c"]) await again.deploy(`${name}.ts`, noting(`${name}3`));
    expect(notes).to.deep.equal(["start a1", "stop a1", "start a3", "start b3", "start c3"]);
  });

  it("treats a new version under a new file name as an update, and keeps data when the file is deleted", async () => {
    const box = await start();
    const counter = (version) =>
      tarball(
        app(
          "counter",
          version,
          `import { appendFileSync } from "node:fs"; export const start = (ctx) => appendFileSync(ctx.dataFolder + "/runs", "${version} ");`,
        ),
      );
    const { bundleId } = await box.deploy("counter-1.tgz", counter("1.0.0"));
    rmSync(join(box.home, "deploy/counter-1.tgz"));
    expect((await box.deploy("counter-2.tgz", counter("2.0.0"))).bundleId).to.equal(bundleId);
    await box.undeploy("counter-2.tgz");
    expect((await box.deploy("counter-3.tgz", counter("3.0.0"))).bundleId).to.be.above(bundleId);
    expect(readFileSync(join(box.home, "data/bundles/counter/runs"), "utf8")).to.equal("1.0.0 2.0.0 3.0.0 ");
    expect((await rejection(box.deploy("copy.tgz", counter("3.0.0")))).code).to.equal("BUNDLE_DUPLICATE");
  });

  it("aborts a drain at its deadline, and a start that never ends", async () => {
    const box = await start({ etc: { "serai.cfg": "drainTimeout = 50ms" } });
    await box.deploy(
      "a.ts",
      `export const start = (ctx) => ctx.onDrain((deadline) => new Promise(() => deadline.addEventListener("abort", () => note("aborted"))));`,
    );
    await box.deploy("a.ts", noting("v2"));
    await box.exec("config:property-set -p serai startTimeout 1500ms");
    expect((await rejection(box.deploy("a.ts", `export const start = () => new Promise(() => {});`))).code).to.equal(
      "DEADLINE_PASSED",
    );
    expect(notes).to.deep.equal(["aborted", "start v2", "stop v2", "start v2"]);
  });

  it("undoes newest first and past failures", async () => {
    const box = await start();
    await rejection(
      box.deploy(
        "a.ts",
        `export function start(ctx) {
      ctx.onStop(() => note(1)); ctx.onStop(() => { throw new Error("undo"); }); ctx.onStop(async () => { await null; note(3); });
      ctx.services.register("S", {}); throw new Error("start"); }`,
      ),
    );
    expect([notes, box.container.services.get("S"), box.states()]).to.deep.equal([[3, 1], undefined, { a: "Failure" }]);
  });

  it("queues a change that a hook asks for, and refuses to let the hook await it", async () => {
    const box = await start();
    const folder = temporaryFolder({ "b.ts": noting("b") });
    const install = `ctx.container.bundles.install([${JSON.stringify(join(folder, "b.ts"))}], { start: true })`;
    await box.deploy("a.ts", `export function start(ctx) { void ${install}; }`);
    await until(() => notes.includes("start b"));
    expect(
      (await rejection(box.deploy("c.ts", `export async function start(ctx) { await ${install}; }`))).code,
    ).to.equal("CHANGE_AWAITED_IN_HOOK");
  });

  it("starts by level, stops in reverse, and remembers levels and starts", async () => {
    const home = temporaryFolder();
    const folder = temporaryFolder({
      "late.ts": noting("late"),
      "early.ts": noting("early"),
      "idle.ts": noting("idle"),
    });
    const box = await start({ home });
    await box.exec(
      `install -s -l 90 ${folder}/late.ts; install -s -l 60 ${folder}/early.ts; install ${folder}/idle.ts; bundle:start -t idle`,
    );
    await box.container.setStartLevel(85);
    expect(box.states()).to.deep.equal({ late: "Resolved", early: "Active", idle: "Active" });
    await box.container.setStartLevel(100);
    await box.stop();
    rmSync(folder, { recursive: true });
    notes.length = 0;
    await (await start({ home })).stop();
    expect(notes).to.deep.equal(["start early", "start late", "stop late", "stop early"]);
  });

  it("pauses, drains and resumes for a quiet moment", async () => {
    const box = await start();
    await box.deploy("a.ts", hooked("a"));
    await box.container.quiesce(async () => notes.push("quiet"));
    expect(notes).to.deep.equal(["start a", "pause a", "drain a", "quiet", "resume a"]);
  });

  it("lets a bundle add a deployer and an extender, in any order", async () => {
    const box = await start();
    await rejection(box.deploy("first.greeting", "hello"));
    await box.deploy(
      "kinds.ts",
      `import { Deployer, Extender } from "caravanserai";
      const noting = (text) => ({ prepare: () => ({ start: () => note(text) }) });
      export function start(ctx) {
        ctx.services.register(Deployer, { read: (source) => source.files[0].endsWith(".greeting") ? noting(source.text(source.files[0])) : undefined });
        ctx.services.register(Extender, { exportName: "greeting", read: noting });
      }`,
    );
    await box.deploy("second.ts", `export const greeting = "hi";`);
    expect(notes).to.deep.equal(["hello", "hi"]);
  });

  it("follows a watched bundle's file, and a moved home runs", async () => {
    const home = temporaryFolder({ "src/a.ts": noting("v1") });
    const box = await start({ home, watch: true });
    await box.exec(`install -s ${home}/src/a.ts; dev:watch a`);
    writeFileSync(join(home, "src/a.ts"), noting("v2"));
    await until(() => notes.includes("start v2"));
    await box.stop();
    const moved = join(temporaryFolder(), "a folder with a long name ".repeat(5));
    renameSync(home, moved);
    expect((await start({ home: moved })).bundle("a")).to.include({ state: "Active", location: "file:src/a.ts" });
    expect(existsSync(home)).to.equal(false);
  });
});
