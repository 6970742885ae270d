// cache: the finder looks a request up, and on a miss the collector stores the reply.
import { createHash } from "node:crypto";
import { choice, decimal, flag, integer, list, text, type Values } from "caravanserai";
import { flowClock, LRUCache, type XmlElement } from "caravanserai/internal";
import { kindOf, Source } from "caravanserai/camel-http";
import type { Exchange, Step } from "caravanserai/routes";
import { charsetOfBody, isNothing, toText, withCharset } from "caravanserai/values";
import { answer, flowOf } from "../flow/flow.ts";
import { compileOptional, step } from "../flow/steps.ts";
import { SCOPES } from "../message/properties.ts";
import { axis2, BACK_END_STATUS, FAULT, InternalProperty, RESPONSE, REWRITTEN } from "../message/state.ts";
import { attributesOf, childrenOf, settingsOf, single, unsupported } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalFlag, optionalText, wholeMatch } from "../read/values.ts";
import { readBranch } from "./sequences.ts";

const MOST_ENTRIES = 10_000;
const MOST_BYTES = 32 * 1024 * 1024;
/** What an entry takes besides its body. */
const ENTRY_BYTES = 1024;
const OWN_GENERATORS = /(?:^|\.)(DOMHASH|REQUESTHASH|HttpRequestHash)Generator$/;
/** These differ between requests that ask for the same. */
const NEVER_COMPARED = /^(?:date|user-agent|traceparent|tracestate|camel.*|jms.*)$/;

const PROTOCOL = {
  methods: list({ doc: "" }),
  headersToExcludeInHash: list({ doc: "" }),
  headersToIncludeInHash: list({ doc: "" }),
  responseCodes: text({ doc: "", default: "2\\d\\d" }),
  enableCacheControl: flag({ doc: "" }),
  includeAgeHeader: flag({ doc: "" }),
  hashGenerator: optionalText,
};

type Protocol = Values<typeof PROTOCOL>;

interface Reply {
  readonly body: Buffer | string | null;
  readonly headers: readonly (readonly [name: string, value: unknown])[];
  readonly controls: ReadonlyMap<string, unknown>;
  readonly status: number;
  readonly rewritten: true | undefined;
  readonly storedAt: number;
  readonly lifetime: number;
}

/** Set by the finder on a miss. */
const STORE = new InternalProperty<(reply: Exchange) => void>("CacheStore");

/** One caller's reply must not go to another, so credentials count unless they are left out by name. */
function headerFilter(
  { headersToExcludeInHash, headersToIncludeInHash }: Protocol,
  bodyOnly: boolean,
): (name: string) => boolean {
  const [excluded, included] = [headersToExcludeInHash, headersToIncludeInHash].map((names) =>
    names.map((name) => name.toLowerCase()),
  ) as [string[], string[]];
  const hasNone = bodyOnly || excluded.includes("exclude-all") || excluded.includes("*");
  return (name) => {
    if (included.includes(name)) return true;
    if (excluded.includes(name)) return false;
    if (kindOf(name) === "credential" || name === "soapaction") return true;
    return !hasNone && included.length === 0 && !NEVER_COMPARED.test(name);
  };
}

function keyOf(x: Exchange, counts: (name: string) => boolean): string {
  const headers = Array.from(x.headers, ([name, value]) => [name.toLowerCase(), toText(value)] as const);
  const compared = headers.filter(([name]) => counts(name)).sort(([first], [second]) => (first < second ? -1 : 1));
  const head = [
    flowOf(x).entry,
    axis2.get(x, "HTTP_METHOD"),
    SCOPES.get("default")!(x, "REST_FULL_REQUEST_PATH"),
    compared,
  ];
  return createHash("sha256")
    .update(JSON.stringify(head))
    .update(isNothing(x.body) ? "" : x.bytes())
    .digest("base64");
}

/** In milliseconds; 0 for a reply that must not be kept. */
function lifetimeOf(x: Exchange, usual: number, heedsHeaders: boolean): number {
  const control = heedsHeaders ? toText(x.headers.get("Cache-Control")) : "";
  if (/no-store|no-cache|private/i.test(control)) return 0;
  const seconds = /\bmax-age=(\d+)/i.exec(control)?.[1];
  return seconds === undefined ? usual : Number(seconds) * 1000;
}

function replyOf(x: Exchange, lifetime: number): Reply {
  const goesBack = ([name]: [string, unknown]): boolean =>
    kindOf(name) === "content-type" ||
    (kindOf(name) !== "credential" && [undefined, Source.backEnd].includes(x.headers.sourceOf(name) as never));
  const bytes = (): Buffer => withCharset(Buffer.from(x.bytes()), charsetOfBody(x.body));
  return {
    body: isNothing(x.body) || typeof x.body === "string" ? (x.body ?? null) : bytes(),
    headers: [...x.headers].filter(goesBack),
    controls: axis2.all(x),
    status: Number(SCOPES.get("axis2")!(x, "HTTP_SC") ?? (FAULT.get(x) ? 500 : 200)),
    rewritten: REWRITTEN.get(x),
    storedAt: flowClock.monotonic(),
    lifetime,
  };
}

function becomeStored(x: Exchange, reply: Reply, age: number | undefined): void {
  x.body = reply.body;
  x.headers.clear();
  for (const [name, value] of reply.headers) x.headers.setFrom(Source.backEnd, name, value);
  if (age !== undefined) x.headers.setFrom(Source.backEnd, "Age", String(Math.floor(age / 1000)));
  axis2.clear(x);
  for (const [name, value] of reply.controls) axis2.set(x, name, value);
  BACK_END_STATUS.set(x, reply.status);
  REWRITTEN.set(x, reply.rewritten);
  RESPONSE.set(x, true);
}

function readProtocol(element: XmlElement | undefined): Protocol {
  if (element) attributesOf(element, { type: choice(["HTTP"], { doc: "" }) });
  return settingsOf(element, PROTOCOL);
}

function mostEntries(element: XmlElement | undefined): number {
  if (!element) return MOST_ENTRIES;
  const { maxSize = -1 } = attributesOf(element, {
    maxSize: integer({ doc: "" }),
    type: choice(["memory"], { doc: "" }),
  });
  return maxSize > 0 ? maxSize : MOST_ENTRIES;
}

export function cache(element: XmlElement, reading: Reading): Step {
  const written = attributesOf(element, {
    collector: optionalFlag,
    timeout: decimal({ doc: "", default: 5000, min: 0 }),
    maxMessageSize: integer({ doc: "", default: -1 }),
    hashGenerator: optionalText,
    scope: choice(["per-host", "per-mediator", "distributed"], { doc: "" }),
    id: optionalText,
  });
  if (written.collector) return step(element, "collector", (x) => STORE.get(x)?.(x));
  if (written.scope === "distributed") reading.ignore(element, "scope", "each process has a cache of its own");
  const children = childrenOf(element, "onCacheHit", "protocol", "implementation");
  const protocol = readProtocol(single(children.protocol));
  const generator = protocol.hashGenerator ?? written.hashGenerator ?? "HttpRequestHashGenerator";
  const [, kind] = OWN_GENERATORS.exec(generator) ?? [];
  if (kind === undefined)
    throw unsupported(
      element,
      "Choose the headers that count with headersToIncludeInHash.",
      `The hash generator ${generator}`,
    );
  const counts = headerFilter(protocol, kind === "DOMHASH");
  const isKept = wholeMatch(protocol.responseCodes, element);
  const methods = protocol.methods.filter((method) => method !== "*").map((method) => method.toUpperCase());
  const entries = mostEntries(single(children.implementation));
  const onHit = readBranch(element, undefined, children.onCacheHit, reading);
  const largest = written.maxMessageSize > 0 ? written.maxMessageSize : Infinity;
  return step(element, undefined, {
    steps: [onHit],
    callsOut: true,
    async create(site) {
      const hit = (await compileOptional(site, onHit)) ?? ((x: Exchange): void => answer(x, false));
      // An entry counts as at least its share of the bytes, which holds the number of entries down too.
      const share = Math.max(ENTRY_BYTES, Math.floor(MOST_BYTES / entries));
      const sizeCalculation = ({ body }: Reply): number => Math.max(share, body?.length ?? 0);
      const replies = new LRUCache<string, Reply>({ maxSize: MOST_BYTES, sizeCalculation });
      const store = (key: string, x: Exchange): void => {
        const reply = replyOf(x, lifetimeOf(x, written.timeout * 1000, protocol.enableCacheControl));
        if (reply.lifetime > 0 && isKept.test(String(reply.status)) && Buffer.byteLength(reply.body ?? "") <= largest)
          replies.set(key, reply);
      };
      return async (x) => {
        STORE.set(x, undefined);
        if (methods.length > 0 && !methods.includes(toText(axis2.get(x, "HTTP_METHOD")))) return;
        const key = keyOf(x, counts);
        const reply = replies.get(key);
        const age = reply ? flowClock.monotonic() - reply.storedAt : 0;
        if (!reply || age >= reply.lifetime) return STORE.set(x, (later) => store(key, later));
        becomeStored(x, reply, protocol.includeAgeHeader ? age : undefined);
        await hit(x);
        x.stop();
      };
    },
  });
}
