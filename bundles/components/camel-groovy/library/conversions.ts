// `as`, and the cast that a typed variable makes.
import { simpleName } from "caravanserai/values";
import { isInstanceOf, isPrimitive, kindsOfClass, type ScriptClass } from "../runtime/classes.ts";
import { asArray, cannotCast, JavaClass, kindOf } from "../runtime/kinds.ts";
import { isNumber, numberOf } from "../runtime/numbers.ts";
import { isCollection, isTrue, itemsOf, setOf, textOf } from "../runtime/values.ts";
import { NUMBER_CONVERSIONS } from "./numbers.ts";
import { NUMBER_READERS, trim } from "./strings.ts";

export type Conversion = (value: unknown) => unknown;
type How = "as" | "cast";

/** Each gives undefined for a value that it cannot convert. */
function toNumber(kind: keyof typeof NUMBER_READERS, how: How): Conversion {
  return (value) => {
    if (isNumber(numberOf(value))) return NUMBER_CONVERSIONS[kind](numberOf(value));
    if (how === "as" && /^(?:String|byte\[\])$/.test(kindOf(value))) return NUMBER_READERS[kind](trim(textOf(value)));
    // A cast takes one character for its code, so "5" is 53.
    return typeof value === "string" && value.length === 1 ? NUMBER_CONVERSIONS[kind](value.charCodeAt(0)) : undefined;
  };
}

function converterTo(name: string, how: How): Conversion {
  const kind = name === "Number" ? name : kindsOfClass(name)[0]!;
  const hasItems = (value: unknown): boolean => isCollection(value) || (how === "as" && typeof value === "string");
  if (Object.hasOwn(NUMBER_READERS, kind)) return toNumber(kind as keyof typeof NUMBER_READERS, how);
  if (name === "String") return (value) => textOf(value);
  if (kind === "Boolean") return isTrue;
  if (name === "String[]")
    return (value) =>
      hasItems(value) ? asArray(itemsOf(value).map((item) => (item === null ? null : textOf(item)))) : undefined;
  if (name === "Object[]") return (value) => (hasItems(value) ? asArray([...itemsOf(value)]) : undefined);
  if (kind === "List") return (value) => (hasItems(value) ? [...itemsOf(value)] : undefined);
  if (kind === "Set") return (value) => (hasItems(value) ? setOf(itemsOf(value)) : undefined);
  return () => undefined;
}

export function conversionTo(type: ScriptClass, how: How): Conversion {
  const name = simpleName(type.name);
  const convert = type instanceof JavaClass ? converterTo(name, how) : () => undefined;
  return (value) => {
    if (value === null && name === "boolean") return false;
    if (value === null && !isPrimitive(name)) return null;
    if (name !== "String[]" && isInstanceOf(value, type)) return value;
    // What a format has read for one of the user's classes is a plain object.
    if (!(type instanceof JavaClass) && kindOf(value) === "Map") return value;
    const converted = value === null ? undefined : convert(value);
    if (converted === undefined) throw cannotCast(value, name);
    return converted;
  };
}
