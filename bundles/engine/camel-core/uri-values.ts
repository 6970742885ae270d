// What fills a placeholder in an endpoint's option is a value: a + or an & in it must not be read as part of the URI.
import { isUtf8 } from "node:buffer";
import { Problem } from "caravanserai";

const OPEN = "\uE002";
const CLOSE = "\uE003";
const MARKS = /[\uE002\uE003]/g;
/** The text so far ends where an option's value starts. */
const BEFORE_VALUE = /\?(?:[^]*&)?\s*[\w.%-]+=\s*$/;
const BEFORE_PASSWORD = /^\s*[\w+.:-]+:\/\/[^/?@:]*:$/;
const BEFORE_USER = /^\s*[\w+.:-]+:\/\/$/;
const AFTER_USER = /^(?::(?:\uE002[^\uE003]*\uE003+|[^/?@\uE002]*))?@/;
/** The text so far has named an HTTP server, and has not reached the query. */
export const IN_HTTP_PATH = /^\s*(?:(?:jetty|undertow|netty4?-http):)?https?4?:(?:\/\/)?[^/?]+\/[^?]*$/;
/** What follows a value shows that the path goes on, or that the query is still to come. */
export const PATH_GOES_ON = /^\/|^[^&]*\?/;
const RAW = /^RAW(?:\(([^]*)\)|\{([^]*)\})$/;

/** One option of a query: its name, and its value in RAW(…), in RAW{…} or plain. */
export const OPTION = /([^&=]+)(?:=\s*(?:RAW\(([^]*?)\)\s*(?=&|$)|RAW\{([^]*?)\}\s*(?=&|$)|([^&]*)))?/g;
/** In the arguments of `exec:`, the next character is from a message, and neither parts nor quotes. */
export const LITERAL_NEXT = "\uE004";

/** Marks what has filled a placeholder, until `protectValues` has seen where it stands. */
export function markValue(value: string): string {
  return OPEN + value + CLOSE;
}

export function withoutMarks(text: string): string {
  return text.replaceAll(MARKS, "");
}

function decodeEscapes(escapes: string): string {
  const bytes = Buffer.from(escapes.replaceAll("%", ""), "hex");
  if (isUtf8(bytes)) return bytes.toString();
  // The value may be a secret, so it is not shown.
  throw new Problem("OPTION_INVALID", {
    message: "An option of the endpoint has % escapes that are not UTF-8.",
    hint: "Write a % that stands for itself as %25, or the whole value as RAW(value).",
  });
}

/** An option's value as a URI writes it. A `%` that starts no escape stands for itself. */
export function decodeOption(written: string): string {
  return written.replaceAll("+", " ").replaceAll(/(?:%[0-9a-f]{2})+/gi, decodeEscapes);
}

export function optionsIn(query: string): [name: string, value: string][] {
  return Array.from(query.matchAll(OPTION), ([, name, raw, braced, plain = ""]) => [
    decodeOption(name!.trim()),
    raw ?? braced ?? decodeOption(plain.trim()),
  ]);
}

/** Writes an option's value so that it is read back whole. RAW is preferred, since a secret is masked by its text. */
export function encodeOption(value: string): string {
  if (!/[&+%]|^\s|\s$|^RAW[({]/.test(value)) return value;
  return /\)\s*&/.test(value)
    ? value.replaceAll(/[&+%\s(]/g, (special) => `%${special.charCodeAt(0).toString(16).padStart(2, "0")}`)
    : `RAW(${value})`;
}

/** Where the marked value that starts here ends. Values may hold further ones. */
function endOfValue(uri: string, start: number): number {
  let depth = 0;
  for (let position = start; position < uri.length; position++) {
    if (uri[position] === OPEN) depth++;
    if (uri[position] === CLOSE) depth--;
    if (depth === 0) return position + 1;
  }
  return uri.length;
}

/** Rewrites the option's value that starts here, and gives the position after it. */
function protectOption(uri: string, start: number): [written: string, end: number] {
  const closer = { "RAW(": ")", "RAW{": "}" }[uri.slice(start, start + 4)];
  const ends = closer ? new RegExp(`^\\${closer}\\s*(?=&|\uE003|$)`) : /^(?=&|\uE003|$)/;
  const read = closer ? String : decodeOption;
  let value = "";
  let literal = "";
  let position = closer ? start + 4 : start;
  while (position < uri.length && !ends.test(uri.slice(position))) {
    const end = uri[position] === OPEN ? endOfValue(uri, position) : position + 1;
    if (uri[position] === OPEN) {
      const filled = withoutMarks(uri.slice(position, end));
      // Camel's manual has secrets written as RAW(…) in the properties file.
      const [, round, curly] = (closer ? undefined : RAW.exec(filled)) ?? [];
      value += read(literal) + (round ?? curly ?? filled);
      literal = "";
    } else {
      literal += uri[position];
    }
    position = end;
  }
  const end = position + (ends.exec(uri.slice(position))?.[0].length ?? 0);
  const written = uri.slice(start, end);
  return [written.includes(OPEN) ? encodeOption(value + read(closer ? literal : literal.trimEnd())) : written, end];
}

/** A value that is a login, or lies inside an HTTP path, written so that it stays there. Nothing for any other. */
function protectPart(before: string, value: string, after: string): string | undefined {
  if (after.startsWith("@") && BEFORE_PASSWORD.test(before)) return encodeURIComponent(value);
  if (BEFORE_USER.test(before) && AFTER_USER.test(after)) return value.replaceAll(/[@/?#\\]/g, encodeURIComponent);
  // The last value of a path may bring the query along, and one for toD may hold Simple.
  const bringsMore = value.includes("${") || (value.includes("?") && !PATH_GOES_ON.test(after));
  return IN_HTTP_PATH.test(before) && !bringsMore ? value.replaceAll(/[?#\\]/g, encodeURIComponent) : undefined;
}

/** Takes the marks out of a URI. Any other value before the options may be any part of it, or all of it. */
export function protectValues(uri: string): string {
  let result = "";
  let position = 0;
  while (position < uri.length) {
    const character = uri[position]!;
    const end = character === OPEN ? endOfValue(uri, position) : position + 1;
    const part =
      character === OPEN ? protectPart(result, withoutMarks(uri.slice(position, end)), uri.slice(end)) : undefined;
    if (part !== undefined) {
      result += part;
      position = end;
      continue;
    }
    result += withoutMarks(character);
    position++;
    if (character === "=" && BEFORE_VALUE.test(result)) {
      const [written, after] = protectOption(uri, position);
      result += written;
      position = after;
    }
  }
  return result;
}
