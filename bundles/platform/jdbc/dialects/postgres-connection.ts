import { once } from "node:events";
import { connect as connectSocket } from "node:net";
import { Mutex } from "caravanserai/internal";
import type pg from "pg";
import type { Connection, ConnectionSettings, RepeatedRow, Result, ServerLink } from "../api.ts";
import { Described } from "../described.ts";
import { RowBuffer, RowReader } from "../rows.ts";
import { numbered } from "../sql-text.ts";
import { convertEach, Refusal } from "../values.ts";
import { insertRows } from "./postgres-inserts.ts";
import { serverLink } from "./postgres-link.ts";
import { BUILT_IN_TYPES, Encoder, readerFor, type ParameterType } from "./postgres-types.ts";

/** The protocol counts them in 16 bits. */
const MAX_PARAMETERS = 65_535;
const CANCEL_REQUEST = 80_877_102;
const CANCEL_TIMEOUT_MS = 2000;
const CHANGES_TYPES = /^(?:CREATE|ALTER|DROP|SET|RESET|DO)\b/;
/** Does to a transaction what a value that the server refuses would do. */
const FAIL_TRANSACTION = "do $$ begin raise 'serai has refused a parameter'; end $$";

type Value = string | Buffer | null;

/** What all connections to one database share. */
export class PostgresContext {
  readonly statements = new Described<readonly ParameterType[]>();
  readonly types = new Map(BUILT_IN_TYPES);
  readonly settings: ConnectionSettings;

  constructor(settings: ConnectionSettings) {
    this.settings = settings;
  }
}

export type PostgresClient = pg.Client & { readonly processID: number; readonly secretKey: number };

export class PostgresConnection implements Connection {
  readonly #driver: typeof pg;
  readonly #client: PostgresClient;
  readonly #context: PostgresContext;
  readonly #encoder: Encoder;
  /** Keeps later statements behind one that waits to hear its parameters' types. */
  readonly #sending = new Mutex();
  readonly #unanswered = new Set<(error: Error) => void>();
  #cancelling: Promise<void> | undefined;

  constructor(driver: typeof pg, client: PostgresClient, context: PostgresContext) {
    this.#driver = driver;
    this.#client = client;
    this.#context = context;
    this.#encoder = new Encoder(driver, context.settings);
  }

  query(sql: string, parameters: readonly unknown[], shape?: RepeatedRow): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#unanswered.add(reject);
      const answered = (pass: () => void): void => {
        this.#unanswered.delete(reject);
        // A request to cancel that is still on its way would hit the caller's next statement.
        if (this.#cancelling) void this.#cancelling.then(pass);
        else pass();
      };
      this.#sendInOrder(sql, parameters, shape).then(
        (result) => answered(() => resolve(result)),
        (error: unknown) => answered(() => reject(error)),
      );
    });
  }

  asLink(): ServerLink {
    return serverLink(this.#driver, this.#client, this);
  }

  async #sendInOrder(sql: string, parameters: readonly unknown[], shape: RepeatedRow | undefined): Promise<Result> {
    const { statements } = this.#context;
    const oneRow = shape ? `${shape.head} ${shape.row}` : sql;
    const known = parameters.length === 0 || parameters.length > MAX_PARAMETERS ? [] : statements.get(oneRow);
    if (known && !this.#sending.busy) return this.#send(sql, parameters, known, shape);
    // In a box, so that the next statement waits for this one's sending and not for its answer.
    const { answer } = await this.#sending.run(async () => {
      const types = known ?? statements.get(oneRow) ?? (await this.#describe(oneRow));
      return { answer: this.#send(sql, parameters, types, shape) };
    });
    return answer;
  }

  #send(
    sql: string,
    parameters: readonly unknown[],
    types: readonly ParameterType[],
    shape: RepeatedRow | undefined,
  ): Promise<Result> {
    this.#cork();
    if (parameters.length === 0) return this.#run({ text: sql });
    let values: Value[];
    try {
      values = this.#encode(parameters, types, shape?.count ?? 1);
    } catch (refusal) {
      // A COMMIT may follow in the pipeline, and must not store the rest.
      return this.#run({ text: FAIL_TRANSACTION }).then(
        () => Promise.reject(refusal),
        () => Promise.reject(refusal),
      );
    }
    // These two go in forms of their own. Saying so keeps them right even if the column has just been changed.
    const declared = types.map(({ oid, kind, array }) => (array || kind === "bytes" ? oid : 0));
    const inserting = shape && insertRows(this.#driver, this.#client, shape, values, declared);
    if (inserting) return inserting;
    const oids = declared.some(Boolean) ? values.map((_value, index) => declared[index % declared.length]!) : undefined;
    return this.#run({ text: numbered(sql), values, oids });
  }

  #encode(parameters: readonly unknown[], types: readonly ParameterType[], rows: number): Value[] {
    if (parameters.length > MAX_PARAMETERS)
      throw new Refusal(
        "54000",
        `The statement has ${parameters.length} parameters, and the limit is ${MAX_PARAMETERS}.`,
      );
    if (parameters.length !== types.length * rows)
      throw new Refusal(
        "07001",
        `The statement has ${types.length} parameters, but ${parameters.length} values were given.`,
      );
    return convertEach(parameters, types.length, (value, column) => this.#encoder.encode(value, types[column]!));
  }

  /** Statements of one tick leave in one write. */
  #cork(): void {
    const { stream } = this.#client.connection;
    if (stream.writableCorked > 0) return;
    stream.cork();
    process.nextTick(() => stream.uncork());
  }

  /** Of a script, the result is that of its last statement. */
  #run({ text, values, oids }: { text: string; values?: Value[]; oids?: number[] }): Promise<Result> {
    const { statements } = this.#context;
    let reader: RowReader | undefined;
    let buffer: RowBuffer | undefined;
    let result: Result = { rows: [], count: 0 };
    return new Promise((resolve, reject) => {
      const ended = (error: Error | undefined): void => {
        if (error || buffer?.failure) reject(buffer?.failure ?? error);
        else resolve(result);
      };
      const handlers = {
        types: oids,
        handleRowDescription: ({ fields }: { fields: pg.FieldDef[] }): void => {
          const readers = fields.map(({ dataTypeID }) => readerFor(this.#driver, dataTypeID));
          reader = new RowReader(
            fields.map(({ name }) => name),
            readers,
          );
          if (!buffer?.failure) buffer = new RowBuffer(() => this.cancel());
        },
        handleDataRow: ({ fields }: { fields: (string | null)[] }): void => buffer!.add(reader!, fields),
        handleCommandComplete: ({ text: tag }: { text: string }): void => {
          if (CHANGES_TYPES.test(tag)) statements.clear();
          const rows = reader ? buffer!.rows : [];
          const count = Number(tag.slice(tag.lastIndexOf(" ") + 1));
          const columns = reader?.columns.length ? reader.columns : undefined;
          result = { rows, columns, count: Number.isNaN(count) ? rows.length : count };
          reader = undefined;
        },
      };
      this.#client.query(Object.assign(new this.#driver.Query({ text, values }, ended), handlers));
    });
  }

  /** It parses the unnamed statement and syncs, which leaves nothing behind on a connection that PgBouncer shares. */
  async #describe(sql: string): Promise<ParameterType[]> {
    const { connection } = this.#client;
    let oids: number[] = [];
    const heard = ({ dataTypeIDs }: { dataTypeIDs: number[] }): void => {
      oids = dataTypeIDs;
    };
    connection.once("parameterDescription", heard);
    this.#cork();
    await new Promise<void>((resolve, reject) => {
      const ended = (error: Error | undefined): void => (error ? reject(error) : resolve());
      const submit = (): void => {
        connection.parse({ name: "", types: [], text: numbered(sql) }, true);
        connection.describe({ type: "S" }, true);
        connection.sync();
      };
      this.#client.query(Object.assign(new this.#driver.Query("", ended), { submit }));
    }).finally(() => connection.off("parameterDescription", heard));
    const types: ParameterType[] = [];
    for (const oid of oids) types.push(await this.#typeOf(oid));
    this.#context.statements.set(sql, types);
    return types;
  }

  /** A domain is bound as the type that it rests on, and an array by its items' type. */
  async #typeOf(oid: number): Promise<ParameterType> {
    const known = this.#context.types.get(oid);
    if (known) return known;
    const { rows } = await this.#run({
      text: `select typbasetype as base, case typcategory when 'A' then typelem end as item from pg_catalog.pg_type where oid = ${oid}`,
    });
    const { base, item } = (rows[0] ?? {}) as { base?: number; item?: number | null };
    let type: ParameterType = { oid, kind: "other", array: false };
    if (base) type = await this.#typeOf(base);
    else if (item) type = { oid, kind: (await this.#typeOf(item)).kind, array: true };
    this.#context.types.set(oid, type);
    return type;
  }

  /** The server closes the request's connection once it has signalled the statement. */
  cancel(): Promise<void> {
    const { host, port, processID, secretKey } = this.#client;
    const { remoteAddress } = this.#client.connection.stream as { remoteAddress?: string };
    const path = host.startsWith("/") ? `${host}/.s.PGSQL.${port}` : undefined;
    // The embedded database has no socket, and cannot be interrupted.
    if (remoteAddress === undefined && path === undefined) return Promise.resolve();
    this.#cancelling ??= (async () => {
      const request = Buffer.alloc(16);
      for (const [index, word] of [16, CANCEL_REQUEST, processID, secretKey].entries())
        request.writeInt32BE(word, index * 4);
      const socket = connectSocket(path ? { path } : { host: remoteAddress, port });
      socket.setTimeout(CANCEL_TIMEOUT_MS, () => socket.destroy());
      socket.resume().write(request);
      await once(socket, "close").catch(() => undefined);
      this.#cancelling = undefined;
    })();
    return this.#cancelling;
  }

  /** The server would not notice the closing before its statement ends, and would keep its locks until then. */
  async close(): Promise<void> {
    const { stream } = this.#client.connection;
    const interrupted = [...this.#unanswered];
    for (const reject of interrupted) reject(new Error("The connection was closed."));
    if (interrupted.length > 0) await this.cancel();
    else this.#client.end().catch(() => undefined);
    // A server that has vanished never answers a goodbye.
    setImmediate(() => stream.destroy());
  }
}
