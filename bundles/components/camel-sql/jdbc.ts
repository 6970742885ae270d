import { choice, flag, integer, text } from "caravanserai";
import { refused, JAVA_CLASSES, component, isTrue, javaError } from "caravanserai/camel-core";
import { isQuery, type Result } from "caravanserai/jdbc";
import type { Exchange } from "caravanserai/routes";
import { labelled } from "./labels.ts";
import {
  generatedKeys,
  nameColumns,
  OUTPUT_TYPES,
  returningKeys,
  selectOne,
  steering,
  streamedRows,
} from "./results.ts";
import { dataSourceOf, lookUp } from "./sources.ts";
import { Statement, type Bound } from "./statement.ts";
import { databaseFor } from "./transactions.ts";

const OPTIONS = {
  useHeadersAsParameters: flag({
    doc: "Binds :?name to the header of that name, or to that key of the header CamelJdbcParameters.",
  }),
  allowNamedParameters: flag({ doc: "Whether :?name is a parameter at all.", default: true }),
  outputType: choice(OUTPUT_TYPES, {
    doc: "A query's rows as a list, its only row or value, or a stream for split.",
    default: "SelectList",
  }),
  readSize: integer({ doc: "The most rows in a list; 0 for all.", default: 0, min: 0, aliases: ["statement.maxRows"] }),
  fetchSize: integer({
    doc: "How many rows of a stream are read at a time.",
    default: 1000,
    min: 1,
    aliases: ["statement.fetchSize"],
  }),
  resetAutoCommit: flag({
    doc: "Either way, a statement commits by itself unless the route is transacted.",
    default: true,
  }),
  transacted: flag({ doc: "Either way, a statement joins the transaction of a transacted route." }),
  useJDBC4ColumnNameAndLabelSemantics: flag({ doc: "Either way, a column is known by its alias.", default: true }),
  useGetBytesForBlob: flag({ doc: "Either way, a blob is read as bytes." }),
  dataSource: text({ doc: "The data source, when the path is default.", aliases: ["dataSourceName"] }),
};

/** As in Camel, these two names mean the only data source unless one is called so. */
const DEFAULT_NAMES = new Set(["default", "dataSource", ""]);

export const jdbc = component({
  schemes: ["jdbc"],
  station: ({ path }) => ({ kind: "database", name: path }),
  summary: "Runs the SQL that is in the body.",
  syntax: "jdbc:dataSource",
  pathParameters: "dataSourceName",
  options: OPTIONS,
  omitted: [
    refused(JAVA_CLASSES, "outputClass beanRowMapper connectionStrategy prepareStatementStrategy"),
    refused("Limit the rows with readSize.", "parameters"),
  ],
  prepare: ({ path, options }, site) =>
    lookUp(site, options.dataSource ?? path).catch((error: unknown) => {
      if (options.dataSource !== undefined || !DEFAULT_NAMES.has(path)) throw error;
      return lookUp(site, undefined);
    }),
  async produce({ path, options }, site) {
    const name = options.dataSource ?? path;
    const source = await dataSourceOf(site, name).catch((error: unknown) => {
      if (!DEFAULT_NAMES.has(name) || (error as { code?: string }).code !== "REFERENCE_MISSING") throw error;
      return dataSourceOf(site, undefined);
    });
    const dialect = await source.ready();
    let last: { readonly written: string; readonly statement: Statement } | undefined;

    function bind(x: Exchange): Bound {
      const written = x.text();
      if (written.trim() === "")
        throw javaError("java.sql.SQLException", "jdbc: needs a statement in the body, which is empty.");
      if (!options.useHeadersAsParameters || !options.allowNamedParameters) return [written, []];
      if (last?.written !== written)
        last = { written, statement: new Statement(written, site, { named: true, expressions: false }) };
      return last.statement.bind(x, null, ",", x.headers.get("CamelJdbcParameters"));
    }

    function deliver(x: Exchange, result: Result, wantsKeys: boolean): void {
      if (wantsKeys) {
        const keys = generatedKeys(result);
        x.headers.set("CamelGeneratedKeysRows", keys);
        x.headers.set("CamelGeneratedKeysRowCount", keys.length);
      }
      if (wantsKeys || !result.columns) return x.headers.set("CamelJdbcUpdateCount", result.count);
      const rows = options.readSize > 0 ? result.rows.slice(0, options.readSize) : result.rows;
      x.body = options.outputType === "SelectOne" ? selectOne(result) : rows;
      nameColumns(x, rows[0]);
      x.headers.set("CamelJdbcRowCount", rows.length);
      x.headers.set("CamelJdbcColumnNames", result.columns);
    }

    return async (x) => {
      const [sql, parameters] = bind(x);
      const database = labelled(source, databaseFor(x, source));
      if (options.outputType === "StreamList" && isQuery(sql)) {
        x.body = await streamedRows(x, database.stream(sql, parameters, options.fetchSize));
        return;
      }
      const wantsKeys = isTrue(steering(x, "CamelRetrieveGeneratedKeys")) && !isQuery(sql);
      deliver(
        x,
        await database.query(
          wantsKeys ? returningKeys(sql, dialect, steering(x, "CamelGeneratedColumns")) : sql,
          parameters,
        ),
        wantsKeys,
      );
    };
  },
});
