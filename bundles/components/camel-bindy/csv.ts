// Bindy's CSV, on the reader and the writer of the csv format.
import {
  CsvReader,
  csvName,
  csvOptions,
  folded,
  lineWriter,
  USUAL_DELIMITERS,
  writtenText,
  type CsvOptions,
  type CsvRecord,
  type PieceReader,
} from "caravanserai/camel-csv";
import { readOptions } from "caravanserai/internal";
import { bodyName } from "caravanserai/values";
import { BadRecord, bind, type FieldSettings } from "./fields.ts";
import { invalidLayout, lineEnding, type CsvLayout, type Field } from "./layout.ts";
import { readEach, recordMaker, textsOf, type RecordFormat } from "./records.ts";

const LINES_WITH_HEADER = 20;

const headingOf = ({ columnName, name }: Field): string => columnName ?? name;

function optionsOf(layout: CsvLayout): CsvOptions {
  // In Java the separator is a regular expression, so a bar is written with a backslash.
  const delimiter = layout.separator.replaceAll(/\\([^t])/g, "$1");
  if (/^\[.+\]/.test(delimiter))
    throw invalidLayout(`The separator ${layout.separator} is a pattern.`, "Write the one text that separates fields.");
  return {
    ...readOptions(csvOptions, [], { subject: "csv" }),
    delimiter,
    quote: layout.quote,
    quoteMode: layout.quoting && !layout.quotingOnlyWhenNeeded ? "ALL" : "MINIMAL",
    escapeFormulas: layout.escapeFormulas,
    skipHeaderRecord: layout.skipFirstLine,
    header: layout.skipFirstLine ? layout.fields.map(headingOf) : [],
    recordSeparator: "",
  };
}

/** A spreadsheet saves with its own separator. Where only another one gives the layout's header, the file has that. */
function fittedTo(start: string, options: CsvOptions): CsvOptions {
  if (options.header.length < 2) return options;
  const lines = start.split(/[\r\n]+/, LINES_WITH_HEADER);
  const givesHeader = (delimiter: string): boolean =>
    lines.some((line) => {
      const names = line
        .replaceAll(/["\uFEFF]/g, "")
        .split(delimiter)
        .map(folded);
      return options.header.every((name) => names.includes(folded(name)));
    });
  if (givesHeader(options.delimiter!)) return options;
  return { ...options, delimiter: USUAL_DELIMITERS.find(givesHeader) ?? options.delimiter };
}

/** Where the header names every field, their names count and not their order. */
function columnsOf(fields: readonly Field[], reader: CsvReader): number[] {
  const heading = reader.headerRow?.fields.map(folded) ?? [];
  const found = fields.map((field) => heading.indexOf(folded(headingOf(field))));
  if (!found.includes(-1)) return found;
  const moved = fields.findIndex(({ pos }, index) => found[index]! >= 0 && found[index] !== pos - 1);
  if (moved < 0) return fields.map(({ pos }) => pos - 1);
  const lacking = headingOf(fields[found.indexOf(-1)]!);
  throw reader.problem(
    reader.headerRow!.line,
    `the header lacks "${lacking}", and has "${headingOf(fields[moved]!)}" in another column than the layout`,
  );
}

function fieldPicker({ fields, skipField }: CsvLayout, reader: CsvReader): (record: CsvRecord) => string[] {
  const columns = columnsOf(fields, reader);
  const width = Math.max(...columns) + 1;
  const mapped = new Set(columns);
  const suspicion = reader.otherDelimiter ? `; it seems to be separated by ${reader.otherDelimiter}` : "";
  return ({ fields: texts }) => {
    if (texts.length < width)
      throw new BadRecord(`the row has ${texts.length} of the layout's ${width} fields${suspicion}`);
    const stray = skipField ? -1 : texts.findIndex((text, index) => !mapped.has(index) && text.trim() !== "");
    if (stray >= 0) throw new BadRecord(`field ${stray + 1} has a value, and no place in a layout without "skipField"`);
    return columns.map((column, index) => (fields[index]!.trim ? texts[column]!.trim() : texts[column]!));
  };
}

export function csvFormat(layout: CsvLayout, className: string, settings: FieldSettings): RecordFormat {
  const options = optionsOf(layout);
  const bindings = layout.fields.map((field) => bind(field, settings));
  const makeRecord = recordMaker(bindings, className);
  const placeOf = ({ pos, position }: Field): number => (layout.isOrdered ? (position ?? pos) : pos);
  const written = bindings.toSorted((first, second) => placeOf(first.field) - placeOf(second.field));
  const clipped = (text: string, { clip, length }: Field): string =>
    clip ? Array.from(text).slice(0, length).join("") : text;
  const writeLine = lineWriter(options);
  const ending = lineEnding(layout.crlf);

  function readerFor(file: string): PieceReader<object> {
    let reader: CsvReader | undefined;
    let pick: ((record: CsvRecord) => string[]) | undefined;
    return (text, last) => {
      reader ??= new CsvReader(fittedTo(text, options), file);
      const { records, bad } = reader.push(text, last);
      if (records.length > 0) pick ??= fieldPicker(layout, reader);
      return readEach(records, (record) => makeRecord(pick!(record)), bad);
    };
  }

  return {
    mayBeEmpty: layout.allowEmptyStream,
    source(x) {
      const file = bodyName(x);
      return { name: csvName(file), newReader: () => readerFor(file) };
    },
    write({ body }) {
      let isFirst = true;
      const line = (texts: readonly string[]): string => {
        const before = isFirst ? "" : ending;
        isFirst = false;
        return before + writeLine(texts);
      };
      const header = (): string =>
        isFirst && layout.generateHeaderColumns ? line(written.map(({ field }) => headingOf(field))) : "";
      const recordLine = (record: unknown): string =>
        line(textsOf(record, written).map((text, index) => clipped(text, written[index]!.field)));
      return writtenText(
        body,
        "CSV",
        (records) => header() + records.map(recordLine).join(""),
        () => (layout.endWithLineBreak && !isFirst ? ending : ""),
      );
    },
  };
}
