// Data sources: pooled connections to SQL databases, as services.
import { Command, isUnmet, MetricSource, type BundleContext, type FactoryInstance, type Options } from "caravanserai";
import { explain, readOptions } from "caravanserai/internal";
import { DataSource, DataSources, Dialect } from "./api.ts";
import { commands } from "./commands.ts";
import { mysql } from "./dialects/mysql.ts";
import { oracle } from "./dialects/oracle.ts";
import { pglite } from "./dialects/pglite.ts";
import { postgres } from "./dialects/postgres.ts";
import { fromJava } from "./java-settings.ts";
import { poolMetrics } from "./operations.ts";
import { Registry } from "./registry.ts";
import { CONFIGURATION, KARAF_CONFIGURATION, OPTIONS, type Settings } from "./settings.ts";

export * from "./api.ts";
export { combineResults } from "./batches.ts";
export { findDataSource } from "./commands.ts";
export { detailsOf as postgresDetailsOf } from "./dialects/postgres-errors.ts";
export { fromJava } from "./java-settings.ts";
export { changesRows, isPlainInsert, isQuery, quoteName, withoutQuoted } from "./sql-text.ts";
export { snapshotOf } from "./values.ts";

export async function start(ctx: BundleContext): Promise<void> {
  for (const dialect of [postgres, pglite(ctx.bundle.root), mysql(ctx), oracle(ctx)])
    ctx.services.register(Dialect, dialect);
  const registry = new Registry(ctx);
  ctx.services.register(DataSources, registry);
  ctx.services.register(MetricSource, poolMetrics(registry));
  for (const description of commands(ctx, registry)) ctx.services.register(Command, description);

  async function offer(values: Settings, { name: fileName, scope, services }: FactoryInstance<Options>): Promise<void> {
    const name = values.dataSourceName ?? fileName;
    const source = registry.hold(name, values, ctx.bundle.name, scope);
    const show = (reason: string | undefined): void => ctx.setCondition(`data source ${name}`, reason);
    const lookForDriver = (): Promise<void> =>
      source.ready().then(
        () => show(undefined),
        (error: unknown) => {
          if (!isUnmet(error)) throw error;
          if (!scope.closed) show(`It waits: ${explain(error)}`);
        },
      );
    await lookForDriver();
    scope.own("its condition", () => show(undefined));
    // Java's pools write -1 for no limit. Any other negative wait is more likely a slip.
    if (values.maxWait < -1) {
      const topic = `maxWait of ${name}`;
      ctx.setCondition(topic, "A maxWait below 0 means no limit. Write 0 for that, or a time such as 5s.", "note");
      scope.own("its note", () => ctx.setCondition(topic, undefined));
    }
    scope.own(
      "a bundle listener",
      ctx.container.onBundleEvent(() => ctx.afterChange(lookForDriver)),
    );
    // Registered even while it waits, so that those who need it can say what is missing.
    services.register([DataSource, name], source, {
      name,
      "osgi.jndi.service.name": name,
      dataSourceName: name,
      "datasource.name": name,
    });
  }

  await ctx.config.factory(CONFIGURATION, (instance) => offer(instance.values, instance));
  await ctx.config.factory(KARAF_CONFIGURATION, (instance) => {
    const file = `${KARAF_CONFIGURATION.pid}-${instance.name}.cfg`;
    const { written, ignored } = fromJava(instance.values, "");
    if (ignored.length > 0) ctx.log.warn("In %s, these have no effect: %s", file, ignored.join(", "));
    return offer(readOptions(OPTIONS, written, { subject: file, at: { file } }), instance);
  });
}
