import type { IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { clock, type Timer } from "caravanserai/internal";

/**
 * Longer than the minute for which load balancers keep an idle connection, so that they never write to a closed one.
 */
const KEEP_ALIVE_MS = 65_000;
const QUIET_SWEEPS = 13;
/** How many connections are looked at to find one that can make room. */
const MOST_EXAMINED = 32;

interface Use {
  /** The newest reply, until a sweep finds it sent. */
  response: ServerResponse | undefined;
  bytesRead: number;
  quietSweeps: number;
}

/**
 * Closes connections that nobody uses. Node's own `keepAliveTimeout` would make and cancel a timer for every request.
 */
export class IdleConnections {
  readonly #uses = new Map<Socket, Use>();
  readonly #sweeper: Timer;

  constructor(keepAliveMs = KEEP_ALIVE_MS) {
    this.#sweeper = clock.every(keepAliveMs / QUIET_SWEEPS, () => this.#sweep(), { background: true });
  }

  opened(socket: Socket): Use {
    const use = { response: undefined, bytesRead: 0, quietSweeps: 0 };
    if (socket.destroyed) return use;
    this.#uses.set(socket, use);
    socket.on("close", () => this.#uses.delete(socket));
    return use;
  }

  used({ socket }: IncomingMessage, response: ServerResponse): void {
    const use = this.#uses.get(socket) ?? this.opened(socket);
    use.response = response;
  }

  list(): [Socket, ServerResponse | undefined][] {
    return [...this.#uses].map(([socket, { response }]) => [socket, response]);
  }

  newestReplyOn(socket: Socket): ServerResponse | undefined {
    return this.#uses.get(socket)?.response;
  }

  /** Closes one that has been quiet since it was last looked at, the oldest first. False if it finds none. */
  closeOne(): boolean {
    let examined = 0;
    for (const [socket, use] of this.#uses) {
      this.#uses.delete(socket);
      const isAnswering = use.response !== undefined && !use.response.writableFinished;
      if (!isAnswering && socket.bytesRead === use.bytesRead) {
        socket.destroy();
        return true;
      }
      use.bytesRead = socket.bytesRead;
      use.quietSweeps = 0;
      this.#uses.set(socket, use);
      examined++;
      if (examined === Math.min(MOST_EXAMINED, this.#uses.size * 2)) break;
    }
    return false;
  }

  stop(): void {
    this.#sweeper.cancel();
  }

  #sweep(): void {
    for (const [socket, use] of this.#uses) {
      use.quietSweeps = use.response || socket.bytesRead !== use.bytesRead ? 0 : use.quietSweeps + 1;
      use.bytesRead = socket.bytesRead;
      if (use.response?.writableFinished) use.response = undefined;
      if (use.quietSweeps >= QUIET_SWEEPS) socket.destroy();
    }
  }
}
