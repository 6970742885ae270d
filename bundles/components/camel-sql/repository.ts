// Idempotent keys in Camel's own table, written in the transaction of the steps that they stand for.
import { createHash } from "node:crypto";
import { Problem, type BundleContext } from "caravanserai";
import type { IdempotentRepository, RepositoryKind } from "caravanserai/camel-core";
import type { DatabaseTransaction, DataSource, Queryable, SqlError } from "caravanserai/jdbc";
import type { Exchange } from "caravanserai/routes";
import { GroupCommit } from "./group-commit.ts";
import { GroupMember, type KeyStatements } from "./group-member.ts";
import { DatabaseOutbox } from "./outbox.ts";
import { dataSourceOf, lookUp } from "./sources.ts";
import { firstRows, onceItWorks, tableMaker } from "./tables.ts";
import { databaseFor } from "./transactions.ts";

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
  async create(where, name, site, formerName) {
    return new DatabaseKeys(await dataSourceOf(site, where || undefined), site.ctx, { name, formerName });
  },
};

interface KeysPlace {
  /** The `processorName` of its rows. */
  readonly name: string;
  /** Rows of this name are renamed. */
  readonly formerName?: string | undefined;
  readonly table?: string | undefined;
  /** Camel's JPA repository has made the table, or may have, with an id that the database does not fill by itself. */
  readonly mayHaveIds?: boolean;
}

/** A further column and its value, each with a comma before it. */
interface IdColumn {
  readonly name: string;
  readonly value: string;
}

const NO_ID: IdColumn = { name: "", value: "" };

/** Hibernate takes the ids from a sequence, whose name depends on its version. */
async function idColumnOf(source: DataSource, table: string): Promise<IdColumn> {
  const unfilled = `select coalesce(to_regclass(attrelid::regclass || '_seq'), to_regclass('hibernate_sequence'))::text as name
    from pg_attribute where attrelid = ?::regclass and attname = 'id' and not atthasdef and attidentity = ''`;
  const sequence = (await source.query(unfilled, [table])).rows[0]?.name as string | null | undefined;
  return sequence ? { name: ", id", value: `, nextval('${sequence}')` } : NO_ID;
}

function columnsFor(family: string): string {
  const exact = family === "mysql" ? " character set utf8mb4 collate utf8mb4_bin" : "";
  // Oracle counts bytes unless it is told.
  const unit = family === "oracle" ? " char" : "";
  return `processorName varchar(255${unit})${exact} not null, messageId varchar(${LONGEST_KEY}${unit})${exact} not null,
    createdAt timestamp default current_timestamp, primary key (processorName, messageId)`;
}

/**
 * For PostgreSQL, and a table with a unique index. A key that is in flight elsewhere makes these wait for its outcome.
 */
function skippingConflicts(table: string, name: string, id: IdColumn): KeyStatements {
  const into = `insert into ${table} (processorName, messageId, createdAt${id.name})`;
  const one = `${into} values (?, ?, current_timestamp${id.value}) on conflict do nothing`;
  const many = `${into} select ?, unnest(?::text[]), current_timestamp${id.value} on conflict do nothing returning messageId as id`;
  return {
    insert: async (database, key) => (await database.query(one, [name, key])).count > 0,
    async insertAll(database, keys) {
      // In one order everywhere, so that two groups cannot wait for each other's keys.
      const { rows } = await database.query(many, [name, keys.toSorted()]);
      return new Set(rows.map(({ id }) => id as string));
    },
    deleteAll: (database, keys) =>
      database.query(`delete from ${table} where processorName = ? and messageId = any(?::text[])`, [name, keys]),
  };
}

export class DatabaseKeys implements IdempotentRepository {
  readonly transactional = true;
  readonly #source: DataSource;
  readonly #name: string;
  readonly #table: string;
  readonly #outbox: DatabaseOutbox;
  readonly #ready: () => Promise<void>;
  #statements: KeyStatements | undefined;
  #groups: GroupCommit | undefined;
  #id = NO_ID;

  constructor(
    source: DataSource,
    ctx: BundleContext,
    { name, formerName, table = "CAMEL_MESSAGEPROCESSED", mayHaveIds }: KeysPlace,
  ) {
    if (!/^\w+(?:\.\w+)?$/.test(table))
      throw new Problem("OPTION_INVALID", { message: `"${table}" is not the name of a table.` });
    this.#source = source;
    this.#name = name;
    this.#table = table;
    this.#outbox = outboxOf(source, ctx);
    const makeTable = tableMaker(source, table, columnsFor);
    this.#ready = onceItWorks(async () => {
      await makeTable();
      await this.#outbox.ready();
      if (formerName !== undefined) await this.#rename(formerName);
      if (mayHaveIds && (await source.ready()).family === "postgres") this.#id = await idColumnOf(source, table);
      await this.#chooseStatements();
    });
    // Now, since later a transaction may hold the only connection.
    ctx.afterChange(() => {
      if (!ctx.scope.closed) this.#ready().catch(() => undefined);
    });
  }

  async #rename(formerName: string): Promise<void> {
    const table = this.#table;
    const first = firstRows((await this.#source.ready()).family, 1);
    // An account that has no such rows may also lack the right to update.
    const { count } = await this.#source.query(`select 1 from ${table} where processorName = ? ${first}`, [formerName]);
    if (count === 0) return;
    // MySQL reads the table that it updates only through a derived one.
    const renamed = `select 1 from (select distinct messageId as id from ${table} where processorName = ?) known where id = messageId`;
    const rename = `update ${table} set processorName = ? where processorName = ? and not exists (${renamed})`;
    await this.#source.query(rename, [this.#name, formerName, this.#name]);
  }

  async #chooseStatements(): Promise<void> {
    const source = this.#source;
    if ((await source.ready()).family !== "postgres") return;
    // A table from an older Camel has no primary key, and one on an id says nothing of the keys.
    const onKeys = "select 1 from pg_index where indrelid = ?::regclass and indisunique and indnatts > 1";
    const unique = await source.query(onKeys, [this.#table]);
    if (unique.count === 0) return;
    this.#statements = skippingConflicts(this.#table, this.#name, this.#id);
    this.#groups = new GroupCommit(source, this.#statements);
  }

  async #database(x: Exchange | undefined): Promise<Queryable> {
    await this.#ready();
    return x ? databaseFor(x, this.#source) : this.#source;
  }

  async add(key: string, x?: Exchange): Promise<boolean> {
    await this.#ready();
    const source = this.#source;
    const transaction = x?.transaction;
    if (!transaction) return this.#insert(key, x);
    const canShare = source.joinsInserts && !transaction.find(source);
    const member = canShare ? this.#groups?.begin(stored(key), x.unit) : undefined;
    const database = transaction.enlist<DatabaseTransaction>(source, () => member ?? source.begin(x.unit));
    // Were the key safe before rows in another database, a failure between the two commits would lose them.
    transaction.add(database, "keyed-store");
    transaction.outbox ??= this.#outbox.of(transaction, database);
    return member ? member.fresh : this.#insert(key, x);
  }

  async #insert(key: string, x: Exchange | undefined): Promise<boolean> {
    const database = await this.#database(x);
    if (this.#statements) return this.#statements.insert(database, stored(key));
    if (await this.contains(key, x)) return false;
    const columns = `processorName, messageId, createdAt${this.#id.name}`;
    const insert = `insert into ${this.#table} (${columns}) values (?, ?, current_timestamp${this.#id.value})`;
    return database.query(insert, [this.#name, stored(key)]).then(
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
    const database = await this.#database(x);
    const remove = `delete from ${this.#table} where processorName = ? and messageId = ?`;
    const values = [this.#name, stored(key)];
    await (database instanceof GroupMember
      ? database.queryUnlessRolledBack(remove, values)
      : database.query(remove, values));
  }
}
