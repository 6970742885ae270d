import { Batch, COLUMN_NAMES, javaError } from "caravanserai/camel-core";
import { isPermanent, permanent } from "caravanserai/internal";
import { withoutQuoted, quoteName, type Dialect, type Result, type Row, type SqlError } from "caravanserai/jdbc";
import { keysInOrder } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";

const LONGEST_NAME = 80;

export const OUTPUT_TYPES = ["SelectList", "SelectOne", "StreamList"] as const;

/** Lets Simple find the columns of such rows in any letter case, as in Camel. */
export function nameColumns({ properties }: Exchange, row: Row | undefined): void {
  if (row)
    properties.set(COLUMN_NAMES, [
      ...new Set([...((properties.get(COLUMN_NAMES) ?? []) as string[]), ...Object.keys(row)]),
    ]);
}

/** What a person knows a row by: its first column, which is most often its id. */
export function nameOf(row: Row | undefined): string {
  const [column] = row ? keysInOrder(row) : [];
  return column === undefined ? "An empty result" : `${column}=${String(row![column])}`.slice(0, LONGEST_NAME);
}

/** A row of one column stands for its value. */
export function selectOne({ rows, columns = [] }: Result): unknown {
  if (rows.length > 1)
    throw javaError("java.sql.SQLDataException", `SelectOne needs one row at most, but the query gave ${rows.length}.`);
  if (rows.length === 0) return null;
  return columns.length === 1 ? rows[0]![columns[0]!] : rows[0];
}

/**
 * A body for `split`. The query runs now, so that it fails at its own step; its connection is freed with the unit of
 * work at the latest.
 */
export async function streamedRows(x: Exchange, rows: AsyncGenerator<Row[], void>): Promise<AsyncIterable<Batch<Row>>> {
  const first = await rows.next();
  nameColumns(x, first.value?.[0]);
  x.unit.afterwards(() => rows.return());
  return (async function* () {
    try {
      for (let next = first; !next.done; next = await rows.next()) yield new Batch(next.value);
    } finally {
      await rows.return();
    }
  })();
}

/** Has PostgreSQL give back the generated columns; other databases tell the key unasked. */
export function returningKeys(sql: string, dialect: Dialect, columns: unknown): string {
  if (dialect.family === "oracle")
    throw javaError(
      "java.sql.SQLFeatureNotSupportedException",
      "Generated keys are not read from Oracle. Select the sequence's next value first.",
    );
  const code = withoutQuoted(sql);
  if (dialect.family !== "postgres" || /\breturning\b/i.test(code) || !/^\s*(?:insert|update)\b/i.test(code))
    return sql;
  const names = Array.isArray(columns) ? columns.map(String) : (columns?.toString().split(",") ?? []);
  const quoted = names.map((name) => name.trim()).map((name) => (/^[a-z_]\w*$/i.test(name) ? name : quoteName(name)));
  return `${sql.replace(/;\s*$/, "")}\nreturning ${quoted.join(", ") || "*"}`;
}

export function generatedKeys({ rows, insertId }: Result): Row[] {
  return insertId === undefined ? rows : [{ GENERATED_KEY: insertId }];
}

const SPRING_CLASSES: readonly (readonly [state: string, name: string])[] = [
  ["23505", "dao.DuplicateKeyException"],
  ["23", "dao.DataIntegrityViolationException"],
  ["22", "dao.DataIntegrityViolationException"],
  ["40", "dao.DeadlockLoserDataAccessException"],
  ["42", "jdbc.BadSqlGrammarException"],
  ["", "jdbc.UncategorizedSQLException"],
];

/** Camel's `sql:` fails with Spring's exceptions, whose cause is the SQLException; handlers may name either. */
export function asSpringError(error: unknown): unknown {
  const { sqlState = "" } = error as Partial<SqlError>;
  const [, name] = SPRING_CLASSES.find(([state]) => sqlState.startsWith(state))!;
  return wrappedAs(`org.springframework.${name}`, error);
}

/** A database's refusal as the cause of an error of this class. Any other error stays as it is. */
export function wrappedAs(className: string, error: unknown): unknown {
  const { sqlState, message } = error as Partial<SqlError>;
  if (sqlState === undefined) return error;
  const wrapped = Object.assign(javaError(className, message!, error), { sqlState });
  return isPermanent(error) ? permanent(wrapped) : wrapped;
}

/** A header that steers a statement, unless a caller from outside has sent it. */
export function steering({ headers }: Exchange, name: string): unknown {
  const value = headers.get(name);
  return value === undefined || headers.sourceOf(name) !== undefined ? undefined : (value ?? undefined);
}
