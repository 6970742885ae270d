import { Command, type Bound, type BundleContext } from "caravanserai";
import { CamelAdmin, type Depth } from "caravanserai/camel-core";
import { componentCommands } from "./components.ts";
import { contextCommands } from "./contexts.ts";
import { exchangeCommands } from "./exchanges.ts";
import { groupCommands } from "./groups.ts";
import { troublesCommand } from "./troubles.ts";
import { mapCommand } from "./map.ts";
import { routeCommands } from "./routes.ts";
import { sagaCommands } from "./sagas.ts";

export const needs = { admin: CamelAdmin } as const;

/** The commands that show more of the routes than their states and counts. */
const DEPTHS: readonly [RegExp, Depth][] = [
  [/^camel:(route-info|route-show)$/, "steps"],
  [/^camel:(context-inflight|failures)$/, "exchanges"],
  [/^camel:group-/, "groups"],
];

/** Has the command first learn how the routes in workers are. */
function refreshing(admin: CamelAdmin, described: Command): Command {
  const depth = DEPTHS.find(([names]) => names.test(described.name))?.[1];
  return {
    ...described,
    async run(values, call) {
      await admin.refresh(depth);
      return described.run(values, call);
    },
  };
}

export function start(ctx: BundleContext, { admin }: Bound<typeof needs>): void {
  const commands = [
    ...contextCommands(admin),
    ...componentCommands(admin, ctx),
    ...routeCommands(admin, ctx),
    ...exchangeCommands(admin, ctx),
    ...groupCommands(admin),
    mapCommand(admin),
    troublesCommand(admin),
    ...sagaCommands(admin),
  ];
  for (const described of commands) ctx.services.register(Command, refreshing(admin, described));
}
