// JSON and forms as XPath sees them, and XML as their consumers get it, in WSO2's mapping.
import { entriesInOrder, ExactNumber, keysInOrder, numberAsWritten, orderedObject } from "caravanserai/json";
import { toText } from "caravanserai/values";
import { appendAll, XmlNode } from "caravanserai/xml";
import { keyOf, xmlNameOf } from "./names.ts";

export const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
const LITERALS = new Map<string, unknown>([
  ["true", true],
  ["false", false],
]);

/** What a node stood for in JSON, so that a tree that was changed in one place goes back with the rest as it was. */
const origins = new WeakMap<XmlNode, unknown>();

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

export function ownText({ children }: XmlNode): string {
  let text = "";
  for (const { kind, value } of children) if (kind === "text") text += value;
  return text;
}

/** A clone that still knows what it stood for in JSON. */
export function copyOf(node: XmlNode, copy = node.clone()): XmlNode {
  if (!origins.has(node)) return copy;
  origins.set(copy, origins.get(node));
  node.attributes.forEach((attribute, index) => copyOf(attribute, copy.attributes[index]));
  node.children.forEach((child, index) => copyOf(child, copy.children[index]));
  return copy;
}

/** `@name` is an attribute and `$` the element's own text, if they hold a plain value. */
function addMarked(element: XmlNode, key: string, value: unknown): boolean {
  const name = key.slice(1);
  const isAttribute = key.startsWith("@") && xmlNameOf(name) === name && name !== "xmlns";
  if (!(isAttribute || key === "$") || value === null || isObject(value) || Array.isArray(value)) return false;
  if (isAttribute) origins.set(element.setAttribute(name, toText(value)).attributes.at(-1)!, value);
  else if (toText(value).trim() === "") return false;
  else element.append(toText(value));
  return true;
}

function elementOf(name: string, value: unknown, isRoot = false): XmlNode {
  const element = new XmlNode("element", name);
  origins.set(element, value);
  if (Array.isArray(value))
    return appendAll(
      element,
      value.map((item) => elementOf("jsonElement", item)),
    );
  if (!isObject(value)) return element.append(toText(value));
  const members: XmlNode[][] = [];
  for (const [key, item] of entriesInOrder(value) as [string, unknown][]) {
    // The root is often left out, and would take its attributes with it.
    if (!isRoot && addMarked(element, key, item)) continue;
    members.push((Array.isArray(item) ? item : [item]).map((each) => elementOf(xmlNameOf(key), each)));
  }
  return appendAll(element, members.flat());
}

export function jsonToXml(value: unknown): XmlNode {
  if (Array.isArray(value)) return elementOf("jsonArray", value);
  return elementOf(isObject(value) ? "jsonObject" : "jsonValue", value, true);
}

/** The choices in making JSON of XML, which `jsontransform` can set. */
export interface JsonMapping {
  /** Whether this text stays text, though it may look like a number or a boolean. */
  readonly staysText?: (text: string) => boolean;
  /** What joins a prefix to its name. Without it, prefixes are dropped. */
  readonly prefixSeparator?: string;
  readonly emptyIsText?: boolean;
  /** Makes null of an element with `xsi:nil="true"`. */
  readonly readsNil?: boolean;
}

const XSI = "http://www.w3.org/2001/XMLSchema-instance";

function withPrefix({ qualifiedName }: XmlNode, key: string, { prefixSeparator }: JsonMapping): string {
  if (prefixSeparator === undefined || !qualifiedName.includes(":")) return key;
  return qualifiedName.split(":")[0] + prefixSeparator + key;
}

function scalarOf(text: string, origin: unknown, mapping: JsonMapping): unknown {
  if (typeof origin === "string") return text;
  if (text === "" && Array.isArray(origin)) return [];
  if (text === "") return mapping.emptyIsText && origin !== null ? "" : null;
  if (mapping.staysText?.(text)) return text;
  return JSON_NUMBER.test(text) ? numberAsWritten(text) : (LITERALS.get(text) ?? text);
}

/** The names that `<?xml-multiple NAME?>` marks as lists. Without a name it marks the next element. */
function markedLists({ children }: XmlNode): string[] {
  return children.flatMap(({ kind, name, value }, index) => {
    if (kind !== "instruction" || name !== "xml-multiple") return [];
    return (
      value.trim().split(":").at(-1) || (children.slice(index).find((next) => next.kind === "element")?.name ?? [])
    );
  });
}

/** `before` is the object that the element stood for. Its members keep their order, and its lists stay lists. */
function objectOf(
  element: XmlNode,
  before: Record<string, unknown> | undefined,
  marked: readonly string[],
  mapping: JsonMapping,
): unknown {
  const members = new Map<string, unknown[]>(before && keysInOrder(before).map((key) => [key, []]));
  const valuesOf = (key: string): unknown[] => members.get(key) ?? members.set(key, []).get(key)!;
  for (const each of element.attributes)
    valuesOf(`@${withPrefix(each, each.name, mapping)}`).push(
      origins.has(each) ? scalarOf(each.value, origins.get(each), mapping) : each.value,
    );
  for (const child of element.children)
    if (child.kind === "element") valuesOf(withPrefix(child, keyOf(child.name), mapping)).push(valueOf(child, mapping));
  for (const key of marked) valuesOf(key);
  const text = ownText(element);
  if (text.trim() !== "") valuesOf("$").push(before && "$" in before ? scalarOf(text, before.$, mapping) : text);
  const entries: [string, unknown][] = [];
  for (const [key, values] of members) {
    if (values.length > 1 || marked.includes(key) || Array.isArray(before?.[key])) entries.push([key, values]);
    else if (values.length === 1) entries.push([key, values[0]]);
  }
  return orderedObject(entries);
}

function valueOf(element: XmlNode, mapping: JsonMapping): unknown {
  if (mapping.readsNil && element.attribute("nil", XSI) === "true") return null;
  const { children, attributes } = element;
  const origin = origins.get(element);
  const marked = children.some(({ kind }) => kind === "instruction") ? markedLists(element).map(keyOf) : [];
  const isLeaf = attributes.length + marked.length === 0 && !children.some(({ kind }) => kind === "element");
  if (isLeaf && !(isObject(origin) && (children.length === 0 || "$" in origin)))
    return scalarOf(ownText(element), origin, mapping);
  if (isObject(origin)) return objectOf(element, origin, marked, mapping);
  const isList = (marked[0] ?? children.find(({ kind }) => kind === "element")?.name) === "jsonElement";
  if (isList && element.elements.every(({ name }) => name === "jsonElement"))
    return element.elements.map((item) => valueOf(item, mapping));
  return objectOf(element, undefined, marked, mapping);
}

export function xmlToJson(element: XmlNode, mapping: JsonMapping = {}): unknown {
  if (element.name === "jsonArray" && element.elements.length === 0) return [];
  const value = valueOf(element, mapping);
  return /^json(Object|Array|Value)$/.test(element.name)
    ? value
    : { [withPrefix(element, keyOf(element.name), mapping)]: value };
}

export function formToXml(fields: Iterable<readonly [string, string]>): XmlNode {
  const elements = Array.from(fields, ([key, value]) => new XmlNode("element", xmlNameOf(key)).append(value));
  return appendAll(XmlNode.element("xformValues"), elements);
}

export function xmlToForm({ elements }: XmlNode): string {
  return new URLSearchParams(elements.map(({ name, text }): [string, string] => [keyOf(name), text])).toString();
}
