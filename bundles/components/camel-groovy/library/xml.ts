// XmlSlurper, for reading.
import { javaError, malformed, toText } from "caravanserai/values";
import { parseDocument, type XmlNode } from "caravanserai/xml";
import { JavaObject, Named, type Closure } from "../runtime/kinds.ts";
import { mapOf } from "../runtime/maps.ts";
import { textOf } from "../runtime/values.ts";
import { passes } from "./collections.ts";
import { methods } from "./signatures.ts";
import { TEXT_CONVERSIONS } from "./strings.ts";

/** Text that is only white space is dropped. */
function contentOf(node: XmlNode): string {
  if (node.kind !== "element") return node.kind === "attribute" ? node.value : "";
  const unlessBlank = (text: string): string => (/[^\0- ]/.test(text) ? text : "");
  if (node.bareText !== undefined) return unlessBlank(node.bareText);
  return node.children.map((child) => (child.kind === "text" ? unlessBlank(child.value) : contentOf(child))).join("");
}

const withDescendants = (node: XmlNode): XmlNode[] => [node, ...node.elements.flatMap(withDescendants)];

/** Some elements, or some attributes. */
class Path extends JavaObject {
  readonly kind = "GPathResult";
  readonly nodes: readonly XmlNode[];
  readonly name: string;

  constructor(nodes: readonly XmlNode[], name = nodes[0]?.name ?? "") {
    super();
    this.nodes = nodes;
    this.name = name;
  }

  get descendants(): Path[] {
    return new Path(this.nodes.flatMap(withDescendants)).items();
  }

  /** An element is found by its name without a prefix, in any namespace, and an attribute as it is written. */
  override property(name: string): unknown {
    if (name === "**") return this.descendants;
    if (name === "..")
      return new Path([...new Set(this.nodes.map((node) => (node.parent?.parent ? node.parent : node)))]);
    const wanted = name.replace("@", "");
    const candidates = this.nodes.flatMap((node) => (name.startsWith("@") ? node.attributes : node.elements));
    const isWanted = (node: XmlNode): boolean =>
      wanted === "*" || (node.kind === "attribute" ? node.qualifiedName : node.name) === wanted;
    return new Path(candidates.filter(isWanted), wanted);
  }

  override items(): Path[] {
    return this.nodes.map((node) => new Path([node]));
  }

  /** As in Groovy, a path is true even if it leads nowhere. Only a search that has found nothing is false. */
  override isTrue(): boolean {
    return this !== NOTHING;
  }

  override equals(other: unknown): boolean {
    return other !== null && this.toString() === textOf(other);
  }

  override outward(): string {
    return this.toString();
  }

  override toString(): string {
    return this.nodes.map(contentOf).join("");
  }
}

const NOTHING = new Path([]);

function parse(content: unknown): Path {
  if (content === null) throw javaError("NullPointerException", "There is no text to parse.");
  try {
    return new Path(parseDocument(toText(content), "body").elements);
  } catch (error) {
    throw malformed(error, "org.xml.sax.SAXParseException");
  }
}

function attributesOf({ nodes }: Path): object {
  const keyOf = ({ name, namespace }: XmlNode): string => (namespace === "" ? name : `{${namespace}}${name}`);
  return mapOf((nodes[0]?.attributes ?? []).map((node) => ({ key: keyOf(node), value: node.value })));
}

const pathOf = (items: readonly Path[], name: string): Path =>
  new Path(
    items.flatMap(({ nodes }) => nodes),
    name,
  );

/** An element without text gives null, where a string would fail. */
const conversions = Object.entries(TEXT_CONVERSIONS).map(([signature, convert]) => [
  signature.replace(/ .*/, ""),
  (path: Path) => (String(path) === "" && !signature.includes("Boolean") ? null : convert(String(path))),
]);

export const XML_TABLES = [
  methods("static XmlSlurper", { "new() XmlSlurper": () => new Named("XmlSlurper", "XmlSlurper") }),
  methods("XmlSlurper", {
    "parseText(String|Null) GPathResult": (_, content: unknown) => parse(content),
    "parse(byte[]) GPathResult": (_, content: unknown) => parse(content),
  }),
  methods<Path>("GPathResult", {
    ...(Object.fromEntries(conversions) as Record<string, (path: Path) => unknown>),
    "text() String": (path) => path.toString(),
    "name() String": ({ name }) => name,
    "size() Integer": ({ nodes }) => nodes.length,
    "isEmpty() Boolean": ({ nodes }) => nodes.length === 0,
    "children() GPathResult": (path) => path.property("*"),
    "parent() GPathResult": (path) => path.property(".."),
    "depthFirst() List": (path) => path.descendants,
    "list() List": (path) => path.items(),
    "attributes() Map": attributesOf,
    "namespaceURI() String": ({ nodes }) => nodes[0]?.namespace ?? "",
    "getAt(int) GPathResult": ({ nodes }, index: number) => (nodes.at(index) ? new Path([nodes.at(index)!]) : NOTHING),
    "find(Closure) GPathResult": (path, test: Closure) => path.items().find(passes(test)) ?? NOTHING,
    "findAll(Closure) GPathResult": (path, test: Closure) => pathOf(path.items().filter(passes(test)), path.name),
  }),
];
