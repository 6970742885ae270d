import { once } from "node:events";
import { createServer, type AddressInfo, type Server, type Socket } from "node:net";
import { Problem, type Logger } from "caravanserai";
import { clock, connectionCap, isLoopback, messageOf } from "caravanserai/internal";
import type { TransportConnector } from "caravanserai/activemq-broker";
import type { Admission } from "./admission.ts";
import type { Protocol } from "./api.ts";
import { Client, remoteOf, type ClientHome } from "./client.ts";
import type { Acceptor, Site } from "./acceptor.ts";
import type { Settings } from "./settings.ts";

const PROBE_IDLE_PEERS_AFTER_MS = 60_000;
const BACKLOG = 4096;
const WARNING_GAP_MS = 10_000;

const closedProblem = (): Problem =>
  new Problem("CONNECTOR_CLOSED", { message: "The broker is closing this connector." });

function explainListenError(error: NodeJS.ErrnoException, { host, port }: TransportConnector): string {
  if (error.code === "EADDRINUSE")
    return `Port ${port} is in use by another program. It is tried again every few seconds.`;
  if (error.code === "EACCES") return `This user may not listen on port ${port}.`;
  if (error.code === "EADDRNOTAVAIL" || error.syscall === "getaddrinfo")
    return `${host} is not an address of this machine.`;
  return messageOf(error);
}

/** One address that is listened on. Its settings can change while it stays open. */
export class Connector implements ClientHome, Site {
  readonly clients = new Map<string, Client>();
  readonly address: TransportConnector;
  readonly admission: Admission;
  readonly log: Logger;
  name!: string;
  settings!: Settings;
  /** Why it is not open. */
  blocked: string | undefined;
  #acceptor!: Acceptor;
  #server: Server | undefined;
  #warnedAt = -Infinity;

  constructor(address: TransportConnector, admission: Admission, log: Logger) {
    this.address = address;
    this.admission = admission;
    this.log = log;
  }

  get port(): number {
    return (this.#server?.address() as AddressInfo | null | undefined)?.port ?? this.address.port;
  }

  clientOf(socket: Socket): Client | undefined {
    return this.clients.get(remoteOf(socket));
  }

  /** Clients that are connected keep the limits that they came in with. */
  configure(name: string, settings: Settings, acceptor: Acceptor): void {
    this.name = name;
    this.settings = settings;
    this.#acceptor = acceptor;
    for (const client of this.clients.values()) client.recheck();
  }

  async open(): Promise<void> {
    const { host, port } = this.address;
    if (!this.admission.accounts.exist && !isLoopback(host)) {
      this.blocked = `No account exists, so it will not listen on ${host}, where anyone could get in. Add one with jaas:user-add, or listen on 127.0.0.1.`;
      return this.close();
    }
    if (this.#server) return;
    const options = {
      noDelay: true,
      allowHalfOpen: true,
      keepAlive: true,
      keepAliveInitialDelay: PROBE_IDLE_PEERS_AFTER_MS,
    };
    const server = createServer(options, (socket) => this.#accept(socket));
    try {
      await once(
        server.listen({ host: host === "localhost" ? "127.0.0.1" : host, port, backlog: BACKLOG }),
        "listening",
      );
    } catch (error) {
      server.close();
      this.blocked = explainListenError(error as NodeJS.ErrnoException, this.address);
      return;
    }
    this.#server = server.on("error", (error) =>
      this.log.error(error, 'Connector "%s" could not accept a client', this.name),
    );
    this.blocked = undefined;
    this.log.info('Connector "%s" is listening on %s://%s:%d', this.name, this.address.scheme, host, this.port);
  }

  /** Ends the connections of one protocol now, while its bundle can still say goodbye. */
  dismiss(protocol: Protocol): void {
    for (const client of this.clients.values())
      if (client.protocol === protocol || !client.protocol) client.close(closedProblem());
  }

  async close(): Promise<void> {
    const server = this.#server;
    if (!server) return;
    this.#server = undefined;
    const closed = new Promise((resolve) => server.close(resolve));
    for (const client of [...this.clients.values()]) {
      client.close(closedProblem());
      client.destroy();
    }
    await closed;
    this.log.info('Connector "%s" is closed', this.name);
  }

  #accept(socket: Socket): void {
    socket.on("error", () => socket.destroy());
    if (socket.remoteAddress === undefined) {
      socket.destroy();
      return;
    }
    const { maximumConnections } = this.settings;
    if (this.clients.size >= maximumConnections) {
      return this.#turnAway(socket, `it has its maximumConnections of ${maximumConnections}`);
    }
    if (!connectionCap.admit(socket)) {
      return this.#turnAway(socket, `the container has its maxConnections of ${connectionCap.limit}`);
    }
    const client = new Client(this, socket);
    this.clients.set(client.remote, client);
    socket.on("close", () => {
      if (this.clients.get(client.remote) === client) this.clients.delete(client.remote);
    });
    try {
      this.#acceptor(socket);
    } catch (error) {
      client.close(error);
    }
  }

  #turnAway(socket: Socket, reason: string): void {
    socket.destroy();
    if (clock.monotonic() - this.#warnedAt < WARNING_GAP_MS) return;
    this.#warnedAt = clock.monotonic();
    this.log.warn('Connector "%s" is turning clients away: %s.', this.name, reason);
  }
}
