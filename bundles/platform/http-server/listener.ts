import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { Server as SecureServer } from "node:https";
import { createServer as createAcceptor, type AddressInfo, type Server as Acceptor, type Socket } from "node:net";
import { isDeepStrictEqual } from "node:util";
import { Problem, type Logger } from "caravanserai";
import { clock, connectionCap, messageOf } from "caravanserai/internal";
import type { HttpCall, MountSpec } from "./api.ts";
import { Dispatcher } from "./dispatcher.ts";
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

async function serverFor(tls: TlsMaterial | undefined): Promise<Server | SecureServer> {
  if (!tls) return createServer();
  const settings = { ...tls, requestCert: tls.ca !== undefined, handshakeTimeout: HANDSHAKE_MS };
  return (await import("node:https")).createServer(settings);
}

/** Connections are accepted unread, since one may be meant for a worker. */
export async function acceptorFor(
  { host, port, at }: Pick<MountSpec, "host" | "port" | "at">,
  log: Logger,
): Promise<Acceptor> {
  const acceptor = createAcceptor({ pauseOnConnect: true, noDelay: true });
  try {
    await once(acceptor.listen({ host: bindAddress(host), port, backlog: BACKLOG }), "listening");
  } catch (error) {
    const hint =
      LISTEN_HINTS[(error as NodeJS.ErrnoException).code ?? ""] ??
      "Name an address of this machine, or 0.0.0.0 for all of them.";
    const message = `Cannot listen on ${host}:${port}: ${messageOf(error)}.`;
    throw new Problem("HTTP_LISTEN", { at, message, hint, cause: error });
  }
  return acceptor.on("error", (error) =>
    log.error(error, "The listener on %s:%d failed to accept a connection", host, port),
  );
}

/** One port: it speaks HTTP on the connections that it accepts, or in a worker, on those that it is given. */
export class Listener {
  readonly address: string;
  readonly wantedPort: number;
  readonly port: number;
  readonly dispatcher = new Dispatcher();
  /** Returns true for a new connection that it takes elsewhere. */
  divert: ((socket: Socket) => boolean) | undefined;
  readonly #server: Server | SecureServer;
  readonly #acceptor: Acceptor | undefined;
  readonly #adopted = new Set<Socket>();
  readonly #idle = new IdleConnections();
  readonly #stopMakingRoom = connectionCap.makeRoomBy(() => this.#idle.closeOne());
  #tls: TlsMaterial | undefined;
  #closing = false;

  private constructor(spec: MountSpec, server: Server | SecureServer, port: number, acceptor?: Acceptor) {
    this.address = bindAddress(spec.host);
    this.wantedPort = spec.port;
    this.port = port;
    this.#server = server;
    this.#acceptor = acceptor;
    this.#tls = spec.tls;
    const receiver = (expectsContinue: boolean) => (request: IncomingMessage, response: ServerResponse) => {
      this.#idle.used(request, response);
      this.dispatcher.receive(request, response, expectsContinue);
    };
    server.keepAliveTimeout = 0;
    server.on(spec.tls ? "secureConnection" : "connection", (socket: Socket) => this.#idle.opened(socket));
    server.on("request", receiver(false));
    server.on("checkContinue", receiver(true));
    // Node begins to time slow senders, and to keep its list of connections, at this event.
    server.emit("listening");
    acceptor?.on("connection", (socket) => {
      noteAcceptedConnection();
      if (!this.divert?.(socket)) this.adopt(socket);
    });
  }

  static async open(spec: MountSpec, log: Logger): Promise<Listener> {
    const server = await serverFor(spec.tls);
    const acceptor = await acceptorFor(spec, log);
    return new Listener(spec, server, (acceptor.address() as AddressInfo).port, acceptor);
  }

  /** For a port that the main process listens on. */
  static async borrow(spec: MountSpec, port: number): Promise<Listener> {
    return new Listener(spec, await serverFor(spec.tls), port);
  }

  get origin(): string {
    return `${this.#tls ? "https" : "http"}://${this.address.includes(":") ? `[${this.address}]` : this.address}:${this.port}`;
  }

  get isSecure(): boolean {
    return this.#tls !== undefined;
  }

  /** Serves a paused connection. `read` is what another process has read from it. */
  adopt(socket: Socket, read?: Buffer): void {
    if (this.#closing || !connectionCap.admit(socket)) {
      socket.destroy();
      return;
    }
    this.#adopted.add(socket.once("close", () => this.#adopted.delete(socket)));
    socket.allowHalfOpen = !this.isSecure;
    this.#server.emit("connection", socket);
    if (read) socket.emit("data", read);
    socket.resume();
  }

  /** Each with its newest reply, unless that was sent a while ago. */
  connections(): [Socket, ServerResponse | undefined][] {
    return this.#idle.list();
  }

  isIdle(socket: Socket): boolean {
    const response = this.#idle.newestReplyOn(socket);
    return !response || (response.writableFinished && response.req.complete);
  }

  hasLaterRequest({ request, response }: HttpCall): boolean {
    return this.#idle.newestReplyOn(request.socket) !== response;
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
    const deadline = clock.monotonic() + CLOSE_GRACE_MS;
    // A worker gives its connections back instead, unless TLS ties them to it.
    const endsConnections = this.#acceptor !== undefined || this.isSecure;
    this.#closing = true;
    this.#acceptor?.close();
    this.#idle.stop();
    this.#stopMakingRoom();
    this.dispatcher.turnAway();
    while (this.#adopted.size > 0 && clock.monotonic() < deadline) {
      if (endsConnections) this.#server.closeIdleConnections();
      await clock.sleep(CLOSE_SWEEP_MS);
    }
    this.#server.close().closeAllConnections();
    for (const socket of this.#adopted) socket.destroy();
  }
}
