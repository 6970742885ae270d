import { command, integer, isUnmet, Problem, text, type BundleContext, type Command } from "caravanserai";
import { didYouMean, explain, messageOf } from "caravanserai/internal";
import type { DataSource, DataSources, Row } from "./api.ts";
import { CONFIGURATION, OPTIONS } from "./settings.ts";

/** JSON has no bytes, and cannot hold every digit of a big integer. */
function printable(row: Row): Row {
  const cell = (value: unknown): unknown => {
    if (Buffer.isBuffer(value)) return `\\x${value.toString("hex")}`;
    return typeof value === "bigint" ? String(value) : value;
  };
  return Object.fromEntries(Object.entries(row).map(([column, value]) => [column, cell(value)]));
}

async function statusOf(source: DataSource): Promise<string> {
  try {
    const { probeQuery = "select 1" } = await source.ready();
    if (source.statistics().active === 0) await source.query(probeQuery);
    return source.statistics().outage ?? "OK";
  } catch (error) {
    return isUnmet(error) ? `Waiting: ${explain(error).replaceAll(/\s+/g, " ")}` : messageOf(error);
  }
}

function unknown(sources: DataSources, message: string, given: string): Problem {
  const names = sources.list().map((listed) => listed.name);
  const hint = didYouMean(given, names) ?? "jdbc:ds-list shows those that there are.";
  return new Problem("REFERENCE_MISSING", { message, hint });
}

/** The data source that a command's argument names, with its driver loaded. */
export async function findDataSource(sources: DataSources, given: string): Promise<DataSource> {
  const found = sources.list().filter((listed) => listed.name === given || `${listed.bundle}/${listed.name}` === given);
  if (found.length === 0) throw unknown(sources, `There is no data source "${given}".`, given);
  if (found.some(({ source }) => source !== found[0]!.source)) {
    const hint = `Write one of: ${found.map(({ bundle }) => `${bundle}/${given}`).join(", ")}`;
    throw new Problem("OPTION_INVALID", { message: `Several bundles have a data source "${given}".`, hint });
  }
  await found[0]!.source.ready();
  return found[0]!.source;
}

export function commands(ctx: BundleContext, sources: DataSources): Command[] {
  const names = (): string[] => sources.list().map((listed) => listed.name);
  const name = text({
    doc: "A data source: the NAME of etc/datasource-NAME.cfg, or a bean's id.",
    required: true,
    complete: names,
  });
  const statement = text({ doc: "The SQL. Put it in quotes.", required: true });
  const pidOf = (given: string): string => `${CONFIGURATION.pid}-${given}`;
  const configured = (given: string): boolean => ctx.container.config.list().some(({ pid }) => pid === pidOf(given));
  const find = (given: string): Promise<DataSource> => findDataSource(sources, given);

  return [
    command({
      name: "jdbc:ds-create",
      aliases: ["jdbc:create"],
      summary: "Writes etc/datasource-NAME.cfg, and so makes a data source.",
      arguments: { name: text({ doc: "Its name.", required: true }) },
      options: {
        url: OPTIONS.url,
        user: { ...OPTIONS.user, short: "u" },
        password: { ...OPTIONS.password, short: "p" },
        maxConnections: integer({ doc: OPTIONS.maxConnections.doc, min: 1 }),
        driver: text({ doc: OPTIONS.driverClassName.doc, aliases: ["dn", "dc", "driverName", "driverClass"] }),
      },
      async run({ name: given, url, user, password, maxConnections }) {
        if (!/^\w[\w.-]*$/.test(given))
          throw new Problem("OPTION_INVALID", {
            message: "A data source's name holds letters, digits, _, . and - only.",
          });
        if (configured(given)) {
          throw new Problem("CONFIG_DUPLICATE", {
            message: `The data source "${given}" exists already.`,
            hint: `Change it with config:edit ${pidOf(given)}.`,
          });
        }
        await ctx.container.config.set(pidOf(given), {
          url,
          user,
          password,
          maxConnections: maxConnections?.toString(),
        });
      },
    }),
    command({
      name: "jdbc:ds-delete",
      aliases: ["jdbc:delete"],
      summary: "Deletes a data source's file. The database stays as it is.",
      arguments: { name },
      async run({ name: given }) {
        if (!configured(given)) throw unknown(sources, `There is no ${pidOf(given)}.cfg.`, given);
        await ctx.container.config.delete(pidOf(given));
      },
    }),
    command({
      name: "jdbc:ds-list",
      aliases: ["jdbc:datasources"],
      summary: "Lists the data sources, and tries each.",
      role: "viewer",
      run: () =>
        Promise.all(
          sources.list().map(async ({ name: listed, source }) => {
            const status = await statusOf(source);
            const { active, idle, max } = source.statistics();
            return { name: listed, url: source.url, active, idle, max, status };
          }),
        ),
    }),
    command({
      name: "jdbc:ds-info",
      aliases: ["jdbc:info"],
      summary: "Shows a data source's database and pool.",
      role: "viewer",
      arguments: { name },
      async run(values) {
        const source = await find(values.name);
        const { versionQuery = "select version() as version" } = await source.ready();
        const version = await source.query(versionQuery).then(({ rows }) => rows[0]?.version, messageOf);
        return { url: source.url, version, ...source.statistics() };
      },
    }),
    command({
      name: "jdbc:tables",
      summary: "Lists a database's tables and views.",
      role: "operator",
      arguments: { name },
      async run(values) {
        const source = await find(values.name);
        const standard = "select table_schema, table_name, table_type from information_schema.tables";
        return (await source.query((await source.ready()).tablesQuery ?? standard)).rows;
      },
    }),
    command({
      name: "jdbc:query",
      summary: "Runs a query and shows its rows.",
      arguments: { name, statement },
      options: { limit: integer({ doc: "The most rows; more is an error.", default: 10_000, min: 1 }) },
      async run(values, { signal }) {
        const rows: Row[] = [];
        for await (const some of (await find(values.name)).stream(values.statement)) {
          for (const row of some) rows.push(printable(row));
          if (signal.aborted) break;
          if (rows.length <= values.limit) continue;
          throw new Problem("LIMIT_EXCEEDED", {
            message: `The query gives more than ${values.limit} rows.`,
            hint: "Narrow it, or raise --limit.",
          });
        }
        return rows;
      },
    }),
    command({
      name: "jdbc:execute",
      summary: "Runs a statement and tells how many rows it changed.",
      arguments: { name, statement },
      run: async (values) => ({ changed: (await (await find(values.name)).query(values.statement)).count }),
      render: ({ changed }) => (changed === 0 ? "" : `${changed} ${changed === 1 ? "row" : "rows"} changed`),
    }),
  ];
}
