import { backoffDelay } from "caravanserai/internal";
import { matchesName, type Destination, type Selector } from "caravanserai/messages";
import type { BrokerConfiguration } from "../api/configuration.ts";
import { DEAD_LETTER_QUEUE } from "../api/origins.ts";

export interface Redelivery {
  /** -1 is for ever. */
  readonly limit: number;
  readonly firstDelay: number;
  /** Later delays, unless `multiplier` is above 1. */
  readonly delay: number;
  readonly multiplier: number;
  readonly maxDelay: number;
  /** The share by which a delay varies at random. */
  readonly jitter: number;
}

export interface DeadLetterPolicy {
  /** Where the dead letters of a destination go; nothing discards them. */
  readonly target: (source: Destination) => Destination | undefined;
  readonly expired: boolean;
  /** Unset, a non-persistent message is kept when it fails and dropped when it expires. */
  readonly nonPersistent: boolean | undefined;
  /** Milliseconds that a dead letter is kept; 0 is for ever. */
  readonly lifetime: number;
}

/** What a topic keeps for retroactive consumers. */
export interface Recovery {
  readonly count: number;
  readonly bytes: number;
  readonly age: number;
}

export interface Policy {
  readonly prioritized: boolean;
  readonly memoryLimit: number;
  readonly exclusive: boolean;
  /** For consumers that ask for none of their own. */
  readonly prefetch: number;
  readonly deadLetters: DeadLetterPolicy;
  readonly recovery: Recovery | undefined;
  readonly alwaysRetroactive: boolean;
  /** The most messages that wait for one subscriber that is not durable. */
  readonly pendingLimit: number;
}

export interface VirtualTopic {
  readonly name: string;
  readonly prefix: string;
  readonly postfix: string;
  readonly selectorAware: boolean;
}

export interface CompositeDestination {
  readonly destination: Destination;
  readonly forwardOnly: boolean;
  /** The destination itself gets what no target does. */
  readonly keepUnmatched: boolean;
  readonly targets: readonly { readonly destination: Destination; readonly selector: Selector | undefined }[];
}

export interface Limits {
  readonly memory: number;
  readonly store: number;
  readonly temporary: number;
  /** Milliseconds that a send waits at a limit before it is refused. */
  readonly sendTimeout: number;
}

export interface Patterned<T> {
  readonly destination: Destination;
  readonly value: T;
}

/** All of `etc/activemq-broker.xml`. */
export interface BrokerSettings extends BrokerConfiguration {
  readonly persistent: boolean;
  readonly stampUser: boolean;
  readonly limits: Limits;
  readonly policies: readonly Patterned<Policy>[];
  readonly redeliveries: readonly Patterned<Redelivery>[];
  readonly virtualTopics: readonly VirtualTopic[];
  readonly composites: readonly CompositeDestination[];
  readonly destinations: readonly Destination[];
}

export const DEFAULT_REDELIVERY: Redelivery = {
  limit: 6,
  firstDelay: 1000,
  delay: 1000,
  multiplier: 1,
  maxDelay: Infinity,
  jitter: 0,
};

export const DEFAULT_POLICY: Policy = {
  prioritized: false,
  memoryLimit: Infinity,
  exclusive: false,
  prefetch: 1000,
  deadLetters: { target: () => DEAD_LETTER_QUEUE, expired: true, nonPersistent: undefined, lifetime: 0 },
  recovery: undefined,
  alwaysRetroactive: false,
  pendingLimit: Infinity,
};

export const DEFAULT_SETTINGS: BrokerSettings = {
  brokerName: "localhost",
  connectors: [],
  sslContext: undefined,
  authorization: undefined,
  users: [],
  loginRequired: false,
  anonymous: undefined,
  persistent: true,
  stampUser: false,
  limits: { memory: 256 * 2 ** 20, store: 100 * 2 ** 30, temporary: 2 ** 30, sendTimeout: 30_000 },
  policies: [],
  redeliveries: [],
  virtualTopics: [{ name: "VirtualTopic.>", prefix: "Consumer.*.", postfix: "", selectorAware: false }],
  composites: [],
  destinations: [],
};

/** From the left, a literal segment outranks `*`, and that outranks `>`. */
function specificity(pattern: string): string {
  return `${pattern
    .split(".")
    .map((segment) => {
      if (segment === ">") return 0;
      return segment === "*" ? 2 : 3;
    })
    .join("")}1`;
}

/** The most specific entry wins, the first of equals; entries are not merged. */
export function bestMatch<T>(entries: readonly Patterned<T>[], { kind, name }: Destination): T | undefined {
  let best: Patterned<T> | undefined;
  for (const entry of entries) {
    if (entry.destination.kind !== kind || !matchesName(entry.destination.name, name)) continue;
    if (!best || specificity(entry.destination.name) > specificity(best.destination.name)) best = entry;
  }
  return best?.value;
}

export function redeliveryDelay(redelivery: Redelivery, failures: number): number {
  const { firstDelay, delay, multiplier, maxDelay, jitter } = redelivery;
  const laterDelay = multiplier > 1 ? firstDelay || delay : delay;
  const firstMs = failures <= 1 ? firstDelay : laterDelay;
  const longestMs = Math.min(maxDelay, Number.MAX_SAFE_INTEGER / 4);
  return backoffDelay({ firstMs, longestMs, multiplier, jitter }, Math.max(1, failures));
}
