import { serviceKey, type BundleContext, type Scope, type ServiceKey } from "caravanserai";
import type { Received as ReceivedMessage, RetryPolicy } from "caravanserai/delivery";
import type { Destination, Message, SubscriptionName } from "caravanserai/messages";
import type { Topology } from "./topology.ts";

export interface BrokerAddress {
  /** `vm://…`, `tcp://…`, `ssl://…`, `failover:(…)`, `amqp://…`, `amqps://…`, `amqp1://…` or `amqp1s://…`. */
  readonly url: string;
  readonly user?: string;
  readonly password?: string;
  readonly clientId?: string;
  /** What an AMQP 1.0 broker wants before the name of a queue or a topic. */
  readonly queuePrefix?: string;
  readonly topicPrefix?: string;
  /** Only AMQP 0-9-1 has exchanges, so even the embedded broker is then reached over its connector. */
  readonly usesExchanges?: boolean;
}

/** What not every broker can do. */
export type Ability =
  | "selector"
  | "sharedSubscription"
  | "retroactive"
  | "noLocal"
  | "exclusiveConsumer"
  | "delay"
  | "wildcardQueue"
  | "compositeConsumer";

export type RedeliveryPolicy = RetryPolicy;
export type Received = ReceivedMessage<Message>;

export interface ReceiveOptions {
  readonly destination: Destination;
  readonly selector?: string;
  readonly subscription?: SubscriptionName;
  /** The most messages that are out at once, neither settled nor held. Those of one group never are. */
  readonly concurrency: number;
  /** How many an outside broker sends ahead. By default that follows the pace at which they are settled. */
  readonly prefetch?: number;
  readonly exclusive?: boolean;
  readonly priority?: number;
  readonly retroactive?: boolean;
  readonly noLocal?: boolean;
  /** Without one, the embedded broker's own applies; on an outside broker, 6 more tries a second apart. */
  readonly redelivery?: RedeliveryPolicy;
  /** For AMQP 0-9-1. The destination then only names the queue, and each message has its exchange and key. */
  readonly topology?: Topology;
  /** Set by the link. With it a route keeps its subscription to a topic when it moves to another process. */
  readonly owner?: { readonly bundle: string; readonly step: string | undefined };
}

export interface Outgoing {
  readonly message: Message;
  /** On the way to an outside broker. */
  readonly compress?: boolean;
  /** For a message to an exchange. The same object is declared once. */
  readonly topology?: Topology;
  /** The send fails if the exchange passes it to no queue. */
  readonly mandatory?: boolean;
}

/** Starts paused. It outlasts lost connections. */
export interface Subscription {
  resume(): void;
  /** When `lasting`, what an outside broker has sent ahead goes back to its queue, for other consumers. */
  pause(lasting?: boolean): void;
}

export interface RequestOptions {
  readonly timeout: number;
  /** A temporary queue by default. */
  readonly replyTo?: Destination;
  /** Nobody else reads `replyTo`, so replies need no selector. */
  readonly exclusive?: boolean;
  /** The reply names the request's message id rather than its correlation id. */
  readonly byMessageId?: boolean;
}

/** Who uses a link: an outage shows in this bundle's `bundle:diag`, and closing the scope lets go. */
export interface Holder {
  readonly ctx: BundleContext;
  readonly scope: Scope;
  /** Tells a bundle's equal subscriptions apart in a redeploy. */
  readonly routeId?: string;
  /** The same after a restart too. */
  readonly stepId?: string;
  /** A subscriber hears of an outside broker's outage, and with `undefined` of its end. */
  connectionOutage?(reason: string | undefined): void;
}

/**
 * A shared connection that comes back by itself. While the broker cannot be reached or is full, calls reject with an
 * `Outage`; what it refuses is a `Problem`.
 */
export interface Link extends JournalWrites {
  /** The URL without login or options. */
  readonly label: string;
  /** It is the broker of this container. */
  readonly embedded: boolean;
  /** Throws `BROKER_UNSUPPORTED`. */
  require(ability: Ability): void;
  /** For a message whose id must be known before it is sent. */
  nextId(): string;
  /** Resolves once connected. */
  ready(): Promise<unknown>;
  /**
   * Resolves once the broker has the message safe. Messages leave in the order of the calls. An empty id is filled in
   * at once.
   */
  send(outgoing: Outgoing): Promise<void>;
  /**
   * Sends, and acknowledges `received`, as one transaction: atomic, or on RabbitMQ with the acknowledgement last. If it
   * rejects, `received` is still to be settled.
   */
  commit(outgoing: readonly Outgoing[], received?: Received): Promise<void>;
  /** Sets the message's reply address, sends it, and gives the reply, or nothing after the time-out. */
  request(outgoing: Outgoing, options: RequestOptions): Promise<Message | undefined>;
  /** A bundle's next revision takes over an equal subscription, so a topic loses nothing in a redeploy. */
  subscribe(options: ReceiveOptions, holder: Holder, onMessage: (received: Received) => void): Promise<Subscription>;
}

/** What only the embedded broker can do. */
export interface JournalWrites {
  /** Throws a refusal that the embedded broker can give beforehand, such as for the size. */
  check(outgoing: Outgoing): void;
  /**
   * `Link.send`, without the wait for the disk. It gives a promise only if the message is refused, or must wait for
   * room.
   */
  accept(outgoing: Outgoing): Promise<void> | undefined;
  /**
   * `Link.commit` in the same way. `written` is called in the same run as the write, so that what it adds to the
   * journal is part of it.
   */
  write(outgoing: readonly Outgoing[], received: Received | undefined, written: () => void): Promise<void> | undefined;
}

export interface JmsClient {
  /** Equal addresses share one connection, which outlives a redeploy. It throws only for a URL that it cannot read. */
  open(address: BrokerAddress, holder: Holder): Link;
  /** Throws `BROKER_UNSUPPORTED`, without connecting. */
  require(url: string, ability: Ability): void;
  /** An open link by its label, for whoever stored messages to send them later. */
  find(label: string): Link | undefined;
}

export const JmsClient: ServiceKey<JmsClient> = serviceKey("serai.JmsClient");
