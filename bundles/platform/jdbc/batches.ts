import type { ErrorDetails, RepeatedRow, Result, SqlError } from "./api.ts";
import type { PooledConnection } from "./pooled-connection.ts";
import { plainInsert, textOf } from "./sql-text.ts";
import { Refusal } from "./values.ts";

export const MAX_ROWS_A_STATEMENT = 1000;
export const MAX_PARAMETERS = 30_000;
/** Well below MySQL's packet limit. */
export const MAX_BYTES_A_STATEMENT = 1 << 20;
const MAX_IN_FLIGHT = 500;

/** `rows` are those of a batch that it stands for. */
export type Statement = readonly [
  sql: string,
  parameters: readonly unknown[],
  rows?: { readonly first: number; readonly count: number },
  shape?: RepeatedRow,
];

export function weightOf(parameters: readonly unknown[]): number {
  let weight = 0;
  for (const value of parameters) weight += (value as { length?: number } | null | undefined)?.length ?? 8;
  return weight;
}

/** A plain INSERT becomes a few statements of many rows; anything else stays one for each row. */
export function statementsOf(sql: string, rows: readonly (readonly unknown[])[]): Statement[] {
  const insert = plainInsert(sql);
  // A row of the wrong length would shift every value after it.
  if (!insert || rows.some((row) => row.length !== insert.width))
    return rows.map((row, first) => [sql, row, { first, count: 1 }]);
  const most = Math.min(MAX_ROWS_A_STATEMENT, MAX_PARAMETERS / insert.width);
  const statements: Statement[] = [];
  for (let next = 0; next < rows.length;) {
    const values: unknown[] = [];
    let count = 0;
    for (let weight = 0; next < rows.length && count < most && weight < MAX_BYTES_A_STATEMENT; count++) {
      const row = rows[next++]!;
      weight += weightOf(row);
      for (const value of row) values.push(value);
    }
    const shape = { ...insert, count };
    statements.push([textOf(shape), values, { first: next - count, count }, shape]);
  }
  return statements;
}

function withRow(error: Partial<SqlError>, [, parameters, rows]: Statement, { driver }: PooledConnection): unknown {
  if (!rows || !/^2[23]/.test(error.sqlState ?? "")) return error;
  const { driverError } = error;
  const details: ErrorDetails =
    driverError instanceof Refusal ? driverError : (driver.dialect.detailsOf?.(driverError) ?? {});
  const { parameter, row = parameter && Math.ceil((parameter * rows.count) / parameters.length) } = details;
  return Object.assign(error, { row: rows.count === 1 ? rows.first : row && rows.first + row - 1 });
}

/**
 * Sends statements without waiting for each answer, and adds up their results. The first failure is the one that is
 * thrown.
 */
export async function pipeline(pooled: PooledConnection, statements: readonly Statement[]): Promise<Result> {
  const results: Result[] = [];
  // Where a failure does not stop the statements behind it, they might run after the database has ended the
  // transaction.
  const window = pooled.driver.dialect.savepoints ? MAX_IN_FLIGHT : 1;
  for (let start = 0; start < statements.length; start += window) {
    for (const outcome of await Promise.allSettled(
      statements.slice(start, start + window).map(([sql, parameters, , shape]) => pooled.run(sql, parameters, shape)),
    )) {
      if (outcome.status === "rejected")
        throw withRow(outcome.reason as Partial<SqlError>, statements[results.length]!, pooled);
      results.push(outcome.value);
    }
  }
  return combineResults(results);
}

/** The results of a batch's parts as one. */
export function combineResults(results: readonly Result[]): Result {
  return {
    ...results[0],
    rows: results.flatMap(({ rows }) => rows),
    count: results.reduce((sum, { count }) => sum + count, 0),
  };
}
