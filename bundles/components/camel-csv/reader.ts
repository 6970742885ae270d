import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { chooseDelimiter, countTitleRows, hasGroupHeadings, isBlank, isSpaced } from "./layout.ts";
import { noteKind } from "./notes.ts";
import { marksOf, nullText, statedDelimiter, statedNames, type CsvOptions } from "./options.ts";
import { MAX_RECORD_LENGTH, Scanner, type CsvRecord } from "./scanner.ts";

export type Row = (string | null)[] | Record<string, string | null>;

export interface BadRow {
  readonly line: number;
  readonly text: string;
  readonly reason: string;
  readonly hint?: string;
}

export interface Reading {
  readonly rows: Row[];
  readonly bad: BadRow[];
}

/** Enough text to see the delimiter and the header in. */
const FIRST_LOOK = 16_384;
const folded = (name: string): string =>
  name
    .trim()
    .toLowerCase()
    .replaceAll(/[\s_-]+/g, "_");

const ANY_CASE: ProxyHandler<Record<string, string | null>> = {
  get: (row, key) => Reflect.get(row, spelling(row, key)) as unknown,
  has: (row, key) => spelling(row, key) in row,
  getOwnPropertyDescriptor: (row, key) => Object.getOwnPropertyDescriptor(row, spelling(row, key)),
};

function spelling(row: object, key: string | symbol): string | symbol {
  return typeof key === "string" && !Object.hasOwn(row, key)
    ? (Object.keys(row).find((name) => folded(name) === folded(key)) ?? key)
    : key;
}

/** Turns the text of one file, piece by piece, into rows and bad rows. */
export class CsvReader {
  /** Known once the header is read. A column with no name is "". */
  names: readonly string[] | undefined;
  readonly #options: CsvOptions;
  readonly #file: string;
  #scanner: Scanner | undefined;
  #start = "";
  #awaitsHeader: boolean;
  #headerText: string | undefined;
  #rowsSeen = 0;

  constructor(options: CsvOptions, file: string) {
    this.#options = options;
    this.#file = file;
    this.names = statedNames(options);
    this.#awaitsHeader = options.skipHeaderRecord || ((options.useMaps || options.captureHeaderRecord) && !this.names);
  }

  push(chunk: string, last: boolean): Reading {
    const batch: Reading = { rows: [], bad: [] };
    const records = this.#scan(chunk, last);
    for (const record of this.#awaitsHeader ? this.#fromHeader(records) : records) {
      if ((this.#options.ignoreEmptyLines || this.#awaitsHeader) && isBlank(record)) continue;
      if (this.#awaitsHeader) this.#readHeader(record);
      // Exports that were joined end to end repeat their header.
      else if (record.text !== this.#headerText) this.#readRow(record, batch);
    }
    return batch;
  }

  problem(line: number | undefined, reason: string, hint?: string): Problem {
    return new Problem("CSV_MALFORMED", {
      at: { file: this.#file, line },
      message: `The CSV cannot be read: ${reason}.`,
      hint,
    });
  }

  #fromHeader(records: readonly CsvRecord[]): readonly CsvRecord[] {
    const isStated = (name: string): boolean => this.names?.some((stated) => folded(stated) === folded(name)) ?? false;
    const rest = records.slice(countTitleRows(records, isStated));
    if (!hasGroupHeadings(rest)) return rest;
    if (rest[1]!.fields.every(isStated)) return rest.slice(1);
    throw this.problem(
      rest[0]!.line,
      "its header seems to have two rows",
      'Remove the upper one, or give the names of the lower one in "header".',
    );
  }

  #scan(chunk: string, last: boolean): CsvRecord[] {
    if (!this.#scanner) {
      this.#start += chunk;
      if (!last && this.#start.length < FIRST_LOOK) return [];
      const text = this.#start.replace(/^\uFEFF/, "");
      if (text.includes("\0")) {
        throw this.problem(
          undefined,
          "it holds zero bytes",
          "Save it as CSV in UTF-8, or name its charset, such as charset=UTF-16.",
        );
      }
      if (/^```\w*[\r\n]/.test(text))
        throw this.problem(1, "it stands inside a Markdown fence", "Remove the two lines that start with ```.");
      // Excel's way to state the delimiter.
      const [hintLine = "", hinted] = /^"?sep=(.)"?(?:\r\n?|\n)/i.exec(text) ?? [];
      const marks = marksOf(this.#options);
      try {
        const delimiter = hinted ?? chooseDelimiter(text, marks, statedDelimiter(this.#options));
        this.#scanner = new Scanner(
          { ...marks, delimiter, spaced: this.#awaitsHeader && isSpaced(text, delimiter) },
          hinted ? 2 : 1,
        );
      } catch (error) {
        throw this.problem(undefined, messageOf(error), 'Set "delimiter" to the one that the file uses.');
      }
      chunk = text.slice(hintLine.length);
      this.#start = "";
    }
    const records = this.#scanner.push(chunk, last);
    const overlong = this.#scanner.overlongLine;
    if (overlong !== undefined) throw this.problem(overlong, `a row is longer than ${MAX_RECORD_LENGTH} characters`);
    // DOS programs end a file with Ctrl-Z.
    if (last && records.at(-1)?.text === "\x1a") records.pop();
    return records;
  }

  #readHeader({ fields, fault, line, text }: CsvRecord): void {
    if (fault) throw this.problem(line, `in the header, ${fault}`);
    this.#awaitsHeader = false;
    const found = fields.map((name) => name.trim());
    const stated = this.names;
    if (stated) {
      // When the file has the stated columns, their names count and not their order.
      const places = stated.map((name) => found.findIndex((other) => folded(other) === folded(name)));
      if (!places.includes(-1)) this.names = found.map((other, index) => stated[places.indexOf(index)] ?? other);
      else if (this.#options.useMaps && places.some((place, index) => place >= 0 && place !== index)) {
        throw this.problem(
          line,
          `the header lacks "${stated[places.indexOf(-1)]}", and its other columns are not in the stated order`,
        );
      }
    } else
      this.names = found.map(
        (name, index) => name || (this.#options.allowMissingColumnNames ? `column${index + 1}` : ""),
      );
    if (found.length > 1) this.#headerText = text;
    const twice = this.names!.find((name, index, all) => name !== "" && all.indexOf(name) < index);
    if (twice !== undefined && this.#options.useMaps) {
      throw this.problem(line, `the header names "${twice}" twice`, 'Rename one, or give the names in "header".');
    }
  }

  #readRow({ fields, fault, line, text }: CsvRecord, batch: Reading): void {
    const { trim, trailingDelimiter, useMaps, ignoreHeaderCase, totalsAndUnits } = this.#options;
    const missing = nullText(this.#options);
    if (trailingDelimiter && fields.at(-1) === "") fields.pop();
    const trimmed = trim ? fields.map((field) => field.trim()) : fields;
    const note =
      this.#headerText === undefined || fault !== undefined || totalsAndUnits === "KEEP"
        ? undefined
        : noteKind(fields, this.#rowsSeen++ === 0);
    if (note !== undefined) {
      const hint = 'Remove it, or set "totalsAndUnits" to SKIP such rows or to KEEP them as data.';
      if (totalsAndUnits === "REFUSE")
        batch.bad.push({ line, text, reason: `the row looks like one of ${note}, not of data`, hint });
      return;
    }
    const reason = fault ?? (useMaps ? this.#misfit(trimmed) : undefined);
    if (reason !== undefined) {
      batch.bad.push({ line, text, reason });
      return;
    }
    const values = missing === undefined ? trimmed : trimmed.map((field) => (field === missing ? null : field));
    if (!useMaps) {
      batch.rows.push(values);
      return;
    }
    const row: Record<string, string | null> = {};
    this.names!.forEach((name, index) => {
      if (name === "__proto__")
        Object.defineProperty(row, name, {
          value: values[index],
          enumerable: true,
          writable: true,
          configurable: true,
        });
      else if (name !== "") row[name] = values[index]!;
    });
    batch.rows.push(ignoreHeaderCase ? new Proxy(row, ANY_CASE) : row);
  }

  #misfit(fields: readonly string[]): string | undefined {
    const names = this.names!;
    const width = names.findLastIndex(Boolean) + 1;
    const unnamed = fields.findIndex((field, index) => !names[index] && field.trim() !== "");
    if (fields.length < width || unnamed >= names.length) {
      return `the row has ${fields.length} ${fields.length === 1 ? "field" : "fields"} and the header has ${width}`;
    }
    return unnamed < 0 ? undefined : `field ${unnamed + 1} has a value, and no name in the header`;
  }
}
