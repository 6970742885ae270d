import { expect } from "chai";
import { topic } from "../../../../bundles/libraries/messages/destination.ts";
import { until } from "../../../support/index.ts";
import { brokerXml, policies, range, startBroker, stopBrokers, virtual } from "./support.ts";

const ack = (delivery) => delivery.ack();
const durable = { subscription: { name: "s", durable: true } };

describe("the broker's topics", () => {
  afterEach(stopBrokers);

  it("give each failed copy of a message an id of its own among the dead letters, and the first one back at a retry", async () => {
    const b = await startBroker();
    const [first, second] = ["a", "b"].map((clientId) =>
      b.client({ clientId }).listen("topic://VirtualTopic.t", { subscription: { name: "s", durable: true } }),
    );
    const group = b.listen("Consumer.g.VirtualTopic.t");
    await b.send("topic://VirtualTopic.t", "once", { id: "ID:sent" });
    await b.idle();
    for (const { deliveries } of [first, second, group]) deliveries[0].reject("No.");
    await b.idle();
    const letters = [...b.broker.admin.deadLetters()];
    expect(new Set(letters.map(({ message }) => message.id)).size).to.equal(3);
    expect(letters.map(({ origin, subscription, cause }) => [origin.name, subscription, cause])).to.eql([
      ["VirtualTopic.t", "a/s", "No."],
      ["VirtualTopic.t", "b/s", "No."],
      ["Consumer.g.VirtualTopic.t", undefined, "No."],
    ]);
    await b.box.exec(`activemq:retry --id ${letters[1].message.id}`);
    await b.idle();
    expect([first, second, group].map(({ deliveries }) => deliveries.length)).to.eql([1, 2, 1]);
    expect(second.deliveries[1].message.id).to.equal("ID:sent");
    expect(await b.box.exec("activemq:purge ActiveMQ.DLQ --id ID:sent")).to.include("Purged 2 messages");
  });

  it("copy to each present subscriber whose pattern and selector match", async () => {
    const b = await startBroker();
    await b.send("topic://A", "early");
    const listeners = [["A.>"], ["A.*"], ["*.B.*"], ["A.>", { selector: "n = 2" }], ["A.>", { noLocal: true }]].map(
      ([name, options]) => b.listen(`topic://${name}`, options),
    );
    for (const [n, name] of ["A", "A.B", "A.B.C", "AB"].entries())
      await b.send(`topic://${name}`, name, { properties: { n } });
    await b.client().send("topic://A.x.y.z", "other");
    await b.idle();
    expect(listeners.map((each) => each.texts())).to.eql([
      ["A", "A.B", "A.B.C", "other"],
      ["A.B"],
      ["A.B.C"],
      ["A.B.C"],
      ["other"],
    ]);
  });

  it("collect for durable subscriptions over a restart, storing a body once", async () => {
    let b = await startBroker();
    for (const clientId of range(10)) b.client({ clientId }).listen("topic://t", durable).consumer.close();
    await b.send("topic://t", "body".padEnd(100_000));
    expect(b.broker.admin.usage().storeBytes).to.be.below(110_000);
    for (const clientId of range(10)) {
      if (clientId === "0" || clientId === "5") b = await b.restart();
      const listener = b.client({ clientId }).listen("topic://t", { ...durable, each: ack });
      expect([listener.consumer.resumed, await listener.got(1)]).to.eql([true, ["body"]]);
    }
    expect(b.broker.admin.usage().storeBytes).to.be.below(10_000);
  });

  it("empty a durable subscription whose selector changes, and guard one in use", async () => {
    const b = await startBroker();
    const client = b.client({ clientId: "c" });
    client.listen("topic://t", durable).consumer.close();
    await b.send("topic://t", "old");
    const changed = client.listen("topic://t", { ...durable, selector: "JMSPriority = 4" });
    await b.send("topic://t", "new");
    expect(await changed.got(1)).to.eql(["new"]);
    expect(() => client.listen("topic://t", durable)).to.throw("already has a consumer");
    expect(() => client.connection.unsubscribe("s")).to.throw("still has a consumer");
    expect(() => b.listen("topic://t", durable)).to.throw("needs a connection with a client id");
    changed.consumer.close();
    expect([client.connection.unsubscribe("s"), client.connection.unsubscribe("s")]).to.eql([true, false]);
    expect((await b.restart()).broker.admin.subscriptions()).to.eql([]);
  });

  it("give one copy for overlapping filters, which outlast a restart", async () => {
    let b = await startBroker();
    const { consumer } = b.client({ clientId: "c" }).listen(undefined, durable);
    for (const [data, name] of [">", "a.*", "b"].entries())
      consumer.addFilter({ destination: topic(name), data, hideDollar: true });
    consumer.removeFilter(topic("b"));
    b = await b.restart();
    for (const name of ["$SYS.x", "a.b"]) await b.send(`topic://${name}`, name);
    const listener = b.client({ clientId: "c" }).listen(undefined, durable);
    await b.idle();
    expect(listener.texts()).to.eql(["a.b"]);
    expect(listener.deliveries[0].matchingFilters().map(({ data }) => data)).to.eql([0, 1]);
  });

  it("store thousands of filters once, however often they are asked for again", async () => {
    let b = await startBroker();
    const { consumer } = b.client({ clientId: "c" }).listen(undefined, durable);
    for (const name of [...range(3000), ...range(3000)])
      consumer.addFilter({ destination: topic(name), data: { name } });
    await b.idle();
    expect(b.broker.admin.usage().diskBytes).to.be.below(3000 * 200);
    b = await b.restart();
    const listener = b.client({ clientId: "c" }).listen(undefined, durable);
    await b.send("topic://2999", "x");
    await listener.got(1);
    expect(listener.deliveries[0].matchingFilters().map(({ data }) => data)).to.eql([{ name: "2999" }]);
  });

  it("split a shared subscription among its consumers", async () => {
    const b = await startBroker();
    const pair = [b.client(), b.client()].map((client) =>
      client.listen("topic://t", { subscription: { name: "s", durable: false, shared: true } }),
    );
    await b.sendAll("topic://t", range(4));
    await b.idle();
    expect(pair.map((each) => each.texts())).to.eql([
      ["0", "2"],
      ["1", "3"],
    ]);
    for (const { consumer } of pair) consumer.close();
    expect([b.broker.admin.subscriptions().filter(({ name }) => name), b.broker.admin.usage().memoryBytes]).to.eql([
      [],
      0,
    ]);
  });

  it("retain the last message over a restart, until an empty one clears it", async () => {
    let b = await startBroker();
    for (const [name, text] of [
      ["a", "old"],
      ["a", "new"],
      ["b", "x"],
      ["b", ""],
    ])
      await b.send(`topic://home.${name}`, text, { retain: true, persistent: false });
    b = await b.restart();
    const listener = b.listen(undefined);
    for (const when of ["if-new", "if-new"]) listener.consumer.addFilter({ destination: topic("home.*") }, when);
    await b.send("topic://home.a", "live", { retain: true });
    expect(await listener.got(2)).to.eql(["new", "live"]);
    expect(listener.deliveries.map(({ retained }) => retained)).to.eql([true, false]);
  });

  it("replay to retroactive consumers what each recovery policy keeps", async () => {
    const kinds = {
      count: 'fixedCountSubscriptionRecoveryPolicy maximumSize="2"',
      bytes: 'fixedSizedSubscriptionRecoveryPolicy maximumSize="4000"',
      last: "lastImageSubscriptionRecoveryPolicy",
      long: 'timedSubscriptionRecoveryPolicy recoverDuration="600000"',
      short: 'timedSubscriptionRecoveryPolicy recoverDuration="1"',
      none: "noSubscriptionRecoveryPolicy",
    };
    const entries = Object.entries(kinds).map(
      ([name, kind]) =>
        `<policyEntry topic="${name}"><subscriptionRecoveryPolicy><${kind}/></subscriptionRecoveryPolicy></policyEntry>`,
    );
    const b = await startBroker(brokerXml(policies(entries.join(""))));
    for (const name of Object.keys(kinds))
      await b.sendAll(
        `topic://${name}`,
        range(5).map((text) => text.padEnd(1000)),
      );
    const sent = Date.now();
    await until(() => Date.now() > sent + 2);
    const listeners = [
      ...Object.keys(kinds).map((name) => b.listen(`topic://${name}`, { retroactive: true })),
      b.listen("topic://long"),
    ];
    await b.idle();
    expect(listeners.map((each) => each.texts().join(""))).to.eql(["34", "234", "4", "01234", "", "", ""]);
  });

  it("keep the past by a policy that the retained-message policy wraps", async () => {
    const policy =
      "<retainedMessageSubscriptionRecoveryPolicy><wrapped><lastImageSubscriptionRecoveryPolicy/></wrapped></retainedMessageSubscriptionRecoveryPolicy>";
    const b = await startBroker(
      brokerXml(
        policies(
          `<policyEntry topic="t"><subscriptionRecoveryPolicy>${policy}</subscriptionRecoveryPolicy></policyEntry>`,
        ),
      ),
    );
    await b.sendAll("topic://t", range(3));
    expect(await b.listen("topic://t", { retroactive: true }).got(1)).to.eql(["2"]);
  });

  describe("that are virtual", () => {
    const TOPIC = "PRICE.CHANGE";
    const xml = (aware) =>
      brokerXml(virtual(`<virtualTopic name="${TOPIC}" prefix="VTCON.*." selectorAware="${aware}"/>`));
    const publish = (b) =>
      Promise.all(["100", "200"].map((Market) => b.send(`topic://${TOPIC}`, Market, { properties: { Market } })));
    const visit = (b, group, selector) => b.listen(`VTCON.${group}.${TOPIC}`, { selector }).consumer.close();
    const held = (b) => ["MKT", "GEN"].map((group) => b.holds(`VTCON.${group}.${TOPIC}`));

    it("copy to each existing consumer queue by default, wildcard ones included", async () => {
      const b = await startBroker();
      await b.send("topic://VirtualTopic.Orders", "early");
      const listeners = [
        "Consumer.A.VirtualTopic.Orders",
        "Consumer.B.VirtualTopic.>",
        "topic://VirtualTopic.Orders",
        "Consumer.A.VirtualTopic.Other",
      ].map((name) => b.listen(name));
      await b.send("topic://VirtualTopic.Orders", "x");
      await b.idle();
      expect(listeners.map((each) => each.texts())).to.eql([["x"], ["x"], ["x"], []]);
      expect(listeners[0].deliveries[0].message).to.deep.include({
        destination: { kind: "queue", name: "Consumer.A.VirtualTopic.Orders" },
        originalDestination: topic("VirtualTopic.Orders"),
      });
    });

    it("give one copy under overlapping rules, and follow queues and rules that come and go", async () => {
      const b = await startBroker(brokerXml(virtual('<virtualTopic name="T.>"/><virtualTopic name="T.*"/>')));
      const copies = (topicName) => b.send(`topic://${topicName}`, "x");
      await b.box.exec("activemq:create Consumer.A.T.x; activemq:create Group.A.T.x");
      expect([await copies("T.x"), await copies("T.y")]).to.eql([1, 0]);
      await b.box.exec("activemq:create Consumer.B.T.x");
      expect(await copies("T.x")).to.equal(2);
      await b.box.exec("activemq:delete -f Consumer.A.T.x");
      expect(await copies("T.x")).to.equal(1);
      await b.edit(brokerXml(virtual('<virtualTopic name="T.>" prefix="Group.*."/>')));
      expect([await copies("T.x"), b.holds("Group.A.T.x").length, b.holds("Consumer.B.T.x").length]).to.eql([1, 1, 2]);
    });

    it("take a postfix", async () => {
      const b = await startBroker(brokerXml(virtual('<virtualTopic name="T.>" prefix="" postfix=".for.*"/>')));
      const listener = b.listen("T.x.for.billing");
      await b.send("topic://T.x", "x");
      expect(await listener.got(1)).to.eql(["x"]);
    });

    it("strand what a selector does not match, unless they are selector-aware", async () => {
      const b = await startBroker(xml(false));
      visit(b, "MKT", "Market = '100'");
      visit(b, "GEN");
      await publish(b);
      expect(held(b)).to.eql([
        ["100", "200"],
        ["100", "200"],
      ]);
    });

    it("remember a selector while its consumer is away, through browsing and a restart, until it changes", async () => {
      let b = await startBroker(xml(true));
      visit(b, "MKT", "Market = '100'");
      visit(b, "GEN");
      b = await b.restart();
      expect(held(b)).to.eql([[], []]);
      await b.box.exec(`activemq:browse VTCON.MKT.${TOPIC}`);
      await publish(b);
      expect(held(b)).to.eql([["100"], ["100", "200"]]);
      visit(b, "MKT", "Market = '200'");
      await publish(b);
      expect(held(b)[0]).to.eql(["100", "200"]);
    });

    it("remember each of several consumers' selectors", async () => {
      const b = await startBroker(xml(true));
      const pair = ["100", "200"].map((market) => b.listen(`VTCON.MKT.${TOPIC}`, { selector: `Market = '${market}'` }));
      for (const { consumer } of pair) consumer.close();
      visit(b, "MKT", "Market = '100'");
      await publish(b);
      expect(held(b)[0]).to.eql(["100", "200"]);
    });
  });
});
