import type { Scope } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { replacementFor } from "../components/mock.ts";
import { after, andThen, type Wait } from "../runtime/flow.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Action } from "../runtime/step-node.ts";
import { watch } from "../runtime/watch.ts";
import type { Awaitable } from "../spi/site.ts";
import { javaError, canonicalUri } from "caravanserai/values";
import { dereference, findComponent, resolveEndpoint, schemeOf, unknownScheme } from "./endpoints.ts";
import type { RouteSite } from "./site.ts";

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
    return finallyDo(send, x, () => (x.pattern = before));
  };
}

/** The sending to one endpoint, with the route's intercepts and a test's replacements. */
export async function staticProducer(site: RouteSite, written: string, dynamic = false): Promise<Action> {
  const uri = dereference(site, written);
  const replacement = site.frame.outsider ? undefined : replacementFor(uri);
  const { component, endpoint, pattern } = await resolveEndpoint(site, replacement ?? uri, "produce", { dynamic });
  if (!site.running) return () => undefined;
  const produce = await component.produce!(endpoint, site);
  const canonical = canonicalUri(endpoint.label);
  const send = withPattern((x) => {
    x.toEndpoint = canonical;
    return produce(x);
  }, pattern);
  return site.frame.interceptSend?.(uri, send) ?? send;
}

/** Installs the components that a computed endpoint is seen to use, since none can be installed during an exchange. */
export async function provideSchemes(site: RouteSite, template: string | undefined, required: boolean): Promise<void> {
  const fixed = schemeOf(template?.trim() ?? "");
  const mustExist = required && fixed !== undefined && fixed !== "language" && !replacementFor(template!.trim());
  if (mustExist && !(await findComponent(site, fixed))) throw unknownScheme(site, fixed);
  for (const [, scheme] of template?.matchAll(/(?:^|[\s,;'"])([a-z][\w-]+):(?=\S)/g) ?? [])
    await findComponent(site, scheme!);
}

interface Cached<T> {
  value: Awaitable<T>;
  readonly scope: Scope;
  users: number;
}

/** What computed endpoints have acquired. Past its size, the oldest that is not in use is let go. */
export class EndpointCache<T> {
  readonly #site: RouteSite;
  readonly #create: (site: RouteSite, uri: string) => Promise<T>;
  readonly #size: number;
  readonly #entries = new Map<string, Cached<T>>();

  constructor(site: RouteSite, create: (site: RouteSite, uri: string) => Promise<T>, size = 0) {
    this.#site = site;
    this.#create = create;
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
      (created) => (entry.value = created),
      (error: unknown) => {
        this.#drop(uri, entry);
        throw javaError(
          "NoSuchEndpointException",
          `The endpoint "${watch.mask(uri)}" cannot be used: ${messageOf(error)}`,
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
  constructor(site: RouteSite, size?: number) {
    super(site, (inner, uri) => staticProducer(inner, uri, true), size);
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
