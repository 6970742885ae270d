import type { Logger } from "caravanserai";
import { createMessage, topic, type Message } from "caravanserai/activemq-broker";
import { Backlog, type Received } from "caravanserai/jms-client";
import type { IPublishPacket, MqttClient } from "mqtt";

/** The broker itself bounds those of QoS 1. */
const MOST_WAITING_AT_QOS_0 = 100_000;
const PUBACK = 0x40;
const BURY_AGAIN_MS = 5000;
/** Handed to the library in place of success, it skips the acknowledgement and reads on, so keep-alives still get through. */
const ACKNOWLEDGED_LATER = new Error("Acknowledged after the route.");

export interface Taker {
  take(received: Received): void;
  /** Resolves once the dead letter is safe. */
  bury(message: Message, cause: string): Promise<void>;
}

/** The messages of one connection, from their arrival until they are acknowledged, in that order as MQTT demands. */
export class Intake {
  readonly backlog = new Backlog({ concurrency: 1 }, (received) => this.taker!.take(received), () => undefined);
  /** Set while a route consumes. */
  taker: Taker | undefined;
  readonly #client: MqttClient;
  readonly #log: Logger;
  readonly #burials = new Set<Promise<unknown>>();
  /** Those of the present socket. `resumed`: a later one has found the session, so the broker sends these again. */
  #round = { owed: [] as { readonly id: number; done: boolean }[], resumed: false };
  #waitingAtQos0 = 0;
  #dropping = false;

  constructor(client: MqttClient, log: Logger) {
    this.#client = client;
    this.#log = log;
    client.on("packetreceive", (packet) => {
      if (packet.cmd !== "connack") return;
      this.#round.resumed = packet.sessionPresent;
      this.#round = { owed: [], resumed: false };
    });
    client.handleMessage = (packet, done) => {
      this.#arrive(packet);
      done(packet.qos === 1 ? ACKNOWLEDGED_LATER : undefined);
    };
  }

  async close(): Promise<void> {
    await this.backlog.close();
    await Promise.all(this.#burials);
  }

  #arrive({ topic: name, payload, qos, messageId, retain, dup, properties }: IPublishPacket): void {
    if (qos === 0 && this.#waitingAtQos0 >= MOST_WAITING_AT_QOS_0) {
      if (!this.#dropping) this.#log.warn("%d messages of QoS 0 are waiting for the route, so further ones are dropped.", MOST_WAITING_AT_QOS_0);
      this.#dropping = true;
      return;
    }
    const round = this.#round;
    const debt = qos === 1 ? { id: messageId!, done: false } : undefined;
    if (debt) round.owed.push(debt);
    else this.#waitingAtQos0++;
    const message = createMessage(topic(name), { kind: "bytes", data: payload as Buffer }, {
      contentType: properties?.contentType,
      properties: new Map(Object.entries(properties?.userProperties ?? {})),
      extras: new Map<string, number | boolean>([["mqtt.qos", qos], ["mqtt.retained", retain]]),
    });
    const ack = (): void => {
      if (debt) debt.done = true;
      else if (--this.#waitingAtQos0 === 0) this.#dropping = false;
      this.#pay(round);
    };
    this.backlog.add({ message, count: 1, redelivered: dup, ack, superseded: () => debt !== undefined && round.resumed, deadLetter: (cause) => this.#bury(message, cause, ack) });
  }

  #pay(round: { readonly owed: { readonly id: number; readonly done: boolean }[] }): void {
    while (round === this.#round && this.#client.connected && round.owed[0]?.done) {
      const { id } = round.owed.shift()!;
      this.#client.stream.write(Buffer.of(PUBACK, 2, id >> 8, id & 0xff));
    }
  }

  #bury(message: Message, cause: string, ack: () => void): void {
    const again = (): void => void setTimeout(() => this.backlog.closed || this.#bury(message, cause, ack), BURY_AGAIN_MS).unref();
    if (!this.taker) return again();
    const burial = this.taker.bury(message, cause).then(ack, again).finally(() => this.#burials.delete(burial));
    this.#burials.add(burial);
  }
}
