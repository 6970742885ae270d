import { expect } from "chai";
import { amqpClient } from "../../../support/amqp.ts";
import { startBroker } from "../../../support/broker.ts";
import { makeCertificate } from "../../../support/certificates.ts";
import { rejection, until } from "../../../support/index.ts";
import { clientOf, redelivery, usage } from "../activemq-broker/support.ts";
import { behavesLikeRabbitMq } from "./like-rabbitmq.ts";

describe("AMQP 0-9-1", () => {
  let box;
  before(async () => {
    box = await startBroker({
      features: ["broker-amqp"],
      connectors: { amqp: "amqp?virtualHosts=shop" },
      inside: redelivery('initialRedeliveryDelay="1" redeliveryDelay="1"'),
    });
  });
  after(() => box.stop());

  describe("as RabbitMQ", () => behavesLikeRabbitMq(() => box.ports.amqp));

  describe("with the rest of the broker", () => {
    let client;
    let inside;
    beforeEach(async () => {
      client = await amqpClient(box.ports.amqp);
      inside = clientOf(box.broker);
    });
    afterEach(() => client.close());

    it("shares topics through amq.topic, in both directions", async () => {
      const { queue } = await client.channel.assertQueue("", { exclusive: true });
      await client.channel.bindQueue(queue, "amq.topic", "#.eu");
      const listener = inside.listen("topic://prices.>");
      await inside.send("topic://prices.tea.eu", "from inside");
      await client.publish("amq.topic", "prices.tea.eu", "from outside");
      expect(await listener.got(2)).to.eql(["from inside", "from outside"]);
      expect((await client.next(queue)).fields).to.include({ exchange: "amq.topic", routingKey: "prices.tea.eu" });
      expect(await client.drain(queue)).to.eql(["from outside"]);
    });

    it("gets a route's value as JSON with every digit of its numbers", async () => {
      await box.deploy(
        "exact.xml",
        '<route xmlns="http://camel.apache.org/schema/spring"><from uri="jms:exact.in"/><unmarshal><json/></unmarshal><to uri="jms:exact.out"/></route>',
      );
      await client.channel.assertQueue("exact.out");
      for (const json of [
        '{"id":9007199254740993}',
        '{"id":12345678901234567890123,"lines":[0.1234567890123456789012,"7"]}',
      ]) {
        await client.publish("", "exact.in", json);
        expect(String((await client.next("exact.out")).content)).to.equal(json);
      }
    });

    it("reads a queue that a route made, and answers to its temporary queue", async () => {
      const replyTo = inside.connection.createTemporary("temp-queue");
      const replies = inside.listen(`temp-queue://${replyTo.name}`);
      await inside.send("asked", "question", { replyTo });
      await client.channel.assertQueue("asked", { durable: false });
      await client.publish("", (await client.next("asked")).properties.replyTo, "answer");
      expect(await replies.got(1)).to.eql(["answer"]);
      expect(box.broker.admin.destination({ kind: "queue", name: "asked" }).settings).to.eql({});
    });

    it("dead-letters a message that is given back for ever, or refused with nowhere to go", async () => {
      await client.channel.assertQueue("poison");
      await client.channel.assertQueue("lost", { deadLetterExchange: "absent" });
      let deliveries = 0;
      await client.channel.consume("poison", (message) => client.channel.nack(message, deliveries++ < 0));
      await client.publish("", "poison", "bad", { appId: "shop" });
      await until(() => inside.holds("ActiveMQ.DLQ").length === 1);
      await client.publish("", "lost", "stray");
      client.channel.reject(await client.next("lost", {}), false);
      const { properties } = await client.next("ActiveMQ.DLQ");
      expect([deliveries, properties.appId]).to.eql([7, "shop"]);
      expect(properties.headers.dlqDeliveryFailureCause).to.match(/failed 7 times/);
      expect(String((await client.next("ActiveMQ.DLQ")).content)).to.equal("stray");
    });

    it("keeps an auto-delete queue's unsettled messages until they are settled", async () => {
      await client.channel.assertQueue("brief", { autoDelete: true });
      await client.publish("", "brief", "a");
      const message = await new Promise((resolve) => {
        client.channel.consume("brief", resolve, { consumerTag: "one" });
      });
      await client.channel.cancel("one");
      await client.channel.checkQueue("brief");
      client.channel.ack(message);
      await until(() => !box.broker.admin.destination({ kind: "queue", name: "brief" }));
    });

    it("stops sending to a consumer that reads nothing, and goes on when it reads again", async () => {
      const texts = Array.from({ length: 400 }, (_, index) => String(index).padEnd(100_000));
      const { stream } = client.model.connection;
      const received = [];
      const depth = () => box.broker.admin.destination({ kind: "queue", name: "slow" }).depth;
      await client.channel.assertQueue("slow");
      await client.channel.consume("slow", ({ content }) => received.push(String(content)), { noAck: true });
      const readers = stream.listeners("readable");
      stream.removeAllListeners("readable").pause();
      await inside.sendAll("slow", texts);
      await inside.send("elsewhere", "a turn later");
      expect(depth()).to.be.above(100);
      for (const reader of readers) stream.on("readable", reader);
      await until(() => received.length === texts.length);
      expect(received.map(Number)).to.eql(texts.map(Number));
    });

    it("refuses a virtual host that is not listed, rather than mix it with the one", async () => {
      await (await amqpClient(`amqp://127.0.0.1:${box.ports.amqp}/shop`)).close();
      await rejection(amqpClient(`amqp://127.0.0.1:${box.ports.amqp}/tenant`));
    });
  });
});

describe("AMQP 0-9-1 in a broker of its own", () => {
  let box;
  const start = async (options) => {
    box = await startBroker({ features: ["broker-amqp"], connectors: { amqp: "amqp" }, ...options });
    return box;
  };
  afterEach(() => box.stop());

  for (const [limit, persistent] of [
    ["memoryUsage", false],
    ["storeUsage", true],
  ]) {
    it(`announces the ${limit} limit, answers every send, and resumes when a consumer drains`, async () => {
      await start({ inside: usage(200, { [limit]: "200 kb" }) });
      const client = await amqpClient(box.ports.amqp);
      const notices = [];
      client.model.on("blocked", (reason) => notices.push(reason)).on("unblocked", () => notices.push("unblocked"));
      await client.channel.assertQueue("full");
      const send = () => client.publish("", "full", Buffer.alloc(20_000), { persistent });
      const outcomes = await Promise.allSettled(Array.from({ length: 20 }, send));
      const confirmed = outcomes.filter(({ status }) => status === "fulfilled").length;
      expect(confirmed).to.be.within(5, 10);
      expect(await client.drain("full")).to.have.length(confirmed);
      await send();
      expect(notices[0]).to.contain(limit);
      expect(notices.at(-1)).to.equal("unblocked");
      await client.close();
    });
  }

  it("goes on with other messages while a nacked one waits", async () => {
    await start({ inside: redelivery('initialRedeliveryDelay="600000" redeliveryDelay="600000"') });
    const client = await amqpClient(box.ports.amqp);
    const seen = [];
    await client.channel.assertQueue("work");
    await client.channel.prefetch(1);
    for (const text of ["a", "b"]) await client.publish("", "work", text);
    await client.channel.consume("work", (message) =>
      client.channel.nack(message, seen.push(String(message.content)) < 0),
    );
    expect(await until(() => seen.length === 2 && seen)).to.eql(["a", "b"]);
    await client.close();
  });

  it("checks passwords and rights, over TLS", async () => {
    const { pem, cert } = makeCertificate();
    const users = [
      "user.shop.password = pw",
      "user.shop.write = topic://orders",
      "user.desk.password = pw",
      "user.desk.read = queue://desk.>, topic://orders",
    ];
    const etc = { "users.cfg": [...users, "user.desk.write = queue://desk.>"].join("\n") };
    await start({
      connectors: { amqp: "amqps" },
      inside: `<sslContext><sslContext keyStore="file:${pem}"/></sslContext>`,
      etc,
    });
    const as = (login) =>
      amqpClient(`amqps://${login}@127.0.0.1:${box.ports.amqp}`, { ca: [cert], servername: "localhost" });
    expect((await rejection(as("guest:guest"))).message).to.match(/403.*password is wrong/);
    const shop = await as("shop:pw");
    const desk = await as("desk:pw");
    await shop.channel.assertExchange("orders", "fanout");
    await desk.channel.assertQueue("desk.in");
    await desk.channel.bindQueue("desk.in", "orders", "");
    await shop.publish("orders", "", "order");
    const denied = [
      [shop, (on) => on.get("desk.in")],
      [shop, (on) => on.sendToQueue("desk.in", Buffer.of())],
      [shop, (on) => on.purgeQueue("desk.in")],
      [shop, (on) => on.deleteExchange("orders")],
      [shop, (on) => on.publish("amq.topic", "secret", Buffer.of())],
      [shop, (on) => on.assertQueue("mine")],
      [desk, (on) => on.bindQueue("desk.in", "amq.topic", "#")],
      [desk, (on) => on.publish("orders", "", Buffer.of())],
      [desk, (on) => on.deleteQueue("desk.in")],
      [desk, (on) => on.assertQueue("desk.out", { deadLetterExchange: "", deadLetterRoutingKey: "payments" })],
    ];
    for (const [client, action] of denied) expect(await client.refusal(action), String(action)).to.equal(403);
    expect(await desk.drain("desk.in")).to.eql(["order"]);
    await Promise.all([shop.close(), desk.close()]);
  });
});
