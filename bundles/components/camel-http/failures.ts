// Tells which class of failure an HTTP call has met. What happens then is for the failure policy to decide.
import { clock, Outage, permanent, type OutageDetails } from "caravanserai/internal";
import { charsetOfType, decodeText, isLazyBody, javaError } from "caravanserai/values";
import { isSafe, type HttpCallFailure, type HttpReply, type HttpRequest } from "./call.ts";
import { hostAt } from "./hosts.ts";
import type { TunnelRefusal } from "./transport.ts";

/** Too many requests, a gateway without its server, unavailable, and a full disk. */
const UNWELL = new Set([429, 502, 503, 507]);
/** The content, the address or the headers are too large. */
const NEVER_PASSES = new Set([413, 414, 431]);
/** A server that has acted on a request may answer by pointing at the result. */
const SEE_RESULT = new Set([302, 303]);
const UNAUTHORIZED = 401;
const PROXY_UNAUTHORIZED = 407;
const TOO_MANY_REQUESTS = 429;
const DEFAULT_PAUSE_MS = 1000;
const LONGEST_RETRY_AFTER_MS = 24 * 60 * 60 * 1000;

/** An exchange, or whatever else a call is made for. */
interface Sender {
  readonly unit: { readonly redelivers: boolean };
}

/** Seconds, or a date on the server's own clock (RFC 9110, 10.2.3). */
export function retryAfterOf({ status, headers }: HttpReply): number {
  const written = headers["retry-after"]?.trim() ?? "";
  const serverNow = Date.parse(headers.date ?? "") || clock.now();
  const ms = /^\d+(\.\d+)?$/.test(written) ? Number(written) * 1000 : Date.parse(written) - serverNow;
  if (ms > 0) return Math.min(ms, LONGEST_RETRY_AFTER_MS);
  return status === TOO_MANY_REQUESTS ? DEFAULT_PAUSE_MS : 0;
}

function outageAt(request: HttpRequest, cause: unknown, details: OutageDetails, probe?: () => Promise<void>): Outage {
  const { origin, computed } = request;
  const host = hostAt(origin.name);
  const { accepted } = host;
  const servedOthers = computed ? () => host.accepted > accepted : undefined;
  const about = { target: origin.name, computed, servedOthers, ...details };
  return new Outage(`The back end at ${origin.name}`, cause, probe, about);
}

export function textOf({ body, headers }: HttpReply): string {
  if (body === undefined || isLazyBody(body)) return "";
  try {
    return decodeText(body, charsetOfType(headers["content-type"]));
  } catch {
    // An error page in a charset that it does not state is still worth showing.
    return body.toString("latin1");
  }
}

/** Handlers know it as the HttpOperationFailedException that it stands for. */
function statusOutage(request: HttpRequest, failure: Error, details: OutageDetails): Outage {
  const { name: _name, ...fields } = failure;
  return Object.assign(outageAt(request, failure, details), fields, { message: failure.message });
}

/** Whether the server has done what an unsafe request asked, whatever else the route makes of its reply. */
export function wasAccepted({ method }: HttpRequest, { status }: HttpReply): boolean {
  return !isSafe(method) && (status < 300 || status === 303 || (method === "POST" && SEE_RESULT.has(status)));
}

/** The HttpOperationFailedException for a reply that is not OK: an outage, a permanent failure or a plain one. */
export function statusFailure(request: HttpRequest, reply: HttpReply): Error {
  const { status, statusText, headers } = reply;
  // The query may hold a key.
  const uri = request.origin.name + request.path.split("?")[0]!;
  const failure = Object.assign(
    javaError("HttpOperationFailedException", `HTTP operation failed invoking ${uri} with statusCode: ${status}`),
    {
      uri,
      statusCode: status,
      statusText,
      responseHeaders: headers,
      responseBody: textOf(reply),
      redirectLocation: headers.location,
    },
  );
  if (NEVER_PASSES.has(status) || wasAccepted(request, reply)) return permanent(failure);
  if (status === PROXY_UNAUTHORIZED || (status === UNAUTHORIZED && !request.ownCredentials))
    return statusOutage(request, failure, { refusedLogin: true });
  if (!UNWELL.has(status)) return failure;
  const retryAfterMs = retryAfterOf(reply);
  if (retryAfterMs > 0) hostAt(request.origin.name).retryAfter = { until: clock.monotonic() + retryAfterMs, failure };
  return statusOutage(request, failure, { retryAfterMs });
}

/**
 * A source goes on while messages for a computed host wait aside. This keeps further ones from it during its
 * Retry-After.
 */
export function pendingOutage(request: HttpRequest, x: Sender): Outage | undefined {
  if (!request.computed || !x.unit.redelivers) return undefined;
  const { retryAfter } = hostAt(request.origin.name);
  const retryAfterMs = retryAfter ? Math.floor(retryAfter.until - clock.monotonic()) : 0;
  return retryAfterMs > 1 ? statusOutage(request, retryAfter!.failure, { retryAfterMs }) : undefined;
}

/**
 * What to throw for a call that got no reply. A time-out or a broken connection is the message's failure if the server
 * answers a probe, and an outage if not. The probe is spared where no source could wait the outage out.
 */
export async function callFailure(error: unknown, x: Sender): Promise<unknown> {
  if ((error as Error | undefined)?.name !== "HttpCallFailure") return error;
  const { kind, message, cause, request, probe } = error as HttpCallFailure;
  if (kind === "unreachable") {
    const refusedLogin = (cause as TunnelRefusal).proxyStatus === PROXY_UNAUTHORIZED;
    return outageAt(request, cause, { refusedLogin }, refusedLogin ? undefined : probe);
  }
  const javaClass = kind === "timeout" ? "java.net.SocketTimeoutException" : "java.net.SocketException";
  try {
    if (x.unit.redelivers) await probe();
    return javaError(javaClass, message, cause);
  } catch {
    return Object.assign(outageAt(request, cause ?? message, { trouble: "does not answer" }, probe), { javaClass });
  }
}
