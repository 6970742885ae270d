import { isUtf8 } from "node:buffer";
import type { OutgoingHttpHeaders } from "node:http";
import { isLazyBody, toText, type LazyBody } from "caravanserai/camel-core";
import { charsetFor, isUtf8Name } from "caravanserai/internal";
import { stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { forUtf8, withCharset } from "caravanserai/values";

const CHARSET = /;\s*charset="?([^";\s]+)"?/i;
const TEXTUAL = /^text\/|json|xml|x-www-form-urlencoded/i;
const UTF_8 = /^utf-?8$/i;
const BYTE_ORDER_MARK = 0xef;

export const FORM = /^application\/x-www-form-urlencoded/i;

export function charsetOf(contentType: string | undefined): string | undefined {
  return contentType && CHARSET.exec(contentType)?.[1];
}

/** Text in UTF-8 becomes a string. Anything else stays bytes, so that it can be passed on unchanged. */
export function takeBody(x: Exchange, bytes: Buffer | undefined, contentType: string | undefined): void {
  const charset = charsetOf(contentType);
  if (bytes === undefined) {
    x.body = null;
    return;
  }
  const isText =
    isUtf8Name(charsetFor(bytes, charset)) &&
    (contentType === undefined || TEXTUAL.test(contentType)) &&
    bytes[0] !== BYTE_ORDER_MARK &&
    isUtf8(bytes);
  x.body = isText ? bytes.toString() : withCharset(bytes, charset);
}

export type WireBody = string | Uint8Array | LazyBody;

export function isData(value: unknown): value is object {
  if (typeof value !== "object" || value === null || isLazyBody(value) || Symbol.asyncIterator in value) return false;
  return Array.isArray(value) || value.toString === Object.prototype.toString || value.toString === undefined;
}

function describe(headers: OutgoingHttpHeaders, contentType: string, length: number | undefined): void {
  headers["Content-Type"] = contentType;
  if (length !== undefined) headers["Content-Length"] = length;
}

/** Makes a body ready to send, and adds its type and length to `headers`. Lists and objects go as JSON, or as a form if that is the type. */
export function wireBody(
  body: unknown,
  contentType: string | undefined,
  headers: OutgoingHttpHeaders,
): WireBody | undefined {
  if (body === null || body === undefined) return undefined;
  if (body instanceof Uint8Array || isLazyBody(body)) {
    describe(headers, contentType ?? "application/octet-stream", body instanceof Uint8Array ? body.length : body.size);
    return body;
  }
  let text: string;
  if (!isData(body)) text = forUtf8(toText(body));
  else if (contentType && FORM.test(contentType)) {
    const fields = body instanceof Map ? [...(body as Map<unknown, unknown>)] : Object.entries(body);
    text = new URLSearchParams(
      fields.map(([name, value]): [string, string] => [toText(name), toText(value)]),
    ).toString();
  } else {
    text = stringifyJson(body);
    if (!contentType?.includes("json")) contentType = "application/json";
  }
  const charset = charsetOf(contentType);
  const declared =
    charset === undefined || UTF_8.test(charset) ? contentType : contentType!.replace(CHARSET, "; charset=utf-8");
  describe(headers, declared ?? "text/plain; charset=utf-8", Buffer.byteLength(text));
  return text;
}
