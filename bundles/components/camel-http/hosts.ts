// What calls have shown about each server, whichever bundle made them.
import type { Socket } from "node:net";
import { clock, LRUCache } from "caravanserai/internal";

const MOST_HOSTS = 10_000;
/** A server that closes after its reply does so at once. */
const CLOSES_WITHIN_MS = 25;

export class Host {
  /** Calls that it has answered with success. */
  accepted = 0;
  /** Until when it has asked to be left alone, on the monotonic clock, and the failure that said so. */
  retryAfter: { readonly until: number; readonly failure: Error } | undefined;
  /** Set while it is unknown whether the connection in the pool will stay open. */
  settling: Promise<void> | undefined;
  #keepsConnections = false;

  /**
   * Some servers close every connection without saying so. A POST on such a connection fails, and cannot be repeated
   * safely. So the first connections to a server are watched, until one stays open.
   */
  watch(socket: Socket): void {
    if (this.#keepsConnections || socket.destroyed) return;
    const settling = new Promise<void>((resolve) => {
      const settle = (): void => {
        timer.cancel();
        socket.off("close", settle);
        this.#keepsConnections ||= !socket.destroyed;
        if (this.settling === settling) this.settling = undefined;
        resolve();
      };
      // The immediate lets a close be read first, even if the thread was busy for the whole wait.
      const timer = clock.after(CLOSES_WITHIN_MS, () => setImmediate(settle));
      socket.once("close", settle);
    });
    this.settling = settling;
  }
}

const hosts = new LRUCache<string, Host>({ max: MOST_HOSTS });

/** `origin` is as in `https://host:port`. */
export function hostAt(origin: string): Host {
  const known = hosts.get(origin);
  if (known) return known;
  const host = new Host();
  hosts.set(origin, host);
  return host;
}
