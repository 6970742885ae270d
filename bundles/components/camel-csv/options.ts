import { choice, flag, list, Problem, text, type Values } from "caravanserai";
import type { Dialect } from "./scanner.ts";

export const csvOptions = {
  delimiter: text({
    doc: "Separates fields; `\\t` is a tab. Without it, a comma is written, and a comma, semicolon, tab or bar is recognised.",
  }),
  formatName: choice(["DEFAULT", "EXCEL", "RFC4180", "TDF"], {
    default: "DEFAULT",
    aliases: ["format"],
    doc: "`TDF` means tab-separated.",
  }),
  quote: text({ default: '"', doc: "Encloses fields that hold a delimiter, a quote or a line break." }),
  quoteDisabled: flag({ doc: "Quotes are data." }),
  quoteMode: choice(["MINIMAL", "ALL", "ALL_NON_NULL", "NON_NUMERIC", "NONE"], {
    default: "MINIMAL",
    doc: "Which fields are quoted on writing.",
  }),
  escape: text({ doc: "Makes the next delimiter, quote or line break data." }),
  escapeDisabled: flag({ doc: "Turns `escape` off." }),
  commentMarker: text({ doc: "Lines that start with it are skipped." }),
  commentMarkerDisabled: flag({ doc: "Turns `commentMarker` off." }),
  header: list({
    doc: "The names of the columns. On writing they pick and order the columns, and make the first row.",
  }),
  headerDisabled: flag({ doc: "Turns `header` off." }),
  skipHeaderRecord: flag({
    aliases: ["skipFirstLine"],
    doc: "The first row is a header, and is left out. On writing, no header row is made.",
  }),
  captureHeaderRecord: flag({ doc: "Puts the column names in the header `CamelCsvHeaderRecord`." }),
  writeHeader: flag({ doc: "Writes the keys of the rows as a header row, when `header` is not given." }),
  useMaps: flag({ aliases: ["useOrderedMaps"], doc: "Gives each row as an object, keyed by the header." }),
  ignoreHeaderCase: flag({
    doc: "The keys of a row can be read in any letter case, and with spaces, `_` and `-` alike.",
  }),
  allowMissingColumnNames: flag({
    doc: "A column with no name is called `column3` and so on, instead of being refused.",
  }),
  lazyLoad: flag({ doc: "Reads rows as a streaming split asks for them, so a file of any size takes little memory." }),
  ignoreEmptyLines: flag({ default: true, doc: "Skips rows whose fields are all empty." }),
  totalsAndUnits: choice(["REFUSE", "SKIP", "KEEP"], {
    default: "REFUSE",
    doc: "What becomes of a row below a header that looks like totals or units. `REFUSE` makes it a bad row.",
  }),
  trim: flag({ aliases: ["ignoreSurroundingSpaces"], doc: "Removes the spaces around each field." }),
  nullString: text({ doc: "The text that stands for null." }),
  nullStringDisabled: flag({ doc: "Turns `nullString` off." }),
  trailingDelimiter: flag({ doc: "Each row ends with a delimiter." }),
  recordSeparator: text({ default: "\\r\\n", doc: "Ends each written row. Every kind of line ending is read." }),
  escapeFormulas: flag({ default: true, doc: "Writes `'` before text that a spreadsheet would run as a formula." }),
  rejectUri: text({ doc: "The endpoint for rows that cannot be read. Without it such a row fails the exchange." }),
};

export type CsvOptions = Values<typeof csvOptions>;

/** Routes spell control characters as Java does. */
export function unescape(written: string): string {
  return written.replaceAll("\\t", "\t").replaceAll("\\r", "\r").replaceAll("\\n", "\n");
}

export function statedDelimiter(options: CsvOptions): string | undefined {
  if (options.delimiter) return unescape(options.delimiter);
  return options.formatName === "TDF" ? "\t" : undefined;
}

export function marksOf(options: CsvOptions): Omit<Dialect, "delimiter"> {
  return {
    quote: options.quoteDisabled ? undefined : options.quote || undefined,
    escape: options.escapeDisabled || options.escape === options.quote ? undefined : options.escape || undefined,
    comment: options.commentMarkerDisabled ? undefined : options.commentMarker || undefined,
  };
}

export function statedNames({ header, headerDisabled }: CsvOptions): readonly string[] | undefined {
  return headerDisabled || header.length === 0 ? undefined : header;
}

export const nullText = (options: CsvOptions): string | undefined =>
  options.nullStringDisabled ? undefined : options.nullString;

export function checkOptions(options: CsvOptions): void {
  const { quote, escape } = marksOf(options);
  const delimiter = statedDelimiter(options) ?? ",";
  const refuse = (message: string): never => {
    throw new Problem("OPTION_INVALID", { message });
  };
  for (const [name, mark] of Object.entries({ quote, escape })) {
    if (mark !== undefined && (mark.length !== 1 || delimiter.includes(mark)))
      refuse(`"${name}" of csv must be one character, and not the delimiter.`);
  }
  if (/[\r\n]/.test(delimiter)) refuse('"delimiter" of csv cannot hold a line break.');
}
