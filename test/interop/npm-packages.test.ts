import { expect } from "chai";
import { app, useContainers } from "../core/support.ts";
import { rejection } from "../support/index.ts";

describe("published npm packages", () => {
  const { start, notes } = useContainers();
  const packages = [
    [
      "an ES module",
      "p-queue",
      "8",
      `import Queue from "p-queue"; export const start = async () => note(await new Queue().add(() => 1));`,
      1,
    ],
    [
      "both module forms",
      "helmet",
      "8",
      `import helmet from "helmet"; export const start = () => note(typeof helmet());`,
      "function",
    ],
    [
      "a native addon",
      "@node-rs/crc32",
      "1",
      `import { crc32 } from "@node-rs/crc32"; export const start = () => note(crc32("a"));`,
      3_904_355_907,
    ],
    [
      "top-level await",
      "libxml2-wasm",
      "0.7",
      `import { XmlDocument } from "libxml2-wasm"; export const start = () => note(XmlDocument.fromString("<a/>").root.name);`,
      "a",
    ],
    [
      "an entry for browsers",
      "yargs",
      "18",
      `import yargs from "yargs"; export const start = () => note(yargs(["--size", "2"]).parse().size);`,
      2,
    ],
  ];
  for (const [kind, name, range, source, value] of packages) {
    it(`runs ${name}, with ${kind}, as a private dependency and as a library`, async () => {
      const box = await start();
      await box.deploy("app", app("app", "1.0.0", source, { type: "module", dependencies: { [name]: range } }));
      expect((await rejection(box.deploy("lone.ts", source))).message).to.include(`install npm:${name}`);
      await box.exec(`install npm:${name}@${range}`);
      await box.container.deploy.sync();
      expect(notes).to.deep.equal([value, value]);
    });
  }

  it("wires two versions side by side", async () => {
    const box = await start();
    await box.exec("install npm:semver@6 npm:semver@7");
    for (const major of [6, 7]) {
      const source = `import manifest from "semver/package.json"; import semver from "semver"; export const start = () => note(semver.major(manifest.version));`;
      await box.deploy(
        `app${major}`,
        app(`app${major}`, "1.0.0", source, { peerDependencies: { semver: `[${major},${major + 1})` } }),
      );
    }
    expect(notes).to.deep.equal([6, 7]);
  });

  it("says which range has no version", async () => {
    const box = await start();
    expect((await rejection(box.exec("install npm:semver@999"))).message).to.match(
      /No matching version found for semver@999.*NPM_FAILED/,
    );
    expect(box.states()).to.deep.equal({});
  });
});
