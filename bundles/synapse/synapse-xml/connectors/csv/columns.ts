// How the CSV module names columns: by their number from 1, or by their header in double quotes.
import { permanent, validationError } from "caravanserai/values";

const COLUMN = String.raw`(?:\d+|"[^"]+")`;
const RANGE = String.raw`${COLUMN}(?:\s*:\s*(?:${COLUMN}|\*))?`;
const TERM = String.raw`(?:${RANGE}|!\s*${COLUMN}|!?\s*\(\s*${RANGE}(?:\s*,\s*${RANGE})*\s*\))`;
const SELECTION = new RegExp(String.raw`^\s*${TERM}(?:\s*,\s*${TERM})*\s*$`);
const TERMS = new RegExp(TERM, "g");
const RANGES = new RegExp(String.raw`(${COLUMN})(?:\s*:\s*(${COLUMN}|\*))?`, "g");
const ONE_COLUMN = new RegExp(`^${COLUMN}$`);

export function checkColumn(written: string): void {
  if (!ONE_COLUMN.test(written.trim()) || Number(written) === 0)
    throw permanent(new Error(`${written} is no column. Write its number, from 1, or its header in double quotes.`));
}

/** From 0. */
export function columnIndex(written: string, header: readonly string[]): number {
  checkColumn(written);
  if (!written.includes('"')) return Number(written) - 1;
  const name = written.trim().slice(1, -1);
  const index = header.findIndex((each) => each.trim().toLowerCase() === name.toLowerCase());
  if (index < 0) throw validationError(`The CSV has no header with the column "${name}".`);
  return index;
}

export function checkSelection(written: string): void {
  if (!SELECTION.test(written))
    throw permanent(new Error(`${written} is no list of columns. Write it as 1,"name",4:6,8:*,!9.`));
}

/** Gives what takes the listed columns out of a row. A term with `!` keeps columns that an earlier one has listed. */
export function columnSkipper(written: string, header: readonly string[]): (row: readonly string[]) => string[] {
  checkSelection(written);
  const ranges = Array.from(written.matchAll(TERMS)).flatMap(([term]) =>
    Array.from(term.matchAll(RANGES), ([, from, to = from]) => ({
      first: columnIndex(from!, header),
      last: to === "*" ? Infinity : columnIndex(to!, header),
      skips: !term.startsWith("!"),
    })),
  );
  const isKept = (_field: string, index: number): boolean =>
    !ranges.findLast(({ first, last }) => first <= index && index <= last)?.skips;
  return (row) => row.filter(isKept);
}
