import type { ClientRequest, IncomingMessage } from "node:http";
import { Bag } from "caravanserai/internal";

/**
 * Requests that this container has sent and that are still unanswered, each with a test of whether its sender is being
 * drained. Such a request is work already admitted: holding it at one of our own listeners would stall that drain.
 */
export const ownCalls = new Bag<{ readonly call: ClientRequest; readonly draining: () => boolean }>();

export function comesFromDrainingWork({ socket: accepted }: IncomingMessage): boolean {
  for (const {
    call: { socket },
    draining,
  } of ownCalls) {
    if (socket?.localPort !== accepted.remotePort || socket?.remotePort !== accepted.localPort) continue;
    if (socket?.localAddress && accepted.remoteAddress?.endsWith(socket.localAddress)) return draining();
  }
  return false;
}
