// Each subscription is a durable subscription of the broker, whose messages are pushed to the sink one by one.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { Problem, type BundleContext } from "caravanserai";
import { clock } from "caravanserai/internal";
import { flushed, topic, type Broker, type Connection } from "caravanserai/activemq-broker";
import type { DurableMap } from "caravanserai/journal";
import { EventingFault } from "./protocol.ts";
import { isAllowedSink, type Sink } from "./push.ts";
import { Pusher, type PushSettings } from "./pusher.ts";

const FORMAT = 1;
const MAX_SUBSCRIPTIONS = 1000;
const SWEEP_MS = 1000;

export interface Subscription {
  readonly format: typeof FORMAT;
  readonly topic: string;
  readonly sink: Sink;
  readonly expiry: number | undefined;
  /** Whose rights it has. Without one, those of anonymous clients. */
  readonly account?: string | undefined;
}

export class Subscriptions {
  readonly connection: Connection;
  readonly #ctx: BundleContext;
  readonly #broker: Broker;
  readonly #settings: PushSettings;
  readonly #stored: DurableMap<Subscription>;
  readonly #pushers = new Map<string, Pusher>();

  constructor(ctx: BundleContext, broker: Broker, settings: PushSettings) {
    this.#ctx = ctx;
    this.#broker = broker;
    this.#settings = settings;
    this.#stored = broker.state("ws-eventing");
    this.connection = broker.connect({ protocol: "ws-eventing", clientId: "ws-eventing", takeOver: true });
    ctx.onStop(() => this.connection.close());
    for (const id of [...this.#stored.keys()]) this.#push(id, this.#stored.get(id)!);
    const sweep = clock.every(SWEEP_MS, () => this.#sweep());
    const pushers = this.#pushers;
    ctx.onStop(() => {
      sweep.cancel();
      for (const pusher of pushers.values()) pusher.close();
    });
    ctx.onPause(() => pushers.forEach((pusher) => pusher.setPaused(true)));
    ctx.onResume(() => pushers.forEach((pusher) => pusher.setPaused(false)));
    ctx.onDrain((deadline) => {
      const pushing = Promise.all([...pushers.values()].flatMap((pusher) => pusher.pushing ?? []));
      return Promise.race([pushing, once(deadline, "abort")]);
    });
  }

  get(id: string): Subscription | undefined {
    const subscription = this.#stored.get(id);
    return subscription && (subscription.expiry ?? Infinity) > clock.now() ? subscription : undefined;
  }

  list(): (Subscription & { readonly id: string })[] {
    return [...this.#stored.keys()].map((id) => ({ id, ...this.#stored.get(id)! }));
  }

  async add(wanted: Omit<Subscription, "format">): Promise<string> {
    const url = new URL(wanted.sink.address);
    if (!isAllowedSink(url, this.#settings.allowedSinks))
      throw new EventingFault(
        "EventSourceUnableToProcess",
        `Events may not go to ${url.host}. Add it to allowedSinks in etc/synapse.cfg.`,
      );
    if (this.#pushers.size >= MAX_SUBSCRIPTIONS)
      throw new EventingFault("EventSourceUnableToProcess", `There are ${MAX_SUBSCRIPTIONS} subscriptions already.`);
    const id = `urn:uuid:${randomUUID()}`;
    const subscription: Subscription = { format: FORMAT, ...wanted };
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
    this.#pushers.get(id)?.close();
    this.#pushers.delete(id);
    this.connection.unsubscribe(id);
    this.#stored.delete(id);
    return flushed(this.#broker);
  }

  #sweep(): void {
    for (const id of this.#pushers.keys()) {
      if (this.get(id)) continue;
      this.remove(id).catch((error: unknown) =>
        this.#ctx.log.warn(error, "The expired subscription %s could not be removed", id),
      );
    }
  }

  #push(id: string, { format, topic: name, sink, account }: Subscription): void {
    if (format !== FORMAT)
      throw new Problem("SYNAPSE_INVALID", { message: `The subscription ${id} was stored by a newer release.` });
    const subscription = { destination: topic(name), subscription: { name: id, durable: true }, prefetch: 1 };
    const pusher = new Pusher(
      { topic: name, sink, account },
      this.#settings,
      (onMessage) => this.connection.consume({ ...subscription, onMessage }),
      // It is one subscriber's trouble, so it shows without failing readiness.
      (reason) => this.#ctx.setCondition(`event sink ${id}`, reason, "note"),
    );
    this.#pushers.set(id, pusher);
  }
}
