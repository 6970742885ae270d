// Brings rows into line with their objects: inserts, updates and deletes, along the cascades.
import { randomUUID } from "node:crypto";
import { declareClass, isNothing, isPlainObject, permanent } from "caravanserai/values";
import { jpaError, stale, unfit } from "../errors.ts";
import { fillAbsent, fromColumn, idOf, requireFit, toColumn, writeValues } from "../model/entity.ts";
import type { Entity, Fields, ToMany, ToOne } from "../model/entity.ts";
import { isSame } from "../model/types.ts";
import { storedId, type Context, type Entry } from "./context.ts";
import { itemsIn, Loader, setField } from "./loader.ts";
import { sequenceOf } from "./sequences.ts";

/** The id, and the version that the row must still have. */
function currentKey(entry: Entry): unknown[] {
  const { version } = entry.entity;
  return version ? [storedId(entry), entry.stored[version.column.index] ?? 0] : [storedId(entry)];
}

/** It serves one operation. */
export class Writer {
  /** New objects that are stored wherever they are met, since a merge has made them. */
  readonly merged = new Set<object>();
  readonly #context: Context;
  readonly #visited = new Set<object>();
  /** New objects whose rows wait for those of what they refer to. */
  readonly #waiting = new Set<object>();
  /** Those that refer to a waiting object, as in a circle of new ones. */
  readonly #incomplete = new Set<Fields>();

  constructor(context: Context) {
    this.#context = context;
  }

  async save(entity: Entity, object: Fields): Promise<void> {
    if (this.#visited.has(object)) return;
    this.#visited.add(object);
    const known = this.#context.entries.get(object);
    if (!known) {
      requireFit(entity, object);
      this.#waiting.add(object);
      if (entity.callbacks.prePersist) await entity.callbacks.prePersist(object);
    }
    for (const relation of entity.toOne) await this.#cascade(relation, object[relation.name]);
    const entry = known ?? (await this.#insert(entity, object));
    if (known) await this.#update(known);
    for (const list of entity.toMany) await this.#saveList(entry, list);
  }

  /** To be called last. */
  async finish(): Promise<void> {
    for (const object of this.#incomplete) await this.#update(this.#context.entries.get(object)!);
    await this.#context.sendInserts();
  }

  async remove(entry: Entry): Promise<void> {
    const context = this.#context;
    const { entity, object } = entry;
    if (context.removed.has(object)) return;
    context.removed.add(object);
    context.onUndo(() => context.removed.delete(object));
    for (const list of entity.toMany.filter(({ cascade }) => cascade.has("REMOVE"))) {
      const loader = new Loader(context);
      if (!entry.lists.has(list)) loader.want(entry, true);
      await loader.complete();
      for (const item of new Set([...entry.lists.get(list)!, ...(itemsIn(object, list) ?? [])]))
        await this.#removeIfManaged(item);
    }
    const { count } = await context.write(context.statementsOf(entity).delete, currentKey(entry));
    if (count === 0) throw stale(entity.name, storedId(entry));
    context.forget(entry);
    for (const { name, cascade } of entity.toOne) if (cascade.has("REMOVE")) await this.#removeIfManaged(object[name]);
  }

  async #removeIfManaged(object: unknown): Promise<void> {
    const entry = this.#context.entries.get(object as object);
    if (entry) await this.remove(entry);
  }

  async #cascade({ target, cascade }: ToOne | ToMany, value: unknown): Promise<void> {
    if (isNothing(value) || this.#context.removed.has(value)) return;
    const changesWithIt = cascade.has("MERGE") && this.#context.entries.has(value);
    if (cascade.has("PERSIST") || changesWithIt || this.merged.has(value)) await this.save(target, value as Fields);
  }

  /** A relation that the object lacks altogether stays as it is. */
  #rowOf(entity: Entity, object: Fields, before: readonly unknown[] | undefined): unknown[] {
    const row = writeValues(entity, object, []);
    for (const { name, column, target } of entity.toOne) {
      const other = object[name];
      if (other === undefined) row[column.index] = before?.[column.index] ?? null;
      else if (other === null) row[column.index] = null;
      else if (this.#waiting.has(other)) {
        row[column.index] = null;
        this.#incomplete.add(object);
      } else row[column.index] = idOf(target, requireFit(target, other)) ?? unsaved(column.label);
    }
    return row;
  }

  async #insert(entity: Entity, object: Fields): Promise<Entry> {
    const context = this.#context;
    const { id, version, generated } = entity;
    await this.#giveId(entity, object);
    if (version && isNothing(object[version.field])) context.assign(object, version.field, 0);
    const { insert, inserted } = context.statementsOf(entity);
    const stored = this.#rowOf(entity, object, undefined);
    const values = inserted.map(({ index }) => stored[index]);
    if (generated === "identity") {
      const { rows, insertId } = await context.write(insert, values);
      context.assign(object, id.field, fromColumn(id.column, insertId ?? rows[0]?.id));
      stored[id.column.index] = toColumn(id.column, object[id.field]);
    } else context.insertLater(insert, values);
    fillAbsent(entity, object);
    if (isPlainObject(object)) declareClass(object, entity.className);
    const entry = { entity, object, stored, lists: new Map(entity.toMany.map((list) => [list, []])) };
    context.add(entry);
    context.onUndo(() => context.forget(entry));
    this.#waiting.delete(object);
    return entry;
  }

  async #giveId(entity: Entity, object: Fields): Promise<void> {
    const context = this.#context;
    const { name, id, generated } = entity;
    const given = idOf(entity, object);
    if (given === null && !generated) throw unfit(`${id.column.label} has no value, and is not "generated".`);
    if (given !== null && (generated || context.find(entity, given))) {
      const message = `${name} ${String(given)} is not new, so it cannot be persisted. Merge it instead.`;
      throw permanent(jpaError("EntityExistsException", message));
    }
    const sequence = sequenceOf(entity);
    if (generated === "uuid") context.assign(object, id.field, randomUUID());
    if (sequence)
      context.assign(
        object,
        id.field,
        fromColumn(id.column, await context.store.sequences.next(sequence, context.database)),
      );
  }

  async #update(entry: Entry): Promise<void> {
    const { entity, object, stored } = entry;
    const { id, version, callbacks } = entity;
    const context = this.#context;
    let row = this.#rowOf(entity, object, stored);
    if (row[id.column.index] !== storedId(entry))
      throw unfit(`The id of ${entity.name} ${String(storedId(entry))} was changed.`);
    const changes = (): Entity["columns"] =>
      entity.columns.filter((column) => {
        const { index, type, layout } = column;
        return column !== version?.column && layout.updatable !== false && !isSame(type, row[index], stored[index]);
      });
    if (changes().length === 0) return;
    if (callbacks.preUpdate) {
      await callbacks.preUpdate(object);
      row = this.#rowOf(entity, object, stored);
    }
    const columns = changes();
    if (version) {
      row[version.column.index] = Number(stored[version.column.index]) + 1;
      columns.push(version.column);
    }
    if (columns.length === 0) return;
    const values = [...columns.map(({ index }) => row[index]), ...currentKey(entry)];
    const { count } = await context.write(context.statementsOf(entity).update(columns), values);
    if (count === 0) throw stale(entity.name, storedId(entry));
    if (version) context.assign(object, version.field, row[version.column.index]);
    entry.stored = row;
  }

  async #saveList(entry: Entry, list: ToMany): Promise<void> {
    const { object, lists } = entry;
    const { target, back } = list;
    const found = itemsIn(object, list);
    if (found === undefined) return;
    const items = new Set(Array.from(requireList(list, found), (item) => requireFit(target, item)));
    for (const before of list.orphanRemoval ? (lists.get(list) ?? []) : []) {
      const hasMoved = !isNothing(before[back.name]) && before[back.name] !== object;
      if (!items.has(before) && !hasMoved) await this.#removeIfManaged(before);
    }
    for (const item of items) {
      // A tree from JSON or XML cannot point back by itself.
      if (item[back.name] === undefined || item[back.name] === object) setField(item, back.name, object, false);
      await this.#cascade(list, item);
      if (!this.#waiting.has(item) && idOf(target, item) === null) unsaved(`${entry.entity.name}.${list.name}`);
    }
    lists.set(list, [...items]);
  }
}

export function requireList({ name, back }: ToMany, value: Iterable<unknown>): Iterable<unknown> {
  if (Array.isArray(value) || value instanceof Set) return value;
  throw unfit(`${back.target.name}.${name} must be a list.`);
}

export function unsaved(label: string): never {
  throw unfit(`${label} holds an entity that is not stored. Store that first, or give the field a "cascade".`);
}
