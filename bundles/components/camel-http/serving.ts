// What the components that serve HTTP have in common.
import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { isLazyBody, type Consumer, type Inlet } from "caravanserai/camel-core";
import type { Mounted, MountOwner } from "caravanserai/http-server";
import type { WireBody } from "./bodies.ts";
import { Source, type HeaderKind } from "./headers.ts";

export function callerSource(kind: HeaderKind): string {
  return kind === "credential" ? Source.callersCredential : Source.caller;
}

/** A route's mounts end when the route stops, which may be before its bundle does. */
export function ownerOf({ ctx, log, scope }: Inlet): MountOwner {
  return { bundle: ctx.bundle, log, scope, afterChange: (action) => ctx.afterChange(action) };
}

/** A source that waits at its listener during a drain, and answers 503 while an operator has suspended it. */
export function consumerOf(mounts: readonly Mounted[]): Consumer {
  return {
    resume: () => mounts.forEach((mount) => mount.resume()),
    pause: (reason) =>
      mounts.forEach((mount) => (reason === "suspend" ? mount.refuse() : reason === "drain" && mount.pause())),
    drain: (deadline) => Promise.all(mounts.map((mount) => mount.drain(deadline))),
  };
}

/** `end(text)` adds an empty chunk, which turns one plain write into a vectored one that costs a small reply a tenth more. */
function endWithText(response: ServerResponse, text: string): undefined {
  response.write(text);
  response.socket?.uncork();
  response.end();
}

/** Returns a promise while a file is being streamed. */
export function sendReply(
  response: ServerResponse,
  status: number,
  headers: OutgoingHttpHeaders,
  body: WireBody | undefined,
): Promise<void> | undefined {
  if (body === undefined && status !== 204 && status !== 304 && response.req.method !== "HEAD")
    headers["Content-Length"] = 0;
  response.writeHead(status, headers);
  if (typeof body === "string") return endWithText(response, body);
  if (!isLazyBody(body)) {
    response.end(body);
    return;
  }
  return pipeline(body.stream(), response).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ERR_STREAM_PREMATURE_CLOSE") throw error;
  });
}
