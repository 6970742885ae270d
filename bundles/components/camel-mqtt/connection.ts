import { Problem, type BundleContext, type Logger } from "caravanserai";
import type { Inlet } from "caravanserai/camel-core";
import { Reconnector, SendQueue } from "caravanserai/delivery";
import { clock, messageOf, Outage, permanent } from "caravanserai/internal";
import { connect, type IClientOptions, type IClientPublishOptions, type MqttClient } from "mqtt";
import { ACKNOWLEDGED_LATER, Intake } from "./intake.ts";
import type { Qos } from "./options.ts";

const GOODBYE_MS = 2000;
const REFUSED = 0x80;
/** Bad user name or password, not authorised, and banned: MQTT 3's codes, then MQTT 5's. */
const LOGIN_REFUSALS = new Set([4, 5, 0x86, 0x87, 0x8a]);
/** Server unavailable, server busy, and quota exceeded. */
const NO_ROOM = new Set([0x88, 0x89, 0x97]);
/** Topic name invalid, packet too large, and payload format invalid. */
const NEVER_PASSES = new Set([0x90, 0x95, 0x99]);
/**
 * A send that is finished in the resumed session is given up after so many lost connections, since it may be their
 * cause.
 */
const MOST_RESUMPTIONS = 3;

interface Unconfirmed {
  /** How many more connections it may outlast. */
  resumptions: number;
  readonly reject: (error: unknown) => void;
}

function reasonCodeOf(error: unknown): number {
  return Number((error as { code?: unknown } | undefined)?.code);
}

/** One client, shared by its producers and at most one consumer. It outlives a redeploy and reconnects by itself. */
export class MqttConnection {
  readonly label: string;
  readonly holders = new Set<{ readonly ctx: BundleContext }>();
  readonly intake: Intake;
  /** Of the route that consumes. */
  inlet: Inlet | undefined;
  readonly #client: MqttClient;
  readonly #reconnector: Reconnector<MqttClient>;
  readonly #sends = new SendQueue();
  /** By the function that the library calls with the answer. */
  readonly #unconfirmed = new Map<unknown, Unconfirmed>();
  #wanted = new Map<string, Qos>();
  #subscribed = new Map<string, Qos>();
  /** Filters that the session may still have from an earlier start. */
  #former: readonly string[] = [];
  #lastError: unknown;
  #accepted = false;
  #refusal: string | undefined;

  constructor(server: URL, options: IClientOptions, log: Logger) {
    this.label = `${server.protocol}//${server.host}`;
    const own = { manualConnect: true, reconnectPeriod: 0, resubscribe: false, queueQoSZero: false };
    const client = connect(server.href, { ...options, ...own });
    this.#client = client;
    this.intake = new Intake(client, log);
    client.on("error", (error) => {
      if (error !== ACKNOWLEDGED_LATER) this.#lastError = error;
    });
    client.on("packetreceive", (packet) => {
      if (packet.cmd !== "connack") return;
      this.#accepted = !packet.returnCode && !packet.reasonCode;
      if (this.#accepted && !packet.sessionPresent) this.#subscribed.clear();
    });
    client.on("close", () => this.#giveUpSends());
    this.#reconnector = new Reconnector({
      subject: `The MQTT broker at ${this.label}`,
      log,
      connect: (lost) => this.#connect(lost),
      disconnect: () => client.stream.destroy(),
      refusesLogin: (cause) => LOGIN_REFUSALS.has(reasonCodeOf(cause)),
      changed: (connected) => this.#changed(connected !== undefined),
    });
  }

  /** Replaces the filters. Rejects if the broker is there and refuses one. */
  async want(filters: readonly string[], qos: Qos, former: readonly string[]): Promise<void> {
    await this.#reconnector.attempted();
    this.#wanted = new Map(filters.map((filter) => [filter, qos]));
    this.#former = former;
    this.#refusal = undefined;
    if (this.#reconnector.connection) await this.#subscribe();
  }

  publish(topic: string, payload: Buffer, options: IClientPublishOptions): Promise<void> {
    const send = (): Promise<void> => this.#publish(topic, payload, options);
    // Before MQTT 5 a broker can refuse a message only by closing the connection.
    return options.qos === 0 ? send() : this.#sends.run(payload.length + topic.length, send);
  }

  showState(): void {
    const reason = this.#reconnector.outage?.message ?? this.#refusal;
    for (const { ctx } of this.holders) ctx.setCondition(this.label, reason);
    this.inlet?.connectionOutage(reason);
  }

  async close(): Promise<void> {
    const client = this.#client;
    this.#reconnector.stop();
    await this.intake.close();
    const giveUp = clock.after(GOODBYE_MS, () => client.stream.destroy());
    await client.endAsync(!client.connected || Object.keys(client.outgoing).length > 0).catch(() => undefined);
    giveUp.cancel();
  }

  #connect(lost: (cause: unknown) => void): Promise<MqttClient> {
    const client = this.#client;
    this.#lastError = undefined;
    return new Promise((resolve, reject) => {
      const connected = (): void => resolve(client);
      client.once("connect", connected).once("close", () => {
        client.off("connect", connected);
        reject(this.#causeOfLoss());
        lost(this.#causeOfLoss());
      });
      client.connect();
      (client.stream as { setNoDelay?(on: boolean): void }).setNoDelay?.(true);
    });
  }

  #causeOfLoss(): unknown {
    return this.#lastError ?? new Error("It closed the connection.");
  }

  #changed(connected: boolean): void {
    this.#refusal = undefined;
    this.showState();
    if (!connected) return;
    this.#subscribe().catch((error: unknown) => {
      this.#refusal = messageOf(error);
      this.showState();
    });
  }

  async #publish(topic: string, payload: Buffer, options: IClientPublishOptions): Promise<void> {
    const client = this.#reconnector.connection ?? (await this.#reconnector.ready());
    const stopReading = this.intake.keepReading();
    await new Promise<void>((resolve, reject) => {
      const answered = (error?: Error): void => {
        this.#unconfirmed.delete(answered);
        if (error) reject(this.#classify(error));
        else resolve();
      };
      // The library finishes QoS 2 in the resumed session, where a retry by the route would be a second message.
      const resumptions = options.qos === 2 && !client.options.clean ? MOST_RESUMPTIONS : 0;
      this.#unconfirmed.set(answered, { resumptions, reject });
      client.publish(topic, payload, options, answered);
    }).finally(stopReading);
  }

  #classify(error: Error): unknown {
    if (!this.#client.connected) return this.#reconnector.outageOf(error);
    const code = reasonCodeOf(error);
    if (NO_ROOM.has(code))
      return new Outage(`The MQTT broker at ${this.label}`, error, undefined, { trouble: "takes no messages for now" });
    return NEVER_PASSES.has(code) || /Maximum Packet Size/.test(error.message) ? permanent(error) : error;
  }

  /** The library would send them again on each new connection, even one that the broker answers by closing that too. */
  #giveUpSends(): void {
    const client = this.#client;
    if (!this.#accepted) return;
    this.#accepted = false;
    const idsByCallback = new Map(Object.entries(client.outgoing).map(([id, { cb }]) => [cb as unknown, Number(id)]));
    for (const [answered, send] of this.#unconfirmed) {
      send.resumptions--;
      if (send.resumptions >= 0) continue;
      this.#unconfirmed.delete(answered);
      send.reject(this.#reconnector.outageOf(this.#causeOfLoss()));
      const id = idsByCallback.get(answered);
      if (id !== undefined) client.removeOutgoingMessage(id);
    }
  }

  async #subscribe(): Promise<void> {
    const client = this.#client;
    const stale = [...new Set([...this.#subscribed.keys(), ...this.#former])].filter(
      (filter) => !this.#wanted.has(filter),
    );
    const missing = [...this.#wanted].filter(([filter, qos]) => this.#subscribed.get(filter) !== qos);
    const stopReading = this.intake.keepReading();
    try {
      for (const [filter, qos] of missing) {
        const [granted] = await client.subscribeAsync(filter, { qos });
        if (granted && granted.qos >= REFUSED) throw new Error(`code ${granted.qos}`);
      }
      if (stale.length > 0) await client.unsubscribeAsync(stale);
      this.#subscribed = new Map(this.#wanted);
      this.#former = [];
    } catch (error) {
      // After a lost connection the next one subscribes.
      if (client.connected)
        throw new Problem("ACCESS_DENIED", {
          message: `${this.label} refused the subscription to ${[...this.#wanted.keys()].join(", ")}: ${messageOf(error)}`,
        });
    } finally {
      stopReading();
    }
  }
}
