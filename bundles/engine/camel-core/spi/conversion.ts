import { converterFor, firstParameter } from "caravanserai/values";
import { invalid } from "../simple/syntax.ts";

const HOLDS_PARAMETERS = /(List|Collection|Object(\[\])?)$/;

/** The user's own classes need no conversion in TypeScript. */
export function converterOrSame(type: string): (value: unknown, charset?: string) => unknown {
  const convert = converterFor(type);
  if (!convert && (!type.includes(".") || type.startsWith("java.lang.")))
    throw invalid(`"${type}" is not a known type.`, "Use String, Integer, Long, Double, Boolean, byte[], List or Map.");
  if (HOLDS_PARAMETERS.test(type)) return convert ?? ((value) => value);
  return convert ? (value, charset) => convert(firstParameter(value), charset) : firstParameter;
}

export const toCount = converterFor("Long") as (value: unknown) => number | null;
