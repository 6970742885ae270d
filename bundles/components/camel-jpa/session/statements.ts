// The SQL that reads and writes the rows of one entity.
import { marks } from "../jpql/sql.ts";
import { sqlName, tableOf, type Column, type Entity, type ToMany } from "../model/entity.ts";
import type { Family } from "../model/types.ts";

export class Statements {
  /** Gives every column, in the entity's order. */
  readonly select: string;
  readonly inserted: readonly Column[];
  readonly insert: string;
  /** It takes the id, and then the version if there is one. */
  readonly delete: string;
  readonly #entity: Entity;
  readonly #family: Family;
  readonly #table: string;
  readonly #whereCurrent: string;

  constructor(entity: Entity, family: Family) {
    const { columns, id, version, generated } = entity;
    this.#entity = entity;
    this.#family = family;
    this.#table = tableOf(entity, family);
    const selected = columns.map((column) => `${this.#name(column)} as c${column.index}`);
    this.select = `select ${selected.join(", ")} from ${this.#table}`;
    const isIdentity = generated === "identity";
    this.inserted = columns.filter((column) =>
      column === id.column ? !isIdentity : column.layout.insertable !== false,
    );
    const names = this.inserted.map((column) => this.#name(column)).join(", ") || this.#name(id.column);
    const returning = isIdentity && family === "postgres" ? ` returning ${this.#name(id.column)} as id` : "";
    this.insert = `insert into ${this.#table} (${names}) values (${marks(this.inserted.length) || "default"})${returning}`;
    // A table that got its version column later has nulls there.
    const isCurrent = version ? ` and coalesce(${this.#name(version.column)}, 0) = ?` : "";
    this.#whereCurrent = `where ${this.#name(id.column)} = ?${isCurrent}`;
    this.delete = `delete from ${this.#table} ${this.#whereCurrent}`;
  }

  selectByIds(count: number): string {
    return `${this.select} where ${this.#name(this.#entity.id.column)} in (${marks(count)})`;
  }

  /** For a list whose items are of this entity. */
  selectItems({ back, order }: ToMany, owners: number): string {
    const ordering = order.map(({ column, direction }) => `${this.#name(column)} ${direction}`);
    return `${this.select} where ${this.#name(back.column)} in (${marks(owners)}) order by ${ordering.join(", ")}`;
  }

  /** It takes the new values, and then what `delete` takes. */
  update(columns: readonly Column[]): string {
    const settings = columns.map((column) => `${this.#name(column)} = ?`);
    return `update ${this.#table} set ${settings.join(", ")} ${this.#whereCurrent}`;
  }

  #name({ name }: Column): string {
    return sqlName(name, this.#family);
  }
}
