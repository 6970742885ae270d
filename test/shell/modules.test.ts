import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";
import { projectRoot, temporaryFolder } from "../support/index.ts";

describe("the package under plain Node", () => {
  it("lets a project import and use every module, and then exit", async () => {
    const names = readdirSync(join(projectRoot, "dist/bundles"));
    const project = temporaryFolder({
      "unit.mjs": `
        import { Problem } from "caravanserai";
        import { routeInvalid } from "caravanserai/camel-core";
        import { from } from "caravanserai/routes";
        import { toText } from "caravanserai/values";
        const empty = [];
        for (const name of ${JSON.stringify([...names, "testing"])})
          if (Object.keys(await import("caravanserai/" + name)).length === 0) empty.push(name);
        const [route] = from("direct:a").to("mock:b").toContext().routes;
        console.log(JSON.stringify([empty, routeInvalid("x") instanceof Problem, toText(1e21), route.steps[0].kind]));`,
    });
    mkdirSync(join(project, "node_modules"));
    symlinkSync(projectRoot, join(project, "node_modules/caravanserai"));
    const { stdout } = await promisify(execFile)(process.execPath, ["unit.mjs"], { cwd: project, env: {} });
    expect(names).to.include("camel-core");
    expect(JSON.parse(stdout)).to.eql([[], true, "1000000000000000000000", "to"]);
  });
});
