// Makes an endpoint's calls: under its rate limit, with its token, through redirects, and with failures classified.
import { Problem } from "caravanserai";
import { messageOf, permanent } from "caravanserai/internal";
import { needRateLimit, type RateLimit, type RunningSite, type Site } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { javaError } from "caravanserai/values";
import { isReadableOnce } from "./bodies.ts";
import type { HttpReply, HttpRequest } from "./call.ts";
import { clientFor } from "./clients.ts";
import { callFailure, pendingOutage, statusFailure, wasAccepted } from "./failures.ts";
import { grantOf } from "./oauth2/options.ts";
import { tokenSourceFor, type TokenSource } from "./oauth2/tokens.ts";
import { proxyOf, tlsOf, type ClientEndpoint } from "./options.ts";
import { redirected } from "./redirects.ts";

const MAX_REDIRECTS = 5;
const UNAUTHORIZED = 401;

type Send = (request: HttpRequest, x: Exchange) => Promise<HttpReply>;

/** `take` gets the reply, and the request that it answers, which is another one after a redirect. */
export type Caller = <T>(
  request: HttpRequest,
  x: Exchange,
  take: (request: HttpRequest, reply: HttpReply) => T,
) => Promise<T>;

export function statusTest(ranges: string): (status: number) => boolean {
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

function withinLimit(send: Send, limit: RateLimit): Send {
  return async (request, x) => {
    await limit.pass(x);
    return send(request, x);
  };
}

/** A token may be revoked before its time, so a 401 is worth one more try with a new one. */
function withToken(send: Send, tokens: TokenSource): Send {
  const sendWith = (token: string, request: HttpRequest, x: Exchange): Promise<HttpReply> =>
    send({ ...request, headers: { ...request.headers, Authorization: `Bearer ${token}` } }, x);
  return async (request, x) => {
    if (!request.takesToken) return send(request, x);
    const token = await tokens.get();
    const reply = await sendWith(token, request, x);
    if (reply.status !== UNAUTHORIZED) return reply;
    tokens.refused(token);
    return isReadableOnce(request.body) ? reply : sendWith(await tokens.get(), request, x);
  };
}

export function requireOneProcess(site: Site): void {
  site.requireMainProcess("An OAuth2 refresh token", "two processes would each spend the same one.");
}

async function senderOf(endpoint: ClientEndpoint, site: RunningSite): Promise<Send> {
  const { options } = endpoint;
  const { connectTimeout, responseTimeout, maxResponseSize, rateLimit } = options;
  const tls = await tlsOf(options, site);
  const settings = { connectTimeout, responseTimeout, maxResponseSize, tls, proxy: proxyOf(options) };
  const client = clientFor(site.ctx, settings);
  const grant = grantOf(endpoint);
  let send: Send = (request, x) => client.send(request, x);
  if (rateLimit !== undefined) {
    // An endpoint that a message has given was not there to be waited for.
    const limit = needRateLimit(site, rateLimit)() as RateLimit | undefined;
    if (!limit) throw new Problem("REFERENCE_MISSING", { message: `There is no ratelimit-${rateLimit}.cfg.` });
    send = withinLimit(send, limit);
  }
  if (grant?.refreshToken) requireOneProcess(site);
  return grant ? withToken(send, tokenSourceFor(grant, settings, site.ctx)) : send;
}

export async function callerOf(endpoint: ClientEndpoint, site: RunningSite): Promise<Caller> {
  const { followRedirects, throwExceptionOnFailure, okStatusCodeRange } = endpoint.options;
  const send = await senderOf(endpoint, site);
  const isOk = statusTest(okStatusCodeRange);
  return async (first, x, take) => {
    let request = first;
    const waiting = throwExceptionOnFailure && pendingOutage(request, x);
    if (waiting) throw waiting;
    let accepted: HttpRequest | undefined;
    try {
      for (let redirects = 0; ; redirects++) {
        const reply = await send(request, x);
        const next = followRedirects && redirects < MAX_REDIRECTS ? redirected(request, reply) : undefined;
        if (!next && throwExceptionOnFailure && !isOk(reply.status)) throw statusFailure(request, reply);
        if (!next) return take(request, reply);
        if (wasAccepted(request, reply)) accepted = request;
        request = next;
      }
    } catch (error) {
      throw accepted ? resultFailure(accepted, error) : await callFailure(error, x);
    }
  };
}
