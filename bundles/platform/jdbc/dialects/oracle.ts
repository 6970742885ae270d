// Oracle Database, through node-oracledb in its thin mode.
import type { BundleContext } from "caravanserai";
import type Oracle from "oracledb";
import type { Dialect } from "../api.ts";
import { importDriver } from "./drivers.ts";
import { detailsOf, stateOf } from "./oracle-errors.ts";
import { oracleAddress } from "./oracle-url.ts";

/** Decimals are read and bound as text. */
const SESSION = "alter session set nls_numeric_characters = '.,'";

export function oracle(ctx: BundleContext): Dialect {
  return {
    schemes: ["oracle"],
    family: "oracle",
    bindsByType: true,
    probeQuery: "select 1 from dual",
    versionQuery: `select banner as "version" from v$version where rownum = 1`,
    tablesQuery: `select user as "schema", object_name as "name", object_type as "type" from user_objects
      where object_type in ('TABLE', 'VIEW') and object_name not like 'BIN$%' order by 2`,
    async open(settings) {
      const { lowerCaseColumns, ...address } = oracleAddress(settings.url);
      const driver = await importDriver<typeof Oracle>(
        ctx,
        "oracledb",
        "Oracle needs",
        "feature:install oracle-driver",
      );
      const { OracleConnection } = await import("./oracle-connection.ts");
      const attributes = {
        ...address,
        user: settings.user ?? address.user,
        password: settings.password ?? address.password,
        connectTimeout: Math.ceil(settings.connectTimeout / 1000),
      };
      return {
        async connect() {
          const opened = await driver.getConnection(attributes);
          const connection = new OracleConnection(driver, opened, lowerCaseColumns);
          opened.callTimeout = settings.queryTimeout;
          await connection.query(SESSION, []).catch(async (error: unknown) => {
            await connection.close();
            throw error;
          });
          return connection;
        },
      };
    },
    detailsOf,
    stateOf,
  };
}
