import { escapeRegExp } from "caravanserai/internal";
import { endpointMatcher, materialize } from "caravanserai/values";
import type { Entrance } from "../runtime/entrance.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { MockEndpoint, Reply } from "../spi/admin.ts";

interface Mock extends MockEndpoint {
  /** The bundles that have sent to it. */
  readonly senders: Set<number>;
}

const MAX_RECEIVED = 100_000;

type UriTest = (uri: string) => boolean;

export function replyOf(x: RouteExchange): Reply {
  return { body: typeof x.body === "string" ? x.body : (materialize(x.body) ?? null), headers: x.headers.toObject() };
}

/** The `mock:` endpoints, and the endpoints that tests have replaced with them. */
export class Mocks {
  readonly #mocks = new Map<string, Mock>();
  readonly #replacements: { readonly matches: UriTest; readonly uri: string }[] = [];
  readonly #sources = new Map<Entrance, UriTest>();

  /** Gives the answer that a test has arranged, if any. A worker replaces it, so that the main process has all messages. */
  keep = (name: string, message: Reply, bundleId: number): Promise<Partial<Reply> | undefined> | undefined => {
    const { received, senders, respond } = this.named(name);
    senders.add(bundleId);
    if (received.push(message) > MAX_RECEIVED) received.splice(0, MAX_RECEIVED / 10);
    return respond?.(message);
  };

  named(written: string): Mock {
    const name = written.replace(/^mock:(?:\/\/)?/, "");
    if (!this.#mocks.has(name)) this.#mocks.set(name, { received: [], senders: new Set() });
    return this.#mocks.get(name)!;
  }

  forget(bundleId: number): void {
    for (const { received, senders } of this.#mocks.values()) if (senders.delete(bundleId)) received.length = 0;
  }

  replace(pattern: string, mockName: string): void {
    const plain = endpointMatcher(pattern);
    const wild = endpointMatcher(pattern.split("*").map(escapeRegExp).join(".*"));
    const uri = `mock:${mockName.replace(/^mock:/, "")}`;
    this.#replacements.unshift({ matches: (candidate) => plain(candidate) || wild(candidate), uri });
  }

  /** The mock that a test has put in an endpoint's place. */
  replacementFor(uri: string): string | undefined {
    return this.#replacements.find(({ matches }) => matches(uri))?.uri;
  }

  /** A source that a test has replaced does not start; the test's requests to its URI enter the route instead. */
  addSource(uri: string, entrance: Entrance): void {
    this.#sources.set(entrance, endpointMatcher(escapeRegExp(uri.replace("://", ":").split("?")[0]!)));
    entrance.scope.own("replaced source", () => this.#sources.delete(entrance));
  }

  findSource(uri: string): Entrance | undefined {
    return [...this.#sources].find(([, matches]) => matches(uri))?.[0];
  }
}
