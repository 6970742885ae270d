import { XML_NAMESPACE, XmlNode } from "../node.ts";

/** Returns true to end the walk. */
export type Visit = (node: XmlNode) => boolean;
type Walk = (from: XmlNode, visit: Visit) => boolean;

const hasSiblings = (node: XmlNode): boolean =>
  node.parent !== undefined && node.kind !== "attribute" && node.kind !== "namespace";

const descendant: Walk = (from, visit) => {
  for (const child of from.children)
    if (visit(child) || (child.children.length > 0 && descendant(child, visit))) return true;
  return false;
};
/** Meets every element that `descendant` meets, and makes no nodes for bare texts. */
export const descendantElements: Walk = (from, visit) => {
  if (from.bareText !== undefined) return false;
  for (const child of from.children) if (visit(child) || descendantElements(child, visit)) return true;
  return false;
};
const descendantOrSelf: Walk = (from, visit) => visit(from) || descendant(from, visit);
const backwardsToSelf: Walk = (from, visit) =>
  from.children.findLast((child) => backwardsToSelf(child, visit)) !== undefined || visit(from);
const ancestorOrSelf: Walk = (from, visit) => visit(from) || ancestor(from, visit);
const ancestor: Walk = (from, visit) => from.parent !== undefined && ancestorOrSelf(from.parent, visit);

function siblings(direction: 1 | -1): Walk {
  return (from, visit) => {
    if (!hasSiblings(from)) return false;
    const all = from.parent!.children;
    for (let index = from.index + direction; index >= 0 && index < all.length; index += direction)
      if (visit(all[index]!)) return true;
    return false;
  };
}

const followingSibling = siblings(1);
const precedingSibling = siblings(-1);

const namespace: Walk = (from, visit) => {
  if (from.kind !== "element") return false;
  for (const [prefix, uri] of Object.entries({ xml: XML_NAMESPACE, ...from.namespaces })) {
    const node = new XmlNode("namespace", prefix, uri);
    node.parent = from;
    if (uri !== "" && visit(node)) return true;
  }
  return false;
};

/** Each walks in the order in which a predicate counts positions. */
export const AXES = {
  child: (from, visit) => from.children.some(visit),
  attribute: (from, visit) => from.attributes.some(visit),
  self: (from, visit) => visit(from),
  parent: (from, visit) => from.parent !== undefined && visit(from.parent),
  descendant,
  "descendant-or-self": descendantOrSelf,
  ancestor,
  "ancestor-or-self": ancestorOrSelf,
  "following-sibling": followingSibling,
  "preceding-sibling": precedingSibling,
  following: (from, visit) =>
    (from.parent !== undefined && !hasSiblings(from) && descendant(from.parent, visit)) ||
    ancestorOrSelf(from, (level) => followingSibling(level, (sibling) => descendantOrSelf(sibling, visit))),
  preceding: (from, visit) =>
    ancestorOrSelf(from, (level) => precedingSibling(level, (sibling) => backwardsToSelf(sibling, visit))),
  namespace,
} satisfies Record<string, Walk>;

export type Axis = keyof typeof AXES;

export const REVERSE_AXES: ReadonlySet<Axis> = new Set([
  "ancestor",
  "ancestor-or-self",
  "preceding",
  "preceding-sibling",
]);
