// XML as plain objects and back, as JAXB binds it: shaped by an XML Schema, or by layouts declared in TypeScript.
export { describeElements } from "./describe.ts";
export * from "./documents.ts";
export * from "./layouts.ts";
export * from "./model.ts";
export * from "./names.ts";
export { readContent, readElement, type ReadSettings } from "./read.ts";
export * from "./roots.ts";
export { schemaSetOf } from "./schema-set.ts";
export { parserOf } from "./simple-types.ts";
export { writeElement, type WriteSettings } from "./write.ts";
export { Schemas } from "./xsd.ts";
