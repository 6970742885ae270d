import type { Scope } from "caravanserai";
import { escapeRegExp } from "caravanserai/internal";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Flow } from "../runtime/step-node.ts";
import type { Reply } from "../spi/admin.ts";
import { component } from "../spi/component.ts";
import { endpointMatcher, materialize } from "caravanserai/values";

const MAX_RECEIVED = 100_000;

interface Mock {
  readonly received: Reply[];
  /** The bundles that have sent to it. */
  readonly senders: Set<number>;
}

/** The way into a route whose source is replaced. */
interface ReplacedSource {
  readonly enter: Flow;
}

const mocks = new Map<string, Mock>();
const replacements: { readonly matches: (uri: string) => boolean; readonly uri: string }[] = [];
const sources = new Map<ReplacedSource, (uri: string) => boolean>();

export function mockNamed(written: string): Mock {
  const name = written.replace(/^mock:(?:\/\/)?/, "");
  if (!mocks.has(name)) mocks.set(name, { received: [], senders: new Set() });
  return mocks.get(name)!;
}

export function forgetMocks(bundleId: number): void {
  for (const { received, senders } of mocks.values()) if (senders.delete(bundleId)) received.length = 0;
}

export function replaceEndpoint(pattern: string, mockName: string): void {
  const plain = endpointMatcher(pattern);
  const wild = endpointMatcher(pattern.split("*").map(escapeRegExp).join(".*"));
  replacements.unshift({ matches: (uri) => plain(uri) || wild(uri), uri: `mock:${mockName.replace(/^mock:/, "")}` });
}

/** The mock that a test has put in an endpoint's place. */
export function replacementFor(uri: string): string | undefined {
  return replacements.find(({ matches }) => matches(uri))?.uri;
}

/** A source that a test has replaced does not start; the test's requests to its URI enter the route instead. */
export const replacedSources = {
  add(scope: Scope, uri: string, inlet: ReplacedSource): void {
    sources.set(inlet, endpointMatcher(escapeRegExp(uri.replace("://", ":").split("?")[0]!)));
    scope.own("replaced source", () => sources.delete(inlet));
  },
  find: (uri: string): ReplacedSource | undefined => [...sources].find(([, matches]) => matches(uri))?.[0],
};

export function replyOf(x: RouteExchange): Reply {
  return { body: typeof x.body === "string" ? x.body : (materialize(x.body) ?? null), headers: x.headers.toObject() };
}

export const mock = component({
  schemes: ["mock"],
  summary: "Keeps what it receives, for tests to look at.",
  syntax: "mock:name",
  options: {},
  lenient: true,
  produce({ path }, site) {
    const { received, senders } = mockNamed(path);
    const { id } = site.ctx.bundle;
    return (x) => {
      const { body, headers } = replyOf(x as RouteExchange);
      senders.add(id);
      if (received.push({ body: Array.isArray(body) ? [...(body as unknown[])] : body, headers }) > MAX_RECEIVED)
        received.splice(0, MAX_RECEIVED / 10);
    };
  },
});
