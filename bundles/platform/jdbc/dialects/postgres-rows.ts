// PostgreSQL spends more on parsing and planning an INSERT of a thousand rows than on storing them. So a short one is parsed once and run
// many times. All of it comes before one Sync, which makes it one transaction and leaves nothing behind on a connection that PgBouncer shares.
import type pg from "pg";
import type { RepeatedRow, Result } from "../api.ts";
import { numbered, textOf } from "../sql-text.ts";

const ROWS_A_RUN = 10;
/** The server plans the first five runs anew. */
const FEWEST_ROWS = 8 * ROWS_A_RUN;
const BIND = 0x42;
const EXECUTE = Buffer.from("E\0\0\0\x09\0\0\0\0\0", "latin1");
const SHORT_TEXT = 64;

type Value = string | null;

/** The part of `pg` that turns a date, a list or the like into text. */
interface Conversion {
  readonly utils: { prepareValue(value: unknown): Value };
}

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

/** A Bind and an Execute for each `width` values, all in text format. `pg` would make two native calls for each value. */
function runsOf(values: readonly Value[], width: number): Buffer {
  let most = (values.length / width) * (13 + EXECUTE.length);
  for (const value of values) most += 4 + (value?.length ?? 0) * 3;
  const runs = Buffer.allocUnsafe(most);
  let at = 0;
  for (let next = 0; next < values.length;) {
    const start = at;
    at = runs.writeUInt16BE(width, runs.writeUInt32BE(0, start + 5));
    for (const end = next + width; next < end; next++) {
      const length = values[next] === null ? -1 : writeText(runs, values[next]!, at + 4);
      at = runs.writeInt32BE(length, at) + Math.max(length, 0);
    }
    at = runs.writeUInt16BE(0, at);
    runs[start] = BIND;
    runs.writeInt32BE(at - start - 1, start + 1);
    at += EXECUTE.copy(runs, at);
  }
  return runs.subarray(0, at);
}

/** Gives nothing unless there are many rows, and no bytes in them. */
export function insertRows(
  driver: typeof pg,
  client: pg.Client,
  shape: RepeatedRow,
  parameters: readonly unknown[],
): Promise<Result> | undefined {
  if (shape.count < FEWEST_ROWS || parameters.length === 0 || parameters.some(Buffer.isBuffer)) return undefined;
  const { utils } = driver as unknown as Conversion;
  const texts = parameters.map((value) => (typeof value === "string" ? value : utils.prepareValue(value)));
  const width = parameters.length / shape.count;
  const rest = shape.count % ROWS_A_RUN;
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
          for (const [rows, values] of [
            [ROWS_A_RUN, texts.slice(0, whole)],
            [rest, texts.slice(whole)],
          ] as const) {
            if (rows === 0) continue;
            connection.parse({ name: "", types: [], text: numbered(textOf({ ...shape, count: rows })) }, true);
            connection.stream.write(runsOf(values, rows * width));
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
