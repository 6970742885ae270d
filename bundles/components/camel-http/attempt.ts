import type { ClientRequest, IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { TLSSocket } from "node:tls";
import { clock, isPermanent, messageOf, type Timer } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { isLazyBody } from "caravanserai/values";
import { isSafe, type FailureKind, type HttpReply, type HttpRequest } from "./call.ts";
import { damagedBody, liveBody, readReplyBody, staysEncoded } from "./reply-body.ts";

const STATUS_LINE = /^HTTP\/1\.\d ([2-5]\d\d) ?([^\r\n]*)/;

type Head = Omit<HttpReply, "body">;

export interface Limits {
  readonly connectTimeout: number;
  /** For the whole reply; 0 waits for ever. */
  readonly responseTimeout: number;
  readonly maxResponseSize: number;
}

/** Exactly one of these is called. */
export interface Ending {
  replied(reply: HttpReply): void;
  /** `stale` says that a connection from the pool was found closed. */
  failed(kind: FailureKind, message: string, cause: unknown, stale: boolean): void;
  /** For what is no fault of the server or the network. */
  rejected(error: unknown): void;
}

export function whenConnected(call: ClientRequest, action: () => void): void {
  call.once("socket", (socket: Socket) => {
    if (socket.connecting) socket.once((socket as TLSSocket).encrypted ? "secureConnect" : "connect", action);
    else action();
  });
}

/** A head that the parser has refused still tells what the server did. */
function headOfMalformed(error: unknown): Head | undefined {
  const packet = (Object(error) as { rawPacket?: Buffer }).rawPacket?.toString("latin1", 0, 256);
  const [, status, statusText = ""] = STATUS_LINE.exec(packet ?? "") ?? [];
  return status === undefined ? undefined : { status: Number(status), statusText, headers: {}, rawHeaders: [] };
}

/** One request on one connection, from its first byte to the end of its reply. */
export class Attempt {
  readonly #call: ClientRequest;
  readonly #request: HttpRequest;
  readonly #limits: Limits;
  readonly #x: Exchange | undefined;
  #ending: Ending | undefined;
  #connected = false;
  #timer: Timer | undefined;
  #message: IncomingMessage | undefined;

  constructor(call: ClientRequest, request: HttpRequest, limits: Limits, x: Exchange | undefined) {
    this.#call = call;
    this.#request = request;
    this.#limits = limits;
    this.#x = x;
  }

  start(ending: Ending): void {
    const call = this.#call;
    this.#ending = ending;
    if (call.reusedSocket) this.#awaitReply();
    else this.#awaitConnection();
    call.on("error", (error) => {
      // What follows a complete reply on its connection does not spoil it.
      if (!this.#message?.complete) this.#broken(error);
    });
    call.on("response", (message) => this.#receive(message));
    this.#sendBody();
  }

  abort(reason: unknown): void {
    this.#end()?.rejected(reason);
    this.#call.destroy();
  }

  #end(): Ending | undefined {
    const ending = this.#ending;
    this.#ending = undefined;
    this.#timer?.cancel();
    return ending;
  }

  #awaitConnection(): void {
    const { connectTimeout } = this.#limits;
    const giveUp = (): void => this.#broken(new Error(`no connection within ${connectTimeout} ms`));
    if (connectTimeout > 0) this.#timer = clock.after(connectTimeout, giveUp);
    whenConnected(this.#call, () => this.#awaitReply());
  }

  #awaitReply(): void {
    const { origin, responseTimeout = this.#limits.responseTimeout } = this.#request;
    const giveUp = (): void => this.#fail("timeout", `${origin.name} did not answer within ${responseTimeout} ms.`);
    this.#connected = true;
    this.#timer?.cancel();
    if (responseTimeout > 0 && this.#ending) this.#timer = clock.after(responseTimeout, giveUp);
  }

  #sendBody(): void {
    const { body } = this.#request;
    if (!isLazyBody(body)) {
      this.#call.end(body);
      return;
    }
    try {
      const content = body.stream().on("error", (error) => this.abort(error));
      content.pipe(this.#call.on("close", () => content.destroy()));
    } catch (error) {
      this.abort(error);
    }
  }

  #receive(message: IncomingMessage): void {
    const { statusCode, headers } = message;
    const { streamsReply, method } = this.#request;
    this.#message = message;
    // A reply that is framed in two ways leaves it open where the next one starts (RFC 9112, 6.3).
    if (headers["transfer-encoding"] !== undefined && headers["content-length"] !== undefined)
      this.#call.shouldKeepAlive = false;
    if (statusCode === 204 && (headers["transfer-encoding"] ?? headers["content-length"] ?? "0") !== "0") {
      // The parser would wait for a body that a 204 never has.
      this.#reply(undefined);
      this.#call.destroy();
    } else if (streamsReply && this.#x && statusCode! < 300 && statusCode !== 204 && method !== "HEAD") {
      message.on("error", () => undefined);
      this.#reply(liveBody(message, this.#label, this.#x));
    } else {
      readReplyBody(message, {
        limit: this.#limits.maxResponseSize,
        x: this.#x,
        done: (body) => this.#reply(body),
        fail: (error) => this.#broken(error),
      });
    }
  }

  get #label(): string {
    return `the reply of ${this.#request.origin.name}`;
  }

  #head(message: IncomingMessage): Head {
    const { statusCode, statusMessage = "", headers, rawHeaders } = message;
    const head = { status: statusCode!, statusText: statusMessage, headers, rawHeaders };
    if (headers["content-encoding"] !== undefined)
      return staysEncoded(message) ? { ...head, keeps: "content-encoding" } : head;
    return this.#request.method === "HEAD" ? { ...head, keeps: "content-length" } : head;
  }

  #reply(body: HttpReply["body"]): void {
    const head = this.#head(this.#message!);
    this.#end()?.replied(Object.assign(head, { body }));
    // A server that refuses a body early need not be sent the rest.
    if (head.status >= 300 && !this.#call.writableFinished) this.#call.destroy();
  }

  #broken(error: unknown): void {
    const { name } = this.#request.origin;
    if (this.#connected) this.#fail("broken", `The call to ${name} broke off: ${messageOf(error)}`, error);
    else this.#fail("unreachable", `Cannot reach ${name}: ${messageOf(error)}`, error);
  }

  #fail(kind: FailureKind, message: string, cause?: unknown): void {
    const ending = this.#end();
    if (!ending) return;
    const head = this.#message ? this.#head(this.#message) : headOfMalformed(cause);
    const { code } = Object(cause) as NodeJS.ErrnoException;
    const stale = this.#call.reusedSocket && !head && (code === "ECONNRESET" || code === "EPIPE");
    this.#call.destroy();
    // Once there is a status, it stands. Only a safe request that wants the content is worth another try.
    const statusStands = head && (head.status >= 300 || !isSafe(this.#request.method));
    if (statusStands) ending.replied({ ...head, body: damagedBody(this.#label, cause ?? message) });
    else if (isPermanent(cause)) ending.rejected(cause);
    else ending.failed(kind, message, cause, stale);
  }
}
