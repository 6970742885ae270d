// The TypeScript that stands where a Java class stood, until somebody has written it.
import {
  annotationOf,
  buildsRoutes,
  simpleNameOf,
  stringsOf,
  type Method,
  type Outline,
  type Parameter,
} from "./java/outline.ts";
import { restOf } from "./java/rest.ts";
import type { Use } from "./uses.ts";

const TYPES: readonly (readonly [java: RegExp, script: string])[] = [
  [/^(?:String|CharSequence|char|Character)$/, "string"],
  [/^(?:int|Integer|long|short|byte|double|float|BigDecimal|BigInteger|Number)$/i, "number"],
  [/^boolean$/i, "boolean"],
  [/^void$/, "void"],
  [/^(?:Date|Instant|Calendar|(?:Local|Zoned|Offset)Date(?:Time)?)$/, "Date"],
  [/^(?:Exchange|Message|MessageContext)$/, "Exchange"],
  [/(?:Exception|^Throwable)$/, "Error"],
  [/^(?:\w*Map|Properties)$/, "Record<string, unknown>"],
];
const LISTS = /^(?:\w*List|\w*Set|Collection|Iterable)$/;
/** Words that Java allows as names and TypeScript does not. */
const RESERVED = /^(?:arguments|await|debugger|delete|eval|export|function|in|let|typeof|var|with|yield)$/;
const BINDINGS: Readonly<Record<string, string>> = {
  Header: "header",
  ExchangeProperty: "property",
  Property: "property",
  Variable: "variable",
  XPath: "xpath",
  Simple: "simple",
  JsonPath: "jsonpath",
};
/** The engine calls these with arguments of its own. */
const CALLBACKS: Readonly<Record<string, string>> = {
  process: "(x: Exchange): void",
  mediate: "(x: Exchange): boolean",
  aggregate: "(result: Exchange | undefined, next: Exchange): Exchange",
};
const LAYOUTS: readonly (readonly [annotation: string, advice: string])[] = [
  ["WebService", 'Declare its operations in "static soap", or put its WSDL in the bundle: docs/cxf.md.'],
  ["XmlRootElement", 'Declare its layout in "static xml", or put its schema in the bundle: docs/jaxb.md.'],
  ["CsvRecord", "Declare its layout: docs/file-formats.md."],
  ["FixedLengthRecord", "Declare its layout: docs/file-formats.md."],
];

export interface Skeleton {
  readonly className: string;
  readonly use: Use;
  readonly outline: Outline | undefined;
  /** The bundle cannot start without a class of this name, so a type alone will not do. */
  readonly isNeeded: boolean;
}

function typeOf(java: string): string {
  if (/^(?:byte\[\]|(?:[\w.]*\.)?InputStream)$/.test(java)) return "Buffer";
  const item = /^(.+)(?:\[\]|\.\.\.)$/.exec(java)?.[1];
  if (item !== undefined) return `${typeOf(item)}[]`;
  const [, raw = "", argument = "Object"] = /^([^<]*)(?:<(.*)>)?$/.exec(java) ?? [];
  if (LISTS.test(simpleNameOf(raw))) return `${typeOf(argument)}[]`;
  return TYPES.find(([pattern]) => pattern.test(simpleNameOf(raw)))?.[1] ?? "unknown";
}

const literal = (value: unknown): string =>
  JSON.stringify(value, undefined, 1)
    .replaceAll(/\[\n\s*|\n\s*\]/g, (mark) => mark.trim())
    .replaceAll(/\n\s*/g, " ")
    .replaceAll(/(?<=[{,] )"(\w+)":/g, "$1:");

/** As Camel fills a parameter. */
function bindingOf(parameter: Parameter): unknown {
  const annotation = annotationOf(parameter, ...Object.keys(BINDINGS));
  const type = typeOf(parameter.type);
  // A constant's value is not known here, so its name stands in for it.
  if (annotation) return { [BINDINGS[annotation.name]!]: stringsOf(annotation)[0] ?? annotation.text.trim() };
  if (annotationOf(parameter, "Headers")) return "headers";
  if (annotationOf(parameter, "ExchangeProperties", "Properties")) return "properties";
  return { Exchange: "exchange", Error: "exception", string: "text", Buffer: "bytes" }[type] ?? "body";
}

function signatureOf({ name, parameters, returns }: Method): string {
  const isCallback = parameters.length > 0 && parameters.every(({ type }) => typeOf(type) === "Exchange");
  if (isCallback && Object.hasOwn(CALLBACKS, name)) return name + CALLBACKS[name];
  const list = parameters.map((parameter) => `${parameter.name.replace(RESERVED, "$&_")}: ${typeOf(parameter.type)}`);
  return `${name}(${list.join(", ")})${name === "constructor" ? "" : `: ${typeOf(returns)}`}`;
}

/** A property is a field here, in place of its setter and its getter. */
function propertyOf({ name, parameters, isStatic }: Method): string | undefined {
  const [, verb, first, rest] = /^(set|get|is)([A-Z])(\w*)$/.exec(name) ?? [];
  const fits = verb !== undefined && !isStatic && parameters.length === (verb === "set" ? 1 : 0);
  return fits ? first!.toLowerCase() + rest : undefined;
}

/** Of the methods of one name, the one with the most parameters. */
function membersOf({ use, outline }: Skeleton): { fields: Map<string, string>; methods: Method[] } {
  const all = (outline?.methods ?? []).filter(({ name }) => !/^(?:main|equals|hashCode|toString)$/.test(name));
  const setters = all.filter(
    (method) => method.name.startsWith("set") && propertyOf(method) && !use.methods.has(method.name),
  );
  const fields = new Map(setters.map((setter) => [propertyOf(setter)!, typeOf(setter.parameters[0]!.type)]));
  for (const name of use.properties) if (!fields.has(name)) fields.set(name, "unknown");
  const kept = all
    .filter((method) => use.methods.has(method.name) || !fields.has(propertyOf(method) ?? ""))
    .filter(
      ({ name, parameters }) =>
        name !== "constructor" || (parameters.length === use.argumentCount && parameters.length > 0),
    );
  const longestLast = kept.toSorted((left, right) => left.parameters.length - right.parameters.length);
  const byName = new Map(longestLast.map((method) => [method.name, method]));
  return { fields, methods: kept.filter((method) => byName.get(method.name) === method) };
}

function declarationsOf(outline: Outline | undefined, methods: readonly Method[]): string[] {
  const rest = outline && restOf(outline);
  if (rest) {
    const address = Object.entries(rest.address).flatMap(([key, value]) =>
      value === undefined ? [] : `    ${key}: ${literal(value)},`,
    );
    const operations = [...new Map(rest.operations)].map(
      ([name, operation]) => `      ${name}: ${literal(operation)},`,
    );
    return [["  static rest = {", ...address, "    operations: {", ...operations, "    },", "  };"].join("\n")];
  }
  const bound = methods.flatMap((method) => {
    const bindings = method.parameters.map(bindingOf);
    const isUsual = bindings.every((binding, index) => binding === ["body", "exchange"][index]);
    const isCalledOtherwise =
      method.name === "constructor" || signatureOf(method) === method.name + CALLBACKS[method.name];
    return isUsual || isCalledOtherwise ? [] : `    ${method.name}: ${literal(bindings)},`;
  });
  return bound.length > 0 ? [["  static parameters = {", ...bound, "  };"].join("\n")] : [];
}

function classOf(skeleton: Skeleton): string {
  const { className, use, outline } = skeleton;
  const name = simpleNameOf(className);
  const { fields, methods } = membersOf(skeleton);
  const lacks = (method: string): boolean => !methods.some((known) => known.name === method);
  const signatures = [
    ...methods.map((method) => (method.isStatic ? "static " : "") + signatureOf(method)),
    ...[...use.methods]
      .filter(lacks)
      .map((method) => method + (CALLBACKS[method] ?? "(body: unknown, x: Exchange): unknown")),
    ...[...use.staticMethods].filter(lacks).map((method) => `static ${method}(...values: unknown[]): unknown`),
  ];
  const bodies = signatures.map((signature) => {
    const method = /(\w+)\(/.exec(signature)![1];
    return `  ${signature} {\n    throw new Error("${name}.${method} is not written yet.");\n  }`;
  });
  const declared = [...fields].filter(([field]) => lacks(field)).map(([field, type]) => `  ${field}?: ${type};`);
  const parts = [...declarationsOf(outline, methods), declared.join("\n"), ...bodies].filter((part) => part !== "");
  return `export class ${name} {${parts.length > 0 ? `\n${parts.join("\n\n")}\n` : ""}}`;
}

function isException({ use, outline }: Skeleton): boolean {
  return use.isException || /(?:Exception|Error|Throwable)$/.test(outline?.supertypes[0] ?? "");
}

function isTypeOnly(skeleton: Skeleton): boolean {
  return skeleton.outline?.isInterface === true && !skeleton.isNeeded && !restOf(skeleton.outline);
}

/** An exception and an interface have no code, so their skeletons are whole. */
export function needsWork(skeleton: Skeleton): boolean {
  return !isException(skeleton) && !isTypeOnly(skeleton);
}

function isBuilder({ use, outline }: Skeleton): boolean {
  return use.buildsRoutes || (outline !== undefined && buildsRoutes(outline));
}

function exportOf(skeleton: Skeleton): string {
  const { className, outline } = skeleton;
  const name = simpleNameOf(className);
  if (isException(skeleton)) return `export class ${name} extends Error {}`;
  if (isBuilder(skeleton)) {
    const routes = `// Write the routes of its configure() here: docs/typescript-routes.md.\nexport const routes = [from("direct:${className.replaceAll("$", ".")}").stop()];`;
    // Only the bean that a routeBuilder names is never made.
    return skeleton.use.isBean && !skeleton.use.buildsRoutes ? `${routes}\n\n${classOf(skeleton)}` : routes;
  }
  if (isTypeOnly(skeleton)) {
    const signatures = outline!.methods
      .filter(({ isStatic }) => !isStatic)
      .map((method) => `  ${signatureOf(method)};\n`);
    return `export interface ${name} {\n${signatures.join("")}}`;
  }
  const advice = LAYOUTS.find(([annotation]) => outline && annotationOf(outline, annotation))?.[1];
  return (advice === undefined ? "" : `// ${advice}\n`) + classOf(skeleton);
}

/** The module of a class and those nested in it. With `guarded` it fails when it is loaded, so no message meets it half written. */
export function moduleOf(skeletons: readonly Skeleton[], origin: string | undefined, guarded: boolean): string {
  const className = skeletons[0]!.className.split("$")[0]!;
  const exports = skeletons.map(exportOf).join("\n\n");
  const fails = guarded && skeletons.some(needsWork);
  const imports = [
    fails && 'import { Problem } from "caravanserai";',
    skeletons.some(isBuilder) && 'import { from } from "caravanserai/routes";',
    /\bExchange\b/.test(exports) && 'import type { Exchange } from "caravanserai/routes";',
  ];
  const head = [
    `// Stands for ${className}${origin === undefined ? ", whose source was not found" : `, of ${origin}`}.`,
    ...imports,
  ];
  const guard = [
    "// Delete this once the class is written. Until then its bundle does not start.",
    `throw new Problem("CLASS_MISSING", { message: "${className} is still a skeleton." });`,
  ];
  return `${[head.filter(Boolean).join("\n"), exports, ...(fails ? [guard.join("\n")] : [])].join("\n\n")}\n`;
}
