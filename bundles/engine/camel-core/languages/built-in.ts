import { flag, text } from "caravanserai";
import { beanCall } from "../beans/invoke.ts";
import { andThen } from "../runtime/flow.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { readProperty, readVariable } from "../runtime/variables.ts";
import { invalid } from "../simple/syntax.ts";
import { withBareFunction } from "../simple/template.ts";
import { language, type Language } from "../spi/extensions.ts";
import type { Evaluator } from "../spi/site.ts";
import { tokenize } from "./tokenize.ts";
import { noEffect, refused } from "../spi/options.ts";

const simple = language({
  names: ["simple"],
  summary: "Text with ${functions}, and predicates on them.",
  readsOnlyMessage: true,
  options: {},
  omitted: [
    refused("Add ~> ${trim()} after the function.", "trimResult"),
    refused("Use ${prettyBody}, or marshal with prettyPrint.", "pretty"),
    refused("What a message holds is never read as Simple. Nest the functions: ${header.${header.pick}}.", "nested"),
  ],
  expression({ text: source, resultType }, site) {
    return /^(java\.lang\.)?boolean$/i.test(resultType ?? "")
      ? site.simplePredicate(withBareFunction(source, true))
      : site.simple(withBareFunction(source));
  },
  predicate: ({ text: source }, site) => site.simplePredicate(withBareFunction(source, true)),
});

const constant = language({
  names: ["constant"],
  summary: "A fixed value.",
  readsOnlyMessage: true,
  options: {},
  expression({ text: written, definition }) {
    const value = definition.value === undefined ? written : definition.value;
    return () => value;
  },
});

function byName(
  names: readonly string[],
  what: string,
  reader: (name: string) => (x: RouteExchange) => unknown,
): Language {
  return language({
    names,
    summary: `The value of ${what}.`,
    readsOnlyMessage: true,
    options: {},
    expression({ text: name }) {
      if (name === "") throw invalid(`<${names[0]}> needs the name of ${what}.`);
      return reader(name) as Evaluator;
    },
  });
}

const header = byName(["header"], "a header", (name) => {
  // Camel falls back on the property of that name.
  return (x) => x.headers.get(name) ?? x.property(name) ?? null;
});

const variable: Language = {
  ...byName(["variable"], "a variable", (name) => (x) => readVariable(x, name) ?? null),
  // Messages share the `global:` and `route:` ones.
  readsOnlyMessage: false,
};

export const BEAN_OPTIONS = {
  ref: text({ doc: "A bean of the context, or a service.", aliases: ["bean"] }),
  beanType: text({ doc: "A class to make the bean of." }),
  method: text({ doc: "The method, with or without parameters; needed if the bean has several." }),
  multiParameterArray: flag({ doc: "Passes the items of a list body as the parameters." }),
};

export const BEAN_OMITTED = [
  noEffect("One instance serves all messages.", "scope cache"),
  noEffect("The method is always checked when the route starts.", "validate"),
];

export function beanReference({
  ref,
  beanType,
}: {
  readonly ref: string | undefined;
  readonly beanType: string | undefined;
}): string {
  if (ref === undefined && beanType === undefined) throw invalid("A bean is named by ref or by beanType.");
  return ref ?? `#class:${beanType}`;
}

const method = language({
  names: ["method", "bean"],
  summary: "What a bean's method returns.",
  options: BEAN_OPTIONS,
  omitted: BEAN_OMITTED,
  expression({ text: written, options }, site) {
    const [, ref, name] = /^([^.?]+)(?:(?:\.|\?method=)([^]+))?$/.exec(written) ?? [];
    return beanCall(
      site,
      beanReference({ ...options, ref: options.ref ?? ref }),
      options.method ?? name,
      options.multiParameterArray,
    ) as Promise<Evaluator>;
  },
});

const ref = language({
  names: ["ref"],
  summary: "A bean that is an expression: a function of the exchange, or an object with evaluate or matches.",
  options: {},
  async expression({ text: id }, site) {
    const bean = await site.bean<Evaluator | { evaluate?: Evaluator; matches?: Evaluator }>(id);
    return (x) =>
      andThen(bean(), (found) =>
        typeof found === "function" ? found(x) : (found.evaluate ?? found.matches ?? (() => found)).call(found, x),
      );
  },
});

export const LANGUAGES: readonly Language[] = [
  simple,
  constant,
  header,
  method,
  ref,
  tokenize,
  byName(["exchangeProperty", "property"], "a property", (name) => (x) => readProperty(x, name) ?? null),
  variable,
];
