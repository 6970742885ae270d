import { expect } from "chai";
import { rejection, until } from "../support/index.ts";
import { app, below, useContainers } from "./support.ts";

const dependency = (name, manifest, files) =>
  below(`node_modules/${name}`, { "package.json": JSON.stringify({ name, version: "1.0.0", ...manifest }), ...files });
const esModule = (name, files) => dependency(name, { type: "module", main: "index.js" }, files);

describe("what runs under Node", () => {
  const { start, notes } = useContainers();

  function bundleOf(source, files) {
    const names = Object.keys(files).flatMap((path) => /(?<=^node_modules\/)[^/]+/.exec(path) ?? []);
    const dependencies = Object.fromEntries(names.map((name) => [name, "1"]));
    return { ...app("app", "1.0.0", source, { type: "module", dependencies }), ...files };
  }

  async function deploy(source, files = {}) {
    const box = await start();
    await box.deploy("app", bundleOf(source, files));
    return box;
  }

  it("lets CommonJS import(), and gives each module one instance however it is reached", async () => {
    await deploy(
      `import { counter } from "state"; import lazy from "lazy";
      export const start = async () => note([...(await lazy.run()), counter.count]);`,
      {
        ...esModule("state", { "index.js": "export const counter = { count: 0 };" }),
        ...dependency(
          "lazy",
          {},
          {
            "index.js": `exports.run = async () => {
            require("state").counter.count++;
            (await import("sta" + "te")).counter.count++;
            return [(await import("node:path")).sep, (await import("./price.mjs")).default, "import('x')"];
          };`,
            "price.mjs": "export default await Promise.resolve(4);",
          },
        ),
      },
    );
    expect(notes).to.deep.equal([["/", 4, "import('x')", 2]]);
  });

  it("keeps live bindings and cycles, and shows an ES module none of CommonJS's names", async () => {
    await deploy(
      `import * as lib from "lib"; export const start = () => { lib.bump(); note([lib.count, lib.early, lib.kinds]); };`,
      {
        ...esModule("lib", {
          "index.js": `export * from "./other.js"; export let count = 0; export function bump() { return ++count; }
          export function hoisted() { return "hoisted"; }
          export const kinds = [typeof require, typeof module, typeof __dirname].join();`,
          "other.js": `import { hoisted } from "./index.js"; export const early = hoisted();`,
        }),
      },
    );
    expect(notes).to.deep.equal([[1, "hoisted", "undefined,undefined,undefined"]]);
  });

  it("gives a cycle the names of export * as soon as Node does, and lets a module call its own things exports", async () => {
    await deploy(
      `import * as lib from "lib"; export const start = () => note([Object.keys(lib).sort(), new lib.Child() instanceof lib.Base]);`,
      esModule("lib", {
        "index.js": `export * from "./parts.js"; const exports = 1; export { exports as one };`,
        "parts.js": `export * from "./base.js"; export * from "./child.js";`,
        "base.js": "export class Base {} export default 1;",
        "child.js": `import { Base } from "./index.js"; export class Child extends Base {}`,
      }),
    );
    expect(notes).to.deep.equal([[["Base", "Child", "one"], true]]);
  });

  it("keeps order, cycles and single instances around a top-level await", async () => {
    await deploy(
      `import { cycle } from "lib"; import { state } from "./state.ts";
      const load = (name) => import(name);
      export async function start() {
        await load("./plugin.ts").catch(({ message }) => note(message));
        const [one, other] = await Promise.all([load("./plugin.ts"), load("./user.ts")]);
        note([cycle(), one.state === state, other.state === state, state.runs]);
      }`,
      {
        "state.ts": "export const state = { runs: 0 };",
        "plugin.ts": `import { state } from "./state"; export { state }; await 0; if (++state.runs === 1) throw new Error("down");`,
        "user.ts": `export * from "./plugin.ts";`,
        // It names no type, as Node allows.
        ...dependency(
          "lib",
          {},
          {
            "index.js": `import "./first.js"; export { cycle } from "./waits.js"; export const value = 4;`,
            "first.js": `note("first");`,
            "waits.js": `import { value } from "./index.js"; await 0; note("second"); export const cycle = () => value;`,
          },
        ),
      },
    );
    expect(notes).to.deep.equal(["first", "second", "down", [4, true, true, 2]]);
  });

  it("gives CommonJS its cache and its parent, and an absent package the code that Node gives", async () => {
    await deploy(
      `import lib from "lib"; export const start = async () => note(await lib());`,
      dependency(
        "lib",
        {},
        {
          "index.js": `module.exports = async () => {
            const first = require("./child");
            delete require.cache[require.resolve("./child")];
            const { parent } = await import("./child.js");
            return [first !== require("./child"), first.parent === module, await import("absent").catch(({ code }) => code)];
          };`,
          "child.js": `module.exports = { parent: module.parent, get native() { return require("absent"); } };`,
        },
      ),
    );
    expect(notes).to.deep.equal([[true, true, "ERR_MODULE_NOT_FOUND"]]);
  });

  it("lets a bundle import itself by name", async () => {
    const source = `import price from "shop/price"; export const start = () => note(price);`;
    const box = await start();
    await box.deploy("shop", {
      ...app("shop", "1.0.0", source, { exports: { "./price": "./price.ts" } }),
      "price.ts": "export default 4;",
    });
    expect(notes).to.deep.equal([4]);
  });

  it("lets a bundle import any file of a library that lists no exports", async () => {
    const box = await start();
    await box.deploy("tools", {
      "package.json": JSON.stringify({ name: "tools", version: "1.0.0", type: "module", main: "all.js" }),
      "all.js": `export { default as map } from "./map.js";`,
      "map.js": "export default {};",
      "extra.js": `export { default as same } from "./map.js";`,
    });
    await box.deploy(
      "app.ts",
      `import one from "tools/map.js"; import { same } from "tools/extra.js"; import { map } from "tools";
      export const start = () => note([one === map, same === map]);`,
    );
    expect(notes).to.deep.equal([[true, true]]);
  });

  it("stores all of a published package's files, whatever their names", async () => {
    const files = {
      "index.js": `module.exports = require("./#/a") + require("./.b") + require("./dist/node_modules/c");`,
      "#/a.js": "module.exports = 1;",
      ".b.js": "module.exports = 2;",
      "dist/node_modules/c/index.js": "module.exports = 4;",
    };
    await deploy(`import sum from "lib"; export const start = () => note(sum);`, dependency("lib", {}, files));
    expect(notes).to.deep.equal([7]);
  });

  it("lets a package find its plug-ins, its files and the bundle's own modules by computed names", async () => {
    await deploy(
      `import { load, where, version } from "host"; import { seen } from "./seen.ts";
      export async function start() {
        await load(new URL("./plugin.ts", import.meta.url).href);
        const name = ["./seen", "ts"].join(".");
        note([await load("plug-in"), where.split("node_modules/")[1], version, seen, (await import(name)).seen === seen]);
      }`,
      {
        "seen.ts": "export const seen: string[] = [];",
        "plugin.ts": `import { seen } from "./seen"; seen.push("plugin" as string);`,
        ...dependency("plug-in", { exports: { import: "./a.mjs" } }, { "a.mjs": "export default 'found';" }),
        ...esModule("host", {
          "index.js": `import { createRequire } from "node:module";
            export const load = async (name) => (await import(name)).default;
            export const where = import.meta.resolve("plug-in");
            export const { version } = createRequire(import.meta.url)("./package.json");`,
        }),
      },
    );
    expect(notes).to.deep.equal([["found", "plug-in/a.mjs", "1.0.0", ["plugin"], true]]);
  });

  it("evaluates an ES dependency anew for each revision", async () => {
    const files = esModule("lib", { "index.js": "export const calls = [];" });
    const source = (label) => `import { calls } from "lib"; export const start = () => note(calls.push("${label}"));`;
    const box = await deploy(source("first"), files);
    await box.deploy("app", bundleOf(source("second"), files));
    expect(notes).to.deep.equal([1, 1]);
  });

  it("runs a worker from TypeScript, and ends it with its bundle", async () => {
    const box = await deploy(
      `import { Worker } from "node:worker_threads";
      export function start() {
        const worker = new Worker(new URL("./worker.ts", import.meta.url), { workerData: 21 });
        worker.on("message", (value) => note({ value, worker }));
      }`,
      {
        "twice.ts": "export const twice = (n: number): number => n * 2;",
        "worker.ts": `import { parentPort, workerData } from "node:worker_threads"; import { twice } from "./twice.ts";
          parentPort!.postMessage(await twice(workerData)); setInterval(() => undefined, 1000);`,
      },
    );
    const { value, worker } = await until(() => notes[0]);
    expect(value).to.equal(42);
    await box.undeploy("app");
    await until(() => worker.threadId === -1, "the thread to end");
  });

  it("keeps the names of classes, and functions whole when they are sent as text", async () => {
    await deploy(
      `import { Order as Other } from "./other.ts";
      class Order extends Error { constructor() { super(); Error.captureStackTrace(this, Order); } }
      function sent() { const inner = () => 4; return inner(); }
      export const start = () => note([Order.name, Other.name, new Function("return " + sent)()()]);`,
      { "other.ts": "export class Order {}" },
    );
    expect(notes).to.deep.equal([["Order", "Order", 4]]);
  });

  describe("tsconfig.json", () => {
    const DECORATED = `function Required(_prototype: object, name: string) { note(name); }
      class Order {
        @Required sku?: string;
      }
      export const start = () => new Order();`;

    it("gives decorators and paths their meaning, through extends and comments", async () => {
      await deploy(`import { price } from "@shop/prices"; note(price, import.meta.url);\n${DECORATED}`, {
        "tsconfig.json": `{ "extends": "./base.json", /* ours */ "compilerOptions": { "paths": { "@shop/*": ["./src/*"] }, } }`,
        "base.json": JSON.stringify({ compilerOptions: { experimentalDecorators: true } }),
        "src/prices.ts": "export const price: number = 4;",
      });
      expect(notes).to.deep.equal([4, "sku"]);
    });

    it("counts for what it says itself, when it extends a file that is not in the bundle", async () => {
      await deploy(`import { price } from "@shop/prices"; note(price);\n${DECORATED}`, {
        "tsconfig.json": `{ "extends": "@tsconfig/node20/tsconfig.json", // a development tool
          "compilerOptions": { "paths": { "@shop/*": ["./src/*"] }, "experimentalDecorators": true, "emitDecoratorMetadata": false, } }`,
        "src/prices.ts": "export const price: number = 4;",
      });
      expect(notes).to.deep.equal([4, "sku"]);
    });

    for (const [config, words] of [
      [{ compilerOptions: { experimentalDecorators: true, emitDecoratorMetadata: true } }, "emitDecoratorMetadata"],
      [{ extends: "../elsewhere.json" }, "cannot be read"],
    ]) {
      it(`refuses decorators, and nothing else, where it says ${JSON.stringify(config)}`, async () => {
        const files = { "tsconfig.json": JSON.stringify(config) };
        expect((await rejection(deploy(DECORATED, files))).message).to.contain(words);
        await deploy("/**\n @see nothing\n*/\nexport const start = () => note(1);", files);
        expect(notes).to.deep.equal([1]);
      });
    }
  });
});
