// Where a `from` gets its connections. A port outlasts a redeploy, and its senders only wait meanwhile.
import type { Socket } from "node:net";
import { isDeepStrictEqual } from "node:util";
import { Problem, type Logger } from "caravanserai";
import type { Consumer, Inlet } from "caravanserai/camel-core";
import { Reconnector } from "caravanserai/delivery";
import { Mutex } from "caravanserai/internal";
import { Connection, type ConnectionHost, type Taker } from "./connection.ts";
import type { Settings } from "./settings.ts";
import { dial, listen } from "./sockets.ts";

class Port implements ConnectionHost {
  readonly connections = new Set<Connection>();
  taker: Taker | undefined;
  /** The route that has it, unless that has stopped. */
  holder: Inlet | undefined;
  /** The latest route's, for what is left when the port closes. */
  lastTaker: Taker;
  #stopConnecting: (() => unknown) | undefined;
  #outage: string | undefined;

  constructor(taker: Taker) {
    this.lastTaker = taker;
  }

  async open(log: Logger): Promise<void> {
    const { settings } = this.lastTaker;
    const accept = (socket: Socket): void => new Connection(socket, this).pump();
    if (!settings.options.clientMode) {
      const server = await listen(settings, log, accept);
      this.#stopConnecting = () => server.close();
      return;
    }
    const closing = new AbortController();
    const reconnector: Reconnector<Socket> = new Reconnector({
      subject: `The server at ${settings.name}`,
      log,
      async connect(lost) {
        const socket = await dial(settings, closing.signal);
        return socket.once("close", () => lost(socket.errored ?? new Error("it closed the connection")));
      },
      disconnect: (socket) => socket.destroy(),
      refusesLogin: () => false,
      changed: (socket) => {
        this.#outage = reconnector.outage?.message;
        this.showOutage();
        if (socket) accept(socket);
      },
    });
    this.#stopConnecting = () => {
      reconnector.stop();
      closing.abort();
    };
  }

  showOutage(): void {
    this.holder?.outage(this.#outage);
  }

  close(): void {
    this.#stopConnecting?.();
    for (const connection of this.connections) connection.destroy(this.lastTaker);
    this.connections.clear();
  }
}

export class Ports {
  readonly #log: Logger;
  readonly #open = new Map<string, Port>();
  readonly #opening = new Mutex();

  constructor(log: Logger) {
    this.#log = log;
  }

  async attach(taker: Taker, inlet: Inlet): Promise<Pick<Consumer, "resume" | "pause">> {
    const { name, options } = taker.settings;
    // Several routes may each connect to one server.
    const key = options.clientMode ? `${name} ${inlet.routeAddress.address}` : name;
    const port = await this.#opening.run(() => this.#claim(key, taker, inlet));
    inlet.scope.own(`TCP port ${name}`, () => {
      port.taker = undefined;
      port.holder = undefined;
      inlet.ctx.afterChange(() => port.holder ?? this.#close(key, port));
    });
    return {
      resume() {
        port.taker = taker;
        for (const connection of port.connections) connection.pump();
      },
      pause() {
        port.taker = undefined;
      },
    };
  }

  close(): void {
    for (const [key, port] of this.#open) this.#close(key, port);
  }

  async #claim(key: string, taker: Taker, inlet: Inlet): Promise<Port> {
    const known = this.#open.get(key);
    if (known?.holder) throw inUse(taker.settings, known.holder);
    if (known && !isDeepStrictEqual(known.lastTaker.settings.tls, taker.settings.tls)) this.#close(key, known);
    let port = this.#open.get(key);
    if (!port) {
      port = new Port(taker);
      await port.open(this.#log);
      this.#open.set(key, port);
    }
    port.holder = inlet;
    port.lastTaker = taker;
    port.showOutage();
    return port;
  }

  #close(key: string, port: Port): void {
    if (this.#open.get(key) !== port) return;
    this.#open.delete(key);
    port.close();
  }
}

export function inUse({ name }: Settings, { routeId, ctx }: Inlet): Problem {
  const message = `${name} is already served by route ${routeId} of bundle ${ctx.bundle.name}.`;
  return new Problem("TCP_LISTEN", { message, hint: "Give one of them another port." });
}
