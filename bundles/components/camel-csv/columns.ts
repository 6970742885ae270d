// Rows as objects, keyed by the names of the columns.
import { keepOrder, losesOrder } from "caravanserai/json";
import { folded } from "./header.ts";

export type NamedRow = Record<string, string | null>;

/** The key of a row that is `name`, or is it but for letter case and spaces. */
export function spelling<Key>(row: object, name: Key): Key | string {
  if (typeof name !== "string" || Object.hasOwn(row, name)) return name;
  return Object.keys(row).find((key) => folded(key) === folded(name)) ?? name;
}

const ANY_CASE: ProxyHandler<NamedRow> = {
  get: (row, key) => Reflect.get(row, spelling(row, key)) as unknown,
  has: (row, key) => spelling(row, key) in row,
  getOwnPropertyDescriptor: (row, key) => Object.getOwnPropertyDescriptor(row, spelling(row, key)),
};

/** A column with no name is "", and is left out. */
export function rowMaker(names: readonly string[], anyCase: boolean): (values: readonly (string | null)[]) => NamedRow {
  const named = names.filter(Boolean);
  const needsOrder = losesOrder(named);
  // Assigning to this key would set the prototype, unless the object has it as its own already.
  const blank = named.includes("__proto__") ? Object.fromEntries(named.map((name) => [name, null])) : undefined;
  return (values) => {
    const row: NamedRow = blank ? { ...blank } : {};
    for (let index = 0; index < names.length; index++) {
      if (names[index] !== "") row[names[index]!] = values[index]!;
    }
    if (needsOrder) keepOrder(row, named);
    return anyCase ? new Proxy(row, ANY_CASE) : row;
  };
}

/** Why these fields do not fit under the names, if they do not. */
export function misfit(fields: readonly string[], names: readonly string[]): string | undefined {
  const width = names.findLastIndex(Boolean) + 1;
  const unnamed = fields.findIndex((field, index) => !names[index] && field.trim() !== "");
  if (fields.length < width || unnamed >= names.length) {
    return `the row has ${fields.length} ${fields.length === 1 ? "field" : "fields"} and the header has ${width}`;
  }
  return unnamed < 0 ? undefined : `field ${unnamed + 1} has a value, and no name in the header`;
}
