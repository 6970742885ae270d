import { expect } from "chai";
import { startBroker } from "../../../support/broker.ts";
import { temporaryFolder, until } from "../../../support/index.ts";
import { mqttClient, mqttSocket } from "../../../support/mqtt.ts";
import { stompClient } from "../../../support/stomp.ts";

describe("MQTT at the store's limit", () => {
  it("refuses with a reason in version 5, disconnects an older client, and takes messages again once there is room", async () => {
    const inside =
      '<systemUsage><systemUsage sendFailIfNoSpaceAfterTimeout="100"><storeUsage><storeUsage limit="1 mb"/></storeUsage></systemUsage></systemUsage>';
    const box = await startBroker({ features: ["broker-mqtt"], connectors: { mqtt: "mqtt" }, inside });
    try {
      const away = () => mqttClient(box.ports.mqtt, { clientId: "away", clean: false });
      const subscriber = await away();
      const newer = await mqttClient(box.ports.mqtt, { protocolVersion: 5 });
      const older = await mqttClient(box.ports.mqtt);
      await subscriber.subscribe("full");
      await subscriber.end();
      const send = async (qos) => (await newer.publish("full", Buffer.alloc(300_000), { qos })).reasonCode;
      expect([await send(1), await send(2), await send(1), await send(1), await send(2)]).to.deep.equal([
        0, 0, 0, 0x97, 0x97,
      ]);
      older.write({ cmd: "publish", topic: "full", payload: Buffer.alloc(300_000), qos: 1, messageId: 1 });
      await older.gone();
      expect(older.packets).to.deep.equal([]);
      const back = await away();
      for (let count = 0; count < 3; count++) await back.receive();
      await until(async () => (await send(2)) === 0);
    } finally {
      await box.stop();
    }
  });
});

describe("MQTT with accounts", () => {
  it("lets another account take over a client id only if it may read that session's topics", async () => {
    const users = ["old", "new", "other"]
      .map((name) => `user.${name}.password = pw\nuser.${name}.read = ${name === "other" ? "b" : "a"}\n`)
      .join("");
    const box = await startBroker({
      features: ["broker-mqtt"],
      connectors: { mqtt: "mqtt" },
      etc: { "users.cfg": users },
    });
    try {
      const as = (username, clean = false) =>
        mqttClient(box.ports.mqtt, { clientId: "meter", clean, username, password: "pw" });
      await (await as("old")).subscribe("a");
      expect([
        (await as("other")).connack.returnCode,
        (await as("other", true)).connack.returnCode,
        (await as("nobody")).connack.returnCode,
      ]).to.deep.equal([5, 5, 4]);
      expect((await as("new")).connack).to.include({ returnCode: 0, sessionPresent: true });
    } finally {
      await box.stop();
    }
  });
});

describe("MQTT", () => {
  let box;
  const setup = {
    features: ["broker-mqtt", "broker-stomp"],
    connectors: { mqtt: "mqtt", small: "mqtt?maxFrameSize=1kb&receiveMaximum=2&maxKeepAlive=60s", stomp: "stomp" },
    etc: { "users.cfg": "role.everyone.deny = topic://vault.secret" },
    home: temporaryFolder(),
  };
  const open = (fields) => mqttClient(box.ports.mqtt, fields);
  const open5 = (fields) => open({ protocolVersion: 5, ...fields });
  async function restart() {
    await box.stop();
    box = await startBroker(setup);
  }
  before(async () => {
    box = await startBroker(setup);
  });
  after(() => box.stop());

  for (const protocolVersion of [3, 4, 5]) {
    it(`delivers at the lower of both QoS in protocol level ${protocolVersion}`, async () => {
      const client = await open({ protocolVersion });
      for (const granted of [0, 1, 2]) {
        expect(await client.subscribe(`q/${protocolVersion}`, granted)).to.equal(granted);
        for (const qos of [0, 1, 2]) {
          await client.publish(`q/${protocolVersion}`, `${qos}`, { qos });
          expect(await client.receive()).to.include({
            text: `${qos}`,
            qos: Math.min(qos, granted),
            retain: false,
            dup: false,
          });
        }
      }
    });
  }

  it("matches wildcards as the standard says", async () => {
    const topics = ["w", "w/", "w/a", "w/a/b", "w/a.b", "w/*", "w/>", "/w", "$w/a", "w/a,b c"];
    const expected = {
      "w/+": ["w/", "w/a", "w/a.b", "w/*", "w/>", "w/a,b c"],
      "w/a/#": ["w/a", "w/a/b"],
      "+/w": ["/w"],
      "+/a": ["w/a"],
      "$w/#": ["$w/a"],
      "w/*": ["w/*"],
    };
    for (const [filter, matching] of Object.entries(expected)) {
      const client = await open();
      await client.subscribe(filter, 0);
      await client.subscribe("last/one/here", 0);
      for (const topic of [...topics, "last/one/here"]) await client.publish(topic, "", { qos: 0 });
      await until(() => client.packets.at(-1).topic === "last/one/here");
      expect(
        client.packets.slice(0, -1).map(({ topic }) => topic),
        filter,
      ).to.deep.equal(matching);
      await client.end();
    }
    expect(await (await open5()).subscribe("a/#/b")).to.equal(0x8f);
  });

  it("sends one message for overlapping filters, with each identifier, and honours No Local", async () => {
    const client = await open5();
    const other = await open5();
    await client.subscribe("o/#", 0, { nl: true }, { subscriptionIdentifier: 1 });
    await client.subscribe("o/+", 1, { nl: true }, { subscriptionIdentifier: 300 });
    await client.publish("o/a", "own");
    await other.publish("o/a", "other's");
    const { text, qos, properties } = await client.receive();
    expect([text, qos, properties.subscriptionIdentifier]).to.deep.equal(["other's", 1, [1, 300]]);
  });

  it("keeps retained messages over a restart, until they are cleared", async () => {
    const publisher = await open();
    await publisher.publish("r/a", "old", { retain: true });
    await publisher.publish("r/a", "new", { retain: true, qos: 0 });
    await publisher.publish("r/b", "gone", { retain: true });
    await publisher.publish("r/b", "", { retain: true });
    await restart();
    const client = await open();
    await client.subscribe("r/+");
    await client.publish("r/c", "live", { retain: true });
    expect(await client.receive()).to.include({ text: "new", retain: true });
    expect(await client.receive()).to.include({ text: "live", retain: false });
  });

  it("keeps a session's messages in order over a restart, and a clean start ends it", async () => {
    const first = await open({ clientId: "keeper", clean: false });
    await first.subscribe("k/a");
    await first.subscribe("k/b");
    await first.end();
    const publisher = await open();
    for (const topic of ["k/a", "k/b", "k/a"]) await publisher.publish(topic, topic);
    await restart();
    const second = await open({ clientId: "keeper", clean: false });
    expect([first.connack.sessionPresent, second.connack.sessionPresent]).to.deep.equal([false, true]);
    for (const text of ["k/a", "k/b", "k/a"]) expect((await second.receive()).text).to.equal(text);
    expect((await open({ clientId: "keeper" })).connack.sessionPresent).to.equal(false);
    await second.gone();
    expect(box.broker.admin.subscriptions().filter(({ clientId }) => clientId === "keeper")).to.deep.equal([]);
  });

  it("delivers QoS 2 exactly once, whichever step a restart interrupts", async () => {
    const both = async () => [
      await open({ clientId: "once-out", clean: false }),
      await open({ clientId: "once-in", clean: false }),
    ];
    const packet = { cmd: "publish", topic: "once", payload: "1", qos: 2, messageId: 9 };
    let [sender, receiver] = await both();
    await receiver.subscribe("once", 2);
    await sender.publish("once", "0", { qos: 2 });
    await receiver.receive();
    sender.write(packet);
    await sender.next("pubrec");
    const { messageId } = await receiver.next();
    await restart();
    [sender, receiver] = await both();
    sender.write({ ...packet, dup: true });
    await sender.next("pubrec");
    expect(await receiver.next()).to.include({ messageId, dup: true });
    receiver.write({ cmd: "pubrec", messageId });
    await receiver.next("pubrel");
    await restart();
    [sender, receiver] = await both();
    receiver.write({ cmd: "pubcomp", messageId: (await receiver.next("pubrel")).messageId });
    sender.write({ cmd: "pubrel", messageId: 9 });
    await sender.next("pubcomp");
    sender.write({ ...packet, payload: "2" });
    expect((await receiver.receive()).text).to.equal("2");
  });

  it("sends a will at a lost connection or silence, not at a goodbye or a quick return", async () => {
    const watcher = await open();
    await watcher.subscribe("wills");
    const will = (payload, properties) => ({ topic: "wills", payload, qos: 1, properties });
    await (await open({ will: will("goodbye") })).end();
    const returning = { clientId: "back", clean: false, properties: { sessionExpiryInterval: 60 } };
    (await open5({ ...returning, will: will("returned", { willDelayInterval: 30 }) })).socket.destroy();
    await (await open5(returning)).end({ properties: { sessionExpiryInterval: 0 } });
    (await open({ will: will("lost") })).socket.destroy();
    expect((await watcher.receive()).text).to.equal("lost");
    await open({ keepalive: 1, will: will("silent") });
    (await open5({ ...returning, will: will("delayed", { willDelayInterval: 1 }) })).socket.destroy();
    expect([(await watcher.receive()).text, (await watcher.receive()).text]).to.have.members(["silent", "delayed"]);
  });

  it("ends a session at its expiry, and tells a client that was taken over", async () => {
    const fields = { clientId: "brief", clean: false, properties: { sessionExpiryInterval: 1 } };
    const first = await open5(fields);
    await first.subscribe("brief");
    const second = await open5(fields);
    expect([(await first.next("disconnect")).reasonCode, second.connack.sessionPresent]).to.deep.equal([0x8e, true]);
    await second.end();
    await until(() => !box.broker.admin.subscriptions().some(({ clientId }) => clientId === "brief"));
    expect((await open5(fields)).connack.sessionPresent).to.equal(false);
  });

  it("splits a shared subscription, keeps it for a member that is away, and ends it with the last", async () => {
    const kept = await open({ clientId: "member", clean: false });
    const passing = await open5();
    const publisher = await open();
    for (const member of [kept, passing]) await member.subscribe("$share/g/jobs/+");
    for (const text of ["1", "2"]) await publisher.publish("jobs/a", text);
    expect([(await kept.receive()).text, (await passing.receive()).text]).to.have.members(["1", "2"]);
    await Promise.all([kept.end(), passing.end()]);
    await publisher.publish("jobs/a", "3");
    await restart();
    const back = await open({ clientId: "member", clean: false });
    expect((await back.receive()).text).to.equal("3");
    back.write({ cmd: "unsubscribe", messageId: 5, unsubscriptions: ["$share/g/jobs/+"] });
    await back.next("unsuback");
    expect(box.broker.admin.subscriptions().filter(({ shared }) => shared)).to.deep.equal([]);
  });

  it("passes MQTT 5's properties on unchanged, and uses topic aliases both ways", async () => {
    const client = await open5({ properties: { topicAliasMaximum: 1 } });
    await client.subscribe("p");
    const properties = {
      contentType: "text/csv",
      responseTopic: "a/b",
      correlationData: Buffer.of(0xff, 0),
      userProperties: { a: ["1", "2"], b: "3" },
      topicAlias: 1,
    };
    await client.publish("p", "x", { properties });
    await client.publish("", "y", { properties: { topicAlias: 1, messageExpiryInterval: 1000 } });
    const first = await client.receive();
    const second = await client.receive();
    expect({ ...first.properties, userProperties: { ...first.properties.userProperties } }).to.deep.equal(properties);
    expect([second.topic, second.text, second.properties.topicAlias]).to.deep.equal(["", "y", 1]);
    expect(second.properties.messageExpiryInterval).to.be.within(900, 1000);
    expect(
      (await client.publish("p", Buffer.of(0xff), { properties: { payloadFormatIndicator: true } })).reasonCode,
    ).to.equal(0x99);
  });

  it("keeps to a client's Receive Maximum, and dead-letters what is past its packet size", async () => {
    const client = await open5({ properties: { receiveMaximum: 2, maximumPacketSize: 100 } });
    await client.subscribe("f");
    for (const text of ["x".repeat(100), "1", "2", "3"]) await client.publish("f", text);
    client.write({ cmd: "pingreq" });
    await client.next("pingresp");
    expect(client.packets.map(({ payload }) => String(payload))).to.deep.equal(["1", "2"]);
    for (const text of ["1", "2", "3"]) expect((await client.receive()).text).to.equal(text);
    expect(await box.exec("activemq:browse ActiveMQ.DLQ --json")).to.include("packets of up to 100 bytes");
  });

  it("serves nineteen subscribers while the twentieth does not read", async () => {
    const [publisher, ...clients] = await Promise.all(Array.from({ length: 21 }, () => open()));
    const counts = clients.map(() => 0);
    for (const [index, client] of clients.entries()) {
      await client.subscribe("crowd", 0);
      client.onPacket = () => ++counts[index];
    }
    clients[0].socket.pause();
    for (let sent = 0; sent < 300; sent++) await publisher.publish("crowd", Buffer.alloc(40_000), { qos: 0 });
    await until(() => counts.slice(1).every((count) => count === 300));
    clients[0].socket.resume();
    await until(() => counts[0] === 300);
  });

  it("holds denied topics back, also from a wildcard", async () => {
    const client = await open5();
    expect([
      await client.subscribe("vault/secret"),
      await (await open()).subscribe("vault/secret"),
      await client.subscribe("vault/+"),
    ]).to.deep.equal([0x87, 0x80, 1]);
    expect((await client.publish("vault/secret", "x")).reasonCode).to.equal(0x87);
    await box.exec("activemq:send topic://vault.secret hidden");
    await client.publish("vault/open", "shown");
    expect((await client.receive()).text).to.equal("shown");
    expect((await open({ will: { topic: "vault/secret", payload: "x" } })).connack.returnCode).to.equal(5);
  });

  it("exchanges text, bytes and properties with STOMP, and answers its requests", async () => {
    const mqtt = await open5();
    const stomp = await stompClient(box.ports.stomp);
    await mqtt.subscribe("to/mqtt");
    await stomp.request("SUBSCRIBE", { id: 1, destination: "/temp-queue/answers" });
    stomp.write(
      "SEND",
      {
        destination: "/topic/to.mqtt",
        persistent: true,
        "reply-to": "/temp-queue/answers",
        "correlation-id": "c7",
        size: "größe",
      },
      "héllo",
    );
    const { text, qos, properties } = await mqtt.receive();
    expect([text, qos, properties.payloadFormatIndicator, properties.userProperties.size]).to.deep.equal([
      "héllo",
      1,
      true,
      "größe",
    ]);
    await mqtt.publish(properties.responseTopic, Buffer.of(0, 255), {
      properties: { correlationData: properties.correlationData, userProperties: { "a:b": "c\nd" } },
    });
    const answer = await stomp.next();
    expect([answer.body, answer.headers["content-type"]]).to.deep.equal([Buffer.of(0, 255), undefined]);
    expect(answer.headers).to.include({ "correlation-id": "c7", "a:b": "c\nd", persistent: "true" });
  });

  it("refuses what it cannot take at CONNECT", async () => {
    const future = mqttSocket(box.ports.mqtt);
    const nameless = mqttSocket(box.ports.mqtt);
    future.socket.write(Buffer.from("\x10\x0c\0\x04MQTT\x06\x02\0\0\0\0", "latin1"));
    nameless.socket.write(Buffer.from("\x10\x0c\0\x04MQTT\x04\x00\0\0\0\0", "latin1"));
    expect([(await future.next("connack")).returnCode, (await nameless.next("connack")).returnCode]).to.deep.equal([
      1, 2,
    ]);
    await stompClient(box.ports.stomp, { "client-id": "java" });
    expect((await open5({ clientId: "java" })).connack.reasonCode).to.equal(0x85);
    expect((await mqttClient(box.ports.small, { protocolVersion: 5, keepalive: 120 })).connack.properties).to.include({
      serverKeepAlive: 60,
      maximumPacketSize: 1024,
    });
  });

  const unreleased = (id) => [0x34, 6, 0, 1, 97, 0, id, 0];
  const faults = {
    "a claimed 256 MB": [[0x30, 0xff, 0xff, 0xff, 0x7f], 0x95],
    "an endless length": [[0x30, 0xff, 0xff, 0xff, 0xff, 0xff], 0x81],
    "QoS 3": [[0x36, 0], 0x81],
    "a wildcard topic": [[0x30, 4, 0, 1, 35, 0], 0x90],
    "a field past its end": [[0x30, 3, 0, 9, 97], 0x81],
    "an unset alias": [[0x30, 6, 0, 0, 3, 35, 0, 7], 0x82],
    "a server's packet": [[0xd0, 0], 0x82],
    "too much at QoS 2": [[1, 2, 3].flatMap(unreleased), 0x93],
  };
  for (const [name, [bytes, reasonCode]] of Object.entries(faults)) {
    it(`closes only the connection that sends ${name}, and says why`, async () => {
      const faulty = await mqttClient(box.ports.small, { protocolVersion: 5 });
      const sound = await mqttClient(box.ports.small);
      faulty.socket.write(Buffer.from(bytes));
      const goodbye = await faulty.next("disconnect");
      expect([goodbye.reasonCode, typeof goodbye.properties.reasonString]).to.deep.equal([reasonCode, "string"]);
      await faulty.gone();
      await sound.publish("still", "here");
    });
  }
});
