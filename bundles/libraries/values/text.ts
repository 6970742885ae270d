import { isUtf8 } from "node:buffer";
import { isLazyBody } from "./body.ts";
import { zoneNamer } from "./dates.ts";

const LATIN_1 = /^(iso[-_]?8859[-_]?1|latin-?1)$/i;

/** A byte order mark is dropped. Bytes that the charset does not have are an error, never a replacement character. */
export function decoderFor(charset = "utf-8"): { decode(bytes?: Uint8Array, how?: { stream: boolean }): string } {
  // TextDecoder takes this name to mean Windows-1252.
  if (LATIN_1.test(charset))
    return {
      decode: (bytes) => (bytes ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1") : ""),
    };
  if (!/^utf-?16$/i.test(charset)) return new TextDecoder(charset, { fatal: true });
  // TextDecoder takes this name to mean little-endian, whatever the first bytes say.
  let chosen: ReturnType<typeof decoderFor> | undefined;
  return {
    decode: (bytes, how) =>
      (chosen ??= decoderFor(bytes?.[0] === 0xfe || bytes?.[0] === 0 ? "utf-16be" : "utf-16le")).decode(bytes, how),
  };
}

const utf8 = decoderFor();

export function decodeText(bytes: Uint8Array, charset?: string): string {
  if (charset === undefined) return utf8.decode(bytes);
  // Node 20 and 22 read Windows-1252 as Latin-1, and so lose "€", unless they are streaming.
  const decoder = decoderFor(charset);
  return decoder.decode(bytes, { stream: true }) + decoder.decode();
}

/** A body that outlives its source: unread content is read, as text if it is text. */
export function materialize(body: unknown): unknown {
  if (!isLazyBody(body)) return body;
  const bytes = body.bytes();
  return body.charset !== undefined || isUtf8(bytes) ? decodeText(bytes, body.charset) : bytes;
}

/** A number that Java would hold as a Double, so that a whole one prints as `3.0`. */
export function doubleText(value: number): string {
  const size = Math.abs(value);
  if (!Number.isFinite(value)) return String(value);
  if (size === 0 || (size >= 1e-3 && size < 1e7)) return Number.isInteger(value) ? value.toFixed(1) : String(value);
  return value
    .toExponential()
    .replace(/^(-?\d)e/, "$1.0e")
    .replace(/e\+?/, "E");
}

function dateText(date: Date): string {
  const [weekday, month, day, year, time] = date.toString().split(" ");
  return `${weekday} ${month} ${day} ${time} ${zoneNamer(undefined, "short")(date)} ${year}`;
}

function objectText(value: object, charset: string | undefined): string {
  const inner = (item: unknown): string => (item === null || item === undefined ? "null" : toText(item, charset));
  if (value instanceof Uint8Array) return decodeText(value, charset);
  if (Array.isArray(value) || value instanceof Set)
    return `[${Array.from(value as Iterable<unknown>, inner).join(", ")}]`;
  if (isLazyBody(value)) return decodeText(value.bytes(), value.charset ?? charset);
  if (value instanceof Date) return dateText(value);
  if (value instanceof Error) return `${(value as { javaClass?: string }).javaClass ?? value.name}: ${value.message}`;
  if (typeof value.toString === "function" && value.toString !== Object.prototype.toString) return value.toString();
  if (Symbol.asyncIterator in value) throw new TypeError("The body is a stream of items, which only split can read.");
  const entries = value instanceof Map ? [...(value as Map<unknown, unknown>)] : Object.entries(value);
  return `{${entries.map(([key, item]) => `${inner(key)}=${inner(item)}`).join(", ")}}`;
}

/** Text as Java would make it: `[a, b]` for a list, `{k=v}` for a map. Null gives empty text. */
export function toText(value: unknown, charset?: string): string {
  if (typeof value === "string") return value;
  if (value === null || value === undefined) return "";
  if (typeof value === "number" && !Number.isInteger(value)) return doubleText(value);
  return typeof value === "object" ? objectText(value, charset) : String(value);
}

/** Text becomes UTF-8. */
export function toBytes(value: unknown): Buffer {
  if (value instanceof Uint8Array)
    return Buffer.isBuffer(value) ? value : Buffer.from(value.buffer, value.byteOffset, value.length);
  return isLazyBody(value) ? value.bytes() : Buffer.from(toText(value));
}

/** Camel's test of a value: null, blank text, `false` in any case, NaN and an empty list are false; 0 is true. */
export function isTrue(value: unknown): boolean {
  if (typeof value === "boolean") return value;
  if (typeof value === "string") return value.trim() !== "" && value.toLowerCase() !== "false";
  if (Array.isArray(value)) return value.length > 0;
  return value !== null && value !== undefined && !Number.isNaN(value);
}
