import { expect } from "chai";
import { startConsole } from "../../support/console.ts";
import { call, routesXml, routeXml, toXml } from "../../support/http.ts";
import { freePort, until } from "../../support/index.ts";
import { launchChromium, openPage } from "../peers/chromium.ts";

const KEY = '<businessKey name="orderId"><jsonpath>$.id</jsonpath></businessKey>';
const DECLINE = `<filter><simple>\${body} contains 'bad'</simple><throwException exceptionType="java.lang.Exception" message="Declined"/></filter>`;

describe("the console's pages on the whole system", () => {
  let box;
  let browser;
  let page;
  let shop;
  let partner;
  const button = (name, within = page) => within.getByRole("button", { name, exact: true });
  const shows = (text, within = page) => within.getByText(text).first().waitFor();
  const part = (name) => page.locator(`svg a[aria-label^="${name}"]`);
  const order = (id) => call(`http://127.0.0.1:${shop}/orders`, { body: JSON.stringify({ id }) });
  const open = async (path, role = "admin") => {
    page = await openPage(browser, await box.exec(`webconsole:login --role ${role}`));
    await page.getByRole("heading", { name: "Overview" }).waitFor();
    await page.goto(`${box.url}#/${path}`);
  };

  before(async () => {
    [box, browser, shop, partner] = await Promise.all([startConsole(), launchChromium(), freePort(), freePort()]);
    await box.exec("config:property-set -p workers heavy.bundles billing");
    const intake = routeXml(
      `jetty:http://127.0.0.1:${shop}/orders`,
      KEY + toXml("jms:topic:VirtualTopic.Orders?exchangePattern=InOnly"),
      "intake",
    );
    const billing = routeXml(
      "jms:Consumer.billing.VirtualTopic.Orders",
      DECLINE + toXml("log:billed") + toXml("jms:invoices"),
      "billing",
    );
    const shipping = routeXml("jms:Consumer.shipping.VirtualTopic.Orders", toXml("direct:carrier"), "shipping");
    const carrier = routeXml("direct:carrier", toXml(`http://127.0.0.1:${partner}/ship`), "carrier");
    await box.deploy("billing.xml", routesXml(billing));
    await box.deploy("shop.xml", routesXml(intake, shipping, carrier));
    for (const id of ["4711", "bad-1"]) await order(id);
  });
  after(() => Promise.all([browser.close(), box.stop()]));
  afterEach(async () => {
    expect(page.faults).to.eql([]);
    await page.context().close();
  });

  it("finds an order's journey, and where it is now", async () => {
    await until(async () => (await box.exec("message:find bad-1")).includes("parked"));
    await open("find", "operator");
    await page.getByLabel("Value").fill("bad-1");
    await button("Find").click();
    await shows("Parked", page.getByRole("region", { name: "Where it is now" }));
    await shows("queue://Consumer.shipping.VirtualTopic.Orders");
    await shows("Declined", page.getByRole("listitem").filter({ hasText: "in heavy-0" }));
    await page.getByRole("link", { name: "queue://ActiveMQ.DLQ" }).click();
    await button("Discard matching…").waitFor();
    await shows("1 item");
    await page.goBack();
    await page.getByLabel("Value").fill("-0");
    await button("Find").press("Enter");
    await shows("Nothing is known of “-0”");
  });

  it("shows a journey while a long queue is still searched", async () => {
    await box.exec("activemq:send -n 50000 backlog x");
    await open("");
    let release;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    await page.route("**/api/invoke", async (route) => {
      if (route.request().postData().includes('"message:find","--",')) await released;
      await route.continue();
    });
    await page.goto(`${box.url}#/find/4711`);
    await shows("intake", page.getByRole("region", { name: "Journey" }));
    await shows(/Still searching.*queue:\/\/backlog/);
    release();
    await page.getByText("Still searching").waitFor({ state: "detached" });
    await shows("queue://invoices", page.getByRole("region", { name: "Where it is now" }));
    await box.exec("activemq:delete -f backlog");
  });

  it("maps sources, routes, queues and outside systems, with rates, backlogs and outages", async () => {
    await open("map", "viewer");
    await part(`system http://127.0.0.1:${partner}, outage`).waitFor();
    await part("route shipping, paused").waitFor();
    await part("queue Consumer.shipping.VirtualTopic.Orders, 2 waiting").waitFor();
    expect(await page.locator("svg a").count()).to.equal(11);
    await until(async () => (await order("more")) && (await page.locator("text.rate").count()) > 0);
    await page.getByLabel("Filter by name").fill("invoices");
    await until(async () => (await page.locator("svg a").count()) === 2);
    await part("route billing").click();
    await page.getByRole("heading", { name: "billing" }).waitFor();
  });

  it("shows workers, and replaces just the one that was pointed at", async () => {
    const [{ pid }] = box.container.workers.list();
    await open("workers", "operator");
    await shows(String(pid));
    await button("Kill…").click();
    await button("Kill", page.getByRole("dialog")).click();
    await shows("worker:restart --force ended it");
    await shows(String(box.container.workers.list()[0].pid));
    expect(box.container.workers.list()[0]).to.include({ restarts: 1 }).and.not.to.include({ pid });
  });

  it("warns before a rollback removes the console itself", async () => {
    const items = [{ action: "install", name: "feature webconsole/0.1.0", outcome: "applied" }];
    const result = [{ id: 2, time: 0, author: "local", outcome: "applied", undoable: true, items }];
    await open("");
    await page.route("**/api/invoke", (route) =>
      route.request().postData().includes("deploy:history") ? route.fulfill({ json: { result } }) : route.continue(),
    );
    await page.goto(`${box.url}#/releases`);
    await button("Roll back…").click();
    await shows("This removes the console", page.getByRole("dialog"));
  });

  it("lists releases, and rolls back only the change that it offered", async () => {
    const greeter = (word) => routesXml(routeXml("direct:greet", `<setBody><constant>${word}</constant></setBody>`));
    for (const word of ["one", "two"]) await box.deploy("greet.xml", greeter(word));
    await open("releases");
    await button("Roll back…").click();
    await box.deploy("greet.xml", greeter("three"));
    await page.getByRole("dialog").waitFor({ state: "detached" });
    expect((await box.request("direct:greet")).body).to.equal("three");
    const { id } = box.container.deploy.history().at(-1);
    expect(await box.exec(`deploy:rollback ${id - 1}`).catch(String)).to.contain("Nothing was changed");
    await button("Roll back…").click();
    await button("Roll back", page.getByRole("dialog")).click();
    await shows(`Change ${id} is rolled back.`);
    expect((await box.request("direct:greet")).body).to.equal("two");
  });
});
