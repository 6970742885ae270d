import { isUtf8 } from "node:buffer";
import type { OutgoingHttpHeaders } from "node:http";
import { Readable } from "node:stream";
import { charsetFor, isUtf8Name } from "caravanserai/internal";
import { entriesInOrder, stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import {
  bytesView,
  charsetOfBody,
  charsetOfType,
  fieldText,
  forUtf8,
  isBatch,
  hasXml,
  isLazyBody,
  isNothing,
  isList,
  isRow,
  loneParameter,
  toBytes,
  toContent,
  typeStating,
  unsuitable,
  withCharset,
  type LazyBody,
} from "caravanserai/values";

const TEXTUAL = /^text\/|json|xml|x-www-form-urlencoded/i;
const BYTE_ORDER_MARK = 0xef;

export const FORM = /^application\/x-www-form-urlencoded/i;

export { charsetOfType as charsetOf };

function isText(bytes: Buffer, contentType: string | undefined, charset: string | undefined): boolean {
  if (contentType !== undefined && !TEXTUAL.test(contentType)) return false;
  return bytes[0] !== BYTE_ORDER_MARK && isUtf8Name(charsetFor(bytes, charset)) && isUtf8(bytes);
}

/** Text in UTF-8 becomes a string. Anything else stays bytes, so that it can be passed on unchanged. */
export function takeBody(x: Exchange, body: Buffer | LazyBody | undefined, contentType: string | undefined): void {
  const charset = charsetOfType(contentType);
  if (body === undefined) x.body = null;
  else if (Buffer.isBuffer(body) && isText(body, contentType, charset)) x.body = body.toString();
  else x.body = withCharset(body, charset);
}

export type WireBody = string | Uint8Array | LazyBody;

/** A list or an object, as opposed to content. */
export function isData(value: unknown): value is object {
  return isList(value) || isRow(value);
}

/** Content that is sent in pieces. It may last no longer than its unit of work. */
export function isStreamed(body: unknown): body is LazyBody | AsyncIterable<unknown> {
  return typeof body === "object" && body !== null && (Symbol.asyncIterator in body || isLazyBody(body));
}

/** Content that passes through as it arrives, and is kept nowhere. */
export function readableOnce(label: string, size: number | undefined, open: () => Readable): LazyBody {
  let opened = false;
  const refuse = (): never => {
    throw unsuitable(
      `A step needs ${label} whole or a second time, but it is passed on as it arrives.`,
      "Send it straight to a file, to a split with streaming, or to the HTTP caller. Or leave streamResponse off.",
    );
  };
  const stream = (): Readable => {
    if (opened) refuse();
    opened = true;
    return open();
  };
  const body = { lazy: true as const, once: true, label, size, bytes: refuse, stream };
  return body;
}

export function isReadableOnce(body: WireBody | undefined): boolean {
  return isLazyBody(body) && "once" in body;
}

async function* bytesOf(items: AsyncIterable<unknown>): AsyncIterable<Buffer> {
  for await (const item of items) yield isBatch(item) ? Buffer.concat(item.items.map(toBytes)) : toBytes(item);
}

function contentOf(body: unknown): Buffer | LazyBody | undefined {
  if (!isStreamed(body)) return bytesView(body);
  if (isLazyBody(body)) return body;
  return readableOnce("a stream of items", undefined, () => Readable.from(bytesOf(body), { objectMode: false }));
}

/** A list is a field that is repeated. */
function formOf(fields: object): string {
  const form = new URLSearchParams();
  for (const [name, value] of entriesInOrder(fields))
    for (const item of [value].flat()) form.append(toContent(name), forUtf8(fieldText(item)));
  return form.toString();
}

function wireText(text: string, contentType: string | undefined, headers: OutgoingHttpHeaders): string {
  headers["Content-Type"] = contentType === undefined ? "text/plain; charset=utf-8" : typeStating(contentType, "utf-8");
  headers["Content-Length"] = Buffer.byteLength(text);
  return text;
}

/** Makes a body ready to send, and adds its type and length to `headers`. Lists and objects go as JSON, or as a form if that is the type. One that was read from XML goes as XML. */
export function wireBody(
  body: unknown,
  contentType: string | undefined,
  headers: OutgoingHttpHeaders,
): WireBody | undefined {
  if (typeof body === "string") return wireText(forUtf8(body), contentType, headers);
  if (isNothing(body)) return undefined;
  const content = contentOf(body);
  if (content) {
    const charset = contentType && TEXTUAL.test(contentType) ? charsetOfBody(content) : undefined;
    const length = isLazyBody(content) ? content.size : content.length;
    headers["Content-Type"] = charset
      ? typeStating(contentType!, charset)
      : (contentType ?? "application/octet-stream");
    if (length !== undefined) headers["Content-Length"] = length;
    return content;
  }
  if (!isData(body)) return wireText(forUtf8(toContent(body)), contentType, headers);
  if (contentType && FORM.test(contentType) && isRow(body)) return wireText(formOf(body), contentType, headers);
  const wantsJson = contentType?.includes("json");
  if (!wantsJson && hasXml(loneParameter(body)))
    return wireText(forUtf8(toContent(body)), contentType?.includes("xml") ? contentType : "application/xml", headers);
  return wireText(stringifyJson(body), wantsJson ? contentType : "application/json", headers);
}
