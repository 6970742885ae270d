// The EntityManager that a bean is given. Its calls return promises, and join the calling exchange's transaction.
import type { Exchange } from "caravanserai/routes";
import { unfit } from "./errors.ts";
import type { Entity } from "./model/entity.ts";
import type { QueryDefinition } from "./model/model.ts";
import { namedQuery, Query, requireEntity, theOnly } from "./query.ts";
import { inSession, isOneRow, type Session, type Typed } from "./session/session.ts";
import type { PersistenceUnit } from "./units/unit.ts";

/** An entity's class, or its name. */
export type EntityType<T> = string | (abstract new (...values: never[]) => T);

type Run = <T>(writesSeveral: boolean, work: (session: Session) => Promise<T>) => Promise<T>;

const MOST_QUERIES_KEPT = 500;

export class EntityQuery<T = unknown> {
  readonly #compile: () => Promise<Query>;
  readonly #run: Run;
  readonly #parameters = new Map<string, unknown>();
  readonly #window = { first: 0, most: 0 };

  constructor(compile: () => Promise<Query>, run: Run) {
    this.#compile = compile;
    this.#run = run;
  }

  setParameter(name: string | number, value: unknown): this {
    this.#parameters.set(String(name), value);
    return this;
  }

  setFirstResult(first: number): this {
    this.#window.first = count(first);
    return this;
  }

  setMaxResults(most: number): this {
    this.#window.most = count(most);
    return this;
  }

  getResultList(): Promise<T[]> {
    return this.#run(false, async (session) => {
      const query = await this.#compile();
      if (query.isUpdate) throw unfit("The query changes rows. Call executeUpdate.");
      return (await session.select(query, this.#parameters, this.#window)) as T[];
    });
  }

  async getSingleResult(): Promise<T> {
    return theOnly(await this.getResultList()) as T;
  }

  executeUpdate(): Promise<number> {
    return this.#run(false, async (session) => session.executeUpdate(await this.#compile(), this.#parameters));
  }
}

/** It becomes part of the statement's text. */
export function count(value: unknown): number {
  const number = Number(value);
  if (Number.isSafeInteger(number)) return number;
  throw unfit(`"${String(value).slice(0, 40)}" is no number of results.`);
}

export class EntityManager {
  readonly #unit: PersistenceUnit;
  readonly #run: Run;
  readonly #queries = new Map<string, Query>();

  constructor(unit: PersistenceUnit, exchange: () => Exchange | undefined) {
    this.#unit = unit;
    this.#run = async (writesSeveral, work) => inSession(exchange(), await unit.open(), writesSeveral, work);
  }

  /** `type` is for a plain object, which does not say what it is. */
  async persist(object: object, type?: EntityType<unknown>): Promise<void> {
    const items = this.#typed(object, type);
    await this.#run(!isOneRow(items), (session) => session.persist(items));
  }

  async merge<T extends object>(object: T, type?: EntityType<unknown>): Promise<T> {
    const items = this.#typed(object, type);
    return (await this.#run(!isOneRow(items), (session) => session.merge(items)))[0] as T;
  }

  async remove(object: object, type?: EntityType<unknown>): Promise<void> {
    const items = this.#typed(object, type);
    await this.#run(!isOneRow(items), (session) => session.remove(items));
  }

  async find<T>(type: EntityType<T>, id: unknown): Promise<T | null> {
    const entity = this.#entity(type);
    return (await this.#run(false, (session) => session.find(entity, id))) as T | null;
  }

  flush(): Promise<void> {
    return this.#run(false, (session) => session.flush());
  }

  createQuery<T>(jpql: string, _resultType?: EntityType<T>): EntityQuery<T> {
    return this.#query({ text: jpql, native: false });
  }

  createNamedQuery<T>(name: string, _resultType?: EntityType<T>): EntityQuery<T> {
    return this.#query(namedQuery(this.#unit.model, name));
  }

  createNativeQuery<T>(sql: string, resultType?: EntityType<T>): EntityQuery<T> {
    return this.#query({ text: sql, native: true, resultClass: resultType && this.#entity(resultType).name });
  }

  #query<T>(definition: QueryDefinition): EntityQuery<T> {
    const key = `${definition.native} ${definition.resultClass} ${definition.text}`;
    const compile = async (): Promise<Query> => {
      const { model, family } = await this.#unit.store();
      if (this.#queries.size >= MOST_QUERIES_KEPT) this.#queries.clear();
      if (!this.#queries.has(key)) this.#queries.set(key, new Query(definition, model, family));
      return this.#queries.get(key)!;
    };
    return new EntityQuery<T>(compile, this.#run);
  }

  #entity(type: EntityType<unknown>): Entity {
    const { model } = this.#unit;
    return typeof type === "string"
      ? requireEntity(model, type)
      : (model.ofClass(type) ?? requireEntity(model, type.name));
  }

  #typed(object: object, type: EntityType<unknown> | undefined): Typed[] {
    const entity = type === undefined ? this.#unit.model.entityOf(object) : this.#entity(type);
    if (!entity) throw unfit("The object is of no entity's class. Name its entity in the second argument.");
    return [[entity, object]];
  }
}
