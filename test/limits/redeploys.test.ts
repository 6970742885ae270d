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
});
