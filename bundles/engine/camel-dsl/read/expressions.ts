import { didYouMean } from "caravanserai/internal";
import type { DataFormatDefinition, Expression } from "caravanserai/routes";
import { LANGUAGES } from "../elements.ts";
import {
  allowAttributes,
  allowChildren,
  invalid,
  optionsOf,
  pairsOf,
  refuseText,
  required,
  unknownElement,
  type Node,
  type Report,
} from "../node.ts";

export const STRAY_EXPRESSION = "Put it inside a language, such as simple or constant.";

/**
 * The name among `names` that a mistyped one stands for. Reading goes on with it, so that one slip gives one problem.
 */
export function nearest(name: string, names: readonly string[]): string | undefined {
  return /"(.+)"/.exec(didYouMean(name, names) ?? "")?.[1];
}

export function readExpression(node: Node, report: Report): Expression {
  const generic = node.name === "language";
  const declared = pairsOf(allowChildren(node, node.name === "constant" ? [] : ["namespace"], report), report);
  const { "": _default, ...inScope } = node.namespaces ?? {};
  return {
    language: generic ? (required(node, report, "language") ?? "simple") : node.name,
    text: node.text,
    options: generic ? optionsOf(node, "language") : optionsOf(node),
    namespaces: { ...inScope, ...declared },
    at: node.at,
  };
}

/** The expression inside an element such as `handled` or `correlationExpression`. */
export function readWrapped(wrapper: Node, report: Report): Expression {
  const [inner, second] = wrapper.children.filter((child) => child.name !== "description");
  allowAttributes(wrapper, ["id", "customId", "description"], report);
  if (second)
    report(invalid(second.at, `"${wrapper.name}" takes one expression, and "${second.name}" is a second element.`));
  if (!inner) {
    const text = wrapper.text.trim();
    // "handled: true" can mean only one thing.
    if (!/^(true|false|\d+)$/.test(text))
      report(invalid(wrapper.at, `"${wrapper.name}" needs an expression.`, text ? STRAY_EXPRESSION : undefined));
    return { language: "constant", text, at: wrapper.at };
  }
  refuseText(wrapper, report, STRAY_EXPRESSION);
  if (LANGUAGES.includes(inner.name)) return readExpression(inner, report);
  report(unknownElement(inner, wrapper, LANGUAGES));
  return { language: "constant", text: "true", at: inner.at };
}

/**
 * Nested elements become options: repeated text a list (csv's `header`), key and value pairs a table (xstream's
 * `aliases`).
 */
export function readDataFormat(node: Node, report: Report): DataFormatDefinition {
  const options: Record<string, unknown> = optionsOf(node);
  for (const child of node.children.filter(({ name }) => name !== "description")) {
    const keyed = child.children.some(({ attributes }) => attributes.key !== undefined);
    const values =
      child.children.length > 0
        ? child.children.map((item) => item.attributes.class ?? item.text.trim())
        : [child.text.trim()];
    options[child.name] = keyed ? pairsOf(child.children, report) : [options[child.name] ?? [], values].flat();
  }
  return { name: node.name === "custom" ? "ref" : node.name, options, at: node.at };
}
