import { isProblem, Problem } from "caravanserai";
import { didYouMean, type XmlElement } from "caravanserai/internal";
import { toText } from "caravanserai/camel-core";
import { compileJsonPath } from "caravanserai/camel-jsonpath";
import { ExactNumber, parseJson, stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import {
  asBoolean,
  asString,
  compileXPath,
  isXmlNode,
  XmlNode,
  type XPathFunction,
  type XPathNames,
  type XPathValue,
} from "caravanserai/xml";
import { bodyOf, detached, envelopeOf, formatOf, headerOf, isXml, jsonOf, SOAP, textOf } from "./envelope.ts";
import { ADDRESSING, formatDate, queryParameter, SCOPES } from "./properties.ts";
import { fromShorthand } from "./shorthand.ts";
import { InternalProperty } from "./state.ts";

export const JSON_EVAL = /^\s*json-eval\(([^]*)\)\s*$/;
const VARIABLE_SCOPES = new Map([
  ["ctx", "default"],
  ["trp", "transport"],
  ["axis2", "axis2"],
  ["func", "func"],
  ["sys", "system"],
]);
const NO_DOCUMENT = new XmlNode("document");

/** A piece of a message that has structure. Unlike text, it is not escaped when it goes into a payload of its own kind. */
export class Fragment {
  readonly kind: "xml" | "json";
  readonly text: string;

  constructor(kind: "xml" | "json", text: string) {
    this.kind = kind;
    this.text = text;
  }

  toString(): string {
    return this.text;
  }
}

export type Value = string | Fragment;

export interface SynapseExpression {
  /** The path, if it is a `json-eval`. */
  readonly jsonPath?: string;
  /** As Synapse makes text: all matches joined, and an element without text of its own as XML. */
  value(x: Exchange): Value;
  test(x: Exchange): boolean;
  /** What it selects: in `envelope` if one is given, and for `json-eval` a JSON value. */
  select(x: Exchange, envelope?: XmlNode): unknown;
}

/** The arguments of a template that were written in double braces. */
export const DEFERRED_ARGUMENTS = new InternalProperty<ReadonlyMap<string, SynapseExpression>>("Deferred");

export function nodesOf(selected: unknown): readonly XmlNode[] {
  return Array.isArray(selected) ? selected.filter(isXmlNode) : [];
}

function ownText(node: XmlNode): string {
  return node.kind === "element"
    ? node.children.map((child) => (child.kind === "text" ? child.value : "")).join("")
    : node.text;
}

function valueOf(selected: XPathValue): Value {
  if (typeof selected !== "object") return asString(selected);
  const isStructure = (node: XmlNode): boolean =>
    node.kind === "element" && node.elements.length > 0 && ownText(node).trim() === "";
  const text = selected.map((node) => (isStructure(node) ? node.toString() : ownText(node))).join("");
  return selected.length > 0 && selected.every(isStructure) ? new Fragment("xml", text) : text;
}

export function valueOfJson(selected: unknown): Value {
  const isStructure = typeof selected === "object" && selected !== null && !(selected instanceof ExactNumber);
  return isStructure ? new Fragment("json", stringifyJson(selected)) : toText(selected);
}

function toXPathValue(value: unknown): XPathValue {
  if (isXmlNode(value)) return [value];
  if (value === undefined || value === null) return [];
  return typeof value === "boolean" || typeof value === "number" ? value : toText(value);
}

/** What a template's argument in double braces selects, if that is nodes. */
function deferredNodes(x: Exchange, name: string, envelope?: XmlNode): XmlNode[] | undefined {
  const deferred = DEFERRED_ARGUMENTS.get(x)?.get(name);
  const selected = deferred?.jsonPath === undefined ? deferred?.select(x, envelope) : undefined;
  return Array.isArray(selected) ? selected.filter(isXmlNode) : undefined;
}

function variable({ prefix, local }: XPathNames): ((x: Exchange) => XPathValue) | undefined {
  if (prefix === "" && local === "body") return (x) => [bodyOf(envelopeOf(x))];
  if (prefix === "" && local === "header") return (x) => toXPathValue(headerOf(envelopeOf(x)));
  if (prefix === "" && local === "env") return (x) => [envelopeOf(x)];
  if (prefix === "url") return (x) => queryParameter(x, local) ?? "";
  const read = SCOPES.get(VARIABLE_SCOPES.get(prefix) ?? "");
  return read && ((x) => (prefix === "func" && deferredNodes(x, local)) || toXPathValue(read(x, local) ?? ""));
}

function getProperty(x: Exchange, first: string, second: string | undefined): unknown {
  if (second === undefined) return SCOPES.get("default")!(x, first);
  if (first === "SYSTEM_TIME") return SCOPES.get("default")!(x, first);
  return first === "SYSTEM_DATE" ? formatDate(second) : SCOPES.get(first)?.(x, second);
}

const TEXT_FUNCTIONS = new Map<string, (text: string, other: string) => XPathValue>(
  Object.entries({
    base64Encode: (text) => Buffer.from(text).toString("base64"),
    base64Decode: (text) => Buffer.from(text, "base64").toString(),
    "url-encode": (text) => encodeURI(text),
    "upper-case": (text) => text.toUpperCase(),
    "lower-case": (text) => text.toLowerCase(),
    "ends-with": (text, end) => text.endsWith(end),
  } satisfies Record<string, (text: string, other: string) => XPathValue>),
);

function functionOf(
  { local }: XPathNames,
  literals: readonly (string | number | undefined)[],
): XPathFunction<Exchange> | undefined {
  const onText = TEXT_FUNCTIONS.get(local);
  if (onText) return (_x, [text = "", other = ""]) => onText(asString(text), asString(other));
  if (local === "replace")
    return (_x, [text = "", pattern = "", by = ""]) =>
      asString(text).replaceAll(new RegExp(asString(pattern), "g"), asString(by));
  if (local === "string-join")
    return (_x, [items = "", by = ""]) =>
      typeof items === "object" ? items.map((node) => node.text).join(asString(by)) : asString(items);
  if (local !== "get-property") return undefined;
  const [scope] = literals;
  if (literals.length < 1 || literals.length > 2) throw new Error("get-property() takes a name, or a scope and a name");
  if (literals.length === 2 && typeof scope === "string" && !/^SYSTEM_(DATE|TIME)$/.test(scope) && !SCOPES.has(scope)) {
    throw new Error(`there is no scope "${scope}"`, { cause: didYouMean(scope, SCOPES.keys()) });
  }
  return (x, [first, second]) =>
    toXPathValue(getProperty(x, asString(first!), second === undefined ? undefined : asString(second)) ?? "");
}

/** The reader of an expression that is nothing but one property, whose value may be a `Fragment`. */
function loneProperty(text: string): ((x: Exchange) => unknown) | undefined {
  const [, prefix = "ctx", variableName, argument] =
    /^\s*(?:\$(ctx|func):([\w.-]+)|get-property\(\s*['"]([^'"]+)['"]\s*\))\s*$/.exec(text) ?? [];
  const name = variableName ?? argument;
  const read = SCOPES.get(VARIABLE_SCOPES.get(prefix)!)!;
  return name === undefined ? undefined : (x) => read(x, name);
}

/** A path starts at the body, or as `$ctx:NAME.path` at the JSON in a property. */
function jsonRootOf(written: string): [root: (x: Exchange) => unknown, path: string] {
  const [, prefix, name, rest] = /^\$(ctx|trp|axis2|func):([\w-]+)(.*)$/s.exec(written) ?? [];
  if (prefix === undefined) return [jsonOf, written.replace(/^(?!\$)/, "$.").replace(/^\$\.$/, "$")];
  const read = SCOPES.get(VARIABLE_SCOPES.get(prefix)!)!;
  return [(x) => parseJson(toText(read(x, name!)) || "null"), `$${rest}`];
}

/** In a path, `{$ctx:NAME}` is that property: a name, a position or a value to compare with, and never more path. */
function fillProperties(template: string): (x: Exchange) => string {
  return (x) =>
    template.replaceAll(/\$\{\$ctx:([\w.-]+)\}/g, (_all, name: string) => toText(SCOPES.get("default")!(x, name)));
}

export function jsonExpression(path: string, { at }: XmlElement): SynapseExpression {
  try {
    const [rootOf, fromRoot] = jsonRootOf(path.trim());
    const compiled = compileJsonPath(fromRoot.replaceAll(/\{\$ctx:/g, "$$$&"), fillProperties);
    const select = (x: Exchange): unknown => compiled.read(rootOf(x), x);
    const test = (x: Exchange): boolean =>
      [select(x)].flat().some((item) => item !== undefined && item !== null && item !== false);
    return { jsonPath: path.trim(), select, test, value: (x) => valueOfJson(select(x)) };
  } catch (error) {
    throw isProblem(error) ? new Problem(error.code, { at, message: error.message, hint: error.hint }) : error;
  }
}

/** `${payload}` has the form that the body has. */
function wholePayload(element: XmlElement): SynapseExpression {
  const json = jsonExpression("$", element);
  const asXml = (x: Exchange): Value =>
    new Fragment(
      "xml",
      bodyOf(envelopeOf(x))
        .elements.map((payload) => detached(payload).toString())
        .join(""),
    );
  return {
    ...json,
    value: (x) => {
      if (isXml(formatOf(x))) return asXml(x);
      return formatOf(x) === "json" ? json.value(x) : textOf(x);
    },
  };
}

/** Compiles XPath against the envelope, `json-eval(path)` or `${…}`, with the prefixes in scope on `element`. */
export function compileExpression(written: string, element: XmlElement): SynapseExpression {
  if (/^\s*\$\{\s*payload\s*\}\s*$/.test(written)) return wholePayload(element);
  const text = fromShorthand(written, element);
  const jsonPath = JSON_EVAL.exec(text)?.[1];
  if (jsonPath !== undefined) return jsonExpression(jsonPath, element);
  const namespaces = {
    s11: SOAP.soap11,
    s12: SOAP.soap12,
    soapenv: SOAP.soap11,
    wsa: ADDRESSING,
    ...element.namespaces,
  };
  const xpath = compileXPath<Exchange>(text, { namespaces, at: element.at, variable, function: functionOf });
  // `$body` must mean the body of the envelope that is being changed.
  const rooted = compileXPath<Exchange>(
    text
      .replaceAll(/\$env\b(?![:-])/g, "/*")
      .replaceAll(/\$(b)ody\b|\$header\b/g, (_all, isBody) => `/*/*[local-name()='${isBody ? "Body" : "Header"}']`),
    { namespaces, variable, function: functionOf },
  );
  const argument = /^\s*\$func:([\w.-]+)\s*$/.exec(text)?.[1];
  const select = (x: Exchange, envelope?: XmlNode): XPathValue => {
    const deferred = argument === undefined ? undefined : deferredNodes(x, argument, envelope);
    if (deferred) return deferred;
    return envelope
      ? rooted.evaluate(envelope, x)
      : xpath.evaluate(xpath.readsDocument ? envelopeOf(x) : NO_DOCUMENT, x);
  };
  const property = loneProperty(text);
  return {
    select,
    test: (x) => asBoolean(select(x)),
    value(x) {
      const held = property?.(x);
      return held instanceof Fragment ? held : valueOf(select(x));
    },
  };
}

/** Reads an attribute that is literal unless it stands in braces, as in `key="{$ctx:name}"`. */
export function dynamicPart(written: string, element: XmlElement): SynapseExpression | undefined {
  return /^\{[^]*\}$/.test(written) && !/^\{\s*["}]/.test(written)
    ? compileExpression(written.slice(1, -1), element)
    : undefined;
}
