import { join } from "node:path";
import { expect } from "chai";
import rhea from "rhea";
import { amqpClient, rheaClient } from "../../support/amqp.ts";
import { brokerXml } from "../../support/broker.ts";
import { consoleEtc, PASSWORD, startConsole } from "../../support/console.ts";
import { freePort, until } from "../../support/index.ts";
import { sqsClient } from "../../support/sqs.ts";
import { compileJava } from "../peers/activemq.ts";
import { launchChromium } from "../peers/chromium.ts";
import { signedInPage } from "./operator.ts";

const SCHEMES = { openwire: "tcp", amqp: "amqp", sqs: "sqs" };

describe("the console on the broker's clients", () => {
  let box;
  let browser;
  let java;
  let page;
  const ports = {};
  const leaving = [];
  const texts = async (row) => (await row.getByRole("cell").allInnerTexts()).map((text) => text.trim());
  const queue = async (name) => JSON.parse(await box.exec(`activemq:queues --long --json ${name}`))[0];
  const browse = async (name, count) => {
    await page.visit(`queues/queue/${name}`);
    await page.shows(name, page.getByRole("heading"));
    await until(async () => (await page.locator(".message").count()) === count, `${count} messages in ${name}`);
    return page.locator(".message summary code").allInnerTexts();
  };
  /** The fields and properties of the first message. */
  const facts = async () => {
    await page.locator(".message summary").first().press("Enter");
    await page.locator(".message dt").first().waitFor();
    const [names, values] = await Promise.all(
      ["dt", "dd"].map((tag) => page.locator(`.message ${tag}`).allInnerTexts()),
    );
    return Object.fromEntries(names.map((name, index) => [name, values[index]]));
  };
  const consumer = async (name) => {
    await page.visit(`queues/queue/${name}`);
    await page.shows("Held by a consumer");
    const row = page.getByRole("region", { name: "Consumers" }).locator("tbody tr");
    await row.waitFor();
    return texts(row);
  };
  const disconnect = async (text) => {
    await page.visit("queues/connections");
    await page.row(text).waitFor();
    const cells = await texts(page.row(text));
    await page.push("Disconnect…", page.row(text));
    const question = await page.dialog.innerText();
    await page.push("Disconnect", page.dialog);
    await page.row(text).waitFor({ state: "detached" });
    return { cells, question };
  };
  const startTill = async (clientId) => {
    await box.exec(`activemq:send ${clientId}.work job`);
    const till = java.start("Till", `tcp://127.0.0.1:${ports.openwire}`, clientId);
    leaving.push(till.kill);
    await until(() => till.lines.includes("holding"), "the Java client", 60_000);
    return till;
  };

  before(async () => {
    const connectors = {};
    for (const [name, scheme] of Object.entries(SCHEMES)) {
      ports[name] = await freePort();
      connectors[name] = `${scheme}://127.0.0.1:${ports[name]}?allowAnonymous=true`;
    }
    const port = await freePort();
    const etc = { ...consoleEtc(port), "activemq-broker.xml": brokerXml(connectors) };
    etc["users.cfg"] += `user.ada.accessKeyId = SERAILABELS\nuser.ada.secretAccessKey = ${PASSWORD}\n`;
    const features = ["webconsole", "broker-openwire", "broker-amqp", "broker-sqs"];
    [box, browser, java] = await Promise.all([
      startConsole({ features, etc }),
      launchChromium(),
      compileJava(join(import.meta.dirname, "java")),
    ]);
    page = await signedInPage(browser, await box.exec("webconsole:login --role operator"));
  });
  afterEach(async () => {
    await Promise.all(leaving.splice(0).map((leave) => leave()));
    expect(page.faults).to.eql([]);
  });
  after(() => Promise.all([browser.close(), box.stop()]));

  it("shows each type of message from ActiveMQ's Java client, and disconnects only the client that was chosen", async () => {
    const [first, second] = await Promise.all([startTill("till1"), startTill("till2")]);
    expect(await browse("till1.sales", 6)).to.eql([
      "Größe 🐪",
      '{"quantity":9007199254740993,"seal":"AP8="}',
      "AP9/",
      '["tea",2]',
      "rO0ABXQABWJveGVkeQ==",
      "No body",
    ]);
    await page.shows("base64", page.locator("summary").filter({ hasText: "AP9/" }));
    expect(await facts()).to.include({ "Correlation id": "order-7", serial: "9007199254740993" });
    await page.getByRole("link", { name: "9007199254740993" }).press("Enter");
    await until(async () => (await page.locator(".message").count()) === 1, "the message with that serial");
    expect(await consumer("till1.work")).to.include.members(["openwire", "till1"]);

    const { cells, question } = await disconnect("till1");
    expect(cells).to.include.members(["OpenWire", "till1"]);
    expect(question).to.include(`Disconnect till1 at ${cells[0]}?`);
    expect(await until(() => first.lines[1])).to.match(/^closed/);
    expect(await queue("till1.work")).to.include({ depth: 1, inFlight: 0 });
    expect(await queue("till2.work")).to.include({ inFlight: 1 });

    await page.visit("queues/subscriptions");
    await page.push("Delete…", page.row("till2"));
    await page.shows("Delete the subscription price-list of till2?", page.dialog);
    await page.shows("It is in use", page.dialog);
    await page.push("Delete", page.dialog);
    await page.row("till2").waitFor({ state: "detached" });
    await until(() => second.lines[1]);

    await box.exec("activemq:send -n 2 topic://prices tea");
    await page.row("till1").getByRole("cell", { name: "2", exact: true }).waitFor();
    await page.push("Delete…", page.row("till1"));
    expect(await page.dialog.innerText())
      .to.include("It has 2 messages.")
      .and.not.include("It is in use");
    await page.push("Delete", page.dialog);
    await page.shows("None at present");
  });

  it("shows an AMQP 1.0 client with its messages and subscription, and disconnects it", async () => {
    const client = await rheaClient(ports.amqp, { container_id: "scanner-3", username: "ada", password: PASSWORD });
    const sender = await client.sender("scans");
    await sender.post({ body: "Größe", correlation_id: "scan-1", application_properties: { weight: 1.5, ok: true } });
    await sender.post({ body: { item: "tea", sizes: [1, 2] } });
    await sender.post({ body: rhea.message.data_section(Buffer.from([0, 255])) });
    await sender.post({ body: 42 });
    expect(await browse("scans", 4)).to.eql(["Größe", '{"item":"tea","sizes":[1,2]}', "AP8=", "42"]);
    expect(await facts()).to.include({ weight: "1.5", ok: "true" });
    await client.receiver({ address: "topic://routes", durable: 2, expiry_policy: "never" }, { name: "route-plan" });
    await (await client.receiver("scans")).next();
    expect(await consumer("scans")).to.include.members(["scanner-3", "ada"]);

    const { cells } = await disconnect("scanner-3");
    expect(cells).to.include.members(["scanner-3", "ada"]);
    expect((await until(() => client.connection.error)).description).to.include("An operator closed this connection.");
    expect(await queue("scans")).to.include({ depth: 4, inFlight: 0 });
    await page.visit("queues/subscriptions");
    await page.push("Delete…", page.row("scanner-3"));
    await page.shows("Delete the subscription route-plan of scanner-3?", page.dialog);
    await page.push("Delete", page.dialog);
    await page.row("scanner-3").waitFor({ state: "detached" });
  });

  it("shows an AMQP 0-9-1 client by the name that it gives itself, and disconnects it", async () => {
    const url = `amqp://ada:${encodeURIComponent(PASSWORD)}@127.0.0.1:${ports.amqp}`;
    const client = await amqpClient(url, { clientProperties: { connection_name: "picker-9" } });
    leaving.push(client.close);
    const closed = new Promise((resolve) => client.model.on("close", resolve));
    await client.channel.assertQueue("picks");
    const headers = { aisle: 4, place: { shelf: "b" } };
    await client.publish("", "picks", '{"item":"tea"}', { contentType: "application/json", headers });
    await client.publish("", "picks", "Größe", {});
    expect(await browse("picks", 2)).to.eql(['{"item":"tea"}', "Größe"]);
    expect(await facts()).to.include({ "Content type": "application/json", aisle: "4", place: '{"shelf":"b"}' });
    await client.channel.consume("picks", () => undefined);
    expect(await consumer("picks")).to.include("ada");

    const { cells } = await disconnect("picker-9");
    expect(cells).to.include.members(["picker-9", "ada"]);
    expect((await closed).message).to.include("An operator closed this connection.");
    expect(await queue("picks")).to.include({ depth: 2, inFlight: 0 });
  });

  it("shows an SQS client's messages, also a received one, and ends its long poll", async () => {
    const sqs = sqsClient(ports.sqs, { accessKeyId: "SERAILABELS", secretAccessKey: PASSWORD });
    leaving.push(() => sqs.destroy());
    const { QueueUrl } = await sqs.createQueue({ QueueName: "labels" });
    const MessageAttributes = {
      carrier: { DataType: "String", StringValue: "DHL" },
      parcels: { DataType: "Number", StringValue: "3" },
      seal: { DataType: "Binary", BinaryValue: Buffer.from([0, 255]) },
    };
    await sqs.sendMessage({ QueueUrl, MessageBody: "Größe", MessageAttributes });
    expect(await browse("labels", 1)).to.eql(["Größe"]);
    expect(await facts()).to.include({ carrier: "'DHL'" });
    await sqs.take(QueueUrl, { VisibilityTimeout: 600 });
    expect(await consumer("labels")).to.include("sqs");

    const poll = sqs.take(QueueUrl, { WaitTimeSeconds: 20 }).catch((error) => error);
    const { cells, question } = await disconnect("SQS");
    expect(cells).to.include("ada");
    expect(question).to.include("until their visibility timeout ends");
    expect(await poll).to.include({ code: "ECONNRESET" });
    expect(await queue("labels")).to.include({ depth: 1, inFlight: 1 });
    await box.exec("activemq:send labels next");
    expect((await sqs.take(QueueUrl, { WaitTimeSeconds: 20 })).map(({ Body }) => Body)).to.eql(["next"]);
  });
});
