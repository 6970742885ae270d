import { isProblem } from "caravanserai";
import { bodyBytes, type Consumer, type Delivery } from "caravanserai/activemq-broker";
import { NO_PROPERTIES, type Properties } from "./fields.ts";
import { MOST_ALIASES, whenStored, type Line } from "./inbound.ts";
import { propertiesOf, qosOf } from "./messages.ts";
import { encodeAck, encodePublishHead, Type, type Qos } from "./packets.ts";
import { Reason, violation } from "./reasons.ts";
import { RELEASED, type Grant } from "./sessions.ts";
import { topicOf } from "./topics.ts";

export const MOST_IN_FLIGHT = 1000;
const LAST_ID = 0xffff;

/** The messages that go to a client, within the limits that it set. */
export class Outbound {
  readonly #line: Line;
  readonly #quota: number;
  readonly #largest: number;
  readonly #mostAliases: number;
  readonly #consumers = new Set<Consumer>();
  readonly #aliases = new Map<string, number>();
  /** Sent on this connection. One that waits for PUBCOMP has no delivery. */
  readonly #inFlight = new Map<number, Delivery | undefined>();
  /** The identifiers under which an earlier connection sent deliveries, by their keys. */
  readonly #earlier = new Map<number, number>();
  #lastId = 0;
  #waitingForDisk = 0;
  #paused = false;

  constructor(
    line: Line,
    { receiveMaximum = MOST_IN_FLIGHT, maximumPacketSize = Infinity, topicAliasMaximum = 0 }: Readonly<Properties>,
  ) {
    this.#line = line;
    this.#quota = Math.min(receiveMaximum, MOST_IN_FLIGHT);
    this.#largest = maximumPacketSize;
    this.#mostAliases = Math.min(topicAliasMaximum, MOST_ALIASES);
  }

  /** Takes up what the session's last connection left unfinished. */
  resume(): void {
    for (const [id, key] of this.#line.session.sent) {
      if (key === RELEASED) this.#release(id);
      else this.#earlier.set(key, id);
    }
    this.regulate();
  }

  add(consumer: Consumer): void {
    this.#consumers.add(consumer);
    if (this.#paused) consumer.pause();
  }

  remove(consumer: Consumer): void {
    this.#consumers.delete(consumer);
    consumer.close();
  }

  regulate(): void {
    const paused = this.#line.wire.full || this.#inFlight.size >= this.#quota;
    if (paused === this.#paused) return;
    this.#paused = paused;
    for (const consumer of this.#consumers) consumer[paused ? "pause" : "resume"]();
  }

  /** One packet serves every filter that matches. */
  deliver(delivery: Delivery, grants: readonly Grant[]): void {
    const { message } = delivery;
    const { session, version } = this.#line;
    const earlierId = this.#earlier.size > 0 ? this.#earlier.get(delivery.key) : undefined;
    let granted = 0;
    let retain = delivery.retained;
    let subscriptionIds: number[] | undefined;
    for (const grant of grants) {
      granted = Math.max(granted, grant.qos);
      retain ||= grant.retainAsPublished && message.retain;
      if (grant.id !== undefined) {
        subscriptionIds ??= [];
        subscriptionIds.push(grant.id);
      }
    }
    const qos = Math.min(granted, qosOf(message)) as Qos;
    const id = qos === 0 ? 0 : (earlierId ?? this.#nextId());
    const payload = bodyBytes(message.body);
    const topic = topicOf(message.destination);
    const knownAlias = this.#aliases.get(topic);
    const topicAlias = knownAlias ?? (this.#aliases.size < this.#mostAliases ? this.#aliases.size + 1 : undefined);
    const properties =
      version === 5 ? Object.assign(propertiesOf(message), { subscriptionIds, topicAlias }) : NO_PROPERTIES;
    let head: Buffer;
    try {
      head = encodePublishHead(
        { topic: knownAlias ? "" : topic, payload, qos, retain, properties },
        id,
        qos > 0 && earlierId !== undefined,
        version,
      );
      if (head.length + payload.length > this.#largest)
        throw violation(Reason.tooLarge, `The MQTT client takes packets of up to ${this.#largest} bytes.`);
    } catch (error) {
      if (!isProblem(error)) throw error;
      delivery.reject(error.message);
      return;
    }
    if (topicAlias !== knownAlias) this.#aliases.set(topic, topicAlias!);
    if (earlierId !== undefined) this.#earlier.delete(delivery.key);
    const stored = qos === 2 && session.durable;
    if (qos === 0) delivery.ack();
    else this.#inFlight.set(id, delivery);
    if (stored) session.sent.keep(id, delivery.key);
    else if (qos > 0 && session.durable) session.sent.set(id, delivery.key);
    this.#write(head, payload, stored);
    this.regulate();
  }

  /** PUBACK, PUBREC or PUBCOMP. */
  acknowledge(type: number, id: number, reason: number): void {
    const { wire, session, version } = this.#line;
    const delivery = this.#inFlight.get(id);
    if (!this.#inFlight.has(id)) {
      if (type === Type.pubrec)
        wire.write(encodeAck(Type.pubrel, id, version === 5 ? Reason.unknownPacketId : Reason.success));
      return;
    }
    if (type === Type.pubcomp && delivery) throw violation(Reason.protocolError, "A PUBCOMP came before its PUBREC.");
    // The standard forbids sending a refused message again.
    if (reason >= Reason.unspecified)
      delivery?.reject(`An MQTT client refused it with reason code 0x${reason.toString(16)}.`);
    else delivery?.ack();
    if (type === Type.pubrec && reason < Reason.unspecified) {
      if (session.durable) session.sent.keep(id, RELEASED);
      return this.#release(id);
    }
    this.#inFlight.delete(id);
    if (session.durable) session.sent.delete(id);
    this.regulate();
  }

  #release(id: number): void {
    this.#inFlight.set(id, undefined);
    whenStored(this.#line, () => this.#line.wire.write(encodeAck(Type.pubrel, id)));
  }

  /** A QoS 2 packet leaves once its identifier is on disk, and the packets behind it keep their places. */
  #write(head: Buffer, payload: Buffer, afterFlush: boolean): void {
    if (!afterFlush && this.#waitingForDisk === 0) return this.#line.wire.write(head, payload);
    this.#waitingForDisk++;
    whenStored(this.#line, () => {
      this.#waitingForDisk--;
      this.#line.wire.write(head, payload);
      this.regulate();
    });
  }

  /**
   * An earlier connection's identifier is passed over once; if its message has not come by the next round, it has
   * expired.
   */
  #nextId(): number {
    const { sent } = this.#line.session;
    for (;;) {
      if (this.#lastId === LAST_ID) {
        for (const id of this.#earlier.values()) sent.delete(id);
        this.#earlier.clear();
      }
      this.#lastId = (this.#lastId % LAST_ID) + 1;
      if (!this.#inFlight.has(this.#lastId) && !sent.has(this.#lastId)) return this.#lastId;
    }
  }
}
