// XML message bodies: a tree that can be changed, and XPath 1.0 with variables and functions of the caller's own.
export { appendAll } from "./append.ts";
export { isXmlNode, removeAll, replaceEach, XML_NAMESPACE, XmlNode, type NodeKind } from "./node.ts";
export { parseDocument, TreeBuilder } from "./parse.ts";
export { escapeAttribute, escapeText, serialize } from "./serialize.ts";
export { compileXPath, type XPath, type XPathFunction, type XPathNames, type XPathSettings } from "./xpath/compile.ts";
export { asBoolean, asNodes, asNumber, asString, inDocumentOrder, type XPathValue } from "./xpath/values.ts";
// What XSLT builds its patterns and functions with.
export { addAttributeNode, addChild } from "./node.ts";
export { interned } from "./names.ts";
export { AXES } from "./xpath/axes.ts";
export { CORE_FUNCTIONS } from "./xpath/functions.ts";
export { compileNodeTest, isPositional } from "./xpath/paths.ts";
export { parseXPath, type Step as XPathStep, type Syntax as XPathSyntax } from "./xpath/syntax.ts";
