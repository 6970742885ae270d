// What the components that serve HTTP have in common.
import { once } from "node:events";
import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import type { Consumer, Inlet } from "caravanserai/camel-core";
import { STALLED_READER_MS, type Mounted, type MountOwner } from "caravanserai/http-server";
import type { Exchange } from "caravanserai/routes";
import { isLazyBody, isNothing, type LazyBody } from "caravanserai/values";
import type { WireBody } from "./bodies.ts";
import { contentTypeOf, Source, type HeaderKind } from "./headers.ts";

const EVENT_STREAM = /^text\/event-stream/i;

export function callerSource(kind: HeaderKind): string {
  return kind === "credential" ? Source.callersCredential : Source.caller;
}

/** Names, in a trace, all the paths below one. */
export function prefixTemplate(path: string): string {
  return path.endsWith("/") ? `${path}*` : `${path}/*`;
}

/** A route's mounts end when the route stops, which may be before its bundle does. */
export function ownerOf({ ctx, log, scope }: Inlet): MountOwner {
  return { bundle: ctx.bundle, log, scope, afterChange: (action) => ctx.afterChange(action) };
}

/** A source that waits at its listener during a drain, and answers 503 while an operator has suspended it. */
export function consumerOf(mounts: readonly Pick<Mounted, "pause" | "refuse" | "resume" | "drain">[]): Consumer {
  return {
    resume: () => mounts.forEach((mount) => mount.resume()),
    pause: (reason) =>
      mounts.forEach((mount) => (reason === "suspend" ? mount.refuse() : reason === "drain" && mount.pause())),
    drain: (deadline) => Promise.all(mounts.map((mount) => mount.drain(deadline))),
  };
}

/**
 * Work that still waits for its turn is dropped when its caller hangs up. Call it for an exchange that has not ended at
 * once.
 */
export function abandonIfCallerLeaves(response: ServerResponse, x: Exchange): void {
  const abandon = (): void => {
    if (!response.headersSent) x.unit.abandon();
  };
  if (response.destroyed) abandon();
  else response.on("close", abandon);
}

/**
 * `end(text)` adds an empty chunk, which turns one plain write into a vectored one that costs a small reply a tenth
 * more.
 */
function endWithText(response: ServerResponse, text: string): undefined {
  response.write(text);
  response.socket?.uncork();
  response.end();
}

/** A caller who takes nothing more of a stream is cut off. One who waits for the next piece is not. */
function cutOffIfStalled(response: ServerResponse): void {
  const { socket } = response.req;
  response.setTimeout(STALLED_READER_MS, () => {
    if (response.writableNeedDrain) response.destroy();
  });
  response.prependOnceListener("finish", () => socket.setTimeout(0));
}

async function streamReply(
  response: ServerResponse,
  status: number,
  headers: OutgoingHttpHeaders,
  body: LazyBody,
): Promise<void> {
  const content = body.stream();
  const giveUp = (): void => {
    content.destroy();
  };
  response.once("close", giveUp);
  try {
    // Until the head is out, a failure can still be answered as one. Events may be long in coming, though.
    const waitsForContent = !EVENT_STREAM.test(String(headers["Content-Type"])) && !response.destroyed;
    if (waitsForContent) await Promise.race([once(content, "readable"), once(response, "close")]);
    if (response.headersSent || response.destroyed) return giveUp();
    response.writeHead(status, headers);
    if (!waitsForContent) response.flushHeaders();
    cutOffIfStalled(response);
    await pipeline(content, response);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_STREAM_PREMATURE_CLOSE") throw error;
  }
}

/** Returns a promise while a body is being streamed. */
export function sendReply(
  response: ServerResponse,
  status: number,
  headers: OutgoingHttpHeaders,
  body: WireBody | undefined,
): Promise<void> | undefined {
  const isHead = response.req.method === "HEAD";
  if (isLazyBody(body) && !isHead) return streamReply(response, status, headers, body);
  if (body === undefined && status !== 204 && status !== 304 && !isHead) headers["Content-Length"] = 0;
  response.writeHead(status, headers);
  if (typeof body === "string") return endWithText(response, body);
  response.end(isHead ? undefined : body);
  return undefined;
}

/** A back end's answer to HEAD has no body to take the type and length from, so they are passed on as it gave them. */
export function describeHead(response: ServerResponse, x: Exchange, headers: OutgoingHttpHeaders): void {
  if (response.req.method !== "HEAD" || !isNothing(x.body)) return;
  const length = String(x.headers.get("Content-Length"));
  const isOwn = (name: string): boolean => x.headers.sourceOf(name) !== Source.caller && x.headers.has(name);
  if (isOwn("Content-Length") && /^\d+$/.test(length)) headers["Content-Length"] = length;
  if (isOwn("Content-Type")) headers["Content-Type"] = contentTypeOf(x.headers) ?? "application/octet-stream";
}
