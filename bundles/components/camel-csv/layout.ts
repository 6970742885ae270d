// Works out from a file's first rows what people do not state: its delimiter, and where its header stands.
import { Scanner, type CsvRecord, type Dialect } from "./scanner.ts";

const USUAL_DELIMITERS = [",", ";", "\t", "|"];
const SAMPLE_ROWS = 50;

export const isBlank = ({ fields, fault }: CsvRecord): boolean =>
  fault === undefined && fields.every((field) => field.trim() === "");
const shown = (delimiter: string): string => (delimiter === "\t" ? "tabs" : `"${delimiter}"`);

interface Fit {
  readonly delimiter: string;
  /** The commonest number of fields above one, and how many rows have it. */
  readonly width: number;
  readonly rows: number;
  readonly total: number;
}

function fitOf(sample: string, dialect: Dialect): Fit {
  const records = new Scanner(dialect)
    .push(sample, true)
    .filter(({ text }) => text.trim() !== "")
    .slice(0, SAMPLE_ROWS);
  const counts = new Map<number, number>();
  for (const { fields } of records)
    if (fields.length > 1) counts.set(fields.length, (counts.get(fields.length) ?? 0) + 1);
  const [width, rows] = [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [1, 0];
  return { delimiter: dialect.delimiter, width, rows, total: records.length };
}

/** The delimiter to use. Throws where the rows fit two, or only another than the stated one. */
export function chooseDelimiter(
  start: string,
  dialect: Omit<Dialect, "delimiter">,
  stated: string | undefined,
): string {
  const sample = start.slice(0, 16_384);
  const expected = stated ?? ",";
  const others = USUAL_DELIMITERS.filter((delimiter) => delimiter !== expected && sample.includes(delimiter));
  if (others.length === 0) return expected;
  const usual = fitOf(sample, { ...dialect, delimiter: expected });
  const [rival, second] = others
    .map((delimiter) => fitOf(sample, { ...dialect, delimiter }))
    .filter(({ rows, total }) => rows * 2 >= total && rows > 0 && rows >= usual.rows)
    .sort((a, b) => b.rows - a.rows || b.width - a.width);
  if (!rival) return expected;
  if (stated !== undefined) {
    if (usual.rows === rival.rows || usual.rows * 2 > usual.total || rival.rows < 2) return stated;
    throw new Error(`its fields are separated by ${shown(rival.delimiter)}, and the route expects ${shown(stated)}`);
  }
  const decimalCommasOnly = !/(?<!\d),|,(?!\d)/.test(sample);
  if (usual.rows === rival.rows && usual.width >= rival.width && !decimalCommasOnly) return expected;
  const tied =
    usual.rows === rival.rows
      ? usual
      : second?.rows === rival.rows && second.width === rival.width
        ? second
        : undefined;
  if (tied) throw new Error(`its fields may be separated by ${shown(tied.delimiter)} or by ${shown(rival.delimiter)}`);
  return rival.delimiter;
}

/** Whether the file was typed with a space after every delimiter that no quote follows. */
export function isSpaced(start: string, delimiter: string): boolean {
  const [, ...afterDelimiters] = start
    .slice(0, 4096)
    .replaceAll(/"[^"]*"?/g, '"')
    .split(delimiter);
  return (
    afterDelimiters.some((text) => text.startsWith(" ")) && afterDelimiters.every((text) => /^(\s|"|$)/.test(text))
  );
}

const isNumeric = (field: string): boolean => /^[\d.,\s-]+$/.test(field);

/** Whether the first row holds headings over groups of columns, as merged cells leave them, and the names stand in the second. */
export function hasGroupHeadings([upper, lower, data]: readonly CsvRecord[]): boolean {
  if (!upper || !lower || !data || upper.fields.length > lower.fields.length) return false;
  const isEmpty = (field: string): boolean => field.trim() === "";
  const hasGap = upper.fields
    .slice(
      0,
      upper.fields.findLastIndex((field) => !isEmpty(field)),
    )
    .some(isEmpty);
  return (
    hasGap &&
    !lower.fields.some((field) => isEmpty(field) || isNumeric(field)) &&
    data.fields.some((field) => /\d/.test(field) && isNumeric(field))
  );
}

/**
 * How many records stand above the header. A title is a lone first cell above a row of names. One word counts as a title only if an empty row
 * sets it off, the names are the stated ones, or the row below them has a number.
 */
export function countTitleRows(records: readonly CsvRecord[], isStated: (name: string) => boolean): number {
  const header = records.findIndex(
    ({ fields, fault }) => fault !== undefined || fields.slice(1).some((field) => field.trim() !== ""),
  );
  if (header < 1) return 0;
  const above = records.slice(0, header);
  const holdsNames = records[header]!.fields.every((field) => !isNumeric(field));
  const below = records[header + 1]?.fields ?? [];
  const isPlainlyHeader =
    records[header]!.fields.every(isStated) ||
    (below.length === records[header]!.fields.length && below.some(isNumeric));
  const titles = above.filter((record) => !isBlank(record));
  const setOff =
    (above.length === 1 && isPlainlyHeader) ||
    isBlank(above.at(-1)!) ||
    titles.every(({ fields }) => /\S\s+\S|^#/.test(fields[0]!));
  // A lone name above other lone cells is the header of a one-column file.
  return holdsNames && setOff && titles.length <= 5 && records[header]!.fault === undefined ? header : 0;
}
