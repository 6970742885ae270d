import type { BundleContext } from "caravanserai";
import { registerComponent, registerNamed, SharedInputsKind } from "caravanserai/camel-core";
import { databaseInputs } from "./aggregation.ts";
import { master } from "./master.ts";

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, master);
  registerNamed(ctx.services, SharedInputsKind, databaseInputs);
}
