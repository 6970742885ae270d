import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import { clock } from "caravanserai/internal";

const LINGER_MS = 5000;
const RETRY_SOON = { "Retry-After": "1" };

/** Closing on a caller who is still sending would reset the connection, and the reply would be lost with it. */
function endAfterRequest(response: ServerResponse): void {
  const cutOff = clock.after(LINGER_MS, () => response.destroy(), { background: true });
  response.once("close", () => cutOff.cancel());
  response.req.once("end", () => response.end());
  response.req.resume();
}

/** Answers with one line of plain text. A 503 tells the caller to come back in a second, unless `headers` say when. */
export function replyText(response: ServerResponse, status: number, text: string, headers?: OutgoingHttpHeaders): void {
  if (response.headersSent) {
    response.destroy();
    return;
  }
  const body = Buffer.from(`${text}\n`);
  const described = {
    "Content-Type": "text/plain; charset=utf-8",
    "Content-Length": body.length,
    "X-Content-Type-Options": "nosniff",
  };
  response.writeHead(status, { ...described, ...(status === 503 && RETRY_SOON), ...headers });
  if (response.req.complete || response.destroyed || !hasBody(response.req.headers)) {
    response.end(body);
    return;
  }
  response.write(body);
  endAfterRequest(response);
}

export function hasBody(headers: ServerResponse["req"]["headers"]): boolean {
  return headers["transfer-encoding"] !== undefined || (headers["content-length"] ?? "0") !== "0";
}
