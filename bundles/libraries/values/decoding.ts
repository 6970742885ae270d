// Bodies of bytes as text.

import { isUtf8 } from "node:buffer";
import { Problem, type Place } from "caravanserai";
import { charsetFor, decodePieces, decodeWhole, isWideCharset } from "caravanserai/internal";
import { isLazyBody, type LazyBody } from "./body.ts";
import { malformed } from "./exceptions.ts";

/** A charset belongs to its bytes, not to the exchange, so it ends when they are replaced. */
const charsets = new WeakMap<Uint8Array, string>();

/** Says which charset these bytes are in, as their sender has stated it. */
export function withCharset<T extends Uint8Array | LazyBody>(content: T, charset: string | undefined): T {
  if (charset === undefined || charset === charsetOfBody(content)) return content;
  if (!(content instanceof Uint8Array)) return { ...(content as LazyBody), charset } as T;
  charsets.set(content, charset);
  return content;
}

export function charsetOfBody(body: unknown): string | undefined {
  if (body instanceof Uint8Array) return charsets.get(body);
  return isLazyBody(body) ? body.charset : undefined;
}

function refuse(at: Place, message: string): unknown {
  const hint = "Save it as UTF-8, or name its charset on the endpoint, such as charset=windows-1252.";
  return malformed(new Problem("TEXT_MALFORMED", { at, message, hint }), "CharacterCodingException");
}

/**
 * A byte order mark wins, then `charset`, then an XML declaration, else UTF-8. Bad bytes are refused with their place
 * in `file`.
 */
export function decodeText(bytes: Uint8Array, charset?: string, file = "body"): string {
  return decodeWhole(bytes, { file, charset, refuse });
}

/** The same for bytes that arrive in pieces. */
export function decodeStream(
  pieces: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  charset?: string,
  file = "body",
): AsyncIterable<string> {
  return decodePieces(pieces, { file, charset, refuse });
}

/** A body that outlives its source: unread content is read, as text if it is text. */
export function materialize(body: unknown): unknown {
  if (!isLazyBody(body)) return body;
  const bytes = body.bytes();
  const { charset, label } = body;
  if (charset === undefined) return isUtf8(bytes) ? decodeText(bytes, "UTF-8", label) : bytes;
  // The charset of a packed file is that of the text inside it.
  const isBinary = bytes.includes(0) && !isWideCharset(charsetFor(bytes, charset));
  return isBinary ? withCharset(bytes, charset) : decodeText(bytes, charset, label);
}
