// Statements and values, to and from Oracle.
import { memoize } from "caravanserai/internal";
import { wholeNumber } from "caravanserai/values";
import type Oracle from "oracledb";
import { readDecimal, RowReader, type ColumnReader } from "../rows.ts";
import { asBytes, asText, isBytes, validDate } from "../values.ts";

const MAX_REMEMBERED = 500;
/** Literals, also in the form q'[…]', quoted names and comments; and what is left of interest. */
const TOKEN = /\bn?q'(?:\[[^]*?\]|\{[^]*?\}|\([^]*?\)|<[^]*?>|(\S)[^]*?\1)'|'[^']*'|"[^"]*"|--.*|\/\*[^]*?\*\/|\?/gi;
const LEADING_COMMENTS = /^(?:\s|--.*|\/\*[^]*?\*\/)*/;
/** These end in a semicolon of their own. */
const PLSQL =
  /^(?:begin|declare|<<|create\s+(?:or\s+replace\s+)?(?:(?:non)?editionable\s+)?(?:function|procedure|package|trigger|type)\b)/i;

export interface OracleStatement {
  readonly text: string;
  readonly isQuery: boolean;
}

/** Turns each `?` into `:1`, `:2`…, and JDBC's `{call …}` into a block. */
export const statementOf: (sql: string) => OracleStatement = memoize((sql) => {
  let count = 0;
  const numbered = sql.replaceAll(TOKEN, (token) => (token === "?" ? `:${++count}` : token));
  const code = numbered.replace(LEADING_COMMENTS, "");
  const call = /^\{\s*call\s+([^]*)\}\s*$/i.exec(code)?.[1];
  if (call !== undefined) return { text: `begin ${call}; end;`, isQuery: false };
  const text = PLSQL.test(code) ? numbered : numbered.replace(/;\s*$/, "");
  return { text, isQuery: /^[\s(]*(?:select|with)\b/i.test(code) };
}, MAX_REMEMBERED);

type Column = Pick<Oracle.Metadata<unknown>, "name" | "dbType" | "scale">;

export type Bind = string | number | bigint | Date | Buffer | null;

/** Before version 23 there are no booleans, and Java's driver sends 1 and 0. */
export function bindOf(value: unknown): Bind {
  if (typeof value === "number" || typeof value === "bigint") return value;
  if (typeof value === "boolean") return Number(value);
  if (value instanceof Date) return validDate(value);
  return isBytes(value) ? asBytes(value) : asText(value);
}

/** The driver wants one type for each column, so where a column has text its numbers become text too. */
export function rowsOf(binds: readonly Bind[], width: number): Bind[][] {
  const hasText = new Set(binds.flatMap((value, index) => (typeof value === "string" ? [index % width] : [])));
  const uniform = binds.map((value, index) =>
    hasText.has(index % width) && (typeof value === "number" || typeof value === "bigint") ? String(value) : value,
  );
  return Array.from({ length: binds.length / width }, (_, row) => uniform.slice(row * width, (row + 1) * width));
}

/** Numbers come as text, which keeps their digits, and large objects whole. */
export function fetchTypeOf(driver: typeof Oracle, { dbType }: Column): Oracle.FetchTypeResponse | undefined {
  if (dbType === driver.DB_TYPE_BLOB) return { type: driver.BUFFER };
  const asString: unknown[] = [driver.DB_TYPE_NUMBER, driver.DB_TYPE_CLOB, driver.DB_TYPE_NCLOB];
  return asString.includes(dbType) ? { type: driver.STRING } : undefined;
}

/** A plain NUMBER, such as a count's or a sum's, does not say whether it is whole. */
function numberOrText(text: string): unknown {
  return /^-?\d+$/.test(text) ? wholeNumber(text) : text;
}

function readerFor(driver: typeof Oracle, { dbType, scale = 0 }: Column): ColumnReader {
  if (dbType === driver.DB_TYPE_NUMBER) return scale <= 0 ? numberOrText : readDecimal;
  return dbType === driver.DB_TYPE_JSON ? (value) => JSON.stringify(value) : (value) => value;
}

export function rowReaderOf(driver: typeof Oracle, columns: readonly Column[], lowerCase: boolean): RowReader {
  // A name with a small letter was written in quotes, and stays as it is.
  const names = columns.map(({ name }) => (lowerCase && name === name.toUpperCase() ? name.toLowerCase() : name));
  return new RowReader(
    names,
    columns.map((column) => readerFor(driver, column)),
  );
}
