import { Bag, clock } from "caravanserai/internal";
import { tracing } from "caravanserai/camel-core";
import { ownCalls } from "caravanserai/http-server";
import type { Exchange } from "caravanserai/routes";
import { Attempt, whenConnected, type Limits } from "./attempt.ts";
import { isReadableOnce } from "./bodies.ts";
import { HttpCallFailure, isIdempotent, type FailureKind, type HttpReply, type HttpRequest } from "./call.ts";
import { hostAt, type Host } from "./hosts.ts";
import { Transport, type TransportSettings } from "./transport.ts";

const LONGEST_PROBE_MS = 5000;
/** What a gateway answers for a server that is down. */
const GATEWAY_FAILURES = new Set([502, 503, 504]);

export interface ClientSettings extends Limits, TransportSettings {
  /** Whether the sender's bundle is being drained. */
  readonly draining: () => boolean;
}

/** Sends requests over kept-alive connections. */
export class HttpClient {
  readonly #settings: ClientSettings;
  readonly #transport: Transport;
  readonly #underWay = new Bag<{ abort(reason: unknown): void }>();

  constructor(settings: ClientSettings) {
    this.#settings = settings;
    this.#transport = new Transport(settings);
  }

  /**
   * Any status is a reply. A failure of the server or the network is an `HttpCallFailure`. With the exchange that it is
   * sent for, the call is cancelled when that is aborted, and a large reply goes to disk.
   */
  send(request: HttpRequest, x?: Exchange): Promise<HttpReply> {
    if (x && tracing.tracer) return tracing.tracer.call(x, request, (traced) => this.#send(traced, x));
    return this.#send(request, x);
  }

  /** Abandons the calls that are under way. */
  close(): void {
    for (const call of this.#underWay) call.abort(new Error("The HTTP call is cancelled: its sender has stopped."));
    this.#transport.close();
  }

  #send(request: HttpRequest, x: Exchange | undefined): Promise<HttpReply> {
    const host = hostAt(request.origin.name);
    const { settling } = host;
    if (!settling || isIdempotent(request.method)) return this.#attempt(request, host, x);
    return settling.then(() => this.#attempt(request, host, x));
  }

  #attempt(request: HttpRequest, host: Host, x: Exchange | undefined): Promise<HttpReply> {
    return new Promise((resolve, reject) => {
      if (x?.unit.aborted) x.signal.throwIfAborted();
      const call = this.#transport.open(request);
      const attempt = new Attempt(call, request, this.#settings, x);
      const forgetOwn = ownCalls.add({ call, draining: this.#settings.draining });
      const forgetAttempt = this.#underWay.add(attempt);
      const stopListening = x?.unit.onAbort((reason) => attempt.abort(reason));
      const ended = (): void => {
        stopListening?.();
        forgetOwn();
        forgetAttempt();
      };
      attempt.start({
        replied(reply) {
          ended();
          if (reply.status < 300) host.accepted++;
          if (call.socket) host.watch(call.socket);
          resolve(reply);
        },
        failed: (kind, message, cause, stale) => {
          ended();
          // The server may close a pooled connection just as it is picked up again.
          const repeats = stale && isIdempotent(request.method) && !isReadableOnce(request.body);
          if (repeats) resolve(this.#attempt(request, host, x));
          else reject(new HttpCallFailure(kind, message, { request, cause, probe: () => this.#probe(request, kind) }));
        },
        rejected(error) {
          ended();
          reject(error);
        },
      });
    });
  }

  /**
   * A server that could not be reached is well once it takes a connection. One that took the call and gave no answer
   * must answer `OPTIONS *`, which touches no resource: a port forwarder takes connections for a server that is down.
   */
  #probe({ origin, responseTimeout = this.#settings.responseTimeout }: HttpRequest, kind: FailureKind): Promise<void> {
    const patience = kind === "unreachable" ? this.#settings.connectTimeout : responseTimeout;
    const headers = { Connection: "close" };
    return new Promise((resolve, reject) => {
      const call = this.#transport.open({ origin, method: "OPTIONS", path: "*", headers, body: undefined });
      const end = (error?: unknown): void => {
        if (!forget()) return;
        timer.cancel();
        call.destroy();
        if (error === undefined) resolve();
        else reject(error);
      };
      const forget = this.#underWay.add({ abort: end });
      const waitMs = Math.min(patience || LONGEST_PROBE_MS, LONGEST_PROBE_MS);
      const timer = clock.after(waitMs, () => end(new Error(`no answer within ${waitMs} ms`)));
      call.on("error", end);
      if (kind === "unreachable") return whenConnected(call, end);
      call.on("response", ({ statusCode }) => {
        end(GATEWAY_FAILURES.has(statusCode!) ? new Error(`it answers ${statusCode}`) : undefined);
      });
      call.end();
    });
  }
}
