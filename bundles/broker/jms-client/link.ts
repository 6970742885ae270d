import { randomUUID } from "node:crypto";
import { isProblem, type BundleContext } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { Message } from "caravanserai/activemq-broker";
import { Outage } from "caravanserai/values";
import { abilitiesToReceive, requireAbility, type BrokerUrl } from "./address.ts";
import type { Ability, Holder, Link, Outgoing, Received, ReceiveOptions, RequestOptions, Subscription } from "./api.ts";
import type { Session, SessionEvents } from "./provider.ts";
import { Requests } from "./requests.ts";
import { Subscriptions } from "./subscriptions.ts";

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 5000;
/** Refusals that are no fault of the message. */
const PASSING = new Set(["BROKER_FULL", "BROKER_CLOSED", "JOURNAL_FAILED"]);

export class ReconnectingLink implements Link {
  readonly label: string;
  readonly holders = new Set<Holder>();
  /** An edit of the embedded broker's connectors can change which broker it names. */
  readonly #url: () => BrokerUrl;
  readonly #ctx: BundleContext;
  readonly #connect: (events: SessionEvents) => Promise<Session>;
  readonly #subscriptions: Subscriptions;
  readonly #idPrefix = `ID:serai-${randomUUID()}:1:1:`;
  #sent = 0;
  #live: { readonly session: Session; readonly requests: Requests } | undefined;
  #attempt: Promise<void> | undefined;
  #failure: unknown;
  #retry: NodeJS.Timeout | undefined;
  #retryDelay = FIRST_RETRY_MS;
  #closed = false;

  constructor(url: () => BrokerUrl, ctx: BundleContext, connect: (events: SessionEvents) => Promise<Session>) {
    this.label = url().label;
    this.#url = url;
    this.#ctx = ctx;
    this.#connect = connect;
    this.#subscriptions = new Subscriptions(ctx, (options) =>
      abilitiesToReceive(options).forEach((ability) => this.require(ability)),
    );
    this.#tryConnecting();
  }

  require(ability: Ability): void {
    requireAbility(this.#url(), ability);
  }

  nextId(): string {
    return this.#idPrefix + ++this.#sent;
  }

  async ready(): Promise<void> {
    await this.#attempt;
    if (!this.#live) throw this.#outage(this.#failure);
  }

  send(outgoing: Outgoing): Promise<void> {
    this.#identify(outgoing.message);
    return this.#whenLive(({ session }) => session.send(outgoing));
  }

  commit(outgoing: readonly Outgoing[], received?: Received): Promise<void> {
    for (const { message } of outgoing) this.#identify(message);
    return this.#whenLive(({ session }) => session.commit(outgoing, received));
  }

  request(outgoing: Outgoing, options: RequestOptions): Promise<Message | undefined> {
    this.#identify(outgoing.message);
    if (options.replyTo && !options.exclusive) this.require("selector");
    return this.#whenLive(({ requests }) => requests.ask(outgoing, options));
  }

  async subscribe(
    options: ReceiveOptions,
    holder: Holder,
    onMessage: (received: Received) => void,
  ): Promise<Subscription> {
    this.#subscriptions.check(options);
    await this.#attempt;
    return this.#subscriptions.add(options, holder, onMessage);
  }

  get isDown(): boolean {
    return !this.#live && this.#failure !== undefined;
  }

  showState(): void {
    const reason = this.isDown ? `${this.#outage(this.#failure).message} Trying again.` : undefined;
    for (const { ctx } of this.holders) ctx.setCondition(this.label, reason);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#failure = new Error("The connection was closed.");
    clearTimeout(this.#retry);
    const live = this.#live;
    this.#live = undefined;
    live?.requests.abandon(this.#failure);
    await this.#subscriptions.close();
    await live?.session.close();
  }

  /** After `close`: resolves once an attempt that was under way has ended too. */
  async gone(): Promise<void> {
    await this.#attempt;
  }

  #identify(message: Message): void {
    message.id ||= this.nextId();
  }

  #whenLive<T>(action: (live: { session: Session; requests: Requests }) => Promise<T>): Promise<T> {
    return this.#live ? action(this.#live).catch(this.#classify) : this.ready().then(() => this.#whenLive(action));
  }

  readonly #classify = (error: unknown): never => {
    throw isProblem(error) && !PASSING.has(error.code) ? error : this.#outage(error);
  };

  #outage(cause: unknown): Outage {
    return new Outage(`The broker at ${this.label}`, messageOf(cause).replace(/\.?$/, "."), () => this.ready());
  }

  #tryConnecting(): void {
    let session: Session | undefined;
    let lostEarly: unknown;
    const events: SessionEvents = {
      lost: (cause) => {
        lostEarly ??= cause;
        if (session && this.#live?.session === session) this.#lose(cause);
      },
      blocked: (reason) => this.#showBlocked(reason),
    };
    const connecting = this.#connect(events).then(async (made) => {
      session = made;
      if (this.#closed) return made.close();
      if (lostEarly) throw lostEarly;
      if (this.#failure !== undefined) this.#ctx.log.info("Connected to the broker at %s.", this.label);
      this.#live = { session, requests: new Requests(session, this.#ctx.log) };
      this.#retryDelay = FIRST_RETRY_MS;
      this.#subscriptions.attach(session);
      this.showState();
    });
    this.#attempt = connecting.catch((cause: unknown) => this.#lose(cause));
  }

  #showBlocked(reason: string | undefined): void {
    for (const { ctx } of this.holders)
      ctx.setCondition(`${this.label} sends`, reason && `The broker at ${this.label} holds back sends: ${reason}`);
  }

  #lose(cause: unknown): void {
    if (this.#closed) return;
    if (this.#live || this.#failure === undefined) this.#ctx.log.warn(this.#outage(cause).message);
    this.#live?.requests.abandon(cause);
    this.#live = undefined;
    this.#failure = cause;
    this.#subscriptions.attach(undefined);
    this.#showBlocked(undefined);
    this.showState();
    this.#retry = setTimeout(() => this.#tryConnecting(), this.#retryDelay);
    this.#retryDelay = Math.min(this.#retryDelay * 2, LONGEST_RETRY_MS);
  }
}
