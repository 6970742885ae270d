// What route files have in common, whatever their syntax: elements, beans, placeholders and imports.
export { Modules, namedModules } from "./beans/modules.ts";
export * from "./elements.ts";
export type { Node } from "./node.ts";
export * from "./part.ts";
export type { Syntax } from "./documents.ts";
export * from "./uri.ts";
export { nearest } from "./read/expressions.ts";
