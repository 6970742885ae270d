// Data sources: pooled connections to SQL databases, as services.
import { Command, explain, isUnmet, type BundleContext } from "caravanserai";
import { DataSource, DataSources, Dialect } from "./api.ts";
import { commands } from "./commands.ts";
import { mysql } from "./dialects/mysql.ts";
import { pglite } from "./dialects/pglite.ts";
import { postgres } from "./dialects/postgres.ts";
import { Registry } from "./registry.ts";
import { CONFIGURATION } from "./settings.ts";

export * from "./api.ts";
export { OPTIONS as DATA_SOURCE_OPTIONS } from "./settings.ts";
export { codeOf, isQuery } from "./sql-text.ts";

export async function start(ctx: BundleContext): Promise<void> {
  for (const dialect of [postgres, pglite(ctx.bundle.root), mysql(ctx)]) ctx.services.register(Dialect, dialect);
  const registry = new Registry(ctx);
  ctx.services.register(DataSources, registry);
  for (const description of commands(ctx, registry)) ctx.services.register(Command, description);

  await ctx.config.factory(CONFIGURATION, async ({ name: fileName, values, scope, services }) => {
    const name = values.dataSourceName ?? fileName;
    const source = registry.hold(name, values, ctx.bundle.name, scope);
    const show = (reason: string | undefined): void => ctx.setCondition(`data source ${name}`, reason);
    const lookForDriver = (): Promise<void> => source.ready().then(() => show(undefined), (error: unknown) => {
      if (!isUnmet(error)) throw error;
      if (!scope.closed) show(`It waits: ${explain(error)}`);
    });
    await lookForDriver();
    scope.own("its condition", () => show(undefined));
    scope.own("a bundle listener", ctx.container.onBundleEvent(() => ctx.afterChange(lookForDriver)));
    // Registered even while it waits, so that those who need it can say what is missing.
    services.register([DataSource, name], source, { name, "osgi.jndi.service.name": name, dataSourceName: name, "datasource.name": name });
  });
}
