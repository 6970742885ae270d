import { isProblem, Problem } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { toText } from "caravanserai/camel-core";
import { compileJsonPath } from "caravanserai/camel-jsonpath";
import { stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { bodyOf, detached, headerOf, SOAP } from "caravanserai/soap";
import { isNumeric } from "caravanserai/values";
import {
  asBoolean,
  asString,
  compileXPath,
  isXmlNode,
  XmlNode,
  type XPathNames,
  type XPathSettings,
  type XPathValue,
} from "caravanserai/xml";
import { compileFormula } from "../formulas/parser.ts";
import { Selection } from "../formulas/values.ts";
import { notingLookups } from "../vault/lookups.ts";
import { envelopeOf, formatOf, isXml, jsonOf, textOf } from "./envelope.ts";
import { Fragment, readJson, type Value } from "./fragment.ts";
import { functionOf, toXPathValue } from "./functions.ts";
import { ownText } from "./json-xml.ts";
import { ADDRESSING, queryParameter, SCOPES } from "./properties.ts";
import { fromShorthand, insideBraces } from "./shorthand.ts";
import { InternalProperty } from "./state.ts";

export const JSON_EVAL = /^\s*json-eval\(([^]*)\)\s*$/;
const VARIABLE_SCOPES = new Map([
  ["ctx", "default"],
  ["trp", "transport"],
  ["axis2", "axis2"],
  ["func", "func"],
  ["sys", "system"],
  ["var", "variable"],
]);
const NO_DOCUMENT = new XmlNode("document");

export interface SynapseExpression {
  /** The path, if it is a `json-eval`. */
  readonly jsonPath?: string;
  /** The name, if it is nothing but one variable. */
  readonly variable?: string | undefined;
  /** Whether it is nothing but one property, and the message lacks that. */
  isUnset?(x: Exchange): boolean;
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

function valueOf(selected: XPathValue): Value {
  if (typeof selected !== "object") return asString(selected);
  const isStructure = (node: XmlNode): boolean =>
    node.kind === "element" && node.elements.length > 0 && ownText(node).trim() === "";
  const textOfNode = (node: XmlNode): string => (node.kind === "element" ? ownText(node) : node.text);
  const text = selected.map((node) => (isStructure(node) ? node.toString() : textOfNode(node))).join("");
  return selected.length > 0 && selected.every(isStructure) ? new Fragment("xml", text) : text;
}

export function valueOfJson(selected: unknown): Value {
  const isStructure = typeof selected === "object" && selected !== null && !isNumeric(selected);
  return isStructure ? new Fragment("json", stringifyJson(selected)) : toText(selected);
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

/** The reader of an expression that is nothing but one property, whose value may be a `Fragment`. */
function loneProperty(text: string): ((x: Exchange) => unknown) | undefined {
  const asVariable = /^\s*\$(ctx|func):([\w.-]+)\s*$/.exec(text);
  const asCall = /^\s*get-property\(\s*(?:['"](\w+)['"]\s*,\s*)?['"]([^'"]+)['"]\s*\)\s*$/.exec(text);
  const [, scope = "default", name] = asVariable ?? asCall ?? [];
  const read = SCOPES.get(VARIABLE_SCOPES.get(scope) ?? scope);
  return name === undefined || !read ? undefined : (x) => read(x, name);
}

/** A path starts at the body, or as `$ctx:NAME.path` at the JSON in a property. */
function jsonRootOf(written: string): [root: (x: Exchange) => unknown, path: string] {
  const [, prefix, name, rest] = /^\$(ctx|trp|axis2|func):([\w-]+)(.*)$/s.exec(written) ?? [];
  if (prefix === undefined) return [jsonOf, written.replace(/^(?!\$)/, "$.").replace(/^\$\.$/, "$")];
  const read = SCOPES.get(VARIABLE_SCOPES.get(prefix)!)!;
  return [(x) => readJson(toText(read(x, name!)) || "null"), `$${rest}`];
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

function formulaExpression(text: string, element: XmlElement): SynapseExpression {
  const formula = compileFormula(text, element, (xpath) => {
    const { select, value } = compileExpression(xpath, element);
    return (x) => new Selection(select(x), () => value(x));
  });
  return {
    variable: /^vars\.([\w-]+)$/.exec(text)?.[1],
    select(x) {
      const result = formula(x);
      if (result instanceof Selection) return result.selected;
      return isXmlNode(result) ? [result] : result;
    },
    test: (x) => [true, "true"].includes(formula(x) as string),
    value(x) {
      const result = formula(x);
      if (result instanceof Selection) return result.value;
      if (isXmlNode(result)) return new Fragment("xml", result.toString());
      return result instanceof Fragment ? result : valueOfJson(result);
    },
  };
}

function compileInAnyLanguage(written: string, element: XmlElement): SynapseExpression {
  if (/^\s*\$\{\s*payload\s*\}\s*$/.test(written)) return wholePayload(element);
  const text = fromShorthand(written);
  const formula = insideBraces(text);
  if (formula !== undefined) return formulaExpression(formula, element);
  const jsonPath = JSON_EVAL.exec(text)?.[1];
  if (jsonPath !== undefined) return jsonExpression(jsonPath, element);
  const namespaces = {
    s11: SOAP.soap11,
    s12: SOAP.soap12,
    soapenv: SOAP.soap11,
    wsa: ADDRESSING,
    ...element.namespaces,
  };
  const names: XPathSettings<Exchange> = {
    namespaces,
    variable,
    function: (name, literals) => functionOf(name, literals, element),
  };
  const xpath = compileXPath<Exchange>(text, { ...names, at: element.at });
  // `$body` must mean the body of the envelope that is being changed.
  const rooted = compileXPath<Exchange>(
    text
      .replaceAll(/\$env\b(?![:-])/g, "/*")
      .replaceAll(/\$(b)ody\b|\$header\b/g, (_all, isBody) => `/*/*[local-name()='${isBody ? "Body" : "Header"}']`),
    names,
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
    isUnset: (x) => argument === undefined && property !== undefined && property(x) === undefined,
    value(x) {
      const held = property?.(x);
      return held instanceof Fragment ? held : valueOf(select(x));
    },
  };
}

/** Compiles XPath against the envelope, `json-eval(path)` or `${…}`, with the prefixes in scope on `element`. */
export function compileExpression(written: string, element: XmlElement): SynapseExpression {
  return notingLookups(() => compileInAnyLanguage(written, element));
}

/** Reads an attribute that is literal unless it stands in braces, as in `key="{$ctx:name}"`. */
export function dynamicPart(written: string, element: XmlElement): SynapseExpression | undefined {
  return /^\{[^]*\}$/.test(written) && !/^\{\s*["}]/.test(written)
    ? compileExpression(written.slice(1, -1), element)
    : undefined;
}
