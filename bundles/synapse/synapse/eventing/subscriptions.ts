// Each subscription is a durable subscription of the broker, whose messages are pushed to the sink one by one.
import { randomUUID } from "node:crypto";
import { Problem, type BundleContext } from "caravanserai";
import { Backoff, clock, messageOf } from "caravanserai/internal";
import {
  flushed,
  topic,
  type Broker,
  type Connection,
  type Consumer,
  type Delivery,
} from "caravanserai/activemq-broker";
import type { HttpCallFailure, HttpClient } from "caravanserai/camel-http";
import type { DurableMap } from "caravanserai/journal";
import { EventingFault } from "./protocol.ts";
import { isAllowedSink, notificationOf, type Sink } from "./push.ts";

const FORMAT = 1;
const MAX_SUBSCRIPTIONS = 1000;
const SWEEP_MS = 1000;
const PAUSES = { firstMs: 500, longestMs: 10_000 };

export interface Subscription {
  readonly format: typeof FORMAT;
  readonly topic: string;
  readonly sink: Sink;
  readonly expiry: number | undefined;
}

interface Pusher {
  readonly consumer: Consumer;
  readonly backoff: Backoff;
  resumeAt: number;
}

export class Subscriptions {
  readonly connection: Connection;
  readonly #ctx: BundleContext;
  readonly #broker: Broker;
  readonly #client: HttpClient;
  readonly #allowed: readonly string[];
  readonly #stored: DurableMap<Subscription>;
  readonly #pushers = new Map<string, Pusher>();
  readonly #pushing = new Set<Promise<void>>();
  #paused = false;

  constructor(ctx: BundleContext, broker: Broker, client: HttpClient, allowed: readonly string[]) {
    this.#ctx = ctx;
    this.#broker = broker;
    this.#client = client;
    this.#allowed = allowed;
    this.#stored = broker.state("ws-eventing");
    this.connection = broker.connect({ protocol: "ws-eventing", clientId: "ws-eventing", takeOver: true });
    ctx.onStop(() => this.connection.close());
    for (const id of [...this.#stored.keys()]) this.#push(id, this.#stored.get(id)!);
    const sweep = clock.every(SWEEP_MS, () => this.#sweep());
    ctx.onStop(() => sweep.cancel());
    ctx.onPause(() => {
      this.#paused = true;
      for (const { consumer } of this.#pushers.values()) consumer.pause();
    });
    ctx.onResume(() => {
      this.#paused = false;
    });
    ctx.onDrain((deadline) =>
      Promise.race([Promise.all(this.#pushing), new Promise((resolve) => deadline.addEventListener("abort", resolve))]),
    );
  }

  get(id: string): Subscription | undefined {
    const subscription = this.#stored.get(id);
    return subscription && (subscription.expiry ?? Infinity) > clock.now() ? subscription : undefined;
  }

  list(): (Subscription & { readonly id: string })[] {
    return [...this.#stored.keys()].map((id) => ({ id, ...this.#stored.get(id)! }));
  }

  async add(topicName: string, sink: Sink, expiry: number | undefined): Promise<string> {
    const url = new URL(sink.address);
    if (!isAllowedSink(url, this.#allowed))
      throw new EventingFault(
        "EventSourceUnableToProcess",
        `Events may not go to ${url.host}. Add it to allowedSinks in etc/synapse.cfg.`,
      );
    if (this.#pushers.size >= MAX_SUBSCRIPTIONS)
      throw new EventingFault("EventSourceUnableToProcess", `There are ${MAX_SUBSCRIPTIONS} subscriptions already.`);
    const id = `urn:uuid:${randomUUID()}`;
    const subscription: Subscription = { format: FORMAT, topic: topicName, sink, expiry };
    this.#push(id, subscription);
    this.#stored.set(id, subscription);
    await flushed(this.#broker);
    return id;
  }

  renew(id: string, expiry: number | undefined): Promise<void> {
    this.#stored.set(id, { ...this.#stored.get(id)!, expiry });
    return flushed(this.#broker);
  }

  remove(id: string): Promise<void> {
    this.#pushers.get(id)?.consumer.close();
    this.#pushers.delete(id);
    this.connection.unsubscribe(id);
    this.#stored.delete(id);
    this.#ctx.setCondition(`event sink ${id}`, undefined);
    return flushed(this.#broker);
  }

  #sweep(): void {
    for (const [id, { consumer, resumeAt }] of this.#pushers) {
      if (!this.get(id))
        this.remove(id).catch((error: unknown) =>
          this.#ctx.log.warn(error, "The expired subscription %s could not be removed", id),
        );
      else if (!this.#paused && resumeAt <= clock.monotonic()) consumer.resume();
    }
  }

  #push(id: string, { format, topic: name, sink }: Subscription): void {
    if (format !== FORMAT)
      throw new Problem("SYNAPSE_INVALID", { message: `The subscription ${id} was stored by a newer release.` });
    const onMessage = (delivery: Delivery): void => {
      const pushing = this.#deliver(id, sink, delivery).finally(() => this.#pushing.delete(pushing));
      this.#pushing.add(pushing);
    };
    const consumer = this.connection.consume({
      destination: topic(name),
      subscription: { name: id, durable: true },
      prefetch: 1,
      onMessage,
    });
    this.#pushers.set(id, { consumer, backoff: new Backoff(PAUSES), resumeAt: 0 });
  }

  async #deliver(id: string, sink: Sink, delivery: Delivery): Promise<void> {
    const url = new URL(sink.address);
    if (!isAllowedSink(url, this.#allowed))
      return this.#wait(id, delivery, `${url.host} is no longer in allowedSinks.`);
    try {
      const { status } = await this.#client.send(notificationOf(delivery.message, sink));
      if (status === 502 || status === 503) return this.#wait(id, delivery, `${url.host} answers ${status}.`);
      if (status >= 300) throw new Error(`${url.host} answered ${status}.`);
      delivery.ack();
    } catch (error) {
      const { kind } = error as HttpCallFailure;
      if (kind === "unreachable" || kind === "broken") return this.#wait(id, delivery, messageOf(error));
      this.#ctx.log.warn("An event for the subscription %s was not taken: %s", id, messageOf(error));
      delivery.release({ failed: true, cause: messageOf(error) });
    }
    const pusher = this.#pushers.get(id);
    if (pusher?.backoff.failures) this.#ctx.setCondition(`event sink ${id}`, undefined);
    pusher?.backoff.reset();
  }

  /** An outage uses up no tries. It is one subscriber's trouble, so it shows without failing readiness. */
  #wait(id: string, delivery: Delivery, reason: string): void {
    const pusher = this.#pushers.get(id);
    if (!pusher) return;
    pusher.resumeAt = clock.monotonic() + pusher.backoff.next();
    pusher.consumer.pause();
    delivery.release();
    this.#ctx.setCondition(`event sink ${id}`, reason, "note");
  }
}
