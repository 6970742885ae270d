import { ExactNumber, orderedObject } from "caravanserai/json";
import { toText, wholeNumber } from "caravanserai/values";
import type { XmlNode } from "caravanserai/xml";

const SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance";
const NO_ARRAYS: ReadonlySet<string> = new Set();
const LISTS = new Set(["list", "linked-list", "set", "linked-hash-set", "tree-set", "vector"]);
const MAPS = new Set(["map", "linked-hash-map", "tree-map", "hashtable"]);

/**
 * As Jackson reads XML: text, or an object of attributes and children in which a repeated name is a list and own text
 * is under "".
 */
export function fromElement(element: XmlNode, arrays: ReadonlySet<string>): unknown {
  if (element.attributes.length === 0 && element.bareText !== undefined) return element.bareText;
  if (element.attribute("nil", SCHEMA_INSTANCE) === "true") return null;
  const { elements } = element;
  const attributes = element.attributes.filter(({ namespace }) => namespace !== SCHEMA_INSTANCE);
  if (elements.length === 0 && attributes.length === 0) return element.text;
  const values = new Map<string, unknown[]>();
  const add = (name: string, value: unknown): unknown => values.get(name)?.push(value) ?? values.set(name, [value]);
  for (const { name, value } of attributes) add(name, value);
  for (const child of elements) add(child.name, fromElement(child, arrays));
  let ownText = "";
  for (const { kind, value } of element.children) if (kind === "text") ownText += value;
  if (ownText.trim() !== "") add("", ownText);
  return Object.fromEntries(
    [...values].map(([name, all]) => [name, all.length > 1 || arrays.has(name) ? all : all[0]]),
  );
}

/** XStream's names for Java's collections and values. Any other element is read as an object. */
export function fromXStream(element: XmlNode): unknown {
  const { name, elements } = element;
  if (LISTS.has(name) || name.endsWith("-array"))
    return name === "byte-array" ? Buffer.from(element.text, "base64") : elements.map(fromXStream);
  const isEntry = (entry: XmlNode): boolean => entry.name === "entry" && entry.elements.length === 2;
  if (MAPS.has(name) && elements.every(isEntry))
    return orderedObject(
      elements.map(({ elements: [key, value] }) => [toText(fromXStream(key!)), fromXStream(value!)]),
    );
  if (elements.length > 0) return fromElement(element, NO_ARRAYS);
  const text = element.text.trim();
  if (name === "null") return null;
  if (name === "boolean" && (text === "true" || text === "false")) return text === "true";
  if (["int", "long", "short", "big-int"].includes(name) && /^-?\d{1,1000}$/.test(text)) {
    return wholeNumber(text);
  }
  if (name === "big-decimal" && /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(text)) return new ExactNumber(text);
  if ((name === "double" || name === "float") && text !== "" && !Number.isNaN(Number(text))) return Number(text);
  return fromElement(element, NO_ARRAYS);
}
