import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { startContainer } from "caravanserai/testing";
import { freePort, until } from "../support/index.ts";

describe("redeploys", () => {
  it("leave no earlier revision of an HTTP route in memory", async () => {
    setFlagsFromString("--expose-gc");
    const collect = runInNewContext("gc");
    const box = await startContainer();
    const port = await freePort();
    const revisions = [];
    try {
      for (let revision = 0; revision < 6; revision++) {
        await box.deploy(
          "hello.ts",
          `import { from } from "caravanserai/routes";
          const held = { revision: ${revision} };
          export const start = (ctx) => void ctx.services.register("example.Held", held);
          export const routes = [from("jetty:http://127.0.0.1:${port}/hello").setBody(() => held.revision)];`,
        );
        revisions.push(new WeakRef(box.container.services.get("example.Held")));
      }
      // The first may be held by the listener that it opened.
      await until(() => {
        collect();
        return revisions.slice(1, -1).every((each) => !each.deref());
      }, "the earlier revisions to be collected");
    } finally {
      await box.stop();
    }
  });

  it("leave no earlier revision's dependencies in memory, of whichever kind of module", async () => {
    setFlagsFromString("--expose-gc");
    const collect = runInNewContext("gc");
    const box = await startContainer({ features: [] });
    const revisions = [];
    try {
      for (let revision = 0; revision < 4; revision++) {
        await box.deploy("shop", {
          "package.json": JSON.stringify({
            name: "shop",
            bundle: { activator: "./index.ts" },
            dependencies: { lib: "1" },
          }),
          "index.ts": `import * as held from "lib"; // ${revision}
            export const start = (ctx) => void ctx.services.register("example.Held", held);`,
          "node_modules/lib/package.json": JSON.stringify({ name: "lib", type: "module", main: "index.js" }),
          "node_modules/lib/index.js": `export * from "./plain.js"; export const awaited = await {};`,
          "node_modules/lib/plain.js": `export { default as common } from "./common.cjs"; export const plain = {};`,
          "node_modules/lib/common.cjs": `module.exports = { later: import("node:path") };`,
        });
        const service = box.container.services.get("example.Held");
        revisions.push(["awaited", "plain", "common"].map((name) => new WeakRef(service[name])));
      }
      await until(() => {
        collect();
        return revisions.slice(0, -1).every((held) => held.every((each) => !each.deref()));
      }, "the earlier revisions to be collected");
    } finally {
      await box.stop();
    }
  });
});
