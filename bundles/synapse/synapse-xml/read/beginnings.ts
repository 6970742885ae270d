// How a computed text begins, as far as the bundle's own files spell that out. No message has a say in that part.
import type { XmlElement } from "caravanserai/internal";
import { INLINE_EXPRESSION, insideBraces } from "../message/shorthand.ts";
import { filledIn, optionalSetting } from "./settings.ts";

export interface Beginning {
  readonly text: string;
  /** Nothing follows it. */
  readonly isWhole: boolean;
}

const NOTHING: Beginning = { text: "", isWhole: true };
const UNKNOWN: Beginning = { text: "", isWhole: false };
const MOST_BEGINNINGS = 1000;
const DEEPEST = 6;
const SETTERS = new Set(["property", "variable", "with-param", "localEntry"]);

const LITERAL = /^(?:'([^']*)'|"([^"]*)")$/;
const VALUE_OF_SERVER =
  /^(?:configs\.|\$(?:env|sys):|get-property\(\s*['"](?:file|env|system)['"]\s*,\s*['"])([\w.-]+)/;
const VALUE_OF_FLOW =
  /^(?:\$(?:ctx|func|var):|(?:vars|prop(?:ertie)?s\.synapse|params\.functionParams)\.|get-property\(\s*(?:['"]default['"]\s*,\s*)?['"](?=[^,]*$))([\w.-]+)/;
/** An operand of `concat` or of `+`, with the mark that follows it. */
const OPERAND =
  /\s*(?:(?:fn:)?concat\(\s*)*(?:syn(?:apse)?:)?('[^']*'|"[^"]*"|get-property\([^()]*\)|[$\w.:-]+)[\s)]*([,+]|$)/gy;

export function withDescendants(element: XmlElement): XmlElement[] {
  return [element, ...element.children.flatMap(withDescendants)];
}

function joined(parts: readonly (readonly Beginning[])[]): Beginning[] {
  let beginnings = [NOTHING];
  for (const part of parts) {
    const longer = beginnings.flatMap((start) =>
      start.isWhole ? part.map(({ text, isWhole }) => ({ text: start.text + text, isWhole })) : start,
    );
    beginnings = longer.slice(0, MOST_BEGINNINGS);
  }
  return beginnings;
}

/** It follows properties, variables and templates' parameters to wherever the bundle sets them. */
export class Beginnings {
  readonly #setters = new Map<string, XmlElement[]>();

  constructor(elements: readonly XmlElement[]) {
    for (const element of elements.filter(({ name }) => SETTERS.has(name))) {
      const name = (element.attributes.get("name") ?? element.attributes.get("key"))?.value ?? "";
      this.#setters.set(name, [...(this.#setters.get(name) ?? []), element]);
    }
  }

  /** `written` is a literal, an `{expression}`, or text with `${…}` in it. `followed` are the names that have led here. */
  of(written: string, element: XmlElement, followed: readonly string[] = []): Beginning[] {
    const text = filledIn(written.trim().replace(/^\{(\$\{[^]*\})\}$/, "$1"), element);
    if (/^\{[^]*\}$/.test(text)) return this.#ofExpression(text.replaceAll(/^\{+|\}+$/g, ""), element, followed);
    const pieces = text.split(INLINE_EXPRESSION);
    return joined(
      pieces.map((piece, position) =>
        position % 2 === 0 ? [{ text: piece, isWhole: true }] : this.#ofExpression(piece, element, followed),
      ),
    );
  }

  #ofExpression(written: string, element: XmlElement, followed: readonly string[]): Beginning[] {
    const operands = [...(insideBraces(written) ?? written).matchAll(OPERAND)];
    const parts = operands.map(([, operand]) => this.#ofOperand(operand!, element, followed));
    const reachesEnd = operands.at(-1)?.[2] === "";
    return joined(reachesEnd ? parts : [...parts, [UNKNOWN]]);
  }

  #ofOperand(operand: string, element: XmlElement, followed: readonly string[]): Beginning[] {
    const literal = LITERAL.exec(operand);
    const setting = VALUE_OF_SERVER.exec(operand)?.[1];
    const text = literal ? (literal[1] ?? literal[2]) : setting && optionalSetting(setting, element);
    if (text !== undefined) return [{ text, isWhole: true }];
    const name = VALUE_OF_FLOW.exec(operand)?.[1];
    const mayFollow = name !== undefined && !followed.includes(name) && followed.length < DEEPEST;
    const setters = mayFollow ? this.#setters.get(name) : undefined;
    return setters?.flatMap((setter) => this.#ofSetter(setter, [...followed, name!])) ?? [UNKNOWN];
  }

  #ofSetter(setter: XmlElement, followed: readonly string[]): Beginning[] {
    const expression = setter.attributes.get("expression")?.value;
    if (expression !== undefined) return this.#ofExpression(expression, setter, followed);
    return this.of(setter.attributes.get("value")?.value ?? setter.text, setter, followed);
  }
}
