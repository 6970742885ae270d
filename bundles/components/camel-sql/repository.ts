// Idempotent keys in Camel's own table, written in the transaction of the steps that they stand for.
import { createHash } from "node:crypto";
import { Problem, type BundleContext } from "caravanserai";
import type { IdempotentRepository, RepositoryKind } from "caravanserai/camel-core";
import type { DataSource, Queryable, SqlError } from "caravanserai/jdbc";
import type { Exchange } from "caravanserai/routes";
import { DatabaseOutbox } from "./outbox.ts";
import { dataSourceOf, lookUp } from "./sources.ts";
import { onceItWorks, tableMaker } from "./tables.ts";
import { databaseFor, enlist } from "./transactions.ts";

/** The width of Camel's column. */
const LONGEST_KEY = 100;

const outboxes = new WeakMap<BundleContext, Map<DataSource, DatabaseOutbox>>();

function outboxOf(source: DataSource, ctx: BundleContext): DatabaseOutbox {
  const known = outboxes.get(ctx) ?? new Map<DataSource, DatabaseOutbox>();
  if (!known.has(source)) outboxes.set(ctx, known.set(source, new DatabaseOutbox(source, ctx)));
  return known.get(source)!;
}

/** Keys that the column cannot hold, or that MySQL would take for equal, are stored as their hash. */
function stored(key: string): string {
  return key.length <= LONGEST_KEY && !/\0| $/.test(key)
    ? key
    : `sha256:${createHash("sha256").update(key).digest("hex")}`;
}

/** `idempotentRepository="jdbc:orders"`, or `jdbc:` alone for the only data source. */
export const jdbcRepository: RepositoryKind = {
  names: ["jdbc"],
  prepare: (where, site) => lookUp(site, where || undefined),
  create: async (where, name, site) => new DatabaseKeys(await dataSourceOf(site, where || undefined), site.ctx, name),
};

export class DatabaseKeys implements IdempotentRepository {
  readonly transactional = true;
  readonly #source: DataSource;
  readonly #name: string;
  readonly #table: string;
  readonly #outbox: DatabaseOutbox;
  readonly #ready: () => Promise<void>;
  #skipsConflicts = false;

  constructor(source: DataSource, ctx: BundleContext, name: string, table = "CAMEL_MESSAGEPROCESSED") {
    if (!/^\w+(?:\.\w+)?$/.test(table))
      throw new Problem("OPTION_INVALID", { message: `"${table}" is not the name of a table.` });
    this.#source = source;
    this.#name = name;
    this.#table = table;
    this.#outbox = outboxOf(source, ctx);
    const keys = tableMaker(source, table, (family) => {
      const exact = family === "mysql" ? " character set utf8mb4 collate utf8mb4_bin" : "";
      return `processorName varchar(255)${exact} not null, messageId varchar(${LONGEST_KEY})${exact} not null,
        createdAt timestamp default current_timestamp, primary key (processorName, messageId)`;
    });
    this.#ready = onceItWorks(async () => {
      await keys();
      await this.#outbox.ready();
      // A table from an older Camel has no primary key.
      const unique = "select 1 from pg_index where indrelid = ?::regclass and indisunique";
      this.#skipsConflicts =
        (await source.ready()).family === "postgres" && (await source.query(unique, [table])).count > 0;
    });
    // Now, since later a transaction may hold the only connection.
    ctx.afterChange(() => {
      if (!ctx.scope.closed) this.#ready().catch(() => undefined);
    });
  }

  async #database(x: Exchange | undefined): Promise<Queryable> {
    await this.#ready();
    return x ? databaseFor(x, this.#source) : this.#source;
  }

  /** A duplicate that is still in flight elsewhere makes this wait for that transaction's end. */
  async add(key: string, x?: Exchange): Promise<boolean> {
    const database = await this.#database(x);
    const values = [this.#name, stored(key)];
    const insert = `insert into ${this.#table} (processorName, messageId, createdAt) values (?, ?, current_timestamp)`;
    const transaction = x?.transaction;
    // Were the key safe before rows in another database, a failure between the two commits would lose them.
    transaction?.add(enlist(transaction, this.#source), "keyed-store");
    if (transaction) transaction.outbox ??= this.#outbox.of(transaction);
    if (this.#skipsConflicts) return (await database.query(`${insert} on conflict do nothing`, values)).count > 0;
    if (await this.contains(key, x)) return false;
    return database.query(insert, values).then(
      () => true,
      (error: Partial<SqlError>) => {
        if (error.sqlState !== "23505") throw error;
        return false;
      },
    );
  }

  async contains(key: string, x?: Exchange): Promise<boolean> {
    const query = `select 1 from ${this.#table} where processorName = ? and messageId = ?`;
    return (await (await this.#database(x)).query(query, [this.#name, stored(key)])).rows.length > 0;
  }

  async remove(key: string, x?: Exchange): Promise<void> {
    await (
      await this.#database(x)
    ).query(`delete from ${this.#table} where processorName = ? and messageId = ?`, [this.#name, stored(key)]);
  }
}
