// JSON as XPath sees it, and XML as a JSON consumer gets it, in WSO2's mapping.
import { ExactNumber, parseNumber } from "caravanserai/json";
import { XmlNode } from "caravanserai/xml";

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
const LITERALS = new Map<string, unknown>([
  ["true", true],
  ["false", false],
]);

/** What an element stood for in JSON, so that a tree that was changed in one place goes back with the rest as it was. */
const origins = new WeakMap<XmlNode, { readonly value: unknown; readonly inList: boolean }>();

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

function elementOf(name: string, value: unknown, inList: boolean): XmlNode {
  const element = new XmlNode("element", name);
  origins.set(element, { value, inList });
  if (Array.isArray(value))
    return appendAll(
      element,
      value.map((item) => elementOf("jsonElement", item, true)),
    );
  if (!isObject(value)) return element.append(value === null ? "" : String(value));
  const members = Object.entries(value).flatMap(([key, item]) => {
    return Array.isArray(item) && item.length > 0
      ? item.map((each) => elementOf(key, each, true))
      : elementOf(key, item, false);
  });
  return appendAll(element, members);
}

/** Spreading a long list into `append` would overflow the stack. */
export function appendAll(parent: XmlNode, nodes: readonly XmlNode[]): XmlNode {
  for (let start = 0; start < nodes.length; start += 10_000) parent.append(...nodes.slice(start, start + 10_000));
  return parent;
}

export function jsonToXml(value: unknown): XmlNode {
  if (Array.isArray(value)) return elementOf("jsonArray", value, false);
  return elementOf(isObject(value) ? "jsonObject" : "jsonValue", value, false);
}

function scalarOf(element: XmlNode): unknown {
  const { text } = element;
  const origin = origins.get(element);
  if (typeof origin?.value === "string") return text;
  if (text === "") {
    if (Array.isArray(origin?.value)) return [];
    return isObject(origin?.value) ? {} : null;
  }
  return JSON_NUMBER.test(text) ? parseNumber(text) : (LITERALS.get(text) ?? text);
}

function valueOf(element: XmlNode): unknown {
  const { elements, attributes } = element;
  if (elements.length === 0 && attributes.length === 0) return scalarOf(element);
  if (elements.length > 0 && elements.every(({ name }) => name === "jsonElement")) return elements.map(valueOf);
  const groups = new Map<string, XmlNode[]>();
  for (const child of elements) (groups.get(child.name) ?? groups.set(child.name, []).get(child.name)!).push(child);
  const ownText = element.children
    .filter(({ kind }) => kind === "text")
    .map(({ value }) => value)
    .join("");
  return Object.fromEntries([
    ...attributes.map(({ name, value }) => [`@${name}`, value]),
    ...[...groups].map(([name, members]) => [
      name,
      members.length > 1 || origins.get(members[0]!)?.inList ? members.map(valueOf) : valueOf(members[0]!),
    ]),
    ...(ownText.trim() === "" ? [] : [["$", ownText]]),
  ]);
}

export function xmlToJson(element: XmlNode): unknown {
  return /^json(Object|Array|Value)$/.test(element.name) ? valueOf(element) : { [element.name]: valueOf(element) };
}
