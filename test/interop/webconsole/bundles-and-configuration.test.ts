import { once } from "node:events";
import { existsSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect } from "chai";
import { consoleEtc, PASSWORD, startConsole } from "../../support/console.ts";
import { routesXml, routeXml, toXml } from "../../support/http.ts";
import { freePort } from "../../support/index.ts";
import { launchChromium, openPage } from "../peers/chromium.ts";

const greeter = (word) => routesXml(routeXml("direct:hello", `<setBody><constant>${word}</constant></setBody>`));
const PROVIDER = 'export function start(ctx) { ctx.services.register("shop.Prices", {}); }';
const CONSUMER = 'export const needs = { prices: "shop.Prices" }; export function start() {}';

describe("the console's pages on bundles, features, services and configuration", () => {
  let box;
  let browser;
  let page;
  let taken;
  const button = (name, within = page) => within.getByRole("button", { name, exact: true });
  const press = (name, within) => button(name, within).press("Enter");
  const shows = (text, within = page) => within.getByText(text).first().waitFor();
  const dialog = () => page.getByRole("dialog");
  const field = (name) => page.locator(`[id="key ${name}"]`);
  const feature = (name) => page.getByRole("row", { name: new RegExp(`^${name} `) });
  const visit = (path) => page.goto(`${box.url}#/${path}`);
  const visitBundle = async (name) => visit(`bundles/${await box.exec(`bundle:id ${name}`)}`);
  const pathOf = (pid) => join(box.home, `etc/${pid}.cfg`);
  const fileOf = (pid) => readFileSync(pathOf(pid), "utf8");
  const open = async (path, role = "admin", options = {}) => {
    page = await openPage(browser, await box.exec(`webconsole:login --role ${role}`), options);
    await page.getByRole("heading", { name: "Overview" }).waitFor();
    await visit(path);
  };
  const confirm = async (name, within) => {
    await press(`${name}…`, within);
    await press(name, dialog());
    await dialog().waitFor({ state: "detached" });
  };
  const upload = async (name, text) => {
    await button("Upload to deploy…").and(page.locator("[aria-busy=false]")).waitFor();
    await page.locator("input[type=file]").setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
  };
  const save = async (values) => {
    for (const [name, value] of Object.entries(values)) await field(name).fill(value);
    await press("Save");
  };
  const saved = async (file) => {
    await shows(`Saved ${file}.`);
    await press("Dismiss");
  };

  before(async () => {
    taken = createServer().listen(0, "127.0.0.1");
    const [port] = await Promise.all([freePort(), once(taken, "listening")]);
    const etc = {
      ...consoleEtc(port),
      "features.cfg": "featuresBoot = camel-core, activemq-broker, webconsole, camel-csv\n",
    };
    const connector = `<transportConnectors><transportConnector name="mqtt" uri="mqtt://127.0.0.1:${taken.address().port}"/></transportConnectors>`;
    etc["activemq-broker.xml"] = etc["activemq-broker.xml"].replace("</broker>", `${connector}</broker>`);
    [box, browser] = await Promise.all([startConsole({ etc, features: undefined }), launchChromium()]);
    box.url = `http://127.0.0.1:${port}/`;
  });
  after(() => Promise.all([browser.close(), box.stop(), taken.close()]));
  afterEach(async () => {
    expect(page.faults).to.eql([]);
    await page.context().close();
  });

  it("knows and checks the first data source before jdbc is installed", async () => {
    await open("configuration");
    await page.getByLabel("New configuration").fill("datasource-orders");
    await page.keyboard.press("Enter");
    await shows("The feature jdbc reads it");
    expect(await field("password").getAttribute("type")).to.equal("password");
    await save({ url: "postgres://127.0.0.1:1/orders", user: "orders", password: "orders", maxConnections: "lots" });
    await shows("must be a whole number");
    expect([existsSync(pathOf("datasource-orders")), await box.exec("feature:status jdbc")]).to.eql([
      false,
      "Uninstalled",
    ]);
    await save({ maxConnections: "" });
    await saved("etc/datasource-orders.cfg");
    expect(fileOf("datasource-orders")).to.equal(
      "url = postgres://127.0.0.1:1/orders\nuser = orders\npassword = orders\n",
    );
    expect(statSync(pathOf("datasource-orders")).mode & 0o777).to.equal(0o600);
  });

  it("never shows or resends a secret, and keeps the names that equal one", async () => {
    await box.exec("config:set datasource-a url postgres://127.0.0.1:1/a password postgres");
    await box.exec("config:set datasource-b url 'postgres://127.0.0.1:1/b?password=Kiwi;fruit77' password password");
    await open("configuration/datasource-orders");
    await field("password").press("End");
    await page.keyboard.press("Backspace");
    expect(await button("Save").isDisabled()).to.equal(true);
    expect(await field("url").inputValue()).to.equal("postgres://127.0.0.1:1/orders");
    await save({ maxConnections: "3" });
    await saved("etc/datasource-orders.cfg");
    expect(fileOf("datasource-orders")).to.include("password = orders\n");
    await press("Remove");
    await save({});
    await saved("etc/datasource-orders.cfg");
    expect(fileOf("datasource-orders")).to.not.include("password");

    await visit("configuration/datasource-b");
    await shows("etc/datasource-b.cfg");
    expect(await field("url").inputValue()).to.equal("postgres://127.0.0.1:1/b?password=********");
    await save({ url: "postgres://127.0.0.1:2/b?password=*******E" });
    await shows("Type the secret again");
    await press("Discard");
    await page.getByRole("alert").waitFor({ state: "detached" });
    expect(await box.exec("config:set datasource-b password '********'").catch(String)).to.include("asterisks");
    await save({ password: "another one", url: "postgres://shop:Zeb/ra9xK+q@127.0.0.1:1/shop" });
    await page.getByRole("alert").waitFor();
    await visit("log");
    await shows("ran: config:set -- datasource-b");
    expect(await page.getByRole("log").textContent()).to.not.match(/ra9xK|fruit77|another one/);
  });

  it("gives a setting one field however it is spelt, and warns of values that cannot work", async () => {
    await box.container.deploy.put(
      "datasource-up.cfg",
      "url = postgres://127.0.0.1:1/x\njdbcUrl = postgres://127.0.0.1:1/y\nusername = up\n",
    );
    await open("configuration/datasource-up");
    expect(await field("username").inputValue()).to.equal("up");
    expect(await field("url").or(field("user")).count()).to.equal(0);
    await save({ jdbcUrl: "postgre://127.0.0.1:1/z", maxWait: "-5" });
    await saved("deploy/datasource-up.cfg");
    await shows('No bundle knows the kind of database "postgre"');
    await shows("A maxWait below 0 means no limit");
    await box.exec("config:set datasource-up url postgres://127.0.0.1:1/last");
    expect(await box.exec("config:property-list -p datasource-up"))
      .to.include("/last")
      .and.not.include("jdbcUrl");
  });

  it("keeps unsaved edits, hashes an account's password, and says what deleting the accounts means", async () => {
    await open("configuration/users");
    await page.getByLabel("Another key").fill("user.zoe.password");
    await page.keyboard.press("Enter");
    await field("user.zoe.password").fill("her own secret");
    await page.getByRole("link", { name: "serai", exact: true }).click();
    await page.getByRole("link", { name: "users unsaved" }).click();
    expect(await field("user.zoe.password").getAttribute("type")).to.equal("password");
    await save({});
    await shows("Saved etc/users.cfg.");
    const notice = await page.locator(".notice").boundingBox();
    const discard = await button("Discard").boundingBox();
    expect(notice.x + notice.width).to.be.below(discard.x);
    expect(fileOf("users")).to.include("user.zoe.password = scrypt.").and.not.include("her own");
    await press("Delete…");
    await shows("This removes every account", dialog());
  });

  it("does not call a file deployed that is rolled back, stopped or ignored", async () => {
    const answer = async () => (await box.request("direct:hello")).body;
    for (const word of ["one", "two"]) await box.deploy("hello.xml", greeter(word));
    await open("bundles");
    await upload("notes.md", "x");
    await shows("notes.md would be ignored");
    expect(existsSync(join(box.home, "deploy/notes.md"))).to.equal(false);
    await visitBundle("hello.xml");
    await shows("Last deployed");
    await confirm("Roll back");
    await shows("hello.xml in deploy/ is not in force");
    await upload("hello.xml", greeter("two"));
    await shows("hello.xml does not run. It is not in force: the bundle was rolled back");
    expect(await answer()).to.equal("one");
    await confirm("Undo the rollback");
    await shows("hello.xml runs its later revision again.");
    expect(await answer()).to.equal("two");
    await confirm("Stop");
    await upload("hello.xml", greeter("two"));
    await shows("hello.xml does not run. It was stopped by hand");
  });

  it("shows a bundle's services, what it lacks and who might provide it", async () => {
    await box.deploy("provider.ts", PROVIDER);
    await box.deploy("consumer.ts", CONSUMER);
    await box.container.deploy.put(
      "store.xml",
      routesXml(routeXml("direct:store", toXml("sql:select 1?dataSource=#gone"))),
    );
    await open("services", "operator", { viewport: { width: 1280, height: 800 } });
    await shows("shop.Prices");
    expect(await page.locator(".scroll").evaluate((pane) => pane.scrollWidth - pane.clientWidth)).to.equal(0);
    await visitBundle("provider.ts");
    await shows("shop.Prices", page.getByRole("region", { name: "Services" }));
    await shows(/^Prices$/, page.getByRole("region", { name: "Wiring" }));
    await confirm("Stop");
    await visitBundle("consumer.ts");
    await page.locator(".alert").getByRole("link", { name: "provider" }).waitFor();
    await press("Restart");
    await shows("consumer does not run yet. Waiting for the service shop.Prices.");
    await visitBundle("store.xml");
    await page.locator(`svg a[aria-label*='"gone", missing']`).waitFor();
    await visitBundle("@caravanserai/webconsole");
    await page.getByRole("heading", { name: "webconsole" }).waitFor();
    expect(await button("Restart").getAttribute("title")).to.equal("Needs the role admin");
  });

  it("says what becomes of a feature", async () => {
    await open("features");
    expect(await button("Uninstall…", feature("camel-core")).getAttribute("title")).to.match(/^Needed by .*camel-xml/);
    expect(await box.exec("feature:uninstall -t camel-core")).to.include("camel-core stays installed");
    expect(await box.exec("feature:uninstall -t camel-csv")).to.include("returns at the next start");
    await press("Uninstall…", feature("camel-csv"));
    await shows("It returns at the next start", dialog());
    await press("Uninstall", dialog());
    await shows("Uninstalled camel-csv, until the next start.");
    await press("Install…", feature("camel-csv"));
    await box.exec("feature:install camel-csv");
    await shows("Started", feature("camel-csv"));
    await press("Install", dialog());
    await shows("camel-csv was installed already.");
    await press("Uninstall…", feature("webconsole"));
    await shows("This stops the console that you are using", dialog());
    await press("Cancel", dialog());
    expect(await box.exec("feature:install broker-mqtt")).to.match(/Outage .* is not open/);
    await shows(/mqtt:.* is not open/);
  });

  it("stays signed in at a used link, and when signing out cannot reach the container", async () => {
    const link = await box.exec("webconsole:login");
    page = await openPage(browser, link);
    await page.getByRole("heading", { name: "Overview" }).waitFor();
    await page.goto(link);
    await page.waitForURL(`${box.url}#/`);
    await page.getByRole("heading", { name: "Overview" }).waitFor();
    await page.route("**/api/sign-out", (route) => route.abort());
    await press("Sign out");
    await shows("You are still signed in");
  });

  it("refuses an edit that would lock everybody out, and warns before one that signs them out", async () => {
    const before = fileOf("webconsole");
    await open("configuration/webconsole");
    for (const [name, value, reason] of [
      ["port", String(taken.address().port), "Another program uses the port"],
      ["idleTimeout", "30", "must be at least 10s"],
    ]) {
      await field(name).fill(value);
      await press("Save…");
      await shows("signs everybody out", dialog());
      await press("Save", dialog());
      await shows(reason, dialog());
      await press("Cancel", dialog());
      await press("Discard");
    }
    expect(fileOf("webconsole")).to.equal(before);
    await field("idleTimeout").fill("1h");
    await confirm("Save");
    await shows("Your session has ended");
    await page.getByLabel("Name").fill("ada");
    await page.getByLabel("Password").fill(PASSWORD);
    await page.keyboard.press("Enter");
    expect(await field("idleTimeout").inputValue()).to.equal("1h");
  });
});
