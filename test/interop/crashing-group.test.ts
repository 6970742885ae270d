import { expect } from "chai";
import { temporaryFolder, until } from "../support/index.ts";
import { launchSerai } from "../support/serai.ts";

describe("a group that takes the process down", function () {
  this.timeout(120_000);

  it("is parked after four crashes", async () => {
    const home = temporaryFolder({
      "etc/features.cfg": "featuresBoot = camel-core\n",
      "deploy/flow.ts": `import { existsSync, writeFileSync } from "node:fs";
        import { from } from "caravanserai/routes";
        export const routes = [
          from("direct:in").routeId("in").aggregate(() => "bad", { completionTimeout: 200 })
            .process(() => process.kill(process.pid, "SIGKILL")),
        ];
        export const needs = { camel: "camel.Admin" };
        export function start(ctx, { camel }) {
          const mark = ctx.home.root + "/sent";
          if (existsSync(mark)) return;
          writeFileSync(mark, "");
          ctx.afterChange(() => camel.send("direct:in", { body: "order" }));
        }`,
    });
    for (let crash = 1; crash <= 4; crash++) await launchSerai(["server", "--home", home]).finished;
    const server = launchSerai(["server", "--home", home]);
    const list = async () => (await launchSerai(["client", "--home", home, "parked:list"]).finished).stdout;
    await until(
      async () => (await list()).includes("The process ended 4 times in a row"),
      "the parked group",
      30_000,
    ).finally(() => server.child.kill());
    expect((await server.finished).code).to.equal(0);
  });
});
