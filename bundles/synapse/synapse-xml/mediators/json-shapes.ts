// Gives a JSON value the types that a schema asks for. What cannot be converted stays as it is, for the schema to refuse.
import { entriesInOrder, ExactNumber, numberAsWritten, orderedObject } from "caravanserai/json";
import { toText } from "caravanserai/values";
import { isObject } from "../message/json-xml.ts";

export interface Shape {
  readonly $ref?: string;
  readonly type?: string | readonly string[];
  readonly properties?: Readonly<Record<string, Shape>>;
  readonly patternProperties?: Readonly<Record<string, Shape>>;
  readonly additionalProperties?: Shape | boolean;
  readonly items?: Shape | readonly Shape[];
  readonly additionalItems?: Shape | boolean;
}

const DECIMAL = /^(-?)0*(\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;

/** Only a reference into the same schema is followed. */
function referredTo(shape: Shape, root: Shape): Shape {
  if (!shape.$ref?.startsWith("#")) return shape;
  const names = shape.$ref.split("/").slice(1);
  return names.reduce<unknown>((within, name) => Reflect.get(Object(within), name), root) ?? {};
}

function memberShape({ properties = {}, patternProperties = {}, additionalProperties }: Shape, key: string): unknown {
  if (Object.hasOwn(properties, key)) return properties[key];
  const matching = Object.entries(patternProperties).find(([pattern]) => new RegExp(pattern).test(key));
  return matching?.[1] ?? additionalProperties;
}

function itemShape({ items, additionalItems }: Shape, index: number): unknown {
  return Array.isArray(items) ? (items[index] ?? additionalItems) : items;
}

/** Of several types, a boolean or a number comes before text. */
function shapedScalar(value: unknown, types: readonly string[]): unknown {
  const text = toText(value);
  const [, sign, digits] = DECIMAL.exec(text.trim()) ?? [];
  if (types.includes("boolean") && /^(true|false)$/.test(text)) return text === "true";
  if (digits !== undefined && (types.includes("number") || types.includes("integer")))
    return numberAsWritten(sign + digits);
  if (types.includes("string")) return text;
  return types.includes("null") && text === "null" ? null : value;
}

function hasType(value: unknown, types: readonly string[]): boolean {
  if (value === null) return types.includes("null");
  if (isObject(value)) return types.includes("object");
  if (value instanceof ExactNumber) return hasType(0, types);
  return types.includes(typeof value) || (typeof value === "number" && types.includes("integer"));
}

export function shaped(value: unknown, written: unknown, root: Shape): unknown {
  if (!isObject(written)) return value;
  const shape = referredTo(written, root);
  const types = [shape.type ?? []].flat();
  if (Array.isArray(value)) return value.map((item, index) => shaped(item, itemShape(shape, index), root));
  // XML cannot tell a list of one item from that item.
  if (types.includes("array") && !hasType(value, types)) return [shaped(value, itemShape(shape, 0), root)];
  if (!isObject(value)) return value === null ? null : shapedScalar(value, types);
  const members = entriesInOrder(value) as [string, unknown][];
  return orderedObject(members.map(([key, member]) => [key, shaped(member, memberShape(shape, key), root)]));
}
