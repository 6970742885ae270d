// HTTP spans, by the semantic conventions.
import type { ServerResponse } from "node:http";
import type { TLSSocket } from "node:tls";
import { SpanKind, type Span } from "@opentelemetry/api";
import type { SentRequest, ServedRequest } from "caravanserai/camel-core";
import { markFailed, type SpanDescription } from "./spans.ts";

export type Mask = (text: string) => string;

const KNOWN_METHODS = new Set(["CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE"]);

function methodName(method: string): string {
  return KNOWN_METHODS.has(method) ? method : "HTTP";
}

function methodAttribute(method: string): string {
  return KNOWN_METHODS.has(method) ? method : "_OTHER";
}

/** Any value may be a secret or part of the message, so only the names stay. */
function redacted(query: string): string {
  return query
    .split("&")
    .map((parameter) => `${parameter.slice(0, parameter.indexOf("=") + 1)}REDACTED`)
    .join("&");
}

export function serverSpan({ request, path, query }: ServedRequest, template: string, mask: Mask): SpanDescription {
  const { method = "", socket, headers, httpVersion } = request;
  return {
    name: `${methodName(method)} ${template}`,
    kind: SpanKind.SERVER,
    attributes: {
      "http.request.method": methodAttribute(method),
      "http.request.method_original": KNOWN_METHODS.has(method) ? undefined : method,
      "http.route": template,
      "url.scheme": (socket as TLSSocket).encrypted ? "https" : "http",
      "url.path": path === template ? path : mask(path),
      "url.query": query === "" ? undefined : redacted(query),
      "server.port": socket.localPort,
      "client.address": socket.remoteAddress,
      "network.protocol.version": httpVersion,
      "user_agent.original": headers["user-agent"],
    },
  };
}

/** A caller who has hung up was sent no status, and that is no error. */
export function endServerSpan(span: Span, { headersSent, statusCode }: ServerResponse): void {
  if (headersSent) span.setAttribute("http.response.status_code", statusCode);
  if (headersSent && statusCode >= 500) markFailed(span, String(statusCode));
  span.end();
}

export function clientSpan({ origin, method, path }: SentRequest, mask: Mask): SpanDescription {
  const mark = path.indexOf("?");
  const resource = mark < 0 ? mask(path) : `${mask(path.slice(0, mark))}?${redacted(path.slice(mark + 1))}`;
  return {
    name: methodName(method),
    kind: SpanKind.CLIENT,
    attributes: {
      "http.request.method": methodAttribute(method),
      "http.request.method_original": KNOWN_METHODS.has(method) ? undefined : method,
      "server.address": origin.hostname,
      "server.port": origin.port,
      "url.full": origin.name + resource,
    },
  };
}

export function noteReply(span: Span, status: number): void {
  span.setAttribute("http.response.status_code", status);
  if (status >= 400) markFailed(span, String(status));
}
