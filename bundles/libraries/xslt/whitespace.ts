// xsl:strip-space and xsl:preserve-space.
import { addChild, XML_NAMESPACE, XmlNode } from "caravanserai/xml";
import { attributeOf, isBlank, wordsOf } from "./elements.ts";
import { compilePattern } from "./patterns.ts";
import { addElement, copyNode } from "./result.ts";
import type { Frame } from "./runtime.ts";
import type { Scope } from "./scope.ts";

/** A test of a name reads nothing of the frame. */
const NO_FRAME = undefined as unknown as Frame;

/** Takes the declarations in rising precedence. The function gives a copy, since steps share the message's tree. */
export function compileStripping(
  declarations: readonly { readonly scope: Scope; readonly precedence: number }[],
): (document: XmlNode) => XmlNode {
  const rules = declarations
    .flatMap(({ scope, precedence }) =>
      wordsOf(attributeOf(scope.element, "elements"))
        .flatMap((test) => compilePattern(scope, test))
        .map((test) => ({ ...test, precedence, strips: scope.element.name === "strip-space" })),
    )
    .reverse()
    .sort((a, b) => b.precedence - a.precedence || b.priority - a.priority);

  function copyChildren(copy: XmlNode, original: XmlNode, wasPreserved: boolean): XmlNode {
    const space = original.attribute("space", XML_NAMESPACE);
    const isPreserved = space === undefined ? wasPreserved : space === "preserve";
    const strips = !isPreserved && rules.find(({ matches }) => matches(original, NO_FRAME))?.strips;
    for (const child of original.children) {
      if (child.kind === "element") {
        const element = addElement(copy, child.name, child.namespace, child.prefix);
        element.declarations = child.declarations;
        for (const attribute of child.attributes) copyNode(element, attribute);
        copyChildren(element, child, isPreserved);
      } else if (!(strips && child.kind === "text" && isBlank(child.value))) {
        addChild(copy, new XmlNode(child.kind, child.name, child.value));
      }
    }
    return copy;
  }

  return (document) => copyChildren(new XmlNode("document"), document, false);
}
