import type { Transform } from "node:stream";
import { createBrotliDecompress, createGunzip, createInflate, createInflateRaw } from "node:zlib";

const ENCODINGS = new Set(["gzip", "x-gzip", "deflate", "br"]);
const ZLIB_METHOD_DEFLATE = 8;

/** The value of a Content-Encoding header, in lower case. Nothing where it says that there is none. */
export function encodingOf(header: string | undefined): string | undefined {
  const encoding = header?.trim().toLowerCase();
  return encoding === "identity" || encoding === "" ? undefined : encoding;
}

export function canDecompress(encoding: string): boolean {
  return ENCODINGS.has(encoding);
}

/** Some senders leave zlib's header off `deflate` (RFC 9110, 8.4.1.2), which shows in the content's `start`. */
export function decompressorFor(encoding: string, start: Buffer): Transform {
  if (encoding === "br") return createBrotliDecompress();
  if (encoding !== "deflate") return createGunzip();
  return (start[0]! & 0x0f) === ZLIB_METHOD_DEFLATE ? createInflate() : createInflateRaw();
}
