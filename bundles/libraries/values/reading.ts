import { isAscii } from "node:buffer";
import { isProblem, Problem, text } from "caravanserai";
import { formatPlace } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { isLazyBody } from "./body.ts";
import { decoderFor, toText } from "./text.ts";

/** The property that holds the names of a table's columns. Simple finds those keys of a row in any letter case. */
export const COLUMN_NAMES = "CamelColumnNames";

/** What errors call the body: its file, if it came from one. */
export function bodyName(x: Exchange): string {
  return toText(x.headers.get("CamelFileName") ?? "body");
}

/** The charset that the body's source, or the route, has stated. */
export function statedCharset(x: Exchange): string | undefined {
  return (
    (isLazyBody(x.body) ? x.body.charset : undefined) ?? (x.properties.get("CamelCharsetName") as string | undefined)
  );
}

/**
 * Marks a parser's problem as the message's own fault, so that an HTTP caller gets 400 and a file is not tried again.
 * `className` is what Camel would have thrown. Any other error is returned as it is.
 */
export function malformed(error: unknown, className: string): unknown {
  if (!isProblem(error) || "javaClass" in error) return error;
  return Object.assign(error, {
    javaClass: className,
    fields: [{ path: error.at ? formatPlace(error.at) : "", message: error.message }],
  });
}

/** Node's error for bytes that a charset lacks names neither the file nor the remedy. Any other error is returned as it is. */
export function undecodable(error: unknown, name: string, charset = "UTF-8"): unknown {
  if ((error as NodeJS.ErrnoException | undefined)?.code !== "ERR_ENCODING_INVALID_ENCODED_DATA") return error;
  const hint = "Save it as UTF-8, or name its charset on the endpoint, such as charset=windows-1252 or charset=UTF-16.";
  return malformed(
    new Problem("TEXT_MALFORMED", { at: { file: name }, message: `The text is not valid ${charset}.`, hint }),
    "CharacterCodingException",
  );
}

async function* decodeStream(
  open: () => AsyncIterable<Buffer>,
  name: string,
  charset: string | undefined,
): AsyncIterable<string> {
  const decoder = decoderFor(charset);
  const isUtf8 = charset === undefined || /^utf-?8$/i.test(charset);
  let betweenCharacters = true;
  try {
    for await (const bytes of open()) {
      // ASCII needs no decoding, which is several times faster.
      yield isUtf8 && betweenCharacters && isAscii(bytes)
        ? bytes.toString("latin1")
        : decoder.decode(bytes, { stream: true });
      if (bytes.length > 0) betweenCharacters = bytes.at(-1)! < 0x80;
    }
    const rest = decoder.decode();
    if (rest !== "") yield rest;
  } catch (error) {
    throw undecodable(error, name, charset);
  }
}

/** The present body as pieces of text. It is read only when iterated, and anew each time. */
export function textChunks(x: Exchange, charset = statedCharset(x)): AsyncIterable<string> {
  const { body } = x;
  const name = bodyName(x);
  async function* whole<T>(content: T): AsyncIterable<T> {
    yield content;
  }
  if (!isLazyBody(body) && !(body instanceof Uint8Array))
    return { [Symbol.asyncIterator]: () => whole(toText(body))[Symbol.asyncIterator]() };
  const open = (): AsyncIterable<Buffer> =>
    isLazyBody(body) ? body.stream() : whole(Buffer.from(body.buffer, body.byteOffset, body.length));
  return { [Symbol.asyncIterator]: () => decodeStream(open, name, charset)[Symbol.asyncIterator]() };
}

export const sourceOption = text({
  aliases: ["headerName"],
  doc: "Queries `header:NAME`, `property:NAME` or `variable:NAME` instead of the body. A bare name is a header.",
});

/** A language's `source` option: `header:NAME`, `property:NAME`, `variable:NAME` or a header's bare name. Undefined for the body. */
export function sourceReader(
  source: string | undefined,
): { readonly name: string; read(x: Exchange): unknown } | undefined {
  if (source === undefined || source === "body") return undefined;
  const [, kind = "header", name = ""] = /^(?:(header|property|exchangeProperty|variable):)?(.*)$/s.exec(source)!;
  return {
    name: `${kind} ${name}`,
    read: (x) => (kind === "header" ? x.headers : kind === "variable" ? x.variables : x.properties).get(name),
  };
}
