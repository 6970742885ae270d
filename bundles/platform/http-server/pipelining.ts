// A connection's requests are served one after another, as RFC 9112 (9.3.2) asks for all but safe methods.
// So a caller who sends many and reads no reply holds one reply in memory, and not all of them.
import type { Socket } from "node:net";
import { budget, type BudgetAccount } from "caravanserai/internal";
import { CALL_BYTES } from "./body.ts";
import type { Call } from "./call.ts";
import { replyText } from "./reply.ts";

/** Node reads about this much of a body that nobody takes. */
const MOST_BUFFERED = 64 * 1024;
const MOST_OF_A_CONNECTION = 64 * 1024 * 1024;

const accounts = new WeakMap<Socket, BudgetAccount>();

/** Goes on when the replies before this call's have been sent. */
export function afterEarlierReplies(call: Call, goOn: (call: Call) => void): void {
  const { request, response } = call;
  const account = accounts.get(request.socket) ?? budget.account("http", MOST_OF_A_CONNECTION);
  accounts.set(request.socket, account);
  const announced = call.unread ? Number(request.headers["content-length"] ?? MOST_BUFFERED) : 0;
  const bytes = CALL_BYTES / 2 + Math.min(announced, MOST_BUFFERED);
  // Replies that wait make Node stop reading from the connection.
  if (!account.tryAcquire(bytes)) return replyText(response, 503, "Service Unavailable: too many pipelined requests.");
  const release = (): void => account.release(bytes);
  request.once("close", release);
  response.once("socket", () => {
    if (request.closed) return;
    request.off("close", release);
    release();
    goOn(call);
  });
}
