// Recognises the delimiter of a file for which none is stated.
import { Scanner, type Dialect } from "./scanner.ts";

export const USUAL_DELIMITERS = [",", ";", "\t", "|"];
const SAMPLE_LENGTH = 16_384;
const SAMPLE_ROWS = 50;
/** A line that an empty one sets off from the rows below. Its punctuation says nothing of them. */
const TITLE = /^[^"\r\n]+(?:\r?\n){2,}(?=.+\r?\n.)/;

export const shown = (delimiter: string): string => (delimiter === "\t" ? "tabs" : `"${delimiter}"`);

/** The lines that a delimiter cuts into its commonest number of fields. None unless they are half of the rows. */
function tableLines(sample: string, dialect: Dialect): number[] {
  const records = new Scanner(dialect).push(sample, true).filter(({ text }) => text.trim() !== "");
  const rows = records.slice(0, SAMPLE_ROWS);
  const byWidth = new Map<number, number[]>();
  for (const { fields, line } of rows) {
    if (fields.length > 1) byWidth.set(fields.length, [...(byWidth.get(fields.length) ?? []), line]);
  }
  const [commonest = []] = [...byWidth.values()].sort((first, second) => second.length - first.length);
  return commonest.length * 2 >= rows.length ? commonest : [];
}

/** The delimiters that make a table of the text, less those whose table is only a part of another's. */
export function possibleDelimiters(text: string, marks: Omit<Dialect, "delimiter">): string[] {
  const sample = text.slice(0, SAMPLE_LENGTH).replace(TITLE, "");
  const present = USUAL_DELIMITERS.filter((delimiter) => sample.includes(delimiter));
  if (present.every((delimiter) => delimiter === ",")) return present;
  const tables = present.map((delimiter) => tableLines(sample, { ...marks, delimiter }));
  const isPartOf = (part: number[], whole: number[]): boolean =>
    part.length < whole.length && part.every((line) => whole.includes(line));
  const isWhole = (table: number[]): boolean => table.length > 0 && !tables.some((other) => isPartOf(table, other));
  return present.filter((_, index) => isWhole(tables[index]!));
}

/** Whether the file was typed with a space after every delimiter that no quote follows. */
export function isSpaced(text: string, delimiter: string): boolean {
  const unquoted = text.slice(0, 4096).replaceAll(/"[^"]*"?/g, '"');
  if (!unquoted.includes(`${delimiter} `)) return false;
  const followers = unquoted.split(delimiter).slice(1);
  return followers.some((after) => after.startsWith(" ")) && followers.every((after) => /^(\s|"|$)/.test(after));
}
