import type { IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { clock, type Timer } from "caravanserai/internal";

/** Longer than the minute for which load balancers keep an idle connection, so that they never write to a closed one. */
const KEEP_ALIVE_MS = 65_000;
const QUIET_SWEEPS = 13;

interface Use {
  /** The newest reply, until a sweep finds it sent. */
  response: ServerResponse | undefined;
  bytesRead: number;
  quietSweeps: number;
}

/** Closes kept-alive connections that nobody uses. Node's own `keepAliveTimeout` would make and cancel a timer for every request. */
export class IdleConnections {
  readonly #uses = new Map<Socket, Use>();
  readonly #sweeper: Timer;

  constructor(keepAliveMs = KEEP_ALIVE_MS) {
    this.#sweeper = clock.every(keepAliveMs / QUIET_SWEEPS, () => this.#sweep(), { background: true });
  }

  used({ socket }: IncomingMessage, response: ServerResponse): void {
    const use = this.#uses.get(socket);
    if (use) {
      use.response = response;
      return;
    }
    this.#uses.set(socket, { response, bytesRead: 0, quietSweeps: 0 });
    socket.on("close", () => this.#uses.delete(socket));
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
