import { createHash } from "node:crypto";
import type { Logger } from "caravanserai";
import { Backlog, Checkpoints, outageBackoff, type Prefetched, type Received } from "caravanserai/delivery";
import { budget, clock, Outage, weigh } from "caravanserai/internal";
import type { IPublishPacket, MqttClient } from "mqtt";

const PUBACK = 0x40;
const PUBREC = 0x50;
/**
 * Handed to the library in place of success, it skips the acknowledgement and reads on, so keep-alives still get
 * through.
 */
export const ACKNOWLEDGED_LATER = new Error("Acknowledged after the route.");

/** The route that consumes. */
export interface Receiver {
  /** False for a message of a filter that the route has given up. */
  wants(topic: string): boolean;
  take(received: Received<IPublishPacket>): void;
  /** Resolves once the dead letter is safe. */
  park(packet: IPublishPacket, cause: string): Promise<void>;
}

/** What belongs to one socket. MQTT demands that its messages are acknowledged in the order of their arrival. */
interface SocketState {
  readonly acknowledgements: Checkpoints<Buffer>;
  /** Those that are due, and wait for the library to finish connecting. */
  readonly due: Buffer[];
  /** A later socket has found the session, so the broker sends its messages again. */
  resumed: boolean;
}

/** A message of QoS 2 that the broker has not released. One that comes again under its id is the same message. */
interface Unreleased {
  done: boolean;
  acknowledge: () => void;
}

class Published implements Prefetched<IPublishPacket> {
  readonly message: IPublishPacket;
  readonly count = 1;
  readonly redelivered: boolean;
  readonly ack: () => void;
  readonly park: (cause: string) => void;
  readonly dismiss: () => boolean;

  constructor(packet: IPublishPacket, ends: Pick<Published, "ack" | "park" | "dismiss">) {
    this.message = packet;
    this.redelivered = packet.dup;
    this.ack = ends.ack;
    this.park = ends.park;
    this.dismiss = ends.dismiss;
  }

  /** A session's message keeps its packet id when it is sent again, but ids are used again for others. */
  get key(): string {
    const { topic, messageId = 0, payload } = this.message;
    return `${topic} ${messageId} ${createHash("sha256").update(payload).digest("hex").slice(0, 16)}`;
  }
}

/** The messages of one connection, from their arrival until they are acknowledged. */
export class Intake {
  readonly backlog = new Backlog<IPublishPacket>(
    { concurrency: 1 },
    (received) => this.receiver!.take(received),
    () => undefined,
  );
  receiver: Receiver | undefined;
  readonly #client: MqttClient;
  readonly #log: Logger;
  readonly #account = budget.account("mqtt");
  readonly #closing = new AbortController();
  readonly #parking = new Set<Promise<unknown>>();
  readonly #unreleased = new Map<number, Unreleased>();
  #socket = this.#newSocket();
  /** Set while the socket is left unread for want of memory. */
  #stalled: AbortController | undefined;
  #sending = 0;
  #dropping = false;

  constructor(client: MqttClient, log: Logger) {
    this.#client = client;
    this.#log = log;
    client.on("packetreceive", (packet) => {
      if (packet.cmd === "pubrel") this.#unreleased.delete(packet.messageId!);
      if (packet.cmd !== "connack") return;
      if (!packet.sessionPresent) this.#unreleased.clear();
      this.#socket.resumed = packet.sessionPresent;
      this.#socket = this.#newSocket();
    });
    client.on("connect", () => this.#sendDue());
    client.on("close", () => this.#stalled?.abort());
    client.handleMessage = (packet, done) => this.#arrive(packet, () => done());
    // Set here, since the library takes this option for MQTT 5 only.
    client.options.customHandleAcks = (_topic, _payload, packet, done) =>
      this.#arrive(packet as IPublishPacket, () => done(ACKNOWLEDGED_LATER));
  }

  /** The answer to a send comes behind the messages, so the socket is read until the returned function is called. */
  keepReading(): () => void {
    this.#sending++;
    this.#stalled?.abort();
    return () => {
      this.#sending--;
    };
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#stalled?.abort();
    await this.backlog.close();
    await Promise.all(this.#parking);
    this.#sendDue();
    this.#account.release(this.#account.held);
  }

  #newSocket(): SocketState {
    const due: Buffer[] = [];
    return { due, resumed: false, acknowledgements: new Checkpoints((frame) => due.push(frame)) };
  }

  #arrive(packet: IPublishPacket, readOn: () => void): void {
    if (this.#closing.signal.aborted) return readOn();
    const full = !this.#account.hasRoom();
    if (packet.qos === 0 && full && this.#sending > 0) this.#drop();
    else this.#accept(packet);
    if (this.#account.hasRoom() || this.#sending > 0) readOn();
    else void this.#stall().then(readOn);
  }

  #drop(): void {
    if (!this.#dropping) this.#log.warn("Messages of QoS 0 fill memoryBudget, so further ones are dropped.");
    this.#dropping = true;
  }

  /**
   * The broker keeps what is not read. Its answers to pings are not read either, so the library must not wait for them.
   */
  async #stall(): Promise<void> {
    const client = this.#client;
    const stalled = new AbortController();
    const ping = (): void => {
      client.sendPing();
      client.reschedulePing(true);
    };
    const pinging = client.keepalive > 0 ? clock.every(client.keepalive * 500, ping) : undefined;
    this.#stalled = stalled;
    await this.#account.acquire(0, stalled.signal)?.catch(() => undefined);
    pinging?.cancel();
  }

  #accept(packet: IPublishPacket): void {
    const socket = this.#socket;
    const acknowledge = this.#trackAcknowledgement(packet);
    if (!acknowledge) return;
    const bytes = weigh(packet.payload);
    const release = (): void => {
      if (!this.#closing.signal.aborted) this.#account.release(bytes);
      this.#dropping &&= this.#account.held > 0;
    };
    const ack = (): void => {
      acknowledge();
      release();
    };
    const dismiss = (): boolean => {
      if (packet.qos === 1 && socket.resumed) release();
      else if (!this.receiver!.wants(packet.topic)) ack();
      else return false;
      return true;
    };
    this.#account.charge(bytes);
    this.backlog.add(new Published(packet, { ack, dismiss, park: (cause) => this.#park(packet, cause, ack) }));
  }

  /** Gives the function that acknowledges the message, or nothing if it is here already. */
  #trackAcknowledgement({ qos, messageId }: IPublishPacket): (() => void) | undefined {
    if (qos === 0) return () => undefined;
    const id = messageId!;
    const socket = this.#socket;
    const reached = socket.acknowledgements.track(Buffer.of(qos === 1 ? PUBACK : PUBREC, 2, id >> 8, id & 0xff));
    const acknowledge = (): void => {
      const wasIdle = socket.due.length === 0;
      reached();
      // Those of one turn leave in one system call.
      if (wasIdle) setImmediate(() => this.#sendDue());
    };
    if (qos === 1) return acknowledge;
    const known = this.#unreleased.get(id);
    if (known) {
      known.acknowledge = acknowledge;
      if (known.done) acknowledge();
      return undefined;
    }
    const unreleased = { done: false, acknowledge };
    this.#unreleased.set(id, unreleased);
    return () => {
      unreleased.done = true;
      unreleased.acknowledge();
    };
  }

  #sendDue(): void {
    const { due } = this.#socket;
    if (this.#client.connected && due.length > 0) this.#client.stream.write(Buffer.concat(due.splice(0)));
  }

  #park(packet: IPublishPacket, cause: string, ack: () => void): void {
    const parking = this.#parkPatiently(packet, cause)
      .then(ack, () => undefined)
      .finally(() => this.#parking.delete(parking));
    this.#parking.add(parking);
  }

  /** Rejects only when the connection closes. The message is then unacknowledged, and comes again. */
  async #parkPatiently(packet: IPublishPacket, cause: string): Promise<void> {
    const backoff = outageBackoff();
    for (;;) {
      try {
        if (!this.receiver) throw new Error("Its route is being redeployed.");
        return await this.receiver.park(packet, cause);
      } catch (error) {
        const outage = new Outage("The dead-letter queue", error);
        this.#log.warn("A message of %s waits to be parked. %s", packet.topic, outage.message);
        await clock.sleep(backoff.next(outage), this.#closing.signal);
      }
    }
  }
}
