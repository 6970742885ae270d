import {
  encodeField,
  encodeProperties,
  NO_PROPERTIES,
  Reader,
  varintSize,
  writeVarint,
  type Properties,
} from "./fields.ts";
import { Reason, violation } from "./reasons.ts";
import { rememberingLast } from "./topics.ts";

export const Type = {
  connect: 1,
  connack: 2,
  publish: 3,
  puback: 4,
  pubrec: 5,
  pubrel: 6,
  pubcomp: 7,
  subscribe: 8,
  suback: 9,
  unsubscribe: 10,
  unsuback: 11,
  pingreq: 12,
  pingresp: 13,
  disconnect: 14,
} as const;
type Types = typeof Type;

export type Qos = 0 | 1 | 2;

export interface Publication {
  readonly topic: string;
  readonly payload: Buffer;
  readonly qos: Qos;
  readonly retain: boolean;
  readonly properties: Readonly<Properties>;
}

export interface Connect {
  readonly type: Types["connect"];
  readonly clientId: string;
  readonly cleanStart: boolean;
  readonly keepAlive: number;
  readonly user: string | undefined;
  readonly password: string | undefined;
  readonly will: Publication | undefined;
  readonly properties: Readonly<Properties>;
}

export interface Publish extends Publication {
  readonly type: Types["publish"];
  readonly id: number;
  readonly duplicate: boolean;
}

export interface Request {
  readonly filter: string;
  readonly qos: Qos;
  readonly noLocal: boolean;
  readonly retainAsPublished: boolean;
  readonly retainHandling: number;
}

export type Packet =
  | Connect
  | Publish
  | { readonly type: Types["puback" | "pubrec" | "pubrel" | "pubcomp"]; readonly id: number; readonly reason: number }
  | {
      readonly type: Types["subscribe"];
      readonly id: number;
      readonly requests: readonly Request[];
      readonly subscriptionId: number | undefined;
    }
  | { readonly type: Types["unsubscribe"]; readonly id: number; readonly filters: readonly string[] }
  | { readonly type: Types["pingreq"] }
  | { readonly type: Types["disconnect"]; readonly reason: number; readonly sessionExpiry: number | undefined };

export const LARGEST_PACKET = 0x0fffffff;
const OF_MESSAGES = ["payloadFormat", "messageExpiry", "contentType", "responseTopic", "correlationData"] as const;
const OF_PUBLISH = [...OF_MESSAGES, "topicAlias"] as const;
const OF_CONNECT = [
  "sessionExpiry",
  "receiveMaximum",
  "maximumPacketSize",
  "topicAliasMaximum",
  "requestResponseInformation",
  "requestProblemInformation",
  "authenticationMethod",
  "authenticationData",
] as const;

function expect(condition: unknown, otherwise: string, reason: number = Reason.malformed): asserts condition {
  if (!condition) throw violation(reason, otherwise);
}

function packetId(reader: Reader): number {
  const id = reader.short();
  expect(id !== 0, "A packet identifier must not be 0.", Reason.protocolError);
  return id;
}

/** Reads what one client sends. */
export class PacketReader {
  /** 3 for MQTT 3.1, 4 for 3.1.1 or 5; 0 until CONNECT has told. */
  version = 0;
  /** Set by a `read` that completed a packet. */
  packet: Packet | undefined;

  /** Returns the packet's end, or minus the bytes that it needs. */
  read(buffer: Buffer, start: number, limit: number): number {
    this.packet = undefined;
    const first = buffer[start]!;
    expect(
      this.version !== 0 || first === Type.connect << 4,
      "The first packet is not an MQTT CONNECT. Is the client using TLS or WebSocket as configured?",
    );
    let length = 0;
    let at = start + 1;
    for (let shift = 0, more = true; more; shift += 7) {
      expect(shift <= 21, "A packet's length has more than four bytes.");
      if (at >= buffer.length) return start - at - 1;
      length |= (buffer[at]! & 0x7f) << shift;
      more = buffer[at++]! >= 0x80;
    }
    const end = at + length;
    if (end > buffer.length || end - start > limit) return start - end;
    const reader = new Reader(buffer, at, end);
    const packet =
      first >> 4 === Type.publish ? this.#publish(reader, first) : this.#control(reader, first >> 4, first & 0x0f);
    expect(reader.done, "A packet has bytes after its last field.");
    this.packet = packet;
    return end;
  }

  #properties(reader: Reader, allowed: readonly (keyof Properties)[]): Readonly<Properties> {
    return this.version === 5 ? reader.properties(allowed) : NO_PROPERTIES;
  }

  #publish(reader: Reader, flags: number): Publish {
    const qos = (flags >> 1) & 3;
    expect(qos < 3, "A PUBLISH has QoS 3.");
    const topic = reader.text();
    const id = qos === 0 ? 0 : packetId(reader);
    const properties = this.#properties(reader, OF_PUBLISH);
    return {
      type: Type.publish,
      id,
      topic,
      qos: qos as Qos,
      retain: (flags & 1) !== 0,
      duplicate: (flags & 8) !== 0,
      properties,
      payload: reader.rest(),
    };
  }

  #control(reader: Reader, type: number, flags: number): Packet {
    const fixed = type === Type.pubrel || type === Type.subscribe || type === Type.unsubscribe ? 2 : 0;
    // MQTT 3.1 marks these as duplicates too.
    expect((this.version === 3 ? flags & 7 : flags) === fixed, "A packet has reserved flags set wrongly.");
    switch (type) {
      case Type.puback:
      case Type.pubrec:
      case Type.pubrel:
      case Type.pubcomp: {
        const id = packetId(reader);
        const reason = this.version === 5 && !reader.done ? reader.byte() : 0;
        if (!reader.done) this.#properties(reader, ["reasonString"]);
        return { type, id, reason };
      }
      case Type.connect:
        return this.#connect(reader);
      case Type.subscribe: {
        const id = packetId(reader);
        const subscriptionId = this.#properties(reader, ["subscriptionIds"]).subscriptionIds?.[0];
        expect(subscriptionId !== 0, "A subscription identifier must not be 0.", Reason.protocolError);
        const requests = [this.#request(reader)];
        while (!reader.done) requests.push(this.#request(reader));
        return { type, id, requests, subscriptionId };
      }
      case Type.unsubscribe: {
        const id = packetId(reader);
        this.#properties(reader, []);
        const filters = [reader.text()];
        while (!reader.done) filters.push(reader.text());
        return { type, id, filters };
      }
      case Type.pingreq:
        return { type };
      case Type.disconnect: {
        const reason = this.version === 5 && !reader.done ? reader.byte() : 0;
        const { sessionExpiry } = reader.done
          ? NO_PROPERTIES
          : this.#properties(reader, ["sessionExpiry", "reasonString", "serverReference"]);
        return { type, reason, sessionExpiry };
      }
      default:
        throw violation(Reason.protocolError, `A client may not send a packet of type ${type}.`);
    }
  }

  #request(reader: Reader): Request {
    const filter = reader.text();
    const options = reader.byte();
    const qos = options & 3;
    const retainHandling = (options >> 4) & 3;
    expect(
      qos < 3 && retainHandling < 3 && options < (this.version === 5 ? 0x40 : 3),
      "A subscription has invalid options.",
    );
    return {
      filter,
      qos: qos as Qos,
      noLocal: (options & 4) !== 0,
      retainAsPublished: (options & 8) !== 0,
      retainHandling,
    };
  }

  #connect(reader: Reader): Connect {
    expect(this.version === 0, "This connection has already sent CONNECT.", Reason.protocolError);
    const name = reader.text();
    // Mosquitto's bridges set the top bit.
    const level = reader.byte() & 0x7f;
    expect(name === "MQTT" || name === "MQIsdp", "A CONNECT does not name the protocol MQTT.");
    expect(
      name === "MQTT" ? level === 4 || level === 5 : level === 3,
      `This broker speaks MQTT 3.1, 3.1.1 and 5, not level ${level}.`,
      Reason.unsupportedVersion,
    );
    this.version = level;
    const flags = reader.byte();
    const qos = (flags >> 3) & 3;
    expect(!(flags & 1) && qos < 3 && (flags & 4 || level === 3 || !(flags & 0x38)), "A CONNECT has invalid flags.");
    expect(level === 5 || flags & 0x80 || !(flags & 0x40), "A CONNECT has a password but no user name.");
    const keepAlive = reader.short();
    const properties = this.#properties(reader, OF_CONNECT);
    expect(
      properties.receiveMaximum !== 0 && properties.maximumPacketSize !== 0,
      "A CONNECT sets a maximum of 0.",
      Reason.protocolError,
    );
    const clientId = reader.text();
    const will =
      flags & 4
        ? {
            properties: this.#properties(reader, [...OF_MESSAGES, "willDelay"]),
            topic: reader.text(),
            payload: reader.binary(),
            qos: qos as Qos,
            retain: (flags & 0x20) !== 0,
          }
        : undefined;
    const user = flags & 0x80 ? reader.text() : undefined;
    const password = flags & 0x40 ? reader.binary().toString() : undefined;
    return { type: Type.connect, clientId, cleanStart: (flags & 2) !== 0, keepAlive, user, password, will, properties };
  }
}

/** Any packet but PUBLISH and its acknowledgements. */
export function encodePacket(type: number, ...fields: readonly ArrayLike<number>[]): Buffer {
  const length = fields.reduce((sum, field) => sum + field.length, 0);
  const packet = Buffer.allocUnsafe(1 + varintSize(length) + length);
  packet[0] = type << 4;
  let at = writeVarint(packet, length, 1);
  for (const field of fields) {
    packet.set(field, at);
    at += field.length;
  }
  return packet;
}

/** PUBACK, PUBREC, PUBREL or PUBCOMP. Only version 5 may have a reason. */
export function encodeAck(type: number, id: number, reason = 0): Uint8Array {
  const packet = new Uint8Array(reason === 0 ? 4 : 5);
  packet[0] = (type << 4) | (type === Type.pubrel ? 2 : 0);
  packet[1] = packet.length - 2;
  packet[2] = id >> 8;
  packet[3] = id;
  if (reason !== 0) packet[4] = reason;
  return packet;
}

const encodeTopic = rememberingLast((topic: string) => encodeField("text", topic));

/** All of a PUBLISH but its payload. */
export function encodePublishHead(
  { topic, payload, qos, retain, properties }: Publication,
  id: number,
  duplicate: boolean,
  version: number,
): Buffer {
  const name = encodeTopic(topic);
  const encoded = version === 5 ? encodeProperties(properties) : undefined;
  const size = name.length + (qos === 0 ? 0 : 2) + (encoded?.length ?? 0);
  const length = size + payload.length;
  if (length > LARGEST_PACKET)
    throw violation(Reason.tooLarge, "MQTT cannot carry a message of more than 256 MB.", "FRAME_TOO_LARGE");
  const head = Buffer.allocUnsafe(1 + varintSize(length) + size);
  head[0] = (Type.publish << 4) | (duplicate ? 8 : 0) | (qos << 1) | (retain ? 1 : 0);
  let at = writeVarint(head, length, 1);
  head.set(name, at);
  at += name.length;
  if (qos !== 0) at = head.writeUInt16BE(id, at);
  if (encoded) head.set(encoded, at);
  return head;
}
