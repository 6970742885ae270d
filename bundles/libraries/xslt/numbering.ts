// xsl:number.
import { asNumber, asString, AXES, type XmlNode } from "caravanserai/xml";
import { attributeOf, oneOf } from "./elements.ts";
import { grouped, inDigitsOf } from "./format-number.ts";
import { matcherIn, mayVary } from "./patterns.ts";
import { tableOf } from "./program.ts";
import { addText } from "./result.ts";
import type { Expression, Instruction } from "./runtime.ts";
import { expressionIn, templateIn, type Scope } from "./scope.ts";

const ROMAN = Object.entries({
  m: 1000,
  cm: 900,
  d: 500,
  cd: 400,
  c: 100,
  xc: 90,
  l: 50,
  xl: 40,
  x: 10,
  ix: 9,
  v: 5,
  iv: 4,
  i: 1,
});
const MAX_ROMAN = 3999;
const LATIN = "abcdefghijklmnopqrstuvwxyz";

function roman(value: number): string {
  const [letters, worth] = ROMAN.find(([, least]) => least <= value) ?? [];
  return letters === undefined ? "" : letters + roman(value - worth!);
}

function alphabetic(value: number): string {
  return value === 0 ? "" : alphabetic(Math.floor((value - 1) / LATIN.length)) + LATIN[(value - 1) % LATIN.length];
}

/** A token that is not known counts as `1`, as the standard says. */
function written(value: number, token: string, group: (digits: string) => string): string {
  const inCase = (text: string): string => (token < "a" ? text.toUpperCase() : text);
  if (/^a$/i.test(token) && value > 0) return inCase(alphabetic(value));
  if (/^i$/i.test(token) && value > 0 && value <= MAX_ROMAN) return inCase(roman(value));
  const digits = /^\p{Nd}+$/u.test(token) ? Array.from(token) : ["1"];
  const one = digits.at(-1)!.codePointAt(0)!;
  const zero = one <= 0x39 ? 0x30 : one - 1;
  return inDigitsOf(group(asString(value).padStart(digits.length, "0")), zero);
}

function formatted(numbers: readonly number[], format: string, group: (digits: string) => string): string {
  if (numbers.length === 0) return "";
  // Punctuation stands at the even places, and tokens at the odd ones.
  const parts = format.split(/([\p{L}\p{N}]+)/u);
  if (parts.length === 1) parts.push("1", "");
  const texts = numbers.map((value, index) => {
    const place = Math.min(index * 2 + 1, parts.length - 2);
    const separator = place === 1 ? "." : parts[place - 1]!;
    return (index === 0 ? "" : separator) + written(value, parts[place]!, group);
  });
  return parts[0] + texts.join("") + parts.at(-1);
}

/** The node before this one in document order, be it an ancestor. */
function previous(node: XmlNode): XmlNode | undefined {
  if (!node.parent || node.kind === "attribute" || node.kind === "namespace" || node.index === 0) return node.parent;
  let last = node.parent.children[node.index - 1]!;
  while (last.children.length > 0) last = last.children.at(-1)!;
  return last;
}

function previousSibling(node: XmlNode): XmlNode | undefined {
  return node.kind === "attribute" || node.kind === "namespace" ? undefined : node.parent?.children[node.index - 1];
}

function compileCounting(scope: Scope): Expression<number[]> {
  const { element } = scope;
  const level = oneOf(element, "level", ["single", "multiple", "any"]) ?? "single";
  const count = matcherIn(scope, "count");
  const from = matcherIn(scope, "from");
  const remembers = !mayVary(`${attributeOf(element, "count")} ${attributeOf(element, "from")}`);

  return (frame) => {
    const current = frame.node;
    const isCounted = (node: XmlNode): boolean =>
      count
        ? count(node, frame)
        : node.kind === current.kind && node.name === current.name && node.namespace === current.namespace;
    // Counting stops at a node whose number is known, so that numbering a long list is not quadratic.
    const known = remembers ? tableOf<XmlNode, number>(frame.run, element) : new Map<XmlNode, number>();

    function numberOf(start: XmlNode, back: (node: XmlNode) => XmlNode | undefined): number {
      let total = 0;
      for (let node: XmlNode | undefined = start; node; node = back(node)) {
        if (!isCounted(node)) continue;
        const earlier = known.get(node);
        total += earlier ?? 1;
        if (earlier !== undefined) break;
      }
      if (isCounted(start)) known.set(start, total);
      return total;
    }

    const unlessStart = (node: XmlNode | undefined): XmlNode | undefined =>
      node && from?.(node, frame) ? undefined : node;
    if (level === "any") return [unlessStart(current) ? numberOf(current, (node) => unlessStart(previous(node))) : 0];
    const numbers: number[] = [];
    AXES["ancestor-or-self"](current, (node) => {
      if (!unlessStart(node)) return true;
      if (isCounted(node)) numbers.unshift(numberOf(node, previousSibling));
      return level === "single" && numbers.length > 0;
    });
    return numbers;
  };
}

export function compileNumber(scope: Scope): Instruction {
  const format = templateIn(scope, "format", "1");
  const separator = templateIn(scope, "grouping-separator");
  const size = templateIn(scope, "grouping-size");
  const given = scope.element.attributes.has("value") ? expressionIn(scope, "value") : undefined;
  const numbersOf: Expression<number[]> = given
    ? (frame) => [Math.round(asNumber(given(frame)))]
    : compileCounting(scope);
  return (frame, out) => {
    const numbers = numbersOf(frame);
    const group = (digits: string): string => grouped(digits, Math.trunc(Number(size(frame))), separator(frame));
    const unfit = numbers.find((value) => !Number.isFinite(value) || value < 0);
    addText(out, unfit === undefined ? formatted(numbers, format(frame), group) : asString(unfit));
  };
}
