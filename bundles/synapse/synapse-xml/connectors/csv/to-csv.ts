// CSV.jsonToCsv and xmlToCsv. A value goes into the column of its name, wherever it stands in its record.
import { text, type Values } from "caravanserai";
import type { Exchange } from "caravanserai/routes";
import { bodyOf } from "caravanserai/soap";
import { validationError } from "caravanserai/values";
import type { XmlNode } from "caravanserai/xml";
import { envelopeOf, formatOf, isXml, jsonOf } from "../../message/envelope.ts";
import { isObject, ownText } from "../../message/json-xml.ts";
import { writeTable, WRITING } from "./table.ts";

/** Each row is as wide as all names together, so records that share no names would make a table of any size. */
const MOST_CELLS = 50_000_000;

export const FROM_JSON = { ...WRITING, customValueSeparator: text({ doc: "" }) };

type Fields = readonly (readonly [key: string, value: unknown])[];

function tableOf(records: readonly Fields[]): { keys: string[]; rows: unknown[][] } {
  const columns = new Map<string, number>();
  for (const fields of records) for (const [key] of fields) if (!columns.has(key)) columns.set(key, columns.size);
  if (columns.size * records.length > MOST_CELLS)
    throw validationError(`${records.length} records with ${columns.size} different names make too large a CSV.`);
  const rows = records.map((fields) => {
    const row = Array.from<unknown>({ length: columns.size });
    for (const [key, value] of fields) row[columns.get(key)!] = value;
    return row;
  });
  return { keys: [...columns.keys()], rows };
}

export function jsonToCsv(x: Exchange, options: Values<typeof FROM_JSON>): string {
  const list = formatOf(x) === "json" ? jsonOf(x) : undefined;
  if (!Array.isArray(list) || !list.every(isObject)) throw validationError("The message is no JSON list of objects.");
  const { keys, rows } = tableOf(list.map((record) => Object.entries(record)));
  return writeTable(keys, rows, options);
}

/** An element that is repeated has a column for each time. */
function fieldsOf(record: XmlNode): Fields {
  const counts = new Map<string, number>();
  return record.elements.map((field) => {
    const { name } = field;
    if (field.elements.length > 0) throw validationError(`<${name}> holds elements, which no field of a CSV can.`);
    counts.set(name, (counts.get(name) ?? 0) + 1);
    return [`${name} ${counts.get(name)}`, ownText(field)];
  });
}

export function xmlToCsv(x: Exchange, options: Values<typeof WRITING>): string {
  const [root] = isXml(formatOf(x)) || formatOf(x) === "json" ? bodyOf(envelopeOf(x)).elements : [];
  if (!root) throw validationError("The message is no XML.");
  const bare = root.elements.find((record) => record.elements.length === 0 && record.text.trim() !== "");
  if (bare) throw validationError(`<${bare.name}> holds text, and no elements for the fields of a row.`);
  const { keys, rows } = tableOf(root.elements.map(fieldsOf));
  const names = keys.map((key) => key.split(" ")[0]!);
  return writeTable(names, rows, options);
}
