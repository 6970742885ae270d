import { Problem } from "caravanserai";
import { messageOf, permanent } from "caravanserai/internal";
import type { PreparingSite, Processor, RunningSite } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { javaError } from "caravanserai/values";
import { takeBody } from "./bodies.ts";
import type { HttpReply, HttpRequest } from "./call.ts";
import { clientFor } from "./clients.ts";
import { bindTo } from "./credentials.ts";
import { callFailure, pendingOutage, statusFailure, wasAccepted } from "./failures.ts";
import { Source, takeHeaders, type HeaderKind } from "./headers.ts";
import { checkClientOptions, checkTls, proxyOf, tlsOf, type ClientEndpoint } from "./options.ts";
import { redirected } from "./redirects.ts";
import { requestMaker } from "./request.ts";
import { addressOf } from "./target.ts";

const MAX_REDIRECTS = 5;
/** These describe the reply's hop or would replace the caller's trace. */
const NOT_TAKEN = new Set(["date", "server", "traceparent", "tracestate"]);

function statusTest(ranges: string): (status: number) => boolean {
  if (!/^\d{3}(-\d{3})?(, ?\d{3}(-\d{3})?)*$/.test(ranges))
    throw new Problem("OPTION_INVALID", { message: `"okStatusCodeRange" must be like 200-299,304, not "${ranges}".` });
  const bounds = ranges.split(",").map((range) => range.split("-").map(Number));
  return (status) => bounds.some(([low, high = low]) => status >= low! && status <= high!);
}

/** Another try would repeat the request that was accepted, so even an outage on the way to its result is final. */
function resultFailure(accepted: HttpRequest, error: unknown): Error {
  const message = `${accepted.origin.name} has accepted the ${accepted.method}, but its result cannot be fetched: ${messageOf(error)}`;
  const { name: _name, probe: _probe, ...fields } = error as Error & { probe?: unknown };
  return permanent(Object.assign(javaError("java.io.IOException", message), fields));
}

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
  checkClientOptions(endpoint);
  addressOf(endpoint);
  proxyOf(endpoint.options);
  statusTest(endpoint.options.okStatusCodeRange);
  await checkTls(endpoint.options, site);
}

/** Sends the message to a back end, and makes the reply the message. */
export async function produceCall(endpoint: ClientEndpoint, site: RunningSite): Promise<Processor> {
  const { options } = endpoint;
  const { connectTimeout, responseTimeout, maxResponseSize, followRedirects, throwExceptionOnFailure } = options;
  const tls = await tlsOf(options, site);
  const client = clientFor(site.ctx, {
    connectTimeout,
    responseTimeout,
    maxResponseSize,
    tls,
    proxy: proxyOf(options),
  });
  const requestOf = requestMaker(endpoint);
  const isOk = statusTest(options.okStatusCodeRange);
  return async (x) => {
    let request = requestOf(x);
    const waiting = throwExceptionOnFailure && pendingOutage(request, x);
    if (waiting) throw waiting;
    let accepted: HttpRequest | undefined;
    try {
      for (let redirects = 0; ; redirects++) {
        const reply = await client.send(request, x);
        const next = followRedirects && redirects < MAX_REDIRECTS ? redirected(request, reply) : undefined;
        if (!next && throwExceptionOnFailure && !isOk(reply.status)) throw statusFailure(request, reply);
        if (!next) return takeReply(x, request, reply, endpoint);
        if (wasAccepted(request, reply)) accepted = request;
        request = next;
      }
    } catch (error) {
      throw accepted ? resultFailure(accepted, error) : await callFailure(error, x);
    }
  };
}
