// From a body of rows to the lines of a table, whatever they are then written as.
import { Readable } from "node:stream";
import { entriesInOrder, keysInOrder } from "caravanserai/json";
import { isAsyncIterable, isRow, unbatched, unsuitable, wellFormed } from "caravanserai/values";
import { spelling } from "./columns.ts";

export interface Lines {
  /** Given once, before the first line below it. */
  readonly header: readonly string[] | undefined;
  readonly lines: (readonly unknown[])[];
}

function keysOf(row: object): string[] {
  return row instanceof Map ? entriesInOrder(row).map(([key]) => String(key)) : keysInOrder(row);
}

/** In the order in which they first come. */
function allKeysOf(rows: readonly unknown[]): string[] {
  const all = new Set<string>();
  let before: readonly string[] = [];
  for (const row of rows) {
    if (!isRow(row)) continue;
    const keys = keysOf(row);
    for (let index = 0; index < keys.length; index++) if (keys[index] !== before[index]) all.add(keys[index]!);
    before = keys;
  }
  return [...all];
}

/** `anyCase` is for names that the route states, which a file may spell in its own way. */
function valuesOf(row: object, names: readonly string[], anyCase: boolean): unknown[] {
  const fields = (row instanceof Map ? Object.fromEntries(row) : row) as Record<string, unknown>;
  const keys = anyCase ? names.map((name) => spelling(fields, name)) : names;
  if (anyCase && !keys.some((key) => Object.hasOwn(fields, key)) && Object.keys(fields).length > 0) {
    throw unsuitable(
      `A row has none of the columns ${names.join(", ")}, so it would be written blank. It has ${keysOf(row).join(", ")}.`,
      'Give the rows\' own keys in "header".',
    );
  }
  return keys.map((key) => (Object.hasOwn(fields, key) ? fields[key] : undefined));
}

/** For one table. Objects share one set of columns, so that a value never lands under another's name. */
export function tableLines(stated: readonly string[] | undefined): (rows: readonly unknown[]) => Lines {
  let names = stated;
  let started = false;
  const lineOf = (row: unknown): readonly unknown[] => {
    if (isRow(row)) return valuesOf(row, names ?? [], stated !== undefined);
    return Array.isArray(row) ? row : [row];
  };
  return (rows) => {
    const found = stated ? [] : allKeysOf(rows);
    if (!names && found.length > 0) names = found;
    const late = found.find((name) => !names!.includes(name));
    if (late !== undefined)
      throw unsuitable(`A row has the key "${late}", which the first rows lack.`, 'Name the columns in "header".');
    const header = started ? undefined : names;
    started ||= names !== undefined;
    return { header, lines: rows.map(lineOf) };
  };
}

/** A list that holds no rows is one row itself. */
function rowsOfBody(body: unknown, format: string): readonly unknown[] {
  if (Array.isArray(body))
    return body.length === 0 || body.some((row) => Array.isArray(row) || isRow(row)) ? body : [body];
  if (isRow(body)) return [body];
  throw unsuitable(
    `${format} is written from a row or a list of rows, and the body is neither.`,
    "Unmarshal it first.",
  );
}

/** The last batch is empty, so that a table with no rows gets its header too. */
export async function* batchesOfBody(body: unknown, format: string): AsyncIterable<readonly unknown[]> {
  if (isAsyncIterable(body)) for await (const item of body) yield unbatched(item);
  else yield rowsOfBody(body, format);
  yield [];
}

/** Text for rows in memory, and a stream for a stream of rows. `finish` gives what follows the last row. */
export function writtenText(
  body: unknown,
  format: string,
  write: (rows: readonly unknown[]) => string,
  finish = (): string => "",
): string | Readable {
  if (!isAsyncIterable(body)) return write(rowsOfBody(body, format)) + finish();
  async function* stream(): AsyncIterable<Buffer> {
    for await (const rows of batchesOfBody(body, format)) yield Buffer.from(wellFormed(write(rows)));
    yield Buffer.from(wellFormed(finish()));
  }
  return Readable.from(stream(), { objectMode: false });
}
