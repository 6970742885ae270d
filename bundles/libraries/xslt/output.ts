// xsl:output: what it asks for.
import type { XmlNode } from "caravanserai/xml";
import { attributeOf, expanded, invalid, isBlank, namespaceOf, oneOf, splitName, wordsOf } from "./elements.ts";
import type { Declaration } from "./modules.ts";

export type Method = "xml" | "html" | "text";

export interface Output {
  method?: Method;
  version?: string;
  encoding?: string;
  omitDeclaration?: string;
  standalone?: string;
  publicId?: string;
  systemId?: string;
  indent?: string;
  indentAmount?: string;
  mediaType?: string;
  /** Expanded names. */
  readonly cdataElements: Set<string>;
}

const YES_OR_NO = ["yes", "no"];

export function readOutput(declarations: readonly Declaration[]): Output {
  const output: Output = { cdataElements: new Set() };
  for (const { element } of declarations.filter((one) => one.element.name === "output")) {
    const given = {
      method: oneOf(element, "method", ["xml", "html", "text"]),
      version: attributeOf(element, "version"),
      encoding: attributeOf(element, "encoding"),
      omitDeclaration: oneOf(element, "omit-xml-declaration", YES_OR_NO),
      standalone: oneOf(element, "standalone", YES_OR_NO),
      publicId: attributeOf(element, "doctype-public"),
      systemId: attributeOf(element, "doctype-system"),
      indent: oneOf(element, "indent", YES_OR_NO),
      // Xalan's, which has had several namespaces.
      indentAmount: [...element.attributes.values()].find(({ name }) => name === "indent-amount")?.value,
      mediaType: attributeOf(element, "media-type"),
    };
    Object.assign(output, Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)));
    for (const written of wordsOf(attributeOf(element, "cdata-section-elements"))) {
      const name = splitName(written);
      if (!name) throw invalid(element, `"${written}" is not a name.`);
      output.cdataElements.add(expanded(namespaceOf(element, name.prefix), name.local));
    }
  }
  return output;
}

/** Where the stylesheet names none, a result that starts with `<html>` is HTML. */
export function methodOf({ method }: Output, result: XmlNode): Method {
  if (method) return method;
  const first = result.children.find(({ kind, value }) => kind === "element" || (kind === "text" && !isBlank(value)));
  return first?.kind === "element" && first.namespace === "" && first.name.toLowerCase() === "html" ? "html" : "xml";
}
