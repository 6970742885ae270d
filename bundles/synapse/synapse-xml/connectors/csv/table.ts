// The message as rows of text, and rows as CSV.
import { flag, integer, choice, text, type Values } from "caravanserai";
import { csvOptions, isSpaced, lineWriter, possibleDelimiters, Scanner } from "caravanserai/camel-csv";
import { readOptions } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { bodyOf } from "caravanserai/soap";
import { parseWithinBudget, permanent, validationError } from "caravanserai/values";
import { envelopeOf, formatOf, isXml, PAYLOAD_NAMESPACE, textOf } from "../../message/envelope.ts";

/** How many times its text a table takes in memory, with what is made of it. */
const TABLE_WEIGHT = 6;
const MARKS = { quote: '"', escape: undefined, comment: undefined };
const SEPARATORS = new Map([
  ["tab", "\t"],
  ["space", " "],
]);

export const READING = {
  headerPresent: choice(["Absent", "Present"], { doc: "", default: "Absent" }),
  valueSeparator: text({ doc: "", default: "," }),
  skipHeader: flag({ doc: "" }),
  dataRowsToSkip: integer({ doc: "", default: 0, min: 0 }),
  columnsToSkip: text({ doc: "" }),
};

export const WRITING = { customHeader: text({ doc: "" }), suppressEscaping: flag({ doc: "" }) };

export interface Row {
  readonly fields: readonly string[];
  readonly line: number;
}

export interface Table {
  readonly header: Row | undefined;
  readonly rows: readonly Row[];
}

export function separatorOf(written: string): string {
  const separator = SEPARATORS.get(written) ?? written;
  if (/^[^"\r\n]$/.test(separator)) return separator;
  throw permanent(new Error(`"${written}" is no separator. Write one character, tab or space.`));
}

function csvTextOf(x: Exchange): string {
  const format = formatOf(x);
  if (format === "none") return "";
  if (format === "json") throw validationError("The message is JSON, and no CSV.");
  if (!isXml(format)) return textOf(x);
  const [payload] = bodyOf(envelopeOf(x)).elements;
  if (payload?.namespace === PAYLOAD_NAMESPACE && payload.name === "text") return payload.text;
  throw validationError("The message is XML, and no CSV.");
}

/** With the wrong separator, each line would pass for one field. */
function checkSeparator(csv: string, delimiter: string, first: Row | undefined): void {
  if (first === undefined || first.fields.length > 1) return;
  const possible = possibleDelimiters(csv, MARKS);
  if (possible.length === 0 || possible.includes(delimiter)) return;
  const other = possible[0] === "\t" ? "tab" : possible[0];
  throw validationError(`The CSV seems to be separated by "${other}". Write that in <valueSeparator>.`);
}

const isFilled = (field: string): boolean => field.trim() !== "";

/** A separator at the end of each line makes a last column with no name and no values. */
function withoutIdleColumns(header: Row, rows: readonly Row[]): Table {
  const widthOf = ({ fields }: Row): number => fields.findLastIndex(isFilled) + 1;
  const width = rows.reduce((widest, row) => Math.max(widest, widthOf(row)), widthOf(header));
  const cut = (row: Row): Row =>
    row.fields.length > width ? { line: row.line, fields: row.fields.slice(0, width) } : row;
  return { header: cut(header), rows: rows.map(cut) };
}

function scan(csv: string, options: Values<typeof READING>): Table {
  const delimiter = separatorOf(options.valueSeparator);
  const records = new Scanner({ ...MARKS, delimiter, spaced: delimiter !== " " && isSpaced(csv, delimiter) }).push(
    csv,
    true,
  );
  const hasHeader = options.headerPresent === "Present";
  const start = hasHeader ? records.findIndex(({ fields, fault }) => fault !== undefined || fields.some(isFilled)) : -1;
  if (hasHeader && start < 0) throw validationError("The CSV is empty, and so has no header.");
  const header = records[start];
  const below = records.slice(start + 1 + options.dataRowsToSkip);
  const faulty = header?.fault === undefined ? below.find(({ fault }) => fault !== undefined) : header;
  const rows = below.filter(({ fields }) => fields.some(isFilled));
  checkSeparator(csv, delimiter, header ?? rows[0]);
  if (faulty) throw validationError(`In line ${faulty.line} of the CSV, ${faulty.fault}.`);
  const width = header?.fields.length ?? Infinity;
  const wide = rows.find(({ fields }) => fields.length > width && fields.slice(width).some(isFilled));
  if (header && wide)
    throw validationError(
      `Line ${wide.line} of the CSV has ${wide.fields.length} fields, and the header in line ${header.line} has ${width}.`,
    );
  return header ? withoutIdleColumns(header, rows) : { header, rows };
}

/** Empty rows are left out. */
export function readTable(x: Exchange, options: Values<typeof READING>): Table {
  const csv = csvTextOf(x);
  return parseWithinBudget(x, { subject: "The CSV", bytes: csv.length, weight: TABLE_WEIGHT }, () =>
    scan(csv, options),
  );
}

const PLAIN = readOptions(csvOptions, [], { subject: "CSV" });

export function writeTable(
  header: readonly string[] | undefined,
  rows: readonly (readonly unknown[])[],
  options: Values<typeof WRITING> & { readonly customValueSeparator?: string },
): string {
  const line = lineWriter({
    ...PLAIN,
    delimiter: separatorOf(options.customValueSeparator ?? ","),
    recordSeparator: "\n",
    quoteDisabled: options.suppressEscaping,
  });
  const names = options.customHeader?.split(",") ?? header ?? [];
  return (names.length > 0 ? line(names) : "") + rows.map(line).join("");
}
