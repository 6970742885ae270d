import type { Site } from "caravanserai/camel-core";
import type { Result, Row } from "caravanserai/jdbc";
import type { SqlOptions } from "./options.ts";
import { selectOne } from "./results.ts";

export type RowMapper = (row: Row) => unknown;

/** For `outputClass`. Ask at `prepare` too. */
export async function rowMapper(site: Site, { outputClass }: SqlOptions): Promise<RowMapper | undefined> {
  if (outputClass === undefined) return undefined;
  const sample = await site.bean<object>(`#class:${outputClass}`);
  return (row) => {
    const made = new (sample().constructor as new () => Record<string, unknown>)();
    for (const [column, value] of Object.entries(row)) {
      const plain = column.replaceAll("_", "").toLowerCase();
      const camelCase = column.toLowerCase().replaceAll(/_(.)/g, (_whole, letter: string) => letter.toUpperCase());
      made[Object.keys(made).find((field) => field.toLowerCase() === plain) ?? camelCase] = value;
    }
    return made;
  };
}

export function outputOf(result: Result, { outputType }: SqlOptions, map: RowMapper | undefined): unknown {
  if (outputType !== "SelectOne") return map ? result.rows.map(map) : result.rows;
  const one = selectOne(result);
  return map && result.rows[0] ? map(result.rows[0]) : one;
}
