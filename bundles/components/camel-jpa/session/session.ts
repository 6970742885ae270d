// The operations of an EntityManager, and the transaction that they run in.
import { databaseFor, traced } from "caravanserai/camel-sql";
import { messageOf, Mutex } from "caravanserai/internal";
import type { Queryable } from "caravanserai/jdbc";
import type { Exchange, Participant, Transaction } from "caravanserai/routes";
import { isNothing } from "caravanserai/values";
import { asJpaError, jpaError } from "../errors.ts";
import type { Parameters } from "../jpql/sql.ts";
import { requireFit, toColumn, type Entity, type Fields } from "../model/entity.ts";
import type { Query, Window } from "../query.ts";
import { Context, type Store } from "./context.ts";
import { Loader } from "./loader.ts";
import { Merger } from "./merger.ts";
import { Writer } from "./writer.ts";

export type Typed = readonly [entity: Entity, object: unknown];

/** In a transaction it lasts as long as that, and writes the changes of its objects before the commit. */
export class Session implements Participant {
  readonly #context: Context;
  /** The parts of a parallel split share a session. */
  readonly #mutex = new Mutex();
  /** A failure that has left an operation half done. */
  #spoiledBy: unknown;

  constructor(store: Store, database: Queryable) {
    this.#context = new Context(store, database);
  }

  contains(object: unknown): boolean {
    return this.#context.entries.has(object as object);
  }

  hasRemoved(object: unknown): boolean {
    return this.#context.removed.has(object as object);
  }

  persist(items: readonly Typed[]): Promise<void> {
    return this.#writing(async (writer) => {
      for (const [entity, object] of items) await writer.save(entity, requireFit(entity, object));
    });
  }

  /** Gives the session's own objects, and leaves the given ones as they are. */
  merge(items: readonly Typed[]): Promise<Fields[]> {
    return this.#writing(async (writer) => {
      const copies = await this.#copyAll(items, writer);
      for (const [index, copy] of copies.entries()) await writer.save(items[index]![0], copy);
      return copies;
    });
  }

  /** As in Camel, an object from outside is merged first, which checks its version. */
  remove(items: readonly Typed[]): Promise<Fields[]> {
    return this.#writing(async (writer) => {
      const copies = await this.#copyAll(items, writer);
      for (const copy of copies) {
        const entry = this.#context.entries.get(copy);
        if (entry) await writer.remove(entry);
      }
      return copies;
    });
  }

  find(entity: Entity, id: unknown): Promise<Fields | null> {
    return this.#operation(async () => {
      const loader = new Loader(this.#context);
      const [entry] = await loader.byIds(entity, [toColumn(entity.id.column, id)], true);
      await loader.complete();
      return entry?.object ?? null;
    });
  }

  /** A result of several items is a list of them. */
  select(query: Query, parameters: Parameters, window: Window): Promise<unknown[]> {
    return this.#operation(async () => {
      await this.#flush();
      const { rows } = await this.#context.read(...query.bind(parameters, window));
      const values = rows.map((row) => query.valuesOf(row));
      const results = await this.#resultsOf(query, values);
      if (!query.fetchesList) return query.repeatsEntities ? [...new Set(results)] : results;
      const first = Math.max(window.first, 0);
      return [...new Set(results)].slice(first, window.most > 0 ? first + window.most : undefined);
    });
  }

  /** For rows that a poll has read by itself. */
  resultsOf(query: Query, rows: readonly (readonly unknown[])[]): Promise<unknown[]> {
    return this.#operation(() => this.#resultsOf(query, rows));
  }

  executeUpdate(query: Query, parameters: Parameters): Promise<number> {
    return this.#operation(async () => {
      await this.#flush();
      return (await this.#context.write(...query.bind(parameters))).count;
    });
  }

  flush(): Promise<void> {
    return this.#operation(() => this.#flush());
  }

  commit(): Promise<void> {
    return this.flush();
  }

  rollback(): void {
    this.#context.undoTo(0);
  }

  async #copyAll(items: readonly Typed[], writer: Writer): Promise<Fields[]> {
    const merger = new Merger(this.#context, writer.merged);
    for (const type of new Set(items.map(([entity]) => entity))) {
      const objects = items.filter(([entity]) => entity === type).map(([, object]) => object);
      await merger.preload(type, objects);
    }
    const copies: Fields[] = [];
    for (const [entity, object] of items) copies.push(await merger.copy(entity, object));
    return copies;
  }

  async #resultsOf(query: Query, rows: readonly (readonly unknown[])[]): Promise<unknown[]> {
    const loader = new Loader(this.#context);
    const results = rows.map((row) => {
      const items = query.selectedIn(row).map((selected) => {
        const { entity, offset } = selected;
        if (!entity) return isNothing(row[offset]) || !selected.type ? row[offset] : selected.type.read(row[offset]);
        if (isNothing(row[offset + entity.id.column.index])) return null;
        return loader.take(entity, offset === 0 ? row : row.slice(offset), true).object;
      });
      return items.length === 1 ? items[0] : items;
    });
    await loader.complete();
    return results;
  }

  async #flush(): Promise<void> {
    const { entries } = this.#context;
    if (entries.size === 0) return;
    const writer = new Writer(this.#context);
    for (const { entity, object } of entries.values()) await writer.save(entity, object);
    await writer.finish();
  }

  #writing<T>(work: (writer: Writer) => Promise<T>): Promise<T> {
    return this.#operation(async () => {
      const writer = new Writer(this.#context);
      const result = await work(writer);
      await writer.finish();
      return result;
    });
  }

  #operation<T>(work: () => Promise<T>): Promise<T> {
    return this.#mutex.run(async () => {
      const context = this.#context;
      if (this.#spoiledBy !== undefined) {
        const message = `The transaction holds half of a change that failed: ${messageOf(this.#spoiledBy)}`;
        throw jpaError("RollbackException", message, this.#spoiledBy);
      }
      const { mark, writes } = context;
      try {
        return await work();
      } catch (error) {
        if (context.writes > writes) this.#spoiledBy = error;
        context.undoTo(mark);
        throw asJpaError(error);
      }
    });
  }
}

/** Each takes one statement at most, which needs no transaction. */
export function isOneRow(items: readonly Typed[]): boolean {
  if (items.length !== 1) return false;
  const [{ toOne, toMany }] = items[0]!;
  return toMany.length === 0 && toOne.every(({ cascade }) => cascade.size === 0);
}

function sessionOf(transaction: Transaction, store: Store, database: Queryable): Session {
  const create = (): Session => {
    const session = new Session(store, database);
    // It has had its turn by the time that the database may refuse the commit, and must still take its ids back.
    transaction.add({ rollback: () => session.rollback() }, "keyed-store");
    return session;
  };
  return transaction.enlist(store, create, "flush");
}

/** Runs `work` in the exchange's transaction. Outside one, work that writes several rows gets one of its own. */
export async function inSession<T>(
  x: Exchange | undefined,
  store: Store,
  writesSeveral: boolean,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const { source } = store;
  if (x?.transaction) return work(sessionOf(x.transaction, store, databaseFor(x, source)));
  if (!writesSeveral) return work(new Session(store, x ? databaseFor(x, source) : source));
  const transaction = source.begin(x?.unit);
  const session = new Session(store, x ? traced(x, source, transaction) : transaction);
  try {
    const result = await work(session);
    await transaction.commit();
    return result;
  } catch (error) {
    session.rollback();
    await transaction.rollback();
    throw asJpaError(error);
  }
}
