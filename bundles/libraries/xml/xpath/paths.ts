import { interned } from "../names.ts";
import type { XmlNode } from "../node.ts";
import { AXES, descendantElements, REVERSE_AXES, type Axis } from "./axes.ts";
import { CORE_FUNCTIONS } from "./functions.ts";
import type { NodeTest, Step, Syntax } from "./syntax.ts";
import { asBoolean, inDocumentOrder, type XPathValue } from "./values.ts";

export type Evaluate<C> = (node: XmlNode, position: number, size: number, context: C) => XPathValue;
export type Select<C> = (nodes: readonly XmlNode[], context: C) => readonly XmlNode[];

export interface Compiler<C> {
  compile(syntax: Syntax): Evaluate<C>;
  namespaceOf(prefix: string): string;
}

function readsPosition(syntax: Syntax): boolean {
  if (syntax.type === "binary") return readsPosition(syntax.left) || readsPosition(syntax.right);
  if (syntax.type === "call")
    return syntax.name.local === "position" || syntax.name.local === "last" || syntax.args.some(readsPosition);
  if (syntax.type === "filter") return readsPosition(syntax.of);
  return syntax.type === "path" && typeof syntax.from === "object" && readsPosition(syntax.from);
}

/** Whether a predicate can tell one position from another: it reads it, or may give a number. */
export function isPositional(predicate: Syntax): boolean {
  if (readsPosition(predicate) || predicate.type === "variable") return true;
  if (predicate.type === "literal") return typeof predicate.value === "number";
  if (predicate.type === "call")
    return predicate.name.prefix !== "" || (CORE_FUNCTIONS.get(predicate.name.local)?.returns ?? "number") === "number";
  return predicate.type === "binary" && ["+", "-", "*", "div", "mod"].includes(predicate.operator);
}

/** `//x` is one walk over the descendants, unless a predicate counts the children of each. */
function fuseDescendants(steps: readonly Step[]): Step[] {
  const fused: Step[] = [];
  for (const step of steps) {
    const before = fused.at(-1);
    const followsSlashes =
      before?.axis === "descendant-or-self" && before.test.type === "node" && before.predicates.length === 0;
    if (followsSlashes && step.axis === "child" && !step.predicates.some(isPositional))
      fused[fused.length - 1] = { ...step, axis: "descendant" };
    else fused.push(step);
  }
  return fused;
}

export function compileNodeTest(
  test: NodeTest,
  axis: Axis,
  compiler: Pick<Compiler<unknown>, "namespaceOf">,
): (node: XmlNode) => boolean {
  if (test.type === "node") return () => true;
  if (test.type !== "name")
    return (node) => node.kind === test.type && (test.target === undefined || node.name === test.target);
  const kind = axis === "attribute" || axis === "namespace" ? axis : "element";
  const { prefix } = test;
  const local = interned(test.local);
  const namespace = prefix === "" ? "" : compiler.namespaceOf(prefix);
  if (local !== "*") return (node) => node.name === local && node.kind === kind && node.namespace === namespace;
  return prefix === "" ? (node) => node.kind === kind : (node) => node.kind === kind && node.namespace === namespace;
}

export function compilePredicates<C>(predicates: readonly Syntax[], compiler: Compiler<C>): Select<C> {
  const compiled = predicates.map((predicate) => compiler.compile(predicate));
  return (nodes, context) => {
    for (const evaluate of compiled) {
      nodes = nodes.filter((node, index, all) => {
        const value = evaluate(node, index + 1, all.length, context);
        return typeof value === "number" ? value === index + 1 : asBoolean(value);
      });
    }
    return nodes;
  };
}

function compileStep<C>({ axis, test, predicates }: Step, compiler: Compiler<C>): Select<C> {
  const matches = compileNodeTest(test, axis, compiler);
  const walk = axis === "descendant" && test.type === "name" ? descendantElements : AXES[axis];
  const reverse = REVERSE_AXES.has(axis);
  const filter = predicates.length > 0 ? compilePredicates(predicates, compiler) : undefined;
  // following-sibling::x[1] must not walk the whole axis.
  const enough =
    predicates[0]?.type === "literal" && typeof predicates[0].value === "number" ? predicates[0].value : Infinity;
  return (nodes, context) => {
    const selected: XmlNode[] = [];
    for (const from of nodes) {
      const found = filter || reverse ? [] : selected;
      walk(from, (node) => {
        if (!matches(node)) return false;
        found.push(node);
        return found.length >= enough;
      });
      if (found === selected) continue;
      const kept = filter ? filter(found, context) : found;
      for (const node of reverse ? kept.toReversed() : kept) selected.push(node);
    }
    return selected;
  };
}

/** A path of plain names from one node, such as `a/b/@c`, which most paths are. Undefined for any other. */
export function compileNamePath<C>(
  steps: readonly Step[],
  compiler: Compiler<C>,
): ((node: XmlNode) => readonly XmlNode[]) | undefined {
  const isPlain = ({ axis, predicates }: Step): boolean =>
    (axis === "child" || axis === "attribute") && predicates.length === 0;
  if (steps.length === 0 || !steps.every(isPlain)) return undefined;
  const tests = steps.map(({ test, axis }) => ({
    matches: compileNodeTest(test, axis, compiler),
    isAttribute: axis === "attribute",
  }));
  // Most give one node, and a list that is made with its first item has no room to spare.
  function collect(from: XmlNode, level: number, earlier: XmlNode[] | undefined): XmlNode[] | undefined {
    const { matches, isAttribute } = tests[level]!;
    const candidates = isAttribute ? from.attributes : from.children;
    let found = earlier;
    for (let index = 0; index < candidates.length; index++) {
      const node = candidates[index]!;
      if (!matches(node)) continue;
      if (level + 1 < tests.length) found = collect(node, level + 1, found);
      else if (found) found.push(node);
      else found = [node];
    }
    return found;
  }
  return (node) => collect(node, 0, undefined) ?? [];
}

/** `single` says that the steps start from one node. */
export function compileSteps<C>(steps: readonly Step[], single: boolean, compiler: Compiler<C>): Select<C> {
  // Steps downwards from nodes of which none holds another keep document order, so most paths never sort.
  let unnested = single;
  const compiled = fuseDescendants(steps).map((step) => {
    const downwards = step.axis === "child" || step.axis.startsWith("descendant");
    const ordered = step.axis === "attribute" || step.axis === "self" || (downwards && unnested);
    unnested &&= step.axis === "child" || step.axis === "attribute" || step.axis === "self";
    return { select: compileStep(step, compiler), ordered };
  });
  return (nodes, context) => {
    for (const { select, ordered } of compiled) {
      const sorted = ordered || nodes.length < 2;
      nodes = select(nodes, context);
      if (!sorted) nodes = inDocumentOrder(nodes);
    }
    return nodes;
  };
}
