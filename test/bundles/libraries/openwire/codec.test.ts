import { deflateSync } from "node:zlib";
import { expect } from "chai";
import fc from "fast-check";
import { createMessage, queue } from "../../../../bundles/broker/activemq-broker/index.ts";
import { readFrame, writeFrame } from "../../../../bundles/libraries/openwire/codec.ts";
import {
  formatMessageId,
  parseMessageId,
  readMessage,
  writeMessage,
} from "../../../../bundles/libraries/openwire/messages.ts";
import { FAMILIES, STRUCTURES } from "../../../../bundles/libraries/openwire/structures.ts";
import { decodeMap, decodeStream, encodeMap, encodeStream } from "../../../../bundles/libraries/openwire/values.ts";
import { Writer } from "../../../../bundles/libraries/openwire/writer.ts";

const seeded = { seed: 12, numRuns: 300 };
const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined });
const bytes = fc.uint8Array({ maxLength: 40 }).map((array) => Buffer.from(array));
/** Any UTF-16 at all: Java's strings may hold NUL and half a surrogate pair. */
const anyText = fc.oneof(
  fc.string({ unit: "grapheme" }),
  fc.array(fc.oneof(fc.nat(0xffff), fc.constantFrom(0, 0xd800, 0xfffd))).map((units) => String.fromCharCode(...units)),
);

const PLAIN = {
  boolean: fc.boolean(),
  byte: fc.integer({ min: -128, max: 127 }),
  int: fc.integer(),
  long: fc.maxSafeInteger(),
  magic: fc.constant("ActiveMQ"),
  string: optional(anyText),
  bytes: optional(bytes),
  exception: optional(
    fc.tuple(optional(anyText), optional(anyText)).map(([className, message]) => ({ className, message })),
  ),
};

function structure(type, version) {
  const field = (written) => {
    const [kind, since = 0] = written.split("@");
    if (since > version) return fc.constant(undefined);
    if (kind === "array") return optional(fc.array(structure("BrokerId", version), { maxLength: 3 }));
    const types = kind === "any" ? ["ConsumerId", "DestinationInfo"] : (FAMILIES[kind] ?? [kind]);
    return PLAIN[kind] ?? optional(fc.oneof(...types.map((nested) => structure(nested, version))));
  };
  const fields = Object.entries(STRUCTURES[type][1]).map(([name, written]) => [name, field(written)]);
  return fc.record(Object.fromEntries(fields)).map((values) => ({ type, ...values }));
}

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constant(null),
    fc.boolean(),
    anyText,
    fc.constant("€".repeat(30_000)),
    fc.integer(),
    fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    bytes,
    fc.double().map((number) => (Number.isInteger(number) ? { type: "double", value: number } : number)),
    fc.float().map((number) => ({ type: "float", value: number })),
    PLAIN.byte.map((number) => ({ type: "byte", value: number })),
    fc.integer({ min: -32768, max: 32767 }).map((number) => ({ type: "short", value: number })),
    fc.nat(0xffff).map((number) => ({ type: "char", value: number })),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.array(fc.tuple(anyText, tie("value")), { maxLength: 3 }).map((entries) => new Map(entries)),
  ),
}));
const valueMap = fc.array(fc.tuple(anyText, value), { maxLength: 5 }).map((entries) => new Map(entries));

function frameOf(item, version = 12) {
  const writer = new Writer(16);
  writeFrame(writer, item, version);
  const frame = writer.take();
  expect(frame.readInt32BE(0)).to.equal(frame.length - 4);
  return frame.subarray(4);
}

function readsOrRefuses(read) {
  try {
    read();
  } catch (error) {
    expect(error.code, error.stack).to.be.oneOf(["FRAME_INVALID", "MESSAGE_INVALID", "DESTINATION_INVALID"]);
  }
}

describe("the OpenWire codec", () => {
  const anyStructure = (version) => fc.oneof(...Object.keys(STRUCTURES).map((type) => structure(type, version)));

  for (const version of [6, 9, 12]) {
    it(`reads back every structure of version ${version}`, () => {
      fc.assert(
        fc.property(anyStructure(version), (item) => {
          expect(readFrame(frameOf(item, version), version)).to.deep.equal(item);
        }),
        seeded,
      );
    });
  }

  it("reads back values with their Java types", () => {
    fc.assert(
      fc.property(valueMap, (map) => {
        expect(decodeMap(encodeMap(map))).to.deep.equal(map);
      }),
      seeded,
    );
    fc.assert(
      fc.property(fc.array(value), (items) => {
        expect(decodeStream(encodeStream(items))).to.deep.equal(items);
      }),
      seeded,
    );
  });

  it("writes NUL and astral characters as Java does", () => {
    expect(encodeStream(["\0🐪"]).toString("hex")).to.equal("090008c080eda0bdedb0aa");
  });

  it("carries every kind of body, compressed or not", () => {
    const body = fc.oneof(
      fc.constant({ kind: "none" }),
      anyText.map((data) => ({ kind: "text", data })),
      bytes.map((data) => ({ kind: "bytes", data })),
      bytes.map((data) => ({ kind: "object", data })),
      valueMap.map((data) => ({ kind: "map", data })),
      fc.array(value).map((data) => ({ kind: "stream", data })),
    );
    fc.assert(
      fc.property(body, valueMap, fc.boolean(), (sent, properties, compressed) => {
        const message = createMessage(queue("a"), sent, {
          id: "ID:host-1:1:2:3:4",
          properties,
          contentType: "x/y",
          correlationId: "c",
          expiration: 5,
        });
        const got = readMessage(
          readFrame(frameOf(writeMessage(message, parseMessageId(message.id), compressed)), 12),
          1e9,
        );
        if (got.body.kind === "text") got.body = { kind: "text", data: got.body.data.toString() };
        expect({ ...got, extras: undefined }).to.deep.equal(message);
      }),
      seeded,
    );
  });

  it("refuses every cut-off frame, and survives changed bytes", () => {
    fc.assert(
      fc.property(anyStructure(12), fc.nat(), fc.nat(255), (item, place, byte) => {
        const frame = frameOf(item);
        expect(() => readFrame(frame.subarray(0, place % frame.length), 12)).to.throw("Malformed OpenWire data");
        frame[place % frame.length] = byte;
        readsOrRefuses(() => readMessage(readFrame(frame, 12), 1e6));
      }),
      { ...seeded, numRuns: 1000 },
    );
    fc.assert(
      fc.property(bytes, (noise) => readsOrRefuses(() => decodeStream(noise))),
      seeded,
    );
  });

  it("bounds nesting, counts and compressed bodies", () => {
    let nested = { type: "SessionId" };
    for (let depth = 0; depth < 20; depth++) nested = { type: "RemoveInfo", objectId: nested };
    expect(() => readFrame(frameOf(nested), 12)).to.throw("nested more than 16");
    expect(() => decodeStream(Buffer.from("0c00000001".repeat(40), "hex"))).to.throw("nested more than 32");
    expect(() => decodeStream(Buffer.alloc(1_000_001))).to.throw("more than 1000000 values");
    const packed = {
      type: "ObjectMessage",
      destination: { type: "Queue", name: "a" },
      compressed: true,
      content: deflateSync(Buffer.alloc(2000)),
    };
    expect(() => readMessage(packed, 1000)).to.throw("past the limit of 1000 bytes");
    expect(() => frameOf({ type: "Queue", name: "x".repeat(70_000) })).to.throw("65,535 bytes");
  });

  it("parses only ids that it would write the same", () => {
    expect(formatMessageId(parseMessageId("ID:host-40-17-1:1:2:3:44"))).to.equal("ID:host-40-17-1:1:2:3:44");
    for (const id of ["order-7", "ID:a:1:2:007", "ID:a:1:2:99999999999999999999"])
      expect(parseMessageId(id), id).to.equal(undefined);
  });
});
