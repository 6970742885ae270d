// The table of conversions to text and to bytes.

import { Problem } from "caravanserai";
import { permanent, XML_DECLARATION } from "caravanserai/internal";
import { entriesInOrder, plainDigits } from "caravanserai/json";
import { bytesView, isLazyBody } from "./body.ts";
import { dateFormatter } from "./dates.ts";
import { charsetOfBody, decodeText } from "./decoding.ts";
import { firstParameter, isParameters } from "./parameters.ts";

/** A number that Java would hold as a Double, so that a whole one prints as `3.0`. */
export function doubleText(value: number): string {
  return Number.isInteger(value) ? `${plainDigits(value)}.0` : plainDigits(value);
}

const dateText = dateFormatter("EEE MMM dd HH:mm:ss zzz yyyy");

/** The failure of a body that a format or target has no faithful form for. */
export function unsuitable(
  message: string,
  hint: string,
  javaClass = "org.apache.camel.InvalidPayloadException",
): Error {
  return permanent(Object.assign(new Problem("BODY_UNSUITABLE", { message, hint }), { javaClass }));
}

/** Whether a value is a row: a Map, or an object that shows its fields and has no text of its own. */
export function isRow(value: unknown): value is object {
  if (typeof value !== "object" || value === null || isLazyBody(value)) return false;
  if (value instanceof Map) return true;
  const hasOwnText = typeof value.toString === "function" && value.toString !== Object.prototype.toString;
  if (hasOwnText || Symbol.asyncIterator in value) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === null || prototype === Object.prototype) return true;
  return !(Symbol.toStringTag in value) && Object.keys(value).length > 0;
}

const contents = new WeakMap<object, (value: object) => string>();

/**
 * Gives an object that was read from XML the way back, for wherever text or bytes are needed. `write` must not hold the
 * object: V8's quick collections keep whatever a WeakMap's values reach, so every message would grow old.
 */
export function declareXml(value: object, write: (value: object) => string): void {
  contents.set(value, write);
}

export function hasXml(value: unknown): value is object {
  return typeof value === "object" && value !== null && contents.has(value);
}

export function isList(value: unknown): value is readonly unknown[] | Set<unknown> {
  return Array.isArray(value) || value instanceof Set;
}

function objectText(value: object, charset: string | undefined): string {
  const inner = (item: unknown): string => (item === null || item === undefined ? "null" : toText(item, charset));
  const bytes = isLazyBody(value) ? value.bytes() : bytesView(value);
  if (bytes) return decodeText(bytes, charsetOfBody(value) ?? charset);
  if (isParameters(value)) return toText(firstParameter(value), charset);
  if (isList(value)) return `[${Array.from(value, inner).join(", ")}]`;
  if (value instanceof Date) return dateText(value);
  if (value instanceof Error) return `${(value as { javaClass?: string }).javaClass ?? value.name}: ${value.message}`;
  if (contents.has(value)) return contents.get(value)!(value);
  if (isRow(value)) {
    const entries = entriesInOrder(value).map(([key, item]) => `${inner(key)}=${inner(item)}`);
    return `{${entries.join(", ")}}`;
  }
  const { toString, constructor } = value as object;
  if (toString !== Object.prototype.toString) return String(value);
  if (Symbol.asyncIterator in value) {
    throw unsuitable("The body is a stream of items, which has no text.", "Split it, or marshal it, first.");
  }
  throw unsuitable(`A ${constructor.name} has no text.`, "Turn it into text or bytes first.");
}

/**
 * Text as Java would print it: `[a, b]` for a list, `{k=v}` for a map, but a number in plain digits. Null gives empty
 * text.
 */
export function toText(value: unknown, charset?: string): string {
  if (typeof value === "string") return value;
  if (value === null || value === undefined) return "";
  if (typeof value === "number") return plainDigits(value);
  return typeof value === "object" ? objectText(value, charset) : String(value);
}

function kindWithoutText(value: unknown): string | undefined {
  if (typeof value === "function" || typeof value === "symbol") return `a ${typeof value}`;
  if (isList(value)) return "a list";
  return isRow(value) && !hasXml(value) ? "an object" : undefined;
}

/** The text that a target is sent. What Java prints for a list or a map cannot be read back, so those are refused. */
export function toContent(value: unknown, charset?: string): string {
  if (typeof value === "string") return value;
  if (isParameters(value) && value.length === 1) return toContent(value[0], charset);
  const kind = kindWithoutText(value);
  if (kind === undefined) return toText(value, charset);
  throw unsuitable(
    `The body is ${kind}, and text or bytes are needed.`,
    "Marshal it first, such as to JSON or CSV. For Java's way to print it, convert it to String.",
  );
}

/** One value in a data format that holds only text, such as CSV or XML: a date in ISO 8601, and bytes in base64. */
export function fieldText(value: unknown): string {
  if (typeof value !== "object" || value === null) return toContent(value);
  if (!(value instanceof Date)) return bytesView(value)?.toString("base64") ?? toContent(value);
  if (Number.isNaN(value.getTime()))
    throw unsuitable("An invalid date cannot be written.", "Check what it was made from.");
  return value.toISOString();
}

/** Makes an XML declaration name the charset that the text is about to be written in. */
export function declaring(text: string, charset: string): string {
  const mayDeclare = text.charCodeAt(0) <= 0x20 || text.startsWith("<?");
  const [whole, before, declared] = (mayDeclare && XML_DECLARATION.exec(text)) || [];
  if (declared === undefined || declared.toLowerCase() === charset.toLowerCase()) return text;
  return before + charset + text.slice(whole!.length);
}

/** Refuses text for which Node would write U+FFFD. */
export function wellFormed(text: string): string {
  if (text.isWellFormed()) return text;
  throw unsuitable(
    `The text holds half of a character, at position ${text.search(/\p{Surrogate}/u)}, and UTF-8 has no bytes for that.`,
    "Cut text between characters, not inside an emoji.",
    "java.nio.charset.CharacterCodingException",
  );
}

/** A whole text, made fit to be written as UTF-8. */
export function forUtf8(text: string): string {
  return declaring(wellFormed(text), "UTF-8");
}

/** Text becomes UTF-8. */
export function toBytes(value: unknown): Buffer {
  if (isLazyBody(value)) return value.bytes();
  return bytesView(value) ?? Buffer.from(forUtf8(toContent(value)));
}

/** Camel's test of a value: null, blank text, `false` in any case, NaN and an empty list are false; 0 is true. */
export function isTrue(value: unknown): boolean {
  if (typeof value === "boolean") return value;
  if (typeof value === "string") return value.trim() !== "" && value.toLowerCase() !== "false";
  if (Array.isArray(value)) return value.length > 0;
  if (value instanceof Set) return value.size > 0;
  return value !== null && value !== undefined && !Number.isNaN(value);
}
