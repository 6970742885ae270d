// XML message bodies: a tree that can be changed, and XPath 1.0 with variables and functions of the caller's own.
export { appendAll } from "./append.ts";
export { isXmlNode, XmlNode, type NodeKind } from "./node.ts";
export { parseDocument, TreeBuilder } from "./parse.ts";
export { escapeAttribute, escapeText, serialize } from "./serialize.ts";
export { compileXPath, type XPath, type XPathFunction, type XPathNames, type XPathSettings } from "./xpath/compile.ts";
export { asBoolean, asNumber, asString, type XPathValue } from "./xpath/values.ts";
