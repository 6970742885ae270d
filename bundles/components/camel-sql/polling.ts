import { clock } from "caravanserai/internal";
import { isOutage, javaError, type Poller, type RunningSite } from "caravanserai/camel-core";
import { changesRows, type DataSource, type Queryable, type Row } from "caravanserai/jdbc";
import { keysInOrder, orderedObject } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { labelled } from "./labels.ts";
import { mainStatement, statementOf, type SqlEndpoint } from "./options.ts";
import { nameColumns } from "./results.ts";
import { outputOf, rowMapper } from "./rows.ts";
import type { Bound, Statement } from "./statement.ts";
import { databaseFor } from "./transactions.ts";

const FEWEST_ROWS_A_FETCH = 100;

export interface PollingStatements {
  /** The statement on one line. */
  readonly label: string;
  /** The statement changes the rows that it gives, as `update … returning` does. */
  readonly claims: boolean;
  bind(x: Exchange): Bound;
  /** With a limit it reads some rows at a time, and no further than the caller does. */
  select(x: Exchange, most: number): AsyncIterable<Row[]>;
  bodyOf(rows: Row[], whole: boolean): unknown;
  consumed(x: Exchange, rows: readonly Row[]): Promise<void>;
  failed(x: Exchange, rows: readonly Row[]): Promise<void>;
  batchComplete(x: Exchange): Promise<unknown>;
}

export async function statementsOf(
  endpoint: SqlEndpoint,
  site: RunningSite,
  source: DataSource,
): Promise<PollingStatements> {
  const { options } = endpoint;
  const optional = (written: string | undefined): Statement | undefined =>
    written === undefined ? undefined : statementOf(written, site, options);
  const query = mainStatement(endpoint, site);
  const map = await rowMapper(site, options);
  const [onConsume, onFailed, onBatch] = [
    options.onConsume,
    options.onConsumeFailed,
    options.onConsumeBatchComplete,
  ].map(optional);

  async function mark(statement: Statement | undefined, x: Exchange, rows: readonly Row[]): Promise<void> {
    for (const row of statement ? rows : []) {
      const { count } = await databaseFor(x, source).query(...statement!.bind(x, row, options.separator));
      if (options.expectedUpdateCount < 0 || count === options.expectedUpdateCount) continue;
      throw javaError(
        "java.sql.SQLException",
        `Marking a consumed row changed ${count} rows, not ${options.expectedUpdateCount}.`,
      );
    }
  }

  return {
    label: query.written.replaceAll(/\s+/g, " ").trim(),
    claims: changesRows(query.written),
    bind: (x) => query.bind(x, null, options.separator),
    async *select(x, most) {
      const [sql, parameters] = query.bind(x, null, options.separator);
      const database = labelled(source, source.cancelledWith(x.unit));
      if (most > 0) yield* database.stream(sql, parameters, Math.max(most + 1, FEWEST_ROWS_A_FETCH));
      else yield (await database.query(sql, parameters)).rows;
    },
    bodyOf: (rows, whole) => {
      const columns = keysInOrder(rows[0] ?? {});
      // The route may change its body, and the row is needed afterwards.
      const copies = rows.map((row) => orderedObject(columns.map((column) => [column, row[column]])));
      const body = outputOf({ rows: copies, columns, count: rows.length }, options, map);
      return whole || options.outputType === "SelectOne" ? body : (body as unknown[])[0];
    },
    consumed: (x, rows) => mark(onConsume, x, rows),
    failed: (x, rows) => mark(onFailed, x, rows),
    batchComplete: async (x) => onBatch && source.query(...onBatch.bind(x, null, options.separator)),
  };
}

/**
 * For `pollEnrich`: the first row, or all with `useIterator=false`. They are marked when the exchange's unit of work
 * ends.
 */
export async function poller(endpoint: SqlEndpoint, site: RunningSite, source: DataSource): Promise<Poller> {
  const { useIterator, delay, maxMessagesPerPoll } = endpoint.options;
  const statements = await statementsOf(endpoint, site, source);
  const most = useIterator ? 1 : maxMessagesPerPoll;

  async function select(x: Exchange): Promise<Row[]> {
    let found: Row[] = [];
    for await (const rows of statements.select(x, most)) {
      found = found.concat(rows);
      if (most > 0 && found.length >= most) return found.slice(0, most);
    }
    return found;
  }

  /** A row that is claimed and not taken would be lost, so that fails the claim. */
  function claim(x: Exchange): Promise<Row[]> {
    const run = async (database: Queryable): Promise<Row[]> => {
      const { rows } = await database.query(...statements.bind(x));
      if (most <= 0 || rows.length <= most) return rows;
      const message = `The statement claims ${rows.length} rows, and pollEnrich takes ${most}. Give it a LIMIT.`;
      throw javaError("java.sql.SQLException", message);
    };
    return x.transaction ? run(databaseFor(x, source)) : source.transaction(run);
  }

  return async (into, timeoutMs, signal) => {
    const deadline = timeoutMs < 0 ? Infinity : clock.monotonic() + timeoutMs;
    while (!signal.aborted) {
      const rows = await (statements.claims ? claim(into) : select(into));
      if (rows.length > 0) {
        const x = site.createExchange(statements.bodyOf(rows, !useIterator));
        nameColumns(into, rows[0]);
        into.unit.add(
          {
            commit: () => statements.consumed(x, rows),
            rollback: (error) => !isOutage(error) && !into.unit.aborted && statements.failed(x, rows),
          },
          "acknowledge",
        );
        return x;
      }
      if (clock.monotonic() >= deadline) break;
      await clock.sleep(Math.min(delay, deadline - clock.monotonic()), signal).catch(() => undefined);
    }
    return undefined;
  };
}
