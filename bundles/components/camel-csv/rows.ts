// What every format of rows does with them: gives them at once or as a split asks, and fails on a bad one or puts it aside.
import type { Logger } from "caravanserai";
import { Batch, bodyName, malformed, type Processor, type RunningSite } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { parseWithinBudget, sizeOf } from "caravanserai/values";
import { unreadable, type BadRow, type Rows, type TableName } from "./table.ts";

/** Rows that wait to be routed are kept few, so that they die young. */
const PIECE = 32 * 1024;
/** Rows take some ten times the memory of their text, and the budget allows for a few times only. */
const ROWS_WEIGHT = 3;

/** The rows of one body. It is read only when iterated, and anew each time. */
export interface RowSource<T> {
  readonly name: TableName;
  /** What counts against the budget if all rows are held; by default the body's size. */
  readonly bytes?: number;
  read(): AsyncIterable<Rows<T>>;
}

export interface RowOptions {
  readonly lazyLoad: boolean;
  readonly rejectUri?: string | undefined;
}

/** Cuts text into pieces for a reader, and says which is the last. */
export async function* piecesOf(chunks: AsyncIterable<string>): AsyncIterable<[text: string, last: boolean]> {
  for await (const chunk of chunks)
    for (let start = 0; start < chunk.length; start += PIECE) yield [chunk.slice(start, start + PIECE), false];
  yield ["", true];
}

async function sendAway(reject: Processor, { line, text, reason }: BadRow, x: Exchange, file: string): Promise<void> {
  const rejected = x.copy();
  rejected.body = text;
  rejected.pattern = "InOnly";
  rejected.headers.set("CamelCsvFile", file);
  rejected.headers.set("CamelCsvLine", line);
  rejected.headers.set("CamelCsvReason", reason);
  await reject(rejected);
  if (rejected.exception !== undefined) throw rejected.exception;
}

async function* goodRows<T>(
  source: RowSource<T>,
  x: Exchange,
  reject: Processor | undefined,
  log: Logger,
): AsyncIterable<Batch<T>> {
  const { name } = source;
  let rejects = 0;
  try {
    for await (const { rows, bad } of source.read()) {
      for (const row of bad) {
        const hint = row.hint ?? 'Mend the row, or set "rejectUri" to put such rows aside.';
        if (!reject) throw unreadable(name, row.line, row.reason, hint);
        await sendAway(reject, row, x, name.file);
        rejects++;
        x.headers.set("CamelCsvRejected", rejects);
      }
      yield new Batch(rows);
    }
  } catch (error) {
    throw (error as { code?: string }).code === name.code ? malformed(error, "java.io.IOException") : error;
  }
  if (rejects > 0) log.warn("%s: %d %s rejected", name.file, rejects, rejects === 1 ? "row was" : "rows were");
}

async function collect<T>(batches: AsyncIterable<Batch<T>>): Promise<T[]> {
  const rows: T[] = [];
  for await (const { items } of batches) for (const row of items) rows.push(row);
  return rows;
}

export type RowGiver = <T>(x: Exchange, source: RowSource<T>) => Promise<T[]> | AsyncIterable<Batch<T>>;

/** Gives the function that makes the new body of a source's rows. */
export async function rowGiver({ lazyLoad, rejectUri }: RowOptions, site: RunningSite): Promise<RowGiver> {
  const reject = rejectUri === undefined ? undefined : await site.producer(rejectUri);
  return <T>(x: Exchange, source: RowSource<T>) => {
    const batches = (): AsyncIterable<Batch<T>> => goodRows(source, x, reject, site.log);
    if (lazyLoad) return { [Symbol.asyncIterator]: () => batches()[Symbol.asyncIterator]() };
    const subject = `${source.name.subject} in ${bodyName(x)}`;
    const size = { subject, bytes: source.bytes ?? sizeOf(x.body), weight: ROWS_WEIGHT };
    return parseWithinBudget(x, size, () => collect(batches()));
  };
}
