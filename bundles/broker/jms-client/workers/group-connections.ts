// The workers of a group share their connections to the broker, as the routes of one process do. So they can have one
// client id, and a topic's subscription can wait for the replacement of a worker.
import type { BundleContext } from "caravanserai";
import type { Broker, Connection } from "caravanserai/activemq-broker";
import { clock, Crossing, type Timer } from "caravanserai/internal";
import type { SessionEvents } from "../provider.ts";
import { HostedReceiver } from "./hosted-receiver.ts";
import type { RemoteOptions } from "./protocol.ts";

/** A worker that is being stopped closes its receivers first, and its session this soon after. */
const UNTIL_SESSION_ENDS_MS = 5000;
const UNTIL_REPLACED_MS = 10 * 60_000;

interface Kept {
  readonly receiver: HostedReceiver;
  readonly timer: Timer;
}

/** Its messages would go with its consumer. */
function isFleeting({ destination, subscription, owner }: RemoteOptions): boolean {
  const members = destination.members ?? [destination];
  return owner !== undefined && subscription?.durable !== true && members.some(({ kind }) => kind === "topic");
}

function keyOf(index: number, { concurrency: _concurrency, prefetch: _prefetch, ...choice }: RemoteOptions): string {
  return JSON.stringify([index, choice]);
}

export class GroupConnection {
  readonly connection: Connection;
  readonly sessions = new Set<SessionEvents>();
  readonly #ctx: BundleContext;
  readonly #group: string;
  readonly #forget: () => void;
  readonly #kept = new Map<string, Kept>();

  constructor(ctx: BundleContext, broker: Broker, group: string, clientId: string | undefined, forget: () => void) {
    this.#ctx = ctx;
    this.#group = group;
    this.#forget = forget;
    this.connection = broker.connect({
      protocol: "vm",
      clientId,
      remoteAddress: `the workers of ${group}`,
      independentSends: true,
      onBlocked: (reason) => this.sessions.forEach((session) => session.blocked(reason)),
      onClosed: (cause) => {
        this.close();
        this.sessions.forEach((session) => session.lost(cause));
      },
    });
  }

  receiverFor(index: number, options: RemoteOptions): HostedReceiver {
    return this.#takeKept(keyOf(index, options)) ?? new HostedReceiver(this.connection, options);
  }

  /** Gives a function that keeps it until a replacement comes, for when the whole session ends. */
  release(index: number, receiver: HostedReceiver): () => void {
    if (!isFleeting(receiver.options) || this.connection.closed) {
      receiver.close();
      return () => undefined;
    }
    const key = keyOf(index, receiver.options);
    receiver.detach();
    this.#drop(key);
    this.#keep(key, receiver, UNTIL_SESSION_ENDS_MS);
    return () => {
      if (this.#kept.get(key)?.receiver !== receiver) return;
      this.#takeKept(key);
      this.#keep(key, receiver, UNTIL_REPLACED_MS);
      this.#ctx.afterChange(() => this.#dropIfUnwanted(key));
    };
  }

  leave(session: SessionEvents): void {
    this.sessions.delete(session);
    this.#closeIfUnused();
  }

  close(): void {
    for (const { timer } of this.#kept.values()) timer.cancel();
    this.#kept.clear();
    this.connection.close();
    this.#forget();
  }

  #keep(key: string, receiver: HostedReceiver, ms: number): void {
    this.#kept.set(key, { receiver, timer: clock.after(ms, () => this.#drop(key), { background: true }) });
  }

  #takeKept(key: string): HostedReceiver | undefined {
    const kept = this.#kept.get(key);
    this.#kept.delete(key);
    kept?.timer.cancel();
    return kept?.receiver;
  }

  #dropIfUnwanted(key: string): void {
    const name = this.#kept.get(key)?.receiver.options.owner!.bundle;
    if (name === undefined) return;
    const { container, services } = this.#ctx;
    const isInstalled = container.bundles.list().some((bundle) => bundle.name === name);
    if (!isInstalled || services.get(Crossing)!.placementOf(name)?.group !== this.#group) this.#drop(key);
  }

  #drop(key: string): void {
    this.#takeKept(key)?.close();
    this.#closeIfUnused();
  }

  #closeIfUnused(): void {
    if (this.sessions.size + this.#kept.size === 0 && !this.connection.closed) this.close();
  }
}
