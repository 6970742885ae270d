// How a value of a message becomes a parameter, whatever the database.
import { messageOf } from "caravanserai/internal";
import { stringifyJson } from "caravanserai/json";
import {
  bytesView,
  isLazyBody,
  isRow,
  javaError,
  materialize,
  toBytes,
  toContent,
  toText,
  wellFormed,
  isNumeric,
} from "caravanserai/values";

/** What a parameter stands for, as far as that decides how its value is sent. */
export type ParameterKind = "bytes" | "json" | "date" | "instant" | "boolean" | "integer" | "decimal" | "other";

/** A statement that we refuse ourselves, because the database would change a value or cannot take it. */
export class Refusal extends Error {
  readonly sqlState: string;
  /** Counted from 1 within the statement. */
  parameter: number | undefined;

  constructor(sqlState: string, message: string) {
    super(message);
    this.sqlState = sqlState;
  }
}

/** Converts every parameter. `width` is the number in one row, of which a batch repeats many. */
export function convertEach<T>(
  parameters: readonly unknown[],
  width: number,
  convert: (value: unknown, column: number) => T,
): (T | null)[] {
  const converted = parameters.slice() as (T | null)[];
  let index = 0;
  let column = 0;
  try {
    for (; index < parameters.length; index++) {
      const value = parameters[index];
      converted[index] = value === null || value === undefined ? null : convert(value, column);
      column = column + 1 === width ? 0 : column + 1;
    }
    return converted;
  } catch (error) {
    const sqlState = error instanceof Refusal ? error.sqlState : "22000";
    const refusal = new Refusal(sqlState, `Parameter ${column + 1}: ${messageOf(error)}`);
    refusal.parameter = index + 1;
    throw refusal;
  }
}

export function isBytes(value: unknown): boolean {
  return typeof value === "object" && (bytesView(value) !== undefined || isLazyBody(value));
}

export function asBytes(value: unknown): Buffer {
  return isBytes(value) ? toBytes(value) : Buffer.from(asText(value));
}

/** Bytes are decoded, and lists and maps become JSON. */
export function asText(value: unknown): string {
  if (typeof value === "string") return wellFormed(value);
  if (typeof value !== "object") return toContent(value);
  if (value instanceof Date) return validDate(value).toISOString();
  const isStructure = Array.isArray(value) || value instanceof Set || (!isBytes(value) && isRow(value));
  return isStructure ? stringifyJson(value) : toText(value);
}

/** Text is taken for JSON that is written already, since that is how a JSON column is read. */
export function asJson(value: unknown): string {
  if (value instanceof Date) return JSON.stringify(validDate(value));
  return asText(value);
}

/** `3.0` and `1e7` are whole numbers, though no database reads that text as an integer. */
export function asInteger(value: unknown): string {
  if (typeof value === "boolean") return String(Number(value));
  const text = asText(value);
  if (typeof value !== "object" || !isNumeric(value)) return text;
  if (/^-?\d+\.0+$/.test(text)) return text.slice(0, text.indexOf("."));
  return /e/i.test(text) && Number.isSafeInteger(Number(text)) ? String(Number(text)) : text;
}

export function validDate(date: Date): Date {
  if (Number.isNaN(date.getTime())) throw new Refusal("22007", "It is an invalid Date.");
  return date;
}

/**
 * Parameters that will bind the same later, whatever steps do to the message meanwhile. Nothing if there is no such
 * copy.
 */
export function snapshotOf(parameters: readonly unknown[]): unknown[] | undefined {
  const copies: unknown[] = [];
  for (const value of parameters) {
    if (typeof value !== "object" || value === null || Buffer.isBuffer(value) || isNumeric(value)) copies.push(value);
    else if (value instanceof Date) copies.push(new Date(value));
    else if (isRow(value)) copies.push(asText(value));
    else return undefined;
  }
  return copies;
}

/**
 * For a dialect that does not bind by type: leaves only null, text, numbers, bigints, booleans, dates, bytes and lists.
 */
export function toParameter(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value ?? null;
  if (value instanceof Date && Number.isNaN(value.getTime()))
    throw javaError("java.sql.SQLDataException", "A parameter is an invalid Date.");
  if (value instanceof Date) return value;
  if (Array.isArray(value)) return value.map(toParameter);
  if (isLazyBody(value)) return materialize(value);
  return isBytes(value) ? asBytes(value) : asText(value);
}
