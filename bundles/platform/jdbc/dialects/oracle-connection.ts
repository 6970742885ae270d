import { finishesWithin, Mutex } from "caravanserai/internal";
import type Oracle from "oracledb";
import type { Connection, RepeatedRow, Result, Row } from "../api.ts";
import { RowBuffer, type RowReader } from "../rows.ts";
import { convertEach } from "../values.ts";
import { bindOf, fetchTypeOf, rowReaderOf, rowsOf, statementOf, type Bind } from "./oracle-values.ts";

const ROWS_A_FETCH = 500;
const GOODBYE_MS = 2000;
const SAVEPOINT = "serai_rows";

interface Cursor {
  readonly reader: RowReader;
  readonly results: Oracle.ResultSet<unknown[]>;
}

/** Oracle has no BEGIN: a transaction lasts for as long as statements are not told to commit. */
export class OracleConnection implements Connection {
  readonly #driver: typeof Oracle;
  readonly #connection: Oracle.Connection;
  readonly #lowerCaseColumns: boolean;
  readonly #turns = new Mutex();
  #inTransaction = false;

  constructor(driver: typeof Oracle, connection: Oracle.Connection, lowerCaseColumns: boolean) {
    this.#driver = driver;
    this.#connection = connection;
    this.#lowerCaseColumns = lowerCaseColumns;
  }

  query(sql: string, parameters: readonly unknown[], shape?: RepeatedRow): Promise<Result> {
    return this.#turns.run(async () => {
      if (sql === "begin" || sql === "commit" || sql === "rollback") return this.#steer(sql);
      const width = parameters.length / (shape?.count ?? 1);
      const binds = convertEach(parameters, width, bindOf);
      if (shape && shape.count > 1) return this.#insertRows(shape, binds, width);
      const { text, isQuery } = statementOf(sql);
      if (isQuery) return this.#select(text, binds);
      const { rowsAffected = 0 } = await this.#connection.execute(text, binds, { autoCommit: !this.#inTransaction });
      return { rows: [], count: rowsAffected };
    });
  }

  async *stream(sql: string, parameters: readonly unknown[], size: number): AsyncGenerator<Row[]> {
    const cursor = await this.#open(statementOf(sql).text, convertEach(parameters, parameters.length, bindOf), size);
    for await (const rows of this.#fetch(cursor, size)) yield rows.map((values) => cursor.reader.read(values));
  }

  async cancel(): Promise<void> {
    await this.#connection.break().catch(() => undefined);
  }

  /** A server that has vanished never answers a goodbye. */
  async close(): Promise<void> {
    const closing = async (): Promise<void> => {
      if (this.#turns.busy) await this.cancel();
      await this.#connection.close();
    };
    await finishesWithin(GOODBYE_MS, closing()).catch(() => undefined);
  }

  async #steer(word: "begin" | "commit" | "rollback"): Promise<Result> {
    this.#inTransaction = word === "begin";
    if (word !== "begin") await this.#connection[word]();
    return { rows: [], count: 0 };
  }

  /** Oracle's INSERT takes one row, so the rows go as arrays. It keeps those that pass, unless they are undone. */
  async #insertRows({ head, row, count }: RepeatedRow, binds: readonly Bind[], width: number): Promise<Result> {
    const connection = this.#connection;
    const { text } = statementOf(`${head} ${row}`);
    if (this.#inTransaction) await connection.execute(`savepoint ${SAVEPOINT}`);
    try {
      const rows = width === 0 ? Array.from({ length: count }, () => []) : rowsOf(binds, width);
      const { batchErrors: [failure] = [] } = await connection.executeMany(text, rows, { batchErrors: true });
      if (failure) throw Object.assign(new Error(failure.message), { row: failure.offset! + 1 });
    } catch (error) {
      await (this.#inTransaction ? connection.execute(`rollback to ${SAVEPOINT}`) : connection.rollback());
      throw error;
    }
    if (!this.#inTransaction) await connection.commit();
    return { rows: [], count };
  }

  async #select(text: string, binds: Bind[]): Promise<Result> {
    const cursor = await this.#open(text, binds, ROWS_A_FETCH);
    const buffer = new RowBuffer(() => undefined);
    for await (const rows of this.#fetch(cursor, ROWS_A_FETCH)) {
      for (const values of rows) buffer.add(cursor.reader, values);
      if (buffer.failure) throw buffer.failure;
    }
    return { rows: buffer.rows, columns: cursor.reader.columns, count: buffer.rows.length };
  }

  async #open(text: string, binds: Bind[], fetchArraySize: number): Promise<Cursor> {
    const driver = this.#driver;
    const { resultSet, metaData } = await this.#connection.execute<unknown[]>(text, binds, {
      resultSet: true,
      outFormat: driver.OUT_FORMAT_ARRAY,
      fetchArraySize,
      fetchTypeHandler: (column) => fetchTypeOf(driver, column),
    });
    return { results: resultSet!, reader: rowReaderOf(driver, metaData!, this.#lowerCaseColumns) };
  }

  async *#fetch({ results }: Cursor, size: number): AsyncGenerator<unknown[][]> {
    try {
      for (let more = true; more;) {
        const rows = await results.getRows(size);
        more = rows.length === size;
        yield rows;
      }
    } finally {
      await results.close();
      // FOR UPDATE has begun a transaction, and a commit any sooner would have ended the cursor.
      if (!this.#inTransaction && this.#connection.transactionInProgress) await this.#connection.commit();
    }
  }
}
