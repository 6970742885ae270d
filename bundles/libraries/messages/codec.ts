// A message as the journal holds it; docs/internals/journal-format.md describes the format.
import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { DESTINATION_KINDS, type Destination } from "./destination.ts";
import { NO_BODY, NO_PROPERTIES, valueType, type Body, type Message, type TypedNumber, type Value } from "./message.ts";
import { writeUtf8 } from "./utf8.ts";

const VERSION = 1;
const SLAB_BYTES = 64 << 10;
const MAX_NESTING = 100;
const BODY_KINDS = ["none", "text", "bytes", "map", "stream", "object", "value"] as const;
const VALUE_TYPES = [
  "null",
  "boolean",
  "string",
  "int",
  "long",
  "byte",
  "short",
  "char",
  "float",
  "double",
  "bytes",
  "list",
  "map",
] as const;
const BIG_LONG = VALUE_TYPES.length;
const PLAIN_DOUBLE = BIG_LONG + 1;

const PERSISTENT = 1;
const RETAIN = 2;
const DELIVERY_TIME = 4;
const CORRELATION = 8;
const REPLY_TO = 16;
const TYPE = 32;
const CONTENT_TYPE = 64;
const GROUP = 128;
const GROUP_SEQUENCE = 256;
const USER = 512;
const ORIGINAL = 1024;
const PROPERTIES = 2048;
const EXTRAS = 4096;

/** Results stay valid until `reset`, which lets the next ones reuse their memory. */
export class MessageEncoder {
  #buffer = Buffer.alloc(0);
  #start = 0;
  #at = 0;

  reset(): void {
    this.#at = 0;
    if (this.#buffer.length > 16 * SLAB_BYTES) this.#buffer = Buffer.alloc(0);
  }

  encode(message: Message): Buffer {
    this.#start = this.#at;
    try {
      this.#message(message);
    } catch (cause) {
      throw new Problem("MESSAGE_INVALID", { message: `The message cannot be stored: ${messageOf(cause)}`, cause });
    }
    return this.#buffer.subarray(this.#start, this.#at);
  }

  #message(message: Message): void {
    const {
      deliveryTime,
      correlationId,
      replyTo,
      type,
      contentType,
      groupId,
      groupSequence,
      userId,
      originalDestination,
      properties,
      extras,
    } = message;
    const flags =
      (message.persistent ? PERSISTENT : 0) |
      (message.retain ? RETAIN : 0) |
      (deliveryTime ? DELIVERY_TIME : 0) |
      (correlationId === undefined ? 0 : CORRELATION) |
      (replyTo ? REPLY_TO : 0) |
      (type === undefined ? 0 : TYPE) |
      (contentType === undefined ? 0 : CONTENT_TYPE) |
      (groupId === undefined ? 0 : GROUP) |
      (groupSequence ? GROUP_SEQUENCE : 0) |
      (userId === undefined ? 0 : USER) |
      (originalDestination ? ORIGINAL : 0) |
      (properties.size > 0 ? PROPERTIES : 0) |
      (extras ? EXTRAS : 0);
    this.#byte(VERSION);
    this.#double(message.expiration);
    this.#double(message.timestamp);
    this.#int(flags | (message.priority << 16) | (BODY_KINDS.indexOf(message.body.kind) << 24));
    this.#text(message.id);
    this.#destination(message.destination);
    if (deliveryTime) this.#double(deliveryTime);
    if (correlationId !== undefined) this.#text(correlationId);
    if (replyTo) this.#destination(replyTo);
    if (type !== undefined) this.#text(type);
    if (contentType !== undefined) this.#text(contentType);
    if (groupId !== undefined) this.#text(groupId);
    if (groupSequence) this.#double(groupSequence);
    if (userId !== undefined) this.#text(userId);
    if (originalDestination) this.#destination(originalDestination);
    if (properties.size > 0) this.#value(properties, 0);
    if (extras) this.#value(extras, 0);
    this.#body(message.body);
  }

  #body(body: Body): void {
    if (body.kind === "map" || body.kind === "stream") this.#value(body.data, 0);
    else if (body.kind === "value") this.#bytes(process.getBuiltinModule("node:v8").serialize(body.data));
    else if (typeof body.data === "string") this.#text(body.data);
    else if (body.data) this.#bytes(body.data);
  }

  #destination({ kind, name, members }: Destination): void {
    this.#byte(DESTINATION_KINDS.indexOf(kind) | (members ? 128 : 0));
    this.#text(name);
    if (!members) return;
    this.#int(members.length);
    for (const member of members) this.#destination(member);
  }

  #value(value: Value, depth: number): void {
    const type = valueType(value);
    let code: number = VALUE_TYPES.indexOf(type);
    if (typeof value === "bigint") code = BIG_LONG;
    else if (type === "double" && typeof value === "number") code = PLAIN_DOUBLE;
    if (code < 0) throw new Error("a property or item is not text, a number, a boolean, bytes, a list or a Map");
    if (depth > MAX_NESTING) throw new Error(`its values are nested more than ${MAX_NESTING} deep`);
    this.#byte(code);
    if (typeof value === "string") this.#text(value);
    else if (typeof value === "boolean") this.#byte(Number(value));
    else if (typeof value === "bigint") this.#text(String(value));
    else if (type === "int") this.#int(value as number);
    else if (typeof value === "number") this.#double(value);
    else if (type === "bytes") this.#bytes(value as Buffer);
    else if (type === "list") {
      this.#int((value as Value[]).length);
      for (const item of value as Value[]) this.#value(item, depth + 1);
    } else if (type === "map") {
      this.#int((value as Map<string, Value>).size);
      for (const [key, item] of value as Map<string, Value>) {
        this.#text(key);
        this.#value(item, depth + 1);
      }
    } else if (value !== null) this.#double((value as TypedNumber).value);
  }

  #room(bytes: number): void {
    if (this.#at + bytes <= this.#buffer.length) return;
    const larger = Buffer.allocUnsafeSlow(2 * (this.#at - this.#start) + bytes + SLAB_BYTES);
    this.#at = this.#buffer.copy(larger, 0, this.#start, this.#at);
    this.#start = 0;
    this.#buffer = larger;
  }

  #byte(value: number): void {
    this.#room(1);
    this.#buffer[this.#at++] = value;
  }

  #int(value: number): void {
    this.#room(4);
    this.#at = this.#buffer.writeInt32LE(value, this.#at);
  }

  #double(value: number): void {
    this.#room(8);
    this.#at = this.#buffer.writeDoubleLE(value, this.#at);
  }

  #text(text: string): void {
    this.#room(4 + (text.length < SLAB_BYTES ? text.length * 3 : Buffer.byteLength(text)));
    const length = writeUtf8(this.#buffer, text, this.#at + 4);
    this.#at = this.#buffer.writeInt32LE(length, this.#at) + length;
  }

  #bytes(bytes: Buffer): void {
    this.#room(4 + bytes.length);
    this.#buffer.set(bytes, this.#at + 4);
    this.#at = this.#buffer.writeInt32LE(bytes.length, this.#at) + bytes.length;
  }
}

export function storedExpiration(record: Buffer): number {
  return record.readDoubleLE(1);
}

export function decodeMessage(record: Buffer): Message {
  return new MessageDecoder(record).message();
}

class MessageDecoder {
  readonly #record: Buffer;
  #at = 1;

  constructor(record: Buffer) {
    this.#record = record;
  }

  message(): Message {
    const expiration = this.#double();
    const timestamp = this.#double();
    const flags = this.#int();
    const id = this.#text();
    const destination = this.#destination();
    // The fields are read in their stored order, and set in createMessage's so that all messages have one shape.
    const message: Message = {
      id,
      destination,
      body: NO_BODY,
      properties: NO_PROPERTIES,
      persistent: (flags & PERSISTENT) !== 0,
      priority: (flags >> 16) & 255,
      timestamp,
      expiration,
      deliveryTime: flags & DELIVERY_TIME ? this.#double() : 0,
      correlationId: flags & CORRELATION ? this.#text() : undefined,
      replyTo: flags & REPLY_TO ? this.#destination() : undefined,
      type: flags & TYPE ? this.#text() : undefined,
      contentType: flags & CONTENT_TYPE ? this.#text() : undefined,
      groupId: flags & GROUP ? this.#text() : undefined,
      groupSequence: flags & GROUP_SEQUENCE ? this.#double() : 0,
      userId: flags & USER ? this.#text() : undefined,
      originalDestination: flags & ORIGINAL ? this.#destination() : undefined,
      retain: (flags & RETAIN) !== 0,
      extras: undefined,
    };
    if (flags & PROPERTIES) message.properties = this.#value() as Map<string, Value>;
    if (flags & EXTRAS) message.extras = this.#value() as Map<string, Value>;
    message.body = this.#body(BODY_KINDS[flags >> 24]!);
    return message;
  }

  #body(kind: Body["kind"]): Body {
    if (kind === "none") return NO_BODY;
    if (kind === "map" || kind === "stream") return { kind, data: this.#value() } as Body;
    return {
      kind,
      data: kind === "value" ? process.getBuiltinModule("node:v8").deserialize(this.#bytes()) : this.#bytes(),
    } as Body;
  }

  #destination(): Destination {
    const code = this.#record[this.#at++]!;
    const destination = { kind: DESTINATION_KINDS[code & 127]!, name: this.#text() };
    return code & 128
      ? { ...destination, members: Array.from({ length: this.#int() }, () => this.#destination()) }
      : destination;
  }

  #value(): Value {
    const code = this.#record[this.#at++]!;
    if (code >= BIG_LONG) return code === BIG_LONG ? BigInt(this.#text()) : this.#double();
    const type = VALUE_TYPES[code]!;
    switch (type) {
      case "null":
        return null;
      case "boolean":
        return this.#record[this.#at++] === 1;
      case "string":
        return this.#text();
      case "int":
        return this.#int();
      case "long":
        return this.#double();
      case "bytes":
        return this.#bytes();
      case "list":
        return Array.from({ length: this.#int() }, () => this.#value());
      case "map": {
        const map = new Map<string, Value>();
        for (let left = this.#int(); left > 0; left--) map.set(this.#text(), this.#value());
        return map;
      }
      default:
        return { type, value: this.#double() };
    }
  }

  #int(): number {
    return this.#record.readInt32LE(this.#take(4));
  }

  #double(): number {
    return this.#record.readDoubleLE(this.#take(8));
  }

  #text(): string {
    const start = this.#take(this.#int());
    return this.#record.toString("utf8", start, this.#at);
  }

  #bytes(): Buffer {
    const start = this.#take(this.#int());
    return this.#record.subarray(start, this.#at);
  }

  /** Moves past so many bytes, and returns where they begin. */
  #take(bytes: number): number {
    this.#at += bytes;
    return this.#at - bytes;
  }
}

const MESSAGE_OVERHEAD = 256;

/** Roughly the memory that a message takes. */
export function weighMessage({ body, properties, extras }: Message): number {
  return (
    MESSAGE_OVERHEAD +
    weighValue(body.data, 0) +
    (properties.size > 0 ? weighValue(properties, 0) : 0) +
    (extras ? weighValue(extras, 0) : 0)
  );
}

/** Exact for text and bytes. */
export function bodySizeOf({ body: { data } }: Message): number {
  if (typeof data === "string") return Buffer.byteLength(data);
  return data === undefined ? 0 : weighValue(data, 0);
}

function weighValue(value: unknown, depth: number): number {
  if (typeof value === "string") return value.length;
  if (typeof value !== "object" || value === null || depth > 8) return 8;
  if (ArrayBuffer.isView(value)) return value.byteLength;
  let total = 32;
  for (const item of value instanceof Map ? value.values() : Object.values(value))
    total += 32 + weighValue(item, depth + 1);
  return total;
}
