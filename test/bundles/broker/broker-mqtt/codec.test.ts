import { expect } from "chai";
import fc from "fast-check";
import { generate, parser } from "mqtt-packet";
import { Inbox } from "../../../../bundles/broker/broker-connectors/inbox.ts";
import { encodePublishHead, PacketReader } from "../../../../bundles/broker/broker-mqtt/packets.ts";
import { destinationOf, topicOf } from "../../../../bundles/broker/broker-mqtt/topics.ts";

const runs = { seed: 5, numRuns: 300 };
const text = fc.string({ unit: fc.constantFrom("a", "é", "😀", "/", ".", " ", "*", ">"), minLength: 1, maxLength: 20 });
const bytes = fc.uint8Array({ minLength: 1, maxLength: 300, size: "max" }).map((array) => Buffer.from(array));
const publication = fc.record({
  topic: text,
  payload: bytes,
  qos: fc.constantFrom(0, 1, 2),
  retain: fc.boolean(),
  id: fc.integer({ min: 1, max: 65535 }),
  properties: fc.record(
    {
      contentType: text,
      responseTopic: text,
      correlationData: bytes,
      messageExpiry: fc.integer({ min: 1 }),
      pair: fc.tuple(text, text),
    },
    { requiredKeys: [] },
  ),
});
const ours = ({ pair, ...rest }) => ({ ...rest, ...(pair && { user: [pair] }) });
const theirs = ({ pair, messageExpiry, ...rest }) => ({
  ...rest,
  ...(messageExpiry && { messageExpiryInterval: messageExpiry }),
  ...(pair && { userProperties: { [pair[0]]: pair[1] } }),
});
const encoded = ({ id, properties, ...rest }, protocolVersion) =>
  generate({ cmd: "publish", messageId: id, properties: theirs(properties), ...rest }, { protocolVersion });

function readAll(stream, version, size = stream.length) {
  const reader = Object.assign(new PacketReader(), { version });
  const inbox = new Inbox();
  const packets = [];
  for (let at = 0; at < stream.length; at += size) {
    inbox.add(stream.subarray(at, at + size));
    while (inbox.size > 0) {
      const end = reader.read(inbox.buffer, inbox.start, 1e6);
      if (end < 0) break;
      inbox.start = end;
      packets.push(reader.packet);
    }
  }
  return packets;
}

describe("the MQTT codec", () => {
  it("reads what mqtt-packet writes, however the stream is cut", () => {
    fc.assert(
      fc.property(
        fc.array(publication, { maxLength: 4 }),
        fc.constantFrom(4, 5),
        fc.integer({ min: 1, max: 400 }),
        (sent, version, size) => {
          expect(readAll(Buffer.concat(sent.map((one) => encoded(one, version))), version, size)).to.deep.equal(
            sent.map((one) => ({
              ...one,
              type: 3,
              duplicate: false,
              id: one.qos && one.id,
              properties: version === 5 ? ours(one.properties) : {},
            })),
          );
        },
      ),
      runs,
    );
  });

  it("writes what mqtt-packet reads", () => {
    fc.assert(
      fc.property(publication, fc.constantFrom(4, 5), (one, protocolVersion) => {
        const head = encodePublishHead({ ...one, properties: ours(one.properties) }, one.id, false, protocolVersion);
        const read = [];
        for (const stream of [Buffer.concat([head, one.payload]), encoded(one, protocolVersion)])
          parser({ protocolVersion })
            .on("packet", (packet) => read.push(packet))
            .parse(stream);
        expect(read).to.have.length(2);
        expect(read[0]).to.deep.equal(read[1]);
      }),
      runs,
    );
  });

  it("answers damaged packets with its own problem and a reason code, or reads them", () => {
    const will = { topic: "w", payload: "gone", properties: { willDelayInterval: 1 } };
    const stream = Buffer.concat(
      [
        {
          cmd: "connect",
          protocolVersion: 5,
          clientId: "c",
          username: "u",
          password: "p",
          will,
          properties: { receiveMaximum: 3, userProperties: { a: "b" } },
        },
        {
          cmd: "subscribe",
          messageId: 1,
          subscriptions: [{ topic: "a/#", qos: 1 }],
          properties: { subscriptionIdentifier: 300 },
        },
        { cmd: "publish", topic: "a", qos: 2, messageId: 2, payload: "x", properties: { contentType: "t" } },
        { cmd: "pubrel", messageId: 2 },
        { cmd: "unsubscribe", messageId: 3, unsubscriptions: ["a/#"] },
        { cmd: "pingreq" },
        { cmd: "disconnect", reasonCode: 4 },
      ].map((packet) => generate(packet, { protocolVersion: 5 })),
    );
    expect(readAll(stream, 0).map(({ type }) => type)).to.deep.equal([1, 8, 3, 6, 10, 12, 14]);
    fc.assert(
      fc.property(
        fc.array(fc.tuple(fc.nat(stream.length - 1), fc.nat(255)), { minLength: 1, maxLength: 3 }),
        (damage) => {
          const damaged = Buffer.from(stream);
          for (const [at, byte] of damage) damaged[at] = byte;
          try {
            readAll(damaged, 0);
          } catch (error) {
            expect([error.code, error.reason >= 0x80]).to.deep.equal(["FRAME_INVALID", true]);
          }
        },
      ),
      { ...runs, numRuns: 3000 },
    );
  });

  it("refuses ill-formed UTF-8 and NUL in a topic", () => {
    for (const byte of [0xff, 0])
      expect(() => readAll(Buffer.of(0x30, 3, 0, 1, byte), 4)).to.throw(/not UTF-8, or holds a NUL/);
  });

  it("gives every topic a name of its own in the broker", () => {
    expect(destinationOf("home/a.b/t")).to.deep.equal({ kind: "topic", name: "home.a/b.t" });
    fc.assert(
      fc.property(text, (name) => {
        expect(topicOf(destinationOf(name))).to.equal(name);
      }),
      runs,
    );
  });
});
