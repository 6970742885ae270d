import type { BundleContext } from "caravanserai";
import { registerComponent } from "caravanserai/camel-core";
import { cron, quartz } from "./quartz.ts";
import { scheduler } from "./scheduler.ts";
import { timer } from "./timer.ts";

export { cronSchedule } from "./schedule.ts";
export { scheduleOf, SCHEDULER_OPTIONS } from "./scheduler.ts";

export function start(ctx: BundleContext): void {
  for (const description of [timer, scheduler, quartz, cron]) registerComponent(ctx.services, description);
}
