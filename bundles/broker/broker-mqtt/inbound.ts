import { isProblem, type Problem } from "caravanserai";
import type { Broker, Confirm, Connection, Message } from "caravanserai/activemq-broker";
import type { Wire } from "caravanserai/broker-connectors";
import { messageFrom } from "./messages.ts";
import { encodeAck, Type, type Publish } from "./packets.ts";
import { Reason, reasonOf, violation } from "./reasons.ts";
import type { Session } from "./sessions.ts";

export const MOST_ALIASES = 256;

/** What both directions know of a connected client. */
export interface Line {
  readonly wire: Wire;
  readonly broker: Broker;
  readonly connection: Connection;
  readonly session: Session;
  readonly version: number;
}

/** Runs a step once what a durable session has changed is on disk. */
export function whenStored({ wire, broker, session }: Line, step: () => void): void {
  if (session.durable) broker.flush((error) => (error ? wire.close(error) : step()));
  else step();
}

/** The messages that a client publishes. */
export class Inbound {
  readonly #line: Line;
  readonly #receiveMaximum: number;
  readonly #aliases = new Map<number, string>();
  /** QoS 2 messages that the broker has yet to confirm. */
  readonly #unconfirmed = new Set<number>();
  #sending = 0;
  #whenSent: (() => void) | undefined;

  constructor(line: Line, receiveMaximum: number) {
    this.#line = line;
    this.#receiveMaximum = receiveMaximum;
  }

  publish(packet: Publish): void {
    const { id, qos } = packet;
    const topic = this.#topicOf(packet);
    let message: Message;
    try {
      message = messageFrom(packet, topic);
    } catch (error) {
      if (!isProblem(error) || error.code !== "MESSAGE_INVALID") throw error;
      return this.#answer(qos, id, error);
    }
    if (qos === 2) this.#publishOnce(message, id);
    else this.#send(message, (error) => this.#answer(qos, id, error));
  }

  release(id: number): void {
    const { wire, session, version } = this.#line;
    const reason = session.received.delete(id) || version < 5 ? Reason.success : Reason.unknownPacketId;
    // Were the identifier still stored after a crash, the next message to use it would be dropped as a duplicate.
    whenStored(this.#line, () => wire.write(encodeAck(Type.pubcomp, id, reason)));
  }

  /** Runs a step once the broker has taken or refused every message so far. */
  finish(step: () => void): void {
    if (this.#sending === 0) step();
    else this.#whenSent = step;
  }

  #topicOf({ topic, properties: { topicAlias } }: Publish): string {
    if (topicAlias === undefined) return topic;
    if (topicAlias === 0 || topicAlias > MOST_ALIASES)
      throw violation(Reason.badTopicAlias, `A topic alias must be from 1 to ${MOST_ALIASES}.`);
    if (topic !== "") this.#aliases.set(topicAlias, topic);
    const known = this.#aliases.get(topicAlias);
    if (known === undefined)
      throw violation(Reason.protocolError, `The topic alias ${topicAlias} was not set on this connection.`);
    return known;
  }

  #send(message: Message, done: Confirm, admitted?: () => void): void {
    this.#sending++;
    const writable = this.#line.connection.send(
      message,
      (error) => {
        done(error);
        if (--this.#sending === 0) this.#whenSent?.();
      },
      admitted,
    );
    if (!writable) this.#line.wire.throttle(true);
  }

  #publishOnce(message: Message, id: number): void {
    const { broker, session, version } = this.#line;
    const { received } = session;
    if (this.#unconfirmed.has(id)) return;
    if (received.has(id)) return whenStored(this.#line, () => this.#answer(2, id));
    if (version === 5 && received.size >= this.#receiveMaximum) {
      throw violation(
        Reason.receiveMaximumExceeded,
        `More than the receiveMaximum of ${this.#receiveMaximum} QoS 2 messages are unreleased.`,
      );
    }
    this.#unconfirmed.add(id);
    const done: Confirm = (error) => {
      this.#unconfirmed.delete(id);
      this.#answer(2, id, error);
    };
    // The identifier is stored in one step with its message: a crash between the two would lose or repeat it.
    this.#send(
      message,
      (error) => (error || !session.durable ? done(error) : broker.flush(done)),
      () => received[session.durable ? "keep" : "set"](id, 0),
    );
  }

  /** Where the protocol has no way to refuse one message, the connection closes, so that nothing is lost in silence. */
  #answer(qos: number, id: number, refusal?: Problem): void {
    const { wire, version } = this.#line;
    if (refusal && (qos === 0 || version < 5 || reasonOf(refusal) === Reason.shuttingDown)) wire.close(refusal);
    else if (qos > 0)
      wire.write(encodeAck(qos === 1 ? Type.puback : Type.pubrec, id, refusal ? reasonOf(refusal) : Reason.success));
  }
}
