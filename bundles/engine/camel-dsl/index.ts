// What route files have in common, whatever their syntax: elements, beans, placeholders and imports.
export { isOfLibrary } from "./beans/missing-classes.ts";
export { Modules, namedModules } from "./beans/modules.ts";
export * from "./elements.ts";
export { KameletSyntax } from "./kamelets/library.ts";
export type { Node } from "./node.ts";
export * from "./part.ts";
export type { Syntax } from "./documents.ts";
export type { Reading } from "./read/steps.ts";
export * from "./uri.ts";
export * from "./vocabulary.ts";
export { nearest } from "./read/expressions.ts";
