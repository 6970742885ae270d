// A file in fixed width: its lines, with a header and a footer record around them.
import { MAX_RECORD_LENGTH, unreadable, writtenText, type PieceReader, type TableName } from "caravanserai/camel-csv";
import type { Exchange } from "caravanserai/routes";
import { bodyName, isNothing } from "caravanserai/values";
import { BadRecord, type FieldSettings } from "./fields.ts";
import { FixedRecord } from "./fixed-record.ts";
import { invalidLayout, lineEnding, type FixedLayout } from "./layout.ts";
import { readEach, type Line, type RecordFormat } from "./records.ts";

const HEADER = "CamelBindyFixedLengthHeader";
const FOOTER = "CamelBindyFixedLengthFooter";
// oxlint-disable-next-line no-control-regex -- DOS programs end a file with Ctrl-Z
const BLANK = /^[\s\x1a]*$/;

export const fixedName = (file: string): TableName => ({
  code: "RECORD_MALFORMED",
  subject: "The fixed-width file",
  file,
});

/** Records that no line ending separates, as a mainframe writes them. */
function blocksOf(text: string, length: number): string[] {
  const characters = Array.from(text);
  const count = Math.floor(characters.length / length) + 1;
  return Array.from({ length: count }, (_, index) => characters.slice(index * length, (index + 1) * length).join(""));
}

function linesIn(text: string, last: boolean): string[] {
  if (!text.includes("\r")) return text.split("\n");
  // A final CR may be half of a CRLF.
  return text.split(last ? /\r\n?|\n/ : /\r\n|\r(?!$)|\n/);
}

/** Gives the lines that are not blank. With `blockLength`, each is that long and has no ending. */
export function lineReader(name: TableName, blockLength?: number): (piece: string, last: boolean) => Line[] {
  let rest = "";
  let line = 0;
  return (piece, last) => {
    const text = rest + piece;
    const texts = blockLength ? blocksOf(text, blockLength) : linesIn(text, last);
    rest = last ? "" : texts.pop()!;
    if (rest.length > MAX_RECORD_LENGTH)
      throw unreadable(name, line + 1, `a line is longer than ${MAX_RECORD_LENGTH} characters`);
    const lines = texts.map((written) => ({
      line: ++line,
      text: written.startsWith("\uFEFF") ? written.slice(1) : written,
    }));
    return lines.filter((found) => !BLANK.test(found.text));
  };
}

export function fixedFormat(layout: FixedLayout, className: string, settings: FieldSettings): RecordFormat {
  const record = new FixedRecord(layout, className, settings);
  const [header, footer] = [layout.header, layout.footer].map(
    (edge) => edge && new FixedRecord(edge, undefined, settings),
  );
  const ending = lineEnding(layout.crlf);
  if (!/^(?:\r\n?|\n|)$/.test(ending))
    throw invalidLayout('"crlf" is WINDOWS, UNIX, MAC, or empty for no line endings.');
  if (ending === "" && [header, footer].some((edge) => edge && edge.length !== record.length))
    throw invalidLayout("With no line endings, the header and the footer must be as long as a record.");

  /** A file whose header or footer is wrong may be cut short, so it is refused whole. */
  function readEdge(edge: FixedRecord, found: Line | undefined, name: TableName, noun: string): object {
    if (!found) throw unreadable(name, undefined, `it has no ${noun}`);
    try {
      return edge.read(found.text);
    } catch (error) {
      throw error instanceof BadRecord ? unreadable(name, found.line, `in the ${noun}, ${error.message}`) : error;
    }
  }

  function readerFor(x: Exchange, name: TableName): PieceReader<object> {
    const linesOf = lineReader(name, ending === "" ? record.length : undefined);
    let awaitsHeader = header !== undefined;
    let held: Line[] = [];
    return (piece, last) => {
      const lines = held.concat(linesOf(piece, last));
      if (awaitsHeader && lines.length > 0) {
        const first = lines.shift();
        if (!layout.skipHeader) x.headers.set(HEADER, readEdge(header!, first, name, "header"));
        awaitsHeader = false;
      }
      held = footer ? lines.splice(-1) : [];
      if (last && footer && !layout.skipFooter) x.headers.set(FOOTER, readEdge(footer, held[0], name, "footer"));
      return readEach(lines, ({ text }) => record.read(text));
    };
  }

  return {
    mayBeEmpty: false,
    source(x) {
      const name = fixedName(bodyName(x));
      return { name, newReader: () => readerFor(x, name) };
    },
    write(x) {
      const edgeLine = (edge: FixedRecord | undefined, values: unknown): string =>
        edge && !isNothing(values) ? edge.write(values) + ending : "";
      let isFirst = true;
      // With lazyLoad the two headers are set only as the records are read.
      const write = (records: readonly unknown[]): string => {
        const opening = isFirst && !layout.skipHeader ? edgeLine(header, x.headers.get(HEADER)) : "";
        isFirst &&= opening === "" && records.length === 0;
        return opening + records.map((values) => record.write(values) + ending).join("");
      };
      return writtenText(x.body, "Fixed width", write, () =>
        layout.skipFooter ? "" : edgeLine(footer, x.headers.get(FOOTER)),
      );
    },
  };
}
