import { Problem, type Logger } from "caravanserai";
import { clock, explain, type Timer } from "caravanserai/internal";
import type { Identity } from "caravanserai/accounts";
import { createMessage, type Broker, type Connection, type Message } from "caravanserai/activemq-broker";
import type { Wire } from "caravanserai/broker-connectors";
import type { DurableMap } from "caravanserai/journal";
import { FORMAT, PacketIds, type StoredId } from "./packet-ids.ts";
import type { Qos } from "./packets.ts";
import { Reason, violation } from "./reasons.ts";

export const NEVER_EXPIRES = 0xffffffff;
/** The name of a session's subscription in the broker, under its client id. */
export const SUBSCRIPTION = "mqtt";
/** In `Session.sent`, in place of a delivery's key once the client has the message. */
export const RELEASED = -1;

/** What a client was granted for one topic filter. */
export interface Grant {
  readonly qos: Qos;
  readonly retainAsPublished: boolean;
  readonly id: number | undefined;
}

export interface SessionRecord {
  readonly format: number;
  user: string;
  /** In seconds. */
  expiry: number;
  /** Absent while it is connected. */
  leftAt: number | undefined;
  will: { readonly message: Message; readonly delay: number } | undefined;
  /** By filter as written, with `$share/`. */
  readonly shares: Map<string, Grant>;
}

export interface Session {
  readonly clientId: string;
  readonly record: SessionRecord;
  /** Whether it was begun to outlive its connection. */
  readonly durable: boolean;
  /** QoS 2 messages from the client that it has not released. */
  readonly received: PacketIds;
  /** Messages that the client has not finished with: the delivery's key, or `RELEASED`. */
  readonly sent: PacketIds;
  wire: Wire | undefined;
  timer: Timer | undefined;
}

/** What outlives a connection: sessions until they expire, and wills until they are due. */
export class Sessions {
  readonly #broker: Broker;
  readonly #log: Logger;
  readonly #records: DurableMap<SessionRecord>;
  readonly #received: DurableMap<StoredId>;
  readonly #sent: DurableMap<StoredId>;
  readonly #sessions = new Map<string, Session>();
  /** How many sessions are in each shared subscription. */
  readonly #members = new Map<string, number>();
  #willSender: Connection | undefined;

  constructor(broker: Broker, log: Logger) {
    this.#broker = broker;
    this.#log = log;
    this.#records = broker.state("mqtt.sessions");
    this.#received = broker.state("mqtt.received");
    this.#sent = broker.state("mqtt.sent");
    for (const [clientId, record] of this.#records.entries()) {
      if (record.format > FORMAT)
        throw new Problem("JOURNAL_FAILED", {
          message: "The MQTT sessions were stored by a later version.",
          hint: "Run that version.",
        });
      this.#add(clientId, record);
      for (const share of record.shares.keys()) this.#members.set(share, (this.#members.get(share) ?? 0) + 1);
    }
    for (const [, [, clientId, id, value]] of this.#received.entries())
      this.#sessions.get(clientId)?.received.restore(id, value);
    for (const [, [, clientId, id, value]] of this.#sent.entries())
      this.#sessions.get(clientId)?.sent.restore(id, value);
    // Whoever was connected at a crash has left now.
    for (const session of [...this.#sessions.values()]) this.leave(session);
  }

  /**
   * Closes the connection that has this client id now. Another account must not take, or discard, messages that it may
   * not read.
   */
  claim(clientId: string, identity: Identity): void {
    const session = this.#sessions.get(clientId);
    if (session && session.record.user !== identity.name) {
      const subscriptions = this.#broker.admin
        .subscriptions()
        .filter((one) => one.clientId === clientId || session.record.shares.has(one.name ?? ""));
      if (
        subscriptions.some(({ filters }) => filters.some(({ destination }) => !identity.mayPartly("read", destination)))
      ) {
        throw new Problem("ACCESS_DENIED", {
          message: `This client id has a session of another account, with topics that "${identity.name}" may not read.`,
        });
      }
    }
    session?.wire?.close(
      violation(Reason.takenOver, "Another connection took over this client id.", "CLIENT_ID_IN_USE"),
    );
  }

  join(
    clientId: string,
    wire: Wire,
    cleanStart: boolean,
    fresh: Pick<SessionRecord, "user" | "expiry" | "will">,
  ): [session: Session, present: boolean] {
    const previous = this.#sessions.get(clientId);
    if (previous && cleanStart) this.#end(previous);
    const present = previous !== undefined && !cleanStart;
    const session = present
      ? previous
      : this.#add(clientId, { format: FORMAT, ...fresh, leftAt: undefined, shares: new Map() });
    session.timer?.cancel();
    Object.assign(session.record, fresh, { leftAt: undefined });
    session.wire = wire;
    this.#save(session);
    return [session, present];
  }

  leave(session: Session): void {
    session.wire = undefined;
    if (session.record.leftAt === undefined) {
      session.record.leftAt = clock.now();
      if (session.record.expiry > 0) this.#save(session);
    }
    this.#review(session);
  }

  share(session: Session, filter: string, grant: Grant): void {
    if (!session.record.shares.has(filter)) this.#members.set(filter, (this.#members.get(filter) ?? 0) + 1);
    session.record.shares.set(filter, grant);
    this.#save(session);
  }

  /** A shared subscription and its messages end with its last member. */
  unshare(session: Session, filter: string): boolean {
    if (!session.record.shares.delete(filter)) return false;
    const others = this.#members.get(filter)! - 1;
    if (others > 0) this.#members.set(filter, others);
    else if (this.#members.delete(filter)) this.#broker.admin.deleteSubscription(undefined, filter);
    this.#save(session);
    return true;
  }

  async close(): Promise<void> {
    for (const { timer } of this.#sessions.values()) timer?.cancel();
    await new Promise((resolve) => this.#broker.flush(resolve));
    this.#willSender?.close();
  }

  #add(clientId: string, record: SessionRecord): Session {
    const received = new PacketIds(this.#received, clientId);
    const sent = new PacketIds(this.#sent, clientId);
    const session = { clientId, record, durable: record.expiry > 0, received, sent, wire: undefined, timer: undefined };
    this.#sessions.set(clientId, session);
    return session;
  }

  #save({ clientId, record, durable }: Session): void {
    if (durable || record.will || record.shares.size > 0) this.#records.set(clientId, record);
    else this.#records.delete(clientId);
  }

  /** Does what is due for a session that is away, and waits for the rest. */
  #review(session: Session): void {
    const { record } = session;
    const left = (seconds: number): number => (seconds === 0 ? 0 : record.leftAt! + seconds * 1000 - clock.now());
    const untilEnd = record.expiry === NEVER_EXPIRES ? Infinity : left(record.expiry);
    if (untilEnd <= 0) return this.#end(session);
    if (record.will && left(record.will.delay) <= 0) {
      this.#sendWill(session);
      this.#save(session);
    }
    const wait = Math.min(untilEnd, record.will ? left(record.will.delay) : Infinity);
    if (wait < Infinity) session.timer = clock.after(wait, () => this.#review(session), { background: true });
  }

  #end(session: Session): void {
    session.timer?.cancel();
    for (const filter of [...session.record.shares.keys()]) this.unshare(session, filter);
    if (session.durable) this.#broker.admin.deleteSubscription(session.clientId, SUBSCRIPTION);
    this.#sendWill(session);
    session.received.clear();
    session.sent.clear();
    this.#records.delete(session.clientId);
    this.#sessions.delete(session.clientId);
  }

  /** The client's right to send it was checked when it connected. */
  #sendWill({ clientId, record }: Session): void {
    const message = record.will?.message;
    if (!message) return;
    record.will = undefined;
    const timestamp = clock.now();
    const expiration = message.expiration && message.expiration - message.timestamp + timestamp;
    if (!this.#willSender || this.#willSender.closed)
      this.#willSender = this.#broker.connect({ protocol: "mqtt", user: "wills", independentSends: true });
    this.#willSender.send(
      createMessage(message.destination, message.body, { ...message, timestamp, expiration }),
      (error) => {
        if (error)
          this.#log.warn("The will of MQTT client %s was not sent: %s", JSON.stringify(clientId), explain(error));
      },
    );
  }
}
