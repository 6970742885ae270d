import type { BundleContext } from "caravanserai";
import { DataFormat, LibraryClass, registerNamed } from "caravanserai/camel-core";
import { jaxbFormat } from "./jaxb.ts";
import { NAME_CLASSES, soapFormat } from "./soap.ts";

export { qualifiedNameOf } from "./soap.ts";
export { validatorOf, type Validator } from "./validation.ts";

export function start(ctx: BundleContext): void {
  for (const format of [jaxbFormat, soapFormat]) registerNamed(ctx.services, DataFormat, format);
  for (const description of NAME_CLASSES) registerNamed(ctx.services, LibraryClass, description);
}
