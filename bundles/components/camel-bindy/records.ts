// What CSV and fixed width share: objects from the texts of fields, and texts from objects.
import { rowMaker, spelling, type BadRow, type Rows, type TextRows } from "caravanserai/camel-csv";
import { keysInOrder } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { declareClass, isRow, unsuitable } from "caravanserai/values";
import { BadRecord, type Binding } from "./fields.ts";

export interface Line {
  readonly line: number;
  readonly text: string;
}

/** One layout, ready to read and write bodies. */
export interface RecordFormat {
  readonly mayBeEmpty: boolean;
  source(x: Exchange): TextRows<object>;
  write(x: Exchange): unknown;
}

/** `className` lets `split` and `${body} is` tell a record from a map. */
export function recordMaker(
  bindings: readonly Binding[],
  className: string | undefined,
): (texts: readonly string[]) => object {
  const makeRow = rowMaker(
    bindings.map(({ field }) => field.name),
    false,
  );
  return (texts) => {
    const record = makeRow(bindings.map((binding, index) => binding.read(texts[index]!) as string));
    if (className !== undefined) declareClass(record, className);
    return record;
  };
}

export function readEach<L extends Line>(
  lines: readonly L[],
  read: (line: L) => object,
  bad: BadRow[] = [],
): Rows<object> {
  const rows: object[] = [];
  for (const line of lines) {
    try {
      rows.push(read(line));
    } catch (error) {
      if (!(error instanceof BadRecord)) throw error;
      bad.push({ line: line.line, text: line.text, reason: error.message });
    }
  }
  return { rows, bad };
}

/** Bindy also takes a record inside a map, under the name of its class. */
function fieldsIn(row: object): Record<string, unknown> {
  const values = (row instanceof Map ? Object.fromEntries(row) : row) as Record<string, unknown>;
  const keys = Object.keys(values);
  const inner = keys.length === 1 && keys[0]!.includes(".") ? values[keys[0]!] : undefined;
  return isRow(inner) ? fieldsIn(inner) : values;
}

/** Keys are found in any letter case, since a database spells them its own way. */
export function textsOf(record: unknown, bindings: readonly Binding[]): string[] {
  if (!isRow(record))
    throw unsuitable("A record is written from an object, and the body holds something else.", "Unmarshal it first.");
  const values = fieldsIn(record);
  const keys = bindings.map(({ field }) => spelling(values, field.name));
  if (!keys.some((key) => key in values)) {
    const has = keysInOrder(values).join(", ") || "nothing";
    const message = `A record has none of the fields ${keys.join(", ")}, so it would be written blank. It has ${has}.`;
    throw unsuitable(message, "Name the layout's fields as the objects' keys.");
  }
  return bindings.map((binding, index) => binding.write(values[keys[index]!]));
}
