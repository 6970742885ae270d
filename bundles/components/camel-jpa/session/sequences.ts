// Ids from sequences, in blocks as Hibernate's pooled optimizer takes them.
import type { Queryable } from "caravanserai/jdbc";
import { jpaError } from "../errors.ts";
import type { Entity } from "../model/entity.ts";
import type { Family } from "../model/types.ts";

export interface Sequence {
  readonly name: string;
  readonly allocationSize: number;
}

export function sequenceOf({ generated, schema }: Entity): Sequence | undefined {
  if (typeof generated !== "object") return undefined;
  const { sequence, allocationSize = 1 } = generated;
  return { name: schema === undefined || sequence.includes(".") ? sequence : `${schema}.${sequence}`, allocationSize };
}

export class Sequences {
  readonly #family: Family;
  /** Ids that are ours and not yet used, the next one last. */
  readonly #spare = new Map<string, bigint[]>();

  constructor(family: Family) {
    this.#family = family;
  }

  async next(sequence: Sequence, database: Queryable): Promise<bigint> {
    const { name } = sequence;
    if (!this.#spare.has(name)) this.#spare.set(name, []);
    const spare = this.#spare.get(name)!;
    if (spare.length === 0) spare.unshift(...(await this.#block(sequence, database)));
    return spare.pop()!;
  }

  /** A sequence's value is the highest id of a block. */
  async #block({ name, allocationSize }: Sequence, database: Queryable): Promise<bigint[]> {
    const query =
      this.#family === "mysql"
        ? `select nextval(${name}) as high, increment as step, start_value as low from ${name}`
        : `select nextval(seqrelid) as high, seqincrement as step, seqstart as low from pg_sequence where seqrelid = '${name}'::regclass`;
    const row = (await database.query(query)).rows[0] as Record<"high" | "step" | "low", number | bigint>;
    if (allocationSize > row.step) {
      const message = `The sequence ${name} counts by ${row.step}, so an allocationSize of ${allocationSize} would repeat ids.`;
      throw jpaError("PersistenceException", message);
    }
    const size = Math.max(1, Math.min(allocationSize, Number(BigInt(row.high) - BigInt(row.low)) + 1));
    return Array.from({ length: size }, (_id, index) => BigInt(row.high) - BigInt(index));
  }
}
