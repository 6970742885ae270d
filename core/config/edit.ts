import { escapeKey, escapeValue } from "properties-file/escape";
import { Properties } from "properties-file/parser";

/** Within a value only a leading separator needs its backslash, so that a URL stays readable. */
function writtenValue(value: string): string {
  return escapeValue(value)
    .replaceAll(/\\(.)/g, (escape, character: string, at: number) =>
      at > 0 && ":=#!".includes(character) ? character : escape,
    )
    .replace(/^\\ $| $/, "\\u0020");
}

/** Rewrites only the lines of the given keys; `undefined` removes one. */
export function editProperties(source: string, changes: Readonly<Record<string, string | undefined>>): string {
  let edited = source;
  for (const [key, value] of Object.entries(changes)) {
    const lineEnd = /\r\n|\r/.exec(edited)?.[0] ?? "\n";
    const lines = edited === "" ? [] : edited.replace(/(\r\n|\r|\n)$/, "").split(/\r\n|\r|\n/);
    const nodes = new Properties(edited).getPropertyNodes(key).reverse();
    const [effective] = nodes;
    const written = value === undefined ? undefined : writtenValue(value);
    if (written === undefined) {
      for (const node of nodes) lines.splice(node.startingLineNumber - 1, node.rawLines.length);
    } else if (effective) {
      const separator =
        effective.separatorLeading + (effective.separatorChar ?? "") + effective.separatorTrailing || " = ";
      lines.splice(
        effective.startingLineNumber - 1,
        effective.rawLines.length,
        effective.leadingWhitespace + effective.escapedKey + separator + written,
      );
    } else {
      lines.push(`${escapeKey(key)} = ${written}`);
    }
    edited = lines.map((line) => line + lineEnd).join("");
  }
  return edited;
}
