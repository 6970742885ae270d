/** The items of a comma-separated list, trimmed, without the empty ones. */
export function splitList(written = ""): string[] {
  return written
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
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
