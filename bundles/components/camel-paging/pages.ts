// Fetches one page, and finds its items and the way to the next.
import { createHash } from "node:crypto";
import { Problem } from "caravanserai";
import type { RouteExchange, RunningSite } from "caravanserai/camel-core";
import { callerOf, charsetOf, requestMaker, type HttpReply, type HttpRequest } from "caravanserai/camel-http";
import { compileJsonPath, type JsonPath } from "caravanserai/camel-jsonpath";
import { parseJson, stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { decodeText, isNothing, isRow, toBytes, toText } from "caravanserai/values";
import { nextLink } from "./link-header.ts";
import { parameterOf, type PagedEndpoint } from "./options.ts";

/** Names a page: a cursor, a count, or a link's path and query. Undefined is the address as it is written. */
export type Position = string | undefined;

export interface Page {
  readonly items: readonly unknown[];
  /** Where to go on, now or once there is more. Undefined if the API gives no way on. */
  readonly next: Position;
  readonly isLast: boolean;
}

export interface Pages {
  readonly start: Position;
  /** Gives the reader of the pages that this message asks for. Its headers go with each request. */
  open(x: Exchange, signal: AbortSignal): (position: Position) => Promise<Page>;
}

interface Paths {
  readonly items: JsonPath<void>;
  readonly next: JsonPath<void> | undefined;
  readonly more: JsonPath<void> | undefined;
}

export function pathsOf({ options: { pagingItems, pagingNext, pagingMore } }: PagedEndpoint): Paths {
  return {
    items: compileJsonPath(pagingItems),
    next: pagingNext ? compileJsonPath(pagingNext) : undefined,
    more: pagingMore ? compileJsonPath(pagingMore) : undefined,
  };
}

/** The query may hold a key. */
export function nameOf({ path }: PagedEndpoint): string {
  const { origin, pathname } = new URL(path);
  return origin + pathname;
}

/** The remedy is part of the message, since that is all that a diagnosis or a parked message shows. */
export function pagingFailure(endpoint: PagedEndpoint, trouble: string, remedy = ""): Problem {
  return new Problem("PAGING_FAILED", { message: `A page of ${nameOf(endpoint)} ${trouble}. ${remedy}`.trimEnd() });
}

/** For an API that does not know the parameter, and so would give its first page for ever. */
export function repeatedPage(endpoint: PagedEndpoint): Problem {
  const parameter = parameterOf(endpoint.options);
  const hint = parameter && `Does the API take the parameter "${parameter}"? Name the right one in pagingParameter.`;
  return pagingFailure(endpoint, "repeats an earlier one", hint);
}

export function digestOf(value: unknown): string {
  return createHash("sha256").update(stringifyJson(value)).digest("base64").slice(0, 22);
}

/** A path with a filter or a slice gives a list of what it has found. */
function valueAt(path: JsonPath<void> | undefined, content: unknown): unknown {
  const value = path?.read(content);
  return path?.definite === false ? (value as unknown[]).at(-1) : value;
}

function itemsOf(endpoint: PagedEndpoint, { items: path }: Paths, content: unknown): readonly unknown[] {
  const { pagingItems, pagingItemsOptional } = endpoint.options;
  const items = path.read(content);
  if (Array.isArray(items)) return items;
  if (items === null || (items === undefined && pagingItemsOptional)) return [];
  const has = isRow(content) ? `It has: ${Object.keys(content).slice(0, 20).join(", ") || "nothing"}. ` : "";
  const hint = `${has}Name the list in pagingItems, or set pagingItemsOptional if an empty page has none.`;
  throw pagingFailure(endpoint, `has no list at ${pagingItems}`, hint);
}

/** A link to another origin would take the endpoint's credentials there. */
function linkedPosition(
  endpoint: PagedEndpoint,
  link: string,
  { origin, path }: HttpRequest,
  first: HttpRequest,
): string {
  const base = origin.name + path;
  const url = URL.canParse(link, base) ? new URL(link, base) : undefined;
  if (url?.origin === first.origin.name) return url.pathname + url.search;
  throw pagingFailure(
    endpoint,
    `links to ${url?.origin ?? "no address"}, and only links to ${first.origin.name} are followed`,
  );
}

function requestFor(endpoint: PagedEndpoint, first: HttpRequest, position: Position): HttpRequest {
  if (position === undefined) return first;
  const parameter = parameterOf(endpoint.options);
  if (parameter === undefined) return { ...first, path: position };
  const pair = `${encodeURIComponent(parameter)}=${encodeURIComponent(position)}`;
  return { ...first, path: `${first.path}${first.path.includes("?") ? "&" : "?"}${pair}` };
}

/** A reply keeps its memory or its file until its unit of work ends, so each page is fetched in a unit of its own. */
async function apart<T>(
  x: Exchange,
  signal: AbortSignal,
  site: RunningSite,
  work: (own: Exchange) => Promise<T>,
): Promise<T> {
  const own = site.createExchange() as RouteExchange;
  const abort = (): void => own.unit.abort(signal.reason);
  own.trace = (x as RouteExchange).trace;
  own.unit.redelivers = x.unit.redelivers;
  signal.throwIfAborted();
  signal.addEventListener("abort", abort);
  try {
    return await work(own);
  } finally {
    signal.removeEventListener("abort", abort);
    own.unit.cleanUp((error) => site.log.warn(error, "A page could not be let go"));
  }
}

export async function pagesOf(endpoint: PagedEndpoint, site: RunningSite): Promise<Pages> {
  const { paging, pagingStart, httpMethod = "GET" } = endpoint.options;
  const paths = pathsOf(endpoint);
  const call = await callerOf(endpoint, site);
  const requestOf = requestMaker({ ...endpoint, options: { ...endpoint.options, httpMethod } });
  const read = (position: Position, first: HttpRequest, request: HttpRequest, { body, headers }: HttpReply): Page => {
    if (body === undefined) return { items: [], next: undefined, isLast: true };
    const text = decodeText(toBytes(body), charsetOf(headers["content-type"]));
    const content = parseJson(text, `a page of ${nameOf(endpoint)}`);
    const items = itemsOf(endpoint, paths, content);
    const given = valueAt(paths.next, content);
    let next = isNothing(given) || given === "" || given === false ? undefined : toText(given);
    if (paging === "link") {
      const link = paths.next ? next : nextLink(String(headers.link ?? ""));
      next = link && linkedPosition(endpoint, link, request, first);
    } else if (paging !== "cursor" && items.length > 0) {
      next = String(Number(position) + (paging === "offset" ? items.length : 1));
    }
    const more = paths.more && valueAt(paths.more, content);
    const saysLast = more === false || more === "false" || more === null;
    if (paths.more && more === undefined && items.length > 0)
      throw pagingFailure(
        endpoint,
        `has nothing at ${endpoint.options.pagingMore}`,
        "Correct pagingMore, or leave it out.",
      );
    if (more === true && (next === undefined || next === position))
      throw pagingFailure(endpoint, "says that there is more, but not where", "Correct pagingNext.");
    return { items, next, isLast: saysLast || next === undefined || next === position };
  };
  return {
    start: pagingStart ?? { link: undefined, cursor: undefined, offset: "0", number: "1" }[paging],
    open(x, signal) {
      const first = requestOf(x);
      if (!Object.keys(first.headers).some((name) => name.toLowerCase() === "accept"))
        first.headers.Accept = "application/json";
      return (position) =>
        apart(x, signal, site, (own) =>
          call(requestFor(endpoint, first, position), own, (request, reply) => read(position, first, request, reply)),
        );
    },
  };
}
