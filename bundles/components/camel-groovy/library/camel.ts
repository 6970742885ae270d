// The exchange, its message, the context and the log, under the names that Camel gives a script.
import type { Logger } from "caravanserai";
import {
  EXCHANGE_CONSTANTS,
  readProperty,
  readVariable,
  writeVariable,
  type RouteExchange,
  type Site,
} from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import {
  bodyText,
  charsetOfBody,
  converterFor,
  firstParameter,
  isBytes,
  isParameters,
  javaError,
  nameMatcher,
  simpleName,
  statedCharset,
  withCharset,
} from "caravanserai/values";
import { isInstanceOf, kindsOfClass, type ScriptClass } from "../runtime/classes.ts";
import { Closure, JavaClass, JavaObject, notReproduced, Table } from "../runtime/kinds.ts";
import { Watch } from "../runtime/limits.ts";
import { removeKey } from "../runtime/maps.ts";
import { outward, outwardLater, outwardThroughout } from "../runtime/outward.ts";
import { textOf } from "../runtime/values.ts";
import { conversionTo } from "./conversions.ts";
import { NUMBER_CONVERSIONS } from "./numbers.ts";
import { methods, type Methods, type ParameterType } from "./signatures.ts";

const LEVELS = ["trace", "debug", "info", "warn", "error"] as const;

/** What a script has of its route, apart from any message. */
export interface Surroundings {
  readonly site: Site;
  /** The beans that it looks up by name. */
  readonly beans: ReadonlyMap<string, () => unknown>;
}

/** An exchange, a message, a context and so on: all are views of one run. */
class View extends JavaObject {
  readonly kind: string;
  readonly run: Run;
  /** The run's exchange or, for `exchange.out`, a copy that holds the new message. */
  readonly x: RouteExchange;

  constructor(kind: string, run: Run, x: Exchange = run.x) {
    super(true);
    this.kind = kind;
    this.run = run;
    this.x = x as RouteExchange;
  }

  override outward(): unknown {
    return this.x;
  }

  override toString(): string {
    return `${this.kind}[${this.x.id}]`;
  }
}

/** One evaluation of a script. */
export class Run {
  readonly x: Exchange;
  readonly #surroundings: Surroundings | undefined;
  /** Camel's variables, and those that the script assigns without declaring them. Undefined until they are set. */
  readonly bindings: unknown[] = [];
  readonly watch = new Watch();
  /** The statement that is running. */
  at = 0;
  /** What the script's own `throw` has thrown. */
  thrown: unknown;
  /** As in Camel, it starts empty when it is first asked for, and takes the message's place. */
  out: Exchange | undefined;

  constructor(x: Exchange, surroundings?: Surroundings) {
    this.x = x;
    this.#surroundings = surroundings;
  }

  get surroundings(): Surroundings {
    if (!this.#surroundings) throw notReproduced("Use the script's own camelContext, not that of another exchange.");
    return this.#surroundings;
  }

  /** For a value that goes into the message. Nobody looks at another exchange's when the script ends. */
  kept(value: unknown): unknown {
    return this.#surroundings ? outwardLater(value) : outwardThroughout(value);
  }

  view(kind: string, x?: Exchange): JavaObject {
    return new View(kind, this, x);
  }

  finish(): void {
    const { x, out } = this;
    if (!out) return;
    x.body = out.body;
    x.headers.clear();
    for (const [name, value] of out.headers) x.headers.set(name, value);
  }
}

/** Also for an exchange that a message holds. */
function exchangeView(target: unknown): View {
  return target instanceof View ? target : new View("Exchange", new Run(target as Exchange));
}

function outOf(run: Run): JavaObject {
  if (!run.out) {
    run.out = run.x.copy();
    run.out.body = null;
    run.out.headers.clear();
  }
  return run.view("Message", run.out);
}

/** Bytes remember the charset that the route states, for when they are used as text. */
function bodyOf(x: Exchange): unknown {
  const { body } = x;
  if (!isBytes(body)) return body ?? null;
  const charset = statedCharset(x);
  if (charset === charsetOfBody(body)) return body;
  // A view of its own, so that the message's bytes stay as they are for later steps.
  return withCharset(body instanceof Uint8Array ? body.subarray() : body, charset);
}

/** Camel's conversion, which is not Groovy's: "false" is false, and text that is no number fails. */
function converted(given: unknown, type: ScriptClass): unknown {
  const name = simpleName(type.name);
  const value = isParameters(given) && name !== "List" ? firstParameter(given) : (given ?? null);
  if (value === null && name === "boolean") return false;
  if (value === null || isInstanceOf(value, type)) return value;
  const convert = type instanceof JavaClass ? converterFor(name) : undefined;
  if (name === "String") return typeof value === "object" && isBytes(value) ? convert!(value) : textOf(value, "java");
  const isNumberClass = Object.hasOwn(NUMBER_CONVERSIONS, kindsOfClass(name)[0]!) && name !== "Number";
  if (convert) return isNumberClass ? conversionTo(type, "as")(convert(value)) : convert(value);
  return conversionTo(type, "cast")(value);
}

function bodyAs({ x }: View, type: ScriptClass): unknown {
  return type.name === "java.lang.String" && isBytes(x.body) ? bodyText(x) : converted(x.body, type);
}

const supplied = (other: unknown): unknown => (other instanceof Closure ? other.call() : other);

/** `getHeader(name)`, with a class, a default or both. */
function readers(method: string, read: (x: RouteExchange, name: string) => unknown): Methods<View> {
  return {
    [`${method}(text, class) *`]: ({ x }, name: string, type: ScriptClass) => converted(read(x, name), type),
    [`${method}(text, any?)`]: ({ x }, name: string, other: unknown) => read(x, name) ?? supplied(other),
    [`${method}(text, any, class) *`]: ({ x }, name: string, other: unknown, type: ScriptClass) =>
      converted(read(x, name) ?? supplied(other), type),
  };
}

function removeMatching(table: Table, pattern: string, kept: readonly string[]): boolean {
  const matches = nameMatcher(pattern);
  const keepers = kept.map(nameMatcher);
  const doomed = [...table].filter(([name]) => matches(name) && !keepers.some((isKept) => isKept(name)));
  for (const [name] of doomed) table.delete(name);
  return doomed.length > 0;
}

const variablesOf = (x: Exchange): Table =>
  new Table({
    get: (name) => readVariable(x as RouteExchange, name),
    has: (name) => readVariable(x as RouteExchange, name) !== undefined,
    set: (name, value) => writeVariable(x as RouteExchange, name, value),
    delete: (name) => x.variables.delete(name),
    keys: () => x.variables.keys(),
  });

const MESSAGE: Methods<View> = {
  ...readers("getHeader", (x, name) => x.headers.get(name)),
  "getBody()": ({ x }) => bodyOf(x),
  "getBody(class) *": bodyAs,
  "getMandatoryBody(class?) *"(view, type?: ScriptClass) {
    if (bodyOf(view.x) === null) throw javaError("InvalidPayloadException", "No body available.");
    return type ? bodyAs(view, type) : bodyOf(view.x);
  },
  "setBody(any, class?)"({ x, run }, body: unknown, type?: ScriptClass) {
    x.body = run.kept(type ? converted(body, type) : body);
  },
  "getHeaders() Map": ({ x }) => new Table(x.headers),
  "setHeader(text, any)": ({ x, run }, name: string, value: unknown) => x.headers.set(name, run.kept(value)),
  "setHeaders(Map)"({ x }, headers: object) {
    const entries = Object.entries(outward(headers) as object);
    x.headers.clear();
    for (const [name, value] of entries) x.headers.set(name, value);
  },
  "removeHeader(text)": ({ x }, name: string) => removeKey(new Table(x.headers), name),
  "removeHeaders(text, text...) Boolean": ({ x }, pattern: string, ...kept: string[]) =>
    removeMatching(new Table(x.headers), pattern, kept),
  "hasHeaders() Boolean": ({ x }) => x.headers.size > 0,
  "getMessageId() String": ({ run }) => run.x.id,
  "getExchange() Exchange": ({ run }) => run.view("Exchange"),
};

const EXCHANGE: Methods<View> = {
  ...readers("getProperty", readProperty),
  ...readers("getVariable", readVariable),
  "getIn() Message": ({ run }) => run.view("Message"),
  "getMessage() Message": ({ run }) => run.view("Message", run.out),
  "getOut() Message": ({ run }) => outOf(run),
  "hasOut() Boolean": ({ run }) => run.out !== undefined,
  "getProperties|getAllProperties() Map": ({ x }) => new Table(x.properties),
  "setProperty(text, any)"({ x, run }, name: string, value: unknown) {
    if (value === null) x.properties.delete(name);
    else x.properties.set(name, run.kept(value));
  },
  "removeProperty(text)": ({ x }, name: string) => removeKey(x.properties, name),
  "removeProperties(text, text...) Boolean": ({ x }, pattern: string, ...kept: string[]) =>
    removeMatching(new Table(x.properties), pattern, kept),
  "getVariables() Map": ({ x }) => variablesOf(x),
  "setVariable(text, any)": ({ x }, name: string, value: unknown) => writeVariable(x, name, value),
  "removeVariable(text)"({ x }, name: string) {
    const earlier = readVariable(x, name);
    writeVariable(x, name, null);
    return earlier;
  },
  "getException()": ({ x }) => x.exception,
  "isFailed() Boolean": ({ x }) => x.exception !== undefined,
  "getExchangeId() String": ({ x }) => x.id,
  "getFromRouteId()": ({ x }) => x.fromRoute?.id,
  "getContext() CamelContext": ({ run }) => run.view("CamelContext"),
};

/** As in SLF4J, each `{}` takes a value, and an exception that is left over is logged with the line. */
function log(logger: Logger, level: (typeof LEVELS)[number], text: unknown, values: readonly unknown[]): void {
  if (!logger.isLevelEnabled(level)) return;
  const error = values.at(-1) instanceof Error ? values.at(-1) : undefined;
  const left = error ? values.slice(0, -1) : [...values];
  const line = textOf(text).replaceAll("{}", (mark) => (left.length > 0 ? textOf(left.shift(), "java") : mark));
  if (error) logger[level](error, "%s", line);
  else logger[level]("%s", line);
}

const LOGGER: Methods<View> = Object.fromEntries(
  LEVELS.flatMap((level) => [
    [
      `${level}(any, any...)`,
      ({ run }: View, text: unknown, ...values: unknown[]) => log(run.surroundings.site.log, level, text, values),
    ],
    [
      `is${level.replace(/^./, (initial) => initial.toUpperCase())}Enabled() Boolean`,
      ({ run }: View) => run.surroundings.site.log.isLevelEnabled(level),
    ],
  ]),
);

/** The name must be written in the script, so that the route can wait for the bean. */
export const BEAN_NAME: ParameterType = { kinds: ["String"] };

const types: Record<string, ParameterType> = { class: { kinds: ["Class", "Own"] }, bean: BEAN_NAME };

function beanNamed({ run }: View, name: string): unknown {
  const bean = run.surroundings.beans.get(name);
  if (!bean) throw javaError("NoSuchBeanException", "Write camelContext.registry.lookupByName('NAME') in one piece.");
  return bean();
}

export const CAMEL_TABLES = [
  methods("Message", MESSAGE, { types }),
  methods("Exchange", EXCHANGE, { types, adapt: exchangeView }),
  methods("Logger", LOGGER),
  methods<View>("Script", {
    "println|print(any?)": ({ run }, value: unknown = "") => log(run.surroundings.site.log, "info", value, []),
  }),
  methods<View>("CamelContext", {
    "getName() String": ({ run }) => run.surroundings.site.contextId,
    "resolvePropertyPlaceholders(text) String": ({ run }, text: string) => run.surroundings.site.fill(text),
    "getRegistry() Registry": ({ run }) => run.view("Registry"),
  }),
  methods("Registry", { "lookupByName|lookup|lookupByNameAndType(bean, class?)": beanNamed }, { types }),
  methods(
    "static Exchange",
    Object.fromEntries([...EXCHANGE_CONSTANTS].map(([name, value]) => [`${name} String`, () => value])),
  ),
];

interface Binding {
  readonly kind?: string;
  readonly read: (run: Run) => unknown;
}

const viewed = (kind: string): Binding => ({ kind, read: (run) => run.view(kind) });
const named = (names: string, binding: Binding): [string, Binding][] => names.split(" ").map((name) => [name, binding]);

/** Each is read when the script starts, so `body` stays what it was even if the script sets another. */
export const BINDINGS: ReadonlyMap<string, Binding> = new Map([
  ...named("body", { read: ({ x }) => bodyOf(x) }),
  ...named("header headers", { kind: "Map", read: ({ x }) => new Table(x.headers) }),
  ...named("variable variables", { kind: "Map", read: ({ x }) => variablesOf(x) }),
  ...named("exchangeProperty exchangeProperties properties", { kind: "Map", read: ({ x }) => new Table(x.properties) }),
  ...named("exception", { read: ({ x }) => x.exception ?? x.properties.get("CamelExceptionCaught") ?? null }),
  ...named("request message response", viewed("Message")),
  ...named("exchange", viewed("Exchange")),
  ...named("camelContext context", viewed("CamelContext")),
  ...named("log", viewed("Logger")),
]);
