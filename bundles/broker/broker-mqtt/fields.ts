// MQTT's data types and properties. The mqtt-packet library would not do here: it loses the order of user properties
// and accepts ill-formed UTF-8, both of which the standard forbids a server. The tests compare the two.
import { isUtf8 } from "node:buffer";
import { Reason, violation } from "./reasons.ts";

export interface Properties {
  payloadFormat?: number;
  messageExpiry?: number;
  contentType?: string;
  responseTopic?: string;
  correlationData?: Buffer;
  subscriptionIds?: number[];
  sessionExpiry?: number;
  assignedClientId?: string;
  serverKeepAlive?: number;
  authenticationMethod?: string;
  authenticationData?: Buffer;
  requestProblemInformation?: number;
  willDelay?: number;
  requestResponseInformation?: number;
  serverReference?: string;
  reasonString?: string;
  receiveMaximum?: number;
  topicAliasMaximum?: number;
  topicAlias?: number;
  user?: [name: string, value: string][];
  maximumPacketSize?: number;
}

type FieldType = "byte" | "short" | "long" | "varint" | "text" | "binary" | "pair";
const PROPERTIES: readonly (readonly [id: number, name: keyof Properties, type: FieldType])[] = [
  [1, "payloadFormat", "byte"],
  [2, "messageExpiry", "long"],
  [3, "contentType", "text"],
  [8, "responseTopic", "text"],
  [9, "correlationData", "binary"],
  [11, "subscriptionIds", "varint"],
  [17, "sessionExpiry", "long"],
  [18, "assignedClientId", "text"],
  [19, "serverKeepAlive", "short"],
  [21, "authenticationMethod", "text"],
  [22, "authenticationData", "binary"],
  [23, "requestProblemInformation", "byte"],
  [24, "willDelay", "long"],
  [25, "requestResponseInformation", "byte"],
  [28, "serverReference", "text"],
  [31, "reasonString", "text"],
  [33, "receiveMaximum", "short"],
  [34, "topicAliasMaximum", "short"],
  [35, "topicAlias", "short"],
  [38, "user", "pair"],
  [39, "maximumPacketSize", "long"],
];
const BY_ID = new Map(PROPERTIES.map((entry) => [entry[0], entry]));
const BY_NAME = new Map<string, (typeof PROPERTIES)[number]>(PROPERTIES.map((entry) => [entry[1], entry]));
export const NO_PROPERTIES: Readonly<Properties> = Object.freeze({});

/** Reads the fields of one packet. */
export class Reader {
  readonly #buffer: Buffer;
  #at: number;
  #end: number;

  constructor(buffer: Buffer, start: number, end: number) {
    this.#buffer = buffer;
    this.#at = start;
    this.#end = end;
  }

  get done(): boolean {
    return this.#at >= this.#end;
  }

  #take(length: number): number {
    if (this.#at + length > this.#end) throw violation(Reason.malformed, "A packet ends in the middle of a field.");
    this.#at += length;
    return this.#at - length;
  }

  byte(): number {
    return this.#buffer[this.#take(1)]!;
  }

  short(): number {
    return (this.byte() << 8) | this.byte();
  }

  long(): number {
    return this.#buffer.readUInt32BE(this.#take(4));
  }

  varint(): number {
    for (let value = 0, shift = 0; shift <= 21; shift += 7) {
      const byte = this.byte();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw violation(Reason.malformed, "A variable-length number has more than four bytes.");
  }

  text(): string {
    const start = this.#take(this.short());
    const text = this.#buffer.toString("utf8", start, this.#at);
    if (!text.includes("\0") && (!text.includes("\uFFFD") || isUtf8(this.#buffer.subarray(start, this.#at))))
      return text;
    throw violation(Reason.malformed, "A string is not UTF-8, or holds a NUL.");
  }

  pair(): [string, string] {
    return [this.text(), this.text()];
  }

  binary(): Buffer {
    return this.#copy(this.short());
  }

  rest(): Buffer {
    return this.#copy(this.#end - this.#at);
  }

  #copy(length: number): Buffer {
    const copy = Buffer.allocUnsafe(length);
    this.#buffer.copy(copy, 0, this.#take(length), this.#at);
    return copy;
  }

  properties(allowed: readonly (keyof Properties)[]): Readonly<Properties> {
    const length = this.varint();
    if (length === 0) return NO_PROPERTIES;
    const inner = new Reader(this.#buffer, this.#take(length), this.#at);
    const properties: Record<string, unknown> = {};
    while (!inner.done) {
      const id = inner.varint();
      const [, name, type] = BY_ID.get(id) ?? [];
      if (!name || !type || !(name === "user" || allowed.includes(name)))
        throw violation(Reason.malformed, `The property ${name ?? id} does not belong in this packet.`);
      if (name !== "user" && name in properties)
        throw violation(Reason.protocolError, `The property ${name} is given twice.`);
      const value = inner[type]();
      if (type === "byte" && (value as number) > 1)
        throw violation(Reason.protocolError, `The property ${name} must be 0 or 1.`);
      if (type === "pair" || type === "varint") {
        properties[name] ??= [];
        (properties[name] as unknown[]).push(value);
      } else {
        properties[name] = value;
      }
    }
    return properties as Properties;
  }
}

export function varintSize(value: number): number {
  if (value < 0x80) return 1;
  if (value < 0x4000) return 2;
  return value < 0x200000 ? 3 : 4;
}

/** Returns where it ends. */
export function writeVarint(buffer: Buffer, value: number, start: number): number {
  let at = start;
  let rest = value;
  for (; rest >= 0x80; rest >>>= 7) buffer[at++] = (rest & 0x7f) | 0x80;
  buffer[at] = rest;
  return at + 1;
}

function checkFieldLength(length: number): number {
  if (length <= 0xffff) return length;
  throw violation(
    Reason.tooLarge,
    "MQTT cannot carry a topic or property of more than 65,535 bytes.",
    "FRAME_TOO_LARGE",
  );
}

const WIDTHS = { byte: 1, short: 2, long: 4 } as const;

export function encodeField(type: FieldType, value: unknown): Buffer {
  if (type === "pair") return Buffer.concat((value as string[]).map((text) => encodeField("text", text)));
  if (type === "text") return encodeField("binary", Buffer.from((value as string).replaceAll("\0", "\uFFFD")));
  if (type === "binary")
    return Buffer.concat([encodeField("short", checkFieldLength((value as Buffer).length)), value as Buffer]);
  const buffer = Buffer.allocUnsafe(type === "varint" ? varintSize(value as number) : WIDTHS[type]);
  if (type === "varint") writeVarint(buffer, value as number, 0);
  else buffer.writeUIntBE(value as number, 0, buffer.length);
  return buffer;
}

const EMPTY_PROPERTIES = Buffer.of(0);

/** With its length in front. */
export function encodeProperties(properties: Readonly<Properties>): Buffer {
  const parts: Buffer[] = [];
  for (const name in properties) {
    const value = properties[name as keyof Properties];
    if (value === undefined) continue;
    const [id, , type] = BY_NAME.get(name)!;
    for (const item of Array.isArray(value) ? value : [value])
      parts.push(encodeField("byte", id), encodeField(type, item));
  }
  if (parts.length === 0) return EMPTY_PROPERTIES;
  return Buffer.concat([
    encodeField(
      "varint",
      parts.reduce((sum, part) => sum + part.length, 0),
    ),
    ...parts,
  ]);
}
