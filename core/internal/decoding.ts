// Bytes into text, for bodies and definitions alike. A byte that its charset lacks is refused, never replaced.

import { isAscii } from "node:buffer";
import { Problem, type Place } from "../api/problem.ts";
import { charsetFor, codePageOf, HEAD_LENGTH, iconv, isUtf8Name } from "./charsets.ts";

export interface TextSource {
  /** What an error calls the text. */
  readonly file: string;
  /** The charset that its sender or the route has stated. */
  readonly charset?: string | undefined;
  /** Makes the error for bad bytes. */
  readonly refuse: (at: Place, message: string) => unknown;
}

interface Decoder {
  write(bytes: Uint8Array): string;
  end(): string | undefined;
}

const UTF_8 = new TextDecoder("utf-8", { fatal: true });

/** Latin-1 has every byte, so it needs no table: iconv-lite calls that "binary", and is ten times faster with it. */
function decodingName(charset: string): string {
  const codePage = codePageOf(charset);
  return codePage === "cp28591" ? "binary" : codePage;
}

function utf8Decoder(): Decoder {
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  let betweenCharacters = true;
  return {
    write(bytes) {
      // ASCII needs no decoding, which is several times faster.
      const isPlain = betweenCharacters && isAscii(bytes);
      if (bytes.length > 0) betweenCharacters = bytes.at(-1)! < 0x80;
      if (isPlain) return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");
      return decoder.decode(bytes, { stream: true });
    },
    end: () => decoder.decode(),
  };
}

function countLineFeeds(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** The decoders do not say where they stopped, so the bytes are read again with replacement characters. */
function refusal(source: TextSource, charset: string, bytes: Uint8Array, linesBefore: number | undefined): unknown {
  const { file, refuse } = source;
  let codePage: string;
  try {
    codePage = decodingName(charset);
  } catch {
    return refuse({ file }, `The text is said to be in "${charset}", and there is no such charset.`);
  }
  const text = iconv().decode(bytes, codePage);
  // A later piece may start in the middle of a character, which is no fault.
  const firstBad = text.search(linesBefore === undefined ? /\uFFFD/ : /(?<=[^\uFFFD])\uFFFD/);
  const before = text.slice(0, Math.max(0, firstBad));
  const lineFeeds = countLineFeeds(before);
  const seesLineStart = linesBefore === undefined || lineFeeds > 0;
  const column = seesLineStart ? before.length - before.lastIndexOf("\n") : undefined;
  return refuse({ file, line: (linesBefore ?? 0) + lineFeeds + 1, column }, `The text is not valid ${charset}.`);
}

/** A byte order mark is dropped. */
export function decodeWhole(bytes: Uint8Array, source: TextSource): string {
  const charset = charsetFor(bytes, source.charset);
  try {
    return isUtf8Name(charset) ? UTF_8.decode(bytes) : iconv().decode(bytes, decodingName(charset), { fatal: true });
  } catch (error) {
    if (!(error instanceof TypeError || error instanceof Problem)) throw error;
    throw refusal(source, charset, bytes, undefined);
  }
}

/**
 * Joins the first pieces until they show what the text says of its charset. A line is enough: a pipe may pause there.
 */
async function* withWholeHead(pieces: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): AsyncIterable<Uint8Array> {
  let head: Uint8Array | undefined = new Uint8Array();
  for await (const piece of pieces) {
    if (head === undefined) {
      yield piece;
      continue;
    }
    head = head.length === 0 ? piece : Buffer.concat([head, piece]);
    if (head.length < HEAD_LENGTH && !head.includes(0x0a)) continue;
    yield head;
    head = undefined;
  }
  if (head !== undefined) yield head;
}

/** The same for bytes that arrive in pieces. */
export async function* decodePieces(
  pieces: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  source: TextSource,
): AsyncIterable<string> {
  let charset = "";
  let decoder: Decoder | undefined;
  let lines: number | undefined;
  for await (const bytes of withWholeHead(pieces)) {
    let text: string;
    try {
      charset ||= charsetFor(bytes, source.charset);
      decoder ??= isUtf8Name(charset) ? utf8Decoder() : iconv().getDecoder(decodingName(charset), { fatal: true });
      text = decoder.write(bytes);
    } catch {
      throw refusal(source, charset, bytes, lines);
    }
    yield lines === undefined ? text.replace(/^\uFEFF/, "") : text;
    lines = (lines ?? 0) + countLineFeeds(text);
  }
  let rest: string | undefined;
  try {
    rest = decoder?.end();
  } catch {
    throw refusal(source, charset, new Uint8Array(), lines);
  }
  if (rest) yield rest;
}

function refuseDefinition(at: Place, message: string): Problem {
  return new Problem("ENCODING_INVALID", { at, message, hint: "Save it as UTF-8." });
}

/** The text of a definition: a route file, a configuration, a script, a template. */
export function decodeDefinition(bytes: Uint8Array, file: string): string {
  return decodeWhole(bytes, { file, refuse: refuseDefinition });
}
