// jpa: as a from. Each entity has a transaction that locks its row, holds the route's work, and deletes or marks it.
import { isDeepStrictEqual } from "node:util";
import type { Consumer, Inlet } from "caravanserai/camel-core";
import { databaseFor, pollTable, type PolledTable } from "caravanserai/camel-sql";
import type { Queryable, Row } from "caravanserai/jdbc";
import type { Exchange, UnitOfWork } from "caravanserai/routes";
import { isNothing, toText } from "caravanserai/values";
import type { Parameters } from "./jpql/sql.ts";
import type { Entity, Fields } from "./model/entity.ts";
import type { JpaEndpoint } from "./options.ts";
import type { Plan } from "./plan.ts";
import type { Query } from "./query.ts";
import type { Store } from "./session/context.ts";
import { chunksOf } from "./session/loader.ts";
import { inSession, type Session } from "./session/session.ts";
import type { PersistenceUnit } from "./units/unit.ts";

const ROWS_A_FETCH = 500;

type Options = JpaEndpoint["options"];

function lockClause({ consumeLockEntity, lockModeType, skipLockedEntity }: Options, { family, source }: Store): string {
  // A lock would hold the embedded database's only connection, and no other process can reach that database.
  if (!consumeLockEntity || lockModeType === "NONE" || source.url.startsWith("pglite:")) return "";
  const shared = family === "mysql" ? " lock in share mode" : " for share";
  return `${lockModeType === "PESSIMISTIC_READ" ? shared : " for update"}${skipLockedEntity ? " skip locked" : ""}`;
}

function idKey(id: unknown): string {
  return typeof id === "object" ? JSON.stringify(id) : toText(id);
}

function flush(session: Session): Promise<void> {
  return session.flush();
}

/** A row of the poller is named by the entity's id, and holds the values of one result. */
class PolledEntities implements PolledTable {
  readonly origin: string;
  readonly writesLate = true;
  readonly #options: Options;
  readonly #unit: PersistenceUnit;
  readonly #query: Query;
  readonly #bound: [sql: string, values: unknown[]];
  /** The route may replace its body, and the entity is needed afterwards. */
  readonly #taken = new WeakMap<Exchange, Fields>();
  /** The rows of a whole poll, by their ids. */
  readonly #locked = new WeakMap<UnitOfWork, Map<string, unknown[]>>();

  constructor({ options, path }: JpaEndpoint, unit: PersistenceUnit, query: Query, parameters: Parameters) {
    this.origin = `jpa:${path}`;
    this.#options = options;
    this.#unit = unit;
    this.#query = query;
    this.#bound = query.bind(parameters);
  }

  /** The poller counts, and not the statement, so that parked rows do not use up the limit. */
  async *select(x: Exchange, most: number): AsyncIterable<Row[]> {
    const query = this.#query;
    const { entity } = query;
    const database = (await this.#unit.open()).source.cancelledWith(x.unit);
    const pages =
      most > 0 ? database.stream(...this.#bound, ROWS_A_FETCH) : [(await database.query(...this.#bound)).rows];
    const seen = new Set<unknown>();
    // A join repeats its entity, and an outer one may lack it.
    const isNew = (id: unknown): boolean => !isNothing(id) && !seen.has(id) && Boolean(seen.add(id));
    for await (const page of pages) {
      const results = page.map((row) => query.valuesOf(row));
      if (!entity) yield results.map((values) => ({ values }));
      else
        yield results.map((values) => ({ id: values[entity.id.column.index], values })).filter(({ id }) => isNew(id));
    }
  }

  async lockAll(x: Exchange, rows: readonly Row[]): Promise<void> {
    const { entity } = this.#query;
    if (!entity) return;
    const store = await this.#unit.open();
    const locked = new Map<string, unknown[]>();
    for (const ids of chunksOf(rows.map(({ id }) => id)))
      for (const values of await this.#readLocked(x, store, entity, ids))
        locked.set(idKey(values[entity.id.column.index]), values);
    this.#locked.set(x.unit, locked);
  }

  async take(x: Exchange, [row]: readonly Row[]): Promise<boolean> {
    const store = await this.#unit.open();
    const { entity } = this.#query;
    const values = entity ? await this.#lock(x, store, entity, row!) : (row!.values as unknown[]);
    if (!values) return false;
    const [result] = await inSession(x, store, false, (session) => session.resultsOf(this.#query, [values]));
    x.body = result;
    // The transaction commits after the unit's sends, which is too late to learn that a change is refused.
    x.unit.enlist(this, () => ({ commit: () => x.transaction && inSession(x, store, false, flush) }), "flush");
    if (entity) this.#taken.set(x, result as Fields);
    await entity?.callbacks.preConsumed?.(result as Fields, x);
    return true;
  }

  /** Gives the row as it is now. Nothing if it has gone, is locked and may be skipped, or has left the query. */
  async #lock(x: Exchange, store: Store, entity: Entity, { id, values }: Row): Promise<unknown[] | undefined> {
    const locked = this.#locked.get(x.unit);
    const now = locked ? locked.get(idKey(id)) : (await this.#readLocked(x, store, entity, [id]))[0];
    if (!now || isDeepStrictEqual(now, values)) return now;
    const [sql, parameters] = this.#bound;
    const stillFound = `select 1 from (${sql}\n) polled where ${this.#query.idColumn} = ?`;
    const { rows } = await this.#databaseFor(x, store).query(stillFound, [...parameters, id]);
    return rows.length > 0 ? now : undefined;
  }

  async #readLocked(x: Exchange, store: Store, entity: Entity, ids: readonly unknown[]): Promise<unknown[][]> {
    const statement = store.statements.get(entity)!.selectByIds(ids.length) + lockClause(this.#options, store);
    return (await this.#databaseFor(x, store).query(statement, ids)).rows.map((row) => Object.values(row));
  }

  /** Without a lock, reading need not begin the transaction. A whole poll's may hold the only connection. */
  #databaseFor(x: Exchange, store: Store): Queryable {
    const inTransaction = this.#options.transacted || lockClause(this.#options, store) !== "";
    return inTransaction ? databaseFor(x, store.source) : store.source.cancelledWith(x.unit);
  }

  async consumed(x: Exchange): Promise<void> {
    const taken = this.#taken.get(x);
    if (!taken) return;
    const entity = this.#query.entity!;
    const { callbacks } = entity;
    await inSession(x, await this.#unit.open(), true, async (session) => {
      if (session.hasRemoved(taken)) return;
      // An error handler that ends the exchange has rolled the entity's transaction back, and this is another.
      const object = session.contains(taken) ? taken : (await session.merge([[entity, taken]]))[0]!;
      await callbacks.consumed?.(object, x);
      if (this.#options.consumeDelete && !callbacks.consumed) await session.remove([[entity, object]]);
      else await session.persist([[entity, object]]);
      if (!x.transaction) await session.flush();
    });
  }
}

export function consume(
  endpoint: JpaEndpoint,
  inlet: Inlet,
  unit: PersistenceUnit,
  { query }: Plan,
  parameters: Parameters = new Map(),
): Consumer {
  const { options } = endpoint;
  const limits = [options.maximumResults, options.maxMessagesPerPoll].filter((limit) => limit > 0);
  const maxMessagesPerPoll = limits.length > 0 ? Math.min(...limits) : 0;
  const polling = { ...options, maxMessagesPerPoll, transacted: true, wholePoll: options.transacted };
  return pollTable(inlet, polling, new PolledEntities(endpoint, unit, query!, parameters));
}
