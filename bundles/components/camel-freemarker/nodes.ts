// XML in a template: `order.line[0].@sku`, `order.@@markup`, and XPath for any other key.
import { memoize } from "caravanserai/internal";
import { compileXPath, escapeAttribute, escapeText, XmlNode } from "caravanserai/xml";

/** A template's `ns_prefixes`. Names without a prefix are in the namespace of "D". */
export type Prefixes = Readonly<Record<string, string>>;

/** What a query gives when that is not exactly one node. */
export class NodeList {
  readonly nodes: readonly unknown[];

  constructor(nodes: readonly unknown[]) {
    this.nodes = nodes;
  }
}

const NAME = /^(@?)(?:([\p{L}_][\p{L}\p{N}_.-]*):)?([\p{L}_][\p{L}\p{N}_.-]*)$/u;

export const listed = (nodes: readonly unknown[]): unknown => (nodes.length === 1 ? nodes[0] : new NodeList(nodes));

export function childrenOf(node: XmlNode): XmlNode[] {
  return node.children.filter(({ kind }) => kind === "element" || kind === "text");
}

export function textOfNode(node: XmlNode): string {
  if (node.kind === "document" || node.elements.length > 0)
    throw new Error(
      `<${node.qualifiedName || node.kind}> has child elements, so it has no text. Read .@@text or .@@markup`,
    );
  return node.text;
}

const descendantsOf = (node: XmlNode): XmlNode[] => node.elements.flatMap((child) => [child, ...descendantsOf(child)]);

/** FreeMarker writes markup with the template's prefixes, and makes up letters for the other namespaces. */
function markupOf(top: XmlNode, prefixes: Prefixes, isInnerOnly: boolean): string {
  const byUri = new Map<string, string>();
  const letters = "abcdefghijklmnopqrstuvwxyz".split("").filter((letter) => !Object.hasOwn(prefixes, letter));
  function nameOf({ name, namespace, kind }: XmlNode): string {
    if (namespace === "" && (kind === "attribute" || prefixes.D === undefined)) return name;
    if (!byUri.has(namespace)) {
      const known = Object.keys(prefixes).find((prefix) => prefixes[prefix] === namespace);
      byUri.set(namespace, known === "D" ? "" : (known ?? letters.shift() ?? `n${byUri.size}`));
    }
    return byUri.get(namespace) ? `${byUri.get(namespace)}:${name}` : name;
  }
  const attributeOf = (node: XmlNode): string => ` ${nameOf(node)}="${escapeAttribute(node.value)}"`;
  const contentOf = (node: XmlNode): string => childrenOf(node).map(write).join("");
  function write(node: XmlNode): string {
    if (node.kind === "attribute") return attributeOf(node);
    if (node.kind !== "element") return node.kind === "text" ? escapeText(node.value) : contentOf(node);
    const name = nameOf(node);
    const attributes = node.attributes.map(attributeOf).join("");
    const content = contentOf(node);
    const declared = node === top || (node.parent === top.root && top.kind === "document") ? [...byUri] : [];
    const declarations = declared.map(([uri, prefix]) => ` xmlns${prefix && ":"}${prefix}="${escapeAttribute(uri)}"`);
    return `<${name}${declarations.join("")}${attributes}${content === "" ? " />" : `>${content}</${name}>`}`;
  }
  return isInnerOnly ? contentOf(top) : write(top);
}

const TEXTS = new Map<string, (node: XmlNode, prefixes: Prefixes) => string>([
  ["@@text", (node) => node.text],
  ["@@markup", (node, prefixes) => markupOf(node, prefixes, false)],
  ["@@nested_markup", (node, prefixes) => markupOf(node, prefixes, true)],
  ["@@local_name", (node) => node.name],
  ["@@namespace", (node) => node.namespace],
]);
const AXES = new Map<string, (node: XmlNode) => readonly XmlNode[]>([
  ["*", (node) => node.elements],
  ["**", descendantsOf],
  ["@@", (node) => node.attributes],
  ["@*", (node) => node.attributes],
  ["/", (node) => [node.root]],
]);

function named(key: string, prefixes: Prefixes): ((node: XmlNode) => readonly XmlNode[]) | undefined {
  const [, sign, prefix, name] = NAME.exec(key) ?? [];
  if (name === undefined) return undefined;
  const bare = sign ? "" : (prefixes.D ?? "");
  const namespace = prefix === undefined ? bare : { N: "", ...prefixes }[prefix];
  const matches = (node: XmlNode): boolean =>
    node.name === name && (node.namespace === namespace || (namespace === undefined && node.prefix === "xml"));
  if (sign) return (node) => node.attributes.filter(matches);
  return (node) =>
    node.bareText === undefined ? node.children.filter((child) => child.kind === "element" && matches(child)) : [];
}

function selector(key: string, prefixes: Prefixes): (node: XmlNode) => readonly unknown[] {
  const select = AXES.get(key) ?? named(key, prefixes);
  if (select) return select;
  if (key.startsWith("@@")) throw new Error(`${key} is not built. There are ${[...TEXTS.keys()].join(", ")}`);
  const path = compileXPath(key, { namespaces: prefixes });
  return (node) => [path.evaluate(node)].flat();
}

export type Query = (target: XmlNode | NodeList) => unknown;

/** Gives the query for each key. */
export function queriesFor(prefixes: Prefixes): (key: string) => Query {
  return memoize((key): Query => {
    const text = TEXTS.get(key);
    const select = text ? undefined : selector(key, prefixes);
    return (target) => {
      if (target instanceof XmlNode) return text ? text(target, prefixes) : listed(select!(target));
      const nodes = target.nodes as readonly XmlNode[];
      return text ? nodes.map((node) => text(node, prefixes)).join("") : listed(nodes.flatMap((node) => select!(node)));
    };
  });
}
