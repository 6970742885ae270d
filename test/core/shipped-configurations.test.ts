import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { filesBelow } from "../../core/bundles/revision.ts";
import { projectRoot, rejection } from "../support/index.ts";

describe("the configurations of features that are not installed", () => {
  let box;
  before(async () => {
    box = await startContainer({ features: [] });
  });
  after(() => box.stop());

  it("are all described, and describing them installs nothing", async () => {
    const root = join(projectRoot, "bundles");
    const sources = filesBelow(root, "node_modules").filter((path) => path.endsWith(".ts"));
    const described = sources.flatMap(
      (path) => readFileSync(join(root, path), "utf8").match(/= configuration\(\{/g) ?? [],
    );
    const bundles = await box.exec("bundle:list -t 0");
    const shipped = box.container.config.shipped();
    expect(shipped, 'each belongs under "configurations" in its package.json').to.have.length(described.length);
    for (const { pid, feature } of shipped)
      expect(await box.exec(`config:meta ${pid}`)).to.include(`feature ${feature}.`);
    expect(await box.exec("bundle:list -t 0")).to.equal(bundles);
  });

  it("refuse a wrong value, but leave the name free for a user's bundle", async () => {
    expect((await rejection(box.exec("config:set ssh sshPort many"))).message).to.include("whole number");
    expect((await rejection(box.exec("config:set datasource-a ulr x"))).message).to.include('no option "ulr"');
    expect(await box.exec("config:list -s")).to.not.match(/ssh|datasource/);
    await box.exec("config:set cluster colour 'a:b=c #d'");
    expect(readFileSync(join(box.home, "etc/cluster.cfg"), "utf8")).to.equal("colour = a:b=c #d\n");
  });
});
