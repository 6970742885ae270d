import {
  Agent,
  request as plainRequest,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type OutgoingHttpHeaders,
} from "node:http";
import type { TLSSocket } from "node:tls";
import { messageOf } from "caravanserai/internal";
import { isLazyBody } from "caravanserai/camel-core";
import { ownCalls, readBody, type TlsMaterial } from "caravanserai/http-server";
import type { WireBody } from "./bodies.ts";

/** Below the 5 s after which common servers close an idle connection. */
const POOL = { keepAlive: true, timeout: 4000 };
const IDEMPOTENT = new Set(["GET", "HEAD", "PUT", "DELETE", "OPTIONS"]);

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
  readonly responseTimeout?: number;
}

export interface HttpReply {
  readonly status: number;
  readonly statusText: string;
  readonly headers: IncomingHttpHeaders;
  /** Names and values in turn, with the names as the server wrote them. */
  readonly rawHeaders: readonly string[];
  /** Uncompressed. */
  readonly body: Buffer | undefined;
}

/** `unreachable` means that nothing of the request was sent. */
export class HttpCallFailure extends Error {
  override readonly name = "HttpCallFailure";
  readonly kind: "unreachable" | "timeout" | "broken";

  constructor(kind: HttpCallFailure["kind"], message: string, cause?: unknown) {
    super(message, { cause });
    this.kind = kind;
  }
}

export interface ClientSettings {
  readonly connectTimeout: number;
  /** For the whole reply; 0 waits for ever. */
  readonly responseTimeout: number;
  readonly maxResponseSize: number;
  readonly tls?: TlsMaterial;
  /** Whether the sender's bundle is being drained. Each client has a function of its own. */
  readonly draining: () => boolean;
}

interface Transport {
  readonly agent: Agent;
  readonly request: typeof plainRequest;
}

const plain: Transport = { agent: new Agent(POOL), request: plainRequest };

/** Closes the plain connections, which all clients share. */
export function closeSharedConnections(): void {
  plain.agent.destroy();
}

/** Sends requests over kept-alive connections, and reads each reply whole. */
export class HttpClient {
  readonly #settings: ClientSettings;
  #secure: Promise<Transport> | undefined;

  constructor(settings: ClientSettings) {
    this.#settings = settings;
  }

  /** Rejects with an `HttpCallFailure`. Any status is a reply. */
  send(request: HttpRequest): Promise<HttpReply> {
    if (!request.origin.secure) return this.#send(plain, request);
    this.#secure ??= import("node:https").then((https) => ({
      agent: new https.Agent({ ...POOL, ...this.#settings.tls }),
      request: https.request,
    }));
    return this.#secure.then((transport) => this.#send(transport, request));
  }

  /** Abandons the calls that are under way. */
  async close(): Promise<void> {
    for (const { call, draining } of ownCalls)
      if (draining === this.#settings.draining) call.destroy(new Error("the sender has stopped"));
    (await this.#secure)?.agent.destroy();
  }

  #send(transport: Transport, request: HttpRequest): Promise<HttpReply> {
    const { connectTimeout, maxResponseSize, draining } = this.#settings;
    const { origin, method, path, headers, body, responseTimeout = this.#settings.responseTimeout } = request;
    return new Promise((resolve, reject) => {
      const call = transport.request({
        agent: transport.agent,
        hostname: origin.hostname,
        port: origin.port,
        method,
        path,
        headers,
      });
      const forget = ownCalls.add({ call, draining });
      let connected = call.reusedSocket;
      let reply: IncomingMessage | undefined;
      let timer: NodeJS.Timeout | undefined;
      const end = (): boolean => {
        clearTimeout(timer);
        return forget();
      };
      const fail = (kind: HttpCallFailure["kind"], message: string, cause?: unknown): void => {
        if (!end()) return;
        call.destroy();
        reject(new HttpCallFailure(kind, message, cause));
      };
      const awaitReply = (): void => {
        connected = true;
        clearTimeout(timer);
        if (responseTimeout > 0)
          timer = setTimeout(
            () => fail("timeout", `${origin.name} did not answer within ${responseTimeout} ms.`),
            responseTimeout,
          );
      };
      const broken = (error: NodeJS.ErrnoException): void => {
        // The server may close a pooled connection just as it is picked up again.
        const stale = call.reusedSocket && !reply && error.code === "ECONNRESET" && IDEMPOTENT.has(method);
        if (stale && end()) resolve(this.#send(transport, request));
        else if (connected) fail("broken", `The call to ${origin.name} broke off: ${messageOf(error)}`, error);
        else fail("unreachable", `Cannot reach ${origin.name}: ${messageOf(error)}`, error);
      };
      if (connected) awaitReply();
      else {
        if (connectTimeout > 0)
          timer = setTimeout(() => broken(new Error(`no connection within ${connectTimeout} ms`)), connectTimeout);
        call.once("socket", (socket) =>
          socket.connecting
            ? socket.once((socket as TLSSocket).encrypted ? "secureConnect" : "connect", awaitReply)
            : awaitReply(),
        );
      }
      call.on("error", (error) => reply?.complete === true || broken(error));
      call.on("response", (message) => {
        reply = message;
        readBody(
          message,
          maxResponseSize,
          (bytes) => {
            end();
            resolve({
              status: message.statusCode!,
              statusText: message.statusMessage ?? "",
              headers: message.headers,
              rawHeaders: message.rawHeaders,
              body: bytes,
            });
          },
          broken,
        );
      });
      if (!isLazyBody(body)) {
        call.end(body);
        return;
      }
      const content = body
        .stream()
        .on("error", (error) => fail("broken", `Cannot read ${body.label}: ${messageOf(error)}`, error));
      content.pipe(call.on("close", () => content.destroy()));
    });
  }
}
