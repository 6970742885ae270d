// xsl:sort.
import { asNumber, asString, type XmlNode } from "caravanserai/xml";
import { failed, isXsl } from "./elements.ts";
import type { Expression, Frame } from "./runtime.ts";
import { enter, expressionIn, templateIn, type Scope } from "./scope.ts";

/** Compares two nodes by their places in the unsorted list. */
type Comparison = (a: number, b: number) => number;
type SortKey = (nodes: readonly XmlNode[], frame: Frame) => Comparison;

/** Java's collation looks at these only when all else is equal. */
const SPACES_AND_HYPHENS = /[\s-]/g;

/** NaN comes first. */
function compareNumbers(a: number, b: number): number {
  if (Number.isNaN(a) || Number.isNaN(b)) return Number(Number.isNaN(b)) - Number(Number.isNaN(a));
  return a === b ? 0 : a - b;
}

function choiceIn(scope: Scope, attribute: string, choices: readonly string[]): Expression<string> {
  const read = templateIn(scope, attribute, choices[0]);
  return (frame) => {
    const value = read(frame);
    if (choices.includes(value)) return value;
    throw failed(scope.element.at, `"${attribute}" of xsl:sort is ${choices.join(" or ")}, not "${value}".`);
  };
}

function compileKey(scope: Scope): SortKey {
  const select = expressionIn(scope, "select");
  const dataType = choiceIn(scope, "data-type", ["text", "number"]);
  const order = choiceIn(scope, "order", ["ascending", "descending"]);
  const caseOrder = choiceIn(scope, "case-order", ["lower-first", "upper-first"]);
  const language = templateIn(scope, "lang");
  let last: { readonly settings: string; readonly collator: Intl.Collator } | undefined;

  function collatorFor(frame: Frame): Intl.Collator {
    const locale = /^[a-z]{2,3}\b/i.exec(language(frame))?.[0] ?? "en";
    const caseFirst = caseOrder(frame) === "upper-first" ? "upper" : "lower";
    const settings = locale + caseFirst;
    if (last?.settings !== settings) last = { settings, collator: new Intl.Collator(locale, { caseFirst }) };
    return last.collator;
  }

  return (nodes, frame) => {
    const direction = order(frame) === "descending" ? -1 : 1;
    const collator = dataType(frame) === "text" ? collatorFor(frame) : undefined;
    const { node, position, size } = frame;
    frame.size = nodes.length;
    const values = nodes.map((one, index) => {
      frame.node = one;
      frame.position = index + 1;
      return select(frame);
    });
    frame.node = node;
    frame.position = position;
    frame.size = size;
    if (!collator) {
      const numbers = values.map(asNumber);
      return (a, b) => direction * compareNumbers(numbers[a]!, numbers[b]!);
    }
    const texts = values.map(asString);
    const letters = texts.map((text) => text.replaceAll(SPACES_AND_HYPHENS, ""));
    return (a, b) => direction * (collator.compare(letters[a]!, letters[b]!) || texts[a]!.length - texts[b]!.length);
  };
}

/** Applies the `xsl:sort` children of the scope's element to a selection. */
export function sorted(scope: Scope, select: Expression<readonly XmlNode[]>): Expression<readonly XmlNode[]> {
  const keys = scope.element.children
    .filter((child) => isXsl(child, "sort"))
    .map((child) => compileKey(enter(scope, child)));
  if (keys.length === 0) return select;
  return (frame) => {
    const nodes = select(frame);
    const comparisons = keys.map((key) => key(nodes, frame));
    const places = nodes
      .map((_node, place) => place)
      .sort((a, b) => {
        for (const compare of comparisons) {
          const difference = compare(a, b);
          if (difference !== 0) return difference;
        }
        return 0;
      });
    return places.map((place) => nodes[place]!);
  };
}
