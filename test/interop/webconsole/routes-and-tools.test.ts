import { expect } from "chai";
import { startConsole } from "../../support/console.ts";
import { bodyXml, routesXml, routeXml, toXml } from "../../support/http.ts";
import { rejection, until } from "../../support/index.ts";
import { launchChromium, openPage } from "../peers/chromium.ts";

const FAIL = '<throwException exceptionType="java.lang.Exception" message="No stock"/>';
const CATCH = `<doTry>${FAIL}<doCatch><exception>java.lang.Exception</exception>${bodyXml("sorry")}</doCatch></doTry>`;
const ROUTES = routesXml(
  routeXml("direct:orders", bodyXml("${body}").repeat(20) + toXml("direct:price"), "orders"),
  routeXml("direct:price", FAIL, "price"),
  routeXml("direct:careful", CATCH, "careful"),
  routeXml("direct:count", toXml("mock:counted"), "count me"),
);

describe("the console's Overview, routes, log and shell", () => {
  let box;
  let browser;
  let page;
  const button = (name) => page.getByRole("button", { name, exact: true });
  const shows = (text, within = page) => within.getByText(text).first().waitFor();
  const open = async (path, role = "admin") => {
    page = await openPage(browser, await box.exec(`webconsole:login --role ${role}`));
    await page.getByRole("heading", { name: "Overview" }).waitFor();
    await page.goto(`${box.url}#/${path}`);
  };
  const routePage = (id, tab = "") => `routes/shop.xml/${encodeURIComponent(id)}/${tab}`;
  const doubleClick = async (name) => {
    await button(name).hover();
    const { x, y, width, height } = await button(name).boundingBox();
    await page.mouse.dblclick(x + width / 2, y + height / 2, { delay: 20 });
  };

  before(async () => {
    [box, browser] = await Promise.all([startConsole(), launchChromium()]);
    await box.deploy("shop.xml", ROUTES);
  });
  after(() => Promise.all([browser.close(), box.stop()]));
  afterEach(async () => {
    expect(page.faults).to.eql([]);
    await page.context().close();
    await box.exec("camel:route-start *; camel:route-reset-stats");
  });

  it("does not say that all is well when one of its checks gets no answer", async () => {
    await open("routes");
    await page.route("**/api/invoke", (route) =>
      route.request().postData().includes("camel:troubles") ? route.abort() : route.continue(),
    );
    await page.goto(`${box.url}#/`);
    await shows("A check of this page", page.getByRole("region", { name: "Needs attention" }));
  });

  it("brings failing and stopped routes to the Overview, and leads to the cause in the route that was called", async () => {
    await rejection(box.request("direct:orders", { body: "tea" }));
    await box.exec("camel:route-stop careful");
    await open("");
    const attention = page.getByRole("region", { name: "Needs attention" });
    await shows("The route takes no messages.", attention);
    await attention.getByRole("link", { name: "orders" }).click();
    await shows("No stock", page.locator("summary").filter({ hasText: "price ·" }));
  });

  it("does nothing more on a double click", async () => {
    await open(routePage("count me"));
    await doubleClick("Send and trace");
    await shows("Completed ·");
    await doubleClick("Stop");
    await shows("It starts again when its file is saved");
    await button("Start").waitFor();
    expect(await box.exec("camel:route-list")).to.match(/count me +\| Stopped +\| +1 /);
  });

  it("shows the failed step, keeps what was typed and caught across tabs, and tells a handled failure from a failure", async () => {
    await open(routePage("orders"));
    await page.getByLabel("Body").fill("tea");
    await button("Send and trace").click();
    const steps = page.getByRole("list", { name: "Steps" });
    await shows("throwException", steps.locator("[aria-current=true]"));
    expect(await steps.evaluate((list) => list.scrollTop)).to.be.above(0);
    await page.getByRole("link", { name: "Failures" }).click();
    await page.getByRole("link", { name: "Test message" }).click();
    await steps.waitFor();
    expect(await page.getByLabel("Body").inputValue()).to.equal("tea");
    await page.getByLabel("Headers").fill("no header");
    await button("Send and trace").press("Enter");
    await shows("A header is written NAME=VALUE");
    expect(await steps.count()).to.equal(0);

    await page.goto(`${box.url}#/${routePage("careful", "trace")}`);
    await button("Start tracing").click();
    await shows("Listening");
    await box.request("direct:careful", { body: "tea" });
    await shows("handled failure", page.getByRole("list", { name: "Messages" }));
  });

  it("shows and finds a log entry's fields, under its logger's real name, and hides the source from a viewer", async () => {
    box.container.log.logger("caravanserai.shop").info({ orderId: "ORD-777" }, "Invoice sent");
    await open("log", "viewer");
    await page.getByLabel("Filter the log").fill("ORD-777");
    await until(async () => (await page.locator(".entry").count()) === 1);
    expect(await page.locator(".entry").innerText()).to.match(
      /\d\d-\d\d [^]*caravanserai.shop[^]*Invoice sent.*ORD-777/,
    );
    await page.getByLabel("Filter the log").fill("never written");
    await shows("Only the latest entries are searched");
    await page.goto(`${box.url}#/${routePage("orders", "source")}`);
    await shows("The source is hidden");
  });

  it("has a shell that clears only the screen, keeps its history and a half-typed line, and completes at the cursor", async () => {
    await open("shell");
    const line = page.getByLabel("Command");
    const type = async (text) => {
      await page.getByRole("button", { name: "Interrupt" }).waitFor({ state: "detached" });
      await line.fill(text);
      await line.press("Enter");
    };
    await type("log:log kept");
    await type("clear");
    await shows("The same commands as in a terminal");
    await type("log:tail");
    await shows("| kept");
    await page.getByRole("log").click();
    await page.keyboard.press("Escape");
    await type("history");
    await shows(/\d +log:log kept/);
    await page.reload();
    await line.fill("half");
    await until(async () => {
      await line.press("ArrowUp");
      return (await line.inputValue()) === "history";
    });
    await line.press("ArrowDown");
    expect(await line.inputValue()).to.equal("half");
    await line.fill("camel:route-info cou --json");
    await line.evaluate((field) => field.setSelectionRange(20, 20));
    await line.press("Tab");
    await until(async () => (await line.inputValue()) === "camel:route-info count\\ me --json");
  });
});
