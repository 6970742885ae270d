import { isUtf8 } from "node:buffer";

/** The items of a comma-separated list, trimmed, without the empty ones. */
export function splitList(written = ""): string[] {
  return written
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}

/** Decodes the `%41`s in a part of an address. A `%` that begins no escape of UTF-8 stays, as in a password `100%sure`. */
export function decodeEscapes(written: string): string {
  return written.replaceAll(/(?:%[\da-f]{2})+/gi, (escapes) => {
    const bytes = Buffer.from(escapes.replaceAll("%", ""), "hex");
    return isUtf8(bytes) ? bytes.toString() : escapes;
  });
}

export function escapeRegExp(text: string): string {
  return text.replaceAll(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/**
 * The source of a regular expression for a whole text, in which `*` stands for any text and, if asked, `?` for one
 * character.
 */
export function wildcardSource(pattern: string, { questionMark = false } = {}): string {
  const literal = (part: string): string =>
    questionMark ? part.split("?").map(escapeRegExp).join(".") : escapeRegExp(part);
  return `^${pattern.split(/\*+/).map(literal).join(".*")}$`;
}

/** Makes text match literally inside a filter. */
export function escapeFilter(value: string): string {
  return value.replaceAll(/[\\()*]/g, "\\$&");
}
