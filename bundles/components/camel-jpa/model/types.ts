// Java's types: what each is in an entity, in a statement, and in a new table.
import { numberAsWritten } from "caravanserai/json";
import { converterFor, dateFormatter, isNumeric, toBytes, toText } from "caravanserai/values";
import type { ColumnLayout } from "./layout.ts";

export type Family = "postgres" | "mysql";

/** Neither `read` nor `write` is given null. What `write` gives, `read` takes. */
export interface ValueType {
  readonly kind: "whole" | "decimal" | "float" | "text" | "uuid" | "enum" | "other";
  /** What a primitive holds in place of null. */
  readonly zero?: unknown;
  read(stored: unknown): unknown;
  write(value: unknown): unknown;
  definition(family: Family, column: ColumnLayout): string;
}

type Convert = (value: unknown) => unknown;

const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/;
/** MySQL's `text` types take over from here. */
const LONGEST_MYSQL_VARCHAR = 16_383;
const toBoolean = converterFor("Boolean")!;
const toDate = converterFor("Date")!;
const toDecimal = converterFor("BigDecimal")!;
const toDouble = converterFor("Double")!;

function typeOf(kind: ValueType["kind"], convert: Convert, postgres: string, mysql = postgres): ValueType {
  return { kind, read: convert, write: convert, definition: (family) => (family === "mysql" ? mysql : postgres) };
}

function text(value: unknown): string {
  if (typeof value === "object" && !isNumeric(value) && !Buffer.isBuffer(value))
    throw new Error("it is an object, and text is needed");
  return toText(value);
}

/** Camel's conversion would cut a fraction off. */
function whole(javaType: string, definition: string): ValueType {
  const convert = converterFor(javaType)!;
  const exactly: Convert = (value) => convert(Number.isInteger(value) ? value : text(value).replace(/\.0+$/, ""));
  return typeOf("whole", exactly, definition);
}

function boolean(value: unknown): unknown {
  return value === 0 || value === 1 ? value === 1 : toBoolean(value);
}

function uuid(value: unknown): string {
  const written = text(value).toLowerCase();
  if (!UUID.test(written)) throw new Error(`"${written.slice(0, 80)}" is no UUID`);
  return written;
}

/** A day with no time is that day here, where JavaScript would take it for one in UTC. */
function instant(value: unknown): Date {
  const isDay = typeof value === "string" && /^\d{4}-\d\d-\d\d$/.test(value);
  return new Date(toDate(isDay ? `${value}T00:00:00` : value) as Date);
}

/** Text in ISO 8601. The data source reads other spellings, and refuses those with two readings. */
function local(pattern: string, postgres: string, mysql?: string): ValueType {
  const format = dateFormatter(pattern);
  const convert: Convert = (value) =>
    value instanceof Date ? format(value) : text(value).replace(/(?<=^\d{4}-\d\d-\d\d) /, "T");
  return {
    ...typeOf("other", convert, postgres, mysql),
    read: (stored) => (convert(stored) as string).replace(/(:\d\d)\.0+$|(:\d\d\.\d*[1-9])0+$/, "$1$2"),
  };
}

export const STRING: ValueType = {
  ...typeOf("text", text, ""),
  definition: (family, { length = 255 }) =>
    family === "mysql" && length > LONGEST_MYSQL_VARCHAR ? "longtext" : `varchar(${length})`,
};
export const LONG = whole("Long", "bigint");
export const DOUBLE = typeOf("float", (value) => Number(toDouble(value)), "double precision");
export const BOOLEAN = typeOf("other", boolean, "boolean", "bit");
export const DECIMAL: ValueType = {
  kind: "decimal",
  read: (stored) => numberAsWritten(toText(stored)),
  write: (value) => (toDecimal(text(value)) as string).replace(/^\+/, ""),
  definition: (_family, { precision, scale }) => `numeric(${precision ?? 38}, ${scale ?? (precision ? 0 : 2)})`,
};
export const TIMESTAMP = typeOf("other", instant, "timestamp(6)", "datetime(6)");
export const LOCAL_DATE = local("yyyy-MM-dd", "date");
export const LOCAL_TIME = local("HH:mm:ss.SSS", "time(6)");
const INTEGER = whole("Integer", "integer");
const SHORT = whole("Short", "smallint");
const FLOAT = typeOf("float", DOUBLE.read, "real", "float");
const INSTANT = typeOf("other", instant, "timestamp(6) with time zone", "datetime(6)");

export const TYPES: ReadonlyMap<string, ValueType> = new Map([
  ["String", STRING],
  ["Character", typeOf("text", converterFor("Character")!, "char(1)")],
  ["Short", SHORT],
  ["Integer", INTEGER],
  ["Long", LONG],
  ["BigInteger", whole("BigInteger", "numeric(38, 0)")],
  ["Float", FLOAT],
  ["Double", DOUBLE],
  ["Boolean", BOOLEAN],
  ["short", { ...SHORT, zero: 0 }],
  ["int", { ...INTEGER, zero: 0 }],
  ["long", { ...LONG, zero: 0 }],
  ["float", { ...FLOAT, zero: 0 }],
  ["double", { ...DOUBLE, zero: 0 }],
  ["boolean", { ...BOOLEAN, zero: false }],
  ["BigDecimal", DECIMAL],
  ["Date", TIMESTAMP],
  ["Instant", INSTANT],
  ["OffsetDateTime", INSTANT],
  ["LocalDate", LOCAL_DATE],
  ["LocalTime", LOCAL_TIME],
  ["LocalDateTime", local("yyyy-MM-dd'T'HH:mm:ss.SSS", "timestamp(6)", "datetime(6)")],
  ["UUID", typeOf("uuid", uuid, "uuid", "char(36)")],
  ["byte[]", typeOf("other", (value) => Buffer.from(toBytes(value)), "bytea", "longblob")],
]);

export function enumType(constants: readonly string[], byName: boolean): ValueType {
  const known = (value: unknown): string => {
    if (constants.includes(value as string)) return value as string;
    throw new Error(`"${toText(value).slice(0, 80)}" is not one of ${constants.join(", ")}`);
  };
  if (byName) return { ...STRING, kind: "enum", read: known, write: known };
  return {
    ...SHORT,
    kind: "enum",
    read: (stored) => known(constants[Number(stored)] ?? stored),
    write: (value) => constants.indexOf(known(value)),
  };
}

function withoutTrailingZeros(digits: unknown): string {
  return String(digits).replace(/\.0+$|(\.\d*[1-9])0+$/, "$1");
}

/** Compares two values as `write` gives them. */
export function isSame({ kind }: ValueType, left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (left instanceof Date && right instanceof Date) return left.getTime() === right.getTime();
  if (Buffer.isBuffer(left) && Buffer.isBuffer(right)) return left.equals(right);
  return kind === "decimal" && withoutTrailingZeros(left) === withoutTrailingZeros(right);
}
