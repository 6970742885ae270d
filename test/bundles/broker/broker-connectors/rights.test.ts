import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { amqpClient } from "../../../support/amqp.ts";
import { startBroker } from "../../../support/broker.ts";
import { rejection, temporaryFolder, until } from "../../../support/index.ts";
import { mqttClient } from "../../../support/mqtt.ts";
import { sqsClient } from "../../../support/sqs.ts";
import { stompClient } from "../../../support/stomp.ts";
import { clientOf, virtual } from "../activemq-broker/support.ts";

const DLQ = "ActiveMQ.DLQ";
const USERS = `
user.shop.password = pw
user.shop.deny = queue://payroll, topic://VirtualTopic.pay, queue://salaries
user.shop.accessKeyId = SHOP
user.shop.secretAccessKey = shop-secret
user.clerk.password = pw
user.clerk.accessKeyId = CLERK
user.clerk.secretAccessKey = clerk-secret
`;
const COMPOSITES = virtual(`
  <compositeQueue name="salaries"><forwardTo><queue physicalName="archive"/><topic physicalName="audit"/></forwardTo></compositeQueue>
  <compositeQueue name="inbox"><forwardTo><queue physicalName="salaries"/></forwardTo></compositeQueue>`);

describe("a right covers the copies of a message", () => {
  let box;
  let inside;
  const stomp = (login) => stompClient(box.ports.stomp, { login, passcode: "pw" });
  const texts = (frames) => frames.map(({ text }) => text);

  /** Leaves one dead letter from each of these queues, with the queue's name as its body. */
  async function fail(...queues) {
    for (const name of queues) {
      await inside.send(name, name);
      const { consumer } = inside.listen(name, { prefetch: 0 });
      consumer.pull().reject();
      consumer.close();
    }
    await until(() => inside.holds(DLQ).length === queues.length);
  }

  before(async () => {
    box = await startBroker({
      features: ["broker-stomp", "broker-mqtt", "broker-amqp", "broker-sqs"],
      connectors: { stomp: "stomp", mqtt: "mqtt", amqp: "amqp", sqs: "sqs" },
      inside: COMPOSITES,
      etc: { "users.cfg": USERS },
    });
    inside = clientOf(box.broker);
    box.broker.admin.declareQueue(DLQ);
  });
  afterEach(() => box.broker.admin.purge(DLQ));
  after(() => box.stop());

  it("among dead letters, for a consumer and a browser, and leaves them to those who may read them", async () => {
    await fail("payroll", "orders");
    const shop = await stomp("shop");
    await shop.request("SUBSCRIBE", { id: "b", destination: DLQ, browser: true });
    expect(texts(await shop.take(2))).to.eql(["orders", ""]);
    await shop.request("SUBSCRIBE", { id: "c", destination: "ActiveMQ.>" });
    expect(texts(await shop.take(1))).to.eql(["orders"]);
    const clerk = await stomp("clerk");
    await clerk.request("SUBSCRIBE", { id: "c", destination: DLQ });
    expect(texts(await clerk.take(1))).to.eql(["payroll"]);
    await Promise.all([shop.end(), clerk.end()]);
    expect(shop.frames).to.eql([]);
  });

  it("over AMQP, where a purge leaves them too", async () => {
    await fail("payroll", "orders");
    const shop = await amqpClient(`amqp://shop:pw@127.0.0.1:${box.ports.amqp}`);
    expect(await shop.drain(DLQ)).to.eql(["orders"]);
    expect((await shop.channel.purgeQueue(DLQ)).messageCount).to.equal(0);
    await shop.close();
    expect(inside.holds(DLQ)).to.eql(["payroll"]);
  });

  it("over SQS, where all accounts share one consumer", async () => {
    await fail("payroll", "orders");
    const [shop, clerk] = ["shop", "clerk"].map((name) =>
      sqsClient(box.ports.sqs, { accessKeyId: name.toUpperCase(), secretAccessKey: `${name}-secret` }),
    );
    const QueueUrl = shop.urlOf(DLQ);
    const bodies = async (client) => (await client.take(QueueUrl)).map(({ Body }) => Body);
    expect([await bodies(shop), await bodies(clerk)]).to.eql([["orders"], ["payroll"]]);
    await shop.purgeQueue({ QueueUrl });
    expect(inside.holds(DLQ)).to.eql(["payroll"]);
    for (const client of [shop, clerk]) client.destroy();
  });

  it("in a virtual topic's queue and a composite's targets, through any number of steps", async () => {
    const shop = await stomp("shop");
    const display = await mqttClient(box.ports.mqtt, { username: "shop", password: "pw" });
    await display.subscribe("audit");
    await shop.request("SUBSCRIBE", { id: 1, destination: "Consumer.shop.VirtualTopic.>" });
    await shop.request("SUBSCRIBE", { id: 2, destination: "archive" });
    for (const name of ["topic://VirtualTopic.pay", "other,topic://VirtualTopic.pay", "salaries", "inbox"]) {
      await inside.send(name, "secret");
    }
    // A sender's own list names each of its members, so this one is no copy of payroll's.
    for (const name of ["topic://VirtualTopic.news", "payroll,archive", "topic://audit"])
      await inside.send(name, "open");
    expect([...texts(await shop.take(2)), (await display.receive()).text]).to.eql(["open", "open", "open"]);
    await Promise.all([shop.end(), display.end()]);
    expect([shop.frames, display.packets, inside.holds("archive")]).to.eql([[], [], ["secret", "secret"]]);
  });
});

describe("granted rights", () => {
  let box;
  const start = async (home, etc) => {
    box = await startBroker({ features: ["broker-stomp"], connectors: { stomp: "stomp" }, home, etc });
  };
  const shop = () => stompClient(box.ports.stomp, { login: "shop", passcode: "pw" });
  const send = async () => (await shop()).request("SEND", { destination: "payroll" });
  afterEach(() => box.stop());

  it("to the shared dead-letter queue reach only the dead letters of what may be read", async () => {
    await start(undefined, { "users.cfg": `user.shop.password = pw\nuser.shop.read = ${DLQ}, orders\n` });
    const inside = clientOf(box.broker);
    inside.listen("payroll,orders", { each: (delivery) => delivery.reject() });
    for (const [count, name] of ["payroll", "orders"].entries()) {
      await inside.send(name, name);
      await until(() => inside.holds(DLQ).length > count);
    }
    const client = await shop();
    await client.request("SUBSCRIBE", { id: 1, destination: DLQ });
    expect([(await client.next()).text, inside.holds(DLQ)]).to.eql(["orders", ["payroll"]]);
  });

  it("keep the broker closed when the last is deleted, through a restart, until the file says otherwise", async () => {
    const home = temporaryFolder();
    await start(home, { "users.cfg": "user.shop.password = pw\nrole.shops.write = orders\n" });
    await box.exec("jaas:right-delete shops write orders");
    expect((await rejection(send())).message).to.include("ACCESS_DENIED");
    await box.stop();
    await start(home);
    expect((await rejection(send())).message).to.include("ACCESS_DENIED");
    expect(await box.exec("bundle:diag")).to.include("restricted = false");
    writeFileSync(join(home, "etc/users.cfg"), "user.shop.password = pw\nrestricted = false\n");
    await box.container.deploy.sync();
    await send();
  });
});
