// Makes objects of rows, and loads what they refer to, with one query for each relation and not for each row.
import { isNothing, javaError } from "caravanserai/values";
import { jpaError } from "../errors.ts";
import { blank, fromColumn, readValues, toColumn, writeValues } from "../model/entity.ts";
import type { Entity, Fields, ToMany, ToOne } from "../model/entity.ts";
import { storedId, type Context, type Entry } from "./context.ts";

const IDS_A_QUERY = 1000;

function notLoaded(): never {
  const message = 'This list is not loaded, since its owner is only referred to. Find the owner, or set "eager".';
  throw javaError("org.hibernate.LazyInitializationException", message);
}

/** A hidden field can be read, but is not printed or marshalled. */
export function setField(object: Fields, name: string, value: unknown, enumerable: boolean): void {
  Object.defineProperty(object, name, { value, enumerable, writable: true, configurable: true });
}

/** Nothing if the object does not have the list, or it is not loaded. */
export function itemsIn(object: Fields, { name }: ToMany): Iterable<unknown> | undefined {
  // oxlint-disable-next-line typescript/unbound-method
  if (Object.getOwnPropertyDescriptor(object, name)?.get === notLoaded) return undefined;
  return (object[name] ?? undefined) as Iterable<unknown> | undefined;
}

export function* chunksOf<T>(items: readonly T[]): Generator<T[]> {
  for (let start = 0; start < items.length; start += IDS_A_QUERY) yield items.slice(start, start + IDS_A_QUERY);
}

function addTo<K, V>(groups: Map<K, Set<V>>, key: K, value: V): void {
  groups.set(key, (groups.get(key) ?? new Set<V>()).add(value));
}

/** It serves one operation. */
export class Loader {
  readonly #context: Context;
  readonly #references = new Map<ToOne, Set<Entry>>();
  readonly #lists = new Map<ToMany, Set<Entry>>();

  constructor(context: Context) {
    this.#context = context;
  }

  /** A row that the context has already keeps its object, as it is. Its relations are there after `complete`. */
  take(entity: Entity, row: readonly unknown[], withLists: boolean): Entry {
    const { column } = entity.id;
    const id = toColumn(column, fromColumn(column, row[column.index]));
    const entry = this.#context.find(entity, id) ?? this.#create(entity, row);
    this.want(entry, withLists);
    return entry;
  }

  want(entry: Entry, withLists: boolean): void {
    const { entity, object, lists } = entry;
    for (const relation of entity.toOne)
      if (object[relation.name] === undefined) addTo(this.#references, relation, entry);
    for (const list of entity.toMany)
      if ((withLists || list.eager) && !lists.has(list)) addTo(this.#lists, list, entry);
  }

  /** Those that exist. */
  async byIds(entity: Entity, ids: readonly unknown[], withLists: boolean): Promise<Entry[]> {
    const context = this.#context;
    const entries: Entry[] = [];
    const missing: unknown[] = [];
    for (const id of new Set(ids)) {
      const known = context.find(entity, id);
      if (!known) missing.push(id);
      else entries.push(known);
      if (known && withLists) this.want(known, true);
    }
    for (const chunk of chunksOf(missing)) {
      const { rows } = await context.read(context.statementsOf(entity).selectByIds(chunk.length), chunk);
      for (const row of rows) entries.push(this.take(entity, Object.values(row), withLists));
    }
    return entries;
  }

  async complete(): Promise<void> {
    while (this.#references.size + this.#lists.size > 0) {
      for (const [list, owners] of this.#lists) {
        this.#lists.delete(list);
        await this.#loadList(list, [...owners]);
      }
      for (const [relation, owners] of this.#references) {
        this.#references.delete(relation);
        await this.#loadReference(relation, [...owners]);
      }
    }
  }

  #create(entity: Entity, row: readonly unknown[]): Entry {
    const object = blank(entity);
    readValues(entity, row, object);
    const stored = writeValues(entity, object, []);
    for (const { column } of entity.toOne) stored[column.index] = toColumn(column, row[column.index]);
    for (const { name } of entity.toMany)
      Object.defineProperty(object, name, { get: notLoaded, set: notLoaded, configurable: true });
    const entry = { entity, object, stored, lists: new Map() };
    this.#context.add(entry);
    return entry;
  }

  async #loadReference({ name, target, column }: ToOne, owners: readonly Entry[]): Promise<void> {
    const open = owners.filter(({ object }) => object[name] === undefined);
    const ids = open.map(({ stored }) => stored[column.index]).filter((id) => !isNothing(id));
    await this.byIds(target, ids, false);
    for (const { object, stored } of open) {
      const id = stored[column.index];
      const found = isNothing(id) ? null : this.#context.find(target, id)?.object;
      if (found === undefined)
        throw jpaError(
          "EntityNotFoundException",
          `${column.label} refers to ${target.name} ${String(id)}, which is not there.`,
        );
      object[name] = found;
    }
  }

  async #loadList(list: ToMany, owners: readonly Entry[]): Promise<void> {
    const { name, target, back } = list;
    const context = this.#context;
    const open = owners.filter(({ lists }) => !lists.has(list));
    const groups = new Map(open.map((owner) => [storedId(owner), { owner, items: [] as Fields[] }]));
    for (const chunk of chunksOf([...groups.keys()])) {
      const { rows } = await context.read(context.statementsOf(target).selectItems(list, chunk.length), chunk);
      for (const row of rows.map((found) => Object.values(found))) {
        const group = groups.get(toColumn(back.column, row[back.column.index]));
        if (!group)
          throw jpaError("PersistenceException", `${back.column.label} spells its id otherwise than the id itself.`);
        const { object } = this.take(target, row, true);
        // Hidden, or printing the owner would never end.
        setField(object, back.name, object[back.name] === undefined ? group.owner.object : object[back.name], false);
        group.items.push(object);
      }
    }
    for (const { owner, items } of groups.values()) {
      setField(owner.object, name, items, true);
      owner.lists.set(list, [...items]);
    }
  }
}
