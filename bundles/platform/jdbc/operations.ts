import { cp } from "node:fs/promises";
import { join } from "node:path";
import { metricsOf, type BackupSource, type MetricSource } from "caravanserai";
import type { DataSources } from "./api.ts";
import type { Pool } from "./pool.ts";

export function poolMetrics(sources: DataSources): MetricSource {
  return {
    collect() {
      const pools = sources
        .list()
        .map(({ name, bundle, source }) => ({ labels: { pool: name, bundle }, ...source.statistics() }));
      const connections = pools.flatMap(({ labels, active, idle }) => [
        { labels: { ...labels, state: "busy" }, value: active },
        { labels: { ...labels, state: "idle" }, value: idle },
      ]);
      return [
        {
          name: "serai_pool_connections",
          help: "Open connections to a database.",
          type: "gauge",
          samples: connections,
        },
        ...metricsOf(pools, ({ labels }) => labels, {
          serai_pool_max_connections: ["The most connections that a pool may open.", ({ max }) => max],
          serai_pool_waiting: ["Callers that wait for a free connection.", ({ waiting }) => waiting],
          serai_pool_statements_total: ["Statements sent to a database.", ({ statements }) => statements],
          serai_pool_failures_total: ["Statements that failed.", ({ failures }) => failures],
        }),
      ];
    },
  };
}

/** The embedded database has no work of its own, so its files stand still while its one connection is held. */
export function embeddedBackup(pool: Pool): BackupSource {
  const folder = pool.settings.url.slice("pglite:".length);
  return {
    folder,
    copy: (into) => pool.use(() => cp(join(folder, "pgdata"), join(into, "pgdata"), { recursive: true })),
  };
}
