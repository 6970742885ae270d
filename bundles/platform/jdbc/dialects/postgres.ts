import type pg from "pg";
import type { Connection, ConnectionSettings, Dialect } from "../api.ts";
import { connectToServer, serverAddress, type Connector, type ServerAddress } from "../servers.ts";
import { tlsOptions } from "../tls.ts";
import { PostgresConnection, PostgresContext, type PostgresClient } from "./postgres-connection.ts";
import { detailsOf, stateOf } from "./postgres-errors.ts";

const DEFAULT_PORT = 5432;
const URL_OPTIONS = new Set(["currentschema", "options", "applicationname", "application_name"]);

interface Login {
  readonly password: string | undefined;
  /** Whether the server may have the password itself, rather than a proof of it. */
  readonly mayReveal: boolean;
}

export async function connectClient(
  config: pg.ClientConfig,
  context: PostgresContext,
  lost: (cause: unknown) => void,
  login?: Login,
): Promise<Connection> {
  const { default: driver } = await import("pg");
  let asksForCleartext = false;
  let dateStyle = "ISO";
  const password = (): string => {
    if (login?.password === undefined) throw new Error("it asks for a password, and the data source has none");
    if (login.mayReveal || !asksForCleartext) return login.password;
    throw new Error("it asks for the password in the clear and offers no TLS. If that is meant, write sslmode=disable");
  };
  const client = new driver.Client({ ...config, password, pipeline: true } as pg.ClientConfig) as PostgresClient;
  client.connection.on("authenticationCleartextPassword", () => {
    asksForCleartext = true;
  });
  client.connection.on("parameterStatus", (status: { parameterName: string; parameterValue: string }) => {
    if (status.parameterName === "DateStyle") dateStyle = status.parameterValue;
  });
  try {
    await client.on("error", lost).connect();
    // Dates are read as the server's text, so that must have one meaning. JDBC asks for the same.
    if (!dateStyle.startsWith("ISO")) await client.query("set datestyle = iso");
  } catch (error) {
    client.connection.stream.destroy();
    throw error;
  }
  return new PostgresConnection(driver, client, context);
}

function configOf({ database, user, options }: ServerAddress, settings: ConnectionSettings): pg.ClientConfig {
  const schema = options.get("currentschema");
  const searchPath = schema && `-c search_path=${schema.replaceAll(/[\\ ]/g, "\\$&")}`;
  return {
    database,
    user,
    application_name: options.get("applicationname") ?? options.get("application_name") ?? "serai",
    options: [options.get("options"), searchPath].filter(Boolean).join(" "),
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
  bindsByType: true,
  tablesQuery: `select table_schema as schema, table_name as name, table_type as type from information_schema.tables
    where table_schema not in ('pg_catalog', 'information_schema') order by 1, 2`,
  async open(settings, ignore) {
    const address = serverAddress(settings);
    const { tls, password } = address;
    for (const name of address.options.keys()) if (!URL_OPTIONS.has(name)) ignore(name);
    const context = new PostgresContext(settings);
    const connectorWith = (config: pg.ClientConfig): Connector => ({
      connect({ host, port = DEFAULT_PORT }, encrypted, lost) {
        const mayReveal = encrypted || tls.mode === "disable" || host.startsWith("/");
        const ssl = encrypted && tlsOptions(tls);
        return connectClient({ ...config, host, port, ssl }, context, lost, { password, mayReveal });
      },
      refusesTls(error) {
        const { message, code, routine } = error as pg.DatabaseError;
        // pg_hba.conf may have only a hostnossl line for this client.
        const noRule = code === "28000" && routine === "ClientAuthentication";
        return noRule || message === "The server does not support SSL connections";
      },
      readOnlyQuery: "select current_setting('transaction_read_only') = 'on' as read_only",
    });
    const config = configOf(address, settings);
    return {
      connect: (lost) => connectToServer(address, connectorWith(config), lost),
      async link(kind, lost) {
        const own = { ...config, statement_timeout: 0, ...(kind === "replication" && { replication: "database" }) };
        const connection = await connectToServer(address, connectorWith(own), lost);
        return (connection as PostgresConnection).asLink();
      },
    };
  },
  detailsOf,
  stateOf,
};
