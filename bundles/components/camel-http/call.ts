// What goes into the client, and what comes out.
import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";
import { decodeEscapes } from "caravanserai/internal";
import type { LazyBody } from "caravanserai/values";
import type { WireBody } from "./bodies.ts";

const SAFE_METHODS = new Set(["GET", "HEAD", "OPTIONS", "TRACE"]);

/** A safe method changes nothing at the server, so nothing is lost or doubled if it is sent again (RFC 9110, 9.2.1). */
export function isSafe(method: string): boolean {
  return SAFE_METHODS.has(method);
}

export function isIdempotent(method: string): boolean {
  return isSafe(method) || method === "PUT" || method === "DELETE";
}

export interface Origin {
  readonly secure: boolean;
  readonly hostname: string;
  readonly port: number;
  /** As in `https://host:port`. */
  readonly name: string;
}

export function originOf(url: URL): Origin {
  const secure = url.protocol === "https:";
  return {
    secure,
    hostname: url.hostname.replaceAll(/^\[|\]$/g, ""),
    port: Number(url.port) || (secure ? 443 : 80),
    name: url.origin,
  };
}

export interface HttpRequest {
  readonly origin: Origin;
  readonly method: string;
  /** With the query. */
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
  readonly body: WireBody | undefined;
  /** In place of the client's. */
  readonly responseTimeout?: number | undefined;
  /** The reply is ready as soon as its head has come, and its body can be read once. */
  readonly streamsReply?: boolean;
  /** The message chose the origin, so other messages may not need it. */
  readonly computed?: boolean;
  /** Its credentials come from the message, so a 401 says nothing about other messages. */
  readonly ownCredentials?: boolean;
  /** The endpoint's OAuth2 token is to be added when it is sent. */
  readonly takesToken?: boolean;
}

export interface HttpReply {
  readonly status: number;
  readonly statusText: string;
  readonly headers: IncomingHttpHeaders;
  /** Names and values in turn, with the names as the server wrote them. */
  readonly rawHeaders: readonly string[];
  /** Uncompressed. It is lazy if it is on disk or still arriving, or if it came damaged and fails when it is read. */
  readonly body: Buffer | LazyBody | undefined;
  /** A header that is otherwise dropped, but here still describes the content: the length of a HEAD, or an encoding. */
  readonly keeps?: "content-length" | "content-encoding" | undefined;
}

/** `unreachable` means that nothing of the request was sent. */
export type FailureKind = "unreachable" | "timeout" | "broken";

export class HttpCallFailure extends Error {
  override readonly name = "HttpCallFailure";
  readonly kind: FailureKind;
  readonly request: HttpRequest;
  /** Resolves if the server is well. It repeats nothing of the request. */
  readonly probe: () => Promise<void>;

  constructor(kind: FailureKind, message: string, details: FailureDetails) {
    super(message, { cause: details.cause });
    this.kind = kind;
    this.request = details.request;
    this.probe = details.probe;
  }
}

interface FailureDetails {
  readonly request: HttpRequest;
  readonly probe: () => Promise<void>;
  readonly cause?: unknown;
}

export function basicAuthorization(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
}

/** The credentials in `http://user:password@host`. */
export function authorizationIn({ username, password }: URL): string | undefined {
  return username ? basicAuthorization(decodeEscapes(username), decodeEscapes(password)) : undefined;
}
