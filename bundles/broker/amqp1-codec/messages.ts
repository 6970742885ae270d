// The JMS mapping of AMQP 1.0 messages.
import { bodyOf, invalidFrame, isAmended, wholeOf } from "caravanserai/amqp-codec";
import { clock } from "caravanserai/internal";
import { keptBytes } from "caravanserai/broker-connectors";
import {
  bodyBytes,
  bodyText,
  contentTypeOf,
  createMessage,
  DESTINATION_KINDS,
  NO_BODY,
  valueText,
  type Body,
  type Destination,
  type Message,
  type Value,
} from "caravanserai/messages";
import { addressOf, destinationOf } from "./addresses.ts";
import { readAs, typedComposite, type Fields } from "./composites.ts";
import { refusal } from "./conditions.ts";
import {
  described,
  describedBytes,
  encode,
  longBytes,
  mapOf,
  Reader,
  symbolMap,
  typedOf,
  types,
  valueOf,
  type Typed,
} from "./types.ts";

// What the sender encoded, so that another 1.0 client gets exactly that: the sections before the body, the body, and
// the footer.
const HEAD = "amqp1.head";
const BODY = "amqp1.body";
const FOOTER = "amqp1.footer";
/** In place of an encoded body: it was one data section. */
const ONE_DATA = "data";
const HEADER = 112;
const DELIVERY_ANNOTATIONS = 113;
const ANNOTATIONS = 114;
const PROPERTIES = 115;
const APPLICATION = 116;
const DATA = 117;
const SEQUENCE = 118;
const VALUE = 119;
const TRAILER = 120;
const BODY_SECTIONS = [DATA, SEQUENCE];
const SYMBOLS = [
  "header:list",
  "delivery-annotations:map",
  "message-annotations:map",
  "properties:list",
  "application-properties:map",
  "data:binary",
  "amqp-sequence:list",
  "amqp-value:*",
  "footer:map",
];
const JMS_TYPES = { none: 0, object: 1, map: 2, bytes: 3, stream: 4, text: 5, value: 5 };
const JAVA_OBJECT = "application/x-java-serialized-object";

function idText(id: Typed | undefined): string | undefined {
  if (id === undefined) return undefined;
  const value = valueOf(id);
  if (Buffer.isBuffer(value)) return `ID:AMQP_BINARY:${value.toString("hex").toUpperCase()}`;
  if (id.type.name === "Uuid") return `ID:AMQP_UUID:${valueText(value)}`;
  return /ulong/i.test(id.type.name) ? `ID:AMQP_ULONG:${valueText(value)}` : valueText(value);
}

function typedId(text: string | undefined): Typed | undefined {
  if (text === undefined) return undefined;
  const [, number, uuid, binary] =
    /^ID:AMQP_(?:ULONG:(\d{1,20})|UUID:([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})|BINARY:((?:[\dA-F]{2})+))$/.exec(
      text,
    ) ?? [];
  if (number) return types.wrap_ulong(longBytes(BigInt(number)));
  if (uuid) return types.wrap_uuid(Buffer.from(uuid.replaceAll("-", ""), "hex"));
  return binary ? types.wrap_binary(Buffer.from(binary, "hex")) : types.wrap_string(text);
}

function readBody(
  code: number,
  sections: readonly Typed[],
  { contentType, contentEncoding }: Fields<"properties">,
): Body {
  if (code === DATA) {
    if (!sections.every(({ value }) => Buffer.isBuffer(value))) throw invalidFrame("A data section must hold binary.");
    const parts = sections.map(({ value }) => value as Buffer);
    const data = parts.length === 1 ? keptBytes(parts[0]!) : Buffer.concat(parts);
    return contentType === JAVA_OBJECT ? { kind: "object", data } : bodyOf(data, contentType, contentEncoding);
  }
  if (code === SEQUENCE) return { kind: "stream", data: (sections.map(valueOf) as unknown[]).flat() as Value[] };
  const value = sections[0] ? valueOf(sections[0]) : null;
  if (value === null) return NO_BODY;
  if (Buffer.isBuffer(value)) return bodyOf(value, contentType, contentEncoding);
  if (value instanceof Map) return { kind: "map", data: value };
  return Array.isArray(value) ? { kind: "stream", data: value } : { kind: "text", data: valueText(value) };
}

/** Each kind of section, and where the first of it begins. */
function readSections(payload: Buffer): Map<number, { start: number; values: Typed[] }> {
  const sections = new Map<number, { start: number; values: Typed[] }>();
  const reader = new Reader(payload);
  for (let last = 0; reader.remaining() > 0;) {
    const start = reader.position;
    const value = reader.next();
    const descriptor = value.descriptor?.value;
    const code =
      typeof descriptor === "number" ? descriptor : HEADER + SYMBOLS.indexOf(String(descriptor).slice("amqp:".length));
    const secondBody = last >= DATA && code !== last && code !== TRAILER;
    if (
      !(code >= HEADER && code <= TRAILER) ||
      code < last ||
      secondBody ||
      (code === last && code !== DATA && code !== SEQUENCE)
    ) {
      throw invalidFrame("A message has a section that is unknown, repeated or out of order.");
    }
    if (code !== last) sections.set(code, { start, values: [] });
    sections.get(code)!.values.push(value);
    last = code;
  }
  return sections;
}

/** Without a destination, the message's `to` names it. */
export function messageFrom(payload: Buffer, destination: Destination | undefined, user: string | undefined): Message {
  const sections = readSections(payload);
  const first = (code: number): Typed | undefined => sections.get(code)?.values[0];
  const startOf = (least: number): number => {
    for (let code = least; code <= TRAILER; code++) if (sections.has(code)) return sections.get(code)!.start;
    return payload.length;
  };
  const header = readAs("header", first(HEADER)) ?? {};
  const fields = readAs("properties", first(PROPERTIES)) ?? {};
  const annotations = mapOf(first(ANNOTATIONS));
  const named = (address: string, annotation: string): Destination =>
    destinationOf(address, DESTINATION_KINDS[wholeOf(annotations.get(annotation))]);
  if (!destination && !fields.to)
    throw refusal("invalid-field", "A message on a link without an address needs the field to.");
  const userId = fields.userId?.toString() || undefined;
  if (userId !== undefined && user !== undefined && userId !== user)
    throw refusal("unauthorized-access", `The user-id is "${userId}", but "${user}" signed in.`);
  const code = BODY_SECTIONS.find((one) => sections.has(one)) ?? VALUE;
  const parts = sections.get(code)?.values ?? [];
  const copy = (from: number, to: number): Buffer => Buffer.from(payload.subarray(startOf(from), startOf(to)));
  const extras = new Map<string, Value>().set(HEAD, copy(DELIVERY_ANNOTATIONS + 1, DATA));
  if (code === DATA && parts.length === 1) extras.set(BODY, ONE_DATA);
  else if (!(code === VALUE && parts[0]?.type.name.startsWith("Str"))) extras.set(BODY, copy(DATA, TRAILER));
  if (sections.has(TRAILER)) extras.set(FOOTER, copy(TRAILER, Infinity));
  const delay = wholeOf(annotations.get("x-opt-delivery-delay"));
  return createMessage(destination ?? named(fields.to!, "x-opt-jms-dest"), readBody(code, parts, fields), {
    id: idText(fields.messageId),
    properties: mapOf(first(APPLICATION)),
    persistent: header.durable ?? false,
    priority: header.priority,
    timestamp: fields.creationTime || undefined,
    expiration: fields.expiryTime || (header.ttl ? clock.now() + header.ttl : 0),
    deliveryTime: wholeOf(annotations.get("x-opt-delivery-time")) || (delay > 0 ? clock.now() + delay : 0),
    correlationId: idText(fields.correlationId),
    replyTo: fields.replyTo ? named(fields.replyTo, "x-opt-jms-reply-to") : undefined,
    type: fields.subject,
    contentType: fields.contentType,
    groupId: fields.groupId,
    groupSequence: (fields.groupSequence ?? 0) | 0,
    userId: user === undefined ? undefined : userId,
    extras,
  });
}

/** How often the delivery of a message has failed, and the length of the header that says so. */
export function headerIn(payload: Buffer): { failures: number; length: number } {
  const reader = new Reader(payload);
  const header = readAs("header", reader.next());
  return { failures: header?.deliveryCount ?? 0, length: header ? reader.position : 0 };
}

function headOf(message: Message, addressFor: typeof addressOf): Buffer {
  const { body, destination, replyTo, groupId, deliveryTime } = message;
  const kindNumber = (of: Destination | undefined): Typed | undefined =>
    of && types.wrap_byte(DESTINATION_KINDS.indexOf(of.kind));
  const annotations = symbolMap({
    "x-opt-jms-msg-type": types.wrap_byte(JMS_TYPES[body.kind]),
    "x-opt-jms-dest": kindNumber(destination),
    "x-opt-jms-reply-to": kindNumber(replyTo),
    "x-opt-delivery-time": deliveryTime > clock.now() ? typedOf(BigInt(Math.ceil(deliveryTime))) : undefined,
  });
  const properties = typedComposite("properties", {
    messageId: typedId(message.id),
    userId: message.userId === undefined ? undefined : Buffer.from(message.userId),
    to: addressFor(destination),
    subject: message.type,
    replyTo: replyTo && addressFor(replyTo),
    correlationId: typedId(message.correlationId),
    contentType: body.kind === "object" || body.kind === "value" ? contentTypeOf(message) : message.contentType,
    expiryTime: Math.trunc(message.expiration) || undefined,
    creationTime: Math.trunc(message.timestamp) || undefined,
    groupId,
    groupSequence: groupId === undefined ? undefined : message.groupSequence >>> 0,
  });
  // Application properties may hold no lists or maps.
  const simple = new Map(
    [...message.properties].map(([name, value]) => [
      name,
      Array.isArray(value) || value instanceof Map ? valueText(value) : value,
    ]),
  );
  return encode([
    described(ANNOTATIONS, annotations),
    properties,
    ...(simple.size > 0 ? [described(APPLICATION, typedOf(simple))] : []),
  ]);
}

function bodySection(body: Body, asData: boolean): Buffer[] {
  if (asData || body.kind === "bytes" || body.kind === "object") return describedBytes(DATA, "binary", bodyBytes(body));
  if (body.kind === "text" || body.kind === "value")
    return describedBytes(VALUE, "string", Buffer.from(bodyText(body)));
  if (body.kind === "stream") return [encode([described(SEQUENCE, typedOf(body.data))])];
  return [encode([described(VALUE, typedOf(body.kind === "map" ? body.data : null))])];
}

/** Most messages have one of a few headers. */
const plainHeaders = new Map<number, Buffer>();

function headerOf({ persistent: durable, priority, expiration }: Message, failures: number): Buffer {
  const ttl = expiration > 0 ? Math.min(Math.max(1, Math.round(expiration - clock.now())), 0xffffffff) : undefined;
  const isPlain = ttl === undefined && failures === 0;
  const key = priority * 2 + Number(durable);
  const known = isPlain ? plainHeaders.get(key) : undefined;
  if (known) return known;
  const header = encode([typedComposite("header", { durable, priority, ttl, deliveryCount: failures || undefined })]);
  if (isPlain) plainHeaders.set(key, header);
  return header;
}

export function encodeMessage(message: Message, failures: number, addressFor = addressOf): Buffer {
  const { extras } = message;
  const head =
    (isAmended(message) ? undefined : (extras?.get(HEAD) as Buffer | undefined)) ?? headOf(message, addressFor);
  const kept = extras?.get(BODY);
  const body = Buffer.isBuffer(kept) ? [kept] : bodySection(message.body, kept === ONE_DATA);
  const parts = [headerOf(message, failures), head, ...body];
  const footer = extras?.get(FOOTER) as Buffer | undefined;
  if (footer) parts.push(footer);
  return Buffer.concat(parts);
}
