import { isProblem, text } from "caravanserai";
import type { Exchange } from "caravanserai/routes";
import { isLazyBody, type LazyBody } from "./body.ts";
import { charsetOfBody, decodeStream, decodeText } from "./decoding.ts";
import { isValidationError } from "./exceptions.ts";
import { toBytes, toContent, toText } from "./text.ts";

/** The property that holds the names of a table's columns. Simple finds those keys of a row in any letter case. */
export const COLUMN_NAMES = "CamelColumnNames";

/** What errors call the body: its file, if it came from one. */
export function bodyName(x: Exchange): string {
  return toText(x.headers.get("CamelFileName") ?? "body");
}

const IN_PART = /, part \d+$/;

/**
 * A parser counts lines from the start of what it is given. For a part of a split, the place says which part that was.
 */
export function placeInPart(error: unknown, index: number): void {
  if (!isValidationError(error) || !isProblem(error) || !error.at || IN_PART.test(error.at.file)) return;
  Object.assign(error, { at: { ...error.at, file: `${error.at.file}, part ${index + 1}` } });
}

/** The charset that the body's source has stated, else the one that the route states. */
export function statedCharset(x: Exchange): string | undefined {
  return charsetOfBody(x.body) ?? (x.properties.get("CamelCharsetName") as string | undefined);
}

/** Whether a body is content that has not been decoded. */
export function isBytes(body: unknown): body is Uint8Array | LazyBody {
  return body instanceof Uint8Array || isLazyBody(body);
}

/** The body as the text that a target is sent or a parser reads. */
export function bodyText(x: Exchange, charset = statedCharset(x)): string {
  return isBytes(x.body) ? decodeText(toBytes(x.body), charset, bodyName(x)) : toContent(x.body);
}

/** The present body as pieces of text. It is read only when iterated, and anew each time. */
export function textChunks(x: Exchange, charset = statedCharset(x)): AsyncIterable<string> {
  const { body } = x;
  const name = bodyName(x);
  async function* whole(): AsyncIterable<string> {
    yield body instanceof Uint8Array ? decodeText(body, charset, name) : toContent(body);
  }
  const read = (): AsyncIterable<string> => (isLazyBody(body) ? decodeStream(body.stream(), charset, name) : whole());
  return { [Symbol.asyncIterator]: () => read()[Symbol.asyncIterator]() };
}

export const sourceOption = text({
  aliases: ["headerName"],
  doc: "Queries `header:NAME`, `property:NAME` or `variable:NAME` instead of the body. A bare name is a header.",
});

/**
 * A language's `source` option: `header:NAME`, `property:NAME`, `variable:NAME` or a header's bare name. Undefined for
 * the body.
 */
export function sourceReader(
  source: string | undefined,
): { readonly name: string; read(x: Exchange): unknown } | undefined {
  if (source === undefined || source === "body") return undefined;
  const [, kind = "header", name = ""] = /^(?:(header|property|exchangeProperty|variable):)?(.*)$/s.exec(source)!;
  const read = (x: Exchange): unknown => {
    if (kind === "header") return x.headers.get(name);
    return kind === "variable" ? x.variables.get(name) : x.properties.get(name);
  };
  return { name: `${kind} ${name}`, read };
}
