import { choice, flag, text, Unmet } from "caravanserai";
import { didYouMean, messageOf } from "caravanserai/internal";
import type { DataFormatDefinition, Step } from "caravanserai/routes";
import { beanProcessor, beanStep, processorOf, setBody } from "../beans/invoke.ts";
import { routeInvalid } from "../compile/build.ts";
import { converterOrSame } from "../compile/expressions.ts";
import { readSettings } from "../compile/settings.ts";
import type { RouteSite } from "../compile/site.ts";
import { expressionOf } from "../compile/steps.ts";
import { lineWriter } from "../components/log.ts";
import { LEVELS } from "../errors/policy.ts";
import { BEAN_OPTIONS, beanReference } from "../languages/built-in.ts";
import { andThen } from "../runtime/flow.ts";
import { headerKey } from "../runtime/headers.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Action } from "../runtime/step-node.ts";
import { readVariable, writeVariable } from "../runtime/variables.ts";
import { preview } from "../runtime/watch.ts";
import { hasFunction } from "../simple/template.ts";
import { DataFormat } from "../spi/extensions.ts";
import {
  isLazyBody,
  compare,
  isNothing,
  isInstance,
  javaError,
  isAsyncIterable,
  itemsOf,
  nameMatcher,
  bodyName,
  statedCharset,
  undecodable,
  decodeText,
  materialize,
  toText,
} from "caravanserai/values";
import { pattern, type Pattern, type Patterns } from "./pattern.ts";
import { VARIABLE_OPTIONS, withVariables } from "./sending.ts";

/** Headers, properties or variables. Writing null removes. */
interface Shelf {
  readonly oldName: string;
  read(x: RouteExchange, name: string): unknown;
  write(x: RouteExchange, name: string, value: unknown): unknown;
  names(x: RouteExchange): string[];
}

const HEADERS: Shelf = {
  oldName: "headerName",
  read: (x, name) => x.headers.get(name),
  names: (x) => x.headers.keys(),
  write: (x, name, value) => (isNothing(value) ? x.headers.delete(name) : x.headers.set(name, value)),
};
const PROPERTIES: Shelf = {
  oldName: "propertyName",
  read: (x, name) => x.property(name),
  names: (x) => [...x.properties.keys()],
  write: (x, name, value) => (isNothing(value) ? x.properties.delete(name) : x.properties.set(name, value)),
};
const VARIABLES: Shelf = {
  oldName: "variableName",
  read: readVariable,
  write: writeVariable,
  names: (x) => [...x.variables.keys()],
};

const nameOption = (shelf: Shelf) =>
  ({
    name: text({ doc: "The name of the header, property or variable.", required: true, aliases: [shelf.oldName] }),
  }) as const;
const CONVERSION = {
  type: text({ doc: "The Java type to convert to.", required: true }),
  charset: text({ doc: "The charset of bytes that become text." }),
  mandatory: flag({ doc: "Fails when the value cannot be converted.", default: true }),
};

function setter(shelf: Shelf): Pattern {
  return pattern({
    options: nameOption(shelf),
    async compile(step, { name }, site) {
      const evaluate = await site.expression(expressionOf(step));
      const computedName = hasFunction(name) ? site.simple(name) : undefined;
      const store = (x: RouteExchange, value: unknown): unknown =>
        shelf.write(x, computedName ? toText(computedName(x)) : name, value);
      const key = shelf === HEADERS && !computedName ? headerKey(name) : undefined;
      return (x) => {
        const value = evaluate(x);
        if (key !== undefined && typeof value === "string") return x.headers.write(key, name, value);
        return andThen(value, (settled) => store(x, shelf === HEADERS ? materialize(settled) : settled));
      };
    },
  });
}

function remover(shelf: Shelf): Pattern {
  return pattern({
    options: nameOption(shelf),
    compile:
      (_step, { name }) =>
      (x) =>
        shelf.write(x, name, null),
  });
}

function sweeper(shelf: Shelf): Pattern {
  return pattern({
    options: {
      pattern: text({
        doc: "The names to remove: exactly, by a trailing * or as a regular expression.",
        required: true,
      }),
      excludePattern: text({ doc: "The names to keep among them.", aliases: ["excludePatterns"] }),
    },
    compile(_step, options) {
      const matches = nameMatcher(options.pattern);
      const spared = options.excludePattern
        ? [options.excludePattern, ...options.excludePattern.split(",")].map((name) => nameMatcher(name.trim()))
        : [];
      return (x) => {
        for (const name of shelf.names(x))
          if (matches(name) && !spared.some((spares) => spares(name))) shelf.write(x, name, null);
      };
    },
  });
}

function conversion({
  type,
  charset,
  mandatory,
}: {
  type: string;
  charset: string | undefined;
  mandatory: boolean;
}): (value: unknown, x: RouteExchange) => unknown {
  const convert = converterOrSame(type);
  if (charset) new TextDecoder(charset).decode();
  return (value, x) => {
    try {
      // A charset that is written here stands before the one that a file's endpoint named.
      const source = charset && isLazyBody(value) && /string$/i.test(type) ? decodeText(value.bytes(), charset) : value;
      return convert(source, charset ?? (x.property("CamelCharsetName") as string | undefined));
    } catch (error) {
      if (mandatory) throw undecodable(error, bodyName(x), charset ?? statedCharset(x));
      return value;
    }
  };
}

function converter(shelf: Shelf): Pattern {
  return pattern({
    options: {
      ...nameOption(shelf),
      ...CONVERSION,
      toName: text({ doc: "Where to put the result, if not in its place." }),
    },
    compile(_step, options) {
      const convert = conversion(options);
      return (x) => shelf.write(x, options.toName ?? options.name, convert(shelf.read(x, options.name), x));
    },
  });
}

function namedFormat(site: RouteSite, step: Step, ref: string | undefined): DataFormatDefinition {
  const named = site.frame.context.definition.dataFormats ?? {};
  const id =
    ref ??
    (step.dataFormat?.name === "ref" || step.dataFormat?.name === "custom"
      ? toText(step.dataFormat.options?.ref)
      : undefined);
  if (id === undefined && !step.dataFormat)
    throw routeInvalid(`<${step.kind}> needs a data format, such as <json/> or <csv/>.`);
  if (id === undefined) return step.dataFormat!;
  return Object.hasOwn(named, id) ? named[id]! : { name: "ref", options: { ref: id } };
}

function coder(direction: "marshal" | "unmarshal"): Pattern {
  return pattern({
    options: {
      ...VARIABLE_OPTIONS,
      ref: text({ doc: "The id of a data format." }),
      allowNullBody: flag({ doc: "Lets a message with no body pass." }),
    },
    async compile(step, { ref, allowNullBody, ...variables }, outer): Promise<Action> {
      const definition = namedFormat(outer, step, ref);
      const site = outer.with({ at: definition.at ?? outer.at });
      if (definition.name === "ref")
        return withVariables(await beanStep(site, toText(definition.options?.ref), direction), variables);
      const format = await site.build.extension(DataFormat, "dataformat", definition.name);
      const hint = didYouMean(definition.name, site.build.offered(DataFormat));
      if (!format)
        throw new Unmet("COMPONENT_UNKNOWN", {
          at: site.at,
          message: `No feature has the data format "${definition.name}".`,
          hint,
        });
      const options = readSettings(site.build, definition, format.options, { subject: `<${definition.name}>` });
      if (!site.running) return andThen(format.prepare?.(options, site), () => () => undefined);
      const codec = await format.create(options, site);
      if (!codec[direction]) throw routeInvalid(`The data format "${definition.name}" cannot ${direction}.`);
      return withVariables(
        (x) => (allowNullBody && isNothing(x.body) ? undefined : setBody(x, codec[direction]!(x))),
        variables,
      );
    },
  });
}

const bodySetter = pattern({
  options: {},
  async compile(step, _options, site) {
    const evaluate = await site.expression(expressionOf(step));
    return (x) => setBody(x, evaluate(x));
  },
});

/** As in Java, texts sort as text even when they hold numbers. */
function naturalOrder(first: unknown, second: unknown): number {
  return typeof first === "string" && typeof second === "string"
    ? Number(first > second) - Number(first < second)
    : compare(first, second);
}

const several = pattern({ options: {}, compile: (step, _options, site) => site.flow(step.steps) });

export const CONTENT: Patterns = {
  setBody: bodySetter,
  transform: bodySetter,
  marshal: coder("marshal"),
  unmarshal: coder("unmarshal"),
  setHeader: setter(HEADERS),
  setHeaders: several,
  removeHeader: remover(HEADERS),
  removeHeaders: sweeper(HEADERS),
  convertHeaderTo: converter(HEADERS),
  setProperty: setter(PROPERTIES),
  removeProperty: remover(PROPERTIES),
  removeProperties: sweeper(PROPERTIES),
  setVariable: setter(VARIABLES),
  setVariables: several,
  removeVariable: remover(VARIABLES),
  convertVariableTo: converter(VARIABLES),
  convertBodyTo: pattern({
    options: CONVERSION,
    compile(_step, options) {
      const convert = conversion(options);
      return (x) => {
        try {
          x.body = convert(x.body, x);
        } catch (error) {
          throw isInstance(error, "TypeConversionException")
            ? javaError("InvalidPayloadException", messageOf(error), error)
            : error;
        }
      };
    },
  }),
  script: pattern({ options: {}, compile: (step, _options, site) => site.expression(expressionOf(step)) }),
  sort: pattern({
    options: { comparator: text({ doc: "A bean that compares two items.", aliases: ["comparatorRef"] }) },
    async compile(step, { comparator }, site) {
      const evaluate = step.expression ? await site.expression(step.expression) : (x: RouteExchange) => x.body;
      const bean = comparator
        ? await site.bean<typeof compare | { compare: typeof compare }>(comparator)
        : () => naturalOrder;
      return (x) =>
        andThen(evaluate(x), (value) => {
          const order = bean();
          x.body = itemsOf(value, ",").toSorted(typeof order === "function" ? order : order.compare.bind(order));
        });
    },
  }),
  log: pattern({
    options: {
      message: text({ doc: "The line, in Simple.", required: true }),
      loggingLevel: choice(LEVELS, { doc: "Its level.", default: "INFO" }),
      logName: text({ doc: "The logger's name; the route's id by default." }),
    },
    inert: ["marker", "logger", "logLanguage"],
    compile(_step, { message, loggingLevel, logName }, site) {
      const line = site.simple(message);
      // A stream of items has no text, and that is no reason to fail the message.
      const printable = (x: RouteExchange): RouteExchange =>
        isAsyncIterable(x.body) ? Object.assign(x.copy(), { body: preview(x.body) }) : x;
      return lineWriter(logName ? site.build.ctx.logger(logName) : site.log, loggingLevel, (x: RouteExchange) =>
        toText(line(printable(x))),
      );
    },
  }),
  bean: pattern({
    options: BEAN_OPTIONS,
    compile: (_step, options, site) =>
      beanStep(site, beanReference(options), options.method, options.multiParameterArray),
  }),
  process: pattern({
    options: { ref: text({ doc: "A bean that takes the exchange." }) },
    async compile({ expression }, { ref }, site) {
      const processor = expression
        ? processorOf(expression.run ?? (await site.expression(expression)))
        : await beanProcessor(site, ref);
      if (!processor) throw routeInvalid("<process> needs a ref.");
      return processor;
    },
  }),
};
