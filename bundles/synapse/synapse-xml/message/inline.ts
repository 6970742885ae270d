import type { XmlElement } from "caravanserai/internal";
import { XmlNode } from "caravanserai/xml";
import { takeWhole, textIn } from "../read/elements.ts";

function copy(element: XmlElement, outer: Readonly<Record<string, string>>): XmlNode {
  const node = new XmlNode("element", element.name, "", element.namespace, element.prefix);
  // A prefix that only values use, as in type="xs:string", must come along too.
  const values = [element.text, ...[...element.attributes.values()].map(({ value }) => value)].join(" ");
  const needed = Object.entries(element.namespaces).filter(
    ([prefix, uri]) => outer[prefix] !== uri || (prefix !== "" && values.includes(`${prefix}:`)),
  );
  node.declarations = Object.fromEntries(needed);
  for (const [qualifiedName, { value, namespace }] of element.attributes)
    node.setAttribute(qualifiedName, value, namespace);
  const content = element.content.map((item) => {
    if (typeof item === "string") return item;
    return "target" in item ? new XmlNode("instruction", item.target, item.body) : copy(item, element.namespaces);
  });
  return node.append(...content);
}

/** The XML that stands inside an element of the configuration, as message content. */
export function inlineXml(holder: XmlElement): XmlNode[] {
  return holder.children.map((child) => copy(takeWhole(child), holder.namespaces));
}

/** Its first child element, or else its text. */
export function inlineValue(holder: XmlElement): XmlNode | string {
  const text = textIn(holder);
  return holder.children[0] ? copy(takeWhole(holder.children[0]), holder.namespaces) : text;
}
