// PostgreSQL spends more on parsing and planning an INSERT of a thousand rows than on storing them. So a short one is
// parsed once and run many times. All of it comes before one Sync, which makes it one transaction and leaves nothing
// behind on a connection that PgBouncer shares.
import type pg from "pg";
import type { RepeatedRow, Result } from "../api.ts";
import { numbered, textOf } from "../sql-text.ts";

const ROWS_A_RUN = 10;
/** The server plans the first five runs anew, so fewer rows than this go as one run. */
const FEWEST_TO_SPLIT = 8 * ROWS_A_RUN;
const BIND = 0x42;
const EXECUTE = Buffer.from("E\0\0\0\x09\0\0\0\0\0", "latin1");
const SHORT_TEXT = 64;
const BYTEA = 17;

type Value = string | Buffer | null;

/** What a failed `insertRows` adds to the driver's error, whose parameters count from the start of one run. */
export interface RunFailure {
  readonly parametersBefore: number;
}

function writeText(into: Buffer, text: string, at: number): number {
  if (text.length > SHORT_TEXT) return into.write(text, at);
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code > 0x7f) return into.write(text, at);
    into[at + index] = code;
  }
  return text.length;
}

function repeated<T>(items: readonly T[], times: number): T[] {
  const all: T[] = [];
  for (let round = 0; round < times; round++) all.push(...items);
  return all;
}

/**
 * The start of a Bind message, after its length: the unnamed portal and statement, the formats, and the number of
 * values.
 */
function bindHeader(binary: readonly boolean[]): Buffer {
  const formats = binary.includes(true) ? binary.map(Number) : [];
  const words = [0, formats.length, ...formats, binary.length];
  const header = Buffer.alloc(words.length * 2);
  for (const [index, word] of words.entries()) header.writeUInt16BE(word, index * 2);
  return header;
}

function writeValue(into: Buffer, value: Value, at: number): number {
  if (value === null) return into.writeInt32BE(-1, at);
  const length = typeof value === "string" ? writeText(into, value, at + 4) : value.copy(into, at + 4);
  return into.writeInt32BE(length, at) + length;
}

/** A Bind and an Execute for each run's values. `pg` would make two native calls for each value. */
function runsOf(values: readonly Value[], binary: readonly boolean[]): Buffer {
  const header = bindHeader(binary);
  const width = binary.length;
  let most = (values.length / width) * (7 + header.length + EXECUTE.length);
  for (const value of values) most += 4 + (value?.length ?? 0) * 3;
  const runs = Buffer.allocUnsafe(most);
  let at = 0;
  for (let first = 0; first < values.length; first += width) {
    const start = at;
    runs[start] = BIND;
    at += 5 + header.copy(runs, start + 5);
    for (let index = first; index < first + width; index++) at = writeValue(runs, values[index]!, at);
    at = runs.writeUInt16BE(0, at);
    runs.writeInt32BE(at - start - 1, start + 1);
    at += EXECUTE.copy(runs, at);
  }
  return runs.subarray(0, at);
}

/**
 * Gives nothing unless there are many rows. `declared` has the types of one row's parameters, with 0 for the server's
 * choice.
 */
export function insertRows(
  driver: typeof pg,
  client: pg.Client,
  shape: RepeatedRow,
  values: readonly Value[],
  declared: readonly number[],
): Promise<Result> | undefined {
  if (shape.count < ROWS_A_RUN) return undefined;
  const width = declared.length;
  // Each row has its bytes in the same places, so those are the parameters in binary format.
  const binary = declared.map((oid) => oid === BYTEA);
  const rest = shape.count < FEWEST_TO_SPLIT ? shape.count : shape.count % ROWS_A_RUN;
  const whole = (shape.count - rest) * width;
  let runs = 0;
  let count = 0;
  return new Promise((resolve, reject) => {
    const ended = (error: Error | undefined): void => {
      if (error) reject(Object.assign(error, { parametersBefore: runs * ROWS_A_RUN * width } satisfies RunFailure));
      else resolve({ rows: [], count });
    };
    client.query(
      Object.assign(new driver.Query("", ended), {
        submit(connection: pg.Connection): void {
          for (const [rows, part] of [
            [whole > 0 ? ROWS_A_RUN : 0, rest === 0 ? values : values.slice(0, whole)],
            [rest, values.slice(whole)],
          ] as const) {
            if (rows === 0) continue;
            const types = repeated(declared, rows) as unknown as string[];
            connection.parse({ name: "", types, text: numbered(textOf({ ...shape, count: rows })) }, true);
            connection.stream.write(runsOf(part, repeated(binary, rows)));
          }
          connection.sync();
        },
        handleCommandComplete({ text }: { text: string }): void {
          runs++;
          count += Number(text.slice(text.lastIndexOf(" ")));
        },
      }),
    );
  });
}
