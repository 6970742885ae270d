import { isProblem, type BundleContext } from "caravanserai";
import { clock, messageOf, Mutex, type Timer } from "caravanserai/internal";
import { formatDestination, isQueue } from "caravanserai/messages";
import type { Holder, Received, ReceiveOptions, Subscription } from "./api.ts";
import type { Receiver, Session } from "./provider.ts";

const REOPEN_MS = 1000;
const IDLE_CHECK_MS = 100;

/** Throws if the broker cannot serve these options. */
type Check = (options: ReceiveOptions) => void;

/**
 * A topic's messages would be lost with the old subscription, so a revision that only paces them otherwise takes it
 * over too.
 */
function identityOf(options: ReceiveOptions): unknown {
  const { concurrency, prefetch, redelivery, ...choice } = options;
  if (!isQueue(options.destination) && !options.subscription?.durable) return choice;
  return [
    choice,
    concurrency,
    prefetch,
    redelivery && [redelivery.maximum, ...[1, 2, 9].map((failures) => redelivery.delay(failures))],
  ];
}

/** Keeps one receiver open on whatever session there is. */
class KeptSubscription implements Subscription {
  readonly key: string;
  readonly #check: Check;
  options: ReceiveOptions;
  /** Absent between two revisions of its bundle. */
  user: { readonly holder: Holder; readonly onMessage: (received: Received) => void } | undefined;
  routeId: string | undefined;
  owner: ReceiveOptions["owner"];
  #session: Session | undefined;
  #receiver: Receiver | undefined;
  #state: "running" | "paused" | "released" = "paused";
  #timer: Timer | undefined;
  readonly #changing = new Mutex();

  constructor(key: string, options: ReceiveOptions, check: Check) {
    this.#check = check;
    this.key = key;
    this.options = options;
  }

  /** Between two revisions. */
  retune(options: ReceiveOptions): void {
    this.options = options;
    this.#receiver?.retune(options);
  }

  resume(): void {
    this.#state = "running";
    if (this.#receiver) this.#receiver.resume();
    else this.keepOpen(this.#session);
  }

  pause(lasting = false): void {
    this.#state = lasting && isQueue(this.options.destination) ? "released" : "paused";
    this.#receiver?.pause();
    this.#releaseWhenIdle();
  }

  /** Rejects with what the broker refuses. */
  open(session: Session | undefined): Promise<void> {
    if (session !== this.#session) this.#drop();
    this.#session = session;
    return this.#changing.run(async () => {
      if (!session || session !== this.#session || this.#receiver || this.#state === "released") return;
      this.#check(this.options);
      const ended = (cause: unknown): void => this.#reopenLater(session, cause);
      const receiver = await session.receive(
        { ...this.options, owner: this.owner },
        (received) => (this.user ? this.user.onMessage(received) : received.giveBack()),
        ended,
      );
      if (session !== this.#session) return receiver.close();
      this.#receiver = receiver;
      this.show(undefined);
      if (this.#state === "running") receiver.resume();
    });
  }

  keepOpen(session: Session | undefined): void {
    this.open(session).catch((cause: unknown) => this.#reopenLater(session, cause));
  }

  async close(): Promise<void> {
    await this.open(undefined);
  }

  show(cause: unknown): void {
    const name = formatDestination(this.options.destination);
    this.user?.holder.ctx.setCondition(
      name,
      cause === undefined ? undefined : `Cannot consume from ${name}: ${messageOf(cause)}`,
    );
  }

  #releaseWhenIdle(): void {
    if (this.#state !== "released" || !this.#receiver) return;
    if (this.#receiver.idle) return this.#drop();
    this.#timer?.cancel();
    this.#timer = clock.after(IDLE_CHECK_MS, () => this.#releaseWhenIdle());
  }

  #drop(): void {
    this.#timer?.cancel();
    // A receiver whose connection has failed has nothing left to give back.
    const closing = Promise.allSettled([this.#receiver?.close()]);
    void this.#changing.run(() => closing);
    this.#receiver = undefined;
  }

  #reopenLater(session: Session | undefined, cause: unknown): void {
    if (session !== this.#session) return;
    this.#drop();
    this.show(cause);
    this.#timer = clock.after(REOPEN_MS, () => this.keepOpen(this.#session));
  }
}

/** The subscriptions of one link. */
export class Subscriptions {
  readonly #ctx: BundleContext;
  readonly check: Check;
  readonly #all = new Set<KeptSubscription>();
  #session: Session | undefined;

  constructor(ctx: BundleContext, check: Check) {
    this.check = check;
    this.#ctx = ctx;
  }

  attach(session: Session | undefined): void {
    this.#session = session;
    for (const kept of this.#all) kept.keepOpen(session);
  }

  async add(options: ReceiveOptions, holder: Holder, onMessage: (received: Received) => void): Promise<Subscription> {
    const key = JSON.stringify([holder.ctx.bundle.name, identityOf(options)]);
    const unused = [...this.#all].filter(({ user }) => !user);
    const equals = unused.filter((candidate) => candidate.key === key);
    const kept =
      equals.find(({ routeId }) => routeId === holder.routeId) ??
      equals[0] ??
      new KeptSubscription(key, options, this.check);
    kept.retune(options);
    kept.routeId = holder.routeId;
    kept.owner = { bundle: holder.ctx.bundle.name, step: holder.stepId };
    kept.user = { holder, onMessage };
    // What the last revision had prefetched, or a subscription name that it used, must be free first.
    const rivals = unused.filter(
      (old) =>
        !old.user &&
        (options.subscription
          ? old.options.subscription?.name === options.subscription.name
          : isQueue(options.destination) &&
            formatDestination(old.options.destination) === formatDestination(options.destination)),
    );
    await Promise.all(rivals.map((rival) => this.#remove(rival)));
    this.#all.add(kept);
    holder.scope.own(`consumer of ${formatDestination(options.destination)}`, () => {
      kept.pause();
      kept.show(undefined);
      kept.user = undefined;
      this.#ctx.afterChange(() => (kept.user ? undefined : this.#remove(kept)));
    });
    await kept.open(this.#session).catch((error: unknown) => {
      if (isProblem(error) && error.code !== "DESTINATION_IN_USE") throw error;
      kept.keepOpen(this.#session);
    });
    return kept;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#all].map((kept) => this.#remove(kept)));
  }

  #remove(kept: KeptSubscription): Promise<void> {
    this.#all.delete(kept);
    return kept.close();
  }
}
