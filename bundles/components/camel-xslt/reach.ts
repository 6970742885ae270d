// SaxonJS opens any address that it is given, and has no setting against that. So a stylesheet may name only fixed
// files of its own bundle or folder, which is checked before Saxon sees it.
import { Problem } from "caravanserai";
import { messageOf, parseXml, type Resolver, type Source, type XmlElement } from "caravanserai/internal";
import { withoutEntities } from "caravanserai/xslt";

const XSL = "http://www.w3.org/1999/XSL/Transform";
const CLOSED_ELEMENTS = [
  "result-document",
  "evaluate",
  "source-document",
  "merge-source",
  "use-package",
  "import-schema",
];
const CLOSED_NAMESPACES = /^http:\/\/saxonica\.com\/ns\/(?:interactiveXSLT|globalJS)/;
const OPENERS = "document|doc|doc-available|unparsed-text(?:-lines|-available)?|json-doc";
const CLOSED_FUNCTIONS = "collection|uri-collection|transform|load-xquery-module|function-lookup";
/** A call, or a function as a value. `=>` would put another argument before the file's name. */
const CALL = new RegExp(
  String.raw`(=>\s*)?(?<![\w$@.-])(?:[\w.-]+:)?(?:(${OPENERS})|${CLOSED_FUNCTIONS})\s*(?:#\d|\(\s*(?:(["'])([^"']*)\3\s*(\)|,\s*["']))?)`,
  "g",
);
const HINT = "Name a file of the bundle in quotes, as in doc('codes.xml'), or pass the data as a parameter.";

export interface Reach {
  /** The stylesheet's own files, the principal one first. */
  readonly modules: readonly Source[];
  /** The names of its top-level parameters. */
  readonly parameters: readonly string[];
}

export function checkReach(principal: Source, resolve: Resolver): Reach {
  const modules = new Map<string, Source>();
  const parameters = new Set<string>();

  function refuse({ at }: XmlElement, message: string): never {
    throw new Problem("XSLT_INVALID", { at, message, hint: HINT });
  }

  function open(element: XmlElement, href: string): Source {
    if (href.startsWith("classpath:")) refuse(element, `Saxon needs "${href}" as a path from the stylesheet.`);
    try {
      return resolve(href, element.at.file);
    } catch (error) {
      return refuse(element, `"${href}" cannot be read: ${messageOf(error)}.`);
    }
  }

  function checkCalls(element: XmlElement, text: string): void {
    for (const [call, arrow, opener, , href, next] of text.matchAll(CALL)) {
      const isFixed = href !== undefined && !arrow && (next === ")" || opener?.startsWith("unparsed"));
      if (opener === undefined || !isFixed) refuse(element, `"${call.trim()}" could open any file or address.`);
      if (href !== "") open(element, href);
    }
  }

  function checkElement(element: XmlElement): void {
    const { name, namespace, attributes } = element;
    const isXsl = namespace === XSL;
    if (isXsl && CLOSED_ELEMENTS.includes(name)) refuse(element, `xsl:${name} is not supported.`);
    if (attributes.has("xml:base") || attributes.has("_href") || attributes.has("parameter-document"))
      refuse(element, "xml:base, _href and parameter-document could lead to any file or address.");
    if (Object.values(element.namespaces).some((uri) => CLOSED_NAMESPACES.test(uri)))
      refuse(element, "Saxon's extensions for browsers and JavaScript are not supported.");
    const expressionsIn = (text: string): string => text.match(/\{[^]*\}/)?.[0] ?? "";
    for (const { value } of attributes.values()) checkCalls(element, isXsl ? value : expressionsIn(value));
    checkCalls(element, expressionsIn(element.text));
    if (isXsl && (name === "import" || name === "include"))
      checkModule(open(element, attributes.get("href")?.value ?? ""));
    element.children.forEach(checkElement);
  }

  function checkModule(source: Source): void {
    if (modules.has(source.file)) return;
    modules.set(source.file, source);
    const root = parseXml(withoutEntities(source.text), source.file);
    for (const { name, attributes } of root.children)
      if (name === "param") parameters.add(attributes.get("name")?.value ?? "");
    checkElement(root);
  }

  checkModule(principal);
  return { modules: [...modules.values()], parameters: [...parameters].filter((name) => /^[^:{]+$/.test(name)) };
}
