import { expect } from "chai";
import mqtt from "mqtt";
import { startBroker, startBrokerProcess } from "../../support/broker.ts";
import { until } from "../../support/index.ts";
import { stompClient } from "../../support/stomp.ts";
import { startActiveMq } from "../peers/activemq.ts";
import { startJavaClient } from "./client.ts";

const EVERY_TYPE = [
  "text true true",
  "empty String: null",
  "bytes:00ff7f bytes:",
  "object [1, two]",
  "ActiveMQMessage",
];

/** What a scenario prints. ActiveMQ itself must print the same. */
const SCENARIOS = [
  ["Bodies.everyType false", EVERY_TYPE],
  ["Bodies.everyType true", EVERY_TYPE],
  ["Bodies.headers", ["10 properties", "c-1 order topic://answers queue://headers 7 1 false", "true true true"]],
  ["Settling.modes", ["true []", "true []", "true []", "true []", "true []"]],
  ["Settling.individual", ["[a#2, c#2, d#1]"]],
  ["Settling.recover", ["a#2", "b#2 []"]],
  ["Settling.transactedSend", ["before []", "after [a#1, b#1]", "closed []"]],
  ["Settling.transactedMove", ["[] [a#2#1, b#1#1]"]],
  ["Settling.poison", ["[bad#1, bad#2, bad#3, bad#4, bad#5, bad#6, bad#7]", "bad queue://poison true"]],
  ["Settling.failingListener", ["a#1 a#2 a#3", "[]"]],
  ["Settling.expiry", ["[fresh] [stale]"]],
  [
    "Destinations.requestReply",
    ["[pong] stranger: InvalidDestinationException", "[pong] stranger: InvalidDestinationException", "deleted: true"],
  ],
  ["Destinations.browse", ["true false", "true false", "true false", "30"]],
  ["Destinations.pull", ["nothing nothing", "a b c nothing"]],
  [
    "Destinations.durable",
    ["same id: InvalidClientIDException", "[a, b]", "twice: InvalidDestinationException", "[c]"],
  ],
  ["Destinations.topics", ["[own, foreign] [foreign] selector: InvalidSelectorException"]],
  ["Destinations.composite", ["[queue://wide.a, queue://wide.b, topic://wide.c] [] []"]],
  ["Destinations.exclusive", ["[a, b, c]", "[d]"]],
  ["Destinations.groups", ["[a:a1a2:true:false, b:b1b2:true:false]"]],
  ["Destinations.scheduled", ["later true"]],
  ["Destinations.producerWindow", ["true"]],
  ["Destinations.priorityAndDestroy", ["[a, b] in use: JMSException", "[]"]],
  ["Destinations.blob", ["file:/scans/7.pdf"]],
  ["Destinations.olderVersion", ["[a]"]],
];

const CONFIGURATION = `
  <destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
    <virtualTopic name="MF.PRICE.CHANGE.TP01" prefix="VTCON.*." selectorAware="true"/>
  </virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>
  <destinationPolicy><policyMap><policyEntries><policyEntry topic="recent.>">
    <subscriptionRecoveryPolicy><fixedCountSubscriptionRecoveryPolicy maximumSize="2"/></subscriptionRecoveryPolicy>
  </policyEntry></policyEntries></policyMap></destinationPolicy>`;

describe("ActiveMQ's Java client", () => {
  let java;
  before(async () => {
    java = await startJavaClient();
  });
  after(() => java.kill());

  function runScenarios(url) {
    for (const [line, printed] of SCENARIOS) {
      const [scenario, ...args] = line.split(" ");
      it(line, async () => {
        expect(await java.run(scenario, url(), ...args)).to.deep.equal(printed);
      });
    }
  }

  describe("on ActiveMQ itself", () => {
    let peer;
    before(async () => {
      peer = await startActiveMq();
    });
    after(() => peer.kill());
    runScenarios(() => peer.url);
  });

  describe("on the embedded broker", () => {
    let box;
    const url = () => `tcp://127.0.0.1:${box.ports.tcp}`;
    before(async () => {
      box = await startBroker({
        features: ["broker-openwire", "broker-stomp", "broker-mqtt"],
        connectors: { tcp: "tcp", stomp: "stomp", mqtt: "mqtt" },
        inside: CONFIGURATION,
      });
    });
    after(() => box.stop());
    runScenarios(url);

    it("runs the selector-aware virtual topic example", async () => {
      expect(await java.run("Destinations.virtualTopic", url())).to.deep.equal([
        "[GEN got price 100, GEN got price 200, MKT got price 100]",
        "stranded: []",
      ]);
    });

    it("gives a retroactive consumer the last messages", async () => {
      expect(await java.run("Destinations.retroactive", url())).to.deep.equal(["[b, c]"]);
    });

    it("counts the client's own redeliveries, and not what was only prefetched", async () => {
      expect(await java.run("Settling.countAcrossConsumers", url())).to.deep.equal([
        "a#1",
        "a#2",
        "a#3",
        "a#4",
        "[a#5, b#1]",
      ]);
    });

    it("ends a message that the client would retry for ever", async () => {
      expect(await java.run("Settling.endlessRefusal", url())).to.deep.equal([
        "[bad#1, bad#2, bad#3, bad#4, bad#5, bad#6, bad#7, good#1] [bad]",
      ]);
    });

    it("keeps an idle connection alive", async () => {
      expect(await java.run("Destinations.keepAlive", url())).to.deep.equal(["nothing", "[awake]"]);
    });

    it("refuses XA by name", async () => {
      expect((await java.run("Destinations.xa", url())).join()).to.include("does not support XA transactions");
    });

    it("gets text and bytes from STOMP and MQTT", async () => {
      const listening = java.run("Bodies.listen", url(), "topic://mixed.in,unused", 4, "lane", "content-type");
      await until(() => java.lines.includes("ready"));
      const stomp = await stompClient(box.ports.stomp);
      await stomp.request("SEND", { destination: "/topic/mixed.in", lane: 3 }, "größe 🐪");
      await stomp.request(
        "SEND",
        { destination: "/topic/mixed.in", "content-length": 5, "content-type": "application/json" },
        '"€"',
      );
      await stomp.request("SEND", { destination: "/topic/mixed.in", "content-length": 3 }, "a\0b");
      await stomp.end();
      const device = await mqtt.connectAsync(`mqtt://127.0.0.1:${box.ports.mqtt}`);
      await device.publishAsync("mixed/in", Buffer.of(1, 255), { qos: 1 });
      await device.endAsync();
      expect(await listening).to.deep.equal([
        "ready",
        "text:größe 🐪 String:3 null",
        'text:"€" null String:application/json',
        "bytes:610062 null null",
        "bytes:01ff null null",
      ]);
    });

    it("sends compressed text, bytes and a map to STOMP and MQTT", async () => {
      const stomp = await stompClient(box.ports.stomp);
      await stomp.request("SUBSCRIBE", { id: 1, destination: "/topic/mixed.out" });
      const device = await mqtt.connectAsync(`mqtt://127.0.0.1:${box.ports.mqtt}`);
      const payloads = [];
      await device
        .on("message", (_topic, payload) => payloads.push(String(payload)))
        .subscribeAsync("mixed/out", { qos: 1 });
      await java.run("Bodies.speak", url(), "topic://mixed.out,unused");
      const bodies = ["größe 🐪", "a\0b", '{"quantity":7}'];
      expect((await stomp.take(3)).map(({ text, headers }) => [text, headers.lane])).to.deep.equal(
        bodies.map((body) => [body, "3"]),
      );
      await until(() => payloads.length === 3);
      expect(payloads).to.deep.equal(bodies);
      await Promise.all([stomp.end(), device.endAsync()]);
    });
  });

  it("is told when the store is full, and goes on once it has drained", async () => {
    const inside =
      '<systemUsage><systemUsage sendFailIfNoSpaceAfterTimeout="500"><storeUsage><storeUsage limit="1 mb"/></storeUsage></systemUsage></systemUsage>';
    const box = await startBroker({ features: ["broker-openwire"], connectors: { tcp: "tcp" }, inside });
    const printed = await java.run("Settling.full", `tcp://127.0.0.1:${box.ports.tcp}`).finally(box.stop);
    expect(printed).to.deep.equal(["ResourceAllocationException TransactionRolledBackException", "true", "[]"]);
  });

  it("is held to its account and rights", async () => {
    const inside = `<plugins>
      <simpleAuthenticationPlugin><users><authenticationUser username="ann" password="secret-1" groups="sales"/></users></simpleAuthenticationPlugin>
      <authorizationPlugin><map><authorizationMap><authorizationEntries>
        <authorizationEntry queue="sales.>" read="sales" write="sales" admin="sales"/>
      </authorizationEntries></authorizationMap></map></authorizationPlugin>
    </plugins>`;
    const box = await startBroker({ features: ["broker-openwire"], connectors: { tcp: "tcp" }, inside });
    const login = async (...args) =>
      (await java.run("Destinations.login", `tcp://127.0.0.1:${box.ports.tcp}`, ...args))[0];
    try {
      expect([
        await login("ann", "secret-1", "sales.new"),
        await login("ann", "secret-1", "payroll"),
        await login("ann", "wrong", "sales.new"),
      ]).to.deep.equal(["accepted", "JMSSecurityException", "JMSSecurityException"]);
    } finally {
      await box.stop();
    }
  });

  describe("with a failover: URL, while the broker is killed", () => {
    let server;
    const url = () => `failover:(tcp://127.0.0.1:${server.ports.tcp})?maxReconnectDelay=100`;
    const crash = async () => {
      await server.stop("SIGKILL");
      await server.start();
    };
    before(async () => {
      server = await startBrokerProcess({ features: ["broker-openwire"], connectors: { tcp: "tcp" } });
    });
    after(() => server.stop());

    it("loses and repeats no send, and applies no half of a transaction", async () => {
      const running = java.run("Crashes.sendThroughout", url());
      for (let round = 0; round < 8; round++) {
        const seen = java.lines.length;
        await until(() => java.lines.length > seen, "more sends", 60_000);
        await crash();
      }
      java.write("stop");
      expect((await running).slice(-2)).to.deep.equal([
        "singles once and in order: true",
        "commits kept: true parts: [3]",
      ]);
    });

    it("moves each message once when cut off in mid-transaction", async () => {
      const running = java.run("Crashes.moveThroughout", url());
      for (let round = 1; round <= 3; round++) {
        await until(() => java.lines.length === round, "an open transaction", 60_000);
        await crash();
        java.write("go on");
      }
      expect((await running).at(-1)).to.equal("300 300");
    });
  });
});
