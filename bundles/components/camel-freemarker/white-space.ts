// Takes out the indentation and line break of lines that hold only tags, and obeys #t, #lt, #rt and #nt.
import type { Part } from "./parts.ts";

const TRIMS = new Set(["t", "lt", "rt", "nt"]);
const SILENT = new Set(["macro", "function", "assign", "global", "local", "setting", "import", "comment"]);
/** From outside, what these hold counts as nothing. */
const OPAQUE = new Set(["macro", "function", "capture"]);

const isBlank = (text: string): boolean => /^[^!-\uffff]*$/.test(text);

type Direction = 1 | -1;

export function stripWhiteSpace(root: Part, source: string, isOn: boolean): void {
  const places = new Map<Part, number>();
  const number = (parent: Part): void =>
    parent.children.forEach((child, place) => {
      child.parent = parent;
      places.set(child, place);
    });
  const sibling = (part: Part, way: Direction): Part | undefined => part.parent?.children[places.get(part)! + way];

  function neighbour(part: Part, way: Direction): Part | undefined {
    let found = sibling(part, way);
    if (!found) return part.parent && neighbour(part.parent, way);
    while (found.children.length > 0 && !OPAQUE.has(found.name)) found = found.children.at(way === 1 ? 0 : -1)!;
    return found;
  }

  /** The innermost parts that share the text's last line, or its first. */
  function* sameLine(text: Part, way: Direction): Generator<Part> {
    for (let other = neighbour(text, way); other; other = neighbour(other, way)) {
      const between = way === 1 ? source.slice(text.end - 1, other.start) : source.slice(other.end - 1, text.start);
      if (between.includes("\n")) return;
      yield other;
    }
  }

  function isIgnorable(part: Part): boolean {
    if (part.text === undefined || part.text === "") return part.text === "";
    const isSilent = (other: Part | undefined): boolean => (other ? SILENT.has(other.name) : part.parent === root);
    return isOn && isBlank(part.text) && isSilent(sibling(part, -1)) && isSilent(sibling(part, 1));
  }

  /** Whether it prints on the line that it shares with a text, from which it lies in this direction. */
  function printsOnLine(part: Part, way: Direction): boolean {
    if (part.text === undefined || isIgnorable(part)) return part.name === "print";
    const lines = part.text.split(/[\r\n]/);
    return lines.length === 1 || lines.at(way === 1 ? 0 : -1)!.trim() !== "";
  }

  function hasPrinting(text: Part, way: Direction): boolean {
    for (const other of sameLine(text, way)) if (printsOnLine(other, way)) return true;
    return false;
  }

  // Without this, a template of one long line would take quadratic time.
  const hasTrims = /<#[lrn]?t\b/.test(source);
  const trimsOnLine = (text: Part, way: Direction): string[] =>
    [...(hasTrims ? sameLine(text, way) : [])].map(({ name }) => name).filter((name) => TRIMS.has(name));

  function strip(part: Part): void {
    const startsLine = part.start === 0 || source[part.start - 1] === "\n";
    const later = trimsOnLine(part, 1).filter((name) => name !== "rt");
    const earlier = trimsOnLine(part, -1).filter((name) => name !== "lt");
    let text = part.text!;
    if (later.some((name) => name !== "nt") && (startsLine || text.includes("\n"))) {
      const cut = text.lastIndexOf("\n") + 1;
      text = text.slice(0, cut) + text.slice(cut).trimStart();
    }
    if (earlier.some((name) => name !== "nt") && text.includes("\n")) {
      const cut = text.indexOf("\n") + 1;
      const kept = text.slice(0, cut).trimEnd();
      const dropsRest = kept !== "" && isBlank(text.slice(cut)) && !hasPrinting(part, 1);
      text = dropsRest ? kept : kept + text.slice(cut);
    }
    part.text = text;
    if (!isOn || (part.parent === root && places.get(part) === 0) || !(startsLine || text.includes("\n"))) return;
    const opening = text.indexOf("\n") + 1;
    const closing = text.lastIndexOf("\n") + 1;
    const stripsOpening = earlier.length === 0 && isBlank(text.slice(0, opening)) && !hasPrinting(part, -1);
    const stripsClosing = later.length === 0 && isBlank(text.slice(closing)) && !hasPrinting(part, 1);
    part.text = text.slice(stripsOpening ? opening : 0, stripsClosing ? closing : text.length);
  }

  function link(parent: Part): void {
    number(parent);
    parent.children.forEach(link);
  }

  function clean(parent: Part): void {
    for (const child of parent.children) (child.text ? strip : clean)(child);
    parent.children = parent.children.filter((child) => !isIgnorable(child));
    number(parent);
  }

  link(root);
  clean(root);
}
