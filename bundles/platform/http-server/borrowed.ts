// In a worker: gets its ports' connections from the main process, and gives back those that are not its own.
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { BundleContext } from "caravanserai";
import type { Connection, Crossing } from "caravanserai/internal";
import type { HttpCall, MountOwner, MountSpec } from "./api.ts";
import { MAX_BODY } from "./body.ts";
import type { Call } from "./call.ts";
import type { Listener } from "./listener.ts";
import type { Borrowing, Listeners, ReservedPort } from "./listeners.ts";
import { Mount } from "./mount.ts";
import { askToReconnect, bytesOf, isSecure, PASSING_ON } from "./resent.ts";
import { HTTP_TOPIC, type MainPorts, type Origin, type WorkerPorts } from "./worker-protocol.ts";

/** A connection that must go back. It may first be used for the one request that it came with. */
interface Loan {
  request: IncomingMessage | "unread" | undefined;
}

export class BorrowedPorts implements Borrowing {
  readonly #ctx: BundleContext;
  readonly #listeners: Listeners;
  readonly #main: Connection<MainPorts>;
  readonly #loans = new WeakMap<Socket, Loan>();
  readonly #leaving = new WeakSet<Socket>();
  #lastTicket = 0;

  constructor(ctx: BundleContext, listeners: Listeners, crossing: Crossing) {
    const methods: WorkerPorts = {
      take: (socket, origin, request) => this.#take(socket, origin, request),
      share: (origin) => this.recall(listeners.at(origin)),
    };
    this.#ctx = ctx;
    this.#listeners = listeners;
    this.#main = crossing.connect<MainPorts>(HTTP_TOPIC, methods);
    ctx.onStop(() => this.#main.close());
  }

  async reserve({ bundle }: MountOwner, spec: MountSpec): Promise<ReservedPort> {
    const { host, port, tls, path, prefix, methods, shared, portGuard, label, at, maxBody = MAX_BODY } = spec;
    const ticket = ++this.#lastTicket;
    const release = (): void => this.#main.notify("unmount", ticket);
    const place = at && { file: at.file, line: at.line, column: at.column };
    const limit = typeof maxBody === "number" ? maxBody : Infinity;
    const description = { host, port, tls, path, prefix, methods, shared, portGuard, label, at: place, maxBody: limit };
    try {
      const opened = await this.#main.call("reserve", ticket, bundle, description);
      return { port: opened, release, serve: () => this.#main.notify("serve", ticket) };
    } catch (error) {
      release();
      throw error;
    }
  }

  /** Has the listener's requests go back to the main process whenever their connection is on loan. */
  attach(listener: Listener): void {
    const { dispatcher } = listener;
    const handle = (call: HttpCall): Promise<void> | void => this.#returnWithRequest(listener, call);
    const spec = { host: "", port: 0, path: "/", label: "the way back", maxBody: Infinity, ...PASSING_ON, handle };
    const wayBack = new Mount(this.#ctx, spec, dispatcher);
    dispatcher.detour = (call, mount) => (this.#stays(listener, call, mount) ? mount : wayBack);
  }

  /** Gives back every connection: an idle one now, and a busy one after its reply or with its next request. */
  recall(listener: Listener | undefined): void {
    if (!listener) return;
    for (const [socket, response] of listener.connections()) {
      if (!this.#loans.has(socket)) this.#loans.set(socket, { request: response?.req });
      if (response && !response.writableFinished) response.once("finish", () => this.#returnIdle(listener, socket));
      else this.#returnIdle(listener, socket);
    }
    listener.dispatcher.release();
  }

  #take(socket: Socket, origin: Origin, request: Buffer | undefined): void {
    const listener = this.#listeners.at(origin);
    if (request) this.#loans.set(socket, { request: "unread" });
    if (listener) listener.adopt(socket, request);
    else void this.#giveBack(socket, origin, request);
  }

  #stays(listener: Listener, { request, response }: Call, mount: Mount | undefined): boolean {
    const loan = this.#loans.get(request.socket);
    if (!loan) return true;
    if (loan.request === "unread") {
      loan.request = request;
      response.once("finish", () => this.#returnIdle(listener, request.socket));
    }
    return loan.request === request && mount !== undefined;
  }

  #returnIdle(listener: Listener, socket: Socket): void {
    if (!isSecure(socket) && socket.writable && listener.isIdle(socket)) void this.#giveBack(socket, listener.origin);
  }

  #returnWithRequest(listener: Listener, call: HttpCall): Promise<void> | void {
    const { socket } = call.request;
    if (isSecure(socket)) return askToReconnect(call);
    return this.#giveBack(socket, listener.origin, bytesOf(call, listener.hasLaterRequest(call)));
  }

  async #giveBack(socket: Socket, origin: Origin, request?: Buffer): Promise<void> {
    if (this.#leaving.has(socket)) return;
    this.#leaving.add(socket);
    await this.#main.handOver("takeBack", socket, origin, request).catch(() => socket.destroy());
  }
}
