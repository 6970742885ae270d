import type { OutgoingHttpHeaders, ServerResponse } from "node:http";

/** Answers with one line of plain text. */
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
  response.writeHead(status, { ...described, ...headers }).end(body);
}
