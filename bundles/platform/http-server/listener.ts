import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { Server as SecureServer } from "node:https";
import type { AddressInfo, Socket } from "node:net";
import { isDeepStrictEqual } from "node:util";
import { Problem, type Logger } from "caravanserai";
import { clock, connectionCap, messageOf } from "caravanserai/internal";
import type { MountSpec } from "./api.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { IdleConnections } from "./idle.ts";
import type { TlsMaterial } from "./tls.ts";
import { noteAcceptedConnection } from "./turn.ts";

const CLOSE_GRACE_MS = 3000;
const CLOSE_SWEEP_MS = 20;
const HANDSHAKE_MS = 10_000;
const BACKLOG = 4096;

const LISTEN_HINTS: Readonly<Record<string, string>> = {
  EADDRINUSE: "Another program uses the port. Stop it, or choose another port.",
  EACCES: "Ports below 1024 need privileges. Choose a higher one.",
};

export function bindAddress(host: string): string {
  return host.toLowerCase() === "localhost" ? "127.0.0.1" : host.replaceAll(/^\[|\]$/g, "");
}

/** One listening socket. */
export class Listener {
  readonly address: string;
  readonly wantedPort: number;
  readonly port: number;
  readonly dispatcher: Dispatcher;
  readonly #server: Server | SecureServer;
  readonly #idle = new IdleConnections();
  readonly #stopMakingRoom = connectionCap.makeRoomBy(() => this.#idle.closeOne());
  #tls: TlsMaterial | undefined;

  private constructor(spec: MountSpec, server: Server | SecureServer, dispatcher: Dispatcher) {
    this.address = bindAddress(spec.host);
    this.wantedPort = spec.port;
    this.port = (server.address() as AddressInfo).port;
    this.dispatcher = dispatcher;
    this.#server = server;
    this.#tls = spec.tls;
    const receiver = (expectsContinue: boolean) => (request: IncomingMessage, response: ServerResponse) => {
      this.#idle.used(request, response);
      dispatcher.receive(request, response, expectsContinue);
    };
    connectionCap.guard(server);
    server.on("connection", noteAcceptedConnection);
    server.on(spec.tls ? "secureConnection" : "connection", (socket: Socket) => this.#idle.opened(socket));
    server.on("request", receiver(false));
    server.on("checkContinue", receiver(true));
  }

  static async open(spec: MountSpec, dispatcher: Dispatcher, log: Logger): Promise<Listener> {
    const { host, port, tls, at } = spec;
    const server = tls
      ? (await import("node:https")).createServer({
          ...tls,
          requestCert: tls.ca !== undefined,
          handshakeTimeout: HANDSHAKE_MS,
        })
      : createServer();
    server.keepAliveTimeout = 0;
    try {
      await once(server.listen({ host: bindAddress(host), port, backlog: BACKLOG }), "listening");
    } catch (error) {
      const hint =
        LISTEN_HINTS[(error as NodeJS.ErrnoException).code ?? ""] ??
        "Name an address of this machine, or 0.0.0.0 for all of them.";
      throw new Problem("HTTP_LISTEN", {
        at,
        message: `Cannot listen on ${host}:${port}: ${messageOf(error)}.`,
        hint,
        cause: error,
      });
    }
    server.on("error", (error) => log.error(error, "The listener on %s:%d failed to accept a connection", host, port));
    return new Listener(spec, server, dispatcher);
  }

  get origin(): string {
    return `${this.#tls ? "https" : "http"}://${this.address.includes(":") ? `[${this.address}]` : this.address}:${this.port}`;
  }

  hasTls(tls: TlsMaterial | undefined): boolean {
    return isDeepStrictEqual(this.#tls, tls);
  }

  /** Whether `renew` is enough to go over to this identity: connections accepted so far must still be good. */
  canRenew(tls: TlsMaterial | undefined): tls is TlsMaterial {
    return tls !== undefined && this.#tls !== undefined && isDeepStrictEqual(tls.ca, this.#tls.ca);
  }

  renew(tls: TlsMaterial): void {
    (this.#server as SecureServer).setSecureContext(tls);
    this.#tls = tls;
  }

  /** Frees the port at once, and resolves when the last replies are out. */
  async close(): Promise<void> {
    this.#idle.stop();
    this.#stopMakingRoom();
    this.dispatcher.turnAway();
    const sweep = clock.every(CLOSE_SWEEP_MS, () => this.#server.closeIdleConnections());
    const cutOff = clock.after(CLOSE_GRACE_MS, () => this.#server.closeAllConnections());
    await new Promise((resolve) => this.#server.close(resolve));
    sweep.cancel();
    cutOff.cancel();
  }
}
