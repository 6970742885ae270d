import { Problem } from "caravanserai";
import { misfit, rowMaker, type NamedRow } from "./columns.ts";
import { isSpaced, possibleDelimiters, shown } from "./delimiter.ts";
import { findHeader, folded, holdsNames, isBlank } from "./header.ts";
import { noteKind } from "./notes.ts";
import { marksOf, nullText, statedDelimiter, statedNames, type CsvOptions } from "./options.ts";
import { MAX_RECORD_LENGTH, Scanner, type CsvRecord } from "./scanner.ts";

export type Row = (string | null)[] | NamedRow;

export interface BadRow {
  readonly line: number;
  readonly text: string;
  readonly reason: string;
  readonly hint?: string | undefined;
}

export interface Reading {
  readonly rows: Row[];
  readonly bad: BadRow[];
}

/** Enough text to see the delimiter and the header in. */
const FIRST_LOOK = 16_384;
const MARKDOWN_TABLE = /^[^|\r\n]*\|.*\r?\n\|? ?:?-{3,}:? ?\|[-:| ]*\r?\n/;
const SET_DELIMITER = 'Set "delimiter" to the one that the file uses.';

/** Turns the text of one file, piece by piece, into rows and bad rows. */
export class CsvReader {
  /** Known once the header is read. A column with no name is "". */
  names: readonly string[] | undefined;
  /** Set when the file lacks the stated delimiter and another would fit it. */
  otherDelimiter: string | undefined;
  readonly #options: CsvOptions;
  readonly #file: string;
  #scanner: Scanner | undefined;
  #start = "";
  #awaitsHeader: boolean;
  #isProse = false;
  /** The header's own fields, in lower case. */
  #heading: readonly string[] | undefined;
  #rowsSeen = 0;
  #makeRow: ((values: readonly (string | null)[]) => NamedRow) | undefined;

  constructor(options: CsvOptions, file: string) {
    this.#options = options;
    this.#file = file;
    this.names = statedNames(options);
    this.#awaitsHeader = options.skipHeaderRecord || ((options.useMaps || options.captureHeaderRecord) && !this.names);
  }

  push(chunk: string, last: boolean): Reading {
    const batch: Reading = { rows: [], bad: [] };
    const records = this.#scan(chunk, last);
    for (const record of this.#awaitsHeader ? this.#belowHeader(records) : records) {
      if (this.#options.ignoreEmptyLines && isBlank(record)) continue;
      if (!this.#repeatsHeader(record)) this.#readRow(record, batch);
    }
    return batch;
  }

  problem(line: number | undefined, reason: string, hint?: string): Problem {
    const at = { file: this.#file, line };
    return new Problem("CSV_MALFORMED", { at, message: `The CSV cannot be read: ${reason}.`, hint });
  }

  #scan(chunk: string, last: boolean): CsvRecord[] {
    let text = chunk;
    if (!this.#scanner) {
      this.#start += chunk;
      if (!last && this.#start.length < FIRST_LOOK) return [];
      text = this.#open(this.#start.replace(/^\uFEFF/, ""));
      this.#start = "";
    }
    const records = this.#scanner!.push(text, last);
    const overlong = this.#scanner!.overlongLine;
    if (overlong !== undefined) throw this.problem(overlong, `a row is longer than ${MAX_RECORD_LENGTH} characters`);
    // DOS programs end a file with Ctrl-Z.
    if (last && records.at(-1)?.text === "\x1a") records.pop();
    return records;
  }

  /** Makes the scanner from the start of the file, and gives the text for it. */
  #open(text: string): string {
    if (text.includes("\0")) {
      const hint = "Save it as CSV in UTF-8, or name its charset, such as charset=UTF-16.";
      throw this.problem(undefined, "it holds zero bytes", hint);
    }
    if (/^```\w*[\r\n]/.test(text)) {
      throw this.problem(1, "it stands inside a Markdown fence", "Remove the two lines that start with ```.");
    }
    if (MARKDOWN_TABLE.test(text) && this.#awaitsHeader) {
      throw this.problem(
        2,
        "it is a Markdown table",
        "Remove the line of dashes, and the bars that start and end a line.",
      );
    }
    // Excel's way to state the delimiter.
    const [sepLine = "", own] = /^"?sep=(.)"?(?:\r\n?|\n)/i.exec(text) ?? [];
    const marks = marksOf(this.#options);
    const stated = own ?? statedDelimiter(this.#options);
    const possible = stated === undefined || !text.includes(stated) ? possibleDelimiters(text, marks) : [];
    if (stated === undefined && possible.length > 1) {
      throw this.problem(
        undefined,
        `its fields may be separated by ${possible.map(shown).join(" or by ")}`,
        SET_DELIMITER,
      );
    }
    if (stated !== undefined && possible[0] !== undefined) this.otherDelimiter = shown(possible[0]);
    const delimiter = stated ?? possible[0] ?? ",";
    const spaced = (this.#awaitsHeader || delimiter !== ",") && isSpaced(text, delimiter);
    this.#isProse = spaced && stated === undefined;
    if (this.#isProse && !this.#awaitsHeader && !/.*/.exec(text)![0].includes(delimiter)) {
      throw this.problem(undefined, `it may be one column, or be separated by ${shown(delimiter)}`, SET_DELIMITER);
    }
    this.#scanner = new Scanner({ ...marks, delimiter, spaced: spaced && this.#awaitsHeader }, own ? 2 : 1);
    return text.slice(sepLine.length);
  }

  #belowHeader(records: readonly CsvRecord[]): readonly CsvRecord[] {
    const filled = records.filter((record) => !isBlank(record)).slice(0, 50);
    if (filled.length === 0) return [];
    const place = findHeader(filled, this.names, this.#isProse);
    if ("doubt" in place) {
      const hint = 'Remove what stands above the header, or give its names in "header" with skipHeaderRecord.';
      throw this.problem(place.line, place.doubt, this.#isProse ? `${hint} ${SET_DELIMITER}` : hint);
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
    this.#awaitsHeader = false;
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

  #readRow({ fields, fault, line, text }: CsvRecord, batch: Reading): void {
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
      const cause = this.otherDelimiter ? `${reason}; it seems to be separated by ${this.otherDelimiter}` : reason;
      batch.bad.push({ line, text, reason: cause });
      return;
    }
    const missing = nullText(this.#options);
    const values = missing === undefined ? trimmed : trimmed.map((field) => (field === missing ? null : field));
    if (useMaps) this.#makeRow ??= rowMaker(this.names!, ignoreHeaderCase);
    batch.rows.push(this.#makeRow ? this.#makeRow(values) : values);
  }
}
