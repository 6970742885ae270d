import { expect } from "chai";
import fc from "fast-check";
import { createMessage, queue } from "../../../../bundles/broker/activemq-broker/index.ts";
import { matchesKey } from "../../../../bundles/broker/broker-amqp/v091/exchange.ts";
import { METHODS, PROPERTIES } from "../../../../bundles/libraries/amqp-codec/methods.ts";
import { Reader } from "../../../../bundles/libraries/amqp-codec/reader.ts";
import { writer } from "../../../../bundles/libraries/amqp-codec/writer.ts";
import { encodeMessage, messageFrom } from "../../../../bundles/broker/amqp1-codec/messages.ts";

const runs = { seed: 91, numRuns: 400 };
const text = fc.string({ unit: "grapheme", maxLength: 8 }).filter((one) => Buffer.byteLength(one) < 256);
const bytes = fc.uint8Array({ maxLength: 300 }).map((array) => Buffer.from(array));
const whole = (bits) => fc.integer({ min: -(2 ** (bits - 1)), max: 2 ** (bits - 1) - 1 });
const typed = (type, value) => fc.record({ type: fc.constant(type), value }, { noNullPrototype: true });
const simple = fc.oneof(
  fc.constant(null),
  fc.boolean(),
  text,
  bytes,
  whole(32),
  fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
  typed("byte", whole(8)),
  typed("short", whole(16)),
  typed("float", fc.float()),
  typed("double", fc.double()),
);
const mapOf = (item) => fc.array(fc.tuple(text, item), { maxLength: 5 }).map((entries) => new Map(entries));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, simple, fc.array(tie("value"), { maxLength: 4 }), mapOf(tie("value"))),
}));
const FIELDS = {
  bit: fc.boolean(),
  octet: fc.nat(255),
  short: fc.nat(65_535),
  long: fc.nat(2 ** 32 - 1),
  longlong: fc.maxSafeNat(),
  shortstr: text,
  longstr: bytes,
  table: mapOf(value),
};
const fieldsOf = (layout, options) =>
  fc.record(Object.fromEntries(Object.entries(layout).map(([name, type]) => [name, FIELDS[type]])), {
    noNullPrototype: true,
    ...options,
  });
const method = fc
  .constantFrom(...Object.keys(METHODS))
  .chain((name) => fieldsOf(METHODS[name][2]).map((fields) => ({ name, ...fields })));
const body = fc.oneof(
  fc.constant({ kind: "none" }),
  ...Object.entries({ text, bytes, map: mapOf(value), stream: fc.array(value, { maxLength: 4 }) }).map(([kind, data]) =>
    data.map((one) => ({ kind, data: one })),
  ),
);
const message = fc
  .record({
    body,
    properties: mapOf(simple),
    id: text,
    correlationId: text,
    type: text,
    persistent: fc.boolean(),
    priority: fc.nat(9),
  })
  .map((fields) => createMessage(queue("q"), fields.body, fields));
const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });

function expectCleanOutcome(whole, changes, decode) {
  const damaged = Buffer.from(whole);
  for (const [place, byte] of changes) damaged[place % damaged.length] = byte;
  try {
    decode(damaged);
  } catch (error) {
    expect(error.code, error.stack).to.be.oneOf(["FRAME_INVALID", "AMQP_REFUSED", "DESTINATION_INVALID"]);
  }
}

describe("AMQP codecs", () => {
  const payloadOf = (one) => writer.method(1, one.name, one).take().subarray(7, -1);

  it("0-9-1 reads back every method and every set of properties", () => {
    fc.assert(
      fc.property(method, (one) => {
        expect(new Reader(payloadOf(one)).method()).to.eql(one);
      }),
      runs,
    );
    fc.assert(
      fc.property(fieldsOf(PROPERTIES, { requiredKeys: [] }), (one) => {
        expect(new Reader(writer.properties(one).take()).properties()).to.eql(one);
      }),
      runs,
    );
  });

  it("1.0 reads back every message, and then passes it on unchanged", () => {
    fc.assert(
      fc.property(message, (sent) => {
        const encoded = encodeMessage(sent, 0);
        const read = messageFrom(encoded, undefined, undefined);
        expect({ ...read, extras: undefined }).to.eql(sent);
        expect(encodeMessage(read, 0)).to.eql(encoded);
      }),
      runs,
    );
  });

  it("either reads damaged bytes or says what is wrong with them", () => {
    fc.assert(
      fc.property(method, damage, (one, changes) =>
        expectCleanOutcome(payloadOf(one), changes, (data) => new Reader(data).method()),
      ),
      runs,
    );
    fc.assert(
      fc.property(message, damage, (one, changes) =>
        expectCleanOutcome(encodeMessage(one, 0), changes, (data) => messageFrom(data, queue("q"))),
      ),
      runs,
    );
  });

  it("matches routing keys as the plain definition does", () => {
    const defined = ([first, ...rest], words) => {
      if (first === undefined) return words.length === 0;
      return first === "#"
        ? defined(rest, words) || (words.length > 0 && defined([first, ...rest], words.slice(1)))
        : words.length > 0 && (first === "*" || first === words[0]) && defined(rest, words.slice(1));
    };
    const words = (...choices) => fc.array(fc.constantFrom(...choices), { maxLength: 6 });
    fc.assert(
      fc.property(
        words("a", "b", "*", "#"),
        words("a", "b", "#"),
        (pattern, key) => matchesKey(pattern.join("."), key.join(".")) === defined(pattern, key),
      ),
      runs,
    );
  });
});
