import type { XPathSyntax } from "caravanserai/xml";

const isText = (side: XPathSyntax): boolean => side.type === "literal" && typeof side.value === "string";
const inPredicates = ({ predicates }: { predicates: readonly XPathSyntax[] }): boolean => predicates.some(ordersTexts);

/** XPath 1.0 reads both sides of `<` as numbers, where later versions put texts, such as dates, in order. */
export function ordersTexts(syntax: XPathSyntax): boolean {
  switch (syntax.type) {
    case "binary": {
      const sides = [syntax.left, syntax.right];
      const hasTexts = sides.some(isText) || sides.every(({ type }) => type === "path");
      return (/^[<>]/.test(syntax.operator) && hasTexts) || sides.some(ordersTexts);
    }
    case "call":
      return syntax.args.some(ordersTexts);
    case "filter":
      return ordersTexts(syntax.of) || inPredicates(syntax);
    case "path":
      return syntax.steps.some(inPredicates) || (typeof syntax.from === "object" && ordersTexts(syntax.from));
    default:
      return false;
  }
}
