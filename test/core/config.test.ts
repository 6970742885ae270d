import { readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import { parseProperties } from "../../core/internal/index.ts";
import { editProperties } from "../../core/config/edit.ts";
import { rejection, temporaryFolder, writeFiles } from "../support/index.ts";
import { noting, useContainers } from "./support.ts";

const described = `import { configuration, duration, integer } from "caravanserai";
  const config = configuration({ pid: "shop", summary: "", options: { size: integer({ doc: "", default: 1 }), pause: duration({ doc: "" }) } });`;

describe("configuration", () => {
  const { start, notes } = useContainers();

  it("applies typed edits live, only when a value differs, and refuses bad ones with their line", async () => {
    const box = await start({ etc: { "shop.cfg": "Size: 2 \r\npause 1m30s\r\n" } });
    await box.deploy(
      "a.ts",
      `${described} export const start = (ctx) => ctx.config.watch(config, (values) => { note(values); if (values.size === 13) throw new Error("unlucky"); });`,
    );
    const edit = async (text) => {
      writeFiles(box.home, { "etc/shop.cfg": text });
      await box.container.deploy.sync();
      return box.container.config.list().find(({ pid }) => pid === "shop").problem;
    };
    expect(await edit("# same\nSize=2\npause=1m30s")).to.equal(undefined);
    expect(await edit("\nsize = many")).to.deep.include({
      code: "OPTION_INVALID",
      at: { file: "etc/shop.cfg", line: 2, column: 1 },
    });
    expect((await edit("sise = 3")).hint).to.equal('Did you mean "size"?');
    expect((await edit("\n\nsize = ${absent}")).at.line).to.equal(3);
    expect(await box.exec("bundle:diag a")).to.include("${absent}");
    expect((await edit("size = 13")).message).to.include("unlucky");
    expect(await edit("size = 4")).to.equal(undefined);
    expect(notes.map(({ size, pause }) => [size, pause])).to.deep.equal([
      [2, 90_000],
      [13, undefined],
      [2, 90_000],
      [4, undefined],
    ]);
  });

  it("restarts a bundle that read its values once, and leaves the file alone when the edit is refused", async () => {
    const box = await start({ etc: { "shop.cfg": "size = 2\n" } });
    await box.deploy(
      "a.ts",
      `${described} export function start(ctx) { const { size } = ctx.config.get(config); if (size > 5) throw new Error("too big"); note(size); }`,
    );
    await box.exec("config:property-set -p shop size 3");
    expect((await rejection(box.exec("config:property-set -p shop size 9"))).message).to.include("too big");
    expect([notes, readFileSync(join(box.home, "etc/shop.cfg"), "utf8")]).to.deep.equal([[2, 3, 3], "size = 3\n"]);
    expect(readdirSync(join(box.home, "etc")).filter((name) => name.startsWith("."))).to.deep.equal([]);
  });

  it("never runs a bundle on defaults because its file is broken, and starts it once that is mended", async () => {
    const box = await start({ etc: { "shop.cfg": "size = ${env:SERAI_TEST_UNSET}" } });
    expect(
      (
        await rejection(
          box.deploy("a.ts", `${described} export const start = (ctx) => note(ctx.config.get(config).size);`),
        )
      ).code,
    ).to.equal("PLACEHOLDER_INVALID");
    await box.exec("config:property-set -p shop size 3");
    expect(notes).to.deep.equal([3]);
  });

  it("makes an instance for each file of a factory, and drains only the users of the edited one", async () => {
    const box = await start({
      etc: { "shop-north.cfg": "size = 1", "shop-south-east.cfg": "size = 2", "shop-bad.cfg": "size = x" },
    });
    await box.deploy(
      "f.ts",
      `${described} export const start = (ctx) => ctx.config.factory(config, ({ name, values, services }) => services.register("Shop", values, { name }));`,
    );
    for (const name of ["north", "south-east"])
      await box.deploy(
        `${name}.ts`,
        `export const needs = { s: { service: "Shop", filter: "(name=${name})" } }; ${noting(name, "note(services.s.size);")}`,
      );
    notes.length = 0;
    await box.container.config.set("shop~north", { size: "7" });
    await box.container.config.delete("shop-south-east");
    expect(notes).to.deep.equal(["stop north", "start north", 7, "stop south-east"]);
    expect(box.container.config.list().find(({ pid }) => pid === "shop-bad")).to.nested.include({
      factoryPid: "shop",
      "problem.code": "OPTION_INVALID",
    });
  });

  it("fills placeholders", async () => {
    process.env.SERAI_TEST_WORD = "from-env";
    const lines = [
      "a = ${env:SERAI_TEST_WORD}",
      "b = ${env:SERAI_TEST_UNSET:-${a}!}",
      "c = ${a:+set}${x:+set}",
      "key = a",
      "d = ${${key}}",
      "e = \\\\${a}",
      "f = $[env:SERAI_TEST_UNSET;default=7;type=Integer]",
      "g = ${secret:word}",
      "h = ${karaf.etc}",
      "i = größe $5 {x}",
    ];
    const box = await start({
      etc: { "p.cfg": lines.join("\n"), "secrets/word": "well-hidden\n", "cycle.cfg": "a = ${b}\nb = ${a}" },
    });
    await box.deploy(
      "a.ts",
      `export function start(ctx) { note(ctx.config.get("p")); ctx.log.info("it is " + ctx.config.get("p").g); }`,
    );
    expect(notes[0]).to.deep.equal({
      a: "from-env",
      b: "from-env!",
      c: "set",
      key: "a",
      d: "from-env",
      e: "${a}",
      f: "7",
      g: "well-hidden",
      h: join(box.home, "etc"),
      i: "größe $5 {x}",
    });
    expect(box.logged()).to.include("cycle").and.not.include("well-hidden");
  });

  it("keeps the file as the only copy: one line changes, deleted keys go, and no secret is stored", async () => {
    process.env.SERAI_TEST_PASSWORD = "made-up-word";
    const lines = [
      "# About the shop",
      "password = ${env:SERAI_TEST_PASSWORD}",
      "",
      "folder=${karaf.base}/in",
      "  size : 1",
      "one = 1",
      "two = 2",
      "token = plain-token",
    ];
    const home = temporaryFolder({
      "etc/shop.cfg": lines.join("\r\n") + "\r\n",
      "deploy/a.ts": `export const start = (ctx) => ctx.config.watch("shop", note);`,
    });
    const box = await start({ home });
    await box.exec("config:property-set -p shop size 2");
    const edited = readFileSync(join(home, "etc/shop.cfg"), "utf8");
    expect(edited).to.equal(lines.with(4, "  size : 2").join("\r\n") + "\r\n");
    expect(await box.exec("config:list")).to.not.match(/made-up-word|plain-token/);
    writeFiles(home, { "etc/shop.cfg": edited.replace("one = 1\r\n", "") });
    await box.container.deploy.sync();
    await box.stop();
    writeFiles(home, { "etc/shop.cfg": edited.replace("one = 1\r\ntwo = 2\r\n", "") });
    const files = readdirSync(home, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => join(parentPath, name));
    expect(files.filter((file) => readFileSync(file).includes("made-up-word"))).to.deep.equal([]);
    const moved = join(temporaryFolder(), "moved");
    renameSync(home, moved);
    await start({ home: moved });
    expect(notes.at(-1)).to.deep.equal({
      password: "made-up-word",
      folder: `${moved}/in`,
      size: "2",
      token: "plain-token",
    });
  });

  it("takes pasted no-break spaces around a key or value as padding", () => {
    const read = parseProperties("\u00a0a\u00a0=\u00a0one\u00a0two\u00a0\r\nb = 2", "x.cfg");
    expect([...read].map(([key, { value }]) => [key, value])).to.deep.equal([
      ["a", "one\u00a0two"],
      ["b", "2"],
    ]);
  });

  it("names the line of a Windows path whose backslash is not doubled", () => {
    const read = () =>
      parseProperties(
        String.raw`# C:\users` + "\n" + String.raw`a = \u00e9\\users` + "\n" + String.raw`b = C:\users`,
        "x.cfg",
      );
    expect(read)
      .to.throw()
      .that.deep.includes({ code: "CONFIG_INVALID", at: { file: "x.cfg", line: 3, column: 1 } });
  });

  it("reads back whatever the shell writes", () => {
    const text = (minLength) => fc.string({ minLength, unit: fc.constantFrom(..."ab =:#!\\\n\t€".split("")) });
    fc.assert(
      fc.property(text(1), text(0), (key, value) => {
        const read = parseProperties(editProperties("# note\nfirst = 1\\\n  2", { [key]: value }), "x.cfg");
        expect([read.get("first").value, read.get(key)?.value]).to.deep.equal(["12", value]);
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
});

describe("the log", () => {
  const { start } = useContainers();

  it("inherits levels by whole segments, live and across a restart", async () => {
    const home = temporaryFolder({
      "deploy/a.ts": `export const start = (ctx) => ctx.services.register("Log", () => ["a.b.c", "a.bc"].map((name) => ctx.logger(name).trace("from %s", name)));`,
    });
    const box = await start({ home });
    await box.exec("set TRACE a.b");
    await box.stop();
    const again = await start({ home });
    again.container.services.get("Log")();
    await again.exec("log:set DEFAULT a.b");
    again.container.services.get("Log")();
    expect(
      again.container.log
        .entries()
        .filter(({ level }) => level === "TRACE")
        .map(({ message }) => message),
    ).to.deep.equal(["from a.b.c"]);
  });

  it("logs console output, fields and errors under the bundle's name, and a message forges no line", async () => {
    const box = await start();
    await box.deploy(
      "shop.ts",
      `export function start(ctx) { console.warn("n=%d", 1, { a: 2 }); ctx.log.info({ order: 7, password: "made-up" }, "stored");
      ctx.log.error(new Error("boom"), "failed"); ctx.log.info("a\\nb\\u001b[2J"); }`,
    );
    const file = readFileSync(join(box.home, "data/log/serai.log"), "utf8");
    expect(file).to.match(
      /^\d{4}-\d\d-\d\dT[\d:]{8},\d{3} \| WARN {2}\| shop +\| 1 - shop - 0\.0\.0 \| n=1 \{ a: 2 \}$/m,
    );
    expect(file)
      .to.include('stored {"order":7,"password":"********"}')
      .and.include("failed\n\tError: boom")
      .and.include("deploy/shop.ts:2:")
      .and.include("a\n\tb\\x1b[2J");
  });

  it("says a problem once when the text beside it ends by quoting it", async () => {
    const box = await start();
    await box.deploy(
      "shop.ts",
      `import { Problem } from "caravanserai";
      export function start(ctx) { ctx.log.error(new Problem("NO_EFFECT", { message: "It broke." }), "Order 7: It broke."); }`,
    );
    expect(readFileSync(join(box.home, "data/log/serai.log"), "utf8")).to.include("| Order 7: It broke. [NO_EFFECT]");
  });

  it("rolls JSON lines without losing one", async () => {
    const box = await start({
      etc: { "log.cfg": "format = json\nmaxFileSize = 10kb\nmaxFiles = 50\nbufferSize = 20" },
    });
    await box.deploy(
      "a.ts",
      `export function start(ctx) { for (let n = 0; n < 500; n++) ctx.log.info({ n }, "line"); }`,
    );
    const folder = join(box.home, "data/log");
    const entries = readdirSync(folder)
      .flatMap((name) => readFileSync(join(folder, name), "utf8").trim().split("\n"))
      .map((line) => JSON.parse(line));
    expect(readdirSync(folder).length).to.be.above(3);
    expect(new Set(entries.filter(({ msg }) => msg === "line").map(({ n }) => n)).size).to.equal(500);
    expect(box.container.log.entries()).to.have.length(20);
  });
});
