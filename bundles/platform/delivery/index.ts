// What every source shares, below the route engine: the failure policy, the parts of a source, and the parked list.
import { Command, type BundleContext } from "caravanserai";
import { thisWorker } from "caravanserai/internal";
import { parkedCommands } from "./parked-commands.ts";
import { gatherParked, offerParked } from "./parked-in-workers.ts";

export * from "./backlog.ts";
export * from "./checkpoints.ts";
export * from "./crashes.ts";
export * from "./outages.ts";
export * from "./parked.ts";
export { mended } from "./parked-mending.ts";
export * from "./policy.ts";
export * from "./whereabouts.ts";
export * from "./prefetch.ts";
export * from "./reconnector.ts";
export * from "./send-queue.ts";
export * from "./sessions.ts";
export * from "./steering.ts";

export function start(ctx: BundleContext): void {
  if (thisWorker) return offerParked(ctx);
  gatherParked(ctx);
  for (const described of parkedCommands(ctx.services)) ctx.services.register(Command, described);
}
