import type { BundleContext } from "caravanserai";
import { registerComponent } from "caravanserai/camel-core";
import { s3Component } from "./s3/component.ts";
import { sqsComponent } from "./sqs/component.ts";

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, s3Component(ctx));
  registerComponent(ctx.services, sqsComponent(ctx));
}
