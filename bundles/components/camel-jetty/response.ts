import type { ServerResponse } from "node:http";
import { isTooLargeToHold, messageOf, type Outage } from "caravanserai/internal";
import { classesOf, isOutage, isValidationError } from "caravanserai/camel-core";
import {
  contentTypeOf,
  describeHead,
  outgoingHeaders,
  sendReply,
  Source,
  wireBody,
  type HeaderKind,
} from "caravanserai/camel-http";
import { replyText } from "caravanserai/http-server";
import type { Exchange } from "caravanserai/routes";

/** A browser would run a script in a reply of most other types, so the caller does not get to choose those. */
const ECHOED_TYPE =
  /^(application\/([\w.-]+\+)?json|(application|text)\/xml|application\/soap\+xml|text\/csv|image\/(png|jpeg|gif)|application\/pdf)\s*(;|$)/i;
const UNREADABLE_BODY = ["JsonParseException", "SAXParseException", "CharacterCodingException"];
const OUTAGE_RETRY_SECONDS = 5;
const STATUS_BY_CLASS = new Map([
  ["SocketTimeoutException", [504, "Gateway Timeout"] as const],
  ["ExchangeTimedOutException", [504, "Gateway Timeout"] as const],
  ["ThrottlerRejectedExecutionException", [429, "Too Many Requests"] as const],
]);

function leaves(_kind: HeaderKind, source: string | undefined): boolean {
  return source === undefined || source === Source.backEnd;
}

export function statusOf(x: Exchange): number {
  const empty = x.body === null || x.body === undefined;
  const written = x.headers.get("CamelHttpResponseCode");
  if (written === undefined || written === null) return empty ? 204 : 200;
  const status = Number(written);
  if (!Number.isInteger(status) || status < 200 || status > 599)
    throw new Error(`The header CamelHttpResponseCode must be a status from 200 to 599, not "${written}".`);
  // The route has made a body since a back end answered without one.
  return status === 204 && !empty && x.headers.sourceOf("CamelHttpResponseCode") === Source.backEnd ? 200 : status;
}

/** The type that the route or a back end has set, else the endpoint's, else the caller's if that is harmless. */
export function replyTypeOf(x: Exchange, produces: string | undefined): string | undefined {
  const contentType = contentTypeOf(x.headers);
  if (contentType === undefined) return produces;
  if (x.headers.sourceOf("Content-Type") !== Source.caller) return contentType;
  return produces ?? (ECHOED_TYPE.test(contentType) ? contentType : undefined);
}

/** Of the message's headers, only those that the route or a back end has set go back. */
export function sendMessage(
  response: ServerResponse,
  x: Exchange,
  produces: string | undefined,
): Promise<void> | undefined {
  const status = statusOf(x);
  const headers = outgoingHeaders(x.headers, leaves);
  describeHead(response, x, headers);
  return sendReply(
    response,
    status,
    headers,
    status === 204 || status === 304 ? undefined : wireBody(x.body, replyTypeOf(x, produces), headers),
  );
}

export function sendInvalid(response: ServerResponse, error: string, fields: readonly unknown[]): void {
  const headers = {};
  void sendReply(response, 400, headers, wireBody({ error, fields }, undefined, headers));
}

/** In seconds: what the target has asked for, if anything. */
function retryAfterOf({ retryAfterMs }: Outage): number {
  return retryAfterMs > 0 ? Math.ceil(retryAfterMs / 1000) : OUTAGE_RETRY_SECONDS;
}

export interface FailureReply {
  readonly status: number;
  readonly text: string;
  /** Present when the request is not valid. */
  readonly fields?: readonly unknown[];
  readonly headers?: Readonly<Record<string, number>>;
}

/** The caller is told what is its own fault; for the rest it gets the id under which the log has the cause. */
export function describeFailure(x: Exchange, bodyIsCallers: boolean, muted: boolean): FailureReply {
  const error = x.exception;
  const classes = classesOf(error);
  if (isValidationError(error)) {
    // A rule's text may hold a secret, and what a back end answered is not the caller's to mend.
    if (classes.includes("PredicateValidationException"))
      return { status: 400, text: `The request is not valid (exchange ${x.id}).`, fields: error.fields };
    if (bodyIsCallers || x.headers.sourceOf("CamelHttpResponseCode") !== Source.backEnd)
      return { status: 400, text: error.message, fields: error.fields };
  }
  if (bodyIsCallers && UNREADABLE_BODY.some((name) => classes.includes(name)))
    return { status: 400, text: messageOf(error), fields: [] };
  if (bodyIsCallers && isTooLargeToHold(error)) return { status: 413, text: messageOf(error) };
  if (isOutage(error)) {
    const headers = { "Retry-After": retryAfterOf(error) };
    return { status: 503, text: `Service Unavailable (exchange ${x.id})`, headers };
  }
  const [status, text] = classes.map((name) => STATUS_BY_CLASS.get(name)).find(Boolean) ?? [
    500,
    "Internal Server Error",
  ];
  return { status, text: `${muted ? text : messageOf(error)} (exchange ${x.id})` };
}

export function sendFailure(response: ServerResponse, x: Exchange, bodyIsCallers: boolean, muted: boolean): void {
  const { status, text, fields, headers } = describeFailure(x, bodyIsCallers, muted);
  if (fields) sendInvalid(response, text, fields);
  else replyText(response, status, text, headers);
}
