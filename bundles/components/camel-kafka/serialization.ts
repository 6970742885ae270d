// What Kafka's standard serializers and deserializers do.
import { isUtf8 } from "node:buffer";
import { Problem } from "caravanserai";
import { permanent } from "caravanserai/internal";
import { toBytes, toText } from "caravanserai/values";
import { invalid, type Settings } from "./options.ts";

export interface Serde {
  read(bytes: Buffer): unknown;
  write(value: unknown): Buffer;
}

/** Java would put U+FFFD for what is not UTF-8, and so change a record that is only passed on. */
export function textOrBytes(bytes: Buffer): string | Buffer {
  const text = bytes.toString();
  return text.includes("\uFFFD") && !isUtf8(bytes) ? Buffer.from(bytes) : text;
}

function unfit(message: string): Problem {
  return permanent(new Problem("KAFKA_RECORD_INVALID", { message, hint: "Check the endpoint's serializers." }));
}

function numeric(
  type: string,
  length: number,
  read: (bytes: Buffer) => unknown,
  write: (bytes: Buffer, text: string) => unknown,
): Serde {
  return {
    read(bytes) {
      if (bytes.length === length) return read(bytes);
      throw unfit(`Kafka's ${type} has ${length} bytes, and this key or value has ${bytes.length}.`);
    },
    write(value) {
      const text = toText(value).trim();
      const bytes = Buffer.alloc(length);
      try {
        if (text === "" || Number.isNaN(Number(text))) throw new RangeError();
        write(bytes, text);
      } catch {
        throw unfit(`"${text.slice(0, 40)}" cannot be written as Kafka's ${type}.`);
      }
      return bytes;
    },
  };
}

function readLong(bytes: Buffer): number | bigint {
  const value = bytes.readBigInt64BE();
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

const STRINGS: Serde = { read: textOrBytes, write: toBytes };
// A copy, since a step may change its body and the record may be tried again.
export const BYTES: Serde = { read: (bytes) => Buffer.from(bytes), write: toBytes };

const SERDES = new Map<string, Serde>(
  Object.entries({
    String: STRINGS,
    ByteArray: BYTES,
    Bytes: BYTES,
    ByteBuffer: BYTES,
    Integer: numeric(
      "Integer",
      4,
      (bytes) => bytes.readInt32BE(),
      (bytes, text) => bytes.writeInt32BE(Number(BigInt(text))),
    ),
    Long: numeric("Long", 8, readLong, (bytes, text) => bytes.writeBigInt64BE(BigInt(text))),
    Double: numeric(
      "Double",
      8,
      (bytes) => bytes.readDoubleBE(),
      (bytes, text) => bytes.writeDoubleBE(Number(text)),
    ),
  }),
);

/** Kafka 0.8's classes. */
const ENCODERS = new Map([
  ["kafka.serializer.StringEncoder", STRINGS],
  ["kafka.serializer.DefaultEncoder", BYTES],
]);

function serdeOf(settings: Settings, option: `${"key" | "value"}${"Serializer" | "Deserializer"}`): Serde {
  const className = settings[option];
  if (className === undefined) return STRINGS;
  const type = /^(?:org\.apache\.kafka\.common\.serialization\.)?(\w+?)(?:Des|S)erializer$/.exec(className)?.[1];
  const serde = SERDES.get(type ?? "") ?? ENCODERS.get(className);
  if (serde) return serde;
  throw invalid(
    `"${option}" must be Kafka's class for one of ${[...SERDES.keys()].join(", ")}, not ${className}.`,
    "Take the class for ByteArray, and convert the body in a step.",
  );
}

export interface Serdes {
  readonly key: Serde;
  readonly value: Serde;
}

export function serdesOf(settings: Settings, direction: "Serializer" | "Deserializer"): Serdes {
  return { key: serdeOf(settings, `key${direction}`), value: serdeOf(settings, `value${direction}`) };
}

export function writesText(serde: Serde): boolean {
  return serde === STRINGS || serde === BYTES;
}
