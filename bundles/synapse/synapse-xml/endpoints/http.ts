import type { Processor, RunningSite } from "caravanserai/camel-core";
import {
  callFailure,
  clientFor,
  contentTypeOf,
  encodeLoosely,
  joinPaths,
  outgoingHeaders,
  pendingOutage,
  Source,
  statusFailure,
  takeBody,
  takeHeaders,
  wireBody,
  type HeaderKind,
  type HttpCallFailure,
  type HttpReply,
  type HttpRequest,
  type Target,
} from "caravanserai/camel-http";
import type { Exchange } from "caravanserai/routes";
import { bodyOf, isSoap } from "caravanserai/soap";
import { isOutage, toText } from "caravanserai/values";
import { SynapseTransport } from "../flow/http-source.ts";
import { claimHeader } from "../message/credentials.ts";
import { envelopeOf, formatOf, writtenContentType } from "../message/envelope.ts";
import { xmlToForm } from "../message/json-xml.ts";
import { axis2, BACK_END_STATUS, isSet, REWRITTEN } from "../message/state.ts";
import { becomeReply, DELIVERY, ErrorCode, REFUSAL, withCode, type Delivery } from "./delivery.ts";
import type { HealthRules } from "./health.ts";

const CONNECT_TIMEOUT_MS = 10_000;
const MAX_REPLY = 256 * 1024 * 1024;
const NOT_TAKEN = new Set(["date", "server"]);
const CODES = { unreachable: ErrorCode.cannotConnect, timeout: ErrorCode.timedOut, broken: ErrorCode.connectionClosed };

export interface HttpEndpoint {
  readonly target: (x: Exchange) => Target;
  /** The message chooses the host. */
  readonly computed: boolean;
  readonly method: string | undefined;
  /** The rest of the caller's path and its query are added. */
  readonly appendsPostfix: boolean;
  /** The payload goes as the query of a GET. */
  readonly asQuery: boolean;
  readonly timeout: number;
  readonly computedTimeout: HealthRules["computedTimeout"];
  readonly authorization: string | undefined;
  /** Gives the message that is sent: a copy if its form has to change. */
  readonly shape: (x: Exchange) => Exchange;
}

const leavesBridging = (_kind: HeaderKind, source: string | undefined): boolean =>
  source !== Source.backEnd && source !== Source.private;
const leavesCalling = (kind: HeaderKind, source: string | undefined): boolean =>
  source === undefined || (source === Source.caller && kind === "plain");
const bridgedSource = (kind: HeaderKind, name: string): string | undefined =>
  kind === "connection" || NOT_TAKEN.has(name) ? undefined : Source.backEnd;
const calledSource = (kind: HeaderKind, name: string): string | undefined =>
  kind === "credential" ? Source.private : bridgedSource(kind, name);

function postfixOf(x: Exchange, endpoint: HttpEndpoint, soap: boolean): string {
  if (!endpoint.asQuery) return endpoint.appendsPostfix && !soap ? toText(axis2.get(x, "REST_URL_POSTFIX")) : "";
  const [payload] = bodyOf(envelopeOf(x)).elements;
  return payload ? `${payload.name}?${xmlToForm(payload)}` : toText(axis2.get(x, "REST_URL_POSTFIX"));
}

function requestOf(original: Exchange, endpoint: HttpEndpoint, { bridging, oneWay, search }: Delivery): HttpRequest {
  const x = endpoint.shape(original);
  const { origin, path, query } = endpoint.target(x);
  const callersMethod = toText(axis2.get(x, "HTTP_METHOD") ?? "POST").toUpperCase();
  // SOAP is always posted, and to the address itself. The body is looked at only where that makes a difference.
  const soap = (callersMethod !== "POST" || Boolean(axis2.get(x, "REST_URL_POSTFIX"))) && isSoap(formatOf(x));
  const postfix = postfixOf(x, endpoint, soap);
  const mark = postfix.indexOf("?");
  const fullPath = joinPaths(path, mark < 0 ? postfix : postfix.slice(0, mark));
  const fullQuery = mark < 0 ? query : [query, encodeLoosely(postfix.slice(mark + 1))].filter(Boolean).join("&");
  const method = endpoint.asQuery ? "GET" : (endpoint.method ?? (soap ? "POST" : callersMethod));
  let ownCredentials = false;
  const headers = outgoingHeaders(x.headers, (kind, source, name) => {
    if (!(bridging ? leavesBridging : leavesCalling)(kind, source)) return false;
    if (kind !== "credential") return true;
    if (endpoint.authorization && name.toLowerCase() === "authorization") return false;
    if (source === undefined && !claimHeader(x, name, search?.group ?? origin.name)) return false;
    ownCredentials = !endpoint.authorization;
    return true;
  });
  if (endpoint.authorization) headers.authorization = endpoint.authorization;
  const bodiless = method === "GET" || method === "HEAD" || isSet(axis2.get(x, "NO_ENTITY_BODY"));
  const body = bodiless ? undefined : wireBody(x.body, writtenContentType(x) ?? contentTypeOf(x.headers), headers);
  if (x !== original && !oneWay) REWRITTEN.set(original, true);
  return {
    origin,
    method,
    path: fullQuery === "" ? fullPath : `${fullPath}?${fullQuery}`,
    headers,
    body,
    computed: endpoint.computed,
    ownCredentials,
    responseTimeout: endpoint.computedTimeout?.(x),
  };
}

/** camel-http says which class a failure is of. Synapse's code for it steers groups and suspension. */
async function codedFailure(error: unknown, x: Exchange): Promise<unknown> {
  const failure = await callFailure(error, x);
  return failure === error ? error : withCode(failure as Error, CODES[(error as HttpCallFailure).kind]);
}

function codedRefusal(failure: Error): Error {
  return isOutage(failure) ? withCode(failure, ErrorCode.cannotConnect) : failure;
}

function takeReply(x: Exchange, reply: HttpReply, bridging: boolean): void {
  const traceparent = x.headers.get("traceparent");
  const tracestate = x.headers.get("tracestate");
  x.headers.clear();
  takeHeaders(reply, x.headers, bridging ? bridgedSource : calledSource);
  if (traceparent !== undefined) x.headers.setFrom(Source.caller, "traceparent", traceparent);
  if (tracestate !== undefined) x.headers.setFrom(Source.caller, "tracestate", tracestate);
  takeBody(x, reply.body, reply.headers["content-type"]);
  becomeReply(x);
  BACK_END_STATUS.set(x, reply.status);
}

export function httpSender(endpoint: HttpEndpoint, site: RunningSite): Processor {
  const tls = site.ctx.services.get(SynapseTransport)?.backEndTls;
  const client = clientFor(site.ctx, {
    connectTimeout: Math.min(CONNECT_TIMEOUT_MS, endpoint.timeout),
    responseTimeout: endpoint.timeout,
    maxResponseSize: MAX_REPLY,
    tls,
  });
  return async (x) => {
    const delivery = DELIVERY.get(x)!;
    const request = requestOf(x, endpoint, delivery);
    const waiting = pendingOutage(request, x);
    if (waiting) throw codedRefusal(waiting);
    let reply: HttpReply;
    try {
      reply = await client.send(request, x);
    } catch (error) {
      throw await codedFailure(error, x);
    }
    const isRefused = reply.status >= 300 && !delivery.accepts?.has(reply.status);
    const refusal = isRefused ? (): Error => codedRefusal(statusFailure(request, reply)) : undefined;
    if (refusal && delivery.needsSuccess) throw refusal();
    if (delivery.oneWay) return;
    takeReply(x, reply, delivery.bridging);
    REFUSAL.set(x, refusal);
  };
}
