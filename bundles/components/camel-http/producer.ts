import type { OutgoingHttpHeaders } from "node:http";
import { Problem } from "caravanserai";
import {
  javaError,
  Outage,
  toText,
  type PreparingSite,
  type Processor,
  type RunningSite,
} from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { takeBody, wireBody } from "./bodies.ts";
import { originOf, type HttpCallFailure, type HttpClient, type HttpReply, type HttpRequest } from "./client.ts";
import { clientFor } from "./clients.ts";
import { contentTypeOf, kindOf, outgoingHeaders, Source, takeHeaders, type HeaderKind } from "./headers.ts";
import { checkClientOptions, checkTls, tlsOf, type ClientEndpoint } from "./options.ts";
import { addressOf, steer, steering, targetOf } from "./target.ts";

const MAX_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
/** These describe the reply's hop or would replace the caller's trace. */
const NOT_TAKEN = new Set(["date", "server", "traceparent", "tracestate"]);

export function basicAuthorization(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
}

function authorizationOf({ options }: ClientEndpoint, url: URL): string | undefined {
  if (options.authBearerToken) return `Bearer ${options.authBearerToken}`;
  if (options.authUsername) return basicAuthorization(options.authUsername, options.authPassword ?? "");
  return url.username
    ? basicAuthorization(decodeURIComponent(url.username), decodeURIComponent(url.password))
    : undefined;
}

function statusTest(ranges: string): (status: number) => boolean {
  if (!/^\d{3}(-\d{3})?(, ?\d{3}(-\d{3})?)*$/.test(ranges))
    throw new Problem("OPTION_INVALID", { message: `"okStatusCodeRange" must be like 200-299,304, not "${ranges}".` });
  const bounds = ranges.split(",").map((range) => range.split("-").map(Number));
  return (status) => bounds.some(([low, high = low]) => status >= low! && status <= high!);
}

function asException(error: unknown, request: HttpRequest): unknown {
  const { name, kind, message, cause } = error as HttpCallFailure;
  if (name !== "HttpCallFailure") return error;
  if (kind === "unreachable") return new Outage(`The back end at ${request.origin.name}`, cause);
  return javaError(kind === "timeout" ? "java.net.SocketTimeoutException" : "java.net.SocketException", message, cause);
}

function statusFailure(request: HttpRequest, reply: HttpReply): Error {
  // The query may hold a key.
  const uri = request.origin.name + request.path.split("?")[0]!;
  const error = javaError(
    "HttpOperationFailedException",
    `HTTP operation failed invoking ${uri} with statusCode: ${reply.status}`,
  );
  const { status: statusCode, statusText, headers: responseHeaders } = reply;
  return Object.assign(error, {
    uri,
    statusCode,
    statusText,
    responseHeaders,
    responseBody: reply.body?.toString() ?? "",
    redirectLocation: responseHeaders.location,
  });
}

async function sendFollowing(client: HttpClient, request: HttpRequest, hops = 0): Promise<HttpReply> {
  const reply = await client.send(request);
  if (!REDIRECTS.has(reply.status) || !reply.headers.location || hops === MAX_REDIRECTS) return reply;
  const url = new URL(reply.headers.location, request.origin.name + request.path);
  if (url.protocol !== "https:" && (request.origin.secure || url.protocol !== "http:")) return reply;
  const repeats = reply.status >= 307 || request.method === "HEAD";
  const stays = (name: string): boolean =>
    (url.origin === request.origin.name || !(kindOf(name) === "credential" || name === "Host")) &&
    (repeats || !name.startsWith("Content-"));
  const headers = Object.fromEntries(Object.entries(request.headers).filter(([name]) => stays(name)));
  const next = {
    origin: originOf(url),
    path: url.pathname + url.search,
    headers,
    method: repeats ? request.method : "GET",
    body: repeats ? request.body : undefined,
  };
  return sendFollowing(client, next, hops + 1);
}

function requestMaker(endpoint: ClientEndpoint): (x: Exchange) => HttpRequest {
  const { bridgeEndpoint: bridging, ...options } = endpoint.options;
  const url = addressOf(endpoint);
  const fixed = targetOf(url);
  const authorization = authorizationOf(endpoint, url);
  const leaves = (kind: HeaderKind, source: string | undefined, name: string): boolean => {
    if (authorization && name.toLowerCase() === "authorization") return false;
    if (source === Source.caller) return bridging || kind === "plain";
    if (source === Source.callersCredential) return bridging;
    return source === undefined || (source === Source.private && name.toLowerCase() !== "set-cookie");
  };
  return (x) => {
    const { origin, path, query } = steer(fixed, x.headers, bridging);
    const hasBody = x.body !== null && x.body !== undefined;
    const method = (
      options.httpMethod ??
      (steering(x.headers, "CamelHttpMethod", bridging) || (hasBody ? "POST" : "GET"))
    ).toUpperCase();
    const headers: OutgoingHttpHeaders = options.skipRequestHeaders ? {} : outgoingHeaders(x.headers, leaves);
    for (const name in headers) {
      if (kindOf(name) === "credential" && x.headers.sourceOf(name) === undefined)
        x.headers.setFrom(Source.private, name, x.headers.get(name));
    }
    if (authorization) headers.Authorization = authorization;
    if (options.connectionClose) headers.Connection = "close";
    if (options.preserveHostHeader && x.headers.has("Host")) headers.Host = toText(x.headers.get("Host"));
    const bodiless =
      method === "HEAD" ||
      (method === "GET" && !options.getWithBody) ||
      (method === "DELETE" && !options.deleteWithBody && !bridging);
    const body = bodiless ? undefined : wireBody(x.body, contentTypeOf(x.headers), headers);
    return { origin, method, path: query === "" ? path : `${path}?${query}`, headers, body };
  };
}

export async function prepareCall(endpoint: ClientEndpoint, site: PreparingSite): Promise<void> {
  checkClientOptions(endpoint);
  addressOf(endpoint);
  statusTest(endpoint.options.okStatusCodeRange);
  await checkTls(endpoint.options, site);
}

/** Sends the message to a back end, and makes the reply the message. */
export async function produceCall(endpoint: ClientEndpoint, site: RunningSite): Promise<Processor> {
  const { options } = endpoint;
  const { connectTimeout, responseTimeout, maxResponseSize } = options;
  const client = clientFor(site.ctx, {
    connectTimeout,
    responseTimeout,
    maxResponseSize,
    tls: await tlsOf(options, site),
  });
  const requestOf = requestMaker(endpoint);
  const isOk = statusTest(options.okStatusCodeRange);
  const sourceOf = (kind: HeaderKind, name: string): string | undefined => {
    if (kind === "connection" || NOT_TAKEN.has(name) || (options.skipResponseHeaders && kind !== "content-type"))
      return undefined;
    return kind === "credential" && !options.bridgeEndpoint ? Source.private : Source.backEnd;
  };
  return async (x) => {
    const request = requestOf(x);
    let reply: HttpReply;
    try {
      reply = await (options.followRedirects ? sendFollowing(client, request) : client.send(request));
    } catch (error) {
      throw asException(error, request);
    }
    if (options.throwExceptionOnFailure && !isOk(reply.status)) throw statusFailure(request, reply);
    if (options.copyHeaders) x.headers.delete("Content-Type");
    else x.headers.clear();
    takeHeaders(reply, x.headers, sourceOf);
    x.headers.setFrom(Source.backEnd, "CamelHttpResponseCode", reply.status);
    x.headers.setFrom(Source.backEnd, "CamelHttpResponseText", reply.statusText);
    takeBody(x, options.ignoreResponseBody ? undefined : reply.body, reply.headers["content-type"]);
  };
}
