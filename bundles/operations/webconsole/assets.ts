import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { BundleContext } from "caravanserai";
import { HttpRefusal, type HttpCall } from "caravanserai/http-server";
import { ConsolePage } from "./api.ts";

const SCRIPT = "text/javascript";
const FILES = new Map<string, readonly [file: string, type: string]>([
  ["/", ["public/index.html", "text/html"]],
  ["/icon.svg", ["public/icon.svg", "image/svg+xml"]],
  ["/app.js", ["app.js", SCRIPT]],
  ["/style.css", ["style.css", "text/css"]],
]);

export function addedPages(ctx: BundleContext): (ConsolePage & { readonly scriptPath: string })[] {
  // The service's id makes a redeployed page a new module to the browser.
  return ctx.services.references(ConsolePage).map(({ id, service }) => ({ ...service, scriptPath: `pages/${id}.js` }));
}

export async function serveAsset(ctx: BundleContext, { request, response, path }: HttpCall): Promise<void> {
  const [file, type = SCRIPT] = FILES.get(path) ?? [];
  const content = file
    ? await readFile(join(ctx.bundle.root, file))
    : addedPages(ctx).find(({ scriptPath }) => `/${scriptPath}` === path)?.script;
  if (content === undefined) throw new HttpRefusal(404, "Not Found");
  const tag = `"${createHash("sha1").update(content).digest("base64url")}"`;
  const known = request.headers["if-none-match"] === tag;
  response
    .writeHead(known ? 304 : 200, { "Content-Type": `${type}; charset=utf-8`, "Cache-Control": "no-cache", ETag: tag })
    .end(known ? undefined : content);
}
