// The form of a mapping's input or output, and how a mapping spells XML's names.
import { Problem } from "caravanserai";
import { parseJson } from "caravanserai/json";
import { isObject } from "../message/json-xml.ts";

export const HYPHEN = "_EnC0DeCHaRHyPh3n_";
/** Stands between an element's name and its `xsi:type`. */
export const SEPARATOR = "_Separat0r_";
export const ATTRIBUTE = "attr_";
/** The text of an element that also has attributes. */
export const OWN_TEXT = "_ELEMVAL";

export interface Shape {
  /** `object`, `string`, `number`, `integer` or `boolean`. For a list, that of its items. */
  readonly type: string;
  readonly isList: boolean;
  /** By the names that the mapping uses. */
  readonly fields: ReadonlyMap<string, Shape>;
}

export interface Schema {
  /** The name of the root element. */
  readonly title: string;
  /** `JSON`, `XML` or `CSV`, for a mediator that does not say. */
  readonly format: string | undefined;
  /** By prefix. */
  readonly namespaces: ReadonlyMap<string, string>;
  readonly shape: Shape;
}

export function fieldName(name: string): string {
  return name.replaceAll(/[:=]/g, "_").replaceAll(",", SEPARATOR).replaceAll("-", HYPHEN);
}

export function namespacesOf(listed: unknown): Map<string, string> {
  const entries = Array.isArray(listed) ? listed.filter(isObject) : [];
  return new Map(entries.map(({ prefix = "", url }) => [String(prefix), String(url)]));
}

function shapeOf(described: unknown): Shape {
  const { type = "string", items, properties, attributes, value } = isObject(described) ? described : {};
  if (type === "array") return { ...shapeOf([items].flat()[0]), isList: true };
  const fields = new Map<string, Shape>();
  for (const [name, inner] of Object.entries(properties ?? {})) fields.set(fieldName(name), shapeOf(inner));
  for (const [name, inner] of Object.entries(attributes ?? {})) fields.set(ATTRIBUTE + fieldName(name), shapeOf(inner));
  if (value !== undefined) fields.set(OWN_TEXT, shapeOf(value));
  return { type: String(type), isList: false, fields };
}

/** Reads the JSON Schema that WSO2's editors write beside a mapping. */
export function readSchema(text: string, file: string, side: "inputType" | "outputType"): Schema {
  const described = parseJson(text, file);
  if (!isObject(described) || typeof described.title !== "string")
    throw new Problem("SYNAPSE_INVALID", { at: { file }, message: 'The schema of a mapping needs a "title".' });
  return {
    title: described.title,
    format: described[side] as string | undefined,
    namespaces: namespacesOf(described.namespaces),
    shape: shapeOf(described),
  };
}
