// Writes a result tree as XML or HTML. The form of the XML is that of Java's own processor.
import { addChild, escapeAttribute, escapeText, XML_NAMESPACE, XmlNode } from "caravanserai/xml";
import { expanded, isBlank, wordsOf } from "./elements.ts";
import type { Output } from "./output.ts";
import { UNESCAPED } from "./result.ts";

type Prefixes = Readonly<Record<string, string>>;

const DEFAULT_INDENT = 4;
const VOID_ELEMENTS = new Set(wordsOf("area base basefont br col frame hr img input isindex link meta param"));
const RAW_TEXT_ELEMENTS = new Set(["script", "style"]);
const URI_ATTRIBUTES = new Set(
  wordsOf("action background cite classid codebase data href longdesc profile src usemap"),
);
const FLAG_ATTRIBUTES = new Set(
  wordsOf("checked compact declare defer disabled ismap multiple nohref noresize noshade nowrap readonly selected"),
);

const reference = (character: string): string => `&#${character.codePointAt(0)};`;

/** The characters that are written as numbers. Those of ASCII are in every charset. */
function beyond(encoding: string): RegExp | undefined {
  if (/^utf-?(?:8|16|32)/i.test(encoding)) return undefined;
  return /^(?:iso-?8859-1|latin1)$/i.test(encoding) ? /[\u0100-\u{10FFFF}]/gu : /[\u0080-\u{10FFFF}]/gu;
}

/** The element's own prefix comes first, and stands over a declaration of the same. */
function bindingsOf({ prefix, namespace, declarations = {} }: XmlNode): [prefix: string, namespace: string][] {
  return [[prefix, namespace], ...Object.entries(declarations).filter(([other]) => other !== prefix)];
}

const isBound = (scope: Prefixes, prefix: string, namespace: string): boolean =>
  (scope[prefix] ?? "") === namespace || prefix === "xml";

function declaration(scope: Prefixes, prefix: string, namespace: string): string {
  if (isBound(scope, prefix, namespace)) return "";
  return `${prefix === "" ? " xmlns" : ` xmlns:${prefix}`}="${escapeAttribute(namespace)}"`;
}

function within(scope: Prefixes, prefix: string, namespace: string): Prefixes {
  return isBound(scope, prefix, namespace) ? scope : { ...scope, [prefix]: namespace };
}

/** The prefixes that are in force for an element's content, once its tag is written. */
function scopeInside(element: XmlNode): Prefixes {
  let scope = element.parent?.kind === "element" ? scopeInside(element.parent) : {};
  for (const [prefix, namespace] of bindingsOf(element)) scope = within(scope, prefix, namespace);
  for (const { prefix, namespace } of element.attributes) if (prefix !== "") scope = within(scope, prefix, namespace);
  return scope;
}

export class Writer {
  readonly encoding: string;
  readonly #output: Output;
  readonly #isHtml: boolean;
  readonly #escapesAllText: boolean;
  readonly #unwritable: RegExp | undefined;
  /** One level's indentation. HTML gets none, since space between its elements may show. */
  readonly #indent: string | undefined;

  constructor(output: Output, isHtml: boolean) {
    this.#output = output;
    this.#isHtml = isHtml;
    this.#escapesAllText = !isHtml && output.cdataElements.size === 0;
    this.encoding = output.encoding ?? "UTF-8";
    this.#unwritable = beyond(this.encoding);
    const indents = output.indent === "yes" && !isHtml;
    this.#indent = indents ? " ".repeat(Number(output.indentAmount ?? DEFAULT_INDENT)) : undefined;
  }

  write(document: XmlNode): string {
    const margin = this.#indentsIn(document) ? "\n" : undefined;
    const root = document.children.find((child) => child.kind === "element");
    const parts = document.children
      .filter((child) => margin === undefined || child.kind !== "text")
      .map((child) => (child === root ? this.#doctype(root) : "") + this.#node(child, {}, margin));
    return this.#declaration() + (margin === undefined ? parts.join("") : `${parts.join("\n")}\n`);
  }

  /** Replaces an element's children so far with what `write` would make of them, unless later ones could change that. */
  writeAhead(element: XmlNode): void {
    if (this.#indent !== undefined || element.bareText !== undefined) return;
    const { children } = element;
    if (children.at(-1)?.kind !== "element") return;
    const scope = scopeInside(element);
    const [first, ...others] = children.map((child) => this.#node(child, scope, undefined));
    element.children = [];
    // The first may be all that was written before, which a join would copy.
    addChild(element, new XmlNode("text", UNESCAPED, first + others.join("")));
  }

  #declaration(): string {
    const { version = "1.0", standalone, omitDeclaration } = this.#output;
    if (this.#isHtml || omitDeclaration === "yes") return "";
    const alone = standalone === undefined ? "" : ` standalone="${standalone}"`;
    const endsLine = this.#indent !== undefined && standalone !== undefined;
    return `<?xml version="${version}" encoding="${this.encoding}"${alone}?>${endsLine ? "\n" : ""}`;
  }

  #doctype(root: XmlNode): string {
    const { publicId, systemId } = this.#output;
    if (systemId === undefined && (publicId === undefined || !this.#isHtml)) return "";
    const kind = publicId === undefined ? "SYSTEM" : `PUBLIC "${publicId}"`;
    const system = systemId === undefined ? "" : ` "${systemId}"`;
    return `<!DOCTYPE ${this.#isHtml ? "html" : root.qualifiedName} ${kind}${system}>\n`;
  }

  /** Space is added only where there is no text that it would become part of. */
  #indentsIn(parent: XmlNode): boolean {
    if (this.#indent === undefined || parent.attribute("space", XML_NAMESPACE) === "preserve") return false;
    const { children } = parent;
    return (
      children.some(({ kind }) => kind !== "text") &&
      children.every(({ kind, value }) => kind !== "text" || isBlank(value))
    );
  }

  #writable(text: string): string {
    return this.#unwritable ? text.replace(this.#unwritable, reference) : text;
  }

  /** `margin` is the line break and indentation of the node's own line, where that is indented. */
  #node(node: XmlNode, scope: Prefixes, margin: string | undefined): string {
    if (node.kind === "element") return this.#element(node, scope, margin);
    if (node.kind === "comment") return `<!--${node.value}-->`;
    if (node.kind === "instruction")
      return `<?${node.name}${node.value && " "}${node.value}${this.#isHtml ? "" : "?"}>`;
    return this.#text(node);
  }

  #text({ name, value, parent }: XmlNode): string {
    if (name === UNESCAPED || (this.#isHtml && RAW_TEXT_ELEMENTS.has(this.#htmlName(parent!)))) return value;
    const escaped = this.#writable(escapeText(value));
    const { cdataElements } = this.#output;
    if (this.#isHtml || cdataElements.size === 0 || !cdataElements.has(expanded(parent!.namespace, parent!.name)))
      return escaped;
    const sections = value.replaceAll("]]>", "]]]]><![CDATA[>");
    const outside = (character: string): string => `]]>${reference(character)}<![CDATA[`;
    const whole = `<![CDATA[${this.#unwritable ? sections.replace(this.#unwritable, outside) : sections}]]>`;
    return whole.replace(/^<!\[CDATA\[\]\]>(?=&)|(?<=;)<!\[CDATA\[\]\]>$/g, "");
  }

  /** Empty for an element that is written as XML. */
  #htmlName(element: XmlNode): string {
    return this.#isHtml && element.namespace === "" ? element.name.toLowerCase() : "";
  }

  #attribute({ qualifiedName, value }: XmlNode, isHtml: boolean): string {
    if (!isHtml) return ` ${qualifiedName}="${this.#writable(escapeAttribute(value))}"`;
    const name = qualifiedName.toLowerCase();
    if (FLAG_ATTRIBUTES.has(name) && value.toLowerCase() === name) return ` ${qualifiedName}`;
    const text = URI_ATTRIBUTES.has(name) ? value.replaceAll(/[^ !#-~]+/g, encodeURI) : value;
    return ` ${qualifiedName}="${this.#writable(text.replaceAll(/&(?!\{)/g, "&amp;").replaceAll('"', "&quot;"))}"`;
  }

  #element(element: XmlNode, outer: Prefixes, margin: string | undefined): string {
    const { qualifiedName, attributes, declarations, bareText } = element;
    const htmlName = this.#htmlName(element);
    let scope = outer;
    let tag = `<${qualifiedName}`;
    if (declarations !== undefined || (outer[element.prefix] ?? "") !== element.namespace) {
      for (const [prefix, namespace] of bindingsOf(element)) {
        tag += declaration(scope, prefix, namespace);
        scope = within(scope, prefix, namespace);
      }
    }
    for (const attribute of attributes) {
      if (attribute.prefix !== "") {
        tag += declaration(scope, attribute.prefix, attribute.namespace);
        scope = within(scope, attribute.prefix, attribute.namespace);
      }
      tag += this.#attribute(attribute, htmlName !== "");
    }
    if (bareText !== undefined && this.#escapesAllText)
      return `${tag}>${this.#writable(escapeText(bareText))}</${qualifiedName}>`;
    const { children } = element;
    if (children.length === 0 && htmlName === "") return `${tag}/>`;
    if (children.length === 0 && VOID_ELEMENTS.has(htmlName)) return `${tag}>`;

    const inner = margin !== undefined && this.#indentsIn(element) ? margin + this.#indent : undefined;
    let content = htmlName === "head" ? this.#contentType() : "";
    for (const child of children) {
      if (inner === undefined) content += this.#node(child, scope, undefined);
      else if (child.kind !== "text") content += inner + this.#node(child, scope, inner);
    }
    return `${tag}>${content}${inner === undefined ? "" : margin}</${qualifiedName}>`;
  }

  #contentType(): string {
    const type = `${this.#output.mediaType ?? "text/html"}; charset=${this.encoding}`;
    return `<meta http-equiv="Content-Type" content="${escapeAttribute(type)}">`;
  }
}
