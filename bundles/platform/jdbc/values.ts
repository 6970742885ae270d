import { javaError, materialize } from "caravanserai/values";
import { stringifyJson } from "caravanserai/json";

export function exactInteger(digits: string): number | bigint {
  const value = Number(digits);
  return Number.isSafeInteger(value) ? value : BigInt(digits);
}

/** Leaves only what every driver knows: null, text, numbers, bigints, booleans, dates, bytes and lists. Maps become JSON. */
export function toParameter(value: unknown): unknown {
  if (typeof value !== "object") return value ?? null;
  if (value instanceof Date && Number.isNaN(value.getTime()))
    throw javaError("java.sql.SQLDataException", "A parameter is an invalid Date.");
  if (value === null || value instanceof Date || Buffer.isBuffer(value)) return value;
  if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.length);
  if (Array.isArray(value)) return value.map(toParameter);
  const content = materialize(value);
  if (content !== value) return content;
  const printable = typeof value.toString === "function" && value.toString !== Object.prototype.toString;
  return printable ? value.toString() : stringifyJson(value);
}
