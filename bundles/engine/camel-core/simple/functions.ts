import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { Unmet } from "caravanserai";
import { didYouMean, messageOf } from "caravanserai/internal";
import type { RouteExchange } from "../runtime/exchange.ts";
import { readProperty, readVariable } from "../runtime/variables.ts";
import { converterFor, isNothing, typesOf, javaError } from "caravanserai/values";
import { CALLS, toJson } from "./calls.ts";
import { compileConditional } from "./conditions.ts";
import { typeConstant } from "./constants.ts";
import { dateFunction, fileFunction } from "./file-and-date.ts";
import { compileArgument, exchangeView, navigate } from "./navigation.ts";
import { invalid, MARKS, splitArguments, unquote, type Nested, type Read, type SimpleHost } from "./syntax.ts";

type Lookup = (x: RouteExchange, name: string) => unknown;
type Rule = readonly [RegExp, (groups: readonly string[], nested: Nested, host: SimpleHost) => Read];

// Camel falls back on the property of that name, and older routes rely on it: ${header.CamelSplitIndex}.
const readHeader: Lookup = (x, name) => x.headers.get(name) ?? x.property(name);
const LOOKUPS: Readonly<Record<string, Lookup>> = {
  header: readHeader,
  exchangeProperty: readProperty,
  property: readProperty,
  variable: readVariable,
};
const failure: Read = (x) => x.exception ?? x.property("CamelExceptionCaught");
const stackTrace: Read = (x) => (failure(x) as Error | undefined)?.stack;
const allHeaders: Read = (x) =>
  Object.fromEntries([...x.headers].sort(([first], [second]) => (first.toLowerCase() < second.toLowerCase() ? -1 : 1)));
const headerCount: Read = (x) => x.headers.size;
export const SYSTEM_PROPERTIES: Readonly<Record<string, string | undefined>> = {
  "line.separator": "\n",
  "file.separator": "/",
  "path.separator": ":",
  "user.home": process.env.HOME,
  "user.name": process.env.USER,
};

const WORDS = new Map<string, Read>(
  Object.entries<Read>({
    null: () => null,
    id: (x) => x.id,
    exchangeId: (x) => x.id,
    uuid: () => randomUUID(),
    hostname,
    hostName: hostname,
    threadName: () => "main",
    threadId: () => 1,
    routeId: (x) => x.routeId,
    fromRouteId: (x) => x.fromRoute?.id,
    stepId: (x) => x.property("CamelStepId"),
    routeGroup: (x) => x.route?.definition.options?.group,
    messageTimestamp: (x) => x.headers.get("CamelMessageTimestamp") ?? 0,
    bodyOneLine: (x) => (isNothing(x.body) ? null : x.text().replaceAll(/\r?\n/g, "")),
    toJsonBody: (x) => toJson(x.body),
    bodyType: (x) => (isNothing(x.body) ? null : typesOf(x.body)[0]),
    prettyBody: (x) =>
      typeof x.body === "object" || /^\s*[[{]/.test(x.text()) ? JSON.stringify(x.json(), undefined, 2) : x.text(),
    headers: allHeaders,
    "in.headers": allHeaders,
    "headers.size": headerCount,
    "headers.size()": headerCount,
    "in.headers.size": headerCount,
    "in.headers.size()": headerCount,
    variables: (x) => Object.fromEntries(x.variables),
    "variables.size": (x) => x.variables.size,
    "variables.size()": (x) => x.variables.size,
    "exception.message": (x) => {
      if (isNothing(failure(x))) return null;
      return failure(x) instanceof Error ? (failure(x) as Error).message : messageOf(failure(x));
    },
    "exception.stacktrace": stackTrace,
    "exception.stackTrace": stackTrace,
  }),
);

/** The whole text is tried as a name first, since names may hold dots; then its first part, with the rest as a path. */
function named(lookup: Lookup, written: string, nested: Nested): Read {
  const [, bracketed, plain, path = ""] = /^(?:\[([^\]]*)\]|([^.[?]+))([^]*)$/.exec(written) ?? [];
  const first = unquote(bracketed ?? plain ?? "");
  if (!first) throw invalid(`A name is missing in "${written}".`);
  const byName = (name: string): Read => {
    if (lookup === readHeader && nested.isFixed(name)) return (x) => x.headers.get(name) ?? x.property(name);
    const read = nested.text(name);
    return (x) => lookup(x, read(x));
  };
  if (path === "") return byName(first);
  const whole = byName(written);
  const byPath = navigate(byName(first), path, nested);
  return (x) => whole(x) ?? byPath(x);
}

function converted(read: Read, type: string, host: SimpleHost): Read {
  const convert = converterFor(unquote(type.trim()));
  if (convert) return (x) => convert(read(x), x.property("CamelCharsetName") as string | undefined);
  if (!type.includes(".") || type.trim().startsWith("java.")) throw invalid(`"${type}" is not a known type.`);
  const toClass = host.laterConversion(unquote(type.trim()));
  return (x) => toClass(read(x), x);
}

const mandatoryBody: Read = (x) => {
  if (isNothing(x.body)) throw javaError("InvalidPayloadException", "The message has no body.");
  return x.body;
};

function placeholder([key = "", fallback]: readonly string[], nested: Nested, host: SimpleHost): Read {
  const value = nested.derive(key, (name) => {
    const found = host.property(name) ?? fallback;
    if (found === undefined) throw new Unmet("REFERENCE_MISSING", { message: `No property "${name}" is set.` });
    return found;
  });
  return (x) => (value(x) === fallback ? nested.text(fallback)(x) : value(x));
}

function beanCall([written = ""]: readonly string[], nested: Nested, host: SimpleHost): Read {
  const [, bean = "", method] =
    /^([^]+?)(?:\?method=|::)([^]+)$/.exec(written) ?? /^([^.]+)(?:\.([^]+))?$/.exec(written) ?? [];
  if (method === undefined || /^\w+$/.test(method)) return host.laterCall(bean, method);
  return navigate(host.laterBean(bean), `.${method}`, nested);
}

function environment([name = ""]: readonly string[], nested: Nested): Read {
  return nested.derive(name, (key) => process.env[key] ?? process.env[key.toUpperCase().replaceAll(/[-.]/g, "_")]);
}

function originalBody(_groups: readonly string[], _nested: Nested, host: SimpleHost): Read {
  host.keepOriginals();
  return (x) => x.original?.body;
}

const PATH = String.raw`((?:[.[?][^]*)?)$`;
const RULES: readonly Rule[] = [
  [new RegExp(String.raw`^(?:in\.|out\.)?body${PATH}`), ([path], nested) => navigate((x) => x.body, path!, nested)],
  [
    new RegExp(String.raw`^bodyAs\(([^)]+)\)${PATH}`),
    ([type, path], nested, host) =>
      navigate(
        converted((x) => x.body, type!, host),
        path!,
        nested,
      ),
  ],
  [
    new RegExp(String.raw`^mandatoryBodyAs\(([^)]+)\)${PATH}`),
    ([type, path], nested, host) => navigate(converted(mandatoryBody, type!, host), path!, nested),
  ],
  [
    new RegExp(String.raw`^(header|exchangeProperty|variable)As\(([^,)]+),([^)]+)\)${PATH}`),
    ([kind, name, type, path], nested, host) =>
      navigate(converted(named(LOOKUPS[kind!]!, `[${name!.trim()}]`, nested), type!, host), path!, nested),
  ],
  [
    /^(?:in\.|out\.)?(header|exchangeProperty|property|variable)s?(?:[.:?]|(?=\[))([^]+)$/,
    ([kind, name], nested) => named(LOOKUPS[kind!]!, name!, nested),
  ],
  [new RegExp(`^exception${PATH}`), ([path], nested) => navigate(failure, path!, nested)],
  [new RegExp(`^exchange${PATH}`), ([path], nested) => navigate(exchangeView, path!, nested)],
  [/^(?:camelId|camelContext\.(?:name|getName\(\)|getName))$/, (_groups, _nested, host) => () => host.contextId],
  [/^file:(.+)$/, ([part]) => fileFunction(part!)],
  [/^date:([^:]+)(?::([^]+))?$/, ([command, pattern], nested) => dateFunction(command!, pattern, undefined, nested)],
  [
    /^date-with-timezone:([^:]+):((?:GMT|UTC)[+-]\d+:\d\d|[^:]+):([^]+)$/,
    ([command, zone, pattern], nested) => dateFunction(command!, pattern, zone, nested),
  ],
  [/^(?:sysenv|env)[.:](.+)$/, environment],
  [
    /^sys\.(.+)$/,
    ([name], nested, host) => nested.derive(name!, (key) => host.property(key) ?? SYSTEM_PROPERTIES[key]),
  ],
  [/^properties:([^:]+)(?::([^]*))?$/, placeholder],
  [
    /^propertiesExist:(!?)(.+)$/,
    ([negated, key], nested, host) =>
      nested.derive(key!, (name) => (host.property(name) === undefined) === (negated === "!")),
  ],
  [/^type:([\w.$]+)\.(\w+)$/, typeConstant],
  [/^ref:(.+)$/, ([name], _nested, host) => host.laterBean(name!)],
  [/^bean:([^]+)$/, beanCall],
  [/^originalBody$/, originalBody],
  [
    new RegExp(String.raw`^convertTo\((?:([^,]+),)?([^,)]+)\)${PATH}`),
    ([value, type, path], nested, host) =>
      navigate(converted(value ? compileArgument(value.trim(), nested) : (x) => x.body, type!, host), path!, nested),
  ],
  [
    /^(xpath|jsonpath|jq)\(([^]+?)(?:,\s*([A-Za-z.]+))?\)$/,
    ([language, text, type], _nested, host) => host.laterExpression(language!, text!, type),
  ],
  [/^messageHistory(?:\(\w*\))?$/, () => (x) => `${x.routeId} at ${(x.failedAt ?? x.step)?.label}`],
];

const NAMES = [
  ...WORDS.keys(),
  ...CALLS.keys(),
  "body",
  "bodyAs",
  "headerAs",
  "exchangeProperty",
  "variable",
  "exception",
  "date",
  "file",
  "properties",
  "bean",
];

/** Compiles what stands between `${` and `}`. */
export function compileFunction(written: string, nested: Nested, host: SimpleHost): Read {
  const known = WORDS.get(written) ?? host.outer?.value(written);
  if (known) return known;
  const conditional = compileConditional(written, nested, host, (inner) => compileFunction(inner, nested, host));
  if (conditional) return conditional;
  for (const [pattern, compile] of RULES) {
    const match = pattern.exec(written);
    if (match) return compile(match.slice(1), nested, host);
  }
  const [, name = "", parameters = ""] = /^(\w+)(?:\(([^]*)\))?$/.exec(written) ?? [];
  const call = CALLS.get(name);
  if (!call) {
    const otherMeanings = /^[\w.-]+$/.test(written)
      ? `A header is \${header.${written}}, and a setting is {{${written}}}.`
      : undefined;
    throw invalid(
      `Simple has no function "\${${written.replaceAll(MARKS, "…")}}".`,
      didYouMean(/^\w*/.exec(written.trim())![0], NAMES) ?? otherMeanings,
    );
  }
  const values = splitArguments(parameters).map((parameter) => compileArgument(parameter, nested));
  if (values.length < call.takes[0] || values.length > call.takes[1])
    throw invalid(`${name}() cannot take ${values.length} arguments.`);
  return (x) =>
    call.run(
      values.map((value) => value(x)),
      x.body,
    );
}
