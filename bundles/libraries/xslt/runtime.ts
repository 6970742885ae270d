// What a compiled stylesheet is made of, and the state of one transformation.
import type { Place } from "caravanserai";
import type { XmlNode, XPathValue } from "caravanserai/xml";
import { failed } from "./elements.ts";
import { addText } from "./result.ts";

/** Recursion is XSLT's only loop. A call in last place uses no stack, so only this ends one that never stops. */
const MAX_TAIL_CALLS = 1_000_000;
const ROUNDS_A_WRITE = 64;

/** Adds to the result, below `out`. */
export type Instruction = (frame: Frame, out: XmlNode) => void;
export type Expression<T = XPathValue> = (frame: Frame) => T;
export type Matcher = (node: XmlNode, frame: Frame) => boolean;
export type Parameters = ReadonlyMap<string, XPathValue> | undefined;

export interface Template {
  readonly at: Place;
  body: Instruction;
}

export interface Rule {
  readonly template: Template;
  readonly matches: Matcher;
  /** The only local name that it can match, if there is one. */
  readonly name: string | undefined;
  readonly mode: Mode;
  readonly priority: number;
  readonly precedence: number;
  readonly lowestImported: number;
}

/** One transformation. */
export interface Run {
  readonly source: XmlNode;
  parameter(name: string): XPathValue | undefined;
  message(text: string): void;
  /** Makes something once in this run for each key, such as a global variable's value or the index of a key. */
  once<T>(key: unknown, make: () => T): T;
  /** Says that the children of `out` are finished, so that they may give way to their text. */
  writeAhead(out: XmlNode): void;
}

/** Ends each round of a loop. A long result is written as it grows, since the collector would copy all its nodes. */
export function endRound(index: number, run: Run, out: XmlNode): void {
  if (index % ROUNDS_A_WRITE === ROUNDS_A_WRITE - 1) run.writeAhead(out);
}

/** One use of a template. */
export class Frame {
  readonly run: Run;
  /** The current node, with its place in the list that is being processed. */
  node: XmlNode;
  position = 1;
  size = 1;
  readonly variables: XPathValue[] = [];
  parameters: Parameters = undefined;
  rule: Rule | undefined = undefined;
  /** Left by a call in last place, for `runTemplate` to make. */
  tailCall: Template | undefined = undefined;

  constructor(run: Run, node: XmlNode) {
    this.run = run;
    this.node = node;
  }

  /** For another template at the same node. */
  inner(parameters: Parameters): Frame {
    const frame = new Frame(this.run, this.node);
    frame.position = this.position;
    frame.size = this.size;
    frame.rule = this.rule;
    frame.parameters = parameters;
    return frame;
  }
}

export function runTemplate(template: Template, frame: Frame, out: XmlNode): void {
  template.body(frame, out);
  for (let calls = 0; frame.tailCall; calls++) {
    const next = frame.tailCall;
    if (calls === MAX_TAIL_CALLS)
      throw failed(next.at, "This template was called a million times in a row.", "Check what ends its recursion.");
    frame.tailCall = undefined;
    next.body(frame, out);
  }
}

/** The template rules of one mode. */
export class Mode {
  /** Each list has the best rule first. */
  #anyName: Rule[] = [];
  readonly #byName = new Map<string, Rule[]>();

  /** Of two rules that are equally good, the one that is added later wins. */
  add(rule: Rule): void {
    const withRule = (rules: readonly Rule[]): Rule[] =>
      [rule, ...rules].sort((a, b) => b.precedence - a.precedence || b.priority - a.priority);
    if (rule.name !== undefined) {
      this.#byName.set(rule.name, withRule(this.#byName.get(rule.name) ?? this.#anyName));
      return;
    }
    this.#anyName = withRule(this.#anyName);
    for (const [name, rules] of this.#byName) this.#byName.set(name, withRule(rules));
  }

  applyToAll(nodes: readonly XmlNode[], run: Run, parameters: Parameters, out: XmlNode): void {
    for (let index = 0; index < nodes.length; index++) {
      const frame = new Frame(run, nodes[index]!);
      frame.position = index + 1;
      frame.size = nodes.length;
      frame.parameters = parameters;
      this.apply(frame, out);
      endRound(index, run, out);
    }
  }

  /** With `importer`, only the rules that its stylesheet imports are considered. */
  apply(frame: Frame, out: XmlNode, importer?: Rule): void {
    const { node } = frame;
    frame.rule = this.#bestRule(frame, importer);
    if (frame.rule) runTemplate(frame.rule.template, frame, out);
    else if (node.kind === "text" || node.kind === "attribute") addText(out, node.value);
    // The built-in rule passes parameters on, as in Java, libxslt and later versions of the standard.
    else this.applyToAll(node.children, frame.run, frame.parameters, out);
  }

  #bestRule(frame: Frame, importer: Rule | undefined): Rule | undefined {
    for (const rule of this.#byName.get(frame.node.name) ?? this.#anyName) {
      if (importer && (rule.precedence >= importer.precedence || rule.precedence < importer.lowestImported)) continue;
      if (rule.matches(frame.node, frame)) return rule;
    }
    return undefined;
  }
}
