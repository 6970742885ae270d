import { expect } from "chai";
import { rejection, until } from "../../../support/index.ts";
import { brokerXml, policies, range, redelivery, startBroker, stopBrokers, textOf } from "./support.ts";

const QUICK = brokerXml(redelivery('initialRedeliveryDelay="5"'));
const failing = (bad) => (delivery) =>
  textOf(delivery.message) === bad ? delivery.release({ failed: true, cause: "no good" }) : delivery.ack();
const deadLetters = (b, count, name = "ActiveMQ.DLQ") => until(() => b.browse(name).length >= count && b.browse(name));

describe("redelivery and dead letters", () => {
  afterEach(stopBrokers);

  for (const persistent of [true, false]) {
    it(`deliver a failing ${persistent ? "" : "non-"}persistent message seven times, in a lone consumer's order, then park it`, async () => {
      const b = await startBroker(QUICK);
      await b.sendAll("q", ["a", "bad", "c"], { persistent });
      const listener = b.listen("q", { prefetch: 1, each: failing("bad") });
      expect(await listener.got(9)).to.eql(["a", ...Array(7).fill("bad"), "c"]);
      const [letter] = await deadLetters(b, 1);
      expect(letter.properties.get("dlqDeliveryFailureCause")).to.equal("Delivery failed 7 times: no good");
      expect(letter.originalDestination).to.eql({ kind: "queue", name: "q" });
      expect(b.info("q")).to.include({ depth: 0, deadLettered: 1 });
      expect((await b.restart()).holds("ActiveMQ.DLQ")).to.eql(["bad"]);
    });
  }

  it("keep the count over a restart, and do not count a plain release", async () => {
    let b = await startBroker();
    await b.send("q", "x");
    const { consumer } = b.listen("q", { prefetch: 0 });
    consumer.pull().release({ unseen: true });
    const fresh = consumer.pull();
    expect(fresh).to.include({ redelivered: false, count: 1 });
    fresh.countFailure();
    fresh.release();
    consumer.pull().release({ failed: true, delay: 600_000 });
    expect(consumer.pull()).to.equal(undefined);
    b = await b.restart();
    expect(b.listen("q", { prefetch: 0 }).consumer.pull()).to.include({ redelivered: true, count: 3 });
  });

  it("park a message that keeps killing its consumer, without those prefetched beside it", async () => {
    const b = await startBroker();
    await b.sendAll("q", ["killer", "b", "c"]);
    for (let round = 0; round < 7; round++) {
      const client = b.client();
      expect(await client.listen("q").got(3)).to.eql(["killer", "b", "c"]);
      client.connection.close(true);
    }
    expect((await deadLetters(b, 1)).map(textOf)).to.eql(["killer"]);
    const survivor = b.listen("q");
    expect(await survivor.got(2)).to.eql(["b", "c"]);
    expect(survivor.deliveries.map(({ count }) => count)).to.eql([1, 1]);
  });

  it("let several consumers go on past a waiting message, but not past it in its group", async () => {
    const b = await startBroker(brokerXml(redelivery('initialRedeliveryDelay="600000"')));
    const pair = [0, 1].map(() => b.listen("q", { prefetch: 1, each: failing("a1") }));
    for (const text of ["a1", "a2", "b1"]) await b.send("q", text, { groupId: text[0] });
    await b.idle();
    expect(pair.flatMap((each) => each.texts())).to.have.members(["a1", "b1"]);
    expect(await b.broker.admin.purge("q", { limit: 1 })).to.equal(1);
    await until(() => b.info("q").depth === 0);
  });

  it("count a rolled-back transaction against its messages", async () => {
    const b = await startBroker(QUICK);
    await b.sendAll("q", range(2));
    const listener = b.listen("q");
    await listener.got(2);
    const transaction = b.connection.begin();
    listener.consumer.ackThrough(listener.deliveries[1], transaction);
    transaction.rollback(true);
    expect(await listener.got(4)).to.eql(["0", "1", "0", "1"]);
    expect(listener.deliveries[3].count).to.equal(2);
  });

  it("park expired persistent messages with no consumer present, after a restart too, and count the dropped ones", async () => {
    let b = await startBroker();
    await b.send("later", "x", { expiration: Date.now() + 300 });
    b = await b.restart();
    await Promise.all(
      [true, false].map((persistent) => b.send("q", String(persistent), { persistent, expiration: Date.now() + 20 })),
    );
    const letters = await deadLetters(b, 2);
    await until(() => b.info("q").depth === 0);
    expect(letters.map(textOf)).to.have.members(["x", "true"]);
    expect(letters.map(({ expiration }) => expiration)).to.eql([0, 0]);
    expect(b.info("q")).to.include({ expired: 2, deadLettered: 1, discarded: 1 });
  });

  it("follow the policy's strategy, and never chain dead-letter queues", async () => {
    const b = await startBroker(
      brokerXml(
        policies(`
      <policyEntry queue=">"><deadLetterStrategy><individualDeadLetterStrategy queuePrefix="DLQ."/></deadLetterStrategy></policyEntry>
      <policyEntry queue="junk"><deadLetterStrategy><discarding/></deadLetterStrategy></policyEntry>`),
      ),
    );
    await b.send("q,junk", "x");
    b.listen("q,junk", { each: (delivery) => delivery.reject("unreadable") });
    await deadLetters(b, 1, "DLQ.q");
    b.listen("DLQ.q", { prefetch: 0 }).consumer.pull().reject();
    await b.idle();
    expect(b.broker.admin.destinations().map(({ name, depth }) => [name, depth])).to.eql([
      ["q", 0],
      ["junk", 0],
      ["DLQ.q", 1],
    ]);
  });

  it("retry a dead letter to its own queue or durable subscription only", async () => {
    const b = await startBroker();
    let healthy = false;
    const picky = (delivery) => (healthy ? delivery.ack() : delivery.reject());
    const client = b.client({ clientId: "c" });
    const listeners = [
      b.listen("Consumer.A.VirtualTopic.T", { each: picky }),
      client.listen("topic://VirtualTopic.T", { subscription: { name: "s", durable: true }, each: picky }),
      b.listen("Consumer.B.VirtualTopic.T"),
    ];
    await b.send("topic://VirtualTopic.T", "x", { properties: { n: 1 } });
    await deadLetters(b, 2);
    healthy = true;
    expect(await b.broker.admin.retry("ActiveMQ.DLQ")).to.equal(2);
    await b.idle();
    expect(listeners.map((each) => each.texts())).to.eql([["x", "x"], ["x", "x"], ["x"]]);
    for (const { deliveries } of listeners.slice(0, 2))
      expect({ ...deliveries[1].message, body: 0 }).to.eql({ ...deliveries[0].message, body: 0 });
  });
});

describe("scheduling", () => {
  afterEach(stopBrokers);

  it("delivers by due time, never early, and over a restart", async () => {
    let b = await startBroker();
    const start = Date.now();
    await b.send("q", "far", { properties: { AMQ_SCHEDULED_DELAY: "3600000" } });
    await b.send("q", "second", { deliveryTime: start + 400 });
    await b.send("q", "first", { deliveryTime: start + 399 });
    b = await b.restart();
    const times = [];
    expect(await b.listen("q", { each: () => times.push(Date.now()) }).got(2)).to.eql(["first", "second"]);
    expect(Math.min(...times)).to.be.at.least(start + 399);
    const [job] = b.broker.admin.scheduled();
    expect([textOf(job.message), b.info("q").scheduled]).to.eql(["far", 1]);
    await b.box.exec(`activemq:unschedule ${job.job}`);
    expect((await b.restart()).info("q").scheduled).to.equal(0);
  });

  it("repeats with ids of their own, and runs cron jobs", async () => {
    const b = await startBroker();
    const repeated = b.listen("q");
    const cron = b.listen("topic://t");
    await b.send("q", "x", { properties: { AMQ_SCHEDULED_PERIOD: 10n, AMQ_SCHEDULED_REPEAT: 2, n: 1 } });
    await b.send("topic://t", "tick", { properties: { AMQ_SCHEDULED_CRON: "* * * * * *" } });
    await Promise.all([repeated.got(3), cron.got(1)]);
    expect(new Set(repeated.deliveries.map(({ message }) => message.id)).size).to.equal(3);
    expect([...repeated.deliveries[2].message.properties.keys()]).to.eql(["n", "scheduledJobId"]);
    expect([b.info("q").scheduled, b.info("topic://t").scheduled]).to.eql([0, 1]);
  });

  it("refuses a schedule that makes no sense", async () => {
    const b = await startBroker();
    for (const properties of [
      { AMQ_SCHEDULED_DELAY: "soon" },
      { AMQ_SCHEDULED_DELAY: -1 },
      { AMQ_SCHEDULED_REPEAT: -1 },
      { AMQ_SCHEDULED_CRON: "61 * * * *" },
    ]) {
      const problem = await rejection(b.send("q", "x", { properties }));
      expect([problem.code, problem.message.split(" ")[0]]).to.eql(["MESSAGE_INVALID", Object.keys(properties)[0]]);
    }
  });
});
