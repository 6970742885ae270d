// Most messages are only elements, attributes and text, and saxes takes three times as long over those as this does.
// It gives up at anything else and at any fault, so saxes alone decides what is well-formed, and words the errors.
import { nameAt, standsAt, type QualifiedName } from "./names.ts";
import { addAttributeNode, addChild, XML_NAMESPACE, XmlNode } from "./node.ts";

const DECLARATION =
  /^\s*<\?xml version=(["'])1\.0\1(?: encoding=(["'])[A-Za-z][\w.-]*\2)?(?: standalone=(["'])(?:yes|no)\3)? ?\?>/;
/** Control characters, surrogates and the like. */
const UNUSUAL_CHARACTER = /[^\t\n\r -\uD7FF\uE000-\uFFFD]/;
const REFERENCE = /&(?:(lt|gt|amp|quot|apos)|#(\d{1,5}|x[\dA-Fa-f]{1,4}));|&/g;
const ENTITIES: Readonly<Record<string, string>> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };
const RESERVED_NAMESPACE = /^\s|\s$|^http:\/\/www\.w3\.org\/(?:XML\/1998\/namespace|2000\/xmlns\/)$/;

const SPACE = 0x20;
const DOUBLE_QUOTE = 0x22;
const AMPERSAND = 0x26;
const QUOTE = 0x27;
const SLASH = 0x2f;
const OPEN = 0x3c;
const EQUALS = 0x3d;
const CLOSE = 0x3e;

/** Undefined if an ampersand starts no plain reference. */
function withoutReferences(text: string): string | undefined {
  let isPlain = true;
  const resolved = text.replace(REFERENCE, (_whole, entity?: string, number?: string) => {
    if (entity !== undefined) return ENTITIES[entity]!;
    const code = Number(`0${number}`);
    isPlain &&= code < 0xd800 && !UNUSUAL_CHARACTER.test(String.fromCharCode(code));
    return String.fromCharCode(code);
  });
  return isPlain ? resolved : undefined;
}

function namespaceAt(element: XmlNode, prefix: string): string | undefined {
  for (let level: XmlNode | undefined = element; level; level = level.parent) {
    const { declarations } = level;
    if (declarations && Object.hasOwn(declarations, prefix)) return declarations[prefix];
    // An ancestor with the same prefix has looked it up already.
    if (level !== element && level.prefix === prefix) return level.namespace;
  }
  return prefix === "xml" ? XML_NAMESPACE : undefined;
}

export interface Limits {
  readonly depth: number;
  readonly elements: number;
}

/** Comparing each attribute with the others is quadratic, so a tag with more is left to saxes. */
const MAX_ATTRIBUTES = 50;

class PlainReader {
  readonly #text: string;
  #position: number;

  constructor(text: string, start: number) {
    this.#text = text;
    this.#position = start;
  }

  document(limits: Limits): XmlNode | undefined {
    const text = this.#text;
    const document = new XmlNode("document");
    let open = document;
    let depth = 0;
    let elements = 0;
    if (this.#skipSpace() !== OPEN) return undefined;
    do {
      if (text.charCodeAt(this.#position + 1) === SLASH) {
        if (depth === 0 || !this.#endTag(open)) return undefined;
        open = open.parent!;
        depth--;
      } else {
        const element = depth < limits.depth && elements++ < limits.elements ? this.#startTag(open) : undefined;
        if (!element) return undefined;
        if (text.charCodeAt(this.#position - 2) !== SLASH) {
          open = element;
          depth++;
        }
      }
      if (depth > 0 && !this.#content(open)) return undefined;
    } while (depth > 0);
    this.#skipSpace();
    return this.#position === text.length ? document : undefined;
  }

  /** Gives the next other character, or -1 at the end. */
  #skipSpace(): number {
    const text = this.#text;
    while (this.#position < text.length && text.charCodeAt(this.#position) <= SPACE) this.#position++;
    return this.#position < text.length ? text.charCodeAt(this.#position) : -1;
  }

  #name(): QualifiedName | undefined {
    const text = this.#text;
    const start = this.#position;
    let end = start;
    let hash = 0;
    for (; end < text.length; end++) {
      const code = text.charCodeAt(end);
      if (code <= SPACE || code === CLOSE || code === SLASH || code === EQUALS) break;
      hash = (Math.imul(hash, 31) + code) | 0;
    }
    this.#position = end;
    return nameAt(text, start, end, hash);
  }

  /** Text up to a tag or a closing quote, which it leaves. In an attribute, tabs and line breaks are spaces. */
  #textUpTo(mark: number): string | undefined {
    const text = this.#text;
    const start = this.#position;
    let end = start;
    let isVerbatim = true;
    for (; end < text.length; end++) {
      const code = text.charCodeAt(end);
      if (code === mark || code === OPEN) break;
      if (code === AMPERSAND || (code < SPACE && mark !== OPEN)) isVerbatim = false;
    }
    if (end === text.length || text.charCodeAt(end) !== mark) return undefined;
    this.#position = end;
    const written = text.slice(start, end);
    if (isVerbatim) return written;
    return withoutReferences(mark === OPEN ? written : written.replace(/[\t\n]/g, " "));
  }

  #content(parent: XmlNode): boolean {
    const text = this.#textUpTo(OPEN);
    if (!text) return text !== undefined;
    const isAll = parent.children.length === 0 && this.#text.charCodeAt(this.#position + 1) === SLASH;
    if (isAll) parent.bareText = text;
    else addChild(parent, new XmlNode("text", "", text));
    return true;
  }

  #endTag({ qualifiedName }: XmlNode): boolean {
    const isSame = standsAt(this.#text, this.#position + 2, qualifiedName);
    this.#position += qualifiedName.length + 2;
    const closes = isSame && this.#skipSpace() === CLOSE;
    this.#position++;
    return closes;
  }

  #startTag(parent: XmlNode): XmlNode | undefined {
    this.#position++;
    const name = this.#name();
    if (!name || name.prefix === "xmlns") return undefined;
    const element = addChild(parent, new XmlNode("element", name.local, "", "", name.prefix));
    for (let count = 0; ; count++) {
      const before = this.#position;
      const next = this.#skipSpace();
      if (next === CLOSE || next === SLASH) break;
      if (this.#position === before || count === MAX_ATTRIBUTES || !this.#attribute(element)) return undefined;
    }
    if (this.#text.charCodeAt(this.#position) === SLASH) this.#position++;
    return this.#text.charCodeAt(this.#position++) === CLOSE && resolveNames(element) ? element : undefined;
  }

  #attribute(element: XmlNode): boolean {
    const name = this.#name();
    if (!name || this.#skipSpace() !== EQUALS) return false;
    this.#position++;
    const quote = this.#skipSpace();
    this.#position++;
    const value = quote === DOUBLE_QUOTE || quote === QUOTE ? this.#textUpTo(quote) : undefined;
    this.#position++;
    if (value === undefined) return false;
    if (name.written === "xmlns") return declare(element, "", value);
    if (name.prefix === "xmlns") return value !== "" && declare(element, name.local, value);
    addAttributeNode(element, new XmlNode("attribute", name.local, value, "", name.prefix));
    return true;
  }
}

function declare(element: XmlNode, prefix: string, namespace: string): boolean {
  const isTaken = prefix.startsWith("xml") || prefix in (element.declarations ?? {});
  element.declarations = { ...element.declarations, [prefix]: namespace };
  return !isTaken && !RESERVED_NAMESPACE.test(namespace);
}

/** False for a prefix that is not declared, and for two attributes of one name. */
function resolveNames(element: XmlNode): boolean {
  const namespace = namespaceAt(element, element.prefix);
  if (namespace === undefined) return false;
  element.namespace = namespace;
  const { attributes } = element;
  for (let index = 0; index < attributes.length; index++) {
    const attribute = attributes[index]!;
    const own = attribute.prefix === "" ? "" : namespaceAt(element, attribute.prefix);
    if (own === undefined) return false;
    attribute.namespace = own;
    for (let other = 0; other < index; other++)
      if (attributes[other]!.name === attribute.name && attributes[other]!.namespace === own) return false;
  }
  return true;
}

/** The tree that saxes would give, or undefined. */
export function readPlainDocument(written: string, limits: Limits): XmlNode | undefined {
  if (UNUSUAL_CHARACTER.test(written) || written.includes("]]>")) return undefined;
  const text = written.includes("\r") ? written.replace(/\r\n?/g, "\n") : written;
  return new PlainReader(text, DECLARATION.exec(text)?.[0].length ?? 0).document(limits);
}
