import type { XmlElement } from "caravanserai/internal";
import { XmlNode } from "caravanserai/xml";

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
  return node.append(
    ...element.content.map((item) => (typeof item === "string" ? item : copy(item, element.namespaces))),
  );
}

/** The XML that stands inside an element of the configuration, as message content. */
export function inlineXml(holder: XmlElement): XmlNode[] {
  return holder.children.map((child) => copy(child, holder.namespaces));
}

/** Its one child element, or else its text. */
export function inlineValue(holder: XmlElement): XmlNode | string {
  return inlineXml(holder)[0] ?? holder.text.trim();
}
