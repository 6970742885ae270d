// What JPA calls the persistence context: one object for each row, and what the row held when it was last seen.
import type { DataSource, Queryable, Result } from "caravanserai/jdbc";
import type { Entity, Fields, ToMany } from "../model/entity.ts";
import type { Model } from "../model/model.ts";
import type { Family } from "../model/types.ts";
import type { Sequences } from "./sequences.ts";
import type { Statements } from "./statements.ts";

/** A persistence unit whose database is ready. */
export interface Store {
  readonly model: Model;
  readonly source: DataSource;
  readonly family: Family;
  readonly statements: ReadonlyMap<Entity, Statements>;
  readonly sequences: Sequences;
}

export interface Entry {
  readonly entity: Entity;
  readonly object: Fields;
  /** The row, as `toColumn` gives its values. */
  stored: readonly unknown[];
  /** The items of those lists that are loaded. */
  readonly lists: Map<ToMany, readonly Fields[]>;
}

export function storedId({ entity, stored }: Entry): unknown {
  return stored[entity.id.column.index];
}

export function keyOf(entity: Entity, id: unknown): string {
  return `${entity.name} ${String(id)}`;
}

export class Context {
  readonly store: Store;
  readonly database: Queryable;
  readonly entries = new Map<object, Entry>();
  /** Those that were deleted here, which no cascade may store again. */
  readonly removed = new WeakSet<object>();
  /** How many statements have changed rows. */
  writes = 0;
  readonly #byKey = new Map<string, Entry>();
  readonly #undo: (() => void)[] = [];
  #inserts: { readonly sql: string; readonly rows: (readonly unknown[])[] }[] = [];

  constructor(store: Store, database: Queryable) {
    this.store = store;
    this.database = database;
  }

  statementsOf(entity: Entity): Statements {
    return this.store.statements.get(entity)!;
  }

  find(entity: Entity, id: unknown): Entry | undefined {
    return this.#byKey.get(keyOf(entity, id));
  }

  add(entry: Entry): void {
    this.entries.set(entry.object, entry);
    this.#byKey.set(keyOf(entry.entity, storedId(entry)), entry);
  }

  forget(entry: Entry): void {
    this.entries.delete(entry.object);
    this.#byKey.delete(keyOf(entry.entity, storedId(entry)));
  }

  /** Sets an id or a version. It is taken back with the row, so that the next try finds the object as it came. */
  assign(object: Fields, field: string, value: unknown): void {
    const before = object[field];
    object[field] = value;
    this.onUndo(() => {
      object[field] = before;
    });
  }

  onUndo(step: () => unknown): void {
    this.#undo.push(step);
  }

  /** For `undoTo`. */
  get mark(): number {
    return this.#undo.length;
  }

  undoTo(mark: number): void {
    this.#inserts = [];
    while (this.#undo.length > mark) this.#undo.pop()!();
  }

  /** It is sent before the next other statement, in one batch with its like. */
  insertLater(sql: string, values: readonly unknown[]): void {
    const last = this.#inserts.at(-1);
    if (last?.sql === sql) last.rows.push(values);
    else this.#inserts.push({ sql, rows: [values] });
  }

  async sendInserts(): Promise<void> {
    for (const { sql, rows } of this.#inserts.splice(0)) {
      await (rows.length === 1 ? this.database.query(sql, rows[0]) : this.database.batch(sql, rows));
      this.writes++;
    }
  }

  async read(sql: string, values: readonly unknown[]): Promise<Result> {
    if (this.#inserts.length > 0) await this.sendInserts();
    return this.database.query(sql, values);
  }

  async write(sql: string, values: readonly unknown[]): Promise<Result> {
    const result = await this.read(sql, values);
    if (result.count > 0) this.writes++;
    return result;
  }
}
