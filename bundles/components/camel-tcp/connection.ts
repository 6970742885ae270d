// One connection of a `from`. Its messages are routed one after another, and it is read only as fast as that goes.
import type { Socket } from "node:net";
import { clock, Fifo } from "caravanserai/internal";
import { account, Received } from "./received.ts";
import type { Settings } from "./settings.ts";
import { hangUp } from "./sockets.ts";

/** Half-sent messages could otherwise fill the budget, and wait for each other for ever. */
const LONGEST_WAIT_FOR_ROOM_MS = 30_000;

export interface Frame {
  readonly bytes: Buffer;
  /** The same in each try. */
  readonly key: string;
}

/** The running route that takes a port's messages. */
export interface Taker {
  readonly settings: Settings;
  /** Gives a promise if the connection's next message must wait. */
  take(frame: Frame, connection: Connection): Promise<void> | undefined;
  /** For bytes that will never be a message. */
  reject(bytes: Buffer, connection: Connection, reason: unknown): void;
}

export interface ConnectionHost {
  /** Nothing while the route is paused, or between its revisions. */
  readonly taker: Taker | undefined;
  /** Those that are open, or still hold messages. */
  readonly connections: Set<Connection>;
}

let lastFrame = 0;

export class Connection {
  /** As Java prints them. */
  readonly remote: string;
  readonly local: string;
  readonly #socket: Socket;
  readonly #host: ConnectionHost;
  readonly #received = new Received();
  readonly #givenBack = new Fifo<Frame>();
  #busy = false;
  #closing = false;

  constructor(socket: Socket, host: ConnectionHost) {
    this.#socket = socket;
    this.#host = host;
    this.remote = `/${socket.remoteAddress}:${socket.remotePort}`;
    this.local = `/${socket.localAddress}:${socket.localPort}`;
    host.connections.add(this);
    // A sender may close its half, and still wait for the replies.
    socket.allowHalfOpen = true;
    for (const event of ["readable", "drain", "end", "close"]) socket.on(event, () => this.pump());
  }

  /** Routes the messages that have come, for as long as none has to wait. */
  pump(): void {
    if (this.#busy) return;
    this.#busy = true;
    // Replies to messages that came together leave together.
    this.#socket.cork();
    const wait = this.#routeAll();
    this.#socket.uncork();
    this.#busy = wait !== undefined;
    void wait?.finally(() => {
      this.#busy = false;
      this.pump();
    });
  }

  write(bytes: Buffer): void {
    if (this.#socket.writable) this.#socket.write(bytes);
  }

  /** It comes again before any newer message, even if the sender has gone meanwhile. */
  giveBack(frame: Frame): void {
    this.#givenBack.push(frame);
    this.#host.connections.add(this);
    this.pump();
  }

  /** For a port that closes. */
  destroy(taker: Taker): void {
    for (const { bytes } of this.#givenBack.toArray()) taker.reject(bytes, this, "Its route has stopped.");
    this.#givenBack.clear();
    this.abandon(taker, "Its route has stopped.");
    this.#socket.destroySoon();
  }

  /** Closes it, and has what is left dealt with: as messages as far as it can be cut, and the rest as it is. */
  abandon(taker: Taker, reason: unknown): void {
    const rest = this.#received;
    if (!this.#closing) this.#read();
    this.#closing = true;
    hangUp(this.#socket);
    try {
      for (let frame = rest.cut(taker.settings); frame; frame = rest.cut(taker.settings))
        taker.reject(frame, this, reason);
    } catch {
      // That they cannot be cut is the reason, or follows from it.
    }
    if (rest.size > 0) taker.reject(rest.clear(), this, reason);
  }

  #routeAll(): Promise<void> | undefined {
    for (let taker = this.#host.taker; taker && !this.#socket.writableNeedDrain; taker = this.#host.taker) {
      const frame = this.#givenBack.shift() ?? this.#cut(taker);
      if (frame) {
        const wait = taker.take(frame, this);
        if (wait) return wait;
      } else if (this.#isOver) {
        this.abandon(taker, "The connection has ended within a message.");
        this.#host.connections.delete(this);
        return undefined;
      } else if (this.#socket.readableLength > 0 && !account.hasRoom()) {
        return this.#awaitRoom(taker);
      } else if (!this.#read()) {
        return undefined;
      }
    }
    return undefined;
  }

  get #isOver(): boolean {
    return this.#closing || this.#socket.readableEnded || this.#socket.destroyed;
  }

  #read(): boolean {
    const chunk = this.#socket.read() as Buffer | null;
    if (chunk) this.#received.add(chunk);
    return chunk !== null;
  }

  #cut(taker: Taker): Frame | undefined {
    try {
      const bytes = this.#received.cut(taker.settings);
      return bytes && { bytes, key: String(++lastFrame) };
    } catch (error) {
      this.abandon(taker, error);
      return undefined;
    }
  }

  async #awaitRoom(taker: Taker): Promise<void> {
    const patience = new AbortController();
    const timer = clock.after(LONGEST_WAIT_FOR_ROOM_MS, () => patience.abort(), { background: true });
    try {
      await account.acquire(0, patience.signal);
      if (!this.#closing) this.#read();
    } catch {
      if (this.#received.size > 0) this.abandon(taker, "memoryBudget has had no room for the rest of a message.");
    } finally {
      timer.cancel();
    }
  }
}
