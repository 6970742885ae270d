// What Bindy's annotations say in Java is a plain object here. Its keys are checked as any other options are.
import { choice, flag, integer, Problem, text, type Options, type Values } from "caravanserai";
import { readOptions } from "caravanserai/internal";
import type { ExactNumber } from "caravanserai/json";

interface FieldTypes {
  String: string;
  Integer: number;
  Long: number | bigint;
  Double: number;
  BigDecimal: ExactNumber;
  Boolean: boolean;
  Date: Date;
  LocalDate: string;
  LocalDateTime: string;
  LocalTime: string;
}

const TYPES = [
  "String",
  "Integer",
  "Long",
  "Double",
  "BigDecimal",
  "Boolean",
  "Date",
  "LocalDate",
  "LocalDateTime",
  "LocalTime",
] as const;
const ROUNDINGS = ["UP", "DOWN", "CEILING", "FLOOR", "HALF_UP", "HALF_DOWN", "HALF_EVEN", "UNNECESSARY"] as const;
const LINE_ENDINGS: Readonly<Record<string, string>> = { WINDOWS: "\r\n", UNIX: "\n", MAC: "\r" };

const FIELD = {
  pos: integer({ required: true, min: 1, doc: "Its column in CSV; its first character in fixed width." }),
  type: choice(TYPES, { default: "String", doc: "What Java would declare." }),
  required: flag({ doc: "An empty value makes a bad row." }),
  trim: flag({ doc: "Takes the padding off a text." }),
  defaultValue: text({ doc: "Stands for an empty value." }),
  pattern: text({ doc: "Java's pattern for a date or a number; for a Boolean, its two words, as Y/N." }),
  timezone: text({ doc: "The zone of a Date." }),
  precision: integer({ min: 0, max: 20, doc: "A number's decimals." }),
  impliedDecimalSeparator: flag({ doc: "The decimals are written with no separator before them." }),
  decimalSeparator: text({ doc: "By default the locale's, else a point." }),
  groupingSeparator: text({ doc: "Stands between thousands." }),
  rounding: choice(ROUNDINGS, { doc: "Without it, too many decimals make a bad row, and are written as HALF_EVEN." }),
  columnName: text({ doc: "Its name in a CSV header. By default its key." }),
  position: integer({ min: 1, doc: "Its column in written CSV, with isOrdered." }),
  length: integer({ min: 1, max: 1024 * 1024, doc: "Its characters in fixed width." }),
  align: choice(["R", "L"], { default: "R", doc: "The side that the value stands on." }),
  paddingChar: text({ doc: "Fills the other side." }),
  clip: flag({ doc: "Cuts a written text that is too long." }),
};

const CSV_RECORD = {
  separator: text({ required: true, doc: "Separates the fields." }),
  skipFirstLine: flag({ doc: "The file has a header." }),
  skipField: flag({ doc: "Columns that the layout lacks are passed over." }),
  generateHeaderColumns: flag({ doc: "Writes a header." }),
  isOrdered: flag({ doc: "Writes the fields by their position." }),
  quote: text({ default: '"', doc: "Encloses fields." }),
  quoting: flag({ doc: "Quotes every written field." }),
  quotingOnlyWhenNeeded: flag({ doc: "Takes quoting back." }),
  escapeFormulas: flag({ default: true, doc: "Writes ' before text that a spreadsheet would run." }),
  crlf: text({ default: "WINDOWS", doc: "Ends each written line." }),
  endWithLineBreak: flag({ default: true, doc: "The last line has its ending too." }),
  allowEmptyStream: flag({ doc: "A file may have no records." }),
};

const FIXED_RECORD = {
  length: integer({ min: 1, max: 1024 * 1024, doc: "The characters of a record." }),
  paddingChar: text({ default: " ", doc: "For fields that name none." }),
  crlf: text({
    default: "WINDOWS",
    doc: "Ends each written line. If it is empty, records follow each other directly.",
  }),
  ignoreTrailingChars: flag({ doc: "A line may go on past its last field." }),
  ignoreMissingChars: flag({ doc: "A line may end early." }),
  skipHeader: flag({ doc: "The header record is passed over." }),
  skipFooter: flag({ doc: "The footer record is passed over." }),
};

export type DataField = Partial<Values<typeof FIELD>> & { readonly pos: number };

interface WithFields {
  readonly fields: Readonly<Record<string, DataField>>;
}

export type CsvRecord = WithFields & Partial<Values<typeof CSV_RECORD>> & { readonly separator: string };

export interface FixedLengthRecord extends WithFields, Partial<Values<typeof FIXED_RECORD>> {
  readonly header?: FixedLengthRecord;
  readonly footer?: FixedLengthRecord;
}

type ValueOf<Declared> = Declared extends { type: infer Type extends keyof FieldTypes }
  ? FieldTypes[Type] | (Declared extends { required: true } ? never : null)
  : string;

/** The objects that a layout is read into. */
export type RecordOf<Layout extends WithFields> = {
  -readonly [Key in keyof Layout["fields"]]: ValueOf<Layout["fields"][Key]>;
};

export type Field = Values<typeof FIELD> & { readonly name: string };
export type CsvLayout = Values<typeof CSV_RECORD> & { readonly fields: readonly Field[] };

export interface FixedLayout extends Values<typeof FIXED_RECORD> {
  readonly fields: readonly Field[];
  readonly header: FixedLayout | undefined;
  readonly footer: FixedLayout | undefined;
}

export function invalidLayout(message: string, hint?: string): Problem {
  return new Problem("LAYOUT_INVALID", { message, hint });
}

export function lineEnding(crlf: string): string {
  return Object.hasOwn(LINE_ENDINGS, crlf) ? LINE_ENDINGS[crlf]! : crlf;
}

function settingsOf<O extends Options>(options: O, declared: object, subject: string): Values<O> {
  const given = Object.entries(declared).filter(([, value]) => value !== undefined);
  return readOptions(
    options,
    given.map(([name, value]) => [name, String(value)] as const),
    { subject },
  );
}

function fieldsOf(declared: unknown, record: string): Field[] {
  const entries = Object.entries(Object(declared) as object) as [string, unknown][];
  if (entries.length === 0)
    throw invalidLayout(`${record} declares no fields.`, "Export a layout, such as { fields: { id: { pos: 1 } } }.");
  const fields = entries.map(([name, field]) => ({
    ...settingsOf(FIELD, Object(field) as object, `The field ${name} of ${record}`),
    name,
  }));
  fields.sort((first, second) => first.pos - second.pos);
  const twice = fields.find(({ pos }, index) => pos === fields[index - 1]?.pos);
  if (twice) throw invalidLayout(`Two fields of ${record} have the pos ${twice.pos}.`);
  return fields;
}

/** A class that has other uses holds its layout in `static bindy`. */
function declaration(exported: unknown): Record<string, unknown> {
  const holder = Object(exported) as { bindy?: object; constructor?: { bindy?: object } };
  return { ...(holder.bindy ?? holder.constructor?.bindy ?? holder) };
}

export function isLayout(exported: unknown): boolean {
  return "fields" in declaration(exported);
}

export function csvLayout(exported: unknown, name: string): CsvLayout {
  const { fields, ...record } = declaration(exported);
  return { fields: fieldsOf(fields, name), ...settingsOf(CSV_RECORD, record, `The layout ${name}`) };
}

export function fixedLayout(exported: unknown, name: string): FixedLayout {
  const { fields, header, footer, ...record } = declaration(exported);
  return {
    fields: fieldsOf(fields, name),
    ...settingsOf(FIXED_RECORD, record, `The layout ${name}`),
    header: header === undefined ? undefined : fixedLayout(header, `${name}.header`),
    footer: footer === undefined ? undefined : fixedLayout(footer, `${name}.footer`),
  };
}
