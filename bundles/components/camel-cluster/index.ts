import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Bound, BundleContext } from "caravanserai";
import { registerComponent, registerNamed, SharedInputsKind, SharedState } from "caravanserai/camel-core";
import { cluster } from "caravanserai/cluster";
import { dataSource } from "caravanserai/jdbc";
import { databaseInputs } from "./aggregation.ts";
import { master } from "./master.ts";
import { oneAtATime } from "./one-at-a-time.ts";

const DATABASE_FILES = ["datasource-cluster.cfg", "org.ops4j.datasource-cluster.cfg"];

export const needs = { database: { ...dataSource("cluster"), optional: true } } as const;

export function start(ctx: BundleContext, { database }: Bound<typeof needs>): void {
  registerComponent(ctx.services, master);
  registerNamed(ctx.services, SharedInputsKind, databaseInputs);
  // While the file is there but broken, routes must wait rather than keep their state to themselves.
  if (database || DATABASE_FILES.some((name) => existsSync(join(ctx.home.etc, name))))
    ctx.services.register(SharedState, {
      repository: "jdbc:cluster",
      prepareLock: (site) => site.need(cluster),
      oneAtATime,
    });
}
