import { isSpaced, possibleDelimiters, shown } from "./delimiter.ts";
import { marksOf, nullText, statedDelimiter, statedNames, type CsvOptions } from "./options.ts";
import { MAX_RECORD_LENGTH, Scanner, type CsvRecord } from "./scanner.ts";
import { TableReader, type BadRow, type Reading, type TableName, type TableOptions } from "./table.ts";

/** Enough text to see the delimiter and the header in. */
const FIRST_LOOK = 16_384;
const MARKDOWN_TABLE = /^[^|\r\n]*\|.*\r?\n\|? ?:?-{3,}:? ?\|[-:| ]*\r?\n/;
const SET_DELIMITER = 'Set "delimiter" to the one that the file uses.';

export const csvName = (file: string): TableName => ({ code: "CSV_MALFORMED", subject: "The CSV", file });

const tableOptions = new WeakMap<CsvOptions, TableOptions>();

/** Made once for a step, since copying so many options takes longer than reading a few rows. */
function tableOptionsOf(options: CsvOptions): TableOptions {
  if (!tableOptions.has(options))
    tableOptions.set(options, { ...options, header: statedNames(options), nullString: nullText(options) });
  return tableOptions.get(options)!;
}

/** Turns the text of one file, piece by piece, into rows and bad rows. */
export class CsvReader extends TableReader {
  /** Set when the file lacks the stated delimiter and another would fit it. */
  otherDelimiter: string | undefined;
  readonly #options: CsvOptions;
  #scanner: Scanner | undefined;
  #start = "";

  constructor(options: CsvOptions, file: string) {
    super(tableOptionsOf(options), csvName(file));
    this.#options = options;
  }

  push(chunk: string, last: boolean): Reading {
    const reading = this.read(this.#scan(chunk, last));
    const other = this.otherDelimiter;
    if (other === undefined) return reading;
    const explained = (row: BadRow): BadRow =>
      row.hint ? row : { ...row, reason: `${row.reason}; it seems to be separated by ${other}` };
    return { ...reading, bad: reading.bad.map(explained) };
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
    if (MARKDOWN_TABLE.test(text) && this.awaitsHeader) {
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
    const spaced = (this.awaitsHeader || delimiter !== ",") && isSpaced(text, delimiter);
    const isProse = spaced && stated === undefined;
    if (isProse) this.proseHint = SET_DELIMITER;
    if (isProse && !this.awaitsHeader && !/.*/.exec(text)![0].includes(delimiter)) {
      throw this.problem(undefined, `it may be one column, or be separated by ${shown(delimiter)}`, SET_DELIMITER);
    }
    this.#scanner = new Scanner({ delimiter, spaced: spaced && this.awaitsHeader, ...marks }, own ? 2 : 1);
    return text.slice(sepLine.length);
  }
}
