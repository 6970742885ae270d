import { Readable } from "node:stream";
import type { RunningSite } from "caravanserai/camel-core";
import {
  folded,
  publishNames,
  rowGiver,
  TableReader,
  type CsvRecord,
  type Reading,
  type TableName,
} from "caravanserai/camel-csv";
import { openBody, seekable, withArchive } from "caravanserai/camel-zipfile";
import { budget, type ZipArchive } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { bodyName, fileBody, malformed } from "caravanserai/values";
import type { XlsxOptions } from "./options.ts";
import { CODE, unreadableWorkbook } from "./parts.ts";
import { recordsOf } from "./sheet.ts";
import { findPart, readWorkbook, SAVE_AS_XLSX, type SheetPlace, type Workbook } from "./workbook.ts";

/** Enough rows to see the header in. */
const FIRST_LOOK = 50;
/** A sheet's XML is some four times as long as the same rows in CSV. */
const XML_PER_TEXT = 4;
const BYTES_A_CELL = 8;
const COMPOUND_FILE = "d0cf11e0";
const ZIP_FILE = "504b";

/** A sheet does not store the empty cells at the end of a row, nor need its table start in the first column. */
class SheetReader extends TableReader {
  #width = 0;

  override read(records: readonly CsvRecord[]): Reading {
    for (const { fields } of records) this.#width = Math.max(this.#width, fields.length);
    return super.read(records);
  }

  protected override fitted(record: CsvRecord): CsvRecord {
    const width = this.names?.length ?? this.#width;
    while (record.fields.length < width) record.fields.push("");
    return record;
  }
}

/** Says what a file is that only has a workbook's name. */
async function checkKind(source: string | Buffer, file: string): Promise<void> {
  let start = "";
  for await (const chunk of typeof source === "string" ? fileBody(source).stream() : Readable.from([source])) {
    start = (chunk as Buffer).toString("hex", 0, 4);
    break;
  }
  if (start.startsWith(ZIP_FILE)) return;
  const other = start === "" ? "it is empty" : "it is another kind of file, such as CSV or HTML";
  const reason = start === COMPOUND_FILE ? "it has a password, or is in the old format (.xls)" : other;
  throw malformed(unreadableWorkbook(file, reason, SAVE_AS_XLSX), "java.io.IOException");
}

async function holdsRows(archive: ZipArchive, book: Workbook, sheet: SheetPlace): Promise<boolean> {
  for await (const _ of recordsOf(archive, book, sheet)) return true;
  return false;
}

const listed = (sheets: readonly SheetPlace[]): string => sheets.map(({ name }) => `"${name}"`).join(", ");

async function chooseSheet(archive: ZipArchive, book: Workbook, wanted: string | undefined): Promise<SheetPlace> {
  const { sheets, file } = book;
  if (wanted !== undefined) {
    const named =
      sheets.find(({ name }) => name === wanted) ?? sheets.find(({ name }) => folded(name) === folded(wanted));
    if (!named) throw unreadableWorkbook(file, `it has no sheet "${wanted}", only ${listed(sheets)}`);
    return named;
  }
  if (sheets.length === 1) return sheets[0]!;
  const filled: SheetPlace[] = [];
  for (const sheet of sheets) if (await holdsRows(archive, book, sheet)) filled.push(sheet);
  const shown = filled.filter(({ isHidden }) => !isHidden);
  if (shown.length === 1 || filled.length === 0) return shown[0] ?? sheets[0]!;
  const reason = shown.length === 0 ? "only hidden sheets hold rows" : "several sheets hold rows";
  throw unreadableWorkbook(file, `${reason}: ${listed(filled)}`, 'Name the one to read in "sheet".');
}

/** Joins the first batches, until the header can be seen in them. */
async function* withFirstLook(batches: AsyncIterable<CsvRecord[]>): AsyncIterable<CsvRecord[]> {
  let first: CsvRecord[] | undefined = [];
  for await (const batch of batches) {
    const records: CsvRecord[] = first ? first.concat(batch) : batch;
    first = first && records.length < FIRST_LOOK ? records : undefined;
    if (!first) yield records;
  }
  if (first) yield first;
}

/** Takes off the empty columns left of the table, as the first rows show them. */
async function* withoutMargin(batches: AsyncIterable<CsvRecord[]>, file: string): AsyncIterable<CsvRecord[]> {
  const indent = ({ fields }: CsvRecord): number => fields.findIndex((field) => field !== "");
  let margin: number | undefined;
  for await (const records of batches) {
    const indents = records.map(indent);
    margin ??= Math.min(...indents.filter((columns) => columns >= 0));
    const outside = records.find((_, index) => indents[index]! >= 0 && indents[index]! < margin!);
    if (outside) throw unreadableWorkbook(file, `row ${outside.line} has a value left of the table's first column`);
    if (margin > 0) for (const { fields } of records) fields.splice(0, margin);
    yield records;
  }
}

export async function unmarshalXlsx(options: XlsxOptions, site: RunningSite): Promise<(x: Exchange) => unknown> {
  const give = await rowGiver(options, site);
  const table = { ...options, header: options.header.length > 0 ? options.header : undefined, ignoreEmptyLines: true };
  const hasHeader = options.skipHeaderRecord || (options.useMaps && !table.header);

  return async (x) => {
    const file = bodyName(x);
    const rules = { file, maxSize: options.maxDecompressedSize, code: CODE };
    const source = await seekable(x);
    await checkKind(source, file);
    const { book, sheet, xmlSize } = await withArchive(source, rules, async (archive) => {
      const found = await readWorkbook(archive, file, x);
      const chosen = await chooseSheet(archive, found, options.sheet);
      return { book: found, sheet: chosen, xmlSize: findPart(archive, chosen.part)?.size ?? 0 };
    });
    const name: TableName = { code: CODE, subject: `The sheet "${sheet.name}"`, file };

    async function* read(): AsyncIterable<Reading> {
      const reader = new SheetReader(table, name);
      const archive = await openBody(source, rules);
      let cells = 0;
      try {
        const batches = withFirstLook(recordsOf(archive, book, sheet));
        // Without a header a value is known by its place alone, so it keeps it.
        for await (const records of hasHeader ? withoutMargin(batches, file) : batches) {
          const reading = reader.read(records);
          // Empty cells take memory here and none in the file.
          for (const { fields } of records) cells += fields.length;
          if (!options.lazyLoad) budget.checkWhole(cells * BYTES_A_CELL, `${name.subject} in ${file}`);
          publishNames(x, reader, options);
          yield reading;
        }
      } finally {
        archive.close();
      }
    }
    return give(x, { name, bytes: Math.ceil(xmlSize / XML_PER_TEXT), read });
  };
}
