// The names that JAXB gives to what a schema declares, which are those that routes were written against.
import type { XmlNode } from "caravanserai/xml";
import type { QName } from "./model.ts";

const WORD = /\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{Lm}\p{M}]+|\p{N}+/gu;

function capitalized(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

/** `purchase-order` is the class `PurchaseOrder`. */
export function classNameOf(xmlName: string): string {
  return (xmlName.match(WORD) ?? [xmlName]).map(capitalized).join("");
}

/** `first-name` is the key `firstName`, `OrderID` is `orderID`, and `URL` is `url`. */
export function keyOf(xmlName: string): string {
  const [first = xmlName, ...rest] = xmlName.match(WORD) ?? [];
  return first.toLowerCase() + rest.map(capitalized).join("");
}

/** `http://www.acme.com/go/orders.xsd` is the package `com.acme.go.orders`. */
export function packageOf(namespace: string): string {
  if (namespace === "") return "generated";
  const [host = "", ...path] = namespace
    .replace(/^(https?|urn):/i, "")
    .split(/[/:]/)
    .filter(Boolean);
  if (path.length > 0) path.push(path.pop()!.replace(/\.(\w{2,3}|html|wsdl)$/i, ""));
  const domain = host.split(/^urn:/i.test(namespace) ? /[.-]/ : ".").filter((part) => part !== "www");
  return [...domain.toReversed(), ...path]
    .map((part) => part.toLowerCase().replaceAll(/\W/g, "_").replace(/^\d/, "_$&"))
    .join(".");
}

/** JAX-WS gives the classes of the package `com.acme` the namespace `http://acme.com/`. */
export function namespaceOfClass(className: string): string {
  const parts = className.split(".").slice(0, -1);
  return `http://${parts.length > 0 ? parts.toReversed().join(".") : "unknown.namespace"}/`;
}

/** What a prefixed name in an attribute or a text of this element means. */
export function resolveName(written: string, element: XmlNode): QName {
  const text = written.trim();
  const colon = text.indexOf(":");
  const prefix = text.slice(0, Math.max(colon, 0));
  const { namespaces } = element;
  if (prefix === "xml") return { name: text.slice(colon + 1), namespace: "http://www.w3.org/XML/1998/namespace" };
  return { name: text.slice(colon + 1), namespace: Object.hasOwn(namespaces, prefix) ? namespaces[prefix]! : "" };
}

/** Reads `{namespace}name`. A bare name has no namespace. */
export function parseExpandedName(written: string): QName {
  const [, namespace = "", name = ""] = /^\s*(?:\{([^}]*)\})?(.*?)\s*$/s.exec(written)!;
  return { name, namespace };
}
