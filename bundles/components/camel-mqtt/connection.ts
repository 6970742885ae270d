import { Problem, type Logger } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { Outage } from "caravanserai/camel-core";
import type { Holder } from "caravanserai/jms-client";
import { connect, type IClientOptions, type IClientPublishOptions, type MqttClient } from "mqtt";
import { ACKNOWLEDGED_LATER, Intake } from "./intake.ts";
import type { Qos } from "./options.ts";

const RECONNECT_MS = 1000;
const GOODBYE_MS = 2000;
const REFUSED = 0x80;

/** One client, shared by its producers and at most one consumer. It outlives a redeploy and reconnects by itself. */
export class MqttConnection {
  readonly label: string;
  readonly holders = new Set<Holder>();
  readonly intake: Intake;
  readonly #client: MqttClient;
  readonly #log: Logger;
  readonly #firstAttempt: Promise<unknown>;
  readonly #unconfirmed = new Set<(error: unknown) => void>();
  #wanted = new Map<string, Qos>();
  #subscribed = new Map<string, Qos>();
  #failure: unknown;

  constructor(server: URL, options: IClientOptions, log: Logger) {
    this.label = `${server.protocol}//${server.host}`;
    this.#log = log;
    const client = connect(server.href, {
      ...options,
      reconnectPeriod: RECONNECT_MS,
      reconnectOnConnackError: true,
      resubscribe: false,
      queueQoSZero: false,
    });
    this.#client = client;
    this.intake = new Intake(client, log);
    let lastError: unknown;
    client.on("error", (error) => error === ACKNOWLEDGED_LATER || (lastError = error));
    client.on("close", () => this.#lose(lastError ?? new Error("It closed the connection.")));
    client.on("connect", ({ sessionPresent }) => {
      lastError = undefined;
      (client.stream as { setNoDelay?(on: boolean): void }).setNoDelay?.(true);
      if (!sessionPresent) this.#subscribed.clear();
      this.#show(undefined);
      this.#subscribe().catch((error: unknown) => this.#show(error));
    });
    this.#firstAttempt = new Promise<void>((resolve) => client.once("connect", () => resolve()).once("close", resolve));
  }

  async ready(): Promise<void> {
    await this.#firstAttempt;
    if (!this.#client.connected) throw this.#outage(this.#failure);
  }

  /** Replaces the filters. Rejects if the broker is there and refuses one. */
  async want(filters: readonly string[], qos: Qos): Promise<void> {
    await this.#firstAttempt;
    this.#wanted = new Map(filters.map((filter) => [filter, qos]));
    if (this.#client.connected) await this.#subscribe();
  }

  async publish(topic: string, payload: Buffer, options: IClientPublishOptions): Promise<void> {
    if (!this.#client.connected) await this.ready();
    await new Promise<void>((resolve, reject) => {
      // The library finishes this one in the resumed session, and a retry by the route would be a second message.
      if (options.qos !== 2 || this.#client.options.clean) this.#unconfirmed.add(reject);
      this.#client.publish(topic, payload, options, (error) => {
        this.#unconfirmed.delete(reject);
        if (error) reject(this.#client.connected ? error : this.#outage(error));
        else resolve();
      });
    });
  }

  showState(): void {
    const reason = this.#failure === undefined ? undefined : this.#outage(this.#failure).message;
    for (const { ctx } of this.holders) ctx.setCondition(this.label, reason);
  }

  async close(): Promise<void> {
    await this.intake.close();
    const giveUp = setTimeout(() => this.#client.stream.destroy(), GOODBYE_MS);
    await this.#client
      .endAsync(!this.#client.connected || Object.keys(this.#client.outgoing).length > 0)
      .catch(() => undefined);
    clearTimeout(giveUp);
  }

  async #subscribe(): Promise<void> {
    const client = this.#client;
    const stale = [...this.#subscribed.keys()].filter((filter) => !this.#wanted.has(filter));
    const missing = [...this.#wanted].filter(([filter, qos]) => this.#subscribed.get(filter) !== qos);
    try {
      for (const [filter, qos] of missing) {
        const [granted] = await client.subscribeAsync(filter, { qos });
        if (granted && granted.qos >= REFUSED) throw new Error(`code ${granted.qos}`);
      }
      if (stale.length > 0) await client.unsubscribeAsync(stale);
      this.#subscribed = new Map(this.#wanted);
    } catch (error) {
      // After a lost connection the next one subscribes.
      if (client.connected)
        throw new Problem("ACCESS_DENIED", {
          message: `${this.label} refused the subscription to ${[...this.#wanted.keys()].join(", ")}: ${messageOf(error)}`,
        });
    }
  }

  #outage(cause: unknown): Outage {
    return new Outage(`The MQTT broker at ${this.label}`, cause, () => this.ready());
  }

  #show(failure: unknown): void {
    if (failure !== undefined && this.#failure === undefined) this.#log.warn(this.#outage(failure).message);
    if (failure === undefined && this.#failure !== undefined)
      this.#log.info("Connected to the MQTT broker at %s.", this.label);
    this.#failure = failure;
    this.showState();
  }

  #lose(cause: unknown): void {
    if (!this.#client.disconnecting) this.#show(cause);
    for (const reject of this.#unconfirmed) reject(this.#outage(cause));
    this.#unconfirmed.clear();
  }
}
