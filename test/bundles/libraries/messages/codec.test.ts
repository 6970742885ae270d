import { expect } from "chai";
import fc from "fast-check";
import { composite, queue, topic } from "../../../../bundles/libraries/messages/destination.ts";
import { createMessage } from "../../../../bundles/libraries/messages/message.ts";
import { decodeMessage, MessageEncoder } from "../../../../bundles/libraries/messages/codec.ts";

const text = fc.string({ unit: "grapheme", maxLength: 8 });
const bytes = fc
  .oneof(
    fc.uint8Array(),
    fc.nat(100_000).map((size) => new Uint8Array(size).fill(7)),
  )
  .map((array) => Buffer.from(array));
const mapOf = (item) => fc.array(fc.tuple(text, item), { maxLength: 4 }).map((pairs) => new Map(pairs));
const typed = fc
  .tuple(fc.constantFrom("byte", "short", "char", "float", "double"), fc.double())
  .map(([type, value]) => ({ type, value }));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constant(null),
    fc.boolean(),
    text,
    fc.maxSafeInteger(),
    fc.integer(),
    fc.double({ min: 0.1 }),
    fc.bigInt(),
    typed,
    bytes,
    fc.array(tie("value"), { maxLength: 3 }),
    mapOf(tie("value")),
  ),
}));
const destination = fc.oneof(
  text.map(queue),
  text.map((name) => ({ kind: "temp-topic", name })),
  text.map((name) => composite([queue(name), topic(name)])),
);
const body = fc.oneof(
  fc.constant({ kind: "none" }),
  ...["text", "bytes", "object"].map((kind) => bytes.map((data) => ({ kind, data }))),
  mapOf(value).map((data) => ({ kind: "map", data })),
  fc.array(value, { maxLength: 3 }).map((data) => ({ kind: "stream", data })),
  fc.tuple(text, fc.date({ noInvalidDate: true })).map(([name, at]) => ({ kind: "value", data: { name, at } })),
);
const fields = fc.record(
  {
    id: text,
    properties: mapOf(value),
    persistent: fc.boolean(),
    priority: fc.nat(9),
    timestamp: fc.maxSafeNat(),
    expiration: fc.maxSafeNat(),
    deliveryTime: fc.maxSafeNat(),
    correlationId: text,
    replyTo: destination,
    type: text,
    contentType: text,
    groupId: text,
    groupSequence: fc.integer(),
    userId: text,
    originalDestination: destination,
    retain: fc.boolean(),
    extras: mapOf(value),
  },
  { requiredKeys: [] },
);

describe("stored messages", () => {
  it("come back as they went in", () => {
    const encoder = new MessageEncoder();
    fc.assert(
      fc.property(fc.array(fc.tuple(destination, body, fields), { maxLength: 3 }), (parts) => {
        const messages = parts.map((each) => createMessage(...each));
        encoder.reset();
        expect(messages.map((each) => encoder.encode(each)).map(decodeMessage)).to.eql(messages);
      }),
      { seed: 1, numRuns: 150 },
    );
  });

  it("of format 1 stay readable", () => {
    const stored = Buffer.from(
      "AQAAAAAAABhAAAAAAAAAFECRCAQBAQAAAGkAAQAAAHEBAQAAAHQBAAAAZwwDAAAAAQAAAG4DAQAAAAMAAABiaWcNAQAAADIBAAAAZggAAAAAAADgPwIAAADDqQ==",
      "base64",
    );
    const properties = new Map([
      ["n", 1],
      ["big", 2n],
      ["f", { type: "float", value: 0.5 }],
    ]);
    const wanted = createMessage(
      queue("q"),
      { kind: "text", data: Buffer.from("é") },
      { id: "i", timestamp: 5, expiration: 6, replyTo: topic("t"), groupId: "g", properties },
    );
    expect(decodeMessage(stored)).to.eql(wanted);
  });
});
