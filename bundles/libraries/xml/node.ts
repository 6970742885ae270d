import { serialize } from "./serialize.ts";

export type NodeKind = "document" | "element" | "attribute" | "text" | "comment" | "instruction" | "namespace";

export const XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace";
/** Made as a list of objects, since V8 slows down where it meets lists of two kinds. */
const NO_NODES: readonly XmlNode[] = [{} as XmlNode].slice(1);

// Positions are worked out only when a query needs them, and hold until any tree is changed.
let revision = 0;
let nextOrder = 0;

/** One class serves every kind of node, which keeps the code that walks trees monomorphic. */
export class XmlNode {
  readonly kind: NodeKind;
  /** The local name; an instruction's target; a namespace node's prefix. */
  name: string;
  prefix: string;
  namespace: string;
  /** Empty for elements and documents: see `text`. */
  value: string;
  parent: XmlNode | undefined = undefined;
  /** Most elements hold one text and nothing else. It gets its node only when somebody asks for the children. */
  private content: readonly XmlNode[] | string = NO_NODES;
  attributes: readonly XmlNode[] = NO_NODES;
  /** The prefixes that this element declares; the default namespace is under "". */
  declarations: Readonly<Record<string, string>> | undefined = undefined;
  private placedAt = -1;
  private orderInTree = 0;
  private indexInParent = 0;

  constructor(kind: NodeKind, name = "", value = "", namespace = "", prefix = "") {
    this.kind = kind;
    this.name = name;
    this.value = value;
    this.namespace = namespace;
    this.prefix = prefix;
  }

  static document(root: XmlNode): XmlNode {
    return new XmlNode("document").append(root);
  }

  /** The name may carry a prefix. Its declaration is added when the element is written. */
  static element(qualifiedName: string, namespace = "", ...content: (XmlNode | string)[]): XmlNode {
    const colon = qualifiedName.indexOf(":");
    return new XmlNode(
      "element",
      qualifiedName.slice(colon + 1),
      "",
      namespace,
      qualifiedName.slice(0, Math.max(colon, 0)),
    ).append(...content);
  }

  get qualifiedName(): string {
    return this.prefix === "" ? this.name : `${this.prefix}:${this.name}`;
  }

  get children(): readonly XmlNode[] {
    const { content } = this;
    return typeof content === "string" ? this.makeTextNode(content) : content;
  }

  set children(children: readonly XmlNode[]) {
    this.content = children;
  }

  /** An element's whole content, while that is a text that has no node. Code that only reads it need not make one. */
  get bareText(): string | undefined {
    return typeof this.content === "string" ? this.content : undefined;
  }

  /** For an element that is being built, and a text that is not empty. */
  set bareText(text: string) {
    this.content = text;
  }

  /** XPath's string value. Setting it replaces an element's content. */
  get text(): string {
    if (typeof this.content === "string") return this.content;
    if (this.kind !== "element" && this.kind !== "document") return this.value;
    if (this.children.length === 1 && this.children[0]!.kind === "text") return this.children[0]!.value;
    let text = "";
    for (const child of this.children) if (child.kind === "text" || child.kind === "element") text += child.text;
    return text;
  }

  set text(text: string) {
    if (this.kind === "element") this.replaceChildren(text);
    else this.value = text;
  }

  get elements(): XmlNode[] {
    if (typeof this.content === "string") return [];
    return this.children.filter((child) => child.kind === "element");
  }

  /** The document, or the top of a detached tree. */
  get root(): XmlNode {
    return this.parent ? this.parent.root : this;
  }

  /** Rises in document order. */
  get order(): number {
    if (this.kind === "namespace") return this.parent!.order + 0.5;
    if (this.placedAt !== revision) XmlNode.place(this.root, 0);
    return this.orderInTree;
  }

  /** Its position among its parent's children. */
  get index(): number {
    if (this.placedAt !== revision) XmlNode.place(this.root, 0);
    return this.indexInParent;
  }

  /** Every prefix in scope here. */
  get namespaces(): Record<string, string> {
    return { ...this.parent?.namespaces, ...this.declarations };
  }

  attribute(name: string, namespace = ""): string | undefined {
    return this.attributes.find((attribute) => attribute.name === name && attribute.namespace === namespace)?.value;
  }

  setAttribute(qualifiedName: string, value: string, namespace = ""): this {
    const { name, prefix } = XmlNode.element(qualifiedName);
    const present = this.attributes.find((attribute) => attribute.name === name && attribute.namespace === namespace);
    if (present) present.value = value;
    else
      this.attributes = [...this.attributes, ...this.adopt([new XmlNode("attribute", name, value, namespace, prefix)])];
    return this;
  }

  /** Nodes that stand elsewhere are moved here; `clone` them to copy. */
  append(...content: (XmlNode | string)[]): this {
    const added = this.adopt(content);
    this.children = this.children.concat(added);
    return this;
  }

  replaceChildren(...content: (XmlNode | string)[]): this {
    const added = this.adopt(content);
    for (const child of this.children) child.parent = undefined;
    this.children = added;
    return this;
  }

  /** Inserts siblings behind this node. */
  after(...content: (XmlNode | string)[]): void {
    const { parent } = this;
    if (!parent || this.kind === "attribute") throw new Error(`Nothing can stand beside this ${this.kind}.`);
    const added = parent.adopt(content);
    parent.children = parent.children.toSpliced(parent.children.indexOf(this) + 1, 0, ...added);
  }

  replaceWith(...content: (XmlNode | string)[]): void {
    this.after(...content);
    this.remove();
  }

  remove(): void {
    const { parent } = this;
    if (!parent) return;
    if (this.kind === "element") this.declarations = this.namespaces;
    if (this.kind === "attribute") parent.attributes = parent.attributes.filter((attribute) => attribute !== this);
    else parent.children = parent.children.filter((child) => child !== this);
    this.parent = undefined;
    revision++;
  }

  /** A detached copy. An element keeps the prefixes that were in scope, since its text may use them. */
  clone(): XmlNode {
    const copy = this.copyInto(undefined);
    if (this.kind === "element") copy.declarations = this.namespaces;
    return copy;
  }

  /** The node as XML; the bare value of a text or an attribute. */
  toString(): string {
    return this.kind === "text" || this.kind === "attribute" || this.kind === "namespace"
      ? this.value
      : serialize(this);
  }

  toJSON(): string {
    return this.toString();
  }

  private copyInto(parent: XmlNode | undefined): XmlNode {
    const copy = new XmlNode(this.kind, this.name, this.value, this.namespace, this.prefix);
    copy.parent = parent;
    copy.declarations = this.declarations;
    if (this.attributes.length > 0) copy.attributes = this.attributes.map((attribute) => attribute.copyInto(copy));
    if (typeof this.content === "string") copy.content = this.content;
    else if (this.content.length > 0) copy.content = this.content.map((child) => child.copyInto(copy));
    return copy;
  }

  private makeTextNode(text: string): readonly XmlNode[] {
    const node = new XmlNode("text", "", text);
    node.parent = this;
    this.content = [node];
    return this.content;
  }

  private adopt(content: readonly (XmlNode | string)[]): XmlNode[] {
    revision++;
    const nodes = content.flatMap((item) => {
      if (typeof item === "string") return item === "" ? [] : new XmlNode("text", "", item);
      return item.kind === "document" ? item.children : item;
    });
    for (const node of nodes) {
      node.remove();
      node.parent = this;
    }
    return nodes;
  }

  private static place(node: XmlNode, index: number): void {
    node.placedAt = revision;
    node.orderInTree = nextOrder++;
    node.indexInParent = index;
    const { attributes, children } = node;
    for (let inner = 0; inner < attributes.length; inner++) XmlNode.place(attributes[inner]!, inner);
    for (let inner = 0; inner < children.length; inner++) XmlNode.place(children[inner]!, inner);
  }
}

export function isXmlNode(value: unknown): value is XmlNode {
  return value instanceof XmlNode;
}

/**
 * Puts detached nodes in the place of each key. `replaceWith` copies the list of siblings, so for many nodes it would take
 * quadratic time.
 */
export function replaceEach(replacements: ReadonlyMap<XmlNode, readonly XmlNode[]>): void {
  const parents = new Set<XmlNode>();
  for (const [node, added] of replacements) {
    const { parent } = node;
    if (node.kind === "attribute") node.remove();
    if (!parent || node.kind === "attribute") continue;
    if (node.kind === "element") node.declarations = node.namespaces;
    for (const one of added) one.parent = parent;
    node.parent = undefined;
    parents.add(parent);
  }
  for (const parent of parents) parent.children = parent.children.flatMap((child) => replacements.get(child) ?? child);
  revision++;
}

export function removeAll(nodes: readonly XmlNode[]): void {
  replaceEach(new Map(nodes.map((node) => [node, NO_NODES])));
}

// For trees that are being built. Unlike `append`, these do not make every other tree work out its order again.

/** Most lists stay short, and a push would make room for sixteen more. */
function withNode(nodes: readonly XmlNode[], node: XmlNode): readonly XmlNode[] {
  if (nodes.length === 0) return [node];
  if (nodes.length === 1) return [nodes[0]!, node];
  if (nodes.length === 2) return [nodes[0]!, nodes[1]!, node];
  (nodes as XmlNode[]).push(node);
  return nodes;
}

export function addChild(parent: XmlNode, child: XmlNode): XmlNode {
  child.parent = parent;
  parent.children = withNode(parent.children, child);
  return child;
}

export function addAttributeNode(element: XmlNode, attribute: XmlNode): void {
  attribute.parent = element;
  element.attributes = withNode(element.attributes, attribute);
}
