// XSLT 1.0 with the common EXSLT functions, compiled into closures over the XPath of `caravanserai/xml`.
export { filesWithin, readSource, type Resolver, type Source } from "caravanserai/internal";
export { withoutEntities } from "./entities.ts";
export {
  compileStylesheet,
  type Stylesheet,
  type StylesheetSettings,
  type Transformed,
  type TransformSettings,
} from "./stylesheet.ts";
