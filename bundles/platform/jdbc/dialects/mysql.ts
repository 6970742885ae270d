// MySQL and MariaDB, through whichever bundle offers mysql2.
import { readFileSync } from "node:fs";
import { isUnmet, Unmet, type BundleContext } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type * as Mysql from "mysql2";
import type { Connection, ConnectionSettings, Dialect, Result, Row } from "../api.ts";
import { serverAddress } from "../settings.ts";
import { exactInteger } from "../values.ts";

const BIGINT = 8;
/** Out of disk or connections, shutting down, read-only, killed. */
const UNAVAILABLE = new Set([1021, 1040, 1053, 1290, 1836, 1927, 4031]);
const DUPLICATE_KEY = 1062;
const URL_OPTIONS = new Set([
  "user",
  "password",
  "ssl",
  "useSSL",
  "requireSSL",
  "sslMode",
  "verifyServerCertificate",
  "serverSslCert",
]);

function configOf(settings: ConnectionSettings, ignore: (option: string) => void): Mysql.ConnectionOptions {
  const { options, ...address } = serverAddress(settings);
  for (const name of options.keys()) if (!URL_OPTIONS.has(name)) ignore(name);
  const mode =
    options.get("sslMode")?.toLowerCase() ??
    (["ssl", "useSSL", "requireSSL"].some((name) => options.get(name) === "true") ? "on" : "disabled");
  const verifies = mode !== "trust" && options.get("verifyServerCertificate") !== "false";
  const ca = options.has("serverSslCert") ? readFileSync(options.get("serverSslCert")!) : undefined;
  return {
    ...address,
    ssl: mode.startsWith("disable")
      ? undefined
      : { ca, rejectUnauthorized: verifies, verifyIdentity: verifies && !mode.endsWith("ca") },
    connectTimeout: settings.connectTimeout,
    charset: "utf8mb4",
    supportBigNumbers: true,
    dateStrings: true,
    jsonStrings: true,
    maxPreparedStatements: 100,
    enableKeepAlive: true,
    keepAliveInitialDelay: 10_000,
    flags: ["-LOCAL_FILES"],
  };
}

/** The driver gives an integer past 2^53 as text. */
function exactRows(rows: Row[], fields: readonly Mysql.FieldPacket[]): Row[] {
  for (const { name } of fields.filter(({ columnType }) => columnType === BIGINT)) {
    for (const row of rows) if (typeof row[name] === "string") row[name] = exactInteger(row[name]);
  }
  return rows;
}

/** Left alone, the driver sends a number as a double and a bigint as text, and the server then rounds both. Older drivers have no other way. */
function typed({ TypedParameter: types }: Partial<typeof Mysql>, parameters: readonly unknown[]): string[] {
  return parameters.map((value) => {
    if (!types || (typeof value !== "bigint" && !Number.isSafeInteger(value))) return value;
    const integer = BigInt(value as number | bigint);
    return BigInt.asIntN(64, integer) === integer ? types.BIGINT(integer) : types.NEWDECIMAL(String(integer));
  }) as string[];
}

function resultOf(answer: unknown, fields: Mysql.FieldPacket[] | undefined): Result {
  // A procedure answers with its result sets and then a status.
  if (Array.isArray(fields?.[0])) return resultOf((answer as unknown[])[0], fields[0] as Mysql.FieldPacket[]);
  if (fields)
    return {
      rows: exactRows(answer as Row[], fields),
      columns: fields.map(({ name }) => name),
      count: (answer as Row[]).length,
    };
  const { affectedRows, insertId } = answer as Mysql.ResultSetHeader;
  return { rows: [], count: affectedRows, insertId: insertId ? exactInteger(String(insertId)) : undefined };
}

async function connect(
  driver: typeof Mysql,
  config: Mysql.ConnectionOptions,
  queryTimeout: number,
  lost: (cause: unknown) => void,
): Promise<Connection> {
  const client = driver.createConnection(config).on("error", lost);
  const running = new Set<() => void>();
  const query = (sql: string, parameters: readonly unknown[]): Promise<Result> =>
    new Promise((resolve, reject) => {
      const cutOff = (): void => reject(Object.assign(new Error("The connection was closed."), { fatal: true }));
      const settled = (error: unknown, answer: unknown, fields?: Mysql.FieldPacket[]): void => {
        running.delete(cutOff);
        if (error) reject(error);
        else resolve(resultOf(answer, fields));
      };
      running.add(cutOff);
      if (parameters.length === 0) client.query(sql, settled);
      else client.execute(sql, typed(driver, parameters), settled);
    });
  const { rows } = await query("select version() as version", []);
  const limit = String(rows[0]!.version).includes("MariaDB")
    ? `max_statement_time = ${queryTimeout / 1000}`
    : `max_execution_time = ${queryTimeout}`;
  if (queryTimeout > 0) await query(`set session ${limit}`, []);
  return {
    query,
    async *stream(sql, parameters, size) {
      let fields: Mysql.FieldPacket[] = [];
      let some: Row[] = [];
      const rowStream = client
        .execute(sql, typed(driver, parameters))
        .on("fields", (given: Mysql.FieldPacket[]) => {
          fields = given;
        })
        .stream({ highWaterMark: size });
      const fail = (error: Error): unknown => rowStream.destroy(error);
      client.once("error", fail);
      for await (const row of rowStream) {
        if (some.push(row as Row) < size) continue;
        yield exactRows(some, fields);
        some = [];
      }
      client.off("error", fail);
      yield exactRows(some, fields);
    },
    close() {
      client.destroy();
      for (const cutOff of running) cutOff();
    },
  };
}

export function mysql(ctx: BundleContext): Dialect {
  return {
    schemes: ["mysql", "mariadb"],
    family: "mysql",
    tablesQuery:
      "select table_schema as `schema`, table_name as name, table_type as type from information_schema.tables where table_schema = database() order by 2",
    async open(settings, ignore) {
      const config = configOf(settings, ignore);
      const driver = await ctx.import<typeof Mysql>("mysql2").catch((error: unknown) => {
        if (!isUnmet(error)) throw error;
        const hint = "Run: install npm:mysql2, or copy that package into deploy/.";
        const chain = error.message.startsWith("mysql2 ") ? [] : [error.message];
        throw new Unmet("MODULE_NOT_FOUND", {
          message: "MySQL and MariaDB need the driver mysql2, and no bundle offers it.",
          hint,
          chain,
        });
      });
      return { connect: (lost) => connect(driver, config, settings.queryTimeout, lost) };
    },
    detailsOf: (error) => ({ row: Number(/ at row (\d+)$/.exec(messageOf(error))?.[1]) || undefined }),
    stateOf(error) {
      const { fatal, errno = 0, sqlState } = error as Partial<Mysql.QueryError>;
      if (fatal || UNAVAILABLE.has(errno)) return "08S01";
      return errno === DUPLICATE_KEY ? "23505" : (sqlState?.replace("08S01", "HY000") ?? "HY000");
    },
  };
}
