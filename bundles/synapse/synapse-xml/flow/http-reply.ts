import type { ServerResponse } from "node:http";
import type { Outcome } from "caravanserai/camel-core";
import { contentTypeOf, describeHead, outgoingHeaders, sendReply, Source, wireBody } from "caravanserai/camel-http";
import { replyText } from "caravanserai/http-server";
import type { Exchange } from "caravanserai/routes";
import { faultElement, newEnvelope, soapCode } from "caravanserai/soap";
import { classesOf, isOutage, isValidationError } from "caravanserai/values";
import { ErrorCode } from "../endpoints/delivery.ts";
import { claimHeader } from "../message/credentials.ts";
import { setBody, writtenContentType } from "../message/envelope.ts";
import { axis2, BACK_END_STATUS, CALL, FAULT, isSet } from "../message/state.ts";
import { errorCodeOf, FLOW, soapVersionOf } from "./flow.ts";

/** A caller who has its own body echoed does not get to have it run as a page. */
const ACTIVE_TYPE = /html|svg|multipart/i;

function leaves(x: Exchange, source: string | undefined, name: string): boolean {
  return name !== "SOAPAction" && (source === undefined ? claimHeader(x, name, undefined) : source === Source.backEnd);
}

export function statusOf(x: Exchange, hasBody: boolean): number {
  const written = axis2.get(x, "HTTP_SC");
  if (written === undefined) {
    const status = FAULT.get(x) ? 500 : (BACK_END_STATUS.get(x) ?? 200);
    return status === 204 && hasBody ? 200 : status;
  }
  if (!/^[2-5]\d\d$/.test(String(written)))
    throw new Error(`HTTP_SC must be a status from 200 to 599, not "${written}".`);
  return Number(written);
}

export function replyOverHttp(x: Exchange): void {
  const { response } = CALL.get(x)!;
  if (response.headersSent) return;
  const content = isSet(axis2.get(x, "NO_ENTITY_BODY")) ? null : x.body;
  const status = statusOf(x, content !== null);
  const headers = outgoingHeaders(x.headers, (_kind, source, name) => leaves(x, source, name));
  describeHead(response, x, headers);
  const type = writtenContentType(x) ?? contentTypeOf(x.headers);
  const harmless =
    x.headers.sourceOf("Content-Type") === Source.caller && ACTIVE_TYPE.test(type ?? "") ? undefined : type;
  const body = status === 204 || status === 304 ? undefined : wireBody(content, harmless, headers);
  const streaming = sendReply(response, status, headers, body);
  if (!streaming) return;
  // Until a large reply is under way, the end of the flow must not answer in its place.
  const release = x.unit.hold(true);
  streaming.then(() => release(), release);
}

function describe({ status, error }: Outcome): [status: number, text: string] {
  if (isValidationError(error)) return [400, error.message];
  const code = errorCodeOf(error);
  if (status === "aborted" || isOutage(error) || code === ErrorCode.connectionClosed)
    return [503, "Service Unavailable"];
  return code === ErrorCode.timedOut || classesOf(error).includes("ExchangeTimedOutException")
    ? [504, "Gateway Timeout"]
    : [500, "Internal Server Error"];
}

/**
 * Answers a caller whom the flow has not answered: 202 if all its work is done or on disk, else an error without the
 * cause.
 */
export function concludeOverHttp(response: ServerResponse, x: Exchange, outcome: Outcome): void {
  if (response.headersSent) return;
  if (outcome.status === "done") {
    void sendReply(response, 202, {}, undefined);
    return;
  }
  const [status, text] = describe(outcome);
  const reason = `${text} (exchange ${x.id})`;
  const flow = FLOW.get(x);
  const format = flow && soapVersionOf(flow);
  const waitMs = isOutage(outcome.error) ? outcome.error.retryAfterMs : 0;
  const headers = waitMs > 0 ? { "Retry-After": Math.ceil(waitMs / 1000) } : {};
  if (!format) return replyText(response, status, reason, headers);
  setBody(
    x,
    newEnvelope(format, [
      faultElement(format, { code: soapCode(status === 400 ? "Sender" : "Receiver"), reason }),
    ]).toString(),
    format,
  );
  void sendReply(response, status, headers, wireBody(x.body, contentTypeOf(x.headers), headers));
}
