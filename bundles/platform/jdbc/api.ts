import { serviceKey, type BundleContext, type NeedDetails, type Scope, type ServiceKey } from "caravanserai";
import { escapeFilter } from "caravanserai/internal";

export type Row = Record<string, unknown>;

export interface Result {
  readonly rows: Row[];
  /** Absent when the statement gives no result set. */
  readonly columns?: readonly string[];
  /** The rows that were changed, or else selected. */
  readonly count: number;
  /** The first generated key, from a database that has no RETURNING. */
  readonly insertId?: number | bigint;
}

/**
 * Parameters are written `?`. A database that cannot be reached rejects with an `Outage`, any other failure with an
 * `SqlError`.
 */
export interface Queryable {
  query(sql: string, parameters?: readonly unknown[]): Promise<Result>;
  /** Runs the statement once for each list of parameters: all of them or none. */
  batch(sql: string, rows: readonly (readonly unknown[])[]): Promise<Result>;
  /** The rows of a query, some at a time. It holds a connection from the first `next` until the loop ends. */
  stream(sql: string, parameters?: readonly unknown[], size?: number): AsyncGenerator<Row[], void>;
}

/** One connection, on which statements run in the order of the calls. */
export interface Session extends Queryable {
  /** Aborted when the connection is lost, and the locks that it held with it. */
  readonly lost: AbortSignal;
  /** Closes the connection, so that its settings and locks end. */
  close(): void;
}

/** A statement that fails is undone alone, and the transaction goes on. Either ending gives the connection back. */
export interface DatabaseTransaction extends Queryable {
  /**
   * Keeps a statement for the end, where it goes out with the commit and costs no round trip. If it fails, so does the
   * commit.
   */
  atCommit(sql: string, parameters: readonly unknown[]): void;
  commit(): Promise<void>;
  rollback(): Promise<void>;
}

export interface UndoableTransaction extends DatabaseTransaction {
  /** Sets a savepoint after the statements so far, of which there must be one. It goes out with the next. */
  mark(): void;
  /** Undoes what has run since the last `mark`. */
  undoToMark(): Promise<void>;
}

export interface PoolStatistics {
  readonly active: number;
  readonly idle: number;
  readonly waiting: number;
  readonly max: number;
  readonly statements: number;
  readonly failures: number;
  /** Why the last try to connect failed. */
  readonly outage: string | undefined;
}

/** Work that may be given up: an `AbortSignal`, or an exchange's unit of work. */
export interface Abortable {
  readonly aborted: boolean;
  /** Told when its insert waits to be sent together with others. */
  joinedInsert?(answer: Promise<unknown>): void;
}

export interface DataSource extends Queryable {
  /** Without its login and options. */
  readonly url: string;
  /** Its setting `joinInserts`. */
  readonly joinsInserts: boolean;
  /**
   * Loads the driver without connecting. Call it in `start`: it throws `Unmet` while the driver is missing, so the
   * bundle waits.
   */
  ready(): Promise<Dialect>;
  /** Its statements are cancelled in the database once `work` is aborted. */
  cancelledWith(work: Abortable): Queryable;
  /** Takes a connection at its first statement. Its statements are cancelled once `work` is aborted. */
  begin(work?: Abortable): UndoableTransaction;
  /** Commits if `action` resolves, else rolls back. */
  transaction<T>(action: (transaction: DatabaseTransaction) => Promise<T>, work?: Abortable): Promise<T>;
  /** A connection of the caller's own, for advisory locks and the like. It counts against the pool's size. */
  session(): Promise<Session>;
  /** A connection outside the pool, for what only a PostgreSQL server does. `lost` is called if it ends by itself. */
  link(kind: LinkKind, lost: (cause: unknown) => void): Promise<ServerLink>;
  statistics(): PoolStatistics;
}

export type LinkKind = "plain" | "replication";

/** It rejects with the driver's own errors, whose `code` is the SQLSTATE. */
export interface ServerLink {
  /** Without parameters, which a replication connection does not take. */
  query(sql: string): Promise<Result>;
  /** The name and the type's OID of each column that a query gives. */
  describe(sql: string): Promise<LinkColumn[]>;
  /** Makes a row of the server's texts for these columns, with the values that a query would give. */
  rowReader(columns: readonly LinkColumn[]): (texts: readonly (string | null)[]) => Row;
  onNotification(listener: (channel: string, payload: string) => void): void;
  /** Runs `COPY … TO STDOUT` or `START_REPLICATION`. The bytes are valid only during the call of `onData`. */
  copy(sql: string, onData: (bytes: Buffer) => void): Promise<void>;
  sendCopyData(bytes: Buffer): void;
  /** Stops reading the socket, so that the server keeps what is still to come. */
  pause(): void;
  resume(): void;
  /** Resolves once the server has read what was sent and has hung up, or has had its time for that. */
  close(): Promise<void>;
}

export interface LinkColumn {
  readonly name: string;
  readonly type: number;
}

/** With the properties `name`, `osgi.jndi.service.name`, `dataSourceName` and `datasource.name`. */
export const DataSource: ServiceKey<DataSource> = serviceKey("javax.sql.DataSource");

/** For `needs`: the data source of `etc/datasource-NAME.cfg`. */
export function dataSource(name: string): NeedDetails<DataSource> & { readonly service: ServiceKey<DataSource> } {
  return {
    service: DataSource,
    filter: `(osgi.jndi.service.name=${escapeFilter(name)})`,
    hint: `Write etc/datasource-${name}.cfg, or run jdbc:ds-create.`,
  };
}

export interface DataSources {
  /**
   * `written` holds the keys of a `datasource-NAME.cfg`, in any of their spellings. Equal settings share one pool,
   * which outlives a redeploy of its holder. Nothing connects before the first statement.
   */
  open(
    name: string,
    written: Iterable<readonly [string, string]>,
    holder: { readonly ctx: BundleContext; readonly scope: Scope },
  ): DataSource;
  /** Every open one, also those of beans. */
  list(): { readonly name: string; readonly bundle: string; readonly source: DataSource }[];
}

export const DataSources: ServiceKey<DataSources> = serviceKey("serai.DataSources");

export interface ConnectionSettings {
  /** Without `jdbc:`. */
  readonly url: string;
  readonly user: string | undefined;
  readonly password: string | undefined;
  readonly connectTimeout: number;
  /** 0 for none. */
  readonly queryTimeout: number;
  readonly dateOrder: "DMY" | "MDY" | undefined;
}

/** An INSERT that is `head`, then `count` times `row`, joined by commas. */
export interface RepeatedRow {
  readonly head: string;
  readonly row: string;
  readonly count: number;
}

/** It must take further statements while one runs, and answer them in order. */
export interface Connection {
  /** Given `shape`, it may send the rows in any way that stores all of them or none. */
  query(sql: string, parameters: readonly unknown[], shape?: RepeatedRow): Promise<Result>;
  /** Only for dialects without `cursors`. No other statement is sent meanwhile. */
  stream?(sql: string, parameters: readonly unknown[], size: number): AsyncIterable<Row[]>;
  /** Asks the database to end the statement under way, which then fails. It must not reject. */
  cancel?(): Promise<void>;
  /** Opens another connection to the same server, where the database has several. */
  connectAgain?(): Promise<Connection>;
  /** Also while a statement runs. */
  close(): unknown;
}

export interface Database {
  /** `lost` is to be called when the connection ends by itself. */
  connect(lost: (cause: unknown) => void): Promise<Connection>;
  link?(kind: LinkKind, lost: (cause: unknown) => void): Promise<ServerLink>;
  /** It has one connection at most. */
  readonly single?: boolean;
  /** Housekeeping, outside any transaction, about once a second while statements run and while it resolves to true. */
  maintain?(connection: Connection): Promise<boolean>;
  close?(): unknown;
}

/** What an error tells besides its SQLSTATE. */
export interface ErrorDetails {
  readonly note?: string;
  /** These two count from 1 within the statement. */
  readonly parameter?: number;
  readonly row?: number;
  /** The statement can never pass with these values. */
  readonly permanent?: boolean;
  /** For an outage: completes "The database …", where it can be reached but is unwell. */
  readonly trouble?: string;
  /** `select 1` works meanwhile, so it cannot tell when the outage is over. */
  readonly answersProbe?: boolean;
  readonly refusedLogin?: boolean;
  /** It takes no further connection, but those that are open work. */
  readonly crowded?: boolean;
}

/** A kind of database. A bundle adds one by registering it. */
export interface Dialect {
  /** URL schemes, without `jdbc:`. */
  readonly schemes: readonly string[];
  /** Whose SQL it speaks: `postgres`, `mysql`, `oracle` or another. */
  readonly family: string;
  /** A failed statement spoils its transaction unless a savepoint guards it. */
  readonly savepoints?: boolean;
  /** It has DECLARE and FETCH. */
  readonly cursors?: boolean;
  /**
   * A failed INSERT of several rows leaves none in any kind of table, so inserts of different callers may be joined.
   */
  readonly atomicInserts?: boolean;
  /**
   * It converts values itself. Otherwise it gets only null, text, numbers, bigints, booleans, dates, bytes and lists.
   */
  readonly bindsByType?: boolean;
  /** In place of `select 1`. */
  readonly probeQuery?: string;
  /** Selects `version`. */
  readonly versionQuery?: string;
  /** Selects `schema`, `name` and `type` of the user's tables. */
  readonly tablesQuery?: string;
  /** Loads the driver and checks the URL, but does not connect. Throws `Unmet` while the driver is missing. */
  open(settings: ConnectionSettings, ignore: (urlOption: string) => void): Promise<Database>;
  /** The SQLSTATE of a driver's error. Class 08 means that the database is unwell. */
  stateOf(error: unknown): string;
  detailsOf?(error: unknown): ErrorDetails;
}

export const Dialect: ServiceKey<Dialect> = serviceKey("serai.SqlDialect");

export interface SqlError extends Error {
  readonly sqlState: string;
  readonly driverError: unknown;
  /** The index of a batch's row at fault, when the database tells. */
  row?: number;
}
