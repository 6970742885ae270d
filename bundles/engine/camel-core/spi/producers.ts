import type { Scope } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { javaError } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, andThen, type Wait } from "../runtime/flow.ts";
import type { Action } from "../runtime/step-node.ts";
import type { Awaitable } from "./site.ts";
import type { StepSite } from "./step.ts";

const DEFAULT_CACHE_SIZE = 1000;

/** Runs an action, then `restore`, however it ends. */
export function finallyDo(action: Action, x: RouteExchange, restore: () => unknown): Wait {
  let result: unknown;
  try {
    result = action(x);
  } finally {
    if (!(result instanceof Promise)) restore();
  }
  // `finally` would cost three promises.
  return !(result instanceof Promise)
    ? undefined
    : result.then(
        () => {
          restore();
        },
        (error: unknown) => {
          restore();
          throw error;
        },
      );
}

export function withPattern(send: Action, pattern: RouteExchange["pattern"] | undefined): Action {
  if (pattern === undefined) return send;
  return (x) => {
    const before = x.pattern;
    x.pattern = pattern;
    return finallyDo(send, x, () => {
      x.pattern = before;
    });
  };
}

export interface CacheSettings {
  readonly cacheSize?: number | undefined;
  /** None allows all. */
  readonly allowedSchemes?: readonly string[];
}

interface Cached<T> {
  value: Awaitable<T>;
  readonly scope: Scope;
  users: number;
}

/** What computed endpoints have acquired. Past its size, the oldest that is not in use is let go. */
export class EndpointCache<T> {
  readonly #site: StepSite;
  readonly #create: (site: StepSite, uri: string) => Promise<T>;
  readonly #size: number;
  readonly #entries = new Map<string, Cached<T>>();

  constructor(
    site: StepSite,
    create: (site: StepSite, uri: string) => Promise<T>,
    { cacheSize: size = 0, allowedSchemes = [] }: CacheSettings = {},
  ) {
    this.#site = site;
    this.#create = async (inner, uri) => {
      const scheme = uri.trim().split(":", 1)[0]!.toLowerCase();
      if (allowedSchemes.length === 0 || allowedSchemes.some((allowed) => allowed.toLowerCase() === scheme))
        return create(inner, uri);
      throw new Error(`allowedSchemes has only ${allowedSchemes.join(", ")}.`);
    };
    this.#size = size > 0 ? size : DEFAULT_CACHE_SIZE;
  }

  #drop(uri: string, entry: Cached<T>): void {
    this.#entries.delete(uri);
    entry.scope.close().catch((error: unknown) => this.#site.log.warn(error, "Closing an endpoint failed"));
  }

  #entry(uri: string): Cached<T> {
    const known = this.#entries.get(uri);
    if (known) return known;
    for (const [oldUri, old] of this.#entries) {
      if (this.#entries.size < this.#size) break;
      if (old.users === 0 && !(old.value instanceof Promise)) this.#drop(oldUri, old);
    }
    const scope = this.#site.scope.child("computed endpoint");
    const value = this.#create(this.#site.with({ scope }), uri).then(
      (created) => {
        entry.value = created;
        return created;
      },
      (error: unknown) => {
        this.#drop(uri, entry);
        throw javaError(
          "NoSuchEndpointException",
          `The endpoint "${this.#site.mask(uri)}" cannot be used: ${messageOf(error)}`,
          error,
        );
      },
    );
    const entry: Cached<T> = { value, scope, users: 0 };
    this.#entries.set(uri, entry);
    return entry;
  }

  /** Rejects with NoSuchEndpointException, or gives false if `lenient`, when the endpoint cannot be made. */
  check(uri: string, lenient: boolean): Awaitable<boolean> {
    const { value } = this.#entry(uri);
    return value instanceof Promise ? value.then(() => true, lenient ? () => false : undefined) : true;
  }

  use(uri: string, x: RouteExchange, action: (value: T) => unknown): Wait {
    const entry = this.#entry(uri);
    entry.users++;
    return finallyDo(
      () => andThen(entry.value, action),
      x,
      () => entry.users--,
    );
  }
}

export class ProducerCache extends EndpointCache<Action> {
  constructor(site: StepSite, settings?: CacheSettings) {
    super(site, (inner, uri) => inner.producer(uri, { dynamic: true }), settings);
  }

  send(uri: string, x: RouteExchange, lenient = false): Wait {
    const send = (): Wait => this.use(uri, x, (producer) => producer(x));
    return lenient
      ? after(
          andThen(this.check(uri, true), (usable) => (usable ? send() : undefined)),
          () => undefined,
        )
      : send();
  }
}
