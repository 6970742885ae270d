import { Problem, type Place } from "caravanserai";
import type * as Yaml from "yaml";

/** YAML with places. Every scalar stays the text that was written, so `007` and `1.10` keep their digits. */
export type Item = Scalar | List | Table;
export interface Scalar {
  readonly kind: "scalar";
  readonly text: string;
  readonly at: Place;
}
export interface List {
  readonly kind: "list";
  readonly items: readonly Item[];
  readonly at: Place;
}
export interface Table {
  readonly kind: "table";
  readonly entries: readonly Entry[];
  readonly at: Place;
}
export interface Entry {
  readonly key: string;
  readonly value: Item;
  readonly at: Place;
}

const MAX_DEPTH = 400;
const MAX_ITEMS = 200_000;
const QUOTING = 'Put quotes around a value that starts with "{{", "#" or "*", or holds ": ".';

/** Whether this offset lies in a quoted or a block value, where any character may stand. */
function insideText(yaml: typeof Yaml, documents: readonly Yaml.Document[], offset: number): boolean {
  let inside = false;
  for (const document of documents) {
    yaml.visit(document, {
      Scalar(_key, { type, range }) {
        inside ||= type !== "PLAIN" && range![0] < offset && offset < range![1];
      },
    });
  }
  return inside;
}

/** The content of each document in the file. */
export function parseYaml(yaml: typeof Yaml, text: string, file: string, report: (problem: Problem) => void): Item[] {
  const lineCounter = new yaml.LineCounter();
  // Old Mac line ends are line breaks in YAML too, but the library does not take them so.
  const documents = yaml.parseAllDocuments(text.replaceAll(/\r(?!\n)/g, "\n"), {
    lineCounter,
    schema: "failsafe",
    prettyErrors: false,
  });
  const placeAt = (offset: number): Place => ({
    file,
    line: lineCounter.linePos(offset).line,
    column: lineCounter.linePos(offset).col,
  });
  const malformed = (at: Place, message: string, hint?: string): Problem =>
    new Problem("YAML_MALFORMED", { at, message, hint });
  // Text pasted from a web page: YAML would take these as part of a key or a value.
  const pasted = /^[ -]*(?:\w[\w-]*:)?\u00A0|^```/m.exec(text);
  if (pasted && !insideText(yaml, documents, pasted.index + pasted[0].length - 1)) {
    const fence = pasted[0] === "```";
    throw malformed(
      placeAt(pasted.index + pasted[0].length - 1),
      fence ? "A Markdown fence is not YAML." : "A no-break space stands where YAML needs a plain one.",
    );
  }
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error?.code === "RESOURCE_EXHAUSTION")
    throw malformed(placeAt(error.pos[0]), `The YAML is nested more than ${MAX_DEPTH} levels deep.`);
  if (error) {
    const quoting = /IMPLICIT|UNEXPECTED_TOKEN/.test(error.code) ? QUOTING : undefined;
    const hint = error.code === "TAB_AS_INDENT" ? "Indent with spaces." : quoting;
    throw malformed(placeAt(error.pos[0]), `The YAML is not well-formed: ${error.message}.`, hint);
  }
  let count = 0;
  const convert = (node: unknown, document: Yaml.Document, outer: Place, depth: number): Item => {
    const at = yaml.isNode(node) && node.range ? placeAt(node.range[0]) : outer;
    if (depth > MAX_DEPTH || ++count > MAX_ITEMS) {
      throw malformed(
        at,
        `The file holds more than ${MAX_ITEMS} values or ${MAX_DEPTH} levels, once its aliases are expanded.`,
      );
    }
    if (yaml.isAlias(node)) {
      const target = node.resolve(document);
      if (!target) throw malformed(at, `There is no anchor "${node.source}".`, QUOTING);
      return convert(target, document, at, depth + 1);
    }
    if (yaml.isSeq(node))
      return { kind: "list", at, items: node.items.map((item) => convert(item, document, at, depth + 1)) };
    if (!yaml.isMap(node)) return { kind: "scalar", at, text: yaml.isScalar(node) ? String(node.value ?? "") : "" };
    const entries = node.items.flatMap((pair): readonly Entry[] => {
      const key = convert(pair.key, document, at, depth + 1);
      const value = convert(pair.value, document, key.at, depth + 1);
      if (key.kind !== "scalar")
        report(malformed(at, "A value in braces is a table in YAML, not a placeholder.", QUOTING));
      if (key.kind !== "scalar") return [];
      return key.text === "<<" && value.kind === "table" ? value.entries : [{ key: key.text, value, at: key.at }];
    });
    return { kind: "table", at, entries: [...new Map(entries.map((entry) => [entry.key, entry])).values()] };
  };
  return documents
    .map((document) => convert(document.contents, document, { file }, 0))
    .filter((item) => item.kind !== "scalar" || item.text !== "");
}
