// The one cap on accepted connections, which leaves file descriptors for the journal, deploy/ and outgoing calls.

import { readFileSync } from "node:fs";
import type { Server, Socket } from "node:net";

const SHARE_OF_DESCRIPTORS = 3 / 4;
/** What an idle container has open, with room to spare. */
const LEAST_KEPT = 96;
const LEAST_CONNECTIONS = 8;
/** macOS lets a process have this many by default, and has no file to ask. */
const ASSUMED_DESCRIPTORS = 10_240;

function descriptorLimit(): number {
  if (process.platform !== "linux") return ASSUMED_DESCRIPTORS;
  const soft = /^Max open files\s+(\d+)/m.exec(readFileSync("/proc/self/limits", "latin1"))?.[1];
  return soft === undefined ? ASSUMED_DESCRIPTORS : Number(soft);
}

function defaultLimit(): number {
  const descriptors = descriptorLimit();
  const share = Math.floor(descriptors * SHARE_OF_DESCRIPTORS);
  return Math.max(LEAST_CONNECTIONS, Math.min(share, descriptors - LEAST_KEPT));
}

class ConnectionCap {
  open = 0;
  refused = 0;
  #limit: number | undefined;
  readonly #roomMakers = new Set<() => boolean>();

  get limit(): number {
    this.#limit ??= defaultLimit();
    return this.#limit;
  }

  /** Without a number, it is derived from the process's limit on open files. */
  setLimit(connections: number | undefined): void {
    this.#limit = connections ?? defaultLimit();
  }

  /** Counts an accepted socket until it closes. At the cap it returns false, and the caller closes the socket. */
  admit(socket: Socket): boolean {
    if (this.open >= this.limit && !this.#makeRoom()) {
      this.refused++;
      return false;
    }
    this.open++;
    socket.once("close", () => {
      this.open--;
    });
    return true;
  }

  /** Puts a server under the cap. A connection past it is closed at once, and `onRefused` is told. */
  guard(server: Server, onRefused?: () => void): void {
    server.prependListener("connection", (socket: Socket) => {
      if (this.admit(socket)) return;
      socket.destroy();
      onRefused?.();
    });
  }

  /** At the cap, `closeIdle` is asked to close a connection that nobody uses, and says if it did. Returns the undo. */
  makeRoomBy(closeIdle: () => boolean): () => void {
    this.#roomMakers.add(closeIdle);
    return () => this.#roomMakers.delete(closeIdle);
  }

  #makeRoom(): boolean {
    for (const closeIdle of this.#roomMakers) if (closeIdle()) return true;
    return false;
  }
}

export const connectionCap = new ConnectionCap();
