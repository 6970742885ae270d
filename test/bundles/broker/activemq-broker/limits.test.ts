import { expect } from "chai";
import { Core } from "../../../../bundles/broker/activemq-broker/core/core.ts";
import { DEFAULT_SETTINGS } from "../../../../bundles/broker/activemq-broker/core/settings.ts";
import { rejection, temporaryFolder, until } from "../../../support/index.ts";
import { openJournal, smallDevice } from "../../platform/journal/support.ts";
import {
  brokerXml,
  clientOf,
  confirmed,
  message,
  policies,
  range,
  startBroker,
  stopBrokers,
  usage,
} from "./support.ts";

const ack = (delivery) => delivery.ack();
const padded = (count, size) => range(count).map((text) => text.padEnd(size));

describe("the broker's limits", () => {
  afterEach(stopBrokers);

  for (const [limit, persistent] of [
    ["memoryUsage", false],
    ["storeUsage", true],
  ]) {
    it(`slow a producer at ${limit}, say so, and let it go on once consumers make room`, async () => {
      const b = await startBroker(brokerXml(usage(600_000, { [limit]: "1 mb" })));
      const events = [];
      const producer = b.client({
        onBlocked: (reason) => events.push(reason),
        onWritable: () => events.push("writable"),
      });
      const sent = producer.sendAll("q", padded(40, 100_000), { persistent });
      expect(producer.connection.send(message("q", "last", { persistent }))).to.equal(false);
      await b.idle();
      expect([b.info("q").depth, events.length]).to.eql([10, 1]);
      expect(events[0]).to.include(limit);
      expect(await b.box.exec("bundle:diag")).to.include("Sends are waiting");
      expect(await b.listen("q", { each: ack }).got(41)).to.eql([...range(40), "last"]);
      await sent;
      expect(events.slice(1)).to.have.members([undefined, "writable"]);
      expect(await b.box.exec("bundle:diag")).to.equal("");
    });

    it(`refuse a send that has waited at ${limit}, until the limit is raised live`, async () => {
      const b = await startBroker(brokerXml(usage(30, { [limit]: "1 mb" })));
      await b.sendAll("q", padded(10, 100_000), { persistent });
      expect((await rejection(b.send("q", "x".repeat(100_000), { persistent }))).code).to.equal("BROKER_FULL");
      await b.edit(brokerXml(usage(30, { [limit]: "2 mb" })));
      expect(await b.send("q", "x".repeat(100_000), { persistent })).to.equal(1);
    });
  }

  it("tell a refusal that is final from one for want of room, through transactions too, and fail no other send", async () => {
    const b = await startBroker(brokerXml(usage(1, { storeUsage: "2 mb", memoryUsage: "1 mb" })));
    const { connection, send } = b.client({
      independentSends: true,
      authorise: (_right, { name }) => name !== "secret",
    });
    b.broker.admin.declareQueue("short", { maxLength: 2, maxBytes: 100 });
    await b.sendAll("short", range(2));
    await b.sendAll("full", padded(10, 100_000), { persistent: false });
    const inTransaction = async (...sent) => {
      const transaction = connection.begin();
      try {
        transaction.send(message(...sent));
        await confirmed((done) => transaction.commit(done));
      } finally {
        transaction.rollback();
      }
    };
    const cases = [
      ["MESSAGE_TOO_LARGE", true, "q", "x".repeat(3_000_000)],
      ["MESSAGE_TOO_LARGE", true, "q", "x".repeat(1_500_000), { persistent: false }],
      ["MESSAGE_TOO_LARGE", true, "short", "x".repeat(101)],
      ["ACCESS_DENIED", true, "secret", "x"],
      ["DESTINATION_INVALID", true, "orders.>", "x"],
      ["BROKER_FULL", undefined, "short", "x"],
      ["BROKER_FULL", undefined, "full", "x".repeat(100_000), { persistent: false }],
    ];
    for (const sender of [send, inTransaction]) {
      for (const [code, permanent, ...sent] of cases) {
        const [refusal] = await Promise.all([rejection(sender(...sent)), sender("other", "fine")]);
        expect([refusal.code, refusal.permanent]).to.eql([code, permanent]);
      }
    }
    expect(b.info("other").depth).to.equal(2 * cases.length);
  });

  it("let a transaction move a message, and a reply through, while the limits are reached", async () => {
    const b = await startBroker(brokerXml(usage(1, { storeUsage: "1 mb", memoryUsage: "1 mb" })));
    const body = "x".repeat(100_000);
    await Promise.allSettled(
      [true, false].map((persistent) => b.sendAll(`full.${persistent}`, Array(12).fill(body), { persistent })),
    );
    const replies = b.listen("replies");
    await b.send("replies", body, { persistent: false });
    await replies.got(1);
    await b.broker.admin.purge("full.false");
    const transaction = b.connection.begin();
    b.listen("full.true", { prefetch: 0 }).consumer.pull().ack(transaction);
    transaction.send(message("next", body));
    await confirmed((done) => transaction.commit(done));
    expect(b.info("next").depth).to.equal(1);
  });

  it("refuse on a full disk, let consumers drain, and take messages again with no restart", async () => {
    const folder = temporaryFolder();
    const { journal } = openJournal(folder, {
      device: smallDevice(folder, 300_000),
      segmentBytes: 64_000,
      reserveBytes: 32_000,
    });
    const settings = { ...DEFAULT_SETTINGS, limits: { ...DEFAULT_SETTINGS.limits, sendTimeout: 50 } };
    const core = new Core(journal.open("broker"), settings, { log: { warn() {}, error: expect.fail }, blocked() {} });
    const client = clientOf(core);
    const outcomes = await Promise.allSettled(padded(100, 5000).map((text) => client.send("q", text)));
    const taken = outcomes.filter(({ status }) => status === "fulfilled").length;
    expect(taken).to.be.within(40, 55);
    expect(outcomes[taken].reason.message).to.include("the disk is full");
    expect(await client.listen("q", { each: ack }).got(taken)).to.eql(range(taken));
    await until(() => client.sendAll("other", padded(1, 150_000)));
    await core.close();
    await journal.close();
  });

  it("let one frozen subscriber of twenty hold up nobody, in bounded memory, and lose nothing", async () => {
    const b = await startBroker();
    const [frozen, ...healthy] = range(20).map(() => b.listen("topic://t", { autoAck: true }));
    frozen.consumer.pause();
    for (const text of padded(400, 50_000)) await b.send("topic://t", text, { persistent: false });
    for (const listener of healthy) expect(await listener.got(400)).to.eql(range(400));
    expect(b.broker.admin.usage().memoryBytes).to.be.below(5e6);
    frozen.consumer.resume();
    expect(await frozen.got(400)).to.eql(range(400));
    expect(b.broker.admin.usage()).to.include({ memoryBytes: 0, temporaryBytes: 0 });
  });

  it("keep no large body in memory for a client that has yet to settle it, and still dead-letter it whole", async () => {
    const b = await startBroker();
    const texts = padded(3, 100_000);
    await b.sendAll("q", texts);
    const handed = [];
    const { deliveries, got } = b
      .client({ remoteAddress: "127.0.0.1:1" })
      .listen("q", { each: ({ message }) => handed.push(message) });
    expect(await got(3)).to.eql(range(3));
    deliveries.forEach(({ message }, index) => expect(message).not.to.equal(handed[index]));
    deliveries[1].reject();
    await b.idle();
    expect(b.browse("ActiveMQ.DLQ").map(({ body }) => String(body.data))).to.eql([texts[1]]);
  });

  it("drop and count a frozen subscriber's oldest messages past tempUsage or its policy's limit", async () => {
    const few =
      '<policyEntry topic="few"><pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit="3"/></pendingMessageLimitStrategy></policyEntry>';
    const b = await startBroker(brokerXml(usage(1, { tempUsage: "1 mb" }) + policies(few)));
    const listeners = ["few", "many"].map((name) => b.listen(`topic://${name}`, { credit: 0 }));
    await b.sendAll("topic://few,topic://many", padded(200, 50_000), { persistent: false });
    const { depth, discarded } = b.info("topic://many");
    expect([depth + discarded, depth * 50_000 < 5.5e6]).to.eql([200, true]);
    for (const { consumer } of listeners) consumer.setCredit(Infinity);
    expect([await listeners[0].got(3), await listeners[1].got(depth)]).to.eql([range(3, 197), range(depth, discarded)]);
    expect(await b.box.exec("log:display")).to.include("is too slow");
  });
});
