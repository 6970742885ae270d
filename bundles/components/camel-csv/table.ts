// From records to rows, for CSV and for a workbook's sheet: the header, what people put around the data, and bad rows.
import { Problem } from "caravanserai";
import { misfit, rowMaker, type NamedRow } from "./columns.ts";
import { findHeader, folded, holdsNames, isBlank } from "./header.ts";
import { noteKind } from "./notes.ts";
import type { CsvOptions } from "./options.ts";
import type { CsvRecord } from "./scanner.ts";

export type Row = (string | null)[] | NamedRow;

export interface BadRow {
  readonly line: number;
  readonly text: string;
  readonly reason: string;
  readonly hint?: string | undefined;
}

export interface Rows<T = Row> {
  readonly rows: T[];
  readonly bad: BadRow[];
}

export interface Reading extends Rows {
  /** The record that each row was made from. */
  readonly records: CsvRecord[];
}

type Shared =
  | "skipHeaderRecord"
  | "useMaps"
  | "captureHeaderRecord"
  | "ignoreHeaderCase"
  | "allowMissingColumnNames"
  | "ignoreEmptyLines"
  | "totalsAndUnits"
  | "trim";

export interface TableOptions extends Pick<CsvOptions, Shared> {
  readonly header: readonly string[] | undefined;
  readonly nullString?: string | undefined;
  readonly trailingDelimiter?: boolean;
}

/** How problems name what is read. */
export interface TableName {
  readonly code: string;
  /** Starts a message, as in "The CSV". */
  readonly subject: string;
  readonly file: string;
}

export function unreadable(name: TableName, line: number | undefined, reason: string, hint?: string): Problem {
  const at = { file: name.file, line };
  return new Problem(name.code, { at, message: `${name.subject} cannot be read: ${reason}.`, hint });
}

export class TableReader {
  readonly name: TableName;
  /** Known once the header is read. A column with no name is "". */
  names: readonly string[] | undefined;
  /** As the file has it. */
  headerRow: Pick<CsvRecord, "fields" | "line"> | undefined;
  protected awaitsHeader: boolean;
  /** Set when what was taken for the delimiter may be punctuation in a single column. */
  protected proseHint: string | undefined;
  readonly #options: TableOptions;
  /** The header's own fields, in lower case. */
  #heading: readonly string[] | undefined;
  #rowsSeen = 0;
  #makeRow: ((values: readonly (string | null)[]) => NamedRow) | undefined;

  constructor(options: TableOptions, name: TableName) {
    this.#options = options;
    this.name = name;
    this.names = options.header;
    this.awaitsHeader = options.skipHeaderRecord || ((options.useMaps || options.captureHeaderRecord) && !this.names);
  }

  /** The first records must be enough to see the header in. */
  read(records: readonly CsvRecord[]): Reading {
    const batch: Reading = { rows: [], records: [], bad: [] };
    for (const record of this.awaitsHeader ? this.#belowHeader(records) : records) {
      if (this.#options.ignoreEmptyLines && isBlank(record)) continue;
      if (!this.#repeatsHeader(this.fitted(record))) this.#readRow(record, batch);
    }
    return batch;
  }

  problem(line: number | undefined, reason: string, hint?: string): Problem {
    return unreadable(this.name, line, reason, hint);
  }

  /** For a format that leaves out the empty fields at the end of a row. */
  protected fitted(record: CsvRecord): CsvRecord {
    return record;
  }

  #belowHeader(records: readonly CsvRecord[]): readonly CsvRecord[] {
    const filled = records.filter((record) => !isBlank(record)).slice(0, 50);
    if (filled.length === 0) return [];
    const place = findHeader(filled, this.names, this.proseHint !== undefined);
    if ("doubt" in place) {
      const hint = 'Remove what stands above the header, or give its names in "header" with skipHeaderRecord.';
      throw this.problem(place.line, place.doubt, this.proseHint ? `${hint} ${this.proseHint}` : hint);
    }
    const header = filled[place.index]!;
    this.#readHeader(header);
    return records.slice(records.indexOf(header) + 1);
  }

  #readHeader({ fields, fault, line }: CsvRecord): void {
    if (fault) throw this.problem(line, `in the header, ${fault}`);
    const { allowMissingColumnNames, useMaps } = this.#options;
    const found = fields.map((name) => name.trim());
    const unnamed = (index: number): string => (allowMissingColumnNames ? `column${index + 1}` : "");
    const names = this.names ? this.#matched(this.names, found, line) : found.map((name, at) => name || unnamed(at));
    const twice = names.find((name, index) => name !== "" && names.indexOf(name) < index);
    if (twice !== undefined && useMaps) {
      throw this.problem(line, `the header names "${twice}" twice`, 'Rename one, or give the names in "header".');
    }
    this.names = names;
    this.headerRow = { fields: found, line };
    this.awaitsHeader = false;
    if (found.length > 1) this.#heading = found.map((name) => name.toLowerCase());
  }

  /** When the file has the stated columns, their names count and not their order. */
  #matched(stated: readonly string[], found: readonly string[], line: number): readonly string[] {
    const places = stated.map((name) => found.findIndex((other) => folded(other) === folded(name)));
    if (!places.includes(-1)) return found.map((other, index) => stated[places.indexOf(index)] ?? other);
    const isInOrder = places.every((place, index) => place < 0 || place === index);
    if (isInOrder || !this.#options.useMaps) return stated;
    const lacking = stated[places.indexOf(-1)];
    throw this.problem(line, `the header lacks "${lacking}", and its other columns are not in the stated order`);
  }

  /** Exports that were joined end to end repeat their header. */
  #repeatsHeader(record: CsvRecord): boolean {
    const heading = this.#heading;
    if (!heading?.includes(record.fields[0]?.trim().toLowerCase() ?? "\0")) return false;
    if (!holdsNames(record, heading)) return false;
    if (heading.every((name, index) => folded(name) === folded(record.fields[index] ?? ""))) return true;
    throw this.problem(
      record.line,
      "the header comes again, with its columns in another order",
      "Cut the file in two there.",
    );
  }

  #readRow(record: CsvRecord, batch: Reading): void {
    const { fields, fault, line, text } = record;
    const { trim, trailingDelimiter, useMaps, ignoreHeaderCase, totalsAndUnits } = this.#options;
    if (trailingDelimiter && fields.at(-1) === "") fields.pop();
    const seeksNotes = this.#heading !== undefined && fault === undefined && totalsAndUnits !== "KEEP";
    const note = seeksNotes ? noteKind(fields, this.#rowsSeen++ === 0) : undefined;
    if (note !== undefined) {
      const reason = `the row looks like one of ${note}, not of data`;
      const hint = 'Remove it, or set "totalsAndUnits" to SKIP such rows or to KEEP them as data.';
      if (totalsAndUnits === "REFUSE") batch.bad.push({ line, text, reason, hint });
      return;
    }
    const trimmed = trim ? fields.map((field) => field.trim()) : fields;
    const reason = fault ?? (useMaps ? misfit(trimmed, this.names!) : undefined);
    if (reason !== undefined) {
      batch.bad.push({ line, text, reason });
      return;
    }
    const missing = this.#options.nullString;
    const values = missing === undefined ? trimmed : trimmed.map((field) => (field === missing ? null : field));
    if (useMaps) this.#makeRow ??= rowMaker(this.names!, ignoreHeaderCase);
    batch.rows.push(this.#makeRow ? this.#makeRow(values) : values);
    batch.records.push(record);
  }
}
