// CSV.csvToJson, csvToXml and csvToCsv.
import { choice, text, type Values } from "caravanserai";
import { stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { permanent, toText, validationError } from "caravanserai/values";
import { appendAll, XmlNode } from "caravanserai/xml";
import { numberIn } from "../../datamapper/input.ts";
import { Fragment, literalValue, type Value } from "../../message/fragment.ts";
import { xmlNameOf } from "../../message/names.ts";
import { checkColumn, columnIndex, columnSkipper } from "./columns.ts";
import { READING, readTable, writeTable, WRITING, type Row, type Table } from "./table.ts";

const anyText = text({ doc: "" });

export const TO_JSON = {
  ...READING,
  csvEmptyValues: choice(["Null", "Empty"], { doc: "", default: "Null" }),
  jsonKeys: anyText,
  dataTypes: anyText,
  rootJsonKey: anyText,
};

export const TO_XML = {
  ...READING,
  tagNames: anyText,
  rootElementTag: text({ doc: "", default: "root" }),
  rootElementNamespace: anyText,
  rootElementNamespaceURI: anyText,
  groupElementTag: text({ doc: "", default: "group" }),
  groupElementNamespace: anyText,
  groupElementNamespaceURI: anyText,
};

export const TO_CSV = {
  ...READING,
  ...WRITING,
  customValueSeparator: anyText,
  orderByColumn: anyText,
  columnOrdering: choice(["Ascending", "Descending"], { doc: "", default: "Ascending" }),
};

/** The JSON of a field, or undefined if it is not of the type. */
type Conversion = (field: string) => string | undefined;

function numberJson(field: string): string | undefined {
  const number = numberIn(field);
  return number === undefined ? undefined : stringifyJson(number);
}

const TYPES = new Map<string, Conversion>([
  ["string", (field) => JSON.stringify(field)],
  ["number", numberJson],
  ["integer", (field) => (/^\s*[+-]?\d+\s*$/.test(field) ? numberJson(field) : undefined)],
  ["boolean", (field) => /^(?:true|false)$/.exec(field.trim().toLowerCase())?.[0]],
]);

const TYPES_FORM =
  'Write <dataTypes> as [{"Column Name Or Index":"id","Is Column Name":"Yes","Data Type":"Integer"}], with String, Number, Integer or Boolean.';

export function readDataTypes(written: string): { column: string; type: string }[] {
  const list: unknown = literalValue(written) instanceof Fragment ? JSON.parse(written) : undefined;
  if (!Array.isArray(list)) throw permanent(new Error(TYPES_FORM));
  return list.map((item) => {
    const fields = Object(item) as Record<string, unknown>;
    const type = toText(fields["Data Type"]).trim().toLowerCase();
    if (!TYPES.has(type)) throw permanent(new Error(TYPES_FORM));
    const name = toText(fields["Column Name Or Index"]);
    const column = /^yes$/i.test(toText(fields["Is Column Name"])) ? `"${name}"` : name;
    checkColumn(column);
    return { column, type };
  });
}

function withoutColumns({ header, rows }: Table, written: string | undefined): Table {
  if (written === undefined) return { header, rows };
  const skip = columnSkipper(written, header?.fields ?? []);
  const narrowed = ({ fields, line }: Row): Row => ({ fields: skip(fields), line });
  return { header: header && narrowed(header), rows: rows.map(narrowed) };
}

/** As in WSO2, the header is a row too unless `skipHeader` is set. */
function rowsOf({ header, rows }: Table, skipHeader: boolean): readonly Row[] {
  return header && !skipHeader ? [header, ...rows] : rows;
}

/** One for each field of the widest row. */
function namesOf({ header, rows }: Table, listed: string | undefined): string[] {
  const names = listed?.split(",") ?? header?.fields ?? [];
  const width = rows.reduce((widest, { fields }) => Math.max(widest, fields.length), header?.fields.length ?? 0);
  return Array.from({ length: width }, (_item, index) => names[index] ?? `key-${index + 1}`);
}

function distinct(names: readonly string[]): string[] {
  const taken = new Set<string>();
  const counts = new Map<string, number>();
  return names.map((name) => {
    let key = name;
    while (taken.has(key)) {
      counts.set(name, (counts.get(name) ?? 0) + 1);
      key = `${name}_${counts.get(name)}`;
    }
    taken.add(key);
    return key;
  });
}

export function csvToJson(x: Exchange, options: Values<typeof TO_JSON>): Value {
  const table = withoutColumns(readTable(x, options), options.columnsToSkip);
  const names = distinct(namesOf(table, options.jsonKeys));
  const keys = names.map((name) => `${JSON.stringify(name)}:`);
  const listed = readDataTypes(options.dataTypes ?? "[]");
  const types = new Map(listed.map(({ column, type }) => [columnIndex(column, table.header?.fields ?? []), type]));
  const empty = options.csvEmptyValues === "Null" ? "null" : '""';

  function valueOf(row: Row, index: number): string {
    const field = row.fields[index]!;
    if (field.trim() === "") return empty;
    const type = row === table.header ? "string" : (types.get(index) ?? "string");
    const json = TYPES.get(type)!(field);
    if (json !== undefined) return json;
    throw validationError(
      `In line ${row.line} of the CSV, ${names[index]} is "${field.slice(0, 80)}", and no ${type}.`,
    );
  }

  // As text, since an object would put keys that are numbers first.
  const objectOf = (row: Row): string =>
    `{${row.fields.map((_field, index) => keys[index]! + valueOf(row, index)).join(",")}}`;
  const list = `[${rowsOf(table, options.skipHeader).map(objectOf).join(",")}]`;
  const root = options.rootJsonKey;
  return new Fragment("json", root === undefined ? list : `{${JSON.stringify(root)}:${list}}`);
}

/** What WSO2 calls the namespace is its prefix. */
function elementOf(name: string, prefix: string | undefined, uri: string | undefined): XmlNode {
  const qualifier = uri === undefined || prefix === undefined ? "" : `${xmlNameOf(prefix)}:`;
  return XmlNode.element(qualifier + xmlNameOf(name), uri ?? "");
}

export function csvToXml(x: Exchange, options: Values<typeof TO_XML>): Value {
  const table = withoutColumns(readTable(x, options), options.columnsToSkip);
  const tags = namesOf(table, options.tagNames).map((name) => xmlNameOf(name.trim()));
  const group = elementOf(options.groupElementTag, options.groupElementNamespace, options.groupElementNamespaceURI);
  const groups = rowsOf(table, options.skipHeader).map(({ fields }) =>
    appendAll(
      group.clone(),
      fields.map((field, index) => XmlNode.element(tags[index]!, "", field)),
    ),
  );
  const root = elementOf(options.rootElementTag, options.rootElementNamespace, options.rootElementNamespaceURI);
  return new Fragment("xml", appendAll(root, groups).toString());
}

/** By their text, as in WSO2, so 10 comes before 9. */
function sorted({ header, rows }: Table, column: string, isDescending: boolean): Table {
  const index = columnIndex(column, header?.fields ?? []);
  const direction = isDescending ? -1 : 1;
  const compare = (first: Row, second: Row): number => {
    const left = first.fields[index] ?? "";
    const right = second.fields[index] ?? "";
    return direction * (Number(left > right) - Number(left < right));
  };
  return { header, rows: rows.toSorted(compare) };
}

export function csvToCsv(x: Exchange, options: Values<typeof TO_CSV>): Value {
  const { orderByColumn, columnOrdering, columnsToSkip, skipHeader } = options;
  const read = readTable(x, options);
  const ordered = orderByColumn === undefined ? read : sorted(read, orderByColumn, columnOrdering === "Descending");
  const { header, rows } = withoutColumns(ordered, columnsToSkip);
  const lines = rows.map(({ fields }) => fields);
  return writeTable(skipHeader ? undefined : header?.fields, lines, options);
}
