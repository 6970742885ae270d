// General CSV parsers take one kind of line ending a file, count no lines, and let one stray quote swallow the rows
// behind it. Rejecting a single row with its line needs all three, so records are cut here.

export interface Dialect {
  readonly delimiter: string;
  /** Undefined when quotes are data. */
  readonly quote: string | undefined;
  readonly escape: string | undefined;
  readonly comment: string | undefined;
  /** A space after a delimiter belongs to it. */
  readonly spaced?: boolean;
}

export interface CsvRecord {
  readonly fields: string[];
  /** Where it starts, from 1. */
  readonly line: number;
  /** As it stands in the file. */
  readonly text: string;
  /** Why it cannot be read. */
  readonly fault?: string | undefined;
}

export const MAX_RECORD_LENGTH = 4 * 1024 * 1024;
const UNCLOSED = "a quote is opened and never closed";
const UNESCAPED: Record<string, string> = { n: "\n", r: "\r", t: "\t" };
const LINE_BREAKS = /\r\n?|\n/g;
const LINE_FEED = 0x0a;
const RETURN = 0x0d;
const SPACE = 0x20;

/** Finds the next place of a mark, and searches again only once that place is passed. */
class Finder {
  readonly #text: string;
  readonly #mark: string | undefined;
  #found = -1;

  constructor(text: string, mark: string | undefined) {
    this.#text = text;
    this.#mark = mark;
  }

  /** The text's length when there is none. */
  from(position: number): number {
    if (this.#found >= position) return this.#found;
    const index = this.#mark === undefined ? -1 : this.#text.indexOf(this.#mark, position);
    this.#found = index < 0 ? this.#text.length : index;
    return this.#found;
  }
}

/** Cuts text that arrives in pieces into records. After a faulty record it goes on at the next line. */
export class Scanner {
  readonly #dialect: Dialect;
  readonly #quoteCode: number;
  readonly #escapeCode: number;
  readonly #delimiterCode: number;
  #rest = "";
  #line: number;

  constructor(dialect: Dialect, firstLine = 1) {
    this.#dialect = dialect;
    this.#quoteCode = dialect.quote?.charCodeAt(0) ?? -1;
    this.#escapeCode = dialect.escape?.charCodeAt(0) ?? -1;
    this.#delimiterCode = dialect.delimiter.charCodeAt(0);
    this.#line = firstLine;
  }

  /** The line of a record that has grown past the limit without ending. */
  get overlongLine(): number | undefined {
    return this.#rest.length > MAX_RECORD_LENGTH ? this.#line : undefined;
  }

  push(chunk: string, last: boolean): CsvRecord[] {
    // A sum of two texts stays a pair in V8, whose characters are slower to reach than those of a join.
    const text = [this.#rest, chunk].join("");
    const { delimiter, quote, escape, comment, spaced } = this.#dialect;
    const [feeds, returns, quotes, escapes] = ["\n", "\r", quote, escape].map((mark) => new Finder(text, mark)) as [
      Finder,
      Finder,
      Finder,
      Finder,
    ];
    // A final CR may be half of a CRLF.
    const complete = (end: number): boolean => last || end < text.length - (text[end] === "\r" ? 1 : 0);
    const records: CsvRecord[] = [];
    let start = 0;
    while (start < text.length) {
      // Files that were joined end to end each keep their byte order mark.
      if (text.charCodeAt(start) === 0xfeff) start++;
      let end = Math.min(feeds.from(start), returns.from(start));
      if (!complete(end)) break;
      const line = this.#line;
      const isComment = comment !== undefined && text.startsWith(comment, start);
      if (!isComment && !spaced && quotes.from(start) >= end && escapes.from(start) >= end) {
        const plain = text.slice(start, end);
        records.push({ fields: plain.split(delimiter), line, text: plain });
      } else if (!isComment) {
        const fields: string[] = [];
        const outcome = this.#readFields(text, start, fields);
        const mayCloseLater = outcome === UNCLOSED && !last && text.length - start <= MAX_RECORD_LENGTH;
        if (typeof outcome === "number" ? !complete(outcome) : mayCloseLater) break;
        if (typeof outcome === "string")
          records.push({ fields: [], line, text: text.slice(start, end), fault: outcome });
        else {
          records.push({ fields, line, text: text.slice(start, outcome) });
          if (outcome > end) this.#line += text.slice(start, outcome).match(LINE_BREAKS)!.length;
          end = outcome;
        }
      }
      this.#line++;
      start = end + (text[end] === "\r" && text[end + 1] === "\n" ? 2 : 1);
    }
    this.#rest = text.slice(start);
    return records;
  }

  #skipSpaces(text: string, from: number): number {
    while (from < text.length && text.charCodeAt(from) === SPACE && this.#delimiterCode !== SPACE) from++;
    return from;
  }

  #hasDelimiter(text: string, at: number): boolean {
    if (at >= text.length || text.charCodeAt(at) !== this.#delimiterCode) return false;
    const { delimiter } = this.#dialect;
    return delimiter.length === 1 || text.startsWith(delimiter, at);
  }

  #endsField(text: string, at: number): boolean {
    if (at >= text.length) return true;
    const code = text.charCodeAt(at);
    return code === LINE_FEED || code === RETURN || this.#hasDelimiter(text, at);
  }

  /** Gives where the record ends, or its fault. */
  #readFields(text: string, start: number, fields: string[]): number | string {
    const { delimiter, quote, escape, spaced } = this.#dialect;
    const quoteCode = this.#quoteCode;
    const escapeCode = this.#escapeCode;
    for (let at = start; ; at += delimiter.length) {
      const opening = this.#skipSpaces(text, at);
      const quoted = opening < text.length && text.charCodeAt(opening) === quoteCode;
      if (quoted) at = opening + 1;
      else if (spaced && at > start && opening > at) at++;
      const endCode = quoted ? quoteCode : this.#delimiterCode;
      let value = "";
      let from = at;
      for (; at < text.length; at++) {
        const code = text.charCodeAt(at);
        if (code > RETURN && code !== endCode && code !== escapeCode) continue;
        if (!quoted && this.#endsField(text, at)) break;
        const closing = quoted && code === quoteCode;
        const isLast = at + 1 === text.length;
        if (closing && (isLast || text.charCodeAt(at + 1) !== quoteCode)) break;
        if (!closing && (code !== escapeCode || isLast)) continue;
        const next = text[at + 1]!;
        const meant = UNESCAPED[next] ?? ([quote, escape, delimiter[0], "\r", "\n"].includes(next) ? next : undefined);
        if (meant === undefined) continue;
        value += text.slice(from, at++) + meant;
        from = at + 1;
      }
      fields.push(value + text.slice(from, at));
      if (quoted) {
        if (at >= text.length) return UNCLOSED;
        at = this.#skipSpaces(text, at + 1);
        // Half of a long delimiter may end the piece.
        if (!this.#endsField(text, at))
          return delimiter.startsWith(text.slice(at))
            ? UNCLOSED
            : `text follows the closing quote of field ${fields.length}`;
      }
      if (!this.#hasDelimiter(text, at)) return at;
    }
  }
}
