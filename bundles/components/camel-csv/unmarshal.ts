import type { Logger } from "caravanserai";
import { Batch, bodyName, COLUMN_NAMES, malformed, textChunks, type Processor } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { parseWithinBudget, sizeOf } from "caravanserai/values";
import type { CsvOptions } from "./options.ts";
import { CsvReader, type BadRow, type Row } from "./reader.ts";

/** Rows that wait to be routed are kept few, so that they die young. */
const PIECE = 32 * 1024;
/** Rows take some ten times the memory of their text, and the budget allows for a few times only. */
const ROWS_WEIGHT = 3;

export function unmarshalCsv(
  options: CsvOptions,
  log: Logger,
  reject: Processor | undefined,
): (x: Exchange) => unknown {
  async function sendAway({ line, text, reason }: BadRow, x: Exchange, file: string): Promise<void> {
    const rejected = x.copy();
    rejected.body = text;
    rejected.pattern = "InOnly";
    rejected.headers.set("CamelCsvFile", file);
    rejected.headers.set("CamelCsvLine", line);
    rejected.headers.set("CamelCsvReason", reason);
    await reject!(rejected);
    if (rejected.exception !== undefined) throw rejected.exception;
  }

  async function* read(chunks: AsyncIterable<string>, x: Exchange, file: string): AsyncIterable<Batch<Row>> {
    const reader = new CsvReader(options, file);
    let rejects = 0;
    const push = async (text: string, last: boolean): Promise<Batch<Row>> => {
      const { rows, bad } = reader.push(text, last);
      if (options.captureHeaderRecord && reader.names) x.headers.set("CamelCsvHeaderRecord", reader.names);
      if (options.useMaps && reader.names && x.properties.get(COLUMN_NAMES) !== reader.names)
        x.properties.set(COLUMN_NAMES, reader.names);
      for (const row of bad) {
        if (!reject)
          throw reader.problem(
            row.line,
            row.reason,
            row.hint ?? 'Mend the row, or set "rejectUri" to put such rows aside.',
          );
        await sendAway(row, x, file);
        rejects++;
        x.headers.set("CamelCsvRejected", rejects);
      }
      return new Batch(rows);
    };
    try {
      for await (const chunk of chunks)
        for (let start = 0; start < chunk.length; start += PIECE)
          yield await push(chunk.slice(start, start + PIECE), false);
      yield await push("", true);
    } catch (error) {
      throw (error as { code?: string }).code === "CSV_MALFORMED" ? malformed(error, "java.io.IOException") : error;
    }
    if (reader.otherDelimiter && reader.names?.length === 1) {
      log.warn("%s is read as one column, as the route's delimiter says. It has %s too.", file, reader.otherDelimiter);
    }
    if (rejects > 0) log.warn("%s: %d %s rejected", file, rejects, rejects === 1 ? "row was" : "rows were");
  }

  async function readAll(x: Exchange): Promise<Row[]> {
    const rows: Row[] = [];
    for await (const { items } of read(textChunks(x), x, bodyName(x))) for (const row of items) rows.push(row);
    return rows;
  }

  if (!options.lazyLoad) {
    return async (x) => {
      const size = { subject: `The CSV in ${bodyName(x)}`, bytes: sizeOf(x.body), weight: ROWS_WEIGHT };
      return parseWithinBudget(x, size, () => readAll(x));
    };
  }
  return (x) => {
    const chunks = textChunks(x);
    const file = bodyName(x);
    return { [Symbol.asyncIterator]: () => read(chunks, x, file)[Symbol.asyncIterator]() };
  };
}
