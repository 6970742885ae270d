// Well-known classes of Spring, Camel and the pools.
import { Problem, type BundleContext, type Place } from "caravanserai";
import { currentExchange, type LibraryBean, type LibraryClass } from "caravanserai/camel-core";
import {
  fromJava,
  withoutQuoted,
  type DataSource,
  type DataSources,
  type Queryable,
  type Result,
} from "caravanserai/jdbc";
import { labelled } from "./labels.ts";
import { DatabaseKeys } from "./repository.ts";
import { selectOne } from "./results.ts";
import { asDataSource, noteBeanSource } from "./sources.ts";
import type { Bound } from "./statement.ts";
import { databaseFor } from "./transactions.ts";

function settingsOf(
  { id, at, className, properties, arguments: given }: LibraryBean,
  ctx: BundleContext,
): [string, string][] {
  const order = given.length === 4 ? ["driverClassName", "url", "user", "password"] : ["url", "user", "password"];
  const fromArguments = given.flatMap((value, index): [string, unknown][] =>
    typeof value === "object" ? Object.entries(value ?? {}) : [[order[index]!, value]],
  );
  const { written, ignored } = fromJava({ ...Object.fromEntries(fromArguments), ...properties }, className);
  const message = `In the bean ${id}, these have no effect: ${ignored.join(", ")}.`;
  if (ignored.length > 0) ctx.log.warn(new Problem("NO_EFFECT", { at, message, severity: "warning" }));
  return written;
}

/** A bundle may bring a dialect for a server, which a check cannot see. A database that runs inside Java can have none. */
function unknownKind(url: string, at: Place): Problem | undefined {
  const kind = /^jdbc:(\w+):/i.exec(url.trim())?.[1]?.toLowerCase();
  if (kind === undefined || /^(postgres(ql)?|mysql|mariadb|oracle|pglite)$/.test(kind)) return undefined;
  return new Problem("DIALECT_MISSING", {
    at,
    severity: /^(derby|h2|hsqldb)$/.test(kind) ? "error" : "warning",
    message: `No shipped bundle knows the kind of database "${kind}".`,
    hint: "Use PostgreSQL, MySQL, MariaDB or Oracle, or pglite:FOLDER for an embedded database.",
  });
}

function sourceIn({ id, properties, arguments: given }: LibraryBean): DataSource {
  const { dataSource } = (properties.jdbcTemplate ?? given[0] ?? {}) as { dataSource?: unknown };
  return asDataSource(properties.dataSource ?? dataSource ?? given[0], `The dataSource of the bean ${id}`);
}

function positional(sql: string, values: unknown[]): Bound {
  return [sql, values.length === 1 && Array.isArray(values[0]) ? values[0] : values];
}

/** Each `:name` takes its value from one object or map. A list gives a parameter for each item. */
function named(sql: string, [given = {}]: unknown[]): Bound {
  const values = new Map<unknown, unknown>(given instanceof Map ? given : Object.entries(given as object));
  const parameters: unknown[] = [];
  let statement = "";
  let end = 0;
  for (const { 0: written, 1: name, index } of withoutQuoted(sql).matchAll(/(?<!:):([A-Za-z_]\w*)/g)) {
    if (!values.has(name)) throw new Error(`No value is given for the SQL parameter "${name}".`);
    const items = [values.get(name)].flat();
    statement += sql.slice(end, index) + items.map(() => "?").join(", ");
    parameters.push(...items);
    end = index + written.length;
  }
  return [statement + sql.slice(end), parameters];
}

/**
 * The commonest of Spring's methods. Each returns a promise, and joins the transaction of the exchange that calls it.
 */
function jdbcTemplate(bean: LibraryBean, ctx: BundleContext, bind = positional): object {
  const dataSource = sourceIn(bean);
  const exchange = currentExchange.follow(ctx.scope);
  const database = (): Queryable => {
    const x = exchange();
    return labelled(dataSource, x ? databaseFor(x, dataSource) : dataSource);
  };
  const run = (sql: string, values: unknown[]): Promise<Result> => database().query(...bind(sql, values));
  return {
    dataSource,
    execute: (sql: string) => run(sql, []).then(() => undefined),
    update: async (sql: string, ...values: unknown[]) => (await run(sql, values)).count,
    batchUpdate: async (sql: string, rows: unknown[]) => {
      const bound = rows.map((row) => bind(sql, [row]));
      return (
        await database().batch(
          bound[0]?.[0] ?? sql,
          bound.map(([, values]) => values),
        )
      ).count;
    },
    queryForList: async (sql: string, ...values: unknown[]) => (await run(sql, values)).rows,
    queryForObject: async (sql: string, ...values: unknown[]) => selectOne(await run(sql, values)),
  };
}

export function libraryClasses(sources: DataSources): LibraryClass[] {
  return [
    {
      names: [
        "org.apache.commons.dbcp.BasicDataSource",
        "org.apache.commons.dbcp2.BasicDataSource",
        "org.apache.tomcat.jdbc.pool.DataSource",
        "org.springframework.jdbc.datasource.DriverManagerDataSource",
        "org.springframework.jdbc.datasource.SimpleDriverDataSource",
        "org.springframework.jdbc.datasource.SingleConnectionDataSource",
        "com.zaxxer.hikari.HikariDataSource",
        "com.mchange.v2.c3p0.ComboPooledDataSource",
        "org.postgresql.ds.PGSimpleDataSource",
        "org.postgresql.ds.PGPoolingDataSource",
        "org.postgresql.xa.PGXADataSource",
        "org.mariadb.jdbc.MariaDbDataSource",
        "com.mysql.jdbc.jdbc2.optional.MysqlDataSource",
        "com.mysql.cj.jdbc.MysqlDataSource",
        "oracle.jdbc.pool.OracleDataSource",
      ],
      summary: "A pooled data source, with the keys of etc/datasource-NAME.cfg as its properties.",
      check: ({ url, jdbcUrl }, at) => unknownKind(url ?? jdbcUrl ?? "", at),
      async create(bean, ctx) {
        const source = sources.open(bean.id, settingsOf(bean, ctx), { ctx, scope: ctx.scope });
        await source.ready();
        noteBeanSource(ctx, source);
        return source;
      },
    },
    {
      names: ["com.zaxxer.hikari.HikariConfig"],
      summary: "The settings of a HikariDataSource.",
      create: ({ properties }) => ({ ...properties }),
    },
    {
      names: ["org.apache.camel.component.sql.SqlComponent"],
      summary: "A sql: component with a data source of its own; its id is a scheme.",
      scheme: "sql",
      create({ id, properties: { dataSource, ...others } }) {
        const [unknown] = Object.keys(others);
        if (unknown)
          throw new Problem("OPTION_UNKNOWN", {
            message: `The bean ${id} has no property "${unknown}".`,
            hint: "Set it on the endpoint.",
          });
        return { dataSource };
      },
    },
    {
      names: [
        "org.springframework.jdbc.datasource.DataSourceTransactionManager",
        "org.springframework.transaction.support.TransactionTemplate",
      ],
      summary: "Needed by Camel only: transacted covers every data source by itself.",
      create: ({ properties }) => ({ ...properties }),
    },
    {
      names: ["org.springframework.jdbc.core.JdbcTemplate"],
      summary: "Statements for a bean: execute, update, queryForList and so on.",
      create: (bean, ctx) => jdbcTemplate(bean, ctx),
    },
    {
      names: ["org.springframework.jdbc.core.namedparam.NamedParameterJdbcTemplate"],
      summary: "The same, with each :name taken from an object.",
      create: (bean, ctx) => jdbcTemplate(bean, ctx, named),
    },
    {
      names: ["org.apache.camel.processor.idempotent.jdbc.JdbcMessageIdRepository"],
      summary: "Idempotent keys that commit with the route's own rows, and an outbox for what it sends.",
      create(bean, ctx) {
        const { processorName = bean.arguments.findLast((value) => typeof value === "string") ?? bean.id, tableName } =
          bean.properties;
        const unknown = Object.keys(bean.properties).find(
          (name) => !/^(?:dataSource|jdbcTemplate|transactionTemplate|processorName|tableName|create\w+)$/.test(name),
        );
        const hint = "It has dataSource, processorName and tableName.";
        if (unknown)
          throw new Problem("OPTION_UNKNOWN", { message: `The bean ${bean.id} has no property "${unknown}".`, hint });
        return new DatabaseKeys(sourceIn(bean), ctx, {
          name: String(processorName),
          table: tableName as string | undefined,
        });
      },
    },
  ];
}
