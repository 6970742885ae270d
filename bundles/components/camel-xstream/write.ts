import { Readable } from "node:stream";
import { Problem } from "caravanserai";
import { memoize } from "caravanserai/internal";
import { entriesInOrder, ExactNumber } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { Double, fieldText, isAsyncIterable, isBatch, isLazyBody, isList, isRow, toText } from "caravanserai/values";
import { escapeText } from "caravanserai/xml";

// Letters, less the three that XML's names exclude.
const NOT_IN_NAME = /(?:[^\p{L}\p{M}\d_.-]|[ªµº])+/u;
const STARTS_NAME = /^[\p{L}_]/u;

/** `newline` comes before each element: empty, or a line break and the indent. */
type Write = (value: unknown, newline: string) => string;

export interface Style {
  readonly declaration: string;
  readonly listName: string;
  readonly item: Write;
  /** A body that is not a list. */
  readonly whole: Write;
}

/** A heading such as `Unit price (€)` becomes `Unit_price`. */
function elementName(key: string): string {
  const name = key.split(NOT_IN_NAME).filter(Boolean).join("_");
  return STARTS_NAME.test(name) ? name : `_${name}`;
}

export function checkName(name: string | undefined): void {
  if (name !== undefined && elementName(name) !== name)
    throw new Problem("OPTION_INVALID", { message: `"${name}" cannot name an XML element.` });
}

const nameOf = memoize(elementName, 10_000);

function entriesOf(value: unknown): [unknown, unknown][] | undefined {
  return isRow(value) ? entriesInOrder(value) : undefined;
}

function leaf(name: string, value: unknown, newline: string): string {
  const text = fieldText(value);
  return text === "" ? `${newline}<${name}/>` : `${newline}<${name}>${escapeText(text)}</${name}>`;
}

function parent<T>(
  name: string,
  children: readonly T[],
  newline: string,
  write: (child: T, newline: string) => string,
): string {
  const inner = newline && `${newline}  `;
  let content = "";
  for (const child of children) content += write(child, inner);
  return content === "" ? `${newline}<${name}/>` : `${newline}<${name}>${content}${newline}</${name}>`;
}

/** Keys name the elements. A list under a key repeats that key's element. */
export function namedStyle(rootName: string | undefined, itemName: string): Style {
  function write(name: string, value: unknown, newline: string): string {
    if (isList(value)) return parent(name, [...value], newline, (item, inner) => write("item", item, inner));
    const entries = entriesOf(value);
    if (!entries) return leaf(name, value, newline);
    const used = new Set<string>();
    return parent(name, entries, newline, ([key, item], inner) => {
      if (key === "") return escapeText(fieldText(item));
      // "Price (€)" and "Price ($)" must stay apart.
      let child = nameOf(toText(key));
      for (let copy = 2; used.has(child); copy++) child = `${nameOf(toText(key))}_${copy}`;
      used.add(child);
      if (!isList(item)) return write(child, item, inner);
      return Array.from(item, (each) => write(child, each, inner)).join("");
    });
  }
  return {
    declaration: "",
    listName: rootName ?? "rows",
    item: (value, newline) => write(itemName, value, newline),
    whole: (value, newline) => write(rootName ?? itemName, value, newline),
  };
}

function javaName(value: unknown): string {
  if (value === null || value === undefined) return "null";
  if (typeof value === "number") {
    if (!Number.isSafeInteger(value)) return "double";
    return (value | 0) === value ? "int" : "long";
  }
  if (typeof value === "bigint") return BigInt.asIntN(64, value) === value ? "long" : "big-int";
  if (typeof value === "boolean") return "boolean";
  if (value instanceof ExactNumber) return "big-decimal";
  if (value instanceof Double) return "double";
  return value instanceof Uint8Array ? "byte-array" : "string";
}

const writeXStream: Write = (value, newline) => {
  if (isList(value)) return parent("list", [...value], newline, writeXStream);
  const entries = entriesOf(value);
  return entries
    ? parent("map", entries, newline, (entry, inner) => parent("entry", entry, inner, writeXStream))
    : leaf(javaName(value), value, newline);
};

export const xstreamStyle: Style = {
  declaration: "<?xml version='1.0' encoding='UTF-8'?>",
  listName: "list",
  item: writeXStream,
  whole: writeXStream,
};

function without(value: unknown, keys: ReadonlySet<string> | undefined): unknown {
  if (!keys?.size) return value;
  if (Array.isArray(value)) return value.map((item) => without(item, keys));
  const entries = entriesOf(value)?.filter(([key]) => !keys.has(toText(key)));
  return entries ? new Map(entries.map(([key, item]) => [key, without(item, keys)])) : value;
}

interface Manner {
  readonly prettyPrint: boolean;
  readonly contentTypeHeader: boolean;
}

export function marshalWith(style: Style, how: Manner, omitted?: ReadonlySet<string>): (x: Exchange) => unknown {
  const newline = how.prettyPrint ? "\n" : "";
  const declared = (xml: string): string => (style.declaration + xml).trimStart();
  async function* stream(items: AsyncIterable<unknown>): AsyncIterable<Buffer> {
    yield Buffer.from(declared(`${newline}<${style.listName}>`));
    const write = (item: unknown): string => style.item(without(item, omitted), newline && "\n  ");
    for await (const next of items) yield Buffer.from((isBatch(next) ? next.items : [next]).map(write).join(""));
    yield Buffer.from(`${newline}</${style.listName}>`);
  }
  return (x) => {
    const body = isLazyBody(x.body) ? x.text() : x.body;
    if (how.contentTypeHeader) x.headers.set("Content-Type", "application/xml");
    if (isAsyncIterable(body)) return Readable.from(stream(body), { objectMode: false });
    const value = without(body, omitted);
    return declared(
      Array.isArray(value) ? parent(style.listName, value, newline, style.item) : style.whole(value, newline),
    );
  };
}
