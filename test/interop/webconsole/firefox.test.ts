import { join } from "node:path";
import { expect } from "chai";
import { PASSWORD, startConsole } from "../../support/console.ts";
import { bodyXml, routesXml, routeXml, toXml } from "../../support/http.ts";
import { temporaryFolder, until } from "../../support/index.ts";
import { launchFirefox } from "../peers/firefox.ts";

const KEY = '<businessKey name="orderId"><simple>${body}</simple></businessKey>';
const DECLINE = '<throwException exceptionType="java.lang.Exception" message="Declined"/>';
const ROUTES = routesXml(
  routeXml("direct:greet", bodyXml("Hello ${body}") + toXml("mock:greeted"), "greet"),
  routeXml("jms:payments", KEY + DECLINE, "pay"),
);
/** What each page shows once it has its data. */
const PAGES = {
  "": "Busiest routes",
  "find/4711": "Where it is now",
  map: "payments",
  routes: "direct:greet",
  "routes/shop.xml/greet": "mock:greeted",
  queues: "ActiveMQ.DLQ",
  "queues/queue/ActiveMQ.DLQ": "Declined",
  parked: "1 item",
  bundles: "shop.xml",
  "bundles/wiring": "shop.xml",
  releases: "shop.xml",
  workers: "Every bundle runs in the main process",
  features: "camel-csv",
  services: "serai.Broker",
  "configuration/webconsole": "publicUrl",
  log: "The console is at",
  shell: "The same commands as in a terminal",
};

describe("the console in Firefox", () => {
  let box;
  let browser;
  let page;
  const faults = [];
  const visit = (path) => page.evaluate((hash) => location.assign(hash), `#/${path}`);
  const textOf = (selector) => page.$eval(selector, (element) => element.innerText);
  const shows = (text, selector = "body") => until(async () => (await textOf(selector)).includes(text), text);
  const click = (text, selector = "button") => page.locator(`${selector}::-p-text(${text})`).click();
  const type = async (selector, text) => (await page.waitForSelector(selector)).type(text);

  before(async () => {
    [box, browser] = await Promise.all([startConsole(), launchFirefox()]);
    await box.deploy("shop.xml", ROUTES);
    await box.exec("activemq:send payments 4711");
    await until(async () => (await box.exec("parked:list")).includes("Declined"));
    page = await browser.newPage();
    page.on("pageerror", (error) => faults.push(error.message));
    await page.goto(await box.exec("webconsole:login"));
    await shows("Busiest routes");
  });
  afterEach(() => expect(faults).to.eql([]));
  after(() => Promise.all([browser.close(), box.stop()]));

  it("shows every page with its data, and none wider than the window", async () => {
    for (const [path, text] of Object.entries(PAGES)) {
      await visit("nowhere");
      await shows("There is no such page");
      await visit(path);
      await shows(text, "main");
      expect(await page.$eval("main", (main) => main.scrollWidth - main.clientWidth), path).to.equal(0);
    }
  });

  it("signs in with a password, and sends a message from a dialog", async () => {
    await page.click('[aria-label="Sign out"]');
    await type("[name=name]", "ada");
    await type("[name=password]", `${PASSWORD}\n`);
    await click("Queues", "nav a");
    await click("Send…");
    await type("dialog [name=to]", "stock");
    await type("dialog [name=body]", "Größe");
    await click("Send", "dialog button");
    await shows("stock", "table");
    expect(await box.exec("activemq:browse stock")).to.include("Größe");
  });

  it("reads streams: a trace, and the shell until Ctrl-C", async () => {
    await visit("routes/shop.xml/greet/trace");
    await click("Start tracing");
    await shows("Listening");
    await box.request("direct:greet", { body: "Omar" });
    await shows("mock:greeted", "[aria-label=Steps]");
    await page.click("[aria-label=Steps] li:last-child button");
    await shows("Hello Omar");
    await visit("shell");
    await type("[aria-label=Command]", "log:tail\n");
    await shows("Interrupt", ".terminal");
    await box.exec("log:log from-the-tail");
    await shows("from-the-tail");
    await page.keyboard.down("Control");
    await page.keyboard.press("c");
    await page.keyboard.up("Control");
    await until(async () => !(await textOf(".terminal")).includes("Interrupt"));
  });

  it("deploys an uploaded file", async () => {
    const folder = temporaryFolder({ "late.xml": routesXml(routeXml("direct:late", bodyXml("here"))) });
    await visit("bundles");
    await (await page.waitForSelector("input[type=file]")).uploadFile(join(folder, "late.xml"));
    await shows("late.xml is deployed.");
    expect((await box.request("direct:late")).body).to.equal("here");
  });
});
