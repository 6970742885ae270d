import { Problem } from "caravanserai";
import type { Exchange } from "caravanserai/routes";
import { converterFor, firstParameter } from "caravanserai/values";
import { invalid } from "../simple/syntax.ts";
import { DataFormat } from "./extensions.ts";
import type { Site } from "./site.ts";

export type Conversion = (value: unknown, x: Exchange, charset?: string) => unknown;

const HOLDS_PARAMETERS = /(List|Collection|Object(\[\])?)$/;
const PLATFORM_CLASS = /^(javax?|jakarta|org\.(w3c|xml|apache\.camel))\./;

/** As in Camel, XML becomes an object of a class that JAXB knows. */
export async function conversionToClass(type: string, site: Site): Promise<Conversion> {
  const jaxb = await site.extension(DataFormat, "dataformat", "jaxb");
  const convert = await jaxb?.converterTo?.(type, site);
  if (convert) return (value, x) => convert(firstParameter(value), x);
  const message = `Nothing is converted to ${type}, which has no layout and no schema. The value stays as it is.`;
  const hint = 'For XML, give the class "static xml". In place of a type converter, call a bean.';
  site.report(new Problem("NO_EFFECT", { at: site.at, severity: "warning", message, hint }));
  return firstParameter;
}

export async function conversionTo(type: string, site: Site): Promise<Conversion> {
  const convert = converterFor(type);
  if (!convert && (!type.includes(".") || type.startsWith("java.lang.")))
    throw invalid(`"${type}" is not a known type.`, "Use String, Integer, Long, Double, Boolean, byte[], List or Map.");
  if (!convert && !PLATFORM_CLASS.test(type)) return conversionToClass(type, site);
  if (HOLDS_PARAMETERS.test(type)) return (value, _x, charset) => (convert ? convert(value, charset) : value);
  return convert ? (value, _x, charset) => convert(firstParameter(value), charset) : firstParameter;
}

export const toCount = converterFor("Long") as (value: unknown) => number | null;
