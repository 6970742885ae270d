import type { BundleContext } from "caravanserai";
import type { Deployment } from "../runtime/deployment.ts";
import { storedCounts } from "./aggregations.ts";

/** Says so when a bundle has stored groups that none of its steps took over, because a route or a step was renamed or removed. */
export function showStrandedGroups(ctx: BundleContext, deployments: Iterable<Deployment>): void {
  if (ctx.scope.closed) return;
  const prefix = `${ctx.bundle.name}/`;
  const own = [...deployments].filter(({ bundle }) => bundle.id === ctx.bundle.id);
  const stranded = storedCounts(prefix).filter(
    ([step]) => !own.some(({ claimed }) => claimed.has(`groups of ${step}`)),
  );
  if (stranded.length === 0) return;
  const listed = stranded.map(([step, count]) => `${count} of ${step.slice(prefix.length)}`).join(", ");
  const reason = `Stored messages wait for an aggregate that this revision lacks: ${listed}. Give the route and the step those ids to send them on.`;
  ctx.log.warn("%s", reason);
  ctx.setCondition("stored groups", reason, "note");
}
