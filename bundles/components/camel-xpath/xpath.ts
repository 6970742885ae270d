import { choice, flag, isProblem, Problem } from "caravanserai";
import {
  noEffect,
  language,
  simpleName,
  sourceOption,
  toText,
  type LanguageSource,
  type Site,
} from "caravanserai/camel-core";
import type { Exchange, Expression } from "caravanserai/routes";
import { converterFor } from "caravanserai/values";
import {
  asBoolean,
  asNumber,
  asString,
  compileXPath,
  isXmlNode,
  parseXPath,
  XmlNode,
  type XPathFunction,
  type XPathNames,
  type XPathValue,
} from "caravanserai/xml";
import { documentReader } from "./body.ts";
import { ordersTexts } from "./later-versions.ts";

const CAMEL = "http://camel.apache.org/xml/";
const CAMEL_PREFIXES = {
  in: `${CAMEL}in/`,
  out: `${CAMEL}out/`,
  function: `${CAMEL}function/`,
  env: `${CAMEL}variables/environment-variables`,
};
const FUNCTIONS = "http://www.w3.org/2005/xpath-functions";
const JAVA_TYPES = { NODESET: undefined, NODE: "Node", STRING: "String", NUMBER: "Double", BOOLEAN: "Boolean" };
const NO_DOCUMENT = new XmlNode("document");

const options = {
  source: sourceOption,
  resultQName: choice(["NODESET", "NODE", "STRING", "NUMBER", "BOOLEAN"], { doc: "The XPath type of the result." }),
  saxon: flag({ doc: "Allows XPath 3.1, for which npm fetches a driver. What XPath 1.0 can do needs none." }),
};

/** Several selected nodes. As text they follow each other, as in Camel; a split takes them one by one. */
class NodeList {
  readonly #texts: readonly string[];

  constructor(nodes: readonly XmlNode[]) {
    this.#texts = nodes.map(String);
  }

  [Symbol.iterator](): Iterator<string> {
    return this.#texts.values();
  }

  toString(): string {
    return this.#texts.join("");
  }

  toJSON(): readonly string[] {
    return this.#texts;
  }
}

function asValue(value: unknown): XPathValue {
  if (typeof value === "number" || typeof value === "boolean") return value;
  return isXmlNode(value) ? [value] : toText(value);
}

const isMessage = ({ namespace }: XPathNames): boolean =>
  namespace === CAMEL_PREFIXES.in || namespace === CAMEL_PREFIXES.out;

function variable(name: XPathNames): ((x: Exchange) => XPathValue) | undefined {
  const { local } = name;
  if (name.namespace === CAMEL_PREFIXES.env) return () => process.env[local] ?? "";
  if (isMessage(name))
    return (x) => (local === "body" && !x.headers.has(local) ? x.text() : asValue(x.headers.get(local)));
  if (name.prefix !== "") return undefined;
  // What is missing equals nothing, not even an empty attribute.
  return (x) => {
    const value =
      x.headers.get(local) ??
      x.properties.get(local) ??
      x.variables.get(local) ??
      (local === "body" ? x.text() : undefined);
    return value === undefined || value === null ? [] : asValue(value);
  };
}

function camelFunction(
  name: XPathNames,
  literals: readonly unknown[],
  site: Site,
): XPathFunction<Exchange> | undefined {
  const { local } = name;
  if (isMessage(name) || name.prefix === "") {
    if (local === "header" && literals.length === 1) return (x, [header]) => asValue(x.headers.get(asString(header!)));
    if (local === "body" && literals.length === 0) return (x) => x.text();
  }
  if (
    (name.namespace !== CAMEL_PREFIXES.function && name.prefix !== "") ||
    (local !== "simple" && local !== "properties")
  )
    return undefined;
  const [argument] = literals;
  // Text from a message must never become an expression, or pick a secret.
  if (literals.length !== 1 || typeof argument !== "string") throw new Error(`${local}() takes one quoted text`);
  if (local === "properties") return () => site.property(argument) ?? "";
  const evaluate = site.simple(argument);
  return (x) => asValue(evaluate(x));
}

function compile(source: LanguageSource<typeof options>, site: Site): (x: Exchange) => XPathValue {
  const compiled = compileXPath<Exchange>(source.text, {
    namespaces: { ...CAMEL_PREFIXES, ...source.namespaces },
    at: source.definition.at ?? site.at,
    variable,
    function: (name, literals) => camelFunction(name, literals, site),
  });
  const read = compiled.readsDocument ? documentReader(source.options.source) : () => NO_DOCUMENT;
  return (x) => compiled.evaluate(read(x), x);
}

function converter({
  resultType,
  use,
  options: { resultQName },
}: LanguageSource<typeof options>): (value: XPathValue) => unknown {
  const type = simpleName(resultQName ?? resultType ?? "NodeSet").toLowerCase();
  if (type === "boolean") return asBoolean;
  if (resultQName === "NUMBER") return asNumber;
  if (use === "parts" && type !== "string") return (value) => (typeof value === "object" ? value.map(String) : value);
  if (type === "list" || type === "arraylist")
    return (value) => (typeof value === "object" ? value.map(String) : [value]);
  // The engine makes one of the user's classes from the element.
  const isOwnClass = /^(?!javax?\.).*\./.test(resultType ?? "") && !converterFor(type);
  if (isOwnClass || ["node", "element", "document"].includes(type))
    return (value) => (typeof value === "object" ? (value[0]?.toString() ?? null) : value);
  // A whole number is converted from its text, so a long one keeps its digits.
  if (type !== "nodeset" && type !== "nodelist")
    return type === "string" ? asString : (value) => asString(value).trim() || null;
  return (value) => {
    if (typeof value !== "object") return value;
    return value.length > 1 ? new NodeList(value) : (value[0]?.toString() ?? "");
  };
}

/** The same expression in the language of the later versions, if it needs that. */
function inLaterVersion(source: LanguageSource<typeof options>, site: Site): Expression | undefined {
  const { text, namespaces, options: given } = source;
  try {
    compile(source, site);
    if (!given.saxon || !ordersTexts(parseXPath(text))) return undefined;
  } catch (error) {
    if (!isProblem(error) || error.code !== "XPATH_INVALID") throw error;
    const hint = error.hint ?? 'If it is XPath 2.0 or later, set saxon="true".';
    // Camel uses Saxon wherever it is installed, and only then has this namespace any use.
    const namesLater = Object.entries(namespaces ?? {}).some(
      ([prefix, uri]) => uri === FUNCTIONS && text.includes(`${prefix}:`),
    );
    if (!given.saxon && !namesLater) throw new Problem(error.code, { at: error.at, message: error.message, hint });
  }
  const resultType = source.resultType ?? JAVA_TYPES[given.resultQName ?? "NODESET"];
  return { language: "xpath3", text, namespaces, at: site.at, options: { source: given.source, resultType } };
}

export const xpath = language({
  names: ["xpath"],
  summary: "XPath 1.0 on an XML body.",
  readsOnlyMessage: true,
  options,
  omitted: [
    noEffect(
      'It tunes the engine in Java. For XPath 2.0 or later, set saxon="true".',
      "documentType documentTypeName factory objectModel logNamespaces threadSafety preCompile",
    ),
  ],
  expression(source, site) {
    const later = inLaterVersion(source, site);
    if (later) return site.expression(later, source.use);
    const evaluate = compile(source, site);
    const convert = converter(source);
    return (x) => convert(evaluate(x));
  },
  predicate(source, site) {
    const later = inLaterVersion(source, site);
    if (later) return site.predicate(later);
    const evaluate = compile(source, site);
    return (x) => asBoolean(evaluate(x));
  },
});
