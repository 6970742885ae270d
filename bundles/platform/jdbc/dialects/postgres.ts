import { readFileSync } from "node:fs";
import type { ConnectionOptions } from "node:tls";
import { Problem } from "caravanserai";
import type pg from "pg";
import type { Connection, ConnectionSettings, Dialect, Result } from "../api.ts";
import { serverAddress } from "../settings.ts";
import { numbered } from "../sql-text.ts";
import { exactInteger } from "../values.ts";
import { insertRows, type RunFailure } from "./postgres-rows.ts";

const BIGINT = 20;
const TEXT_ARRAY = 1009;
const BIGINT_ARRAY = 1016;
/** date, timestamp, timestamptz, interval, json, jsonb, point and circle: `pg` would round them or move them to another zone. */
const KEPT_AS_TEXT = new Set([1082, 1114, 1184, 1186, 114, 3802, 600, 718]);
const ARRAYS_KEPT_AS_TEXT = new Set([1182, 1115, 1185, 1187, 199, 3807, 1231]);
/** A server that is shutting down, starting, out of disk or connections, or no longer the primary. */
const UNAVAILABLE = /^(?:08(?!P01)|57P0|53[13]00|25006)/;

type Parser = (text: string) => unknown;

function parserFor(types: typeof pg.types, type: number): Parser {
  const standard = types.getTypeParser as (type: number) => Parser;
  const integers = (item: unknown): unknown => {
    if (Array.isArray(item)) return item.map(integers);
    return typeof item === "string" ? exactInteger(item) : item;
  };
  if (type === BIGINT) return exactInteger;
  if (type === BIGINT_ARRAY) return (text) => integers(standard(TEXT_ARRAY)(text));
  return KEPT_AS_TEXT.has(type) ? String : standard(ARRAYS_KEPT_AS_TEXT.has(type) ? TEXT_ARRAY : type);
}

function resultOf(answer: pg.QueryResult | pg.QueryResult[]): Result {
  const { rows, fields, rowCount } = Array.isArray(answer) ? answer.at(-1)! : answer;
  return {
    rows,
    columns: fields.length > 0 ? fields.map(({ name }) => name) : undefined,
    count: rowCount ?? rows.length,
  };
}

export async function connectClient(config: pg.ClientConfig, lost: (cause: unknown) => void): Promise<Connection> {
  const { default: driver } = await import("pg");
  const { Client, types } = driver;
  const getTypeParser = (type: number): Parser => parserFor(types, type);
  const client = new Client({ ...config, pipeline: true, types: { getTypeParser } } as pg.ClientConfig);
  await client.on("error", lost).connect();
  const { connection } = client;
  let running = 0;
  return {
    async query(sql, parameters, shape) {
      const { stream } = connection;
      // Statements of one tick leave in one write.
      if (stream.writableCorked === 0) {
        stream.cork();
        process.nextTick(() => stream.uncork());
      }
      running++;
      try {
        const inserting = shape && insertRows(driver, client, shape, parameters);
        if (inserting) return await inserting;
        return resultOf(
          await (parameters.length === 0 ? client.query(sql) : client.query(numbered(sql), parameters as unknown[])),
        );
      } finally {
        running--;
      }
    },
    close() {
      const { stream } = connection;
      if (running === 0) void client.end().catch(() => undefined);
      // A server that has vanished never answers a goodbye.
      setImmediate(() => stream.destroy());
    },
  };
}

/** The certificate is checked unless `sslmode=no-verify` says otherwise. */
function tlsOf(options: URLSearchParams): ConnectionOptions | false {
  const mode = options.get("sslmode") ?? (options.has("ssl") && options.get("ssl") !== "false" ? "require" : "disable");
  if (mode === "disable" || mode === "allow") return false;
  const file = (name: string): Buffer | undefined => (options.has(name) ? readFileSync(options.get(name)!) : undefined);
  const anyName = mode === "verify-ca" ? { checkServerIdentity: () => undefined } : {};
  return {
    ca: file("sslrootcert"),
    cert: file("sslcert"),
    key: file("sslkey"),
    rejectUnauthorized: mode !== "no-verify",
    ...anyName,
  };
}

const URL_OPTIONS = new Set([
  "user",
  "password",
  "ssl",
  "sslmode",
  "sslrootcert",
  "sslcert",
  "sslkey",
  "currentSchema",
  "options",
  "ApplicationName",
  "application_name",
]);

function configOf(settings: ConnectionSettings, ignore: (option: string) => void): pg.ClientConfig {
  const { options, password, ...address } = serverAddress(settings);
  const schema = options.get("currentSchema");
  for (const name of options.keys()) if (!URL_OPTIONS.has(name)) ignore(name);
  return {
    ...address,
    port: address.port ?? 5432,
    password: () =>
      password ??
      Promise.reject(
        new Problem("OPTION_MISSING", { message: "it asks for a password, and the data source has none" }),
      ),
    ssl: tlsOf(options),
    application_name: options.get("ApplicationName") ?? options.get("application_name") ?? "serai",
    options: [options.get("options"), schema && `-c search_path=${schema.replaceAll(/[\\ ]/g, "\\$&")}`]
      .filter(Boolean)
      .join(" "),
    connectionTimeoutMillis: settings.connectTimeout,
    statement_timeout: settings.queryTimeout,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  };
}

export const postgres: Dialect = {
  schemes: ["postgres", "postgresql"],
  family: "postgres",
  savepoints: true,
  cursors: true,
  atomicInserts: true,
  tablesQuery: `select table_schema as schema, table_name as name, table_type as type from information_schema.tables
    where table_schema not in ('pg_catalog', 'information_schema') order by 1, 2`,
  async open(settings, ignore) {
    const config = configOf(settings, ignore);
    return { connect: (lost) => connectClient(config, lost) };
  },
  detailsOf(error) {
    const { code, detail, where = "", parametersBefore = 0 } = error as Partial<pg.DatabaseError & RunFailure>;
    // Other details quote whole rows.
    return {
      note: code === "23505" || code === "23503" ? detail : undefined,
      parameter: parametersBefore + Number(/portal.* \$(\d+)/.exec(where)?.[1]) || undefined,
    };
  },
  stateOf(error) {
    const { severity, code = "", syscall } = error as Partial<pg.DatabaseError & NodeJS.ErrnoException>;
    if (severity === undefined) return syscall === undefined ? "HY000" : "08006";
    return UNAVAILABLE.test(code) || severity === "FATAL" ? "08006" : code.replace("08P01", "07001");
  },
};
