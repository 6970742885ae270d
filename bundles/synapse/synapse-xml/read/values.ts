import { flag, text, type Option, type Values } from "caravanserai";
import { messageOf, type XmlElement } from "caravanserai/internal";
import { javaRegExp } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { compileExpression, dynamicPart } from "../message/expressions.ts";
import { literalValue, type Value } from "../message/fragment.ts";
import { invalid } from "./elements.ts";

export const valueAttributes = {
  value: text({ doc: "A literal." }),
  expression: text({ doc: "XPath, or json-eval(path)." }),
};

/** Reads the `value` of an element, or else its `expression`. */
export function valueSource(
  element: XmlElement,
  { value, expression }: Values<typeof valueAttributes>,
): (x: Exchange) => Value {
  if (expression !== undefined && !value) return compileExpression(expression, element).value;
  if (value === undefined) throw invalid(element, `<${element.name}> needs "value" or "expression".`);
  const literal = literalValue(value);
  return () => literal;
}

/** Reads a whole number, or in braces an expression that gives one. */
export function wholeNumber(written: string, element: XmlElement): (x: Exchange) => number {
  const parse = (value: string): number => {
    if (!/^\s*-?\d+(\.0)?\s*$/.test(value))
      throw invalid(element, `<${element.name}> needs a whole number, not "${value}".`);
    return Number(value);
  };
  const computed = dynamicPart(written.trim(), element);
  if (computed) return (x) => parse(String(computed.value(x)));
  const fixed = parse(written);
  return () => fixed;
}

/** A Java regular expression that must match a whole value. */
export function wholeMatch(pattern: string, element: XmlElement): RegExp {
  try {
    return javaRegExp(pattern, { whole: true });
  } catch (error) {
    throw invalid(element, `"${pattern}" is not a regular expression: ${messageOf(error)}`);
  }
}

// Attributes are Synapse's own, so only a required one needs words: they are the hint when it is missing.
export const optionalText = text({ doc: "" });
export const optionalFlag = flag({ doc: "" });

export function requiredText(doc: string): Option<string> {
  return text({ doc, required: true });
}
