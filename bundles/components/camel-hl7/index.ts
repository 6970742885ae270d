import type { BundleContext } from "caravanserai";
import { DataFormat, Language, LibraryClass, registerNamed } from "caravanserai/camel-core";
import { LIBRARY_CLASSES } from "./beans.ts";
import { hl7, terser } from "./format.ts";

export { Hl7Message } from "./message.ts";

export function start(ctx: BundleContext): void {
  registerNamed(ctx.services, DataFormat, hl7);
  registerNamed(ctx.services, Language, terser);
  for (const description of LIBRARY_CLASSES) registerNamed(ctx.services, LibraryClass, description);
}
