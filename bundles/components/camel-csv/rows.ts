// What every format of rows does with them: gives them at once or as a split asks, and fails on a bad one or puts it aside.
import type { Logger } from "caravanserai";
import { Batch, bodyName, malformed, type Processor, type RunningSite } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { bodyText, isLazyBody, parseWithinBudget, sizeOf, textChunks } from "caravanserai/values";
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

/** Takes one text piece by piece. The last piece may be empty. */
export type PieceReader<T> = (text: string, last: boolean) => Rows<T>;

/** The rows of a body that is text. */
export interface TextRows<T> {
  readonly name: TableName;
  newReader(): PieceReader<T>;
}

function* readPieces<T>(text: string, read: PieceReader<T>): Iterable<Rows<T>> {
  for (let start = 0; start < text.length; start += PIECE) yield read(text.slice(start, start + PIECE), false);
}

function streamed<T>(x: Exchange, rows: TextRows<T>): RowSource<T> {
  const chunks = textChunks(x);
  async function* readAll(): AsyncIterable<Rows<T>> {
    const read = rows.newReader();
    for await (const chunk of chunks) yield* readPieces(chunk, read);
    yield read("", true);
  }
  return { name: rows.name, read: readAll };
}

function refusal(name: TableName, { line, reason, hint }: BadRow): Error {
  return unreadable(name, line, reason, hint ?? 'Mend the row, or set "rejectUri" to put such rows aside.');
}

function asOwnFault(error: unknown, name: TableName): unknown {
  return (error as { code?: string }).code === name.code ? malformed(error, "java.io.IOException") : error;
}

/** For a body in memory, where nothing has to be waited for. */
function readAtOnce<T>(x: Exchange, source: TextRows<T>): T[] {
  const all: T[] = [];
  const keep = ({ rows, bad }: Rows<T>): void => {
    if (bad[0]) throw refusal(source.name, bad[0]);
    for (const row of rows) all.push(row);
  };
  try {
    const read = source.newReader();
    for (const rows of readPieces(bodyText(x), read)) keep(rows);
    keep(read("", true));
  } catch (error) {
    throw asOwnFault(error, source.name);
  }
  return all;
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
        if (!reject) throw refusal(name, row);
        await sendAway(reject, row, x, name.file);
        rejects++;
        x.headers.set("CamelCsvRejected", rejects);
      }
      yield new Batch(rows);
    }
  } catch (error) {
    throw asOwnFault(error, name);
  }
  if (rejects > 0) log.warn("%s: %d %s rejected", name.file, rejects, rejects === 1 ? "row was" : "rows were");
}

async function collect<T>(batches: AsyncIterable<Batch<T>>): Promise<T[]> {
  const rows: T[] = [];
  for await (const { items } of batches) for (const row of items) rows.push(row);
  return rows;
}

export type RowGiver = <T>(
  x: Exchange,
  source: RowSource<T> | TextRows<T>,
) => T[] | Promise<T[]> | AsyncIterable<Batch<T>>;

/** Gives the function that makes the new body of a source's rows. */
export async function rowGiver({ lazyLoad, rejectUri }: RowOptions, site: RunningSite): Promise<RowGiver> {
  const reject = rejectUri === undefined ? undefined : await site.producer(rejectUri);
  return <T>(x: Exchange, given: RowSource<T> | TextRows<T>) => {
    const subject = `${given.name.subject} in ${bodyName(x)}`;
    const size = {
      subject,
      bytes: ("bytes" in given ? given.bytes : undefined) ?? sizeOf(x.body),
      weight: ROWS_WEIGHT,
    };
    if ("newReader" in given && !lazyLoad && !reject && !isLazyBody(x.body))
      return parseWithinBudget(x, size, () => readAtOnce(x, given));
    const source = "newReader" in given ? streamed(x, given) : given;
    const batches = (): AsyncIterable<Batch<T>> => goodRows(source, x, reject, site.log);
    if (lazyLoad) return { [Symbol.asyncIterator]: () => batches()[Symbol.asyncIterator]() };
    return parseWithinBudget(x, size, () => collect(batches()));
  };
}
