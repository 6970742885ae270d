import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "chai";
import { startConsole } from "../../support/console.ts";
import { routesXml, routeXml, toXml } from "../../support/http.ts";
import { rejection, until } from "../../support/index.ts";
import { launchChromium, openPage } from "../peers/chromium.ts";

const refusing = (word) =>
  `<filter><simple>\${bodyAs(String)} contains '${word}'</simple>
    <throwException exceptionType="java.lang.Exception" message="No such product"/></filter>`;
const subscriber = (name) =>
  routeXml(`jms:Consumer.${name}.VirtualTopic.Orders`, refusing("bad") + toXml(`mock:${name}`), name);

describe("the console's queues and parked work", () => {
  let box;
  let browser;
  let page;
  const button = (name, within = page) => within.getByRole("button", { name: new RegExp(`^${name}…?$`) });
  const shows = (text, within = page) => within.getByText(text).first().waitFor();
  const dialog = () => page.getByRole("dialog");
  const json = async (line) => JSON.parse(await box.exec(`${line} --json`));
  const open = async (path) => {
    page = await openPage(browser, await box.exec("webconsole:login --role operator"));
    await page.getByRole("heading", { name: "Overview" }).waitFor();
    await page.goto(`${box.url}#/${path}`);
  };
  const confirm = async (name, answers = {}) => {
    await button(name).first().press("Enter");
    for (const [label, value] of Object.entries(answers))
      await dialog()
        .getByLabel(new RegExp(`^${label}`))
        .fill(value);
    await button(name, dialog()).press("Enter");
  };
  const failInBoth = async (options = "") => {
    await box.exec(`activemq:send ${options} topic://VirtualTopic.Orders bad`);
    await until(async () => (await json("parked:list")).length === 2);
  };

  before(async () => {
    [box, browser] = await Promise.all([startConsole(), launchChromium()]);
    await box.deploy("orders.xml", routesXml(subscriber("billing"), subscriber("shipping")));
  });
  after(() => Promise.all([browser.close(), box.stop()]));
  afterEach(async () => {
    expect(page.faults.filter((fault) => !/status of 4/.test(fault))).to.eql([]);
    await page.context().close();
    await box.exec("parked:discard --all");
  });

  it("deletes the dead letter that was pointed at, and finds the others by their origin", async () => {
    await failInBoth();
    await open("queues/queue/ActiveMQ.DLQ");
    await page.locator("summary", { hasText: "Consumer.shipping" }).click();
    await page.getByRole("link", { name: "'queue://Consumer.shipping.VirtualTopic.Orders'" }).click();
    await page.locator("summary", { hasText: "billing" }).waitFor({ state: "detached" });
    await page.reload();
    expect(await page.getByLabel("Selector").inputValue()).to.match(/^JMSDestination = .*shipping/);
    await page.locator("summary").click();
    await confirm("Delete");
    await shows("Deleted 1 message.");
    expect((await json("parked:list")).map(({ origin }) => origin)).to.eql([
      "queue://Consumer.billing.VirtualTopic.Orders",
    ]);
  });

  it("edits a dead letter and replays it to its own consumer alone, and discards by a filter", async () => {
    await failInBoth("-p amount=5,customer=ann");
    await open("parked");
    await page.locator("summary", { hasText: "Consumer.shipping" }).click();
    await confirm("Edit and replay", { Body: "-tea, 2 kg", amount: "7" });
    const mended = await until(() => box.mock("shipping").received[0]);
    expect(mended.body).to.equal("-tea, 2 kg");
    expect(mended.headers).to.include({ amount: 7, customer: "ann" });
    expect(box.mock("billing").received).to.eql([]);

    await page.getByLabel("Filter parked work").fill("BILLING");
    expect(await button("Discard all").isDisabled()).to.equal(true);
    await button("Filter").press("Enter");
    await confirm("Discard matching");
    await shows("Discarded 1 item.");
    expect(await json("parked:list")).to.eql([]);
  });

  it("shows where a parked file lies, with its route stopped, and keeps its line breaks in an edit", async () => {
    const inbox = join(box.home, "inbox");
    await mkdir(inbox);
    await writeFile(join(inbox, "march.csv"), "id\r\nbad\r\n");
    const parse = "<unmarshal><json/></unmarshal>";
    await box.deploy("files.xml", routesXml(routeXml("file:inbox?delay=20", parse, "files")));
    const [{ location }] = await until(async () => {
      const parked = await json("parked:list");
      return parked.length > 0 && parked;
    });
    await box.exec("camel:route-stop files");
    await open("parked");
    await page.locator("summary", { hasText: "march.csv" }).click();
    await shows(location);
    await confirm("Edit and replay", { Body: "[1,\n2]\n" });
    await shows("Nothing is parked");
    expect(await readFile(join(inbox, "march.csv"), "utf8")).to.equal("[1,\r\n2]\r\n");
  });

  it("sends values with commas whole, sets JMS headers, and shows each value's type", async () => {
    await open("queues");
    const properties = "filter=a=1,b=2\norder-ref='12'\nJMSCorrelationID=abc-1\nJMSPriority=9";
    await confirm("Send", { Destination: "sent", Body: "x", Properties: properties });
    await shows(/^Sent ID:/);
    const [sent] = await json("activemq:browse sent");
    expect(sent).to.deep.include({
      properties: { filter: "a=1,b=2", "order-ref": "12" },
      correlationId: "abc-1",
      priority: 9,
    });
    await page.goto(`${box.url}#/queues/queue/sent`);
    await page.getByLabel("Selector").fill("order-ref = '12'");
    await button("Browse").press("Enter");
    await shows('Write "order-ref" in double quotes');
    await page.getByLabel("Selector").fill('"order-ref" = 12');
    await button("Browse").press("Enter");
    await shows("A selector compares by type");
    await page.getByLabel("Selector").fill("\"order-ref\" = '12'");
    await button("Browse").press("Enter");
    await shows("x", page.locator("summary"));
    expect((await rejection(box.exec("activemq:send sent x -p filter=a=1,b=2"))).message).to.contain("or several");
  });

  it("purges by the selector that is shown, with a count, and offers no Cancel meanwhile", async () => {
    await box.exec("activemq:send -n 3 -p orderId=51 stock x; activemq:send stock y");
    await open("queues/queue/stock");
    await button("Purge all").waitFor();
    await page.getByLabel("Selector").fill("orderId = 51");
    expect(await button("Purge all").isDisabled()).to.equal(true);
    await button("Browse").press("Enter");
    await button("Purge matching").press("Enter");
    await shows("That is 3 messages at present.");
    let release;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    await page.route("**/api/invoke", (route) => released.then(() => route.continue()));
    await button("Purge matching", dialog()).press("Enter");
    await shows("cannot be cancelled");
    expect(await button("Cancel").count()).to.equal(0);
    release();
    await shows("Deleted 3 messages.");
    expect(await box.exec("activemq:count stock")).to.equal("1");
  });

  it("follows a queue whose depth stays the same, and explains what a consumer holds", async () => {
    await box.exec("activemq:send held first");
    await open("queues/queue/held");
    await shows("first");
    await box.exec("activemq:consume held; activemq:send held second");
    await shows("second");
    const connection = box.container.services.get("serai.Broker").connect({ protocol: "vm" });
    try {
      connection.consume({ destination: { kind: "queue", name: "held" }, credit: 10, onMessage: () => undefined });
      await shows("Held by a consumer");
      await confirm("Purge all");
      await shows("Nothing was deleted. Consumers hold 1 message");
      await button("Pause").press("Enter");
      await shows("Paused held. Consumers hold 1 message");
    } finally {
      connection.close();
    }
  });

  it("says what a retry left, that a queue exists already, and forgets a dialog's error", async () => {
    await failInBoth();
    await box.exec("activemq:send ActiveMQ.DLQ stray");
    await open("queues/queue/ActiveMQ.DLQ");
    await confirm("Move all", { To: "topic://nobody" });
    await shows("Nothing would receive");
    await button("Cancel").press("Enter");
    await button("Move all").press("Enter");
    expect(await dialog().getByRole("alert").count()).to.equal(0);
    await button("Cancel").press("Enter");
    await confirm("Retry all");
    await shows("Retried 2 messages. 1 message had no queue or subscription to return to");
    await page.goto(`${box.url}#/queues`);
    await confirm("Create", { Name: "ActiveMQ.DLQ" });
    await shows("The queue ActiveMQ.DLQ exists already.");
  });

  it("gives the true total of scheduled messages, and tells them apart", async () => {
    await box.exec("activemq:send -n 1001 --delay 1h bulk x; activemq:send --delay 2h reminders 'call Ann'");
    await box.exec("activemq:send reminders report -p 'AMQ_SCHEDULED_CRON=0 9,17 29 2 *'");
    await open("queues/scheduled");
    await shows("The soonest 1,000 of 1,003");
    const asked = [];
    page.on("request", (request) => asked.push(request.postData()));
    await page.getByLabel("Destination").fill("reminders");
    await button("Search").press("Enter");
    await shows("0 9,17 29 2 *");
    await button("Delete", page.getByRole("row", { name: "call Ann" })).press("Enter");
    await button("Delete", dialog()).press("Enter");
    await shows("1 of 1,002");
    // After a change every list on the page is read again.
    expect(asked.join()).to.include("activemq:scheduled").and.not.include("activemq:queues");
  });
});
