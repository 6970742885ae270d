import { messageOf } from "caravanserai/internal";
import { isTrue, javaError, toText, unbatched, type Processor, type RunningSite } from "caravanserai/camel-core";
import {
  combineResults,
  isQuery,
  type DataSource,
  type Queryable,
  type Result,
  type Row,
  type SqlError,
} from "caravanserai/jdbc";
import type { Exchange } from "caravanserai/routes";
import { labelled } from "./labels.ts";
import { compile, mainStatement, type SqlEndpoint } from "./options.ts";
import { asSpringError, generatedKeys, nameColumns, returningKeys, steering, streamedRows } from "./results.ts";
import { outputOf, rowMapper, type RowMapper } from "./rows.ts";
import type { Statement } from "./statement.ts";
import { databaseFor, traced } from "./transactions.ts";

const ROWS_A_ROUND = 5000;

/** A list is one round; rows that are still being read come in rounds, so that memory stays flat. */
async function* roundsOf(body: Iterable<unknown> | AsyncIterable<unknown>): AsyncGenerator<readonly unknown[]> {
  let round: unknown[] = [];
  for await (const item of body) {
    for (const row of unbatched(item)) round.push(row);
    if (round.length < ROWS_A_ROUND) continue;
    yield round;
    round = [];
  }
  yield round;
}

async function* mapped(rounds: AsyncGenerator<Row[], void>, map: RowMapper): AsyncGenerator<Row[], void> {
  for await (const rows of rounds) yield rows.map(map) as Row[];
}

export async function produce(endpoint: SqlEndpoint, site: RunningSite, source: DataSource): Promise<Processor> {
  const { options } = endpoint;
  const dialect = await source.ready();
  const map = await rowMapper(site, options);
  const fixed = options.useMessageBodyForSql ? undefined : mainStatement(endpoint, site);

  function statementFor(x: Exchange): Statement {
    const written = fixed ? steering(x, "CamelSqlQuery") : x.text();
    return written === undefined ? fixed! : compile(toText(written), site, options, false);
  }

  function output(x: Exchange, value: unknown): void {
    if (options.outputHeader !== undefined) x.headers.set(options.outputHeader, value);
    else if (!options.noop) x.body = value;
  }

  function runBatch(
    x: Exchange,
    statement: Statement,
    body: unknown,
    finish: (sql: string) => string,
  ): Promise<Result> {
    if (statement.text === undefined)
      throw javaError("java.sql.SQLException", "A batch cannot have an IN list, whose length may differ by row.");
    const sql = finish(statement.text);
    let sent = 0;
    const send = async (to: Queryable, rows: readonly unknown[]): Promise<Result> => {
      const values: unknown[][] = [];
      try {
        for (const row of rows) values.push(statement.bind(x, row, options.separator)[1]);
        return await labelled(source, to).batch(sql, values);
      } catch (error) {
        const row = values.length < rows.length ? values.length : (error as SqlError).row;
        throw row === undefined
          ? error
          : Object.assign(error as Error, { message: `Row ${sent + row + 1} of the batch: ${messageOf(error)}` });
      } finally {
        sent += rows.length;
      }
    };
    const several =
      typeof body === "object" && body !== null && !(body instanceof Map) && !(body instanceof Uint8Array);
    if (Array.isArray(body)) return send(databaseFor(x, source), body);
    if (!several || !(Symbol.asyncIterator in body || Symbol.iterator in body))
      return send(databaseFor(x, source), body === null || body === undefined ? [] : [body]);
    const sendAll = async (to: Queryable): Promise<Result> => {
      const results: Result[] = [];
      for await (const rows of roundsOf(body as AsyncIterable<unknown>)) results.push(await send(to, rows));
      return combineResults(results);
    };
    if (x.transaction) return sendAll(databaseFor(x, source));
    return source.transaction((own) => sendAll(traced(x, source, own)), x.unit);
  }

  function deliver(x: Exchange, result: Result, wantsKeys: boolean): void {
    if (wantsKeys) {
      const keys = generatedKeys(result);
      x.headers.set("CamelSqlGeneratedKeyRows", keys);
      x.headers.set("CamelSqlGeneratedKeysRowCount", keys.length);
    }
    if (wantsKeys || options.batch || !result.columns) return x.headers.set("CamelSqlUpdateCount", result.count);
    nameColumns(x, result.rows[0]);
    output(x, outputOf(result, options, map));
    x.headers.set("CamelSqlRowCount", result.rows.length);
  }

  return async (x) => {
    const statement = statementFor(x);
    const body = fixed ? x.body : x.headers.get("CamelSqlParameters");
    const asksForKeys = isTrue(steering(x, "CamelSqlRetrieveGeneratedKeys"));
    const finish = (sql: string): string =>
      asksForKeys ? returningKeys(sql, dialect, steering(x, "CamelSqlGeneratedColumns")) : sql;
    try {
      if (options.batch) return deliver(x, await runBatch(x, statement, body, finish), asksForKeys);
      const [sql, parameters] = statement.bind(x, body, options.separator);
      const database = labelled(source, databaseFor(x, source));
      if (options.outputType !== "StreamList" || !isQuery(sql))
        return deliver(x, await database.query(finish(sql), parameters), asksForKeys && !isQuery(sql));
      const rounds = database.stream(sql, parameters, options.fetchSize);
      output(x, await streamedRows(x, map ? mapped(rounds, map) : rounds));
    } catch (error) {
      throw asSpringError(error);
    }
  };
}
