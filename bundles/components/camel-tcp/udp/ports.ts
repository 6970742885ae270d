// Where a `from` gets its datagrams. A port outlasts a redeploy, and holds what comes meanwhile.
import type { RemoteInfo, Socket } from "node:dgram";
import { once } from "node:events";
import { Problem, type BundleContext } from "caravanserai";
import { parkCopy, type Consumer, type Inlet, type Outcome } from "caravanserai/camel-core";
import { bindAddress } from "caravanserai/http-server";
import { Fifo, messageOf, Mutex } from "caravanserai/internal";
import { isNothing, isOutage, materialize } from "caravanserai/values";
import type { Exchange } from "caravanserai/routes";
import { inUse } from "../ports.ts";
import type { Settings } from "../settings.ts";
import { messagesIn, socketFor } from "./datagrams.ts";

/** A sender cannot be made to wait, so beyond this its datagrams are dropped, as the system would drop them. */
const MOST_HELD_BYTES = 16 * 1024 * 1024;
/** What holding a message costs beside its bytes. */
const MESSAGE_BYTES = 256;
const CLOSED = "Its route has stopped.";

interface Held {
  /** The same in each try. */
  readonly key: string;
  readonly body: unknown;
  readonly sender: RemoteInfo;
  readonly size: number;
}

interface Route {
  readonly settings: Settings;
  readonly inlet: Inlet;
}

/** Routes its messages one after another. One that meets an outage stays first, and one that fails is parked. */
class Port {
  /** The latest route that has had it. */
  route: Route;
  isHeld = true;
  isPaused = true;
  readonly #socket: Socket;
  readonly #component: BundleContext;
  readonly #held = new Fifo<Held>();
  readonly #givenBack = new Fifo<Held>();
  readonly #closing = new AbortController();
  #received = 0;
  #bytes = 0;
  #dropped = 0;
  #isRouting = false;

  constructor(route: Route, component: BundleContext) {
    this.route = route;
    this.#component = component;
    this.#socket = socketFor(route.settings.host);
  }

  async open(): Promise<void> {
    const { host, port, name } = this.route.settings;
    const { log } = this.#component;
    try {
      await once(this.#socket.bind({ address: bindAddress(host), port }), "listening");
    } catch (error) {
      this.#socket.close();
      const hint = "Choose a free port, and an address of this machine or 0.0.0.0.";
      throw new Problem("TCP_LISTEN", {
        message: `Cannot listen on ${name}: ${messageOf(error)}.`,
        hint,
        cause: error,
      });
    }
    this.#socket.on("message", (datagram, sender) => this.#receive(datagram, sender));
    this.#socket.on("error", (error) => log.warn("On %s: %s", name, messageOf(error)));
    log.info("Listening on %s", name);
  }

  async pump(): Promise<void> {
    if (this.#isRouting) return;
    this.#isRouting = true;
    while (!this.isPaused) {
      const next = this.#givenBack.shift() ?? this.#held.shift();
      if (!next) break;
      await this.#route(next);
    }
    this.#isRouting = false;
    if (!this.isPaused) this.#tellOfDropped();
  }

  async close(): Promise<void> {
    this.isPaused = true;
    this.#socket.close();
    this.#closing.abort();
    this.#tellOfDropped();
    const left = [...this.#givenBack.toArray(), ...this.#held.toArray()];
    await Promise.all(left.map((held) => this.#park(held, CLOSED)));
  }

  #receive(datagram: Buffer, sender: RemoteInfo): void {
    const { settings, inlet } = this.route;
    if (this.#bytes > MOST_HELD_BYTES) {
      if (this.#dropped === 0) inlet.log.warn("%s holds all that it can, and drops further datagrams", settings.name);
      this.#dropped++;
      return;
    }
    try {
      const bodies = messagesIn(datagram, settings.codec);
      const size = MESSAGE_BYTES + Math.ceil(datagram.length / bodies.length);
      for (const body of bodies) {
        this.#held.push({ key: `${settings.name} ${++this.#received}`, body, sender, size });
        this.#bytes += size;
      }
    } catch (error) {
      void this.#park({ body: datagram, sender }, error);
    }
    void this.pump();
  }

  #tellOfDropped(): void {
    const { settings, inlet } = this.route;
    if (this.#dropped > 0) inlet.log.warn("%s has dropped %d datagrams", settings.name, this.#dropped);
    this.#dropped = 0;
  }

  #headersOf({ sender }: Pick<Held, "sender">): Record<string, string> {
    const { headers, host, port } = this.route.settings;
    return { [headers.remote]: `/${sender.address}:${sender.port}`, [headers.local]: `/${host}:${port}` };
  }

  async #route(held: Held): Promise<void> {
    const { settings, inlet } = this.route;
    // A copy, since a route may change bytes that an outage then gives back.
    const x = inlet.createExchange(Buffer.isBuffer(held.body) ? Buffer.from(held.body) : held.body);
    for (const [name, value] of Object.entries(this.#headersOf(held))) x.headers.set(name, value);
    if (settings.options.sync) x.pattern = "InOut";
    await inlet.run(x, (outcome) => this.#settle(held, outcome), held);
    if (settings.options.sync && !isOutage(x.exception)) await this.#answer(x, held.sender);
  }

  #settle(held: Held, { status, error }: Outcome): Promise<void> | undefined {
    const comesAgain = status !== "done" && status !== "failed" && !this.#closing.signal.aborted;
    if (comesAgain) {
      this.#givenBack.push(held);
      void this.pump();
      return undefined;
    }
    this.#bytes -= held.size;
    return status === "done" ? undefined : this.#park(held, status === "failed" ? error : CLOSED);
  }

  async #answer({ exception, body }: Exchange, { address, port }: RemoteInfo): Promise<void> {
    const { settings, inlet } = this.route;
    if (exception !== undefined && settings.options.muteException) return;
    try {
      const reply = exception === undefined ? await materialize(body) : inlet.mask(messageOf(exception));
      if (!isNothing(reply)) this.#socket.send(settings.codec.encode(reply), port, address);
    } catch (error) {
      inlet.log.warn("Route %s cannot answer %s: %s", inlet.routeId, address, messageOf(error));
    }
  }

  #park(held: Pick<Held, "body" | "sender">, reason: unknown): Promise<void> {
    const { settings, inlet } = this.route;
    const name = `A message from ${held.sender.address}:${held.sender.port}`;
    const content = { headers: this.#headersOf(held), body: held.body };
    const copy = {
      kind: "frame",
      name,
      origin: settings.name,
      cause: messageOf(reason),
      route: inlet.routeAddress,
      content,
    };
    return parkCopy(this.#component, copy, this.#closing.signal).catch((error: unknown) =>
      inlet.log.error(error, "%s is lost", name),
    );
  }
}

export class DatagramPorts {
  readonly #component: BundleContext;
  readonly #open = new Map<string, Port>();
  readonly #opening = new Mutex();

  constructor(component: BundleContext) {
    this.#component = component;
  }

  async consume(settings: Settings, inlet: Inlet): Promise<Consumer> {
    const port = await this.#opening.run(() => this.#claim({ settings, inlet }));
    inlet.scope.own(`UDP port ${settings.name}`, () => {
      port.isPaused = true;
      port.isHeld = false;
      inlet.ctx.afterChange(() => (port.isHeld ? undefined : this.#close(settings.name, port)));
    });
    return {
      redelivers: true,
      // What was under way in a crash does not come again, so there are no crashes to count.
      countsCrashes: true,
      resume() {
        port.isPaused = false;
        void port.pump();
      },
      pause() {
        port.isPaused = true;
      },
    };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open].map(([name, port]) => this.#close(name, port)));
  }

  async #claim(route: Route): Promise<Port> {
    const { name } = route.settings;
    const known = this.#open.get(name);
    if (known?.isHeld) throw inUse(route.settings, known.route.inlet);
    const port = known ?? new Port(route, this.#component);
    if (!known) await port.open();
    port.route = route;
    port.isHeld = true;
    this.#open.set(name, port);
    return port;
  }

  async #close(name: string, port: Port): Promise<void> {
    if (this.#open.get(name) !== port) return;
    this.#open.delete(name);
    await port.close();
  }
}
