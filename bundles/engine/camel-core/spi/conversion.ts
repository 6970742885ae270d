import { converterFor } from "caravanserai/values";
import { invalid } from "../simple/syntax.ts";

/** The user's own classes need no conversion in TypeScript. */
export function converterOrSame(type: string): (value: unknown, charset?: string) => unknown {
  const convert = converterFor(type);
  if (convert || (type.includes(".") && !type.startsWith("java.lang."))) return convert ?? ((value) => value);
  throw invalid(`"${type}" is not a known type.`, "Use String, Integer, Long, Double, Boolean, byte[], List or Map.");
}

export const toCount = converterFor("Long") as (value: unknown) => number | null;
