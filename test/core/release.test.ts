import { expect } from "chai";
import { rejection } from "../support/index.ts";
import { noting, useContainers } from "./support.ts";

describe("a new version whose configuration has other keys", () => {
  const { start, notes } = useContainers();
  const readers = { get: "note(ctx.config.get(app))", watch: "ctx.config.watch(app, note)" };
  const version = (keys, reader, required = true) => `import { configuration, text } from "caravanserai";
    const app = configuration({ pid: "app", summary: "", options: { ${keys.map((key) => `${key}: text({ doc: "", required: ${required} })`)} } });
    export const start = (ctx) => ${reader};`;
  const releases = {
    "a required key more": [["a", "b"], true, { a: "1", b: "2" }],
    "an optional key more": [["a", "b"], false, { a: "1", b: "2" }],
    "a renamed key": [["b"], true, { b: "2" }],
  };

  for (const [how, reader] of Object.entries(readers)) {
    for (const [kind, [keys, required, values]] of Object.entries(releases)) {
      for (const order of [
        ["app.cfg", "app.ts"],
        ["app.ts", "app.cfg"],
      ]) {
        it(`runs with ${kind}, read by ${how}, when ${order[0]} comes first`, async () => {
          const box = await start();
          await box.deploy("app.cfg", "a = 1");
          await box.deploy("app.ts", version(["a"], reader));
          const files = {
            "app.ts": version(keys, reader, required),
            "app.cfg": Object.entries(values)
              .map((entry) => entry.join("="))
              .join("\n"),
          };
          await box.container.deploy.put(order[0], files[order[0]]);
          await box.deploy(order[1], files[order[1]]);
          expect([notes.at(-1), await box.exec("bundle:diag")]).to.deep.equal([values, ""]);
        });
      }
    }
  }

  it("leaves the old one alone while other files come, and takes the key from the shell", async () => {
    const box = await start({ etc: { "app.cfg": "a = 1" } });
    await box.deploy("app.ts", version(["a"], readers.get));
    expect((await rejection(box.deploy("app.ts", version(["a", "b"], readers.get)))).code).to.equal("OPTION_MISSING");
    notes.length = 0;
    await box.deploy("other.ts", noting("other"));
    await box.exec("log:set DEBUG x; config:property-set -p app b 2");
    expect(notes).to.deep.equal(["start other", { a: "1", b: "2" }]);
  });
});
