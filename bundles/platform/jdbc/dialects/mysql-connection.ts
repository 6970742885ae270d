import { Mutex } from "caravanserai/internal";
import { wholeNumber } from "caravanserai/values";
import type * as Mysql from "mysql2";
import type { Connection, ConnectionSettings, RepeatedRow, Result, Row } from "../api.ts";
import type { Described } from "../described.ts";
import { RowBuffer, RowReader } from "../rows.ts";
import { isQuery } from "../sql-text.ts";
import { convertEach, Refusal, type ParameterKind } from "../values.ts";
import { parameterColumns } from "./mysql-parameters.ts";
import { Encoder, kindOf, readerFor } from "./mysql-types.ts";

const CHANGES_TYPES = /^\s*(?:create|alter|drop|rename|use)\b/i;
/** What the protocol adds to a parameter, at most. */
const BYTES_A_PARAMETER = 12;

export type Kinds = readonly (ParameterKind | undefined)[];

/** What all connections to one database share. */
export interface MysqlContext {
  readonly driver: typeof Mysql;
  readonly settings: ConnectionSettings;
  readonly statements: Described<Kinds>;
  readonly tinyIntIsBoolean: boolean;
}

function sizeOf(value: unknown): number {
  return BYTES_A_PARAMETER + (typeof value === "string" || Buffer.isBuffer(value) ? Buffer.byteLength(value) : 0);
}

export class MysqlConnection implements Connection {
  connectAgain?: () => Promise<Connection>;
  readonly #client: Mysql.Connection;
  readonly #context: MysqlContext;
  readonly #encoder: Encoder;
  readonly #mutex = new Mutex();
  /** Rejects the command that is under way. */
  #interrupt: ((error: Error) => void) | undefined;
  #cancelling: Promise<void> | undefined;
  #closedBy: Error | undefined;
  #maxPacket = Infinity;

  constructor(context: MysqlContext, config: Mysql.ConnectionOptions, lost: (cause: unknown) => void) {
    this.#context = context;
    this.#encoder = new Encoder(context.driver, context.settings);
    this.#client = context.driver.createConnection(config).on("error", (error: Error) => {
      this.#end(error);
      lost(error);
    });
  }

  /** Waits for the login, and sets up the session. */
  async open(): Promise<void> {
    const { queryTimeout } = this.#context.settings;
    const { rows } = await this.#run("select version() as version, @@max_allowed_packet as packet", undefined);
    this.#maxPacket = Number(rows[0]!.packet);
    // A server that is not strict cuts and replaces values, with a warning that nobody sees. JDBC turns this on too.
    const variables = ["sql_mode = concat_ws(',', nullif(@@sql_mode, ''), 'STRICT_ALL_TABLES')"];
    if (queryTimeout > 0) {
      const isMariaDb = String(rows[0]!.version).includes("MariaDB");
      variables.push(
        isMariaDb ? `max_statement_time = ${queryTimeout / 1000}` : `max_execution_time = ${queryTimeout}`,
      );
    }
    await this.#run(`set session ${variables.join(", ")}`, undefined);
  }

  query(sql: string, parameters: readonly unknown[], shape?: RepeatedRow): Promise<Result> {
    return this.#mutex.run(async () => {
      try {
        const values = await this.#encode(sql, parameters, shape);
        // Without preparing, the server writes a FLOAT with six digits only.
        return await this.#run(sql, values.length > 0 || isQuery(sql) ? values : undefined);
      } finally {
        if (CHANGES_TYPES.test(sql)) this.#context.statements.clear();
        // A KILL that is still on its way would hit the next statement.
        await this.#cancelling;
      }
    });
  }

  async *stream(sql: string, parameters: readonly unknown[], size: number): AsyncGenerator<Row[], void> {
    const values = await this.#encode(sql, parameters, undefined);
    let reader: RowReader | undefined;
    const stream = this.#client
      .execute(sql, values as string[])
      .on("fields", (fields: Mysql.FieldPacket[] | undefined) => {
        reader = fields && this.#readerOf(fields);
      })
      .stream({ highWaterMark: size });
    this.#interrupt = (error) => stream.destroy(error);
    let some: Row[] = [];
    for await (const row of stream) {
      if (Array.isArray(row)) some.push(reader!.read(row));
      if (some.length < size) continue;
      yield some;
      some = [];
    }
    this.#interrupt = undefined;
    yield some;
  }

  async #encode(sql: string, parameters: readonly unknown[], shape: RepeatedRow | undefined): Promise<unknown[]> {
    const kinds = parameters.length === 0 ? [] : await this.#kindsOf(shape ? `${shape.head} ${shape.row}` : sql);
    const width = parameters.length / (shape?.count ?? 1);
    const values = convertEach(parameters, width, (value, column) => this.#encoder.encode(value, kinds[column]));
    const size = Math.max(
      Buffer.byteLength(sql),
      values.reduce<number>((sum, value) => sum + sizeOf(value), BYTES_A_PARAMETER),
    );
    // The server would hang up, often before its reason can be read, and that looks like an outage.
    if (size < this.#maxPacket) return values;
    throw new Refusal(
      "54000",
      `The statement takes ${size} bytes, and the server's max_allowed_packet is ${this.#maxPacket}.`,
    );
  }

  async #kindsOf(sql: string): Promise<Kinds> {
    const { statements } = this.#context;
    const known = statements.get(sql);
    if (known) return known;
    const found = parameterColumns(sql);
    const fields = found ? await this.#fieldsOf(found.probe) : [];
    const kinds = (found?.columns ?? []).map((column) => {
      const field =
        typeof column === "number" ? fields[column] : fields.find(({ name }) => name.toLowerCase() === column);
      return field && kindOf(field);
    });
    statements.set(sql, kinds);
    return kinds;
  }

  /** None if the account may not select from the table. */
  #fieldsOf(probe: string): Promise<Mysql.FieldPacket[]> {
    return this.#command((resolve) => {
      this.#client.prepare(probe, (error, statement) => {
        if (error) return resolve([]);
        this.#client.unprepare(probe);
        resolve((statement as unknown as { columns: Mysql.FieldPacket[] }).columns);
      });
    });
  }

  #readerOf(fields: readonly Mysql.FieldPacket[]): RowReader {
    const readers = fields.map((field) => readerFor(field, this.#context.tinyIntIsBoolean));
    return new RowReader(
      fields.map(({ name }) => name),
      readers,
    );
  }

  /** With `values` it is prepared. A procedure's result is its first result set. */
  #run(sql: string, values: unknown[] | undefined): Promise<Result> {
    const buffer = new RowBuffer(() => this.cancel());
    let reader: RowReader | undefined;
    let status: Mysql.ResultSetHeader | undefined;
    let results = 0;
    let failure: unknown;
    return this.#command((resolve, reject) => {
      const command = values ? this.#client.execute(sql, values as string[]) : this.#client.query(sql);
      command.on("fields", (fields: Mysql.FieldPacket[] | undefined) => {
        results++;
        if (results === 1 && fields) reader = this.#readerOf(fields);
      });
      command.on("result", (row: unknown) => {
        if (results > 1) return;
        if (reader) buffer.add(reader, row as unknown[]);
        else status = row as Mysql.ResultSetHeader;
      });
      command.on("error", (error) => {
        failure = error;
      });
      command.on("end", () => {
        if (buffer.failure || failure) return reject(buffer.failure ?? failure);
        if (reader) return resolve({ rows: buffer.rows, columns: reader.columns, count: buffer.rows.length });
        const insertId = status?.insertId ? wholeNumber(String(status.insertId)) : undefined;
        resolve({ rows: [], count: status?.affectedRows ?? 0, insertId });
      });
    });
  }

  /** The driver does not tell a command that its connection has ended. */
  #command<T>(start: (resolve: (value: T) => void, reject: (error: unknown) => void) => void): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      if (this.#closedBy) throw this.#closedBy;
      this.#interrupt = reject;
      start(resolve, reject);
    }).finally(() => {
      this.#interrupt = undefined;
    });
  }

  /** Any account may kill the statements of its own connections. */
  cancel(): Promise<void> {
    const kill = async (): Promise<void> => {
      const other = await this.connectAgain?.();
      await other?.query(`kill query ${this.#client.threadId}`, []).finally(() => other.close());
    };
    this.#cancelling ??= kill()
      .catch(() => undefined)
      .then(() => {
        this.#cancelling = undefined;
      });
    return this.#cancelling;
  }

  /** The server would not notice the closing before its statement ends, and would keep its locks until then. */
  async close(): Promise<void> {
    const running = this.#interrupt !== undefined && !this.#closedBy;
    this.#end(new Error("The connection was closed."));
    this.#client.destroy();
    if (running) await this.cancel();
  }

  #end(cause: Error): void {
    this.#closedBy ??= Object.assign(cause, { fatal: true });
    this.#interrupt?.(this.#closedBy);
  }
}
