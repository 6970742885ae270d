import { randomUUID } from "node:crypto";
import { isProblem, type BundleContext } from "caravanserai";
import { Reconnector } from "caravanserai/delivery";
import { isPermanent, Outage } from "caravanserai/internal";
import { formatDestination, type Message } from "caravanserai/messages";
import { abilitiesToReceive, requireAbility, type BrokerUrl } from "./address.ts";
import type { Ability, Holder, Link, Outgoing, Received, ReceiveOptions, RequestOptions, Subscription } from "./api.ts";
import type { Session, SessionEvents } from "./provider.ts";
import { Requests } from "./requests.ts";
import { Subscriptions } from "./subscriptions.ts";

/** Refusals of a broker that is there, and has no room for now. */
const NO_ROOM = new Set(["BROKER_FULL", "JOURNAL_FAILED"]);

interface Live {
  readonly session: Session;
  readonly requests: Requests;
}

function refusesLogin(cause: unknown): boolean {
  if (cause instanceof AggregateError) return cause.errors.some(refusesLogin);
  return isProblem(cause) && cause.code === "ACCESS_DENIED";
}

export class ReconnectingLink implements Link {
  readonly label: string;
  readonly holders = new Set<Holder>();
  /** An edit of the embedded broker's connectors can change which broker it names. */
  readonly #url: () => BrokerUrl;
  readonly #reconnector: Reconnector<Live>;
  readonly #subscriptions: Subscriptions;
  readonly #subscribers = new Set<Holder>();
  readonly #idPrefix = `ID:serai-${randomUUID()}:1:1:`;
  #sent = 0;
  #live: Live | undefined;

  constructor(url: () => BrokerUrl, ctx: BundleContext, connect: (events: SessionEvents) => Promise<Session>) {
    this.label = url().label;
    this.#url = url;
    this.#subscriptions = new Subscriptions(ctx, (options) =>
      abilitiesToReceive(options).forEach((ability) => this.require(ability)),
    );
    this.#reconnector = new Reconnector({
      subject: `The broker at ${this.label}`,
      log: ctx.log,
      connect: async (lost) => {
        const session = await connect({ lost, blocked: (reason) => this.#showBlocked(reason) });
        return { session, requests: new Requests(session, ctx.log) };
      },
      disconnect: ({ session }) => session.close(),
      refusesLogin,
      changed: (live, cause) => this.#changed(live, cause),
    });
  }

  get embedded(): boolean {
    return this.#live ? this.#live.session.journal !== undefined : this.#url().kind === "embedded";
  }

  require(ability: Ability): void {
    requireAbility(this.#url(), ability);
  }

  nextId(): string {
    return this.#idPrefix + ++this.#sent;
  }

  ready(): Promise<unknown> {
    return this.#reconnector.ready();
  }

  send(outgoing: Outgoing): Promise<void> {
    this.#identify(outgoing.message);
    return this.#whenLive(({ session }) => session.send(outgoing), outgoing);
  }

  commit(outgoing: readonly Outgoing[], received?: Received): Promise<void> {
    for (const { message } of outgoing) this.#identify(message);
    return this.#whenLive(({ session }) => session.commit(outgoing, received), outgoing[0]);
  }

  check(outgoing: Outgoing): void {
    try {
      this.#live?.session.journal?.check(outgoing);
    } catch (error) {
      throw this.#classify(error, outgoing);
    }
  }

  accept(outgoing: Outgoing): Promise<void> | undefined {
    const journal = this.#live?.session.journal;
    if (!journal) return this.send(outgoing);
    this.#identify(outgoing.message);
    return this.#classified(journal.accept(outgoing), outgoing);
  }

  write(outgoing: readonly Outgoing[], received: Received | undefined, written: () => void): Promise<void> | undefined {
    const journal = this.#live?.session.journal;
    if (!journal) return this.commit(outgoing, received).then(written);
    for (const { message } of outgoing) this.#identify(message);
    return this.#classified(journal.write(outgoing, received, written), outgoing[0]);
  }

  #classified(waiting: Promise<void> | undefined, outgoing: Outgoing | undefined): Promise<void> | undefined {
    return waiting?.catch((error: unknown) => {
      throw this.#classify(error, outgoing);
    });
  }

  request(outgoing: Outgoing, options: RequestOptions): Promise<Message | undefined> {
    this.#identify(outgoing.message);
    if (options.replyTo && !options.exclusive) this.require("selector");
    return this.#whenLive(({ requests }) => requests.ask(outgoing, options), outgoing);
  }

  async subscribe(
    options: ReceiveOptions,
    holder: Holder,
    onMessage: (received: Received) => void,
  ): Promise<Subscription> {
    this.#subscriptions.check(options);
    await this.#reconnector.attempted();
    this.#subscribers.add(holder);
    holder.scope.own(`outages of ${this.label}`, () => this.#subscribers.delete(holder));
    if (this.isDown) this.showState();
    return this.#subscriptions.add(options, holder, onMessage);
  }

  get isDown(): boolean {
    return this.#reconnector.outage !== undefined;
  }

  showState(): void {
    const { outage } = this.#reconnector;
    for (const { ctx } of this.holders) ctx.setCondition(this.label, outage && `${outage.message} Trying again.`);
    for (const subscriber of this.#subscribers)
      subscriber.connectionOutage?.(this.embedded ? undefined : outage?.message);
  }

  async close(): Promise<void> {
    const live = this.#reconnector.stop();
    this.#live = undefined;
    live?.requests.abandon(new Error("The connection was closed."));
    await this.#subscriptions.close();
    await live?.session.close();
  }

  /** After `close`: resolves once an attempt that was under way has ended too. */
  gone(): Promise<void> {
    return this.#reconnector.attempted();
  }

  #identify(message: Message): void {
    message.id ||= this.nextId();
  }

  #whenLive<T>(action: (live: Live) => Promise<T>, outgoing: Outgoing | undefined): Promise<T> {
    if (!this.#live) return this.ready().then(() => this.#whenLive(action, outgoing));
    return action(this.#live).catch((error: unknown) => {
      throw this.#classify(error, outgoing);
    });
  }

  #classify(error: unknown, outgoing: Outgoing | undefined): unknown {
    if (isPermanent(error)) return error;
    if (!isProblem(error)) return this.#reconnector.outageOf(error);
    if (!NO_ROOM.has(error.code) && error.code !== "BROKER_CLOSED") return error;
    // The connection may be well, so only a send can tell whether this has passed. One full queue is no reason to spare
    // another.
    const destination = outgoing ? formatDestination(outgoing.message.destination) : "";
    const details = { trouble: "takes no messages for now", target: `${this.label} ${destination}` };
    return new Outage(`The broker at ${this.label}`, error, undefined, NO_ROOM.has(error.code) ? details : {});
  }

  #changed(live: Live | undefined, cause: unknown): void {
    this.#live?.requests.abandon(cause);
    this.#live = live;
    this.#subscriptions.attach(live?.session);
    this.#showBlocked(undefined);
    this.showState();
  }

  #showBlocked(reason: string | undefined): void {
    for (const { ctx } of this.holders)
      ctx.setCondition(`${this.label} sends`, reason && `The broker at ${this.label} holds back sends: ${reason}`);
  }
}
