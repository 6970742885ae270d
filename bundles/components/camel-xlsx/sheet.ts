// A sheet's rows as records of text, as a CSV file would give them.
import type { CsvRecord } from "caravanserai/camel-csv";
import type { ZipArchive } from "caravanserai/internal";
import { numberText } from "./numbers.ts";
import { RichText, scanPart, unescaped, unreadableWorkbook, type Attributes, type PartHandler } from "./parts.ts";
import { findPart, type SheetPlace, type Workbook } from "./workbook.ts";

export const MAX_COLUMNS = 16_384;
export const MAX_ROWS = 1_048_576;
const CODE_OF_A = 65;
const PLAIN = { kind: "plain" } as const;

/** `A` for 0, `AA` for 26. */
export function columnName(index: number): string {
  const last = String.fromCharCode(CODE_OF_A + (index % 26));
  return index < 26 ? last : columnName(Math.floor(index / 26) - 1) + last;
}

function columnOf(reference: string): number {
  let column = 0;
  for (let at = 0; reference.charCodeAt(at) >= CODE_OF_A; at++)
    column = column * 26 + reference.charCodeAt(at) - CODE_OF_A + 1;
  return column - 1;
}

class SheetRow implements CsvRecord {
  readonly fields: string[] = [];
  readonly line: number;
  fault: string | undefined;

  constructor(line: number) {
    this.line = line;
  }

  /** As a line of CSV, for whoever is sent a bad row. A row is one line, whatever its cells hold. */
  get text(): string {
    const quoted = (field: string): string => (/[",]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field);
    return this.fields
      .map(quoted)
      .join(",")
      .replaceAll(/\r\n?|\n/g, " ");
  }
}

class SheetHandler implements PartHandler {
  /** Only rows that hold something. */
  records: SheetRow[] = [];
  readonly #book: Workbook;
  readonly #rich = new RichText();
  #row = new SheetRow(0);
  #column = -1;
  #cell: Attributes = {};
  #value: string | undefined;
  #inValue = false;
  #hasFormula = false;

  constructor(book: Workbook) {
    this.#book = book;
  }

  open(name: string, attributes: Attributes): void {
    if (name === "c") {
      this.#column = attributes.r === undefined ? this.#column + 1 : columnOf(attributes.r);
      this.#cell = attributes;
      this.#value = undefined;
      this.#hasFormula = false;
    } else if (name === "v") {
      this.#inValue = true;
      this.#value = "";
    } else if (name === "row") {
      this.#row = new SheetRow(Number(attributes.r ?? this.#row.line + 1));
      this.#column = -1;
    } else if (name === "f") this.#hasFormula = true;
    else this.#rich.open(name);
  }

  text(text: string): void {
    if (this.#inValue) this.#value += text;
    else this.#rich.add(text);
  }

  close(name: string): void {
    if (name === "v") this.#inValue = false;
    else if (name === "c") this.#store(this.#cellText());
    else if (name !== "row") this.#rich.close(name);
    else if (this.#row.fields.length > 0 || this.#row.fault !== undefined) this.records.push(this.#row);
  }

  #store(text: string): void {
    if (text === "") return;
    const { fields, line } = this.#row;
    if (this.#column < 0 || this.#column >= MAX_COLUMNS || !(line <= MAX_ROWS))
      throw unreadableWorkbook(this.#book.file, `the cell ${this.#cell.r} lies outside any sheet`);
    while (fields.length < this.#column) fields.push("");
    fields[this.#column] = text;
  }

  #fault(reason: string): string {
    this.#row.fault ??= `the cell ${columnName(this.#column)}${this.#row.line} ${reason}`;
    return this.#value ?? "";
  }

  #cellText(): string {
    const { t: type, s: style = "0" } = this.#cell;
    const value = this.#value;
    if (type === "inlineStr") return this.#rich.take();
    if (type === "str" && value !== undefined) return unescaped(value);
    if (!value) return this.#hasFormula ? this.#fault("has a formula that was never calculated") : "";
    if (type === "s") return this.#book.strings[Number(value)] ?? this.#fault("names a text that the workbook lacks");
    if (type === "b") return String(value === "1" || value === "true");
    if (type === "e") return this.#fault(`holds the error ${value}`);
    const form = this.#book.forms[Number(style)] ?? PLAIN;
    if (type === "d") return form.kind === "date" ? value.replace(/T00:00:00(?:\.0+)?Z?$/, "") : value;
    const noun = form.kind === "plain" ? "number" : "date";
    return numberText(value, form, this.#book.from1904) ?? this.#fault(`holds ${value}, which is no ${noun}`);
  }
}

export async function* recordsOf(archive: ZipArchive, book: Workbook, sheet: SheetPlace): AsyncIterable<CsvRecord[]> {
  const entry = findPart(archive, sheet.part);
  if (!entry) throw unreadableWorkbook(book.file, `the sheet "${sheet.name}" is missing from it`);
  const handler = new SheetHandler(book);
  for await (const _ of scanPart(entry, book.file, handler)) {
    if (handler.records.length > 0) yield handler.records;
    handler.records = [];
  }
}
