import { randomBytes } from "node:crypto";
import { appendFileSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { freePort, rejection, temporaryFolder, until, writeFiles } from "../support/index.ts";
import { app, noting, tarball, useContainers } from "./support.ts";

const orders = (items) =>
  items.length === 0
    ? [[]]
    : items.flatMap((item) => orders(items.filter((other) => other !== item)).map((rest) => [item, ...rest]));

describe("the deploy folder", () => {
  const { start, notes } = useContainers();
  let marks = 0;
  /** A file written after the others shows that a scan has passed over them. */
  const scanned = async (box) => {
    writeFiles(box.home, {
      "deploy/mark.ts": `export const start = (ctx) => ctx.services.register("Mark", { n: ${++marks} });`,
    });
    await until(() => box.container.services.get("Mark")?.n === marks);
  };

  it("keeps the old revision while an archive is half copied", async () => {
    const box = await start({ watch: true });
    const path = join(box.home, "deploy/app.tgz");
    writeFileSync(path, tarball(app("app", "1.0.0", noting("v1"))));
    await until(() => notes.length === 1);
    const next = tarball({ ...app("app", "2.0.0", noting("v2")), "ballast.bin": randomBytes(300_000) });
    writeFileSync(path, next.subarray(0, 150_000));
    for (let scan = 0; scan < 3; scan++) await scanned(box);
    expect(notes).to.deep.equal(["start v1"]);
    expect(box.container.log.entries().filter(({ level }) => level !== "INFO")).to.have.length(1);
    appendFileSync(path, next.subarray(150_000));
    await until(() => notes.includes("start v2"));
    await scanned(box);
    expect([notes, box.bundle("app").update]).to.deep.equal([["start v1", "stop v1", "start v2"], undefined]);
  });

  it("acts once on new content, and not on a touch, the same bytes, an emptied file or a temporary one", async () => {
    const box = await start({ watch: true });
    const path = join(box.home, "deploy/a.ts");
    const steps = [
      () => writeFileSync(path, noting("v1")),
      () => writeFileSync(path, noting("v2")),
      () => utimesSync(path, new Date(), new Date()),
      () => writeFileSync(path, ""),
      () => writeFileSync(path, noting("v2")),
      () =>
        writeFiles(box.home, {
          "deploy/.a.ts.swp": "x",
          "deploy/a.ts~": "x",
          "deploy/b.ts.part": "x",
          "deploy/README.md": "x",
        }),
    ];
    for (const step of steps) {
      step();
      await scanned(box);
    }
    expect([notes, box.states()]).to.deep.equal([["start v1", "stop v1", "start v2"], { a: "Active", mark: "Active" }]);
    rmSync(path);
    await until(() => !box.bundle("a"));
  });

  it("follows edits inside a folder, and to etc/", async () => {
    const box = await start({ watch: true });
    const source = `import { word } from "./lib/word.ts"; export const start = (ctx) => note(word + (ctx.config.get("app").end ?? ""));`;
    writeFiles(join(box.home, "deploy/app"), {
      ...app("app", "1.0.0", source),
      "lib/word.ts": `export const word = "one";`,
    });
    await until(() => notes.at(-1) === "one");
    writeFiles(box.home, { "deploy/app/lib/word.ts": `export const word = "two";` });
    await until(() => notes.at(-1) === "two");
    writeFiles(box.home, { "etc/app.cfg": "end = !" });
    await until(() => notes.at(-1) === "two!");
  });

  const listening = (port) => `import { once } from "node:events"; import { createServer } from "node:net";
    export async function start(ctx) { const server = createServer().listen(${port}, "127.0.0.1"); await once(server, "listening"); ctx.onStop(() => server.close()); }`;

  it("hands a port on to the renamed file, and to an update that is read before the one that frees it", async () => {
    const first = await freePort();
    const second = await freePort();
    const box = await start({ etc: { "serai.cfg": "retryDelay = 1h" } });
    await box.deploy("old.ts", listening(first));
    await box.deploy("a.ts", listening(second));
    renameSync(join(box.home, "deploy/old.ts"), join(box.home, "deploy/b.ts"));
    await box.container.deploy.sync();
    expect(box.states()).to.deep.equal({ a: "Active", b: "Active" });
    writeFiles(box.home, { "deploy/a.ts": listening(first), "deploy/b.ts": noting("b") });
    await box.container.deploy.sync();
    expect(box.container.deploy.files().map(({ state }) => state)).to.deep.equal(["deployed", "deployed"]);
  });

  it("says that an empty file waits for its content", async () => {
    expect((await rejection((await start()).deploy("a.xml", ""))).message).to.include("It is empty");
  });

  it("finds the data of a version that came beside another, when it comes back alone", async () => {
    const box = await start();
    const version = (number) => app("app", number, "export const start = (ctx) => note(ctx.dataFolder);");
    for (const number of ["1.0.0", "2.0.0"]) await box.deploy(number, version(number));
    for (const number of ["1.0.0", "2.0.0"]) await box.undeploy(number);
    await box.deploy("2.0.0", version("2.0.0"));
    expect(notes[2]).to.equal(notes[1]).and.not.to.equal(notes[0]);
  });

  const files = {
    "deploy/consumer.ts": `export const needs = { p: "Provider", f: "Featured" }; export const start = (ctx, { p }) => ctx.services.register("Result", p);`,
    "deploy/provider.ts": `import { configuration, text } from "caravanserai";
      const config = configuration({ pid: "provider", summary: "", options: { word: text({ doc: "", required: true }) } });
      export const start = (ctx) => ctx.services.register("Provider", ctx.config.get(config));`,
    "etc/provider.cfg": "word = hello",
    "deploy/features.xml": `<features name="r"><feature name="f"><bundle>file:../lib/featured.ts</bundle></feature></features>`,
  };
  for (const [index, order] of orders(Object.keys(files)).entries()) {
    const beforeBoot = index % 5;
    it(`ends the same with ${order.map((path) => path.split("/")[1]).join(", ")}, the first ${beforeBoot} before the boot`, async () => {
      const home = temporaryFolder({
        "lib/featured.ts": `export const start = (ctx) => ctx.services.register("Featured", {});`,
      });
      for (const path of order.slice(0, beforeBoot)) writeFiles(home, { [path]: files[path] });
      const box = await start({ home });
      for (const path of order.slice(beforeBoot)) {
        writeFiles(home, { [path]: files[path] });
        await box.container.deploy.sync();
      }
      expect(box.states()).to.deep.equal({ consumer: "Active", provider: "Active", featured: "Active" });
      expect(box.container.services.get("Result")).to.deep.equal({ word: "hello" });
    });
  }
});
