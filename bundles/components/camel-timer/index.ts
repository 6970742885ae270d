import type { BundleContext } from "caravanserai";
import { registerComponent } from "caravanserai/camel-core";
import { cron, quartz } from "./quartz.ts";
import { timer } from "./timer.ts";

export { cronSchedule } from "./schedule.ts";

export function start(ctx: BundleContext): void {
  for (const description of [timer, quartz, cron]) registerComponent(ctx.services, description);
}
