import { execFile } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";
import { rejection, temporaryFolder, until, writeFiles } from "../support/index.ts";
import { useRegistry } from "../support/registry.ts";
import { route, routesXml } from "../support/route-xml.ts";
import { bareHome, launchSerai, serai, startServer } from "../support/serai.ts";
import { app, below, library, tarball, useContainers } from "./support.ts";

const npm = (cwd, ...words) => promisify(execFile)("npm", [...words, "--no-audit", "--no-fund"], { cwd });
const using = (name, label = "") => `import value from "${name}"; export const start = () => note(value + "${label}");`;

describe("a bundle's dependencies", () => {
  const registry = useRegistry();
  const { start, notes } = useContainers();

  it("are fetched once for a change of code, and anew for a version that npm has not seen", async () => {
    const box = await start();
    const deploy = (range, label) =>
      box.deploy("shop", app("shop", "1.0.0", using("rules", label), { dependencies: { rules: range } }));
    registry.publish("rules", "1.0.0");
    await deploy("^1.0.0", "a");
    registry.publish("rules", "1.1.0");
    registry.requests = 0;
    await deploy("^1.0.0", "b");
    expect(registry.requests).to.equal(0);
    await deploy("^1.1.0", "c");
    expect(notes).to.deep.equal(["1.0.0a", "1.0.0b", "1.1.0c"]);
  });

  it("are those of the lockfile through serai new and npm pack, and an outgrown lockfile is refused", async () => {
    const project = join(temporaryFolder(), "shop");
    await serai(["new", project]);
    const manifest = { ...JSON.parse(readFileSync(join(project, "package.json"))), devDependencies: {} };
    const write = (range) =>
      writeFiles(project, {
        "package.json": JSON.stringify({ ...manifest, dependencies: { locked: range } }),
        "index.ts": using("locked"),
      });
    write("^1.0.0");
    registry.publish("locked", "1.0.0");
    await npm(project, "install", "--package-lock-only");
    registry.publish("locked", "1.1.0");
    await npm(project, "pack");
    const box = await start();
    await box.deploy("shop.tgz", readFileSync(join(project, "shop-0.1.0.tgz")));
    expect(notes).to.deep.equal(["1.0.0"]);
    write("^1.1.0");
    const { message } = await rejection(box.exec(`install -s ${project}`));
    expect(message).to.contain("package-lock.json").and.contain("out of date").and.contain("locked@1.1.0");
  });

  it("include the peers that they require, installed or locked, but not those that other bundles supply", async () => {
    const source = { "index.js": 'module.exports = [require("engine"), require("driver")].join();' };
    const peerDependencies = { engine: "^1", driver: "*", extra: "*" };
    registry.publish(
      "plugin",
      "1.0.0",
      { peerDependencies, peerDependenciesMeta: { extra: { optional: true } } },
      source,
    );
    registry.publish("engine", "1.0.0");
    registry.publish("driver", "1.0.0");
    const manifest = { dependencies: { alias: "npm:plugin@1" }, peerDependencies: { driver: "*" } };
    const project = temporaryFolder(app("shop", "1.0.0", using("alias"), manifest));
    await npm(project, "install");
    registry.publish("engine", "1.1.0");
    const box = await start();
    await box.deploy("driver", library("driver", "2.0.0", 'module.exports = "shared";'));
    await box.exec(`install -s ${project}`);
    for (const name of ["node_modules", "package-lock.json"]) {
      rmSync(join(project, name), { recursive: true });
      await box.exec("bundle:update shop");
    }
    expect(notes).to.deep.equal(["1.0.0,shared", "1.0.0,shared", "1.1.0,shared"]);
  });

  it("follow an override that refers to a development tool's range", async () => {
    registry.publish(
      "outer",
      "1.0.0",
      { dependencies: { inner: "1" } },
      { "index.js": 'module.exports = require("inner");' },
    );
    for (const version of ["1.0.0", "2.0.0"]) registry.publish("inner", version);
    const manifest = { dependencies: { outer: "1" }, devDependencies: { inner: "2" }, overrides: { inner: "$inner" } };
    const box = await start();
    await box.deploy("shop", app("shop", "1.0.0", using("outer"), manifest));
    expect(notes).to.deep.equal(["2.0.0"]);
  });

  it("come from a workspace, where members may be TypeScript and need other versions", async () => {
    const workspace = temporaryFolder({
      "package.json": JSON.stringify({ private: true, workspaces: ["packages/s*", "./**/prices/"] }),
      "package-lock.json": "{}",
      ...below("node_modules/money", library("money", "1.0.0", 'module.exports = "one";')),
      ...below("packages/shop/node_modules/money", library("money", "2.0.0", 'module.exports = "two";')),
      "packages/prices/package.json": JSON.stringify({
        name: "prices",
        main: "index.ts",
        dependencies: { money: "1" },
      }),
      "packages/prices/index.ts": 'export { price } from "./price";',
      "packages/prices/price.ts": 'import money from "money"; export const price: string = money;',
      ...below(
        "packages/shop",
        app(
          "shop",
          "1.0.0",
          'import money from "money"; import { price } from "prices"; export const start = () => note([money, price]);',
          {
            dependencies: { money: "2", prices: "*" },
          },
        ),
      ),
    });
    const box = await start();
    await box.exec(`install -s ${workspace}/packages/shop`);
    expect(notes).to.deep.equal([["two", "one"]]);
    const locked = {
      "node_modules/money": { version: "1.0.0" },
      "packages/shop/node_modules/money": { version: "2.1.0" },
    };
    writeFiles(workspace, { "package-lock.json": JSON.stringify({ packages: locked }), "packages/shop/new.ts": "" });
    expect((await rejection(box.exec("bundle:update shop"))).message).to.contain("money@2.0.0 installed");
    rmSync(join(workspace, "node_modules"), { recursive: true });
    expect((await rejection(box.exec("bundle:update shop"))).message).to.contain(`Run "npm install" in ${workspace}`);
  });

  it("come from a file: folder beside the bundle, which an archive must bring along", async () => {
    const files = app("shop", "1.0.0", using("common"), { dependencies: { common: "file:../common" } });
    const folder = temporaryFolder({
      ...below("shop", files),
      ...below("common", library("common", "1.0.0", 'module.exports = "near";')),
    });
    const box = await start();
    expect((await rejection(box.deploy("shop.tgz", tarball(files)))).message).to.contain("bundleDependencies");
    await box.exec(`install -s ${folder}/shop`);
    expect(notes).to.deep.equal(["near"]);
  });

  it("run their install scripts only when they are allowed by name, and say so when they fail without", async () => {
    const install = `node -e "fs.writeFileSync('built.js', 'module.exports = 4')"`;
    registry.publish(
      "native",
      "1.0.0",
      { scripts: { install } },
      { "index.js": 'module.exports = require("./built.js");' },
    );
    const deploy = (box, bundle) =>
      box.deploy(
        "shop",
        app("shop", "1.0.0", using("native"), {
          dependencies: { native: "1" },
          bundle: { activator: "./index.ts", ...bundle },
        }),
      );
    const box = await start();
    expect((await rejection(deploy(box, {}))).message).to.contain('"allowScripts": ["native"]');
    await deploy(box, { allowScripts: ["native"] });
    expect(notes).to.deep.equal(["4"]);
  });

  it("hold up no stop while a driver is fetched, and are fetched at the next start", async () => {
    registry.publish("jq-web", "0.6.2", {}, { "index.js": 'exports.raw = () => "7";' });
    registry.delayMs = 600_000;
    const steps = "<setBody><jq>.total</jq></setBody><log message='total ${body}'/>";
    const home = bareHome({ "deploy/totals.xml": routesXml(route("timer:once?repeatCount=1&delay=0", steps)) });
    const waiting = launchSerai(["server", "--home", home]);
    await until(() => waiting.stdout.includes("Fetching npm:jq-web"));
    waiting.child.kill("SIGTERM");
    const { code, stdout } = await waiting.finished;
    expect([code, stdout.includes("since the container is stopping")], stdout).to.deep.equal([0, true]);
    registry.delayMs = 0;
    const server = await startServer(home);
    await until(() => server.stdout.includes("total 7")).finally(server.stop);
  });

  it("fail serai build when a feature's could not be fetched", async () => {
    const feature = '<config name="shop">url = ${env:NOT_SET_ANYWHERE}</config><bundle>../shop</bundle>';
    const home = temporaryFolder({
      "etc/features.cfg": "featuresBoot =\n",
      "deploy/shop.xml": `<features name="shop"><feature name="shop" version="1.0.0">${feature}</feature></features>`,
      ...below("shop", app("shop", "1.0.0", "export function start() {}")),
    });
    const { code, stderr } = await serai(["build", "--home", home]);
    expect([code, stderr.includes("NOT_SET_ANYWHERE")]).to.deep.equal([1, true]);
  });
});
