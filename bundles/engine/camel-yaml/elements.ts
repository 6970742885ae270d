import { Problem, type Place } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import type { StepShape } from "caravanserai/camel-core";
import {
  HANDLERS,
  LANGUAGES,
  nearest,
  partNamed,
  REST_VERBS,
  type Node,
  type Reading,
  type Vocabulary,
} from "caravanserai/camel-dsl";
import { camelCase, endpointUri } from "./endpoints.ts";
import { unwrapKamelet } from "./kamelets.ts";
import type { Entry, Item, Table } from "./parse.ts";

type Report = (problem: Problem) => void;

export const TOP_LEVEL = [
  "route",
  "from",
  "rest",
  "restConfiguration",
  "beans",
  "errorHandler",
  "routeConfiguration",
  "routeTemplate",
  "templatedRoute",
  "dataFormats",
  "resilience4jConfiguration",
  "faultToleranceConfiguration",
  ...HANDLERS,
];
/** The option that the short form sets, for elements that are no steps. */
const SHORTHANDS = new Map([
  ["from", "uri"],
  ["kamelet", "name"],
  ["openApi", "specification"],
  ["deadLetterChannel", "deadLetterUri"],
  ["refErrorHandler", "ref"],
  ["custom", "ref"],
  ["method", "ref"],
  ["tokenize", "token"],
]);
/** What `parameters` are called in XML, where they are not options of an endpoint. */
const PARAMETER_ELEMENTS = new Map([
  ["routeTemplate", "templateParameter"],
  ["templatedRoute", "parameter"],
]);

function node(name: string, at: Place, rest: Partial<Node> = {}): Node {
  return { name, at, namespace: "", attributes: {}, children: [], text: "", ...rest };
}

function itemsOf(item: Item): readonly Item[] {
  if (item.kind === "list") return item.items;
  return item.kind === "scalar" && item.text === "" ? [] : [item];
}

/** Brings YAML into the form of the XML that means the same. */
export function toElements(documents: readonly Item[], file: string, reading: Reading): Node {
  if (documents.length === 0)
    reading.report(
      new Problem("NO_EFFECT", {
        at: { file, line: 1, column: 1 },
        severity: "warning",
        message: "The file is empty.",
      }),
    );
  const reader = new Reader(reading);
  return node(
    "routes",
    { file, line: 1, column: 1 },
    {
      children: documents
        .map(unwrapKamelet)
        .flatMap(itemsOf)
        .flatMap((item) => reader.topLevel(item)),
    },
  );
}

class Reader {
  readonly #report: Report;
  readonly #vocabulary: Vocabulary;

  constructor({ report, vocabulary }: Reading) {
    this.#vocabulary = vocabulary;
    this.#report = report;
  }

  topLevel(item: Item): Node[] {
    if (item.kind !== "table")
      return this.#refuse(item.at, 'A route file is a list of items such as "- route:" or "- from:".');
    // Up to Camel 3.14 the steps stood beside "from".
    if (item.entries.some(({ key }) => key === "from")) return [this.#element("route", item, item.at)];
    return item.entries.flatMap(({ key, value, at }) => {
      const name = camelCase(key);
      if (name === "beans") return itemsOf(value).flatMap((bean) => this.#bean(bean));
      if (name === "dataFormats") return [node(name, at, { children: this.#steps(value) })];
      if (TOP_LEVEL.includes(name)) return [this.#element(name, value, at)];
      const hint = didYouMean(name, TOP_LEVEL) ?? `It may hold: ${TOP_LEVEL.join(", ")}.`;
      this.#report(new Problem("ELEMENT_UNKNOWN", { at, message: `A route file has no element "${key}".`, hint }));
      return [];
    });
  }

  #refuse(at: Place, message: string, hint?: string): [] {
    this.#report(new Problem("DEFINITION_INVALID", { at, message, hint }));
    return [];
  }

  #steps(list: Item): Node[] {
    return itemsOf(list).flatMap((item) => {
      if (item.kind === "scalar") return [node(camelCase(item.text), item.at)];
      const [first, second] = item.kind === "table" ? item.entries : [];
      if (!first) return this.#refuse(item.at, 'A step is one name and its settings, such as "- to: direct:next".');
      if (second)
        this.#refuse(
          second.at,
          `"${second.key}" stands beside the step "${first.key}".`,
          `Indent it under "${first.key}", or start a new step with "- ".`,
        );
      return [this.#element(camelCase(first.key), first.value, first.at)];
    });
  }

  #element(name: string, value: Item, at: Place): Node {
    if (value.kind === "list") return node(name, at, { children: this.#steps(value) });
    if (value.kind === "table") return this.#table(name, value, at);
    const shorthand = value.text === "" ? undefined : (this.#vocabulary.shape(name)?.shorthand ?? SHORTHANDS.get(name));
    return node(name, at, shorthand === undefined ? { text: value.text } : { attributes: { [shorthand]: value.text } });
  }

  #table(name: string, table: Table, at: Place): Node {
    const attributes: Record<string, string> = {};
    const children: Node[] = [];
    const steps: Node[] = [];
    let text = "";
    let parameters: Map<string, string> | undefined;
    const mistyped = mistypedLanguage(this.#vocabulary.shape(name), table);
    for (const entry of table.entries) {
      const key = camelCase(entry.key);
      const { value } = entry;
      if (key === "steps") steps.push(...this.#steps(value));
      else if (key === "parameters" && !PARAMETER_ELEMENTS.has(name)) parameters = this.#parameters(value);
      else if (key === "expression" && value.kind === "scalar" && LANGUAGES.includes(name)) text = value.text;
      else if (key === "expression" && value.kind === "table")
        children.push(...this.#table("when", value, entry.at).children);
      else if (value.kind === "scalar" && entry !== mistyped && !isElement(this.#vocabulary, name, key, value.text))
        attributes[key] = value.text;
      else children.push(...this.#children(name, { ...entry, key }));
    }
    const uri = name === "kamelet" ? attributes.name : attributes.uri;
    if (parameters) attributes.uri = endpointUri(uri ?? "", parameters, this.#vocabulary);
    const made = node(name, at, { attributes, text, children: [...children, ...steps] });
    return name === "route" || name === "routeTemplate" ? liftSteps(made) : made;
  }

  #children(parent: string, { key, value, at }: Entry): Node[] {
    if (key === "parameters")
      return itemsOf(value).map((item) => this.#element(PARAMETER_ELEMENTS.get(parent)!, item, item.at));
    if (key === "beans" && parent === "routeTemplate")
      return itemsOf(value).flatMap((item) => this.#bean(item).map((bean) => ({ ...bean, name: "templateBean" })));
    if (key === "namespace" && value.kind === "table") {
      return [...this.#parameters(value)].map(([prefix, uri]) =>
        node(key, at, { attributes: { key: prefix, value: uri } }),
      );
    }
    if (parent === "setHeaders" || parent === "setVariables")
      return itemsOf(value).map((item) => this.#element(parent.slice(0, -1), item, item.at));
    if (value.kind !== "list" || ["otherwise", "doFinally", "onFallback"].includes(key))
      return [this.#element(key, value, at)];
    return value.items.map((item) => {
      // The lists of a route configuration repeat their own name in each item.
      const repeated =
        item.kind === "table" && item.entries.length === 1 && camelCase(item.entries[0]!.key) === key
          ? item.entries[0]!.value
          : item;
      return this.#element(key, repeated, item.at);
    });
  }

  #parameters(table: Item): Map<string, string> {
    const entries = itemsOf(table).flatMap((item) =>
      item.kind === "table" ? item.entries : this.#refuse(item.at, 'Parameters are written "name: value".'),
    );
    return new Map(
      entries.flatMap(({ key, value, at }): [string, string][] => {
        const items = value.kind === "list" ? value.items : [value];
        if (items.every((item) => item.kind === "scalar")) return [[key, items.map((item) => item.text).join(",")]];
        return value.kind === "table"
          ? [...this.#parameters(value)].map(([inner, text]) => [`${key}.${inner}`, text])
          : this.#refuse(at, `"${key}" takes one value.`);
      }),
    );
  }

  #bean(item: Item): Node[] {
    if (item.kind !== "table") return this.#refuse(item.at, "A bean has a name, a type and properties.");
    const scalars = item.entries.flatMap(({ key, value }) =>
      value.kind === "scalar" && key !== "properties" ? [[camelCase(key), value.text] as const] : [],
    );
    const children = item.entries.flatMap(({ key, value, at }) => {
      if (value.kind === "scalar") return [];
      const entries =
        value.kind === "table"
          ? value.entries
          : value.items.map((inner, index) => ({ key: String(index), value: inner, at: inner.at }));
      return [
        node(key, at, { children: entries.map((entry) => beanValue(entry, key === "constructors" ? "index" : "key")) }),
      ];
    });
    return [node("bean", item.at, { attributes: Object.fromEntries(scalars), children })];
  }
}

function beanValue({ key, value, at }: Entry, label: string): Node {
  if (value.kind === "scalar") return node("property", at, { attributes: { [label]: key, value: value.text } });
  const nested =
    value.kind === "table"
      ? node("properties", at, { children: value.entries.map((entry) => beanValue(entry, "key")) })
      : node("list", at, { children: value.items.map((item) => beanValue({ key, value: item, at: item.at }, "key")) });
  return node("property", at, { attributes: { [label]: key }, children: [nested] });
}

/** Where an expression is missing, a key that is close to a language's name is a slip in that, and no unknown option. */
function mistypedLanguage(shape: StepShape | undefined, { entries }: Table): Entry | undefined {
  if (
    shape?.expression !== "required" ||
    entries.some(({ key }) => key === "expression" || LANGUAGES.includes(camelCase(key)))
  )
    return undefined;
  return entries.find(({ key }) => key.length > 4 && key !== "steps" && nearest(key, LANGUAGES));
}

/** Whether a key with a plain value is an element in XML, and not an attribute. */
function isElement(vocabulary: Vocabulary, parent: string, key: string, text: string): boolean {
  const shape = vocabulary.shape(parent);
  if (
    key === "exception" ||
    key === "from" ||
    (key === "to" && REST_VERBS.includes(parent)) ||
    (key === "openApi" && parent === "rest") ||
    parent === "errorHandler"
  )
    return key !== "id";
  if (shape?.dataFormat) return key === "custom" || (text === "" && key !== "description");
  if (partNamed(shape, key)) return true;
  if (shape?.expressions?.includes(key))
    return !key.startsWith("completion") || key.endsWith("Expression") || key.endsWith("Predicate");
  const takesExpression = shape
    ? shape.expression !== undefined && !(parent === "process" && key === "ref")
    : vocabulary.wrapsExpression(parent);
  return takesExpression && LANGUAGES.includes(key);
}

/** In YAML a route's steps stand under its `from`, and a template has no `route` of its own. */
function liftSteps(parent: Node): Node {
  const lifted = parent.children.flatMap((child) =>
    child.name === "from" ? [{ ...child, children: [] }, ...child.children] : [child],
  );
  if (parent.name === "route" || !lifted.some(({ name }) => name === "from")) return { ...parent, children: lifted };
  const isOwn = ({ name }: Node): boolean => name === "templateParameter" || name === "templateBean";
  return {
    ...parent,
    children: [
      ...lifted.filter(isOwn),
      node("route", parent.at, { children: lifted.filter((child) => !isOwn(child)) }),
    ],
  };
}
