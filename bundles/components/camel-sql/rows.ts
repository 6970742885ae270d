import type { Site } from "caravanserai/camel-core";
import type { Result, Row } from "caravanserai/jdbc";
import type { SqlOptions } from "./options.ts";
import { selectOne } from "./results.ts";

export type RowMapper = (row: Row) => unknown;

/** For `outputClass`. Ask at `prepare` too. */
export async function rowMapper(site: Site, { outputClass }: SqlOptions): Promise<RowMapper | undefined> {
  if (outputClass === undefined) return undefined;
  const sample = await site.bean<object>(`#class:${outputClass}`);
  const fields = new Map<string, string>();
  const fieldFor = (column: string, made: object): string => {
    const plain = column.replaceAll("_", "").toLowerCase();
    const camelCase = column.toLowerCase().replaceAll(/_(.)/g, (_whole, letter: string) => letter.toUpperCase());
    return fields
      .set(column, Object.keys(made).find((field) => field.toLowerCase() === plain) ?? camelCase)
      .get(column)!;
  };
  return (row) => {
    const made = new (sample().constructor as new () => Record<string, unknown>)();
    for (const [column, value] of Object.entries(row)) made[fields.get(column) ?? fieldFor(column, made)] = value;
    return made;
  };
}

export function outputOf(result: Result, { outputType }: SqlOptions, map: RowMapper | undefined): unknown {
  if (outputType !== "SelectOne") return map ? result.rows.map(map) : result.rows;
  const one = selectOne(result);
  return map && result.rows[0] ? map(result.rows[0]) : one;
}
