// The entities and named queries of one persistence unit.
import type { Place } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import { declaredClass, isPlainObject } from "caravanserai/values";
import type { Entity, Member, ToMany, ToOne } from "./entity.ts";
import { checkedName, Columns, invalidLayout, kindOf, layoutOf, type DeclaredClass } from "./fields.ts";
import { classBehind } from "./layout.ts";
import type { ClassReference, EmbeddedLayout, JpaLayout, ToManyLayout, ToOneLayout, ValueLayout } from "./layout.ts";

export interface QueryDefinition {
  readonly text: string;
  readonly native: boolean;
  readonly resultClass?: string | undefined;
  readonly at?: Place | undefined;
}

interface Draft {
  readonly declared: DeclaredClass;
  readonly layout: JpaLayout;
  readonly columns: Columns;
  readonly entity: Entity;
}

const CASCADES = ["PERSIST", "MERGE", "REMOVE", "REFRESH", "DETACH"];
const ID_KINDS = ["whole", "text", "uuid"];

function flagged({ fields }: JpaLayout, flag: "id" | "version"): [name: string, field: ValueLayout][] {
  return (Object.entries(fields) as [string, ValueLayout][]).filter(([, field]) => field[flag]);
}

function checkKeys(declared: DeclaredClass, { id, version, generated }: Entity): void {
  const { kind } = id.column.type;
  if (!ID_KINDS.includes(kind)) throw invalidLayout(declared, "the id is not a whole number, a String or a UUID");
  if (version && version.column.type.kind !== "whole") throw invalidLayout(declared, "the version is no whole number");
  if (generated === undefined) return;
  const isSequence = typeof generated === "object" && /^[\w$]+(?:\.[\w$]+)?$/.test(generated.sequence ?? "");
  const hint = 'Write "identity" or { sequence: "NAME" } for a number, and "uuid" for a String or a UUID.';
  const fits = kind === "whole" ? generated === "identity" || isSequence : generated === "uuid";
  if (!fits) throw invalidLayout(declared, '"generated" does not fit the id', hint);
}

/** All but the relations, which need the other entities. */
function draftOf(declared: DeclaredClass, layout: JpaLayout, defaultSchema: string | undefined): Draft {
  const name = layout.name ?? declared.name;
  const columns = new Columns(declared);
  const members = new Map<string, Member>();
  for (const [field, written] of Object.entries(layout.fields)) {
    const kind = kindOf(declared, field, written);
    const label = `${name}.${field}`;
    if (kind === "value") members.set(field, columns.value(field, label, written as ValueLayout));
    if (kind === "embedded") members.set(field, columns.embedded(field, label, written as EmbeddedLayout));
  }
  const ids = flagged(layout, "id");
  const versions = flagged(layout, "version");
  if (ids.length !== 1)
    throw invalidLayout(declared, 'exactly one field must have "id"', "A key of several columns is not supported.");
  if (versions.length > 1) throw invalidLayout(declared, 'several fields have "version"');
  if (Object.values(layout.fields).some((field) => (field as ValueLayout).generated && field !== ids[0]![1]))
    throw invalidLayout(declared, 'only the id can be "generated"');
  const keyOf = ([field]: (typeof ids)[number]): Entity["id"] => ({
    field,
    column: (members.get(field) as ToOne).column,
  });
  const schema = layout.schema ?? defaultSchema;
  const entity: Entity = {
    name,
    members,
    className: declared.className,
    owner: declared.owner,
    transient: layout.transient ?? [],
    table: checkedName(declared, layout.table ?? name),
    schema: schema && checkedName(declared, schema),
    columns: columns.all,
    id: keyOf(ids[0]!),
    version: versions[0] && keyOf(versions[0]),
    generated: ids[0]![1].generated,
    toOne: [],
    toMany: [],
    callbacks: layout,
  };
  checkKeys(declared, entity);
  return { declared, layout, columns, entity };
}

function cascadeOf(declared: DeclaredClass, { cascade = [] }: ToOneLayout | ToManyLayout): Set<string> {
  const written: string[] = [cascade].flat();
  const other = written.find((name) => name !== "ALL" && !CASCADES.includes(name));
  if (other !== undefined)
    throw invalidLayout(declared, `"${other}" is no cascade`, "Write ALL, PERSIST, MERGE or REMOVE.");
  return new Set(written.includes("ALL") ? CASCADES : written);
}

function orderOf(declared: DeclaredClass, target: Entity, orderBy = target.id.field): ToMany["order"] {
  return orderBy.split(",").map((item) => {
    const [, field = "", direction = "asc"] = /^\s*(\w+)(?:\s+(asc|desc))?\s*$/i.exec(item) ?? [];
    const member = target.members.get(field);
    if (member?.kind === "value") return { column: member.column, direction };
    throw invalidLayout(declared, `"orderBy" names no field "${item.trim()}" of ${target.name}`);
  });
}

export class Model {
  readonly entities: Entity[];
  readonly queries = new Map<string, QueryDefinition>();
  readonly #byName = new Map<string, Entity>();

  constructor(classes: readonly DeclaredClass[], defaultSchema?: string) {
    const drafts = classes.flatMap((declared) => {
      const layout = layoutOf(declared);
      return layout.embeddable || layout.mappedSuperclass ? [] : [draftOf(declared, layout, defaultSchema)];
    });
    this.entities = drafts.map(({ entity }) => entity);
    for (const { declared, entity } of drafts) {
      if (this.#byName.has(entity.name)) throw invalidLayout(declared, `the name ${entity.name} is another entity's`);
      this.#byName.set(entity.name, entity).set(entity.className, entity);
    }
    for (const draft of drafts) this.#addToOne(draft);
    for (const draft of drafts) this.#addToMany(draft);
    for (const draft of drafts) this.#addQueries(draft);
  }

  /** By its name in queries, or by its class. Packages are compared only as far as both are known. */
  entity(name: string): Entity | undefined {
    const dotted = `.${name.replace("$", ".")}`;
    const isMeant = ({ className }: Entity): boolean => dotted.endsWith(`.${className}`) || className.endsWith(dotted);
    return this.#byName.get(name) ?? this.entities.find(isMeant);
  }

  hintFor(name: string): string {
    const names = this.entities.map((entity) => entity.name);
    return didYouMean(name.split(".").at(-1)!, names) ?? `The unit has: ${names.join(", ") || "no entities"}.`;
  }

  /** The entity that an object says it is. Another bundle has classes of its own, so names count too. */
  entityOf(value: unknown): Entity | undefined {
    if (typeof value !== "object" || value === null) return undefined;
    if (!isPlainObject(value)) return this.ofClass(value.constructor);
    const className = declaredClass(value);
    return className === undefined ? undefined : this.entity(className);
  }

  ofClass(owner: { readonly name: string }): Entity | undefined {
    return this.entities.find((entity) => entity.owner === owner) ?? this.entity(owner.name);
  }

  #target(declared: DeclaredClass, field: string, reference: ClassReference): Entity {
    const owner = classBehind(reference);
    const target = this.entities.find((entity) => entity.owner === owner);
    if (target) return target;
    const hint = "Export the class, and write () => NAME if it is declared later.";
    throw invalidLayout(declared, `${field} refers to no entity of this persistence unit`, hint);
  }

  #addToOne({ declared, layout, columns, entity }: Draft): void {
    for (const [name, field] of Object.entries(layout.fields)) {
      if (typeof field === "string" || !("manyToOne" in field)) continue;
      const target = this.#target(declared, name, field.manyToOne);
      const key = target.id.column;
      const columnName = field.column ?? `${name}_${key.name.replaceAll(/["`]/g, "")}`;
      const type = { ...key.type, zero: undefined };
      const column = columns.add(columnName, `${entity.name}.${name}`, type, { length: key.layout.length, ...field });
      const relation: ToOne = { kind: "one", name, target, column, cascade: cascadeOf(declared, field) };
      entity.members.set(name, relation);
      entity.toOne.push(relation);
    }
  }

  #addToMany({ declared, layout, entity }: Draft): void {
    for (const [name, field] of Object.entries(layout.fields)) {
      if (typeof field === "string" || !("oneToMany" in field)) continue;
      const target = this.#target(declared, name, field.oneToMany);
      const back = target.toOne.find((one) => one.name === field.mappedBy && one.target === entity);
      const hint = `Give ${target.name} a manyToOne field for the column, and name it in "mappedBy".`;
      if (!back) throw invalidLayout(declared, `"mappedBy" of ${name} names no field that points back`, hint);
      const { orphanRemoval = false, eager = false } = field;
      const cascade = cascadeOf(declared, field);
      if (orphanRemoval) cascade.add("REMOVE");
      const order = orderOf(declared, target, field.orderBy);
      const relation: ToMany = { kind: "many", name, target, back, cascade, orphanRemoval, eager, order };
      entity.members.set(name, relation);
      entity.toMany.push(relation);
    }
  }

  #addQueries({ declared, layout }: Draft): void {
    const { at } = declared;
    for (const [name, query] of Object.entries((declared.owner.jpa as typeof layout).queries ?? {})) {
      if (this.queries.has(name)) throw invalidLayout(declared, `the query ${name} has the name of another`);
      if (typeof query === "string") this.queries.set(name, { text: query, native: false, at });
      else {
        const resultClass = query.resultClass && this.#target(declared, name, query.resultClass).name;
        this.queries.set(name, { text: query.sql, native: true, resultClass, at });
      }
    }
  }
}
