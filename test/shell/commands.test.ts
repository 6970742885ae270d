import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { rejection, until, writeFiles } from "../support/index.ts";

const greeter = (word) =>
  `export function start(ctx) { ctx.services.register("example.Greeter", { word: "${word}" }, { lang: "en", password: "hunter2" }); }`;
const welcome =
  'export const needs = { greeter: "example.Greeter" }; export function start(ctx) { ctx.log.trace("fine detail"); }';
const library = {
  "package.json": JSON.stringify({ name: "money", version: "1.2.0", main: "index.js" }),
  "index.js": "exports.rate = 2;",
};

describe("the container's commands", () => {
  let box;
  beforeEach(async () => {
    box = await startContainer({ features: [] });
  });
  afterEach(() => box.stop());
  const refusal = async (line) => (await rejection(box.exec(line))).message;
  const word = () => box.container.services.get("example.Greeter")?.word;

  it("lists bundles in each generation's layout", async () => {
    const { bundleId } = await box.deploy("greeter.ts", greeter("hi"));
    const id = String(bundleId);
    expect(await box.exec("list")).to.equal(
      `START LEVEL 100 , List Threshold: 50\n   ID   State         Level  Name\n[${id.padStart(4)}] [Active     ] [   80] greeter (0.0.0)`,
    );
    expect(await box.exec("bundle:list")).to.match(
      new RegExp(`ID \\| State +\\| Lvl \\| Version \\| Name\n.*\n *${id} \\| Active \\|  80 \\| 0.0.0 +\\| greeter$`),
    );
    expect(await box.exec("osgi:list -l")).to.include("greeter.ts");
    expect(JSON.parse(await box.exec("la --json")).map((bundle) => bundle.id)).to.deep.equal([0, bundleId]);
    for (const name of [id, `${id}-999`, "greeter", "greeter/0.0.0", "greeter.ts", "gree.*"])
      expect(await box.exec(`bundle:id ${name}`), name).to.equal(id);
    expect(await refusal("bundle:status greter")).to.include('Did you mean "greeter"?');
    expect(await box.exec("info greeter")).to.include("level: 80");
    expect(await box.exec("deploy:sync; deploy:list")).to.match(/greeter.ts \| deployed/);
  });

  it("takes a bundle through its life", async () => {
    writeFiles(box.home, { "src/greeter.ts": greeter("one") });
    expect(await box.exec("osgi:install src/greeter.ts")).to.match(/^Bundle ID: \d+$/);
    expect(await box.exec("osgi:start greeter; bundle:status greeter")).to.equal("Active");
    writeFiles(box.home, { "src/greeter.ts": greeter("two") });
    await box.exec("update greeter");
    expect(word()).to.equal("two");
    await box.exec("bundle:rollback greeter; restart greeter; refresh greeter");
    expect(word()).to.equal("one");
    expect(await box.exec("osgi:bundle-level greeter 90; bundle:start-level greeter")).to.equal("Level 90");
    expect(await box.exec("system:start-level 85; osgi:start-level; bundle:status greeter")).to.equal(
      "Level 85\nResolved",
    );
    expect(await box.exec("system:start-level 100; stop greeter; bundle:status greeter")).to.equal("Resolved");
    await box.exec("uninstall greeter");
    expect(await refusal("start greeter")).to.include("No bundle matches");
  });

  it("says why a bundle waits, why an update was refused and why a file was not installed", async () => {
    writeFiles(box.home, { "welcome.ts": welcome });
    expect(await box.exec("install -s welcome.ts")).to.match(/welcome \(\d+\) is waiting: .*example.Greeter/);
    expect(await box.exec("bundle:diag")).to.match(/^welcome \(\d+\)\n-+\nStatus: Waiting\n.*example.Greeter/);
    await box.deploy("greeter.ts", greeter("hi"));
    expect(await box.exec("diag")).to.equal("");
    await rejection(box.deploy("greeter.ts", "\nexport function start( {"));
    await rejection(box.deploy("broken.ts", "export const = 1"));
    expect(await box.exec("diag greeter"))
      .to.include("Status: Active")
      .and.to.include("update is refused")
      .and.to.include("greeter.ts:2");
    expect(await box.exec("list | grep greeter")).to.include("[update refused]");
    expect(await box.exec("diag broken.ts"))
      .to.include("Status: Failure")
      .and.to.include("broken.ts:1");
    expect(JSON.parse(await box.exec("diag broken.ts --json"))[0].problems[0]).to.include({
      line: 1,
      severity: "error",
    });
  });

  it("shows services", async () => {
    await box.deploy("greeter.ts", greeter("hi"));
    await box.deploy("welcome.ts", welcome);
    expect(await box.exec("service:list example.Greeter"))
      .to.include(" lang = en")
      .and.to.match(/Provided by: greeter .*\nUsed by: welcome/);
    expect(await box.exec("service:list --json")).not.to.include("hunter2");
    expect(await box.exec("service:list -n (&(lang=en)(service.id>=1))")).to.equal("example.Greeter (1)");
    expect(await box.exec("ls -u welcome")).to.match(/welcome \(\d+\) uses:\n-+\n\[example.Greeter\]/);
    expect(await box.exec("service:wait example.Greeter")).to.equal("");
    expect(await refusal("service:wait -t 30 example.Absent")).to.include("did not come");
  });

  it("shows and changes imports", async () => {
    await box.deploy("money", library);
    await box.deploy(
      "shop.ts",
      'import { rate } from "money"; export function start(ctx) { ctx.log.info("rate %d", rate); }',
    );
    expect(await box.exec("dev:show-tree shop")).to.match(/shop 0.0.0 \[\d+\]\n\+- money 1.2.0/);
    expect(await box.exec("package:exports -p mon")).to.match(/money +\| 1.2.0/);
    expect(await box.exec("packages:imports -b shop")).to.match(/money .* shop +\| 1.2.0/);
    expect(await box.exec("headers money")).to.include("version = 1.2.0");
    await rejection(
      box.deploy("late.ts", 'export async function start(ctx) { await ctx.import(["mon", "ey"].join("")); }'),
    );
    expect(await box.exec("dev:dynamic-import late; bundle:status late")).to.match(
      /^Enabling dynamic imports on bundle late \[\d+\]\nActive$/,
    );
    expect(await box.exec("dev:dynamic-import late"))
      .to.include("Disabling")
      .and.to.include("It had imported: money");
  });

  it("watches a bundle's files", async () => {
    writeFiles(box.home, { "src/greeter.ts": greeter("one") });
    expect(await box.exec("install -s src/greeter.ts; dev:watch greeter")).to.include("src/greeter.ts");
    writeFiles(box.home, { "src/greeter.ts": greeter("two") });
    await until(() => word() === "two");
    expect(await box.exec("dev:watch --remove greeter")).to.equal("No bundle is watched.");
  });

  it("manages features and their repositories", async () => {
    const feature = (version) => ({
      name: "greetings",
      version,
      description: "Says hello",
      bundle: [`file:${box.home}/${version}/greeter.ts`],
    });
    writeFiles(box.home, {
      "1.0.0/greeter.ts": greeter("one"),
      "2.0.0/greeter.ts": greeter("two"),
      "shop.json": JSON.stringify({ name: "shop", feature: [feature("1.0.0"), feature("2.0.0")] }),
    });
    expect(await box.exec("features:addurl shop.json; features:listUrl; feature:repo-list"))
      .to.match(/true .*shop.json/)
      .and.to.match(/shop +\| .*shop.json/);
    expect(await box.exec("features:list")).to.match(/\[uninstalled\] \[1.0.0 *\] greetings +shop +Says hello/);
    expect(await box.exec("feature:install -t greetings/1.0.0")).to.include("install feature greetings/1.0.0");
    expect(word()).to.equal(undefined);
    expect(await box.exec("features:install greetings/1.0.0")).to.equal("");
    expect(await box.exec("feature:list -i")).to.match(/greetings \| 1.0.0 +\| x +\| Started \| shop/);
    expect(await box.exec("feature:info greetings"))
      .to.include("Feature greetings 1.0.0")
      .and.to.include("1.0.0/greeter.ts");
    expect(
      await box.exec(
        "feature:stop greetings; feature:status greetings; feature:start greetings; feature:status greetings",
      ),
    ).to.equal("Resolved\nStarted");
    await box.exec("feature:repo-refresh shop; feature:upgrade greetings/2.0.0");
    expect(word()).to.equal("two");
    expect(await box.exec("feature:version-list greetings"))
      .to.match(/1.0.0 .*Uninstalled/)
      .and.to.match(/2.0.0 .*Started/);
    await box.exec("features:uninstall greetings; features:removeUrl shop");
    expect(await refusal("feature:info greetings")).to.include("No feature is called");
  });

  it("edits configuration, a line at a time or several at once", async () => {
    const file = join(box.home, "etc/shop.cfg");
    writeFiles(box.home, { "etc/shop.cfg": "# The shop\ncolour = red\npassword = hunter2\n" });
    await box.exec("deploy:sync; config:propset -p shop colour green");
    expect(readFileSync(file, "utf8")).to.equal("# The shop\ncolour = green\npassword = hunter2\n");
    expect(await box.exec("config:list (service.pid=sh*)"))
      .to.include("Pid:            shop")
      .and.to.include("   colour = green")
      .and.not.to.include("hunter2");
    expect(
      await box.exec("config:edit shop; propappend colour ish; propset size 3; propdel password; proplist"),
    ).to.equal("   colour = greenish\n   size = 3");
    expect(await refusal("config:edit other")).to.include("still being edited");
    expect(
      await box.exec("config:property-get -p shop colour; config:update; config:property-get -p shop colour"),
    ).to.equal("green\ngreenish");
    expect(await refusal("config:edit shop; propset size 4; config:cancel; config:update")).to.include(
      "No configuration is being edited",
    );
    expect(await box.exec("config:meta serai")).to.include("drainTimeout");
    expect(await box.exec("config:exists shop; config:delete shop; config:exists shop")).to.equal("true\nfalse");
    expect(existsSync(file)).to.equal(false);
  });

  it("sets levels and shows the log", async () => {
    await box.exec("set TRACE welcome");
    await box.deploy("greeter.ts", greeter("hi"));
    await box.deploy("welcome.ts", welcome);
    expect(await box.exec("log:display welcome")).to.match(/\| TRACE \|.*fine detail/);
    expect(await box.exec("log:display -l info")).not.to.include("fine detail");
    expect(await box.exec("log:get welcome.inner; log:set default welcome; log:get welcome")).to.equal("TRACE\nINFO");
    expect(await box.exec("log:list")).to.match(/ROOT +\| INFO/);
    expect(await box.exec("log:log -l warn 100%s sure; ld -n 1")).to.match(/^[^\n]*WARN .*100%s sure$/);
    box.container.log.logger("shop").error(new Error("boom"), "It broke.");
    expect(await box.exec("lde")).to.match(/It broke[^]*boom[^]*\n\s+at /);
    const tail = box.exec("log:tail -n 0 shop | grep later | head -n 1");
    const writer = setInterval(() => box.container.log.logger("shop").info("later"), 10);
    expect(await tail.finally(() => clearInterval(writer))).to.match(/later$/);
    expect(await box.exec("clear; log:display")).to.include("It broke");
    expect(await box.exec("log:clear; log:display")).to.equal("");
  });

  it("tells of the system, writes a dump and shuts down", async () => {
    expect(await box.exec("system:version")).to.equal(box.container.version);
    expect(box.home.endsWith(await box.exec("system:name"))).to.equal(true);
    expect(await box.exec("system:info")).to.include(`pid: ${process.pid}`);
    await box.exec("config:propset -p shop password hunter2");
    expect(readFileSync(await box.exec("dev:create-dump"), "utf8"))
      .to.include('"pid": "shop"')
      .and.not.to.include("hunter2");
    expect(await refusal("dev:restart")).to.include("embedded");
    expect(await refusal("shutdown soon")).to.include("+MINUTES");
    await box.exec("shutdown +5; shutdown --cancel; osgi:shutdown -f");
    await box.container.stopped;
  });
});
