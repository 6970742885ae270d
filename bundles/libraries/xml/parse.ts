import { Problem } from "caravanserai";
import { newSaxesParser, withBareAmpersand } from "caravanserai/internal";
import type { SaxesTagNS } from "saxes";
import { addChild, XmlNode } from "./node.ts";
import { readPlainDocument } from "./plain-reader.ts";

const MAX_DEPTH = 1000;
/** Small elements cost the most memory for their text; this many take about a gigabyte. */
const MAX_ELEMENTS = 2_000_000;
const LIMITS = { depth: MAX_DEPTH, elements: MAX_ELEMENTS };
const XMLNS_NAMESPACE = "http://www.w3.org/2000/xmlns/";

/** Builds a tree from text that arrives in pieces. It reads no external entity and expands no declared one. */
export class TreeBuilder {
  /**
   * Called at each end tag. An element for which it returns true is left out of the tree, which keeps a long document
   * small.
   */
  onElement: ((element: XmlNode) => boolean) | undefined;
  readonly #parser = newSaxesParser();
  #open = new XmlNode("document");
  #depth = 0;
  #elements = 0;
  #file = "";
  /** Line breaks skipped above the first tag, or -1 until that tag is seen. */
  #skippedLines = -1;

  constructor() {
    const parser = this.#parser;
    parser.on("error", (error) =>
      this.#refuse(`The XML is not well-formed: ${error.message.replace(/^\d+:\d+: /, "")}`),
    );
    parser.on("doctype", (doctype) => {
      // An attribute's default is the only quoted text in its declaration.
      if (/<!ENTITY|<!ATTLIST[^>]*["']/.test(doctype.replaceAll(/<!--[^]*?-->/g, "")))
        this.#refuse("The XML declares entities or attribute defaults in a DOCTYPE, and those are never read.");
    });
    parser.on("opentag", (tag) => this.#openElement(tag));
    parser.on("closetag", () => this.#closeElement());
    parser.on("text", (text) => this.#addText(text));
    parser.on("cdata", (text) => this.#addText(text));
    parser.on("comment", (text) => addChild(this.#open, new XmlNode("comment", "", text)));
    parser.on("processinginstruction", ({ target, body }) =>
      addChild(this.#open, new XmlNode("instruction", target, body)),
    );
  }

  /** `file` names the text in errors. */
  write(text: string, file = "body"): this {
    this.#file = file;
    // People leave a blank line above the declaration.
    const content = this.#skippedLines < 0 ? text.trimStart() : text;
    if (this.#skippedLines < 0 && content !== "")
      this.#skippedLines = content === text ? 0 : text.slice(0, -content.length).split("\n").length - 1;
    this.#parser.write(content);
    return this;
  }

  /** Gives the document, and is ready for another. */
  end(): XmlNode {
    this.#parser.close();
    const document = this.#open;
    this.#open = new XmlNode("document");
    this.#skippedLines = -1;
    this.#elements = 0;
    return document;
  }

  #refuse(message: string): never {
    const at = {
      file: this.#file,
      line: this.#parser.line + Math.max(this.#skippedLines, 0),
      column: Math.max(this.#parser.column, 1),
    };
    const hint = /entity/.test(message)
      ? 'Write "&amp;" for a plain "&", and a character or its number for any other entity.'
      : undefined;
    throw new Problem("XML_MALFORMED", { at, message, hint });
  }

  #openElement(tag: SaxesTagNS): void {
    if (++this.#depth > MAX_DEPTH) this.#refuse(`Elements are nested more than ${MAX_DEPTH} deep.`);
    if (!this.onElement && ++this.#elements > MAX_ELEMENTS)
      this.#refuse(`The XML has more than ${MAX_ELEMENTS} elements. Split it with xtokenize.`);
    const element = new XmlNode("element", tag.local, "", tag.uri, tag.prefix);
    let attributes: XmlNode[] | undefined;
    for (const name in tag.attributes) {
      const { local, value, uri, prefix } = tag.attributes[name]!;
      if (uri === XMLNS_NAMESPACE) {
        element.declarations = tag.ns;
        continue;
      }
      const attribute = new XmlNode("attribute", local, value, uri, prefix);
      attribute.parent = element;
      if (attributes) attributes.push(attribute);
      else attributes = [attribute];
    }
    if (attributes) element.attributes = attributes;
    addChild(this.#open, element);
    this.#open = element;
  }

  #closeElement(): void {
    const element = this.#open;
    this.#depth--;
    this.#open = element.parent!;
    if (!this.onElement?.(element)) return;
    const siblings = this.#open.children as XmlNode[];
    siblings.pop();
    while (siblings.length > 0 && siblings.at(-1)!.kind !== "element" && siblings.at(-1)!.toString().trim() === "")
      siblings.pop();
  }

  #addText(text: string): void {
    if (this.#depth === 0 || text === "") return;
    const last = this.#open.children.at(-1);
    if (last?.kind === "text") last.value += text;
    else addChild(this.#open, new XmlNode("text", "", text));
  }
}

let idleBuilder: TreeBuilder | undefined;

/** Parses a message body. Malformed XML throws `XML_MALFORMED` with its line and column in `file`. */
export function parseDocument(text: string, file?: string): XmlNode {
  const plain = readPlainDocument(text, LIMITS);
  if (plain) return plain;
  // A parser costs more to make than a small body to parse. One that has thrown is not used again.
  const builder = idleBuilder ?? new TreeBuilder();
  idleBuilder = undefined;
  try {
    const document = builder.write(text, file).end();
    idleBuilder = builder;
    return document;
  } catch (error) {
    throw withBareAmpersand(error, text, file ?? "body");
  }
}
