import { execFile } from "node:child_process";
import { copyFileSync, cpSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";
import { projectRoot, temporaryFolder, until, writeFiles } from "../../support/index.ts";
import { startMosquitto } from "../peers/mosquitto.ts";
import { startPostgres } from "../peers/postgres.ts";
import { openTerminal } from "../peers/tmux.ts";
import { intakeBundle, storeBundle } from "./partner-flow.ts";

const run = (cwd, program, ...words) =>
  promisify(execFile)(program, words, { cwd, maxBuffer: 2 ** 26 }).catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });
const npm = (cwd, ...words) => run(cwd, "npm", ...words, "--no-audit", "--no-fund", "--prefer-offline");

async function pack(cwd, ...words) {
  const folder = temporaryFolder();
  await npm(cwd, "pack", "--pack-destination", folder, ...words);
  return join(folder, readdirSync(folder)[0]);
}

/** The sources as a fresh clone has them, so that building there disturbs nothing here. */
function copyOfSources() {
  const copy = temporaryFolder();
  cpSync(projectRoot, copy, {
    recursive: true,
    filter: (path) => !/^(\.git|node_modules|dist|data|test|deploy\/[^.].*)$/.test(relative(projectRoot, path)),
  });
  return copy;
}

const sources = {
  "a packed tarball"() {
    const copy = copyOfSources();
    symlinkSync(join(projectRoot, "node_modules"), join(copy, "node_modules"));
    return pack(copy);
  },
  async "a git URL"() {
    const copy = copyOfSources();
    for (const words of [
      ["init", "-q"],
      ["add", "-A"],
      ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "Sources"],
    ])
      await run(copy, "git", ...words);
    return `git+file://${copy}`;
  },
};

describe("the installed package", function () {
  this.timeout(400_000);
  let postgres, mosquitto, driver, editions, terminal;

  before(async () => {
    [postgres, mosquitto, driver] = await Promise.all([
      startPostgres(),
      startMosquitto(),
      pack(temporaryFolder(), "pg@8"),
    ]);
    const bundles = [
      intakeBundle("1.0.0"),
      intakeBundle("1.1.0"),
      intakeBundle("1.2.0", 'throw new Error("a slip of the pen");'),
    ];
    editions = await Promise.all(bundles.map((files) => pack(temporaryFolder(files))));
  });
  afterEach(() => terminal?.close());
  after(() => Promise.all([postgres?.stop(), mosquitto?.stop()]));

  for (const [kind, source] of Object.entries(sources)) {
    it(`from ${kind}, carries partners' messages from Mosquitto to PostgreSQL`, async () => {
      terminal = undefined;
      const home = temporaryFolder({ "package.json": "{}" });
      await npm(home, "install", await source());
      await postgres.query(
        "drop table if exists partner_metric; create table partner_metric (partner_id int, status_code int, edition text)",
      );
      writeFiles(home, {
        "etc/features.cfg": "featuresBoot =\n",
        "etc/store.cfg": `driver = pg\nurl = ${postgres.url}\n`,
        "bundles/partner-store.ts": storeBundle,
        "partners.xml": `<features name="partners"><feature name="partner-flow" version="1.0.0">
          <config name="intake">url = ${mosquitto.url}</config>
          <bundle>file:\${serai.home}/bundles/partner-store.ts</bundle>
          <bundle>file:\${serai.home}/bundles/partner-intake.tgz</bundle>
        </feature></features>`,
      });
      const release = (edition) => copyFileSync(editions[edition], join(home, "bundles/partner-intake.tgz"));
      const send = (id) =>
        mosquitto.publish(
          "partners",
          `<partner id="${id}"><date>200911150815</date><code>200</code><time>9876</time></partner>`,
        );
      const storedBy = async (id) =>
        (
          await until(
            async () => (await postgres.query("select edition from partner_metric where partner_id = $1", [id]))[0],
          )
        ).edition;
      const shell = (line) => terminal.run(line, 120_000);
      const eventually = (line, pattern) =>
        until(async () => pattern.test(await shell(line)), `${line} to show ${pattern}`, 120_000);
      release(0);
      terminal = openTerminal(home);
      await terminal.shows(/sh>$/);
      await shell("node_modules/.bin/serai");

      await shell("features:addUrl partners.xml");
      expect(await shell("features:install partner-flow")).to.match(/partner-store \(\d+\) is waiting/);
      const [, storeId] = /^\[ *(\d+)\] \[Waiting/.exec(await shell("list | grep partner-store"));
      expect(await shell(`bundle:diag ${storeId}`)).to.include("dynamic-import");
      expect(await shell(`dev:dynamic-import ${storeId}`)).to.include("Enabling dynamic imports");
      expect(await shell(`bundle:status ${storeId}`)).to.equal("Waiting");
      copyFileSync(driver, join(home, "deploy/pg.tgz"));
      await eventually("bundle:status partner-intake", /^Active$/);
      expect(await shell("list | grep -i pg")).to.match(/^\[ *\d+\] \[(Active|Resolved) *\] \[ +80\] pg \(8\./);

      await shell("set TRACE partner-intake");
      await send(1);
      expect(await storedBy(1)).to.equal("1.0.0");
      expect(await shell("log:display"))
        .to.match(/TRACE .*metric of partner 1/)
        .and.not.to.include(postgres.password);
      terminal.enter("log:tail -n 1");
      await send(2);
      await terminal.shows(/metric of partner 2/);
      terminal.press("C-c");
      await terminal.shows(/serai@local>$/);

      await shell("dev:watch partner-intake");
      release(1);
      await eventually("list | grep intake", /Active.*\(1\.1\.0\)$/);
      await send(3);
      expect(await storedBy(3)).to.equal("1.1.0");
      release(2);
      await eventually("bundle:diag partner-intake", /Status: Active[^]*refused[^]*a slip of the pen/);
      await send(4);
      expect(await storedBy(4)).to.equal("1.1.0");

      await shell("logout");
      await send(5);
      await shell("node_modules/.bin/serai");
      expect(await storedBy(5)).to.equal("1.1.0");
      expect(await shell("log:get partner-intake; feature:status partner-flow")).to.equal("TRACE\nStarted");
      await shell("logout");

      // The shipped bundles and the types came along too.
      writeFiles(home, {
        "tick.ts":
          'import { from } from "caravanserai/routes";\nexport const routes = [from("timer:t?repeatCount=1&delay=0").log("tick tock")];',
      });
      expect((await run(home, "node_modules/.bin/serai", "run", "--once", "tick.ts")).stdout).to.include("tick tock");
      await run(home, "node_modules/.bin/serai", "new", "orders");
      copyFileSync(join(home, "tick.ts"), join(home, "orders/tick.ts"));
      await run(
        join(home, "orders"),
        join(projectRoot, "node_modules/.bin/tsc"),
        "--typeRoots",
        join(projectRoot, "node_modules/@types"),
      );
      const sourceIn = (folder, key) =>
        JSON.parse(readFileSync(join(folder, "package.json"), "utf8"))[key].caravanserai.replace(
          /^file:(.*)/,
          (_whole, path) => resolve(folder, path),
        );
      expect(sourceIn(join(home, "orders"), "devDependencies")).to.equal(sourceIn(home, "dependencies"));
      rmSync(home, { recursive: true });
    });
  }
});
