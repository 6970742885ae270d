import { bodyName, COLUMN_NAMES, textChunks, type RunningSite } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import type { CsvOptions } from "./options.ts";
import { csvName, CsvReader } from "./reader.ts";
import { piecesOf, rowGiver } from "./rows.ts";
import type { Reading, TableOptions, TableReader } from "./table.ts";

/** Tells the route the names of the columns, once the header is read. */
export function publishNames(
  x: Exchange,
  { names }: TableReader,
  options: Pick<TableOptions, "captureHeaderRecord" | "useMaps">,
): void {
  if (!names) return;
  if (options.captureHeaderRecord) x.headers.set("CamelCsvHeaderRecord", names);
  if (options.useMaps && x.properties.get(COLUMN_NAMES) !== names) x.properties.set(COLUMN_NAMES, names);
}

export async function unmarshalCsv(options: CsvOptions, site: RunningSite): Promise<(x: Exchange) => unknown> {
  const give = await rowGiver(options, site);

  async function* read(chunks: AsyncIterable<string>, x: Exchange, file: string): AsyncIterable<Reading> {
    const reader = new CsvReader(options, file);
    for await (const [text, last] of piecesOf(chunks)) {
      const reading = reader.push(text, last);
      publishNames(x, reader, options);
      yield reading;
    }
    const other = reader.otherDelimiter;
    if (other && reader.names?.length === 1)
      site.log.warn("%s is read as one column, as the route's delimiter says. It has %s too.", file, other);
  }

  return (x) => {
    const chunks = textChunks(x);
    const file = bodyName(x);
    return give(x, { name: csvName(file), read: () => read(chunks, x, file) });
  };
}
