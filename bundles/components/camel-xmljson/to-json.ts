// XML as JSON, by the rules of json-lib 2.4. They look arbitrary, but partners parse the shapes that they give.
import { parseJson, parseNumber, stringifyJson } from "caravanserai/json";
import { ANY_NUMBER, unsuitable } from "caravanserai/values";
import type { XmlNode } from "caravanserai/xml";
import type { Hints } from "./hints.ts";

export interface ReadSettings {
  readonly hints: Hints;
  readonly forceTopLevelObject: boolean;
  readonly removeNamespacePrefixes: boolean;
  readonly skipNamespaces: boolean;
  readonly skipWhitespace: boolean;
  readonly trimSpaces: boolean;
}

type Fields = Map<string, unknown>;
/** A text stands for itself. Comments are kept, since they count when a shape is chosen. */
type Content = readonly (XmlNode | string)[];

const TYPES = new Set(["boolean", "number", "integer", "float", "string"]);
const LINE_BREAKS = /^[\r\n]+$/;

const isBlank = (text: string): boolean => text.trim() === "";
const isElement = (item: XmlNode | string): item is XmlNode => typeof item !== "string" && item.kind === "element";
const isOneText = (content: Content): boolean => content.length === 1 && typeof content[0] === "string";

/** The element's own namespace comes first, whether or not it is declared here. */
function namespacesOf(element: XmlNode): [prefix: string, uri: string][] {
  if (element.namespace === "" && !element.declarations && element.attributes.length === 0) return [];
  const inherited = element.declarations && element.parent?.namespaces;
  const declared = Object.entries(element.declarations ?? {}).filter(([prefix, uri]) => inherited?.[prefix] !== uri);
  const uris = new Map([[element.prefix, element.namespace], ...declared]);
  for (const { prefix, namespace } of element.attributes) if (prefix !== "") uris.set(prefix, namespace);
  return [...uris].filter(([prefix, uri]) => prefix !== "xml" && uri !== "");
}

/** A text that is a JSON object, a list or null becomes that. */
function textValue(text: string): unknown {
  if (text === "null") return null;
  const isBracketed = (text.startsWith("[") && text.endsWith("]")) || (text.startsWith("{") && text.endsWith("}"));
  if (!isBracketed) return text;
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

function numberIn(element: XmlNode): unknown {
  const text = element.text.trim();
  if (ANY_NUMBER.test(text)) return parseNumber(text.replace(/^\+?(-?)0*(?=\d)/, "$1"));
  throw unsuitable(
    `<${element.qualifiedName}> has a number's type hint, and holds no number.`,
    'If "type" is an attribute of your own, set typeHints to NO.',
  );
}

/** A second value under a key makes a list. A first value that is a list takes the later ones in. */
function accumulate(fields: Fields, key: string, value: unknown): void {
  const earlier = fields.get(key);
  if (Array.isArray(earlier)) earlier.push(value);
  else fields.set(key, earlier === undefined ? value : [earlier, value]);
}

/** Drops the namespaces that the parent has too, and gives the bare text of an object that has nothing else. */
function simplified(value: unknown, parent?: Fields): unknown {
  if (!(value instanceof Map)) return value;
  const fields = value as Fields;
  for (const [key, uri] of fields) {
    if (!key.startsWith("@xmlns")) break;
    if (parent?.get(key) === uri) fields.delete(key);
  }
  return fields.size === 1 && fields.has("#text") ? fields.get("#text") : fields;
}

function written(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(written).join(",")}]`;
  if (!(value instanceof Map)) return stringifyJson(value);
  let text = "";
  for (const [key, item] of value as Fields) text += `${text && ","}"${key}":${written(item)}`;
  return `{${text}}`;
}

export class JsonWriter {
  readonly #settings: ReadSettings;
  readonly #hints: Hints;
  readonly #joinsLines: boolean;

  /** json-lib joins the lines of a stream before it parses them, so there a bare line break decides no shape. */
  constructor(settings: ReadSettings, joinsLines: boolean) {
    this.#settings = settings;
    this.#hints = settings.hints;
    this.#joinsLines = joinsLines;
  }

  write(root: XmlNode): string {
    const content = this.#contentOf(root);
    if (this.#isNull(root, content)) return "null";
    const type = this.#typeOf(root, "string");
    const value = this.#isList(root, content, true) ? this.#list(content, type) : this.#object(root, content, type);
    return written(this.#settings.forceTopLevelObject ? new Map([[this.#keyOf(root), value]]) : value);
  }

  #contentOf(element: XmlNode): Content {
    const { bareText } = element;
    const content =
      bareText === undefined ? element.children.map((node) => (node.kind === "text" ? node.value : node)) : [bareText];
    return this.#joinsLines ? content.filter((item) => typeof item !== "string" || !LINE_BREAKS.test(item)) : content;
  }

  #keyOf(node: XmlNode): string {
    return this.#settings.removeNamespacePrefixes ? node.name : node.qualifiedName;
  }

  #text(text: string): unknown {
    return textValue(this.#settings.trimSpaces ? text.trim() : text);
  }

  #classOf(element: XmlNode): string | undefined {
    return element.attribute(this.#hints.class)?.trim().toLowerCase();
  }

  #typeOf(element: XmlNode, inherited: string): string {
    const type = element.attribute(this.#hints.type)?.trim().toLowerCase();
    return type !== undefined && TYPES.has(type) ? type : inherited;
  }

  #hasOnlyHints({ attributes }: XmlNode, further?: string): boolean {
    const hints = this.#hints;
    return attributes.every(
      ({ qualifiedName: name }) => name === hints.class || name === hints.type || name === further,
    );
  }

  #isNull(element: XmlNode, content: Content): boolean {
    if (content.length > 0) return this.#settings.skipWhitespace && isOneText(content);
    return this.#hasOnlyHints(element) || element.attribute(this.#hints.null) !== undefined;
  }

  #isList(element: XmlNode, content: Content, isRoot = false): boolean {
    const fits = this.#classOf(element) === "array" || (this.#hasOnlyHints(element) && this.#repeats(content, isRoot));
    return fits && namespacesOf(element).length === 0;
  }

  /** Whether all children have one name. A lone child counts only if there is white space around it. */
  #repeats(content: Content, isRoot: boolean): boolean {
    const { skipWhitespace } = this.#settings;
    if (isOneText(content)) return isRoot;
    if (content.length === 1 && isElement(content[0]!)) return skipWhitespace;
    const name = content.find(isElement)?.qualifiedName;
    return content.every((item) =>
      typeof item === "string" ? skipWhitespace || isBlank(item) : !isElement(item) || item.qualifiedName === name,
    );
  }

  /** A list, an object or a text, as the element's content suggests. */
  #shaped(element: XmlNode, content: Content, type: string): unknown {
    if (this.#isList(element, content)) return this.#list(content, type);
    const isText =
      isOneText(content) && this.#hasOnlyHints(element, this.#hints.null) && namespacesOf(element).length === 0;
    return isText ? this.#text(content[0] as string) : this.#object(element, content, type);
  }

  /** Without a parent's fields, the element is an item of a list. */
  #child(element: XmlNode, inherited: string, parent?: Fields): unknown {
    const content = this.#contentOf(element);
    const type = this.#typeOf(element, inherited);
    const showsNamespaces = !this.#settings.skipNamespaces && namespacesOf(element).length > 0;
    if (showsNamespaces || (!parent && element.attributes.length > 0))
      return this.#isNull(element, content) ? null : simplified(this.#shaped(element, content, type), parent);
    const stated = this.#classOf(element);
    if (stated === "array") return this.#list(content, type);
    if (stated === "object") return simplified(this.#object(element, content, type), parent);
    if (type === "string") return simplified(this.#shaped(element, content, inherited), parent);
    return type === "boolean" ? element.text.toLowerCase() === "true" : numberIn(element);
  }

  #list(content: Content, type: string): unknown[] {
    const items: unknown[] = [];
    for (const item of content) {
      if (isElement(item)) items.push(this.#child(item, type));
      else if (typeof item === "string" && !isBlank(item)) items.push(textValue(item));
    }
    return items;
  }

  #object(element: XmlNode, content: Content, type: string): Fields | null {
    if (this.#isNull(element, content)) return null;
    const fields: Fields = new Map();
    if (!this.#settings.skipNamespaces)
      for (const [prefix, uri] of namespacesOf(element)) fields.set(`@xmlns${prefix && ":"}${prefix}`, uri);
    const hints = this.#hints;
    for (const attribute of element.attributes) {
      const isHint = hints.isOn && [hints.class, hints.type].includes(attribute.qualifiedName.toLowerCase());
      if (!isHint) accumulate(fields, `@${this.#keyOf(attribute)}`, this.#text(attribute.value));
    }
    for (const item of content) {
      if (isElement(item)) accumulate(fields, this.#keyOf(item), this.#child(item, type, fields));
      else if (typeof item === "string" && !isBlank(item)) accumulate(fields, "#text", this.#text(item));
    }
    return fields;
  }
}
