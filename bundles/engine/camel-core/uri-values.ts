// What fills a placeholder in an endpoint's option is a value: a + or an & in it must not be read as part of the URI.

const OPEN = "\uE002";
const CLOSE = "\uE003";
const MARKS = /[\uE002\uE003]/g;
/** The text so far ends where an option's value starts. */
const BEFORE_VALUE = /\?(?:[^]*&)?\s*[\w.%-]+=\s*$/;
const BEFORE_PASSWORD = /^\s*[\w+.:-]+:\/\/[^/?@:]*:$/;
const RAW = /^RAW(?:\(([^]*)\)|\{([^]*)\})$/;

/** Marks what has filled a placeholder, until `protectValues` has seen where it stands. */
export function markValue(value: string): string {
  return OPEN + value + CLOSE;
}

export function withoutMarks(text: string): string {
  return text.replaceAll(MARKS, "");
}

/** An option's value as a URI writes it. A `%` that starts no escape stands for itself. */
export function decodeOption(written: string): string {
  return written
    .replaceAll("+", " ")
    .replaceAll(/(?:%[0-9a-f]{2})+/gi, (escapes) => Buffer.from(escapes.replaceAll("%", ""), "hex").toString());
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

/** Takes the marks out of a URI. A value that stands before the options may be any part of it, or all of it. */
export function protectValues(uri: string): string {
  let result = "";
  let position = 0;
  while (position < uri.length) {
    const character = uri[position]!;
    const end = character === OPEN ? endOfValue(uri, position) : position + 1;
    if (character === OPEN && uri[end] === "@" && BEFORE_PASSWORD.test(result)) {
      result += encodeURIComponent(withoutMarks(uri.slice(position, end)));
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
