// Reading and checking the elements of a stylesheet.
import { Problem, type Place } from "caravanserai";
import { didYouMean, type XmlElement } from "caravanserai/internal";
import { XML_NAMESPACE } from "caravanserai/xml";

export const XSL = "http://www.w3.org/1999/XSL/Transform";
export const LATER_VERSIONS = "This is XSLT 1.0. A stylesheet of XSLT 2.0 or 3.0 runs with xslt-saxon:.";

const NAME = String.raw`[\p{L}_][\p{L}\p{N}\p{M}_.·-]*`;
const QUALIFIED_NAME = new RegExp(`^(?:(${NAME}):)?(${NAME})$`, "u");

/** Every element of XSLT 1.0 with its attributes. Those that end in `!` are required. */
const ATTRIBUTES: ReadonlyMap<string, string> = new Map(
  Object.entries({
    stylesheet: "version! id extension-element-prefixes exclude-result-prefixes",
    transform: "version! id extension-element-prefixes exclude-result-prefixes",
    import: "href!",
    include: "href!",
    "strip-space": "elements!",
    "preserve-space": "elements!",
    output: `method version encoding omit-xml-declaration standalone doctype-public doctype-system
      cdata-section-elements indent media-type`,
    key: "name! match! use!",
    "decimal-format": `name decimal-separator grouping-separator infinity minus-sign NaN percent per-mille zero-digit
      digit pattern-separator`,
    "namespace-alias": "stylesheet-prefix! result-prefix!",
    "attribute-set": "name! use-attribute-sets",
    variable: "name! select",
    param: "name! select",
    template: "match name priority mode",
    "apply-templates": "select mode",
    "apply-imports": "",
    "call-template": "name!",
    "with-param": "name! select",
    "for-each": "select!",
    sort: "select lang data-type order case-order",
    if: "test!",
    choose: "",
    when: "test!",
    otherwise: "",
    "value-of": "select! disable-output-escaping",
    text: "disable-output-escaping",
    copy: "use-attribute-sets",
    "copy-of": "select!",
    element: "name! namespace use-attribute-sets",
    attribute: "name! namespace",
    comment: "",
    "processing-instruction": "name!",
    number: "level count from value format lang letter-value grouping-separator grouping-size",
    message: "terminate",
    fallback: "",
  }),
);

export const wordsOf = (text: string | undefined): string[] => text?.split(/[ \t\r\n]+/).filter(Boolean) ?? [];
export const isBlank = (text: string): boolean => !/[^ \t\r\n]/.test(text);
export const isXsl = (element: XmlElement, name: string): boolean => element.namespace === XSL && element.name === name;
export const isKnown = (element: XmlElement): boolean => element.namespace === XSL && ATTRIBUTES.has(element.name);

/** A mistake in the stylesheet. */
export function invalid({ at }: { readonly at?: Place }, message: string, hint?: string): Problem {
  return new Problem("XSLT_INVALID", { at, message, hint });
}

/** A transformation that cannot go on. */
export function failed(at: Place | undefined, message: string, hint?: string): Problem {
  const problem = new Problem("XSLT_FAILED", { at, message, hint });
  return Object.assign(problem, { javaClass: "javax.xml.transform.TransformerException" });
}

export function attributeOf(element: XmlElement, name: string, namespace = ""): string | undefined {
  if (namespace === "") return element.attributes.get(name)?.value;
  return [...element.attributes.values()].find((one) => one.name === name && one.namespace === namespace)?.value;
}

export function unknownElement(element: XmlElement): Problem {
  const hint = didYouMean(element.name, ATTRIBUTES.keys()) ?? LATER_VERSIONS;
  return invalid(element, `XSLT 1.0 has no element xsl:${element.name}.`, hint);
}

/** The standard lets a later version's attributes pass unread. They change the result, so they are refused. */
export function checkAttributes(element: XmlElement): void {
  const described = wordsOf(ATTRIBUTES.get(element.name));
  const names = described.map((name) => name.replace("!", ""));
  for (const { name, namespace } of element.attributes.values()) {
    if (namespace === "" && !names.includes(name))
      throw invalid(
        element,
        `xsl:${element.name} has no attribute "${name}".`,
        didYouMean(name, names) ?? LATER_VERSIONS,
      );
  }
  const missing = names.find((name) => described.includes(`${name}!`) && !element.attributes.has(name));
  if (missing) throw invalid(element, `xsl:${element.name} needs the attribute "${missing}".`);
}

export function oneOf<const T extends string>(element: XmlElement, name: string, choices: readonly T[]): T | undefined {
  const value = attributeOf(element, name)?.trim();
  if (value === undefined || choices.includes(value as T)) return value as T | undefined;
  throw invalid(element, `"${name}" of xsl:${element.name} is ${choices.join(" or ")}, not "${value}".`);
}

export const isYes = (element: XmlElement, name: string): boolean => oneOf(element, name, ["yes", "no"]) === "yes";

export function splitName(written: string): { prefix: string; local: string } | undefined {
  const [, prefix = "", local] = QUALIFIED_NAME.exec(written.trim()) ?? [];
  return local === undefined ? undefined : { prefix, local };
}

export function namespaceOf(element: XmlElement, prefix: string): string {
  if (prefix === "xml") return XML_NAMESPACE;
  if (Object.hasOwn(element.namespaces, prefix)) return element.namespaces[prefix]!;
  if (prefix === "") return "";
  throw invalid(element, `The prefix "${prefix}" is not declared.`, `Add xmlns:${prefix}="…".`);
}

/** One text for a name and its namespace, by which templates, modes, keys and variables are found. */
export const expanded = (namespace: string, local: string): string =>
  namespace === "" ? local : `{${namespace}}${local}`;

export function expandedName(element: XmlElement, written: string): string {
  const name = splitName(written);
  if (!name) throw invalid(element, `"${written}" is not a name.`);
  return expanded(name.prefix === "" ? "" : namespaceOf(element, name.prefix), name.local);
}

/** The expanded name in an attribute; empty when that is absent. */
export function nameIn(element: XmlElement, attribute: string): string {
  const written = attributeOf(element, attribute);
  return written === undefined ? "" : expandedName(element, written);
}

/** The text and elements in an element. Text that only a comment parted is one. */
export function contentOf(element: XmlElement): (string | XmlElement)[] {
  const content: (string | XmlElement)[] = [];
  for (const item of element.content) {
    const last = content.at(-1);
    if (typeof item === "string" && typeof last === "string") content[content.length - 1] = last + item;
    else if (typeof item === "string" || "children" in item) content.push(item);
  }
  return content;
}

/** For an element that holds only the named ones of XSLT, and no text. */
export function checkChildren(element: XmlElement, ...names: string[]): void {
  if (!isBlank(element.text)) throw invalid(element, `xsl:${element.name} cannot hold text.`);
  for (const child of element.children) {
    if (!names.some((name) => isXsl(child, name)))
      throw invalid(child, `xsl:${element.name} cannot hold "${child.name}".`);
    checkAttributes(child);
  }
}
