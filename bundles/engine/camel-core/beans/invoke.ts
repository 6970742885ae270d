import { didYouMean, escapeRegExp } from "caravanserai/internal";
import type { Expression } from "caravanserai/routes";
import { converterFor, asBody, loneParameter, materialize } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { andThen, awaitable, type Wait } from "../runtime/flow.ts";
import type { Action } from "../runtime/step-node.ts";
import { compileArgument } from "../simple/navigation.ts";
import { Nested, splitArguments, unquote } from "../simple/syntax.ts";
import { hasFunction } from "../simple/template.ts";
import { conversionTo, conversionToClass } from "../spi/conversion.ts";
import type { BeanParameters, ParameterSource } from "../spi/front-end.ts";
import { routeInvalid } from "../spi/problems.ts";
import type { Site } from "../spi/site.ts";

type Method = (...values: unknown[]) => unknown;

const USER_CLASS = /^(?!javax?\.|jakarta\.|org\.(?:w3c|xml|apache\.camel)\.)((?:\w+\.)+[\w$]+)\.class$/;

const WHOLE_PARAMETERS: Readonly<Record<Extract<ParameterSource, string>, Action>> = {
  body: (x) => materialize(loneParameter(x.body)),
  text: (x) => x.text(),
  bytes: (x) => x.bytes(),
  json: (x) => x.json(),
  exchange: (x) => x,
  headers: (x) => x.headers.toObject(),
  properties: (x) => Object.fromEntries(x.properties),
  exception: (x) => x.exception ?? x.property("CamelExceptionCaught"),
};

/**
 * Sets what a user's code returned as the body. A stream, or one of the web's types, becomes bytes that can be read
 * again.
 */
export function setBody(x: RouteExchange, value: unknown): Wait {
  const body = typeof value === "object" && !(value instanceof Promise) ? asBody(value, x) : value;
  if (body instanceof Promise) return setBodyLater(x, body);
  x.body = body ?? null;
  return undefined;
}

function setBodyLater(x: RouteExchange, body: Promise<unknown>): Promise<void> {
  return body.then((settled) => setBody(x, settled));
}

export function methodNames(bean: object): string[] {
  const names = new Set<string>();
  for (
    let layer: object | null = bean;
    layer && layer !== Object.prototype && layer !== Function.prototype;
    layer = Object.getPrototypeOf(layer) as object | null
  ) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(layer)))
      if (typeof value === "function" && name !== "constructor") names.add(name);
  }
  return [...names];
}

function chooseMethod(bean: unknown, label: string, name: string | undefined): [name: string, method: Method] {
  if (typeof bean === "function" && name === undefined) return ["", bean as Method];
  const names = methodNames(Object(bean) as object);
  const candidates = names.includes("process")
    ? ["process"]
    : names.filter((candidate) => !/^(?:_|(?:[gs]et|is)[A-Z]|(?:toString|init|destroy)$)/.test(candidate));
  const [only] = [names, candidates].find((list) => list.length === 1) ?? [];
  const chosen = name ?? only;
  if (chosen === undefined)
    throw routeInvalid(
      `It is not clear which method of ${label} to call.`,
      `Name one with method=: ${names.join(", ") || "it has none"}.`,
    );
  if (!names.includes(chosen))
    throw routeInvalid(
      `${label} has no method "${chosen}".`,
      didYouMean(chosen, names) ?? `It has: ${names.join(", ")}.`,
    );
  return [chosen, (bean as Record<string, Method>)[chosen]!];
}

async function declaredParameter(site: Site, source: ParameterSource): Promise<Action> {
  if (typeof source === "string") {
    if (Object.hasOwn(WHOLE_PARAMETERS, source)) return WHOLE_PARAMETERS[source];
    throw routeInvalid(`"${source}" is not a source of parameters.`, didYouMean(source, Object.keys(WHOLE_PARAMETERS)));
  }
  const { namespaces, resultType, ...rest } = source as { namespaces?: Expression["namespaces"]; resultType?: string };
  const [language = "", text] = Object.entries(rest as Record<string, string>)[0] ?? [];
  return site.expression({
    language,
    text,
    namespaces,
    options: { resultType: resultType ?? (language === "xpath" ? "String" : undefined) },
  });
}

/** `*` and type names leave a parameter to the method's own declaration. A first one of the user's classes is the body as that. */
async function writtenParameter(site: Site, written: string, index: number): Promise<Action | undefined> {
  const value = written.replace(/^[\w.[\]]+\.class\s+/, "");
  const className = index === 0 ? USER_CLASS.exec(value)?.[1] : undefined;
  const convert = className === undefined ? undefined : await conversionTo(className, site);
  if (convert) return (x) => convert(WHOLE_PARAMETERS.body(x), x);
  if (hasFunction(value)) return site.simple(unquote(value));
  return value === "*" || value.endsWith(".class") || converterFor(value)
    ? undefined
    : compileArgument(value, new Nested());
}

function parametersOf(beanOrClass: unknown): BeanParameters {
  const holder = Object(beanOrClass) as { parameters?: BeanParameters; constructor?: { parameters?: BeanParameters } };
  return holder.parameters ?? holder.constructor?.parameters ?? {};
}

/** Checks the parameters that a bean declares, which installs their languages. */
async function prepareParameters(site: Site, reference: string, name: string | undefined): Promise<void> {
  const known = site.exportOf(reference);
  // What a service or a factory gives may declare anything. These load nothing until they are used.
  if (known === undefined) for (const language of ["xpath", "jsonpath"]) await site.provide(`language:${language}`);
  // A method may be a field, which no class shows before it is made, so only a near miss is refused.
  const prototype = typeof known === "function" ? (known.prototype as object | undefined) : undefined;
  const isAbsent =
    name !== undefined &&
    prototype &&
    !(name in prototype) &&
    !new RegExp(`\\b${escapeRegExp(name)}\\b`).test(Function.prototype.toString.call(known));
  const hint = isAbsent ? didYouMean(name, methodNames(prototype)) : undefined;
  if (hint) throw routeInvalid(`"${reference}" has no method "${name}".`, hint);
  const declarations = Object.entries(parametersOf(known)).filter(
    ([method, sources]) => (name ?? method) === method && Array.isArray(sources),
  );
  for (const source of declarations.flatMap(([, sources]) => sources)) await declaredParameter(site, source);
  for (const [method, className] of site.boundClassesOf(reference))
    if ((name ?? method) === method) await conversionToClass(className, site);
}

function labelOf(reference: string): string {
  return reference.startsWith("#object:") ? "the bean" : `"${reference}"`;
}

async function bind(
  site: Site,
  reference: string,
  bean: unknown,
  name: string | undefined,
  written: readonly (Action | undefined)[] | undefined,
): Promise<Action> {
  const [chosen, method] = chooseMethod(bean, labelOf(reference), name);
  const declared = parametersOf(bean)[chosen];
  if (chosen === "process" && !declared && !written)
    return (x) => andThen(awaitable(method.call(bean, x)), () => undefined);
  const usual: ParameterSource[] = method.length === 0 ? [] : ["body", "exchange"];
  const defaults = await Promise.all((declared ?? usual).map((source) => declaredParameter(site, source)));
  const boundClass = declared ? undefined : site.boundClassesOf(reference).get(chosen);
  const convert = boundClass === undefined ? undefined : await conversionToClass(boundClass, site);
  if (convert) defaults[0] = (x) => convert(WHOLE_PARAMETERS.body(x), x);
  const reads = written?.map((read, index) => read ?? defaults[index] ?? (() => undefined)) ?? defaults;
  return (x) => {
    const values = reads.map((read) => read(x));
    return values.some((value) => value instanceof Promise)
      ? Promise.all(values).then((settled) => method.apply(bean, settled))
      : awaitable(method.apply(bean, values));
  };
}

/** Calls a bean's method, such as `price` or `price(${body}, 'EUR')`, and gives its result. */
export async function beanCall(
  site: Site,
  reference: string,
  methodText: string | undefined,
  spreadsBody = false,
): Promise<Action> {
  const [, name, parameters] = /^\s*([^(\s]+)\s*(?:\(([^]*)\))?\s*$/.exec(methodText ?? "") ?? [];
  if (methodText && !name) throw routeInvalid(`"${methodText}" is not a method, with or without parameters.`);
  const written =
    parameters === undefined
      ? undefined
      : await Promise.all(splitArguments(parameters).map((each, index) => writtenParameter(site, each, index)));
  const bean = await site.bean(reference);
  if (!site.running) return prepareParameters(site, reference, name).then(() => () => undefined);
  if (!spreadsBody) return bind(site, reference, bean(), name, written);
  const [, method] = chooseMethod(bean(), labelOf(reference), name);
  return (x) => awaitable(method.apply(bean(), [x.body].flat()));
}

/** As `beanCall`, with the result as the new body unless there is none. */
export async function beanStep(
  site: Site,
  reference: string,
  method: string | undefined,
  spreadsBody = false,
): Promise<Action> {
  const call = await beanCall(site, reference, method, spreadsBody);
  return (x) => andThen(call(x), (result) => (result === undefined || result === x ? undefined : setBody(x, result)));
}

/** Runs a function on the exchange. If it leaves a stream as the body, that is kept. */
export function processorOf(run: (x: RouteExchange) => unknown): Action {
  return (x) => {
    const result = run(x);
    if (result === undefined && typeof x.body !== "object") return undefined;
    return andThen(awaitable(result), () => (typeof x.body === "object" ? setBody(x, x.body) : undefined));
  };
}

/** A bean that takes the exchange: a function, or an object with `process`. */
export async function beanProcessor(site: Site, reference: string | undefined): Promise<Action | undefined> {
  if (reference === undefined) return undefined;
  const bean = await site.bean(reference);
  if (!site.running) return () => undefined;
  const instance = bean();
  const [, method] = chooseMethod(instance, `"${reference}"`, undefined);
  return processorOf(method.bind(instance));
}
