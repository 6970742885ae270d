// Builds the result tree.
import { addAttributeNode, addChild, XML_NAMESPACE, XmlNode } from "caravanserai/xml";

/** The name of a text node that is written as it is, for `disable-output-escaping`. */
export const UNESCAPED = "unescaped";

export function addText(parent: XmlNode, text: string, name = ""): void {
  if (text === "") return;
  const { bareText } = parent;
  if (name === "" && parent.kind === "element" && (bareText !== undefined || parent.children.length === 0)) {
    parent.bareText = (bareText ?? "") + text;
    return;
  }
  const last = parent.children.length === 0 ? undefined : parent.children[parent.children.length - 1];
  if (last?.kind === "text" && last.name === name) last.value += text;
  else addChild(parent, new XmlNode("text", name, text));
}

export function addElement(parent: XmlNode, name: string, namespace: string, prefix: string): XmlNode {
  return addChild(parent, new XmlNode("element", name, "", namespace, prefix));
}

/** What a prefix stands for on the element itself. */
function boundOn(element: XmlNode, prefix: string): string | undefined {
  if (element.prefix === prefix) return element.namespace;
  return element.declarations?.[prefix] ?? element.attributes.find((one) => one.prefix === prefix)?.namespace;
}

function attributePrefix(element: XmlNode, namespace: string, wanted: string): string {
  if (namespace === "") return "";
  if (namespace === XML_NAMESPACE) return "xml";
  const serves = (prefix: string): boolean =>
    !["", "xml", "xmlns"].includes(prefix) && (boundOn(element, prefix) ?? namespace) === namespace;
  if (serves(wanted)) return wanted;
  const declared = Object.entries(element.namespaces).find(([prefix, uri]) => uri === namespace && serves(prefix));
  if (declared) return declared[0];
  let count = 0;
  while (!serves(`ns${count}`)) count++;
  return `ns${count}`;
}

/** False when it comes too late, or where no element is open. */
export function addAttribute(element: XmlNode, name: string, value: string, namespace = "", prefix = ""): boolean {
  if (element.kind !== "element" || element.children.length > 0) return false;
  for (const earlier of element.attributes) {
    if (earlier.name !== name || earlier.namespace !== namespace) continue;
    earlier.value = value;
    return true;
  }
  addAttributeNode(
    element,
    new XmlNode("attribute", name, value, namespace, attributePrefix(element, namespace, prefix)),
  );
  return true;
}

function addNamespace(element: XmlNode, { name: prefix, value: namespace }: XmlNode): boolean {
  if (element.kind !== "element" || element.children.length > 0) return false;
  if (prefix !== "xml" && boundOn(element, prefix) === undefined)
    element.declarations = { ...element.declarations, [prefix]: namespace };
  return true;
}

/** Cheaper than `namespaces` where one element declares them all, as most roots do. */
function prefixesInScope(element: XmlNode): XmlNode["declarations"] {
  let found: XmlNode["declarations"];
  for (let level: XmlNode | undefined = element; level; level = level.parent) {
    if (level.declarations) found = found ? { ...level.declarations, ...found } : level.declarations;
  }
  return found;
}

/** An element with its namespaces, and without attributes or content. */
export function copyElement(parent: XmlNode, element: XmlNode): XmlNode {
  const copy = addElement(parent, element.name, element.namespace, element.prefix);
  copy.declarations = prefixesInScope(element);
  return copy;
}

function copyContent(copy: XmlNode, original: XmlNode): void {
  for (const attribute of original.attributes) copyNode(copy, attribute);
  if (original.bareText !== undefined) return addText(copy, original.bareText);
  for (const child of original.children) {
    if (child.kind !== "element") {
      copyNode(copy, child);
      continue;
    }
    const inner = addElement(copy, child.name, child.namespace, child.prefix);
    inner.declarations = child.declarations;
    copyContent(inner, child);
  }
}

/** A deep copy. False for an attribute or a namespace that has no element to go on. */
export function copyNode(parent: XmlNode, node: XmlNode): boolean {
  if (node.kind === "attribute") return addAttribute(parent, node.name, node.value, node.namespace, node.prefix);
  if (node.kind === "namespace") return addNamespace(parent, node);
  if (node.kind === "text") addText(parent, node.value, node.name);
  else if (node.kind === "element") copyContent(copyElement(parent, node), node);
  else if (node.kind === "document") for (const child of node.children) copyNode(parent, child);
  else addChild(parent, new XmlNode(node.kind, node.name, node.value));
  return true;
}
