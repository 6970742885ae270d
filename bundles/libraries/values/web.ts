// Bodies that can be read only once or only by waiting, as a user's code may set them: streams and the web's types.
// They become bytes as the step ends, so that no later step needs to know them.

import { isUtf8Name } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { bytesView, isByteStream, keepStream } from "./body.ts";
import { withCharset } from "./decoding.ts";

const CHARSET_PARAMETER = /;\s*charset\s*=\s*"?[^";\s]+"?/i;

type Taker = (value: never, x: Exchange) => unknown;

/** The charset that a `Content-Type` states. */
export function charsetOfType(contentType: string | null | undefined): string | undefined {
  return /;\s*charset\s*=\s*"?([^";\s]+)/i.exec(contentType ?? "")?.[1];
}

/** Makes a stated charset say what the content is in. Where none is stated, one is added only if it is not UTF-8. */
export function typeStating(contentType: string, charset: string): string {
  const stated = charsetOfType(contentType);
  if (stated === undefined) return isUtf8Name(charset) ? contentType : `${contentType}; charset=${charset}`;
  const agrees = stated === charset || (isUtf8Name(stated) && isUtf8Name(charset));
  return agrees ? contentType : contentType.replace(CHARSET_PARAMETER, `; charset=${charset}`);
}

async function takeContent(stream: ReadableStream | null, type: string | null, x: Exchange): Promise<unknown> {
  if (type) x.headers.set("Content-Type", type);
  return stream && withCharset(await keepStream(stream, x), charsetOfType(type));
}

function takeResponse(response: Response, x: Exchange): Promise<unknown> {
  return takeContent(response.body, response.headers.get("content-type"), x);
}

/** A web stream does not say whether it holds bytes, or items for `split`. Its first chunk does. */
async function takeStream(stream: ReadableStream<unknown>, x: Exchange): Promise<unknown> {
  const chunks = stream[Symbol.asyncIterator]();
  const first = await chunks.next();
  async function* all(): AsyncIterable<unknown> {
    if (!first.done) yield first.value;
    yield* chunks;
  }
  if (first.done) return null;
  return first.value instanceof Uint8Array ? keepStream(all() as AsyncIterable<Uint8Array>, x) : all();
}

function takeForm(form: URLSearchParams, x: Exchange): string {
  x.headers.set("Content-Type", "application/x-www-form-urlencoded");
  return form.toString();
}

/** By tag, since a library may bring classes of its own, and naming Node's would load its whole HTTP client. */
const TAKERS = new Map<unknown, Taker>([
  ["Blob", (blob: Blob, x) => takeContent(blob.stream(), blob.type, x)],
  ["File", (file: File, x) => takeContent(file.stream(), file.type, x)],
  ["FormData", (form: FormData, x) => takeResponse(new Response(form), x)],
  ["ReadableStream", takeStream],
  ["Request", takeResponse],
  [
    "Response",
    (response: Response, x) => {
      x.headers.set("CamelHttpResponseCode", response.status);
      return takeResponse(response, x);
    },
  ],
  ["URLSearchParams", takeForm],
]);

/** What a value is as a body, or a promise of that. Most values are themselves. */
export function asBody(value: unknown, x: Exchange): unknown {
  if (typeof value !== "object" || value === null || Buffer.isBuffer(value)) return value;
  if (isByteStream(value)) return keepStream(value, x);
  const tag = (value as { [Symbol.toStringTag]?: string })[Symbol.toStringTag];
  if (tag === undefined) return value;
  const take = TAKERS.get(tag);
  return take ? take(value as never, x) : (bytesView(value) ?? value);
}
