import type { Logger } from "caravanserai";
import { createMessage, topic, type Message } from "caravanserai/activemq-broker";
import { Backlog, type Received } from "caravanserai/jms-client";
import type { IPublishPacket, MqttClient } from "mqtt";

/** The broker itself bounds those of QoS 1 and 2. */
const MOST_WAITING_AT_QOS_0 = 100_000;
const PUBACK = 0x40;
const PUBREC = 0x50;
const BURY_AGAIN_MS = 5000;
/** Handed to the library in place of success, it skips the acknowledgement and reads on, so keep-alives still get through. */
export const ACKNOWLEDGED_LATER = new Error("Acknowledged after the route.");

/** An acknowledgement that is due once the route is `done`. */
interface Debt {
  readonly type: number;
  readonly id: number;
  done: boolean;
}

export interface Taker {
  take(received: Received): void;
  /** Resolves once the dead letter is safe. */
  bury(message: Message, cause: string): Promise<void>;
}

/** The messages of one connection, from their arrival until they are acknowledged, in that order as MQTT demands. */
export class Intake {
  readonly backlog = new Backlog(
    { concurrency: 1 },
    (received) => this.taker!.take(received),
    () => undefined,
  );
  /** Set while a route consumes. */
  taker: Taker | undefined;
  readonly #client: MqttClient;
  readonly #log: Logger;
  readonly #burials = new Set<Promise<unknown>>();
  /** Those of the present socket. `resumed`: a later one has found the session, so the broker sends these again. */
  #round = { owed: [] as Debt[], resumed: false };
  /** Messages of QoS 2 that the broker has not released. One that comes again under its id is the same message. */
  readonly #unreleased = new Map<number, Debt>();
  #waitingAtQos0 = 0;
  #dropping = false;

  constructor(client: MqttClient, log: Logger) {
    this.#client = client;
    this.#log = log;
    client.on("packetreceive", (packet) => {
      if (packet.cmd === "pubrel") this.#unreleased.delete(packet.messageId!);
      if (packet.cmd !== "connack") return;
      if (!packet.sessionPresent) this.#unreleased.clear();
      this.#round.resumed = packet.sessionPresent;
      this.#round = { owed: [], resumed: false };
    });
    client.on("connect", () => this.#pay());
    client.handleMessage = (packet, done) => {
      this.#arrive(packet);
      done();
    };
    // Set here, since the library takes this option for MQTT 5 only.
    client.options.customHandleAcks = (_topic, _payload, packet, done) => {
      this.#arrive(packet as IPublishPacket);
      done(ACKNOWLEDGED_LATER);
    };
  }

  async close(): Promise<void> {
    await this.backlog.close();
    await Promise.all(this.#burials);
  }

  #arrive({ topic: name, payload, qos, messageId, retain, dup, properties }: IPublishPacket): void {
    if (qos === 0 && this.#waitingAtQos0 >= MOST_WAITING_AT_QOS_0) {
      if (!this.#dropping)
        this.#log.warn(
          "%d messages of QoS 0 are waiting for the route, so further ones are dropped.",
          MOST_WAITING_AT_QOS_0,
        );
      this.#dropping = true;
      return;
    }
    const round = this.#round;
    const known = qos === 2 ? this.#unreleased.get(messageId!) : undefined;
    const debt = known ?? (qos === 0 ? undefined : { type: qos === 1 ? PUBACK : PUBREC, id: messageId!, done: false });
    if (debt) round.owed.push(debt);
    else this.#waitingAtQos0++;
    if (known) return this.#pay();
    if (qos === 2) this.#unreleased.set(messageId!, debt!);
    const message = createMessage(
      topic(name),
      { kind: "bytes", data: payload as Buffer },
      {
        contentType: properties?.contentType,
        properties: new Map(Object.entries(properties?.userProperties ?? {})),
        extras: new Map<string, number | boolean>([
          ["mqtt.qos", qos],
          ["mqtt.retained", retain],
        ]),
      },
    );
    const ack = (): void => {
      if (debt) debt.done = true;
      else if (--this.#waitingAtQos0 === 0) this.#dropping = false;
      this.#pay();
    };
    this.backlog.add({
      message,
      count: 1,
      redelivered: dup,
      ack,
      superseded: () => qos === 1 && round.resumed,
      deadLetter: (cause) => this.#bury(message, cause, ack),
    });
  }

  #pay(): void {
    const { owed } = this.#round;
    while (this.#client.connected && owed[0]?.done) {
      const { type, id } = owed.shift()!;
      this.#client.stream.write(Buffer.of(type, 2, id >> 8, id & 0xff));
    }
  }

  #bury(message: Message, cause: string, ack: () => void): void {
    const again = (): void => {
      setTimeout(() => this.backlog.closed || this.#bury(message, cause, ack), BURY_AGAIN_MS).unref();
    };
    if (!this.taker) return again();
    const burial = this.taker
      .bury(message, cause)
      .then(ack, again)
      .finally(() => this.#burials.delete(burial));
    this.#burials.add(burial);
  }
}
