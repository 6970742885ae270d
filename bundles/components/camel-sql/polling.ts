import { clock } from "caravanserai/internal";
import { isOutage, javaError, type Poller, type RunningSite } from "caravanserai/camel-core";
import type { DataSource, Row } from "caravanserai/jdbc";
import type { Exchange } from "caravanserai/routes";
import { mainStatement, statementOf, type SqlEndpoint } from "./options.ts";
import { nameColumns } from "./results.ts";
import { outputOf, rowMapper } from "./rows.ts";
import type { Statement } from "./statement.ts";
import { databaseFor } from "./transactions.ts";

export interface PollingStatements {
  /** Reads no further than it must to find `most` wanted rows. */
  select(x: Exchange, most: number, wanted?: (row: Row) => boolean): Promise<Row[]>;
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
    async select(x, most, wanted = () => true) {
      const [sql, parameters] = query.bind(x, null, options.separator);
      if (most <= 0) return (await source.query(sql, parameters)).rows.filter(wanted);
      const found: Row[] = [];
      for await (const rows of source.stream(sql, parameters, Math.max(most, 100)))
        if (found.push(...rows.filter(wanted)) >= most) break;
      return found.slice(0, most);
    },
    bodyOf: (rows, whole) => {
      const columns = Object.keys(rows[0] ?? {});
      // The route may change its body, and the row is needed afterwards.
      const body = outputOf({ rows: rows.map((row) => ({ ...row })), columns, count: rows.length }, options, map);
      return whole || options.outputType === "SelectOne" ? body : (body as unknown[])[0];
    },
    consumed: (x, rows) => mark(onConsume, x, rows),
    failed: (x, rows) => mark(onFailed, x, rows),
    batchComplete: async (x) => onBatch && source.query(...onBatch.bind(x, null, options.separator)),
  };
}

/** For `pollEnrich`: the first row, or all with `useIterator=false`. They are marked when the exchange's unit of work ends. */
export async function poller(endpoint: SqlEndpoint, site: RunningSite, source: DataSource): Promise<Poller> {
  const { useIterator, delay, maxMessagesPerPoll } = endpoint.options;
  const statements = await statementsOf(endpoint, site, source);
  return async (into, timeoutMs, signal) => {
    const deadline = timeoutMs < 0 ? Infinity : clock.monotonic() + timeoutMs;
    while (!signal.aborted) {
      const rows = await statements.select(into, useIterator ? 1 : maxMessagesPerPoll);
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
