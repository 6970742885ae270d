import { bodyName, COLUMN_NAMES, type RunningSite } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import type { CsvOptions } from "./options.ts";
import { csvName, CsvReader } from "./reader.ts";
import { rowGiver, type PieceReader } from "./rows.ts";
import type { Row, TableOptions, TableReader } from "./table.ts";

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

  function readerFor(x: Exchange, file: string): PieceReader<Row> {
    const reader = new CsvReader(options, file);
    return (text, last) => {
      const reading = reader.push(text, last);
      publishNames(x, reader, options);
      const other = reader.otherDelimiter;
      if (last && other && reader.names?.length === 1)
        site.log.warn("%s is read as one column, as the route's delimiter says. It has %s too.", file, other);
      return reading;
    };
  }

  return (x) => {
    const file = bodyName(x);
    return give(x, { name: csvName(file), newReader: () => readerFor(x, file) });
  };
}
