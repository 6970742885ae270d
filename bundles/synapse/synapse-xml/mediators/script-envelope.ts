// What a script gets from `mc.getEnvelope()`: the everyday methods of Axiom's nodes.
import { bodyOf, detached, headerOf } from "caravanserai/soap";
import { toText } from "caravanserai/values";
import type { XmlNode } from "caravanserai/xml";
import { ownText } from "../message/json-xml.ts";

interface JavaIterator<T> {
  hasNext(): boolean;
  next(): T;
}

function iteratorOver<T>(items: readonly T[]): JavaIterator<T> {
  let position = 0;
  return {
    hasNext: () => position < items.length,
    next() {
      if (position === items.length) throw new Error("The iterator has no further node.");
      return items[position++]!;
    },
  };
}

/** An element, a text or an attribute. */
export class AxiomNode {
  readonly #node: XmlNode;
  readonly #changed: () => void;

  constructor(node: XmlNode, changed: () => void) {
    this.#node = node;
    this.#changed = changed;
  }

  static nodeOf(wrapped: AxiomNode): XmlNode {
    return wrapped.#node;
  }

  #wrap(node: XmlNode | undefined): AxiomNode | null {
    return node && node.kind !== "document" ? new AxiomNode(node, this.#changed) : null;
  }

  #iterate(nodes: readonly XmlNode[]): JavaIterator<AxiomNode | null> {
    return iteratorOver(nodes.map((node) => this.#wrap(node)));
  }

  getBody(): AxiomNode | null {
    return this.#wrap(bodyOf(this.#node));
  }

  getHeader(): AxiomNode | null {
    return this.#wrap(headerOf(this.#node));
  }

  hasFault(): boolean {
    const body = this.#node.name === "Envelope" ? bodyOf(this.#node) : this.#node;
    const [first] = body.elements;
    return first?.name === "Fault" && first.namespace === body.namespace;
  }

  getFirstElement(): AxiomNode | null {
    return this.#wrap(this.#node.elements[0]);
  }

  getFirstOMChild(): AxiomNode | null {
    return this.#wrap(this.#node.children[0]);
  }

  getNextOMSibling(): AxiomNode | null {
    return this.#wrap(this.#node.parent?.children[this.#node.index + 1]);
  }

  getParent(): AxiomNode | null {
    return this.#wrap(this.#node.parent);
  }

  getChildren(): JavaIterator<AxiomNode | null> {
    return this.#iterate(this.#node.children);
  }

  getChildElements(): JavaIterator<AxiomNode | null> {
    return this.#iterate(this.#node.elements);
  }

  getChildrenWithLocalName(name: string): JavaIterator<AxiomNode | null> {
    return this.#iterate(this.#node.elements.filter((child) => child.name === name));
  }

  getAllAttributes(): JavaIterator<AxiomNode | null> {
    return this.#iterate(this.#node.attributes);
  }

  getAttributeValue(): string {
    if (this.#node.kind !== "attribute") throw new Error("An element's attributes are read with getAllAttributes().");
    return this.#node.value;
  }

  getLocalName(): string {
    return this.#node.name;
  }

  getNamespaceURI(): string | null {
    return this.#node.namespace || null;
  }

  getPrefix(): string | null {
    return this.#node.prefix || null;
  }

  getNamespace(): Pick<AxiomNode, "getNamespaceURI" | "getPrefix"> | null {
    const { namespace, prefix } = this.#node;
    return namespace === "" ? null : { getNamespaceURI: () => namespace, getPrefix: () => prefix };
  }

  /** An element's own text, without that of the elements in it. */
  getText(): string {
    return this.#node.kind === "element" ? ownText(this.#node) : this.#node.value;
  }

  setText(text: unknown): void {
    this.#node.text = toText(text);
    this.#changed();
  }

  setLocalName(name: string): void {
    if (!/^[\p{L}_][\p{L}\p{N}_.-]*$/u.test(name)) throw new Error(`"${name}" is not the name of an element.`);
    this.#node.name = name;
    this.#changed();
  }

  addAttribute(name: string, value: unknown, namespace: unknown = null): void {
    if (namespace !== null || !/^[\p{L}_][\p{L}\p{N}_.-]*$/u.test(name))
      throw new Error("addAttribute() takes a plain name, a value and null.");
    this.#node.setAttribute(name, toText(value));
    this.#changed();
  }

  addChild(child: AxiomNode): void {
    this.#node.append(child.#node);
    this.#changed();
  }

  detach(): this {
    this.#node.remove();
    this.#changed();
    return this;
  }

  cloneOMElement(): AxiomNode | null {
    return this.#wrap(this.#node.clone());
  }

  /** Axiom must be told that a text is base64. Here the text of a `<binary>` payload always goes out as its bytes. */
  setBinary(): void {
    if (this.#node.kind !== "text") throw new Error("Only a text can be binary.");
  }

  toString(): string {
    return this.#node.kind === "element" ? detached(this.#node).toString() : this.#node.toString();
  }
}

/** What `mc.getReplyTo()` and its kin give. */
export class EndpointReference {
  readonly #address: string;

  constructor(address: string) {
    this.#address = address;
  }

  getAddress(): string {
    return this.#address;
  }

  toString(): string {
    return `Address: ${this.#address}`;
  }
}
