import { pipeline, type Readable, type Transform } from "node:stream";
import {
  createDeflate,
  createGunzip,
  createGzip,
  createInflate,
  deflateSync,
  gunzipSync,
  gzipSync,
  inflateSync,
  type ZlibOptions,
} from "node:zlib";
import { flag, integer, Problem, size, text, type BundleContext } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { DataFormat, dataFormat, registerNamed } from "caravanserai/camel-core";
import { encodeLast, encodersFor, unmappableOption } from "caravanserai/charsets";
import type { Exchange } from "caravanserai/routes";
import { bodyName, bodyText, charsetOfBody, isLazyBody, keepStream, malformed, withCharset } from "caravanserai/values";

/** Up to these sizes the work takes about a millisecond at most, and a stream would cost many times the work. */
const MOST_AT_ONCE = 32 * 1024;
const MOST_EXPANDED_AT_ONCE = 512 * 1024;

function refuse(x: Exchange, message: string, hint?: string): unknown {
  return malformed(
    new Problem("ENCODING_MALFORMED", { at: { file: bodyName(x) }, message, hint }),
    "java.io.IOException",
  );
}

function inLines(text: string, width: number, ending: string): string {
  const lines: string[] = [];
  for (let start = 0; start < text.length; start += width) lines.push(text.slice(start, start + width));
  lines.push("");
  return lines.join(ending);
}

const base64 = dataFormat({
  names: ["base64"],
  summary: "Bytes as base64 text.",
  options: {
    lineLength: integer({ default: 76, doc: "The length of written lines; 0 for one line with no ending." }),
    lineSeparator: text({ default: "\\r\\n", doc: "Ends each written line." }),
    urlSafe: flag({ doc: "Writes `-` and `_` for `+` and `/`, and no padding. Both alphabets are always read." }),
  },
  create({ lineLength, lineSeparator, urlSafe }) {
    const separator = lineSeparator.replaceAll("\\r", "\r").replaceAll("\\n", "\n");
    const width = lineLength < 4 ? undefined : lineLength - (lineLength % 4);
    return {
      marshal(x) {
        const encoded = x.bytes().toString(urlSafe ? "base64url" : "base64");
        return width === undefined ? encoded : inLines(encoded, width, separator);
      },
      unmarshal(x) {
        // Node would skip what is not base64, and stop at the first padding.
        const joined = x.text().replaceAll("\r\n", "").replaceAll("\n", "");
        const bytes = Buffer.from(joined, "base64");
        // Writing it back is many times quicker than looking at each character.
        if (bytes.toString("base64") === joined) return unpacked(x, bytes);
        const encoded = joined.replaceAll(/\s+/g, "").replace(/={1,2}$/, "");
        const stray = /[^\w+/-]/.exec(encoded);
        if (stray) throw refuse(x, `The text is not base64: it holds "${stray[0]}".`);
        if (encoded.length % 4 === 1) throw refuse(x, "The base64 text is cut short.");
        return unpacked(x, Buffer.from(encoded, "base64"));
      },
    };
  },
});

const string = dataFormat({
  names: ["string"],
  summary: "Text as the bytes of a charset.",
  options: {
    charset: text({ default: "UTF-8", doc: "Such as `windows-1252`." }),
    charsetUnmappable: unmappableOption,
  },
  prepare: ({ charset, charsetUnmappable }) => encodersFor(charset, charsetUnmappable),
  create({ charset, charsetUnmappable }) {
    const makeEncoder = encodersFor(charset, charsetUnmappable);
    return {
      marshal: (x) => withCharset(encodeLast(makeEncoder(bodyName(x)), bodyText(x)), charset),
      unmarshal: (x) => bodyText(x, charset),
    };
  },
});

/** A failure of either stream shows when the result is read. */
const through = (x: Exchange, transform: Transform): Readable => pipeline(x.stream(), transform, () => undefined);

async function* expand(x: Exchange, transform: Transform, format: string, limit: number): AsyncIterable<Buffer> {
  let total = 0;
  try {
    for await (const chunk of through(x, transform) as AsyncIterable<Buffer>) {
      total += chunk.length;
      if (total > limit) {
        throw refuse(
          x,
          `The ${format} data expands to more than ${limit} bytes.`,
          'Raise "maxDecompressedSize" if that is meant.',
        );
      }
      yield chunk;
    }
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code?.startsWith("Z_")
      ? refuse(x, `The body is not whole ${format} data: ${messageOf(error)}.`)
      : error;
  }
}

interface Direction {
  stream(how: ZlibOptions): Transform;
  atOnce(bytes: Buffer, how: ZlibOptions): Buffer;
}

function isSmall({ body }: Exchange): boolean {
  if (isLazyBody(body)) return (body.size ?? Infinity) <= MOST_AT_ONCE;
  return (typeof body === "string" || body instanceof Uint8Array) && body.length <= MOST_AT_ONCE;
}

/** Nothing if the data is damaged or large: the stream then says which. */
function expandAtOnce(x: Exchange, decompress: Direction, limit: number): Buffer | undefined {
  try {
    return isSmall(x)
      ? decompress.atOnce(x.bytes(), { maxOutputLength: Math.min(limit, MOST_EXPANDED_AT_ONCE) })
      : undefined;
  } catch {
    return undefined;
  }
}

/** The charset that is stated for packed bytes is that of the text inside them. */
function unpacked(x: Exchange, content: Buffer | AsyncIterable<Uint8Array>): unknown {
  const charset = charsetOfBody(x.body);
  if (Buffer.isBuffer(content)) return withCharset(content, charset);
  return keepStream(content, x).then((kept) => withCharset(kept, charset));
}

function compression(names: string[], format: string, compress: Direction, decompress: Direction): DataFormat {
  return dataFormat({
    names,
    summary: `Bytes compressed as ${format}, streamed.`,
    options: {
      compressionLevel: integer({
        default: -1,
        min: -1,
        max: 9,
        doc: "From 0 (none) to 9 (smallest); -1 is zlib's choice.",
      }),
      maxDecompressedSize: size({ default: "1gb", doc: "Data that expands past this is refused." }),
    },
    create: ({ compressionLevel: level, maxDecompressedSize: limit }) => ({
      marshal: (x) => (isSmall(x) ? compress.atOnce(x.bytes(), { level }) : through(x, compress.stream({ level }))),
      unmarshal(x) {
        const whole = expandAtOnce(x, decompress, limit);
        return unpacked(x, whole ?? expand(x, decompress.stream({ chunkSize: 64 * 1024 }), format, limit));
      },
    }),
  });
}

export function start(ctx: BundleContext): void {
  const gzip = compression(
    ["gzipDeflater", "gzip"],
    "gzip",
    { stream: createGzip, atOnce: gzipSync },
    { stream: createGunzip, atOnce: gunzipSync },
  );
  const deflate = compression(
    ["zipDeflater", "zip"],
    "zlib",
    { stream: createDeflate, atOnce: deflateSync },
    { stream: createInflate, atOnce: inflateSync },
  );
  for (const description of [base64, string, gzip, deflate]) registerNamed(ctx.services, DataFormat, description);
}
