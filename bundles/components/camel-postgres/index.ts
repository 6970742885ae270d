import { Command, type Bound, type BundleContext } from "caravanserai";
import { registerComponent } from "caravanserai/camel-core";
import { DataSources } from "caravanserai/jdbc";
import { slotCommands } from "./capture/commands.ts";
import { pgcdc } from "./capture/component.ts";
import { Feeds } from "./feeds.ts";
import { pgevent } from "./pgevent.ts";

export const needs = { sources: DataSources } as const;

export function start(ctx: BundleContext, { sources }: Bound<typeof needs>): void {
  const feeds = new Feeds(ctx);
  for (const description of [pgevent(feeds, sources), pgcdc(ctx, feeds)]) registerComponent(ctx.services, description);
  for (const description of slotCommands(ctx, sources)) ctx.services.register(Command, description);
}
