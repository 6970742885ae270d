import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect } from "chai";
import { create, Header } from "tar";
import { projectRoot, rejection, temporaryFolder } from "../support/index.ts";
import { app, below, library, noting, tarball, useContainers } from "./support.ts";

describe("loading bundles", () => {
  const { start, notes } = useContainers();

  for (const [file, source] of Object.entries({
    "a.ts": `enum Kind { One = 1 } const kind: Kind = await Promise.resolve(Kind.One); export function start() { note(kind); }`,
    "a.mjs": `export function start() { note(1); }`,
    "a.js": `exports.start = () => note(require("node:path").sep.length);`,
    "a.cjs": `module.exports = { start() { note(1); } };`,
    "b.ts": `\uFEFFexport default { start() {\r\n note(1); } };`,
  })) {
    it(`runs the lone file ${file}`, async () => {
      const box = await start();
      await box.deploy(file, source);
      expect(notes).to.deep.equal([1]);
      expect(box.bundle(file[0])).to.include({ version: "0.0.0", state: "Active", level: 80 });
    });
  }

  it("runs a folder with private dependencies of both module kinds, and gives each file its own place", async () => {
    const box = await start();
    await box.deploy("shop", {
      ...app(
        "shop",
        "1.0.0",
        `import old from "old"; import modern from "modern"; import { here } from "./sub/here.ts";
        export const start = () => note([old.own, modern, here]);`,
        { dependencies: { old: "1", modern: "1" } },
      ),
      "sub/here.ts": `import { readFileSync } from "node:fs"; export const here = readFileSync(new URL("data.txt", import.meta.url), "utf8");`,
      "sub/data.txt": "beside",
      ...below("node_modules/old", library("old", "1.0.0", `exports.own = require("path").basename(__dirname);`)),
      ...below(
        "node_modules/modern",
        library("modern", "1.0.0", `export default await Promise.resolve("awaited");`, { type: "module" }),
      ),
    });
    expect(notes).to.deep.equal([["old", "awaited", "beside"]]);
  });

  it("installs from a path, a file: URL and over HTTP, and keeps a password out of listings", async () => {
    const box = await start();
    const folder = temporaryFolder({ "one.ts": noting("one"), "two.tgz": tarball(app("two", "2.0.0", noting("two"))) });
    const server = createServer((request, response) => {
      response.statusCode =
        request.headers.authorization === `Basic ${btoa("me:made-up-word")}` && request.url === "/three.tgz"
          ? 200
          : 404;
      response.end(tarball(app("three", "3.0.0", noting("three"))));
    });
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    const url = `http://me:made-up-word@127.0.0.1:${server.address().port}`;
    try {
      const ids = await box.container.bundles.install(
        [join(folder, "one.ts"), `file://${folder}/two.tgz`, `${url}/three.tgz`],
        { start: true },
      );
      expect(await box.container.bundles.install([join(folder, "one.ts")])).to.deep.equal([ids[0]]);
      expect(notes).to.deep.equal(["start one", "start two", "start three"]);
      expect((await rejection(box.exec(`install ${url}/none.tgz`))).message)
        .to.include("404")
        .and.not.include("made-up-word");
      expect((await box.exec("list -l --json")) + box.logged()).to.not.include("made-up-word");
    } finally {
      server.close();
    }
  });

  it("says what to use in place of Java artifacts", async () => {
    const box = await start();
    expect((await rejection(box.exec("install mvn:org.example/app/1.0"))).message).to.include("npm:");
    expect((await rejection(box.deploy("app.war", "PK"))).message).to.include("npm:");
  });

  it("wires two versions of a library side by side, by semver and OSGi ranges", async () => {
    const box = await start();
    await box.deploy("lib1.tgz", tarball(library("lib", "1.4.0")));
    await box.deploy(
      "lib2",
      library("lib", "2.1.0", `export default "default"; export const version = "2.1.0";`, { type: "module" }),
    );
    await box.deploy(
      "old",
      app("old", "1.0.0", `import { version } from "lib"; export const start = () => note(version);`, {
        peerDependencies: { lib: "[1,2)" },
      }),
    );
    await box.deploy(
      "new",
      app("new", "1.0.0", `import x, { version } from "lib"; export const start = () => note(x + version);`, {
        type: "module",
        peerDependencies: { lib: "^2" },
      }),
    );
    expect(notes).to.deep.equal(["1.4.0", "default2.1.0"]);
  });

  it("shares one instance of a library, its subpaths and its own peers", async () => {
    const box = await start();
    await box.deploy("base.ts", `export const list: string[] = [];`);
    await box.deploy("lib", {
      ...library("lib", "1.0.0", `exports.count = 0;`, { peerDependencies: { base: "*" } }),
      "sub.js": `require("./index.js").count++; require("base").list.push("sub");`,
    });
    await box.deploy(
      "user.ts",
      `import "lib/sub"; import lib from "lib"; import { list } from "base"; export const start = () => note([lib.count, list]);`,
    );
    expect(notes).to.deep.equal([[1, ["sub"]]]);
  });

  it("never looks above a bundle, and starts it once the import arrives", async () => {
    const home = temporaryFolder();
    symlinkSync(join(projectRoot, "node_modules"), join(home, "node_modules"));
    const box = await start({ home });
    const waiting = await rejection(
      box.deploy("user.ts", `import pg from "pg"; export const start = () => note(pg.version);`),
    );
    expect(waiting.message).to.include("install npm:pg");
    expect(box.states()).to.deep.equal({ user: "Waiting" });
    await box.deploy(
      "pg",
      library("pg", "9.9.9", `try { require("semver"); } catch (error) { exports.version = error.code; }`),
    );
    expect(notes).to.deep.equal(["MODULE_NOT_FOUND"]);
  });

  it("finds an undeclared package only with dynamic imports on", async () => {
    const box = await start();
    await box.deploy(
      "pool",
      app("pool", "1.0.0", `export function start(ctx) { ctx.services.register("load", (name) => import(name)); }`),
    );
    const load = (name) => box.container.services.get("load")(name);
    await box.deploy("driver.ts", `export const kind = await Promise.resolve("driver");`);
    expect((await rejection(load("driver"))).hint).to.include(`dev:dynamic-import ${box.bundle("pool").id}`);
    await box.exec("dev:dynamic-import pool");
    expect((await load("driver")).kind).to.equal("driver");
    expect((await rejection(load("absent"))).hint).to.include("npm:absent");
    expect(box.bundle("pool").wires).to.deep.include({
      name: "driver",
      range: "*",
      kind: "dynamic",
      provider: { id: box.bundle("driver").id, version: "0.0.0" },
    });
  });

  it("wires an optional import at a refresh, not before", async () => {
    const box = await start();
    const manifest = { peerDependencies: { extra: "*" }, peerDependenciesMeta: { extra: { optional: true } } };
    await box.deploy(
      "user",
      app(
        "user",
        "1.0.0",
        `export const start = async () => note(await import("extra").then((m) => m.version, () => "none"));`,
        manifest,
      ),
    );
    await box.deploy("extra", library("extra", "1.0.0"));
    expect([notes, box.bundle("user").refreshable]).to.deep.equal([["none"], true]);
    await box.exec("bundle:refresh");
    expect(notes).to.deep.equal(["none", "1.0.0"]);
  });

  it("names a cycle of imports", async () => {
    const box = await start();
    await rejection(box.deploy("a.ts", `import "b"; export function start() {}`));
    expect((await rejection(box.deploy("b.ts", `import "a"; export function start() {}`))).code).to.equal(
      "IMPORT_CYCLE",
    );
  });

  it("gives the TypeScript line of a thrown error, and of a syntax error", async () => {
    const box = await start();
    const thrown = await rejection(
      box.deploy("app", {
        ...app("app", "1.0.0", `export { start } from "./sub/a.ts";`),
        "sub/a.ts": `type A = 1;\nvoid import.meta.url;\n\nexport function start(): A {\n  throw new Error("no");\n}`,
      }),
    );
    expect(thrown.at).to.include({ file: "deploy/app/sub/a.ts", line: 5 });
    expect(box.logged()).to.match(/at .*deploy\/app\/sub\/a\.ts:5:/);
    expect((await rejection(box.deploy("bad.ts", "\n\nexport const = 1;"))).at).to.deep.equal({
      file: "deploy/bad.ts",
      line: 3,
      column: 14,
    });
  });

  it("gives the line of a mistake in a manifest", async () => {
    const box = await start();
    const at = async (text) => (await rejection(box.deploy("app", { "package.json": text }))).at;
    expect(await at(`{\n "name": "app",\n "version": one\n}`)).to.include({ file: "deploy/app/package.json", line: 3 });
    expect(await at(`{\n "name": "app",\n\n "peerDependencies": { "lib": "newest" }\n}`)).to.include({ line: 4 });
    expect(await at(`{\n "bundle": { "activater": "x" }\n}`)).to.include({ line: 2 });
    expect(box.states()).to.deep.equal({});
  });

  it("refuses an archive that points outside its folder, holds a link, or unpacks past the limit", async () => {
    const box = await start({ etc: { "serai.cfg": "maxBundleSize = 100kb" } });
    const header = new Header({ path: "../escaped.js", type: "File", size: 0 });
    header.encode();
    expect(
      (await rejection(box.deploy("a.tgz", gzipSync(Buffer.concat([header.block, Buffer.alloc(1024)]))))).message,
    ).to.include("points outside");
    const cwd = temporaryFolder();
    mkdirSync(join(cwd, "package"));
    symlinkSync(cwd, join(cwd, "package/link"));
    create({ gzip: true, sync: true, cwd, file: join(cwd, "b.tgz") }, ["package"]);
    expect((await rejection(box.deploy("b.tgz", readFileSync(join(cwd, "b.tgz"))))).code).to.equal("ARCHIVE_INVALID");
    expect((await rejection(box.deploy("c.tgz", tarball(library("c", "1.0.0", "x".repeat(200_000)))))).code).to.equal(
      "BUNDLE_TOO_LARGE",
    );
    expect(box.states()).to.deep.equal({});
  });
});
