// Copies objects from outside onto those of the context, as JPA's merge does. It writes no row.
import { isNothing } from "caravanserai/values";
import { jpaError, stale } from "../errors.ts";
import { blank, idOf, readValues, requireFit, writeValues } from "../model/entity.ts";
import type { Entity, Fields, ToMany, ToOne } from "../model/entity.ts";
import { keyOf, storedId, type Context, type Entry } from "./context.ts";
import { itemsIn, Loader, setField } from "./loader.ts";
import { requireList, unsaved } from "./writer.ts";

/** It serves one operation. */
export class Merger {
  readonly #context: Context;
  readonly #made: Set<object>;
  readonly #copies = new Map<object, Fields>();
  /** The keys that the database has been asked for, with the new object for one that it lacks. */
  readonly #asked = new Map<string, Fields | undefined>();

  /** Copies that have no row yet are added to `made`. */
  constructor(context: Context, made: Set<object>) {
    this.#context = context;
    this.#made = made;
  }

  /** Loads the rows of many objects in one query. */
  async preload(entity: Entity, objects: readonly unknown[]): Promise<void> {
    const ids = objects.map((object) => idOf(entity, requireFit(entity, object))).filter((id) => id !== null);
    const wanted = ids.filter((id) => !this.#asked.has(keyOf(entity, id)));
    if (wanted.length === 0) return;
    for (const id of wanted) this.#asked.set(keyOf(entity, id), undefined);
    const loader = new Loader(this.#context);
    await loader.byIds(entity, wanted, true);
    await loader.complete();
  }

  async copy(entity: Entity, value: unknown): Promise<Fields> {
    const known = this.#copies.get(value as object);
    if (known) return known;
    const given = requireFit(entity, value);
    const isManaged = this.#context.entries.has(given);
    const copy = isManaged ? given : await this.#targetFor(entity, given);
    this.#copies.set(given, copy);
    if (!isManaged) readValues(entity, writeValues(entity, given, []), copy);
    for (const relation of entity.toOne) {
      const other = given[relation.name];
      if (other !== undefined) copy[relation.name] = other === null ? null : await this.#related(relation, other);
      else copy[relation.name] ??= null;
    }
    for (const list of entity.toMany) await this.#copyList(list, given, copy);
    return copy;
  }

  async #targetFor(entity: Entity, given: Fields): Promise<Fields> {
    const id = idOf(entity, given);
    if (id !== null) await this.preload(entity, [given]);
    const entry = id === null ? undefined : this.#context.find(entity, id);
    if (entry) return requireCurrent(entry, given);
    // Only the database can have given such an id or version, so the row has been deleted since.
    if (id !== null && (entity.generated || Number(given[entity.version?.field ?? ""]) > 0))
      throw stale(entity.name, id);
    const made = (id !== null && this.#asked.get(keyOf(entity, id))) || blank(entity);
    if (id !== null) this.#asked.set(keyOf(entity, id), made);
    this.#made.add(made);
    return made;
  }

  /** Without a cascade, only the other entity's id counts. */
  async #related(relation: ToOne | ToMany, value: unknown): Promise<Fields> {
    const { target, cascade } = relation;
    if (cascade.has("MERGE") || this.#copies.has(value as object)) return this.copy(target, value);
    const given = requireFit(target, value);
    const id = idOf(target, given);
    const label = relation.kind === "one" ? relation.column.label : `${relation.back.target.name}.${relation.name}`;
    const loader = new Loader(this.#context);
    const [entry] = id === null ? [] : await loader.byIds(target, [id], false);
    await loader.complete();
    const found = entry?.object ?? this.#asked.get(keyOf(target, id));
    if (found) return found;
    if (cascade.has("PERSIST")) return this.copy(target, given);
    if (id === null) return unsaved(label);
    throw jpaError("EntityNotFoundException", `${label} refers to ${target.name} ${String(id)}, which is not there.`);
  }

  /** A list that the object lacks altogether stays as it is. */
  async #copyList(list: ToMany, given: Fields, copy: Fields): Promise<void> {
    const { name, target, back, cascade } = list;
    const found = itemsIn(given, list);
    if (found === undefined && this.#made.has(copy)) copy[name] ??= [];
    if (found === undefined) return;
    const originals = [...requireList(list, found)] as Fields[];
    if (cascade.has("MERGE")) await this.preload(target, originals);
    const items: Fields[] = [];
    for (const original of originals) {
      const item = await this.#related(list, original);
      const isOurs = cascade.has("MERGE") || this.#made.has(item);
      if (isOurs && original[back.name] === undefined) item[back.name] = copy;
      items.push(item);
    }
    setField(copy, name, items, true);
  }
}

function requireCurrent(entry: Entry, given: Fields): Fields {
  const { name, version } = entry.entity;
  if (!version) return entry.object;
  const ours = given[version.field] ?? version.column.type.zero;
  const theirs = entry.stored[version.column.index];
  const isCurrent = isNothing(ours) ? isNothing(theirs) : Number(ours) === Number(theirs);
  if (!isCurrent) throw stale(name, storedId(entry));
  return entry.object;
}
