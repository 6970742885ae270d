import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { rejection, temporaryFolder, until } from "../support/index.ts";
import { app, below, library, noting, useContainers } from "./support.ts";

describe("unusual bundles", () => {
  const { start, notes } = useContainers();

  for (const [thrown, shown] of [
    ["undefined", "undefined"],
    ["Object.create(null)", "null prototype"],
    ["{ status: 503 }", "{ status: 503 }"],
  ]) {
    it(`fails alone when its start rejects with ${thrown}`, async () => {
      const box = await start();
      expect(
        (await rejection(box.deploy("odd.ts", `export const start = () => Promise.reject(${thrown});`))).message,
      ).to.include(shown);
      await box.deploy("good.ts", noting("good"));
      expect(box.states()).to.deep.equal({ odd: "Failure", good: "Active" });
    });
  }

  for (const fault of [
    "setImmediate(process.exit)",
    "void Promise.resolve().then(process.exit)",
    'void Promise.reject("text")',
  ]) {
    it(`is named for ${fault}, which leaves no line of it in the stack`, async () => {
      const box = await start();
      await box
        .deploy("odd.ts", `export function start() { setTimeout(() => { ${fault}; }, 1); }`)
        .catch(() => undefined);
      await until(() => box.bundle("odd").problems[0].code === "BUNDLE_CRASHED");
    });
  }

  it("says why it does not run above the start level, or in safe mode", async () => {
    const home = temporaryFolder({ "deploy/a.ts": noting("a") });
    const box = await start({ home });
    expect(await box.exec("system:start-level 50; diag a; system:start-level 100")).to.include(
      "start level is above the container's, 50",
    );
    await box.stop();
    expect(await (await start({ home, safe: true })).exec("diag a")).to.include("Safe mode");
  });

  for (const line of ["restart ticker", "stop ticker; start ticker", "config:property-set -p ticker a 1"]) {
    it(`gets its module's timer back after ${line}`, async () => {
      const box = Object.assign(await start(), { mayLeak: true });
      await box.deploy(
        "ticker.ts",
        `setInterval(() => note("tick"), 5); export const start = (ctx) => ctx.config.get("ticker");`,
      );
      await box.exec(line);
      notes.length = 0;
      await until(() => notes.includes("tick"));
    });
  }

  const loops = {
    sleep: `for (;;) { await sleep(2); note("old"); }`,
    iterator: `for await (const _ of every(2)) note("old");`,
    "timer made by work in flight": `await gate; (function again() { setTimeout(() => { note("old"); again(); }, 2); })();`,
  };
  for (const [kind, loop] of Object.entries(loops)) {
    for (const end of ["update", "stop"]) {
      it(`ends a forgotten loop around a ${kind} at its ${end}`, async () => {
        let open;
        globalThis.gate = new Promise((resolve) => {
          open = resolve;
        });
        const box = await start();
        await box.deploy(
          "a.ts",
          `import { setTimeout as sleep, setInterval as every } from "node:timers/promises"; export function start() { void (async () => { ${loop} })(); }`,
        );
        await (end === "stop" ? box.exec("stop a") : box.deploy("a.ts", "export function start() {}"));
        notes.length = 0;
        open();
        // Timers fire in order, so the bundle's shorter one would have come first.
        await sleep(30);
        expect(notes).to.deep.equal([]);
      });
    }
  }

  it("evaluates modules that import each other above a top-level await, in Node's order", async () => {
    const box = await start();
    await box.deploy("app", {
      ...app(
        "app",
        "1.0.0",
        `import "./slow.ts"; import { twice } from "./other.ts"; export const one = 1; note("index"); export const start = () => note(twice());`,
      ),
      "slow.ts": `await null; note("slow");`,
      "other.ts": `import { one } from "./index.ts"; note("other"); export const twice = () => one * 2;`,
    });
    expect(notes).to.deep.equal(["slow", "other", "index", 2]);
  });

  it("gets the default export of a package with both module forms, and as Node does of one with CommonJS alone", async () => {
    const box = await start();
    const source = `exports.__esModule = true; exports.default = "inner";`;
    await box.deploy("app", {
      ...app(
        "app",
        "1.0.0",
        `import dual from "dual"; import plain from "plain"; export const start = () => note([dual, plain.default]);`,
        { type: "module", dependencies: { dual: "1", plain: "1" } },
      ),
      ...below(
        "node_modules/dual",
        library("dual", "1.0.0", source, { exports: { import: "./index.mjs", require: "./index.js" } }),
      ),
      "node_modules/dual/index.mjs": `export default "inner";`,
      ...below("node_modules/plain", library("plain", "1.0.0", source)),
    });
    expect(notes).to.deep.equal([["inner", "inner"]]);
  });

  it("uses a library although another of its entries imports something absent", async () => {
    const box = await start();
    const manifest = {
      type: "module",
      exports: { ".": "./index.js", "./react": "./react.js" },
      peerDependenciesMeta: { react: { optional: true } },
    };
    await box.deploy("lib", {
      ...library("lib", "1.0.0", "export default 1;", manifest),
      "react.js": `export { default } from "react";`,
    });
    await box.deploy("a.ts", `import one from "lib"; export const start = () => note(one);`);
    expect(notes).to.deep.equal([1]);
    expect(
      (await rejection(box.deploy("b.ts", `import react from "lib/react"; export const start = () => react;`))).message,
    ).to.include("Cannot find module 'react'");
  });

  it("is told of a misspelt start, and loses no error that follows a log message", async () => {
    const box = await start();
    await box.deploy("a.ts", "export function Start() {}");
    await box.deploy(
      "b.ts",
      `export function start({ log }) { log.error("It failed", new Error("boom")); log.info({ password: 12345678 }, "in"); }`,
    );
    expect(box.logged())
      .to.include('exports "Start"')
      .and.to.match(/It failed\n\tError: boom/);
    expect(await box.exec("log:display")).to.include('in {"password":"********"}');
  });
});
