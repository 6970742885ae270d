import { expect } from "chai";
import { queue } from "../../../../bundles/libraries/messages/destination.ts";
import { createMessage } from "../../../../bundles/libraries/messages/message.ts";
import { rejection, until } from "../../../support/index.ts";
import {
  brokerXml,
  confirmed,
  message,
  policies,
  range,
  startBroker,
  stopBrokers,
  textOf,
  virtual,
} from "./support.ts";

const ack = (delivery) => delivery.ack();

describe("the broker's queues", () => {
  afterEach(stopBrokers);

  it("keep persistent messages over a restart, in order and marked if they were delivered", async () => {
    let b = await startBroker();
    await Promise.all([b.sendAll("q", range(4)), b.send("q", "gone", { persistent: false })]);
    const first = b.listen("q", { prefetch: 2 });
    await first.got(2);
    first.consumer.pause();
    first.deliveries[0].ack();
    b = await b.restart();
    const second = b.listen("q");
    expect(await second.got(3)).to.eql(["1", "2", "3"]);
    expect(second.deliveries.map(({ redelivered, count }) => [redelivered, count])).to.eql([
      [true, 1],
      [false, 1],
      [false, 1],
    ]);
    expect(second.deliveries[0].key).to.equal(first.deliveries[1].key);
  });

  it("count the bytes of their bodies, also of a long backlog after a restart", async () => {
    let b = await startBroker();
    const bytes = () => b.broker.admin.destinations().find(({ name }) => name === "q").bytes;
    await Promise.all([
      b.sendAll("q", Array(5000).fill("thé"), { properties: { shop: "north" } }),
      b.send("q", "gone", { persistent: false }),
    ]);
    expect(bytes()).to.equal(20_004);
    b = await b.restart();
    // Ids get longer as they count up, and the estimate takes that for body.
    expect(bytes()).to.be.within(20_000, 24_000);
    const listener = b.listen("q", { each: ack });
    await listener.got(5000);
    listener.consumer.close();
    await b.idle();
    expect(bytes()).to.equal(0);
    await b.sendAll("q", ["a", "bc"]);
    b = await b.restart();
    expect(bytes()).to.equal(3);
  });

  it("confirm and deliver one producer's messages in order, persistent, not, or refused", async () => {
    const b = await startBroker();
    const listener = b.listen("q");
    const answers = [];
    for (const text of range(6))
      b.connection.send(message(text === "3" ? "q.*" : "q", text, { persistent: Number(text) % 2 === 0 }), (error) =>
        answers.push(error?.code ?? text),
      );
    expect(await listener.got(5)).to.eql(["0", "1", "2", "4", "5"]);
    expect(answers).to.eql(["0", "1", "2", "DESTINATION_INVALID", "4", "5"]);
  });

  it("serve consumers in turn, higher priorities first, within prefetch and credit", async () => {
    const b = await startBroker();
    const low = b.listen("q", { priority: -1, credit: 1 });
    const one = b.listen("q", { prefetch: 2 });
    const two = b.listen("q", { prefetch: 2 });
    await b.sendAll("q", range(9));
    await b.idle();
    expect([one, two, low].map((each) => each.texts())).to.eql([["0", "2"], ["1", "3"], ["4"]]);
    one.consumer.ackThrough(one.deliveries[1]);
    expect(await one.got(4)).to.eql(["0", "2", "5", "6"]);
    two.deliveries[0].hold();
    expect(await two.got(3)).to.eql(["1", "3", "7"]);
    expect(textOf(low.consumer.pull().message)).to.equal("8");
    expect(low.consumer.pull()).to.equal(undefined);
    expect(b.info("q")).to.include({ depth: 7, inFlight: 7, consumers: 3, enqueued: 9, dequeued: 2 });
  });

  it("find a selector's match at any depth, and leave the rest in order", async () => {
    const b = await startBroker();
    await b.sendAll("q", range(20_000));
    await b.send("q", "needle", { properties: { kind: "needle" } });
    let idle = false;
    const picky = b.listen("q", {
      selector: "kind = 'needle'",
      each: ack,
      onIdle: () => {
        idle = true;
      },
    });
    await until(() => idle);
    expect(picky.texts()).to.eql(["needle"]);
    expect(await b.listen("q", { each: ack }).got(20_000)).to.eql(range(20_000));
  });

  it("keep the order, priorities and expirations of a long backlog of mixed messages", async () => {
    const b = await startBroker();
    const soon = Date.now() + 300;
    await Promise.all(
      range(12_000).map((text, n) =>
        b.send("q", text, {
          persistent: n % 7 > 0,
          priority: n === 11_998 ? 9 : 4,
          expiration: n % 1000 === 999 ? soon : 0,
        }),
      ),
    );
    await until(() => b.info("q").expired === 12);
    await b.edit(brokerXml(policies('<policyEntry queue="q" prioritizedMessages="true"/>')));
    const rest = range(12_000).filter((_, n) => n % 1000 !== 999 && n !== 11_998);
    expect(await b.listen("q", { each: ack }).got(11_988)).to.eql(["11998", ...rest]);
    expect(b.broker.admin.usage().memoryBytes).to.equal(0);
  });

  it("let timers run while a long backlog drains", async () => {
    const b = await startBroker();
    await b.sendAll("q", range(10_000), { persistent: false });
    const listener = b.listen("q", { prefetch: 1, each: ack });
    await new Promise(setImmediate);
    expect(listener.deliveries.length).to.be.below(10_000);
    await listener.got(10_000);
  });

  it("order by priority once the policy says so", async () => {
    const b = await startBroker();
    for (const [text, priority] of [
      ["a", 1],
      ["b", 9],
      ["c", 4],
      ["d", 9],
    ])
      await b.send("q", text, { priority });
    expect(b.holds("q")).to.eql(["a", "b", "c", "d"]);
    await b.edit(brokerXml(policies('<policyEntry queue=">"/><policyEntry queue="q" prioritizedMessages="true"/>')));
    expect(b.holds("q")).to.eql(["b", "d", "c", "a"]);
    expect(await (await b.restart()).listen("q").got(4)).to.eql(["b", "d", "c", "a"]);
  });

  it("give each group to one consumer, until it leaves or the group is closed", async () => {
    const b = await startBroker();
    const one = b.listen("q", { prefetch: 1 });
    const two = b.listen("q", { each: ack });
    for (const text of ["a1", "b1", "a2", "b2", "a3"]) await b.send("q", text, { groupId: text[0] });
    await b.idle();
    expect([one.texts(), two.texts()]).to.eql([["a1"], ["b1", "b2"]]);
    one.consumer.close();
    expect(await two.got(5)).to.eql(["b1", "b2", "a1", "a2", "a3"]);
    expect(two.deliveries.map(({ firstOfGroup }) => firstOfGroup)).to.eql([true, false, true, false, false]);
    const three = b.listen("q", { priority: 1 });
    await b.send("q", "a4", { groupId: "a", groupSequence: -1 });
    await b.send("q", "a5", { groupId: "a" });
    expect(await three.got(1)).to.eql(["a5"]);
  });

  it("give all to the exclusive consumer, and then to its heir", async () => {
    const b = await startBroker();
    const plain = b.listen("q");
    const first = b.listen("q", { exclusive: true });
    const heir = b.listen("q", { exclusive: true });
    await b.sendAll("q", range(3));
    await first.got(3);
    first.deliveries[0].ack();
    first.consumer.close();
    expect(await heir.got(2)).to.eql(["1", "2"]);
    expect(plain.texts()).to.eql([]);
  });

  it("read wildcards, queues made later included, and composites", async () => {
    const b = await startBroker();
    await b.send("A", "root");
    const all = b.listen("A.>");
    const mixed = b.listen("B,topic://C");
    await b.send("A.B.C", "deep");
    expect(await b.send("B,topic://C,D", "copy")).to.equal(3);
    expect(await all.got(2)).to.eql(["root", "deep"]);
    expect(await mixed.got(2)).to.eql(["copy", "copy"]);
    expect(b.browse("D")[0].originalDestination.name).to.equal("B,topic://C,D");
  });

  it("forward through configured composites, cycles included", async () => {
    const b = await startBroker(
      brokerXml(
        virtual(`
      <compositeQueue name="in"><forwardTo><queue physicalName="all"/><filteredDestination queue="big" selector="n > 5"/></forwardTo></compositeQueue>
      <compositeQueue name="big" forwardOnly="false"><forwardTo><queue physicalName="big.audit"/></forwardTo></compositeQueue>
      <compositeQueue name="loop"><forwardTo><queue physicalName="loop"/></forwardTo></compositeQueue>`),
      ),
    );
    for (const n of [1, 9]) await b.send("in", String(n), { properties: { n } });
    await b.send("loop", "x");
    expect(["in", "all", "big", "big.audit", "loop"].map(b.holds)).to.eql([[], ["1", "9"], ["9"], ["9"], ["x"]]);
  });

  it("apply a transaction's sends and acks together, or not at all", async () => {
    const b = await startBroker();
    await b.sendAll("in", range(2));
    const listener = b.listen("in");
    await listener.got(2);
    const work = () => {
      const transaction = b.connection.begin();
      listener.consumer.ackThrough(listener.deliveries[1], transaction);
      transaction.send(message("out", "x"));
      return transaction;
    };
    work().rollback();
    expect(listener.consumer.unsettled()).to.eql(listener.deliveries);
    const transaction = work();
    await b.idle();
    expect([b.holds("in"), b.holds("out")]).to.eql([["0", "1"], []]);
    await confirmed((done) => transaction.commit(done));
    expect([b.holds("in"), b.holds("out")]).to.eql([[], ["x"]]);
    expect(() => transaction.send(message("out", "y"))).to.throw("has ended");
  });

  it("refuse a whole transaction when one of its messages cannot be stored", async () => {
    const b = await startBroker();
    const transaction = b.connection.begin();
    transaction.send(message("out", "fine"));
    transaction.send(createMessage(queue("out"), { kind: "value", data: { callback() {} } }));
    expect((await rejection(confirmed((done) => transaction.commit(done)))).code).to.equal("MESSAGE_INVALID");
    expect(b.holds("out")).to.eql([]);
  });

  it("end temporary ones with their connection, which alone may read them", async () => {
    const b = await startBroker();
    const events = [];
    b.broker.watchTemporaries(({ name }, exists) => events.push([name, exists]));
    const owner = b.client();
    owner.connection.createTemporary("temp-queue", "t");
    const replies = owner.listen("temp-queue://t");
    expect(() => b.listen("temp-queue://t")).to.throw("Only the connection that made");
    await b.send("temp-queue://t", "reply");
    expect(await replies.got(1)).to.eql(["reply"]);
    owner.connection.close();
    expect((await rejection(b.send("temp-queue://t", "late"))).code).to.equal("DESTINATION_UNKNOWN");
    expect(events).to.eql([
      ["t", true],
      ["t", false],
    ]);
    expect(b.broker.admin.usage().memoryBytes).to.equal(0);
  });

  it("ask for rights on each member, and give a client id to one connection", async () => {
    const b = await startBroker();
    const closed = [];
    const guest = b.client({
      clientId: "c",
      user: "guest",
      authorise: (_right, { name }) => name === "open",
      onClosed: ({ code }) => closed.push(code),
    });
    expect((await rejection(guest.send("open,secret", "x"))).message).to.equal(
      'The user "guest" may not write to queue://secret.',
    );
    for (const action of [() => guest.listen(">"), () => guest.browse("secret")])
      expect(action).to.throw("may not read");
    expect(b.broker.admin.destinations()).to.eql([]);
    expect(() => b.client({ clientId: "c" })).to.throw("is in use");
    b.client({ clientId: "c", takeOver: true });
    expect(closed).to.eql(["CLIENT_ID_IN_USE"]);
  });

  it("keep their own settings: a lifetime, a length and a dead-letter target", async () => {
    let b = await startBroker();
    b.broker.admin.declareQueue("ring", { maxLength: 2, overflow: "drop-oldest", deadLetter: queue("spill") });
    b.broker.admin.declareQueue("strict", { maxLength: 1 });
    b.broker.admin.declareQueue("brief", { ttl: 1, deadLetter: queue("late") });
    b.broker.admin.declareQueue("passing", { durable: false });
    b = await b.restart();
    await b.sendAll("ring", range(4));
    await b.send("brief", "x");
    expect((await rejection(b.sendAll("strict", range(2)))).code).to.equal("BROKER_FULL");
    await until(() => b.holds("late").length === 1);
    expect(["ring", "spill", "strict", "brief"].map(b.holds)).to.eql([["2", "3"], ["0", "1"], ["0"], []]);
    expect(b.info("passing")).to.equal(undefined);
  });

  it("tell a consumer that its queue was deleted, and `serai run` what is left", async () => {
    const b = await startBroker();
    const workload = b.box.container.services.get("serai.Workload");
    await b.sendAll("q", range(2));
    let reason;
    const listener = b.listen("q", {
      prefetch: 1,
      onClosed: (problem) => {
        reason = problem;
      },
    });
    await listener.got(1);
    expect([workload.busy(), workload.undelivered()]).to.eql([true, 2]);
    expect(await b.broker.admin.deleteDestination(queue("q"))).to.equal(2);
    expect([reason.code, listener.deliveries[0].ack(), workload.busy(), workload.undelivered()]).to.eql([
      "DESTINATION_UNKNOWN",
      false,
      false,
      0,
    ]);
  });
});
