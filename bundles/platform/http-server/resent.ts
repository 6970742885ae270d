// A request that was read in the wrong process travels with its connection, as bytes that the right one parses again.
import type { Socket } from "node:net";
import type { TLSSocket } from "node:tls";
import type { HttpCall, MountSpec } from "./api.ts";
import { replyText } from "./reply.ts";

/** The body has been read, so these no longer describe what follows. */
const FRAMING = new Set(["content-length", "transfer-encoding", "expect"]);

/** For a mount that only passes requests on. The one that serves them applies the real limits. */
export const PASSING_ON = { maxWait: 0, keepsEncoding: true } as const satisfies Partial<MountSpec>;

export function isSecure(socket: Socket): boolean {
  return (socket as Partial<TLSSocket>).encrypted === true;
}

/** With `isLast`, the reply ends the connection, so that the caller repeats what it had pipelined behind this request. */
export function bytesOf({ request, body = Buffer.alloc(0) }: HttpCall, isLast: boolean): Buffer {
  const { method, url, httpVersion, rawHeaders, headers } = request;
  const lines = [`${method} ${url} HTTP/${httpVersion}`];
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const name = rawHeaders[index]!.toLowerCase();
    const isDropped = FRAMING.has(name) || (isLast && name === "connection");
    if (!isDropped) lines.push(`${rawHeaders[index]}: ${rawHeaders[index + 1]}`);
  }
  if (body.length > 0 || headers["content-length"] !== undefined) lines.push(`Content-Length: ${body.length}`);
  if (isLast) lines.push("Connection: close");
  return Buffer.concat([Buffer.from(`${lines.join("\r\n")}\r\n\r\n`, "latin1"), body]);
}

/** A TLS session cannot move, so its caller is asked to send the same request on a new connection. */
export function askToReconnect({ response, path, query }: HttpCall): void {
  // With two slashes at its start it would name another host.
  const Location = path.replace(/^\/+/, "/") + (query && `?${query}`);
  replyText(response, 307, "Temporary Redirect", { Location, Connection: "close" });
}
