import { Readable } from "node:stream";
import { Problem } from "caravanserai";
import { memoize } from "caravanserai/internal";
import { entriesInOrder, ExactNumber, keysInOrder } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { Double, fieldText, isAsyncIterable, isLazyBody, isList, isRow, toText, unbatched } from "caravanserai/values";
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

/** An element's tags, which are put together once for all the rows that have it. */
interface Tags {
  readonly start: string;
  readonly end: string;
  readonly empty: string;
}

const tagsOf = memoize((name): Tags => ({ start: `<${name}>`, end: `</${name}>`, empty: `<${name}/>` }), 10_000);

function leaf(tags: Tags, value: unknown, newline: string): string {
  const text = typeof value === "string" ? value : fieldText(value);
  return newline + (text === "" ? tags.empty : tags.start + escapeText(text) + tags.end);
}

function around(tags: Tags, content: string, newline: string): string {
  return newline + (content === "" ? tags.empty : tags.start + content + newline + tags.end);
}

const indented = (newline: string): string => newline && `${newline}  `;

function parent<T>(
  tags: Tags,
  children: readonly T[],
  newline: string,
  write: (child: T, newline: string) => string,
): string {
  const inner = indented(newline);
  let content = "";
  for (const child of children) content += write(child, inner);
  return around(tags, content, newline);
}

/** The elements for the keys of a row. The empty key has none, since it holds the row's own text. */
function tagsFor(keys: readonly unknown[]): (Tags | undefined)[] {
  const used = new Set<string>();
  return keys.map((key) => {
    if (key === "") return undefined;
    // "Price (€)" and "Price ($)" must stay apart.
    let name = nameOf(toText(key));
    for (let copy = 2; used.has(name); copy++) name = `${nameOf(toText(key))}_${copy}`;
    used.add(name);
    return tagsOf(name);
  });
}

function isSame(keys: readonly unknown[], others: readonly unknown[]): boolean {
  if (keys.length !== others.length) return false;
  for (let index = 0; index < keys.length; index++) if (keys[index] !== others[index]) return false;
  return true;
}

/** Keys name the elements. A list under a key repeats that key's element. */
export function namedStyle(rootName: string | undefined, itemName: string): Style {
  /** The rows of a table have the same keys, so the last row at each depth says what the next is likely to need. */
  const lastAtDepth: { readonly keys: readonly unknown[]; readonly tags: readonly (Tags | undefined)[] }[] = [];

  function fieldsOf(row: object, newline: string, depth: number): string {
    const isMap = row instanceof Map;
    const keys = isMap ? [...(row as Map<unknown, unknown>).keys()] : keysInOrder(row);
    const last = lastAtDepth[depth];
    if (!last || !isSame(keys, last.keys)) lastAtDepth[depth] = { keys, tags: tagsFor(keys) };
    const { tags } = lastAtDepth[depth]!;
    let content = "";
    for (let index = 0; index < keys.length; index++) {
      const value: unknown = isMap ? row.get(keys[index]) : (row as Record<string, unknown>)[keys[index] as string];
      const own = tags[index];
      if (!own) content += escapeText(fieldText(value));
      else if (typeof value !== "object") content += leaf(own, value, newline);
      else for (const each of isList(value) ? value : [value]) content += write(own, each, newline, depth + 1);
    }
    return content;
  }

  function write(tags: Tags, value: unknown, newline: string, depth = 0): string {
    if (isList(value))
      return parent(tags, [...value], newline, (item, inner) => write(tagsOf("item"), item, inner, depth));
    if (!isRow(value)) return leaf(tags, value, newline);
    return around(tags, fieldsOf(value, indented(newline), depth), newline);
  }

  const item = tagsOf(itemName);
  return {
    declaration: "",
    listName: rootName ?? "rows",
    item: (value, newline) => write(item, value, newline),
    whole: (value, newline) => write(tagsOf(rootName ?? itemName), value, newline),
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
  if (isList(value)) return parent(tagsOf("list"), [...value], newline, writeXStream);
  const entries = entriesOf(value);
  return entries
    ? parent(tagsOf("map"), entries, newline, (entry, inner) => parent(tagsOf("entry"), entry, inner, writeXStream))
    : leaf(tagsOf(javaName(value)), value, newline);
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
    for await (const next of items) {
      let xml = "";
      for (const item of unbatched(next)) xml += write(item);
      yield Buffer.from(xml);
    }
    yield Buffer.from(`${newline}</${style.listName}>`);
  }
  return (x) => {
    const body = isLazyBody(x.body) ? x.text() : x.body;
    if (how.contentTypeHeader) x.headers.set("Content-Type", "application/xml");
    if (isAsyncIterable(body)) return Readable.from(stream(body), { objectMode: false });
    const value = without(body, omitted);
    return declared(
      Array.isArray(value) ? parent(tagsOf(style.listName), value, newline, style.item) : style.whole(value, newline),
    );
  };
}
