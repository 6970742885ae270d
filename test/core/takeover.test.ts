import { expect } from "chai";
import { rejection, temporaryFolder } from "../support/index.ts";
import { app, below, library, noting, tarball, useContainers } from "./support.ts";

describe("a file in deploy/ with the name of an installed bundle", () => {
  const { start, notes } = useContainers();
  const descriptor = `<features><feature name="f"><bundle>file:lib/app</bundle><bundle>file:lib/util</bundle></feature></features>`;
  const makeHome = () =>
    temporaryFolder({
      ...below("lib/app", app("app", "1.0.0", noting("feature's"))),
      ...below("lib/util", library("util", "1.0.0")),
    });
  const listed = (box) =>
    box.container.bundles
      .list()
      .slice(1)
      .map(({ name, version, state }) => `${name} ${version} ${state}`)
      .sort();

  for (const version of ["1.0.0", "1.1.0"]) {
    for (const order of [
      ["f.xml", "app.tgz"],
      ["app.tgz", "f.xml"],
    ]) {
      it(`takes its place as ${version} with ${order[0]} first, and gives it back after a restart`, async () => {
        const home = makeHome();
        const files = { "f.xml": descriptor, "app.tgz": tarball(app("app", version, noting("copied"))) };
        const first = await start({ home });
        for (const name of order) await first.deploy(name, files[name]);
        expect([notes.at(-1), listed(first)]).to.deep.equal([
          "start copied",
          [`app ${version} Active`, "util 1.0.0 Active"],
        ]);
        const { id } = first.bundle("app");
        await first.stop();
        const box = await start({ home });
        await box.undeploy("app.tgz");
        expect([notes.slice(-3), box.bundle("app").id]).to.deep.equal([
          ["start copied", "stop copied", "start feature's"],
          id,
        ]);
        await box.undeploy("f.xml");
        expect(listed(box)).to.deep.equal([]);
      });
    }
  }

  it("leaves the old one running if it is broken, and outlives the feature", async () => {
    const box = await start({ home: makeHome() });
    await box.deploy("f.xml", descriptor);
    expect((await rejection(box.deploy("app", app("app", "1.1.0", "export function start( {")))).code).to.equal(
      "COMPILE_FAILED",
    );
    expect(notes).to.deep.equal(["start feature's"]);
    await box.deploy("app", app("app", "1.1.0", noting("copied")));
    await box.undeploy("f.xml");
    expect(listed(box)).to.deep.equal(["app 1.1.0 Active"]);
    await box.undeploy("app");
    expect(listed(box)).to.deep.equal([]);
  });

  it("stands beside another version of a library, and updates what was installed by hand", async () => {
    const box = await start({ home: makeHome() });
    await box.exec("install -s lib/app lib/util");
    await box.deploy("util", library("util", "2.0.0"));
    await box.deploy("app", app("app", "1.0.0", noting("copied")));
    expect([notes.at(-1), listed(box)]).to.deep.equal([
      "start copied",
      ["app 1.0.0 Active", "util 1.0.0 Active", "util 2.0.0 Active"],
    ]);
  });
});
