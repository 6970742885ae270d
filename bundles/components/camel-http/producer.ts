import { needRateLimit, type PreparingSite, type Processor, type RunningSite } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { takeBody } from "./bodies.ts";
import type { HttpReply, HttpRequest } from "./call.ts";
import { callerOf, requireOneProcess, statusTest } from "./caller.ts";
import { bindTo } from "./credentials.ts";
import { Source, takeHeaders, type HeaderKind } from "./headers.ts";
import { grantOf } from "./oauth2/options.ts";
import { checkClientOptions, checkTls, proxyOf, type ClientEndpoint } from "./options.ts";
import { requestMaker } from "./request.ts";
import { addressOf } from "./target.ts";

/** These describe the reply's hop or would replace the caller's trace. */
const NOT_TAKEN = new Set(["date", "server", "traceparent", "tracestate"]);

function takeReply(x: Exchange, { origin }: HttpRequest, reply: HttpReply, { options }: ClientEndpoint): void {
  const credentials: string[] = [];
  const sourceOf = (kind: HeaderKind, name: string): string | undefined => {
    if (kind === "connection" || NOT_TAKEN.has(name)) return undefined;
    if (options.skipResponseHeaders && kind !== "content-type") return undefined;
    if (kind !== "credential" || options.bridgeEndpoint) return Source.backEnd;
    credentials.push(name);
    return Source.private;
  };
  if (options.copyHeaders) x.headers.delete("Content-Type");
  else x.headers.clear();
  takeHeaders(reply, x.headers, sourceOf);
  for (const name of credentials) bindTo(x, name, origin);
  x.headers.setFrom(Source.backEnd, "CamelHttpResponseCode", reply.status);
  x.headers.setFrom(Source.backEnd, "CamelHttpResponseText", reply.statusText);
  takeBody(x, options.ignoreResponseBody ? undefined : reply.body, reply.headers["content-type"]);
}

export async function prepareCall(endpoint: ClientEndpoint, site: PreparingSite): Promise<void> {
  const { options } = endpoint;
  checkClientOptions(endpoint);
  addressOf(endpoint);
  proxyOf(options);
  if (grantOf(endpoint)?.refreshToken) requireOneProcess(site);
  statusTest(options.okStatusCodeRange);
  if (options.rateLimit !== undefined) needRateLimit(site, options.rateLimit);
  await checkTls(options, site);
}

/** Sends the message to a back end, and makes the reply the message. */
export async function produceCall(endpoint: ClientEndpoint, site: RunningSite): Promise<Processor> {
  const call = await callerOf(endpoint, site);
  const requestOf = requestMaker(endpoint);
  return (x) => call(requestOf(x), x, (request, reply) => takeReply(x, request, reply, endpoint));
}
