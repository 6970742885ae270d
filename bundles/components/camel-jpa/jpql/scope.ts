// The tables of one query or subquery, and what its paths mean.
import type { Problem } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import { sqlName, tableOf, type Column, type Entity, type Member, type ToMany, type ToOne } from "../model/entity.ts";
import type { Model } from "../model/model.ts";
import type { Family, ValueType } from "../model/types.ts";
import { sql, type Sql } from "./sql.ts";
import type { Path, Source } from "./syntax.ts";
import { queryProblem } from "./tokens.ts";

/** What all scopes of a statement share. */
export interface Translation {
  readonly query: string;
  readonly model: Model;
  readonly family: Family;
  tables: number;
}

export interface Table {
  readonly entity: Entity;
  readonly alias: string;
  /** It is a list that a `join fetch` loads, or is reached through one. */
  readonly isFetchedList?: boolean;
}

export interface Term {
  readonly sql: Sql;
  readonly type?: ValueType | undefined;
  /** For an entity, whose `sql` is its id. Its table is joined only if it is asked for. */
  readonly entity?: { readonly type: Entity; table(): Table };
}

export type Target = Term | { readonly owner: Table; readonly list: ToMany };

export class Scope {
  readonly translation: Translation;
  /** The `from` clause. */
  readonly from: Sql[number][] = [];
  /** What ties a subquery's first table to the outer query. */
  readonly correlations: Sql[] = [];
  readonly roots: Table[] = [];
  /** False in an update or a delete. */
  canJoin = true;
  #isFiltering = false;
  readonly #outer: Scope | undefined;
  readonly #aliases = new Map<string, Table>();
  readonly #joined = new Map<string, Table>();

  constructor(translation: Translation, outer?: Scope) {
    this.translation = translation;
    this.#outer = outer;
  }

  problem({ offset }: { readonly offset: number }, fault: string, hint?: string): Problem {
    return queryProblem(this.translation.query, offset, fault, hint);
  }

  column({ alias }: Table, { name }: Column): string {
    return `${alias}.${sqlName(name, this.translation.family)}`;
  }

  /** `condition` translates its `on`, once the new alias is known. */
  add({ path, alias, join, fetch, on }: Source, condition: () => Sql | undefined): Table {
    const isRelation = path.names.length > 1 && this.#tableCalled(path.names[0]!) !== undefined;
    const way = isRelation ? this.#relationAt(path) : undefined;
    const isFetchedList = fetch && (way?.relation.kind === "many" || way?.owner.isFetchedList);
    const table = { ...this.#newTable(way?.relation.target ?? this.#entityAt(path)), isFetchedList };
    if (alias !== undefined) this.#aliases.set(alias, table);
    if (!join) this.roots.push(table);
    if (way?.relation.kind === "one" && !on) this.#joined.set(`${way.owner.alias}.${way.relation.name}`, table);
    const link = way && [this.#link(way.owner, way.relation, table)];
    const tablesBefore = this.from.length;
    const further = condition();
    if (this.from.length > tablesBefore)
      throw this.problem(path, 'its "on" goes through a relation', "Join that first.");
    const test = link && further ? sql`${link} and ${further}` : (link ?? further);
    if (this.from.length === 0 && test) this.correlations.push(test);
    if (this.from.length === 0) this.from.push(this.#declaration(table));
    else if (test) this.from.push(...sql` ${join ?? "join"} ${this.#declaration(table)} on ${test}`);
    else if (join) throw this.problem(path, 'a join of an entity needs "on"');
    else this.from.push(` cross join ${this.#declaration(table)}`);
    return table;
  }

  /** The one table of an update or a delete. MariaDB allows it no alias, so it goes by its name. */
  addChanged({ path, alias }: Source): Table {
    const entity = this.#entityAt(path);
    const table = { entity, alias: tableOf(entity, this.translation.family) };
    if (alias !== undefined) this.#aliases.set(alias, table);
    this.roots.push(table);
    this.canJoin = false;
    return table;
  }

  /** `from … where …` for the items of a list. */
  itemsOf(owner: Table, list: ToMany): string {
    const table = this.#newTable(list.target);
    return `from ${this.#declaration(table)} where ${this.#link(owner, list, table)}`;
  }

  /** Translates a `where` or an `on`. */
  filtering<T>(translate: () => T): T {
    this.#isFiltering = true;
    const result = translate();
    this.#isFiltering = false;
    return result;
  }

  /** False for a path that can only be a constant. */
  knows({ names: [first] }: Path): boolean {
    return this.#tableCalled(first!) !== undefined || this.#tableWith(first!) !== undefined;
  }

  resolve(path: Path): Target {
    const { table, member } = this.#walk(path);
    if (!member) return this.#entityTerm(table.entity, this.column(table, table.entity.id.column), () => table);
    if (member.kind === "many") return { owner: table, list: member };
    if (member.kind === "embedded") throw this.problem(path, "this is an embedded value", "Name one of its fields.");
    const column = this.column(table, member.column);
    if (member.kind === "value") return { sql: [column], type: member.column.type };
    return this.#entityTerm(member.target, column, () => this.#follow(path, table, member));
  }

  #entityTerm(type: Entity, id: string, table: () => Table): Term {
    return { sql: [id], type: type.id.column.type, entity: { type, table } };
  }

  /** Without a member, the path is an alias. */
  #walk(path: Path): { table: Table; member: Member | undefined } {
    const [first = "", ...rest] = path.names;
    const aliased = this.#tableCalled(first);
    let table = aliased ?? this.#tableWith(first);
    if (!table) throw this.problem(path, `"${first}" is no alias`, didYouMean(first, this.#aliases.keys()));
    if (table.isFetchedList && this.#isFiltering)
      throw this.problem(path, "a fetched list is always loaded whole", 'To test its items, join it without "fetch".');
    let member: Member | undefined;
    for (const name of aliased ? rest : path.names) {
      if (member?.kind === "many")
        throw this.problem(path, `${member.name} is a list`, "Join it, and give it an alias.");
      if (member?.kind === "value") throw this.problem(path, `${member.column.label} has no fields`);
      // The other entity's id is in this table already.
      if (member?.kind === "one" && name === member.target.id.field) {
        member = { kind: "value", column: member.column };
        continue;
      }
      if (member?.kind === "one") table = this.#follow(path, table, member);
      const { members, name: owner } = member?.kind === "embedded" ? member.shape : table.entity;
      member = members.get(name) as Member | undefined;
      if (!member) throw this.problem(path, `${owner} has no field "${name}"`, didYouMean(name, members.keys()));
    }
    return { table, member };
  }

  #relationAt(path: Path): { owner: Table; relation: ToOne | ToMany } {
    const { table, member } = this.#walk(path);
    if (member?.kind === "one" || member?.kind === "many") return { owner: table, relation: member };
    throw this.problem(path, "this is no relation");
  }

  #entityAt(path: Path): Entity {
    const { model } = this.translation;
    const name = path.names.join(".");
    const entity = model.entity(name);
    if (!entity) throw this.problem(path, `there is no entity ${name}`, model.hintFor(name));
    return entity;
  }

  #follow(path: Path, owner: Table, relation: ToOne): Table {
    if (!this.canJoin) throw this.problem(path, "an update or a delete cannot join", "Use a subquery.");
    const key = `${owner.alias}.${relation.name}`;
    if (!this.#joined.has(key)) {
      const table = this.#newTable(relation.target);
      this.#joined.set(key, table);
      this.from.push(` join ${this.#declaration(table)} on ${this.#link(owner, relation, table)}`);
    }
    return this.#joined.get(key)!;
  }

  #link(owner: Table, relation: ToOne | ToMany, target: Table): string {
    if (relation.kind === "many") return this.#link(target, relation.back, owner);
    return `${this.column(target, target.entity.id.column)} = ${this.column(owner, relation.column)}`;
  }

  #newTable(entity: Entity): Table {
    return { entity, alias: `t${this.translation.tables++}` };
  }

  #declaration({ entity, alias }: Table): string {
    return `${tableOf(entity, this.translation.family)} ${alias}`;
  }

  #tableCalled(alias: string): Table | undefined {
    return this.#aliases.get(alias.toLowerCase()) ?? (this.#outer && this.#outer.#tableCalled(alias));
  }

  /** A field needs no alias where the query has one entity. */
  #tableWith(field: string): Table | undefined {
    const [only, other] = this.roots;
    if (!other && only?.entity.members.has(field)) return only;
    return this.#outer && this.#outer.#tableWith(field);
  }
}
