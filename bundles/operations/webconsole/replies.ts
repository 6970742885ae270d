import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { finished } from "node:stream";
import { isProblem } from "caravanserai";
import { clock, messageOf } from "caravanserai/internal";

/** Proxies cut a reply that stays silent, nginx after 60 s. */
const HEARTBEAT_MS = 5000;

const STATUS_BY_CODE = new Map([
  ["SIGN_IN_REFUSED", 401],
  ["ROLE_REQUIRED", 403],
  ["ACCESS_DENIED", 403],
  ["COMMAND_UNKNOWN", 404],
]);

function problemOf(error: unknown): { readonly code: string; readonly [detail: string]: unknown } {
  if (!isProblem(error)) return { code: "COMMAND_FAILED", message: messageOf(error) };
  const { code, message, hint, chain, at } = error;
  return { code, message, hint, chain, ...at };
}

export function replyJson(response: ServerResponse, value: object, status = 200): void {
  response
    .writeHead(status, { "Content-Type": "application/json", "Cache-Control": "no-store" })
    .end(JSON.stringify(value));
}

export function replyProblem(response: ServerResponse, error: unknown): void {
  const problem = problemOf(error);
  if (response.headersSent) response.end(`${JSON.stringify({ problem })}\n`);
  else replyJson(response, { problem }, STATUS_BY_CODE.get(problem.code) ?? 422);
}

/** Starts a reply of one JSON object a line. The function that writes one waits for a slow reader. */
export function openStream(response: ServerResponse, signal: AbortSignal): (item: unknown) => Promise<void> {
  response
    .writeHead(200, { "Content-Type": "application/x-ndjson", "Cache-Control": "no-store", "X-Accel-Buffering": "no" })
    .flushHeaders();
  // JSON allows spaces before the next line's object.
  const beat = (): unknown => response.writableEnded || response.write(" ");
  const heartbeat = clock.every(HEARTBEAT_MS, beat, { background: true });
  finished(response, () => heartbeat.cancel());
  return async (item) => {
    if (!signal.aborted && !response.write(`${JSON.stringify({ item })}\n`))
      await once(response, "drain", { signal }).catch(() => undefined);
  };
}
