import { Readable } from "node:stream";
import { batchesOfBody, folded, tableLines } from "caravanserai/camel-csv";
import { zipped } from "caravanserai/camel-zipfile";
import type { Exchange } from "caravanserai/routes";
import { keepStream, toText, unsuitable } from "caravanserai/values";
import { cellWriter, STYLE, textCell, type CellWriter, type ColumnKind } from "./cells.ts";
import type { XlsxOptions } from "./options.ts";
import { columnName, MAX_COLUMNS, MAX_ROWS } from "./sheet.ts";
import { DECLARATION, MAIN, SHEET_PART, skeleton, TYPES } from "./skeleton.ts";

const ROWS_A_PIECE = 256;
const NARROWEST = 12;
const WIDEST = 60;
const DATE_WIDTH = 19;
const FROZEN_HEADER =
  '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>';

type Line = readonly unknown[];

/** A number or date in too narrow a column shows as ###, so the first rows set the widths. */
function opening(first: readonly Line[], hasHeader: boolean): string {
  const widths: number[] = [];
  for (const line of first) {
    for (const [index, value] of line.entries()) {
      const length = value instanceof Date ? DATE_WIDTH : toText(value).length;
      widths[index] = Math.min(WIDEST, Math.max(widths[index] ?? NARROWEST, length + 2));
    }
  }
  const columns = widths.map(
    (width, index) => `<col min="${index + 1}" max="${index + 1}" width="${width}" customWidth="1"/>`,
  );
  const layout = (hasHeader ? FROZEN_HEADER : "") + (columns.length > 0 ? `<cols>${columns.join("")}</cols>` : "");
  return `${DECLARATION}<worksheet xmlns="${MAIN}">${layout}<sheetData>`;
}

function kindsOf(names: readonly string[], { numberColumns, dateColumns }: XlsxOptions): ColumnKind[] {
  const kinds: ColumnKind[] = [];
  const mark = (name: string, kind: ColumnKind): void => {
    const index = names.findIndex((other) => folded(other) === folded(name));
    const hint = `The columns are: ${names.join(", ") || 'not named; give them in "header"'}.`;
    if (index < 0) throw unsuitable(`"${kind}Columns" names "${name}", which the rows lack.`, hint);
    kinds[index] = kind;
  };
  for (const name of numberColumns) mark(name, "number");
  for (const name of dateColumns) mark(name, "date");
  return kinds;
}

async function* sheetXml(body: unknown, options: XlsxOptions, cell: CellWriter): AsyncIterable<string> {
  const linesOf = tableLines(options.header.length > 0 ? options.header : undefined);
  const heading: CellWriter = (name, place) => textCell(toText(name), place, STYLE.heading);
  let kinds: ColumnKind[] | undefined;
  let count = 0;
  const rowXml = (line: Line, write = cell): string => {
    count++;
    if (count > MAX_ROWS || line.length > MAX_COLUMNS)
      throw unsuitable("A sheet holds 1,048,576 rows of 16,384 columns, and the body has more.", "Write CSV.");
    const cells = line.map((value, index) => write(value, columnName(index) + count, kinds![index]));
    return `<row r="${count}">${cells.join("")}</row>`;
  };
  for await (const rows of batchesOfBody(body, "A workbook")) {
    const { header, lines } = linesOf(rows);
    if (!kinds && (header || lines.length > 0)) {
      const shown = options.skipHeaderRecord ? undefined : header;
      kinds = kindsOf(header ?? [], options);
      yield opening([shown ?? [], ...lines.slice(0, ROWS_A_PIECE)], shown !== undefined);
      if (shown) yield rowXml(shown, heading);
    }
    for (let start = 0; start < lines.length; start += ROWS_A_PIECE) {
      const piece = lines.slice(start, start + ROWS_A_PIECE);
      yield piece.map((line) => rowXml(line)).join("");
    }
  }
  yield `${kinds ? "" : opening([], false)}</sheetData></worksheet>`;
}

export function marshalXlsx(options: XlsxOptions): (x: Exchange) => Promise<unknown> {
  const cell = cellWriter(options.timeZone);
  const around = skeleton(options.sheet ?? "Sheet1");
  return async (x) => {
    const entries = around.map(([name, content]) => ({ name, content }));
    const sheet = {
      name: SHEET_PART,
      content: () => Readable.from(sheetXml(x.body, options, cell), { objectMode: false }),
    };
    const workbook = await keepStream(zipped([...entries, sheet]), x);
    x.headers.set("Content-Type", `${TYPES}.sheet`);
    return workbook;
  };
}
