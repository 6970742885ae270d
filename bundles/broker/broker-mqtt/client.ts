import { randomUUID } from "node:crypto";
import { duration, integer, isProblem, Problem, type Values } from "caravanserai";
import type { Identity } from "caravanserai/accounts";
import type { Broker } from "caravanserai/activemq-broker";
import { actingAs, type Wire, type WireHandler } from "caravanserai/broker-connectors";
import { encodeProperties, NO_PROPERTIES, type Properties } from "./fields.ts";
import { Inbound, MOST_ALIASES, whenStored, type Line } from "./inbound.ts";
import { messageFrom } from "./messages.ts";
import { Outbound } from "./outbound.ts";
import { encodePacket, LARGEST_PACKET, PacketReader, Type, type Connect, type Packet } from "./packets.ts";
import { Reason, reasonOf, returnCodeOf, violation } from "./reasons.ts";
import { NEVER_EXPIRES, type SessionRecord, type Sessions } from "./sessions.ts";
import { Subscriptions } from "./subscriptions.ts";

export const mqttOptions = {
  receiveMaximum: integer({
    default: 10_000,
    min: 1,
    max: 0xffff,
    doc: "How many messages an MQTT 5 client may have in flight to the broker.",
  }),
  defaultKeepAlive: duration({
    default: 0,
    aliases: ["transport.defaultKeepAlive"],
    doc: "For MQTT clients that ask for none; 0 lets them stay silent.",
  }),
  maxKeepAlive: duration({ default: 0, doc: "The longest keep-alive that an MQTT 5 client is granted; 0 for any." }),
} as const;

const PINGRESP = encodePacket(Type.pingresp);

function willOf({ will }: Connect, identity: Identity): SessionRecord["will"] {
  if (!will) return undefined;
  const message = messageFrom(will, will.topic);
  if (identity.may("write", message.destination)) return { message, delay: will.properties.willDelay ?? 0 };
  throw new Problem("ACCESS_DENIED", { message: `"${identity.name}" may not publish to the topic of its will.` });
}

/** One MQTT connection. */
export class MqttClient implements WireHandler {
  readonly #wire: Wire;
  readonly #broker: Broker;
  readonly #sessions: Sessions;
  readonly #reader = new PacketReader();
  #line: Line | undefined;
  #inbound!: Inbound;
  #outbound!: Outbound;
  #subscriptions!: Subscriptions;
  #limits: Readonly<Properties> = NO_PROPERTIES;
  #welcomed = false;
  #disconnecting = false;

  constructor(wire: Wire, broker: Broker, sessions: Sessions) {
    this.#wire = wire;
    this.#broker = broker;
    this.#sessions = sessions;
  }

  read(buffer: Buffer, start: number): number {
    const end = this.#reader.read(buffer, start, this.#wire.maxFrameSize);
    const { packet } = this.#reader;
    if (packet) this.#handle(packet);
    return end;
  }

  drained(): void {
    if (this.#welcomed) this.#outbound.regulate();
  }

  refuse(cause: unknown): void {
    const reason = reasonOf(cause);
    if (this.#reader.version < 5) {
      const code = this.#welcomed ? undefined : returnCodeOf(reason);
      if (code !== undefined) this.#wire.write(encodePacket(Type.connack, [0, code]));
      return;
    }
    const explained = encodeProperties({ reasonString: isProblem(cause) ? cause.message.slice(0, 1000) : undefined });
    const properties = explained.length + 5 > (this.#limits.maximumPacketSize ?? Infinity) ? [0] : explained;
    this.#wire.write(
      this.#welcomed
        ? encodePacket(Type.disconnect, [reason], properties)
        : encodePacket(Type.connack, [0, reason], properties),
    );
  }

  closed(orderly: boolean): void {
    if (!this.#line) return;
    this.#line.connection.close(!orderly && !this.#disconnecting);
    this.#sessions.leave(this.#line.session);
  }

  #handle(packet: Packet): void {
    switch (packet.type) {
      case Type.publish:
        return this.#inbound.publish(packet);
      case Type.puback:
      case Type.pubrec:
      case Type.pubcomp:
        return this.#outbound.acknowledge(packet.type, packet.id, packet.reason);
      case Type.pubrel:
        return this.#inbound.release(packet.id);
      case Type.pingreq:
        return this.#wire.write(PINGRESP);
      case Type.connect:
        return this.#wire.hold(this.#connect(packet));
      case Type.subscribe:
        return this.#answer(
          Type.suback,
          packet.id,
          packet.requests.map((request) => this.#subscriptions.subscribe(request, packet.subscriptionId)),
        );
      case Type.unsubscribe:
        return this.#answer(
          Type.unsuback,
          packet.id,
          packet.filters.map((filter) => this.#subscriptions.unsubscribe(filter)),
        );
      case Type.disconnect:
        return this.#disconnect(packet.reason, packet.sessionExpiry);
    }
  }

  async #connect(packet: Connect): Promise<void> {
    const wire = this.#wire;
    const { version } = this.#reader;
    const { cleanStart, properties } = packet;
    this.#limits = properties;
    if (properties.authenticationMethod !== undefined)
      throw violation(
        Reason.badAuthenticationMethod,
        "This broker takes a user name and password, and no other method.",
      );
    if (packet.clientId === "" && version < 5 && !cleanStart)
      throw violation(Reason.badClientId, "A session that is to be kept needs a client id.");
    const identity = await wire.admit(packet).catch((error: Problem) => {
      throw packet.user ? violation(Reason.badLogin, error.message, error.code) : error;
    });
    if (!wire.open) return;
    const will = willOf(packet, identity);
    const clientId = packet.clientId || `serai-${randomUUID()}`;
    const acting = actingAs(identity, wire);
    this.#sessions.claim(clientId, identity);
    const connection = this.#broker.connect({
      protocol: "mqtt",
      clientId,
      ...acting,
      // The subscriptions check each filter and each message themselves.
      authorise: (right, destination) => right === "read" || acting.authorise(right, destination),
      onWritable: () => wire.throttle(false),
      onClosed: (reason) => wire.close(reason),
    });
    const olderExpiry = cleanStart ? 0 : NEVER_EXPIRES;
    const expiry = version === 5 ? (properties.sessionExpiry ?? 0) : olderExpiry;
    const [session, present] = this.#sessions.join(clientId, wire, cleanStart, { user: identity.name, expiry, will });
    const line = { wire, broker: this.#broker, connection, session, version };
    this.#line = line;
    const options = wire.options as Values<typeof mqttOptions>;
    this.#inbound = new Inbound(line, options.receiveMaximum);
    this.#outbound = new Outbound(line, properties);
    this.#subscriptions = new Subscriptions(line, this.#sessions, this.#outbound, identity);
    this.#welcome(packet, clientId, present, options);
    if (!present) return;
    this.#outbound.resume();
    this.#subscriptions.resume();
  }

  #welcome(
    packet: Connect,
    clientId: string,
    present: boolean,
    { receiveMaximum, defaultKeepAlive, maxKeepAlive }: Values<typeof mqttOptions>,
  ): void {
    const { version } = this.#reader;
    const seconds = (ms: number): number => Math.min(Math.ceil(ms / 1000), 0xffff);
    const wanted = packet.keepAlive || seconds(defaultKeepAlive);
    const keepAlive = version === 5 && maxKeepAlive > 0 ? Math.min(wanted || Infinity, seconds(maxKeepAlive)) : wanted;
    const properties =
      version < 5
        ? []
        : encodeProperties({
            receiveMaximum,
            topicAliasMaximum: MOST_ALIASES,
            maximumPacketSize: Math.min(this.#wire.maxFrameSize, LARGEST_PACKET),
            assignedClientId: packet.clientId === "" ? clientId : undefined,
            serverKeepAlive: keepAlive === packet.keepAlive ? undefined : keepAlive,
          });
    this.#wire.write(encodePacket(Type.connack, [present && version > 3 ? 1 : 0, Reason.success], properties));
    this.#wire.keepAlive({ readMs: keepAlive * 1500 });
    this.#welcomed = true;
  }

  #answer(type: number, id: number, reasons: readonly number[]): void {
    const older = type === Type.suback ? reasons.map((reason) => Math.min(reason, Reason.unspecified)) : [];
    const packet = encodePacket(type, [id >> 8, id & 0xff], ...(this.#reader.version === 5 ? [[0], reasons] : [older]));
    whenStored(this.#line!, () => this.#wire.write(packet));
  }

  #disconnect(reason: number, sessionExpiry: number | undefined): void {
    const { record } = this.#line!.session;
    if (sessionExpiry && record.expiry === 0)
      throw violation(Reason.protocolError, "A session that was to end with its connection cannot be prolonged.");
    record.expiry = sessionExpiry ?? record.expiry;
    if (reason === Reason.success) record.will = undefined;
    this.#disconnecting = true;
    this.#wire.pause();
    this.#inbound.finish(() => this.#wire.close());
  }
}
