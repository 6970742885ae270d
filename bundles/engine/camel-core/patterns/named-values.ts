import { text } from "caravanserai";
import { memoize } from "caravanserai/internal";
import { isNothing, materialize, nameMatcher, toText } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { andThen } from "../runtime/flow.ts";
import { readVariable, writeVariable } from "../runtime/variables.ts";
import { hasFunction } from "../simple/template.ts";
import { expressionOf, stepKind, type StepKind } from "../spi/step.ts";
import { CONVERSION, conversion } from "./convert.ts";

/** Headers, properties or variables. Writing null removes. */
interface NamedValues {
  /** As in the steps' names: `Header`. */
  readonly noun: string;
  read(x: RouteExchange, name: string): unknown;
  write(x: RouteExchange, name: string, value: unknown): unknown;
}

const HEADERS: NamedValues = {
  noun: "Header",
  read: (x, name) => x.headers.get(name),
  write: (x, name, value) => (isNothing(value) ? x.headers.delete(name) : x.headers.set(name, value)),
};

const PROPERTIES: NamedValues = {
  noun: "Property",
  read: (x, name) => x.property(name),
  write: (x, name, value) => (isNothing(value) ? x.properties.delete(name) : x.properties.set(name, value)),
};

const VARIABLES: NamedValues = {
  noun: "Variable",
  read: readVariable,
  write: writeVariable,
};

const nameOption = (values: NamedValues) =>
  ({
    name: text({
      doc: "The name of the header, property or variable.",
      required: true,
      aliases: [`${values.noun.toLowerCase()}Name`],
    }),
  }) as const;

function setter(values: NamedValues): StepKind {
  return stepKind({
    names: [`set${values.noun}`],
    summary: `Sets a ${values.noun.toLowerCase()} to the value of an expression.`,
    shape: { expression: "required", label: ["name"] },
    options: nameOption(values),
    async compile(step, { name }, site) {
      const evaluate = await site.expression(expressionOf(step));
      const computedName = hasFunction(name) ? site.simple(name) : undefined;
      const store = (x: RouteExchange, value: unknown): unknown =>
        values.write(x, computedName ? toText(computedName(x)) : name, value);
      const storeWhenSettled = (x: RouteExchange, value: unknown): unknown =>
        andThen(value, (settled) => store(x, values === HEADERS ? materialize(settled) : settled));
      return (x) => {
        const value = evaluate(x);
        return typeof value === "string" ? store(x, value) : storeWhenSettled(x, value);
      };
    },
  });
}

function remover(values: NamedValues): StepKind {
  return stepKind({
    names: [`remove${values.noun}`],
    summary: `Removes a ${values.noun.toLowerCase()}.`,
    shape: { shorthand: "name" },
    options: nameOption(values),
    compile:
      (_step, { name }) =>
      (x) =>
        values.write(x, name, null),
  });
}

function retainProperties({ properties }: RouteExchange, stays: (name: string) => boolean): void {
  for (const name of properties.keys()) if (!stays(name)) properties.delete(name);
}

function patternRemover(name: string, values: NamedValues, retain: typeof retainProperties): StepKind {
  return stepKind({
    names: [name],
    summary: `Removes each ${values.noun.toLowerCase()} whose name matches.`,
    shape: { shorthand: "pattern" },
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
      const stays = memoize((name) => !matches(name) || spared.some((spares) => spares(name)));
      return (x) => retain(x, stays);
    },
  });
}

function converter(values: NamedValues): StepKind {
  return stepKind({
    names: [`convert${values.noun}To`],
    summary: `Converts a ${values.noun.toLowerCase()} to another type.`,
    shape: { label: ["name", "type"] },
    options: {
      ...nameOption(values),
      ...CONVERSION,
      toName: text({ doc: "Where to put the result, if not in its place." }),
    },
    async compile(_step, options, site) {
      const convert = await conversion(options, site);
      return (x) => values.write(x, options.toName ?? options.name, convert(values.read(x, options.name), x));
    },
  });
}

const several = stepKind({
  names: ["setHeaders", "setVariables"],
  summary: "Sets several headers, or several variables.",
  shape: { steps: "optional" },
  options: {},
  compile: (step, _options, site) => site.steps(step.steps),
});

export const NAMED_VALUE_STEPS: readonly StepKind[] = [
  ...[HEADERS, PROPERTIES, VARIABLES].flatMap((values) => [setter(values), remover(values)]),
  patternRemover("removeHeaders", HEADERS, (x, stays) => x.headers.retain(stays)),
  patternRemover("removeProperties", PROPERTIES, retainProperties),
  converter(HEADERS),
  converter(VARIABLES),
  several,
];
