// What ${type:CLASS.FIELD} stands for.
import { exchangeConstant } from "../exchange-constants.ts";
import { invalid, type Read, type SimpleHost } from "./syntax.ts";

const JAVA_CONSTANTS = new Map<string, unknown>([
  ["Boolean.TRUE", true],
  ["Boolean.FALSE", false],
  ["Integer.MIN_VALUE", -(2 ** 31)],
  ["Integer.MAX_VALUE", 2 ** 31 - 1],
  ["Long.MIN_VALUE", -(2n ** 63n)],
  ["Long.MAX_VALUE", 2n ** 63n - 1n],
]);
const MEDIA_TYPES = new Map([
  ["APPLICATION_JSON", "application/json"],
  ["APPLICATION_XML", "application/xml"],
  ["APPLICATION_ATOM_XML", "application/atom+xml"],
  ["APPLICATION_XHTML_XML", "application/xhtml+xml"],
  ["APPLICATION_FORM_URLENCODED", "application/x-www-form-urlencoded"],
  ["APPLICATION_OCTET_STREAM", "application/octet-stream"],
  ["MULTIPART_FORM_DATA", "multipart/form-data"],
  ["TEXT_PLAIN", "text/plain"],
  ["TEXT_XML", "text/xml"],
  ["TEXT_HTML", "text/html"],
]);
/** The members of enums, which read as their names. */
const ENUMS: readonly (readonly [className: RegExp, members: string])[] = [
  [/\.HttpMethods?$/, "GET POST PUT DELETE PATCH HEAD OPTIONS"],
  [/^org\.apache\.camel\.ExchangePattern$/, "InOnly InOut"],
  [/^org\.apache\.camel\.LoggingLevel$/, "TRACE DEBUG INFO WARN ERROR OFF"],
];
const LIBRARY = /^(javax?|jakarta|org\.springframework|org\.apache\.camel(?!\.example))\./;

function libraryConstant(className: string, field: string): unknown {
  if (/^(org\.apache\.camel\.)?Exchange$/.test(className)) return exchangeConstant(`Exchange.${field}`, true);
  if (className.startsWith("java.lang.")) return JAVA_CONSTANTS.get(`${className.slice("java.lang.".length)}.${field}`);
  if (className.endsWith(".MediaType")) return MEDIA_TYPES.get(field.replace(/_(VALUE|TYPE)$/, ""));
  const [, members = ""] = ENUMS.find(([pattern]) => pattern.test(className)) ?? [];
  return members.split(" ").includes(field) ? field : undefined;
}

/** A static field of the bundle's own class, or a member of an enum or object that stands for the class. */
function ownConstant(className: string, field: string, host: SimpleHost): Read {
  const bean = host.laterBean(`#class:${className}`);
  return () => {
    const instance = bean() as object;
    const holder = field in instance ? instance : instance.constructor;
    if (!(field in holder)) throw invalid(`${className} has no field "${field}".`);
    return Reflect.get(holder, field) as unknown;
  };
}

export function typeConstant(
  [className = "", field = ""]: readonly string[],
  _nested: unknown,
  host: SimpleHost,
): Read {
  if (className !== "Exchange" && !LIBRARY.test(className)) return ownConstant(className, field, host);
  const value = libraryConstant(className, field);
  if (value === undefined) throw invalid(`The constant ${className}.${field} is not known.`, "Write its value.");
  return () => value;
}
