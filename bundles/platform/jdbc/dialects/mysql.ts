// MySQL and MariaDB, through whichever bundle offers mysql2.
import type { BundleContext } from "caravanserai";
import type * as Mysql from "mysql2";
import type { ConnectionSettings, Dialect } from "../api.ts";
import { Described } from "../described.ts";
import { connectToServer, serverAddress, type Connector, type ServerAddress } from "../servers.ts";
import { tlsOptions, type TlsSettings } from "../tls.ts";
import { importDriver } from "./drivers.ts";
import { MysqlConnection, type MysqlContext } from "./mysql-connection.ts";
import { detailsOf, stateOf } from "./mysql-errors.ts";

function sslOf(tls: TlsSettings): Mysql.SslOptions {
  const { rejectUnauthorized, ...files } = tlsOptions(tls);
  const verifyIdentity = rejectUnauthorized && tls.mode !== "verify-ca";
  return { ...(files as Mysql.SslOptions), rejectUnauthorized, verifyIdentity };
}

function configOf({ database, user, password }: ServerAddress, settings: ConnectionSettings): Mysql.ConnectionOptions {
  return {
    database,
    user,
    password,
    connectTimeout: settings.connectTimeout,
    charset: "utf8mb4",
    supportBigNumbers: true,
    dateStrings: true,
    jsonStrings: true,
    rowsAsArray: true,
    maxPreparedStatements: 100,
    enableKeepAlive: true,
    keepAliveInitialDelay: 10_000,
    flags: ["-LOCAL_FILES"],
  };
}

export function mysql(ctx: BundleContext): Dialect {
  return {
    schemes: ["mysql", "mariadb"],
    family: "mysql",
    bindsByType: true,
    tablesQuery:
      "select table_schema as `schema`, table_name as name, table_type as type from information_schema.tables where table_schema = database() order by 2",
    async open(settings, ignore) {
      const address = serverAddress(settings);
      for (const name of address.options.keys()) if (name !== "tinyint1isbit") ignore(name);
      const context: MysqlContext = {
        driver: await importDriver<typeof Mysql>(ctx, "mysql2", "MySQL and MariaDB need", "install npm:mysql2"),
        settings,
        statements: new Described(),
        tinyIntIsBoolean: address.options.get("tinyint1isbit") !== "false",
      };
      const config = configOf(address, settings);
      const connector: Connector = {
        async connect(host, encrypted, lost) {
          const ssl = encrypted ? sslOf(address.tls) : undefined;
          const connection = new MysqlConnection(context, { ...config, ...host, ssl }, lost);
          await connection.open().catch(async (error: unknown) => {
            await connection.close();
            throw error;
          });
          return connection;
        },
        refusesTls: (error) => (error as Mysql.QueryError).code === "HANDSHAKE_NO_SSL_SUPPORT",
        readOnlyQuery: "select @@read_only + 0 as read_only",
      };
      return { connect: (lost) => connectToServer(address, connector, lost) };
    },
    detailsOf,
    stateOf,
  };
}
