import { toText, type FieldError } from "caravanserai/camel-core";
import { INTERNAL_NAME, readQuery, Source, type Field } from "caravanserai/camel-http";
import type { HttpCall } from "caravanserai/http-server";
import type { Headers } from "caravanserai/routes";
import type { Parameter } from "./document.ts";
import { cookiesOf, jsonOrText, objectReader, textReader, textsOf } from "./fields.ts";
import type { ContractSchemas } from "./schemas.ts";

/** A parameter as the request has it. */
interface Reading {
  /** What its schema is to see; nothing when it is absent. */
  readonly value: unknown;
  /** What the route is to see, by the name of the header. */
  readonly headers: readonly (readonly [string, string | string[] | undefined])[];
}

type Reader = (fields: readonly Field[]) => Reading;

/** Where two share a name, the later one gives the header. */
const PLACES = ["cookie", "query", "header", "path"];
const SEPARATORS = new Map<string, string | RegExp>([
  ["form", ","],
  ["simple", /, */],
  ["spaceDelimited", " "],
  ["pipeDelimited", "|"],
]);
/** OpenAPI describes these by other means, and says to ignore them as parameters. */
const NO_PARAMETERS = /^(accept|content-type|authorization)$/i;

function fieldsIn(place: string, { request, query, params }: HttpCall): readonly Field[] {
  if (place === "query") return readQuery(query);
  if (place === "cookie") return cookiesOf(request.headers.cookie);
  return Object.entries(place === "path" ? params : request.headers).map(([name, value]) => [name, String(value)]);
}

function spreadReader({ name, schema, style }: Parameter, schemas: ContractSchemas): Reader {
  const read = objectReader(schemas, schema);
  const isDeep = style === "deepObject";
  const names = [...schemas.propertiesOf(schema).keys()].map((key) => (isDeep ? `${name}[${key}]` : key));
  const isOwn = ([key]: Field): boolean =>
    isDeep ? key.startsWith(`${name}[`) && key.endsWith("]") : names.includes(key);
  return (fields) => {
    const own = fields.filter(isOwn);
    const properties = own.map(([key, value]): Field => [isDeep ? key.slice(name.length + 1, -1) : key, value]);
    return {
      value: own.length > 0 ? read(properties) : undefined,
      headers: names.map((key) => [key, headerOf(textsOf(own, key))]),
    };
  };
}

export function headerOf(texts: string[]): string | string[] | undefined {
  return texts.length > 1 ? texts : texts[0];
}

function readerOf(parameter: Parameter, schemas: ContractSchemas): Reader {
  const {
    name,
    schema,
    content,
    style = /^(path|header)$/.test(parameter.in) ? "simple" : "form",
    explode = style === "form",
  } = parameter;
  const types = schemas.typesOf(schema);
  const isObject = types.includes("object");
  if (isObject && (style === "deepObject" || (style === "form" && explode))) return spreadReader(parameter, schemas);
  if (isObject || !SEPARATORS.has(style) || !PLACES.includes(parameter.in))
    throw new Error(`the ${parameter.in} parameter "${name}" cannot be read in the style "${style}"`);
  const isList = types.includes("array");
  const separator = isList && (!explode || style === "simple") ? SEPARATORS.get(style) : undefined;
  const read = content
    ? (texts: string[]) => (texts.length > 1 ? texts : jsonOrText(texts[0]!))
    : textReader(schemas, schema);
  const key = parameter.in === "header" ? name.toLowerCase() : name;
  const defaults = [schemas.defaultOf(schema) ?? []].flat().map((item) => toText(item));
  return (fields) => {
    const given = textsOf(fields, key).flatMap((text) => (separator ? text.split(separator) : [text]));
    const texts = given.length > 0 ? given : defaults;
    return {
      value: given.length > 0 ? read(given) : undefined,
      headers: [[name, isList && texts.length > 0 ? texts : headerOf(texts)]],
    };
  };
}

/** The message has one set of headers for all of a request's parts, so an unchecked part must not stand in for a checked one. */
export function replaceHeaders(headers: Headers, checked: Reading["headers"], source: string = Source.parameter): void {
  const allowed = checked.filter(([name]) => !INTERNAL_NAME.test(name) && name.toLowerCase() !== "content-type");
  for (const [name] of allowed) headers.delete(name);
  for (const [name, value] of allowed) if (value !== undefined) headers.setFrom(source, name, value);
}

/** Gives the faults of a request's parameters, and makes the message's headers of those names what was checked. */
export function parameterCheck(
  parameters: readonly Parameter[],
  schemas: ContractSchemas,
): (headers: Headers, call: HttpCall) => FieldError[] {
  const checks = parameters
    .filter((parameter) => parameter.in !== "header" || !NO_PARAMETERS.test(parameter.name))
    .toSorted((left, right) => PLACES.indexOf(left.in) - PLACES.indexOf(right.in))
    .map((parameter) => {
      const schema = parameter.schema ?? Object.values(parameter.content ?? {})[0]?.schema;
      return { parameter, read: readerOf(parameter, schemas), check: schemas.compile(schema) };
    });
  const places = [...new Set(checks.map(({ parameter }) => parameter.in))];
  return (headers, call) => {
    const fields = new Map(places.map((place) => [place, fieldsIn(place, call)]));
    const faults: FieldError[] = [];
    for (const { parameter, read, check } of checks) {
      const { name, required, in: place } = parameter;
      const reading = read(fields.get(place)!);
      const isAbsent = reading.value === undefined;
      if (isAbsent && required) faults.push({ path: name, message: "is required" });
      for (const { path, message } of isAbsent ? [] : check(reading.value))
        faults.push({ path: path ? `${name}.${path}` : name, message });
      // A header or a segment that came is in the message already, marked with where it came from.
      if (place === "query" || place === "cookie" || isAbsent)
        replaceHeaders(headers, reading.headers, place === "cookie" ? Source.callersCredential : Source.parameter);
      else if (headers.has(name) || place === "path")
        headers.setFrom(
          place === "path" ? Source.path : (headers.sourceOf(name) ?? Source.caller),
          name,
          reading.headers[0]![1],
        );
    }
    return faults;
  };
}
