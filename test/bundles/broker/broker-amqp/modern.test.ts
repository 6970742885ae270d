import { expect } from "chai";
import rhea from "rhea";
import { rheaClient } from "../../../support/amqp.ts";
import { startBroker } from "../../../support/broker.ts";
import { rejection, until } from "../../../support/index.ts";
import { clientOf, range, redelivery, usage } from "../activemq-broker/support.ts";

describe("AMQP 1.0", () => {
  let box;
  let client;
  let inside;
  const depth = (name) => box.broker.admin.destination({ kind: "queue", name })?.depth;
  before(async () => {
    const xml = redelivery('initialRedeliveryDelay="1" redeliveryDelay="1"') + usage(100, { memoryUsage: "20 mb" });
    box = await startBroker({ features: ["broker-amqp"], connectors: { amqp: "amqp?maxFrameSize=2mb" }, inside: xml });
    inside = clientOf(box.broker);
  });
  after(() => box.stop());
  beforeEach(async () => {
    client = await rheaClient(box.ports.amqp, { username: "anonymous" });
  });
  afterEach(() => client.close());

  it("passes a message on as its sender encoded it, through small frames and a small window", async () => {
    const narrow = await rheaClient(box.ports.amqp, { max_frame_size: 512, session_buffer_size: 100 });
    const sent = {
      durable: true,
      priority: 7,
      message_id: 42,
      correlation_id: Buffer.alloc(16, 7),
      subject: "s",
      reply_to: "r",
      group_id: "g",
      reply_to_group_id: "rg",
      message_annotations: { "x-opt-mine": 1 },
      application_properties: { at: new Date(5), n: 2 ** 40 },
      body: { list: [1, "a"], text: "é".repeat(200_000) },
    };
    const sender = await client.sender("whole");
    await sender.post(sent);
    await sender.post({ body: rhea.message.data_section(Buffer.from("{}")), content_type: "application/json" });
    expect(inside.browse("whole").map(({ body }) => body.kind)).to.eql(["map", "text"]);
    expect(inside.browse("whole")[0]).to.include({ id: "ID:AMQP_ULONG:42", type: "s", priority: 7 });
    const receiver = await narrow.receiver("whole");
    // rhea widens its window in the middle of a message only along with other news.
    await until(() => receiver.add_credit(1) ?? receiver.messages.length === 2);
    expect(await receiver.next()).to.deep.include(sent);
    expect((await receiver.next()).body).to.deep.include({ typecode: 0x75, content: Buffer.from("{}") });
    await narrow.close();
  });

  it("keeps to credit, ends a drain, and browses without taking", async () => {
    await inside.sendAll("credit", range(3));
    const browser = await client.receiver({ address: "credit", distribution_mode: "copy" });
    await until(() => browser.messages.length === 3);
    const receiver = await client.receiver("credit", { credit_window: 0 });
    receiver.add_credit(2);
    await until(() => receiver.messages.length === 2);
    expect(box.broker.admin.destination({ kind: "queue", name: "credit" })).to.include({ depth: 3, inFlight: 2 });
    receiver.add_credit(5);
    receiver.drain_credit();
    await new Promise((resolve) => receiver.once("receiver_drained", resolve));
    expect([receiver.messages.map(({ body }) => body), receiver.credit]).to.eql([range(3), 0]);
  });

  it("browses to a match that lies deep in a queue", async () => {
    await box.exec(
      "activemq:send deep other --transient --count 20000; activemq:send deep wanted --transient --property rank=2",
    );
    const browser = await client.receiver({
      address: "deep",
      distribution_mode: "copy",
      filter: rhea.filter.selector("rank > 1"),
    });
    expect((await browser.next()).body).to.equal("wanted");
  });

  it("keeps a durable subscription with a selector through a detach, and deletes it on a close", async () => {
    const source = { address: "news", capabilities: "topic", durable: 2, filter: rhea.filter.selector("rank > 1") };
    const first = await client.receiver(source, { name: "mine" });
    await client.close();
    for (const rank of [1, 2]) await inside.send("topic://news", `rank ${rank}`, { properties: { rank } });
    client = await rheaClient(box.ports.amqp, { container_id: first.connection.container.id });
    const second = await client.receiver(source, { name: "mine" });
    expect(await second.next()).to.include({ body: "rank 2", to: "topic://news" });
    second.close();
    await until(() => box.broker.admin.subscriptions().length === 0);
  });

  it("answers to a dynamic address through a link without one", async () => {
    const replies = await client.receiver({ dynamic: true });
    const relay = await client.sender({});
    await relay.post({ to: replies.source.address, body: "pong" });
    expect((await replies.next()).body).to.equal("pong");
    expect((await rejection(relay.post({ body: "nowhere" }))).condition).to.equal("amqp:invalid-field");
    replies.close();
    await until(() => replies.is_closed());
    expect((await rejection(relay.post({ to: replies.source.address, body: "late" }))).condition).to.equal(
      "amqp:not-found",
    );
  });

  const refusals = [
    ["released", 8, (delivery) => delivery.release()],
    ["modified", 7, (delivery) => delivery.modified({ delivery_failed: true })],
    ["rejected", 1, (delivery) => delivery.reject({ condition: "shop:bad", description: "No such article." })],
  ];
  for (const [outcome, deliveries, refuse] of refusals) {
    it(`dead-letters a message that is ${outcome} every time, although it is not durable`, async () => {
      const receiver = await client.receiver(outcome);
      receiver.on("message", ({ delivery }) => refuse(delivery));
      await (await client.sender(outcome)).post({ body: outcome });
      await until(() => inside.holds("ActiveMQ.DLQ").includes(outcome));
      expect(receiver.messages).to.have.length(deliveries);
    });
  }

  it("passes 10,000 messages each way on a session that holds one unsettled", async () => {
    const roomy = await rheaClient(box.ports.amqp, { session_buffer_size: 20_000 });
    await inside.send("held", "held");
    await (await roomy.receiver("held")).next();
    const receiver = await roomy.receiver("busy", { autoaccept: true });
    const sender = await roomy.sender("busy");
    await Promise.all(range(10_000).map((body) => sender.post({ body })));
    await until(() => depth("busy") === 0);
    expect([receiver.messages.map(({ body }) => body), depth("held")]).to.eql([range(10_000), 1]);
    await roomy.close();
  });

  it("refuses one link or message with its cause, and goes on", async () => {
    const closing = async (opening) => {
      const link = await opening.catch((error) => ({ error }));
      return (await until(() => link.error)).condition;
    };
    expect(await closing(client.receiver({ address: "a", filter: rhea.filter.selector("a >") }))).to.equal(
      "amqp:invalid-field",
    );
    expect(await closing(client.sender("temp-queue://gone"))).to.equal("amqp:not-found");
    const large = await client.sender("large");
    large.send({ body: Buffer.alloc(3 << 20) });
    expect(await closing(Promise.resolve(large))).to.equal("amqp:link:message-size-exceeded");
    const sender = await client.sender("full");
    const outcomes = await Promise.allSettled(
      range(24).map(() => sender.post({ body: rhea.message.data_section(Buffer.alloc(1 << 20)) })),
    );
    expect(outcomes.at(-1).reason.condition).to.equal("amqp:resource-limit-exceeded");
    expect(await box.broker.admin.purge("full")).to.equal(
      outcomes.filter(({ status }) => status === "fulfilled").length,
    );
    await sender.post({ body: "room again" });
  });
});
