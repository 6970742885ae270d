import { ExactNumber, orderedObject } from "caravanserai/json";
import { toText, wholeNumber } from "caravanserai/values";
import type { XmlNode } from "caravanserai/xml";

const SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance";
const NO_ARRAYS: ReadonlySet<string> = new Set();
const LISTS = new Set(["list", "linked-list", "set", "linked-hash-set", "tree-set", "vector"]);
const MAPS = new Set(["map", "linked-hash-map", "tree-map", "hashtable"]);

type Fields = Record<string, unknown>;

/** No single value is a list, so one that is holds the values of a repeated name. */
function addField(fields: Fields, name: string, value: unknown, arrays: ReadonlySet<string>): void {
  if (Object.hasOwn(fields, name)) {
    const earlier = fields[name];
    if (Array.isArray(earlier)) earlier.push(value);
    else fields[name] = [earlier, value];
    return;
  }
  // Assigning to this key would set the prototype, unless the object has it as its own already.
  if (name === "__proto__")
    Object.defineProperty(fields, name, { writable: true, enumerable: true, configurable: true });
  fields[name] = arrays.has(name) ? [value] : value;
}

/**
 * As Jackson reads XML: text, or an object of attributes and children in which a repeated name is a list and own text
 * is under "".
 */
export function fromElement(element: XmlNode, arrays: ReadonlySet<string>): unknown {
  if (element.attributes.length === 0 && element.bareText !== undefined) return element.bareText;
  if (element.attribute("nil", SCHEMA_INSTANCE) === "true") return null;
  const fields: Fields = {};
  let count = 0;
  let ownText = element.bareText ?? "";
  for (const { name, value, namespace } of element.attributes) {
    if (namespace === SCHEMA_INSTANCE) continue;
    addField(fields, name, value, arrays);
    count++;
  }
  for (const child of element.bareText === undefined ? element.children : []) {
    if (child.kind === "text") ownText += child.value;
    if (child.kind !== "element") continue;
    addField(fields, child.name, fromElement(child, arrays), arrays);
    count++;
  }
  if (count === 0) return ownText;
  if (ownText.trim() !== "") addField(fields, "", ownText, arrays);
  return fields;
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
