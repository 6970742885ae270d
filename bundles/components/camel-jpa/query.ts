// A query in JPQL or SQL, ready to be bound, and what its rows stand for.
import { isProblem, Problem } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import { isQuery, withoutQuoted, type Row } from "caravanserai/jdbc";
import { keysInOrder } from "caravanserai/json";
import { jpaError, unfit } from "./errors.ts";
import { bind, parameterNames, type Parameters, type Slot, type Sql } from "./jpql/sql.ts";
import { translate, type Selected, type Translated } from "./jpql/translate.ts";
import { sqlName, type Entity } from "./model/entity.ts";
import type { Model, QueryDefinition } from "./model/model.ts";
import type { Family } from "./model/types.ts";

/** 0 or less stands for none. */
export interface Window {
  readonly first: number;
  readonly most: number;
}

export const WHOLE: Window = { first: 0, most: 0 };

/** `:name`, `?1` or `?`, and the `column [not] in` before one that may be a list. */
const NATIVE_PARAMETER = /(?:([\w.]+)\s+(not\s+)?in\s*(\(\s*)?)?(?:(?<!:):([A-Za-z_]\w*)|\?(\d*))(\s*\))?/gi;
/** MySQL has no offset without a limit. */
const NO_LIMIT = Number.MAX_SAFE_INTEGER;

function nativeSql(text: string): Sql {
  const pieces: (string | Slot)[] = [];
  let done = 0;
  let unnumbered = 0;
  for (const match of withoutQuoted(text).matchAll(NATIVE_PARAMETER)) {
    const [whole, subject, not, opening, word, number, closing = ""] = match;
    const slot: Slot = { name: word ?? (number || String(++unnumbered)), write: (value) => value };
    const isList = subject !== undefined && (!opening || closing !== "");
    const start = isList ? match.index : match.index + whole.search(/[:?]/);
    pieces.push(text.slice(done, start), isList && not ? "not " : "", isList ? { ...slot, subject: [subject] } : slot);
    done = match.index + whole.length - (isList && opening ? 0 : closing.length);
  }
  return [...pieces, text.slice(done).replace(/;\s*$/, "")];
}

export function requireEntity(model: Model, name: string): Entity {
  const entity = model.entity(name);
  if (entity) return entity;
  const hint = `${model.hintFor(name)} An entity is an exported class with a "static jpa" layout.`;
  throw new Problem("CLASS_MISSING", { message: `${name} is no entity of the persistence unit.`, hint });
}

export function namedQuery(model: Model, name: string): QueryDefinition {
  const definition = model.queries.get(name);
  if (definition) return definition;
  const hint = didYouMean(name, model.queries.keys()) ?? 'Write it under "queries" in an entity\'s layout.';
  throw new Problem("OPTION_INVALID", { message: `There is no named query "${name}".`, hint });
}

export function theOnly(results: readonly unknown[]): unknown {
  if (results.length === 1) return results[0];
  if (results.length === 0) throw jpaError("NoResultException", "The query has no result.");
  throw jpaError("NonUniqueResultException", `The query has ${results.length} results, and one is expected.`);
}

export class Query {
  readonly isUpdate: boolean;
  readonly parameters: ReadonlySet<string>;
  /** What each result is, if it is one entity. */
  readonly entity: Entity | undefined;
  /** Its window must be cut from the results, and not from the rows. */
  readonly fetchesList: boolean;
  /** What the statement calls that entity's id. */
  readonly idColumn: string | undefined;
  /** A join may give an entity in several rows. As in Hibernate, it is one result. */
  readonly repeatsEntities: boolean;
  readonly #translated: Translated;
  readonly #native: boolean;

  constructor({ text, native, resultClass, at }: QueryDefinition, model: Model, family: Family) {
    try {
      const selected = resultClass && native ? [{ offset: 0, entity: requireEntity(model, resultClass) }] : undefined;
      this.#translated = native ? { sql: nativeSql(text), selected } : translate(text, model, family);
    } catch (error) {
      throw isProblem(error) && at ? Object.assign(error, { at }) : error;
    }
    const { sql, selected, fetchesList = false } = this.#translated;
    this.#native = native;
    this.isUpdate = native ? !isQuery(text) : !selected;
    this.parameters = new Set(parameterNames(sql));
    this.entity = selected?.length === 1 ? selected[0]!.entity : undefined;
    this.repeatsEntities = !native && this.entity !== undefined;
    const id = this.entity?.id.column;
    this.idColumn = id && (native ? sqlName(id.name, family) : `c${id.index}`);
    this.fetchesList = fetchesList && this.entity !== undefined;
  }

  bind(parameters: Parameters, { first, most }: Window = WHOLE): [sql: string, values: unknown[]] {
    for (const name of parameters.keys())
      if (!this.parameters.has(name)) throw unfit(`The query has no parameter "${name}".`);
    const values: unknown[] = [];
    const text = bind(this.#translated.sql, parameters, values);
    if (this.fetchesList || (first <= 0 && most <= 0)) return [text, values];
    return [`${text}\nlimit ${most > 0 ? most : NO_LIMIT} offset ${Math.max(first, 0)}`, values];
  }

  /** A row's values, in the order that `selectedIn` counts. */
  valuesOf(row: Row): unknown[] {
    if (!this.#native) return Object.values(row);
    const names = keysInOrder(row);
    if (!this.entity) return names.map((name) => row[name]);
    return this.entity.columns.map(({ name, label }) => {
      const wanted = name.replaceAll(/["`]/g, "").toLowerCase();
      const found = names.find((candidate) => candidate.toLowerCase() === wanted);
      if (found === undefined)
        throw jpaError("PersistenceException", `The query gives no column ${name} for ${label}.`);
      return row[found];
    });
  }

  selectedIn(values: readonly unknown[]): readonly Selected[] {
    return this.#translated.selected ?? values.map((_value, offset) => ({ offset, type: undefined }));
  }
}

/** Throws what is wrong with it, which does not depend on the database. */
export function checkQuery(definition: QueryDefinition, model: Model): Query {
  return new Query(definition, model, "postgres");
}
