import { Command, type Bound, type BundleContext } from "caravanserai";
import { CamelAdmin } from "caravanserai/camel-core";
import { contextCommands } from "./contexts.ts";
import { exchangeCommands } from "./exchanges.ts";
import { groupCommands } from "./groups.ts";
import { routeCommands } from "./routes.ts";

export const needs = { admin: CamelAdmin } as const;

export function start(ctx: BundleContext, { admin }: Bound<typeof needs>): void {
  const commands = [
    ...contextCommands(admin),
    ...routeCommands(admin, ctx),
    ...exchangeCommands(admin, ctx),
    ...groupCommands(admin),
  ];
  for (const described of commands) ctx.services.register(Command, described);
}
