// A WSDL's schemas know each other by namespace alone, and several may share one. A validator wants one file for each.
import { escapeAttribute } from "caravanserai/xml";
import { childrenIn, schemaPartsOf, type Documents } from "./documents.ts";
import { XSD } from "./model.ts";

const XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace";
const XMLMIME = "http://www.w3.org/2005/05/xmlmime";
/** What schemas use of the two standard ones that are never fetched. */
const STANDARD = new Map([
  [XML_NAMESPACE, '<attribute name="lang"/><attribute name="space"/><attribute name="base"/><attribute name="id"/>'],
  [
    XMLMIME,
    `<attribute name="contentType"/><complexType name="base64Binary"><simpleContent><extension base="base64Binary">
    <anyAttribute processContents="lax"/></extension></simpleContent></complexType>`,
  ],
]);

function schemaText(namespace: string, content: string): string {
  const target = namespace === "" ? "" : ` targetNamespace="${escapeAttribute(namespace)}"`;
  return `<schema xmlns="${XSD}"${target}>${content}</schema>`;
}

/** One schema that takes in all of these documents' schemas, and the files that it names. */
export function schemaSetOf(documents: Documents): { text: string; others: Record<string, Uint8Array> } {
  const parts = schemaPartsOf(documents);
  const namespaces = [...new Set([...parts.map(({ namespace }) => namespace), ...STANDARD.keys()])];
  const fileOf = (namespace: string): string => `namespace-${namespaces.indexOf(namespace)}.xsd`;
  const others: Record<string, Uint8Array> = {};
  for (const [index, { node, namespace: own }] of parts.entries()) {
    const copy = node.clone();
    for (const include of childrenIn(copy, XSD, "include")) include.remove();
    for (const link of childrenIn(copy, XSD, "import")) {
      const namespace = link.attribute("namespace") ?? "";
      if (namespaces.includes(namespace) && namespace !== own) link.setAttribute("schemaLocation", fileOf(namespace));
      else link.remove();
    }
    others[`part-${index}.xsd`] = Buffer.from(copy.toString());
  }
  let imports = "";
  for (const namespace of namespaces) {
    const includes = parts.flatMap((part, index) =>
      part.namespace === namespace ? `<include schemaLocation="part-${index}.xsd"/>` : [],
    );
    others[fileOf(namespace)] = Buffer.from(schemaText(namespace, includes.join("") || STANDARD.get(namespace)!));
    const named = namespace === "" ? "" : ` namespace="${escapeAttribute(namespace)}"`;
    imports += `<import${named} schemaLocation="${fileOf(namespace)}"/>`;
  }
  return { text: schemaText("urn:caravanserai:all-schemas", imports), others };
}
