// Patterns, which are matched from their last step upwards.
import { messageOf } from "caravanserai/internal";
import {
  asBoolean,
  asNodes,
  compileNodeTest,
  interned,
  isPositional,
  parseXPath,
  type XmlNode,
  type XPathStep,
  type XPathSyntax,
} from "caravanserai/xml";
import { attributeOf, invalid, LATER_VERSIONS, namespaceOf } from "./elements.ts";
import { tableOf } from "./program.ts";
import type { Frame, Matcher } from "./runtime.ts";
import { compileXPathAt, type Scope } from "./scope.ts";

/** One side of a `|`. */
export interface Alternative {
  readonly matches: Matcher;
  readonly name: string | undefined;
  readonly priority: number;
}

/** Whether a text may mean something else each time that it is evaluated at the same node. */
export const mayVary = (text: string): boolean => /\$|current\s*\(/.test(text);

class PatternCompiler {
  readonly #scope: Scope;
  readonly #text: string;

  constructor(scope: Scope, text: string) {
    this.#scope = scope;
    this.#text = text;
  }

  alternatives(syntax: XPathSyntax): Alternative[] {
    if (syntax.type === "binary" && syntax.operator === "|")
      return [...this.alternatives(syntax.left), ...this.alternatives(syntax.right)];
    const { from, steps } = syntax.type === "path" ? syntax : { from: syntax, steps: [] };
    let matches = this.#start(from);
    for (const step of steps) matches = this.#below(matches, step);
    const test = steps.at(-1)?.test;
    const name = test?.type === "name" && test.local !== "*" ? interned(test.local) : undefined;
    const isSimple = from === "context" && steps.length === 1 && steps[0]!.predicates.length === 0;
    return [{ matches: matches!, name, priority: isSimple ? priorityOf(test!) : 0.5 }];
  }

  refuse(reason: string): never {
    const hint = this.#scope.module.version >= 2 ? LATER_VERSIONS : undefined;
    throw invalid(this.#scope.element, `The pattern "${this.#text}" is wrong: ${reason}.`, hint);
  }

  #start(from: XPathSyntax | "root" | "context"): Matcher | undefined {
    if (from === "context") return undefined;
    if (from === "root") return (node) => node.kind === "document";
    if (from.type !== "call" || !["id", "key"].includes(from.name.local))
      this.refuse("a pattern is a path, which may start with id() or key()");
    return this.#selectedFrom(from, (node) => node.root);
  }

  #below(above: Matcher | undefined, step: XPathStep): Matcher {
    if (step.axis === "descendant-or-self" && step.test.type === "node" && above) {
      const atOrAbove: Matcher = (node, frame) =>
        above(node, frame) || (node.parent !== undefined && atOrAbove(node.parent, frame));
      return atOrAbove;
    }
    const own = this.#step(step);
    return above ? (node, frame) => own(node, frame) && above(node.parent!, frame) : own;
  }

  #step(step: XPathStep): Matcher {
    const { axis, predicates } = step;
    if (axis !== "child" && axis !== "attribute") this.refuse("its steps go only to children and attributes");
    const { element } = this.#scope;
    const fits = compileNodeTest(step.test, axis, { namespaceOf: (prefix) => namespaceOf(element, prefix) });
    const isOnAxis = ({ kind, parent }: XmlNode): boolean =>
      axis === "attribute"
        ? kind === "attribute"
        : parent !== undefined && kind !== "attribute" && kind !== "namespace";
    if (predicates.some(isPositional)) {
      const isSelected = this.#selectedFrom({ type: "path", from: "context", steps: [step] }, (node) => node.parent!);
      return (node, frame) => fits(node) && isOnAxis(node) && isSelected(node, frame);
    }
    if (predicates.length === 0) return (node) => fits(node) && isOnAxis(node);
    const tests = predicates.map((predicate) => compileXPathAt(this.#scope, this.#text, predicate));
    return (node, frame) =>
      fits(node) && isOnAxis(node) && tests.every((test) => asBoolean(test.evaluate(node, frame)));
  }

  /** Matches what an expression selects from a node's parent or root. Asking anew for each sibling would be quadratic. */
  #selectedFrom(syntax: XPathSyntax, startOf: (node: XmlNode) => XmlNode): Matcher {
    const xpath = compileXPathAt(this.#scope, this.#text, syntax);
    const select = (start: XmlNode, frame: Frame): readonly XmlNode[] => asNodes(xpath.evaluate(start, frame));
    const readsOnlyGlobals = this.#scope.variables.size === 0 && !this.#text.includes("current");
    if (mayVary(this.#text) && !readsOnlyGlobals) return (node, frame) => select(startOf(node), frame).includes(node);
    return (node, frame) => {
      const start = startOf(node);
      const selections = tableOf<XmlNode, Set<XmlNode>>(frame.run, xpath);
      if (!selections.has(start)) selections.set(start, new Set(select(start, frame)));
      return selections.get(start)!.has(node);
    };
  }
}

function priorityOf(test: XPathStep["test"]): number {
  if (test.type !== "name") return test.target === undefined ? -0.5 : 0;
  if (test.local !== "*") return 0;
  return test.prefix === "" ? -0.5 : -0.25;
}

export function compilePattern(scope: Scope, text: string): Alternative[] {
  const compiler: PatternCompiler = new PatternCompiler(scope, text);
  let syntax: XPathSyntax;
  try {
    syntax = parseXPath(text);
  } catch (error) {
    compiler.refuse(messageOf(error));
  }
  return compiler.alternatives(syntax);
}

/** The pattern in an attribute, if that is there. */
export function matcherIn(scope: Scope, attribute: string): Matcher | undefined {
  const text = attributeOf(scope.element, attribute);
  if (text === undefined) return undefined;
  const alternatives = compilePattern(scope, text);
  if (alternatives.length === 1) return alternatives[0]!.matches;
  return (node, frame) => alternatives.some(({ matches }) => matches(node, frame));
}
