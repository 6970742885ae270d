// In the main process: stands in for the workers' mounts, and deals the connections out to them.
import type { Socket } from "node:net";
import { Scope, type BundleContext, type BundleIdentity } from "caravanserai";
import { clock, type Connection, type Crossing } from "caravanserai/internal";
import type { HttpCall, MountOwner } from "./api.ts";
import type { Call } from "./call.ts";
import { MAX_HOLD_MS } from "./dispatcher.ts";
import type { Listener } from "./listener.ts";
import type { Dealing, Listeners } from "./listeners.ts";
import type { Mount } from "./mount.ts";
import { askToReconnect, bytesOf, isSecure, PASSING_ON } from "./resent.ts";
import { HTTP_TOPIC, type MainPorts, type MountDescription, type Origin, type WorkerPorts } from "./worker-protocol.ts";

const LOOK_AGAIN_MS = 25;
const UNAVAILABLE =
  "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n";

interface Taker {
  readonly connection: Connection<WorkerPorts>;
  /** Connections on their way to it. They pile up only if it is busy or blocked. */
  underWay: number;
  lastTurn: number;
}

/** One mount of a group. It outlives a worker's death, so that callers wait for the replacement. */
interface StandIn {
  readonly key: string;
  readonly bundleId: number;
  readonly scope: Scope;
  readonly placed: Promise<{ readonly listener: Listener; readonly mount: Mount }>;
  readonly reservedBy: Set<Taker>;
  readonly servedBy: Set<Taker>;
}

export class Dealer implements Dealing {
  readonly #ctx: BundleContext;
  readonly #listeners: Listeners;
  readonly #standIns = new Map<string, StandIn>();
  readonly #servers = new WeakMap<Mount, Set<Taker>>();
  #turn = 0;

  constructor(ctx: BundleContext, listeners: Listeners, crossing: Crossing) {
    this.#ctx = ctx;
    this.#listeners = listeners;
    ctx.onStop(crossing.serve<WorkerPorts>(HTTP_TOPIC, (connection) => this.#accept(connection)));
    ctx.onBundleEvent(({ type, bundle }) => {
      if (!["stopped", "failed", "waiting"].includes(type)) return;
      for (const standIn of this.#standIns.values()) if (standIn.bundleId === bundle.id) this.#remove(standIn);
    });
  }

  /** Returns false if the main process must read the connection itself, to learn whose request it carries. */
  deal(listener: Listener, socket: Socket, since = clock.monotonic()): boolean {
    const { mounts } = listener.dispatcher;
    if (mounts.length === 0 || !mounts.every((mount) => this.#servers.has(mount))) return false;
    const [first, ...others] = mounts
      .filter(({ state }) => state !== "vacated")
      .map((mount) => this.#servers.get(mount)!);
    const taker = this.#choose([...(first ?? [])].filter((one) => others.every((servers) => servers.has(one))));
    const again = (): void => {
      if (clock.monotonic() - since > MAX_HOLD_MS) socket.destroy();
      else if (!this.deal(listener, socket, since)) listener.adopt(socket);
    };
    if (taker) this.#handOver(taker, socket, listener).catch(again);
    else if (listener.isSecure) clock.after(LOOK_AGAIN_MS, again);
    return taker !== undefined || listener.isSecure;
  }

  /** Connections that stay in one worker are right only while its group has the port to itself. */
  noteMount(listener: Listener): void {
    const mounts = listener.dispatcher.mounts.filter(({ state }) => state !== "vacated");
    if (new Set(mounts.map(({ owner }) => owner.group)).size < 2) return;
    const takers = new Set(mounts.flatMap((mount) => [...(this.#servers.get(mount) ?? [])]));
    for (const { connection } of takers) connection.notify("share", listener.origin);
  }

  #accept(connection: Connection<WorkerPorts>): MainPorts {
    const taker: Taker = { connection, underWay: 0, lastTurn: 0 };
    const tickets = new Map<number, StandIn>();
    const leave = (standIn: StandIn, forGood: boolean): void => {
      standIn.reservedBy.delete(taker);
      standIn.servedBy.delete(taker);
      if (forGood && standIn.reservedBy.size === 0) this.#remove(standIn);
      else this.#openOrHold(standIn);
    };
    connection.onClose((ending) => {
      for (const standIn of tickets.values()) leave(standIn, ending === "closed");
    });
    return {
      reserve: async (ticket, bundle, description) => {
        const standIn = this.#standInFor(connection.worker.group, bundle, description);
        tickets.set(ticket, standIn);
        standIn.reservedBy.add(taker);
        return (await standIn.placed).listener.port;
      },
      serve: (ticket) => {
        const standIn = tickets.get(ticket)!;
        standIn.servedBy.add(taker);
        this.#openOrHold(standIn);
      },
      unmount: (ticket) => {
        const standIn = tickets.get(ticket);
        tickets.delete(ticket);
        // Mounts that share their requests may share a stand-in too.
        if (standIn && ![...tickets.values()].includes(standIn)) leave(standIn, true);
      },
      takeBack: (socket, origin, request) => this.#takeBack(socket, origin, request),
    };
  }

  #standInFor(group: string, bundle: BundleIdentity, description: MountDescription): StandIn {
    const { host, port, path, prefix, methods } = description;
    // Not by its label, which need not be the same in each worker.
    const key = JSON.stringify([bundle.id, host, port, path, prefix, methods]);
    const known = this.#standIns.get(key);
    if (known) return known;
    const { log, afterChange } = this.#ctx;
    const servedBy = new Set<Taker>();
    const owner: MountOwner = { bundle, log, afterChange, scope: new Scope(), group };
    const handle = async (call: HttpCall): Promise<void> => this.#passOn(call, (await placed).listener, servedBy);
    const placed = this.#listeners.place(owner, { ...description, ...PASSING_ON, paused: true, handle });
    const standIn = { key, bundleId: bundle.id, scope: owner.scope, placed, servedBy, reservedBy: new Set<Taker>() };
    this.#standIns.set(key, standIn);
    placed.then(
      ({ mount }) => this.#servers.set(mount, servedBy),
      () => this.#remove(standIn),
    );
    return standIn;
  }

  #remove(standIn: StandIn): void {
    if (this.#standIns.get(standIn.key) === standIn) this.#standIns.delete(standIn.key);
    standIn.scope.close().catch((error: unknown) => this.#ctx.log.error(error));
  }

  #openOrHold({ placed, servedBy }: StandIn): void {
    placed.then(
      ({ listener, mount }) => {
        if (mount.state === "vacated") return;
        mount.enter(servedBy.size > 0 ? "open" : "new");
        listener.dispatcher.release();
      },
      () => undefined,
    );
  }

  #choose(takers: readonly Taker[]): Taker | undefined {
    const [taker] = takers.toSorted((one, other) => one.underWay - other.underWay || one.lastTurn - other.lastTurn);
    if (taker) taker.lastTurn = ++this.#turn;
    return taker;
  }

  async #handOver(taker: Taker, socket: Socket, { origin }: Listener, request?: Buffer): Promise<void> {
    taker.underWay++;
    try {
      await taker.connection.handOver("take", socket, origin, request);
    } finally {
      taker.underWay--;
    }
  }

  async #passOn(call: HttpCall, listener: Listener, servedBy: ReadonlySet<Taker>): Promise<void> {
    const { socket } = call.request;
    if (isSecure(socket)) return askToReconnect(call);
    const taker = this.#choose([...servedBy]);
    const request = bytesOf(call, listener.hasLaterRequest(call));
    try {
      if (taker) return await this.#handOver(taker, socket, listener, request);
    } catch {
      // The worker ended before it had the request, so another may take it.
      socket.resume();
    }
    clock.after(LOOK_AGAIN_MS, () => listener.dispatcher.dispatchAgain(call as Call));
  }

  #takeBack(socket: Socket, origin: Origin, request: Buffer | undefined): void {
    const listener = this.#listeners.at(origin);
    if (!listener) {
      socket.on("error", () => undefined).write(request ? UNAVAILABLE : "");
      socket.destroySoon();
    } else if (request || !this.deal(listener, socket)) {
      listener.adopt(socket, request);
    }
  }
}
