import { javaError, Outage, toText, type Processor, type RunningSite } from "caravanserai/camel-core";
import {
  clientFor,
  contentTypeOf,
  encodeLoosely,
  joinPaths,
  outgoingHeaders,
  Source,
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
import { SynapseTransport } from "../flow/http-source.ts";
import { bodyOf, envelopeOf, formatOf, isSoap } from "../message/envelope.ts";
import { xmlToForm } from "../message/json-xml.ts";
import { axis2, BACK_END_STATUS, isSet, REWRITTEN } from "../message/state.ts";
import { becomeReply, DELIVERY, ErrorCode, refusal, withCode, type Delivery } from "./delivery.ts";
import type { HealthRules } from "./health.ts";

const CONNECT_TIMEOUT_MS = 10_000;
const MAX_REPLY = 256 * 1024 * 1024;
const NOT_TAKEN = new Set(["date", "server"]);

export interface HttpEndpoint {
  readonly target: (x: Exchange) => Target;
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

function requestOf(original: Exchange, endpoint: HttpEndpoint, { bridging, oneWay }: Delivery): HttpRequest {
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
  const headers = outgoingHeaders(x.headers, bridging ? leavesBridging : leavesCalling);
  if (endpoint.authorization) headers.authorization = endpoint.authorization;
  const bodiless = method === "GET" || method === "HEAD" || isSet(axis2.get(x, "NO_ENTITY_BODY"));
  const body = bodiless
    ? undefined
    : wireBody(x.body, (axis2.get(x, "ContentType") as string | undefined) ?? contentTypeOf(x.headers), headers);
  if (x !== original && !oneWay) REWRITTEN.set(original, true);
  return {
    origin,
    method,
    path: fullQuery === "" ? fullPath : `${fullPath}?${fullQuery}`,
    headers,
    body,
    responseTimeout: endpoint.computedTimeout?.(x),
  };
}

/** A connection that breaks is how a back end behind a port forwarder looks while it is down. */
function asFailure(error: unknown, { origin }: HttpRequest): unknown {
  const { name, kind, message, cause } = error as HttpCallFailure;
  if (name !== "HttpCallFailure") return error;
  if (kind === "timeout") return withCode(javaError("java.net.SocketTimeoutException", message), ErrorCode.timedOut);
  if ((cause as Error | undefined)?.name === "HttpRefusal") return error;
  return withCode(
    new Outage(`The back end at ${origin.name}`, cause),
    kind === "unreachable" ? ErrorCode.cannotConnect : ErrorCode.connectionClosed,
  );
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
    let reply: HttpReply;
    try {
      reply = await client.send(request);
    } catch (error) {
      throw asFailure(error, request);
    }
    if (delivery.needsSuccess && reply.status >= 300)
      throw refusal(`The back end at ${request.origin.name}`, reply.status);
    if (!delivery.oneWay) takeReply(x, reply, delivery.bridging);
  };
}
