// Parameters and form fields arrive as text. These read them as the values that their schemas speak of.
import type { Field } from "caravanserai/camel-http";
import type { Schema } from "./document.ts";
import type { ContractSchemas } from "./schemas.ts";

/** Takes each occurrence of one name. What cannot be read stays text, for the schema to refuse. */
export type TextReader = (texts: readonly string[]) => unknown;

const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i;
const INTEGER = /^-?\d+$/;

export function textsOf(fields: readonly Field[], wanted: string): string[] {
  return fields.filter(([name]) => name === wanted).map(([, value]) => value);
}

export function cookiesOf(header: string | undefined): Field[] {
  return [...(header ?? "").matchAll(/([^=;\s]+)=([^;]*)/g)].map(([, name, value]) => [name!, value!.trim()]);
}

export function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function scalarReader(types: readonly string[]): (text: string) => unknown {
  const numeral = types.includes("number") ? NUMBER : INTEGER;
  const takesNumbers = types.includes("number") || types.includes("integer");
  return (text) => {
    if (takesNumbers && numeral.test(text)) return Number(text);
    if (types.includes("boolean") && (text === "true" || text === "false")) return text === "true";
    return types.includes("object") ? jsonOrText(text) : text;
  };
}

export function textReader(schemas: ContractSchemas, schema: Schema | undefined): TextReader {
  const types = schemas.typesOf(schema);
  const isList = types.includes("array");
  const read = scalarReader(isList ? schemas.typesOf(schemas.itemsOf(schema)) : types);
  return (texts) => (isList || texts.length > 1 ? texts.map(read) : read(texts[0]!));
}

export function objectReader(
  schemas: ContractSchemas,
  schema: Schema | undefined,
): (fields: readonly Field[]) => object {
  const readers = new Map(
    [...schemas.propertiesOf(schema)].map(([name, property]) => [name, textReader(schemas, property)]),
  );
  const readOther = textReader(schemas, undefined);
  return (fields) => {
    const grouped = new Map<string, string[]>();
    for (const [name, value] of fields) {
      if (!grouped.has(name)) grouped.set(name, []);
      grouped.get(name)!.push(value);
    }
    return Object.fromEntries([...grouped].map(([name, texts]) => [name, (readers.get(name) ?? readOther)(texts)]));
  };
}
