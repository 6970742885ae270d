import type { BundleContext } from "caravanserai";
import { Language, registerNamed } from "caravanserai/camel-core";
import { xpath } from "./xpath.ts";
import { xtokenize } from "./xtokenize.ts";

export { documentOf, documentReader, parseText, xmlText } from "./body.ts";

export function start(ctx: BundleContext): void {
  for (const description of [xpath, xtokenize]) registerNamed(ctx.services, Language, description);
}
