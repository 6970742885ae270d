// Finds the header among a file's first rows. People put titles, notes and headings above it.
import type { CsvRecord } from "./scanner.ts";

const MOST_ROWS_ABOVE = 20;

/** The header's place, or why the rows have two readings. */
export type HeaderPlace = { readonly index: number } | { readonly doubt: string; readonly line: number };

const isEmpty = (field: string): boolean => field.trim() === "";
const isNumeric = (field: string): boolean => /^[\d.,\s-]+$/.test(field) && /\d/.test(field);
const widthOf = ({ fields }: CsvRecord): number => fields.findLastIndex((field) => !isEmpty(field)) + 1;

export const isBlank = ({ fields, fault }: CsvRecord): boolean => fault === undefined && fields.every(isEmpty);

/** A name as it is compared: in any letter case, and with spaces, `_` and `-` alike. */
export function folded(name: string): string {
  const lowered = name.trim().toLowerCase();
  return lowered.replaceAll(/[\s_-]+/g, "_");
}

export function holdsNames({ fields }: CsvRecord, names: readonly string[]): boolean {
  const found = fields.map(folded);
  return names.every((name) => found.includes(folded(name)));
}

/** Merged cells over groups of columns leave gaps in the first row, and the names in the second. */
function hasGroupHeadings([upper, lower, data]: readonly CsvRecord[]): boolean {
  if (!upper || !lower || !data || upper.fields.length > lower.fields.length) return false;
  const hasGap = upper.fields.slice(0, widthOf(upper)).some(isEmpty);
  return hasGap && !lower.fields.some((field) => isEmpty(field) || isNumeric(field)) && data.fields.some(isNumeric);
}

/** A title that holds the delimiter has the width of a narrow table. The row below it then has names where the data has numbers. */
function mayBeTitle([first, second, ...data]: readonly CsvRecord[]): boolean {
  if (!first || !second || data.length === 0) return false;
  if (second.fields.some((field) => isEmpty(field) || /\d/.test(field))) return false;
  const isSentence = /^#\s/.test(first.text) || (/[,;] \S/.test(first.text) && !/[,;] /.test(second.text));
  if (!isSentence && !first.fields.some(isNumeric)) return false;
  return second.fields.some((_, column) => data.every(({ fields }) => isNumeric(fields[column] ?? "")));
}

/** The first row of the table, when the rows above it are titles of one cell, or notes that an empty row sets off. */
function firstBelowTitles(rows: readonly CsvRecord[]): number {
  const wide = rows.findIndex((row) => widthOf(row) > 1);
  const isTable = rows.filter((row) => widthOf(row) > 1).length * 2 >= rows.length - wide;
  if (wide > 0) return isTable && wide <= MOST_ROWS_ABOVE ? wide : 0;
  const afterGap = rows.findIndex((row, index) => index > 0 && isSetOff(rows[index - 1]!, row));
  if (afterGap < 0 || afterGap > MOST_ROWS_ABOVE || rows[afterGap]!.fields.some(isNumeric)) return 0;
  const isWider = rows.slice(0, afterGap).every((row) => widthOf(row) < widthOf(rows[afterGap]!));
  const headsNumbers = rows[afterGap + 1]?.fields.some(isNumeric) === true;
  return headsNumbers && (isWider || rows[0]!.fields.some(isNumeric)) ? afterGap : 0;
}

function isSetOff(above: CsvRecord, below: CsvRecord): boolean {
  return below.line > above.line + above.text.split(/\r\n?|\n/).length;
}

/** `rows` are the first that are not blank. `prose` says that the delimiter may be punctuation in a single column. */
export function findHeader(
  rows: readonly CsvRecord[],
  stated: readonly string[] | undefined,
  prose: boolean,
): HeaderPlace {
  const named = stated ? rows.slice(0, MOST_ROWS_ABOVE).findIndex((row) => holdsNames(row, stated)) : -1;
  if (named >= 0) return { index: named };
  const index = firstBelowTitles(rows);
  const first = rows[index];
  if (hasGroupHeadings(rows.slice(index))) return { doubt: "its header seems to have two rows", line: first!.line };
  if (index === 0 && !stated && mayBeTitle(rows))
    return { doubt: `its header may be line ${first!.line} or line ${rows[1]!.line}`, line: rows[1]!.line };
  if (index === 0 || first!.fields.every((field) => isEmpty(field) || isNumeric(field))) return { index: 0 };
  const hasNumbers = first!.fields.some(isNumeric);
  // The route has named the columns, and says that one row stands above the data.
  if (stated && hasNumbers) return { index: 0 };
  const above = rows.slice(0, index);
  const areTitles = above.every((row) => /\S\s+\S|^#/.test(row.fields[0]!)) && !prose;
  const headsNumbers = rows[index + 1]?.fields.some(isNumeric) === true && (index === 1 || !prose);
  const isNarrower = above.every((row) => widthOf(row) < widthOf(first!));
  if (!hasNumbers && isNarrower && (areTitles || headsNumbers || isSetOff(above.at(-1)!, first!))) return { index };
  return { doubt: `its header may be line ${rows[0]!.line} or line ${first!.line}`, line: first!.line };
}
