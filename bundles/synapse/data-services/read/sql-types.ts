// What is bound for the text of a parameter, by its type.
import type { SqlType } from "../model.ts";

export const WHOLE = /^\s*[+-]?\d+\s*$/;
export const DECIMAL = /^\s*[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?\s*$/i;
const DAY = String.raw`(\d{4}-\d\d-\d\d)`;
const TIME = String.raw`(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)`;
const ZONE = String.raw`(Z|[+-]\d\d(?::?\d\d)?)?`;
const A_DATE = new RegExp(`^${DAY}(?:[T ]${TIME})?${ZONE}$`);
const A_TIME = new RegExp(`^${TIME}${ZONE}$`);
const A_TIMESTAMP = new RegExp(`^${DAY}[T ]${TIME}${ZONE}$`);
const BOOLEANS = new Map([
  ["true", true],
  ["1", true],
  ["false", false],
  ["0", false],
]);

function whole(xsdType: string, bits: number): SqlType {
  return {
    xsdType,
    convert(text) {
      const value = WHOLE.test(text) ? BigInt(text) : undefined;
      if (value === undefined || BigInt.asIntN(bits, value) !== value) return undefined;
      return Number.isSafeInteger(Number(value)) ? Number(value) : value;
    },
  };
}

function floating(xsdType: string): SqlType {
  return {
    xsdType,
    convert: (text) => (DECIMAL.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined),
  };
}

export function booleanOf(text: string): boolean | undefined {
  return BOOLEANS.get(text.trim().toLowerCase());
}

/** JavaScript would take 30 February for a day in March. */
function isDay(day: string): boolean {
  return new Date(day).toJSON()?.startsWith(day) === true;
}

function instantOf(day: string, time: string, zone: string): Date | undefined {
  const offset = zone.length === "+01".length ? `${zone}:00` : zone;
  const instant = new Date(`${day}T${time}${offset}`);
  return Number.isNaN(instant.getTime()) ? undefined : instant;
}

/** SOAP clients add a zone or a time, which says nothing of the day that is meant. */
function date(text: string): unknown {
  if (text === "") return null;
  const [, day] = A_DATE.exec(text) ?? [];
  return day !== undefined && isDay(day) ? day : undefined;
}

/** As in WSO2, one with a zone becomes the server's time of day. */
function timeOfDay(text: string): unknown {
  const [, time, zone] = A_TIME.exec(text) ?? [];
  if (time === undefined || zone === undefined) return time;
  const fraction = /\.\d+/.exec(time)?.[0] ?? "";
  const local = instantOf("1970-01-01", time, zone)?.toTimeString().slice(0, "00:00:00".length);
  return local && local + fraction;
}

/** One with a zone is an instant. Any other is left to the database, which knows the column's type. */
function timestamp(text: string): unknown {
  const [, day, time, zone] = A_TIMESTAMP.exec(text) ?? [];
  if (day === undefined || !isDay(day)) return undefined;
  return zone === undefined ? `${day} ${time}` : instantOf(day, time!, zone);
}

function bytes(text: string): Buffer | undefined {
  return /^[\sA-Za-z0-9+/]*[=\s]*$/.test(text.trim()) ? Buffer.from(text, "base64") : undefined;
}

export const SQL_TYPES: ReadonlyMap<string, SqlType> = new Map(
  Object.entries({
    "STRING UUID INETADDRESS CLOB": { xsdType: "string", convert: (text) => text },
    TINYINT: whole("byte", 8),
    SMALLINT: whole("short", 16),
    INTEGER: whole("int", 32),
    "BIGINT VARINT": whole("long", 64),
    REAL: floating("float"),
    DOUBLE: floating("double"),
    NUMERIC: { xsdType: "decimal", convert: (text) => (DECIMAL.test(text) ? text.trim() : undefined) },
    "BIT BOOLEAN": { xsdType: "boolean", convert: booleanOf },
    DATE: { xsdType: "date", convert: (text) => date(text.trim()) },
    TIME: { xsdType: "time", convert: (text) => timeOfDay(text.trim()) },
    TIMESTAMP: { xsdType: "dateTime", convert: (text) => timestamp(text.trim()) },
    "BINARY BLOB": { xsdType: "base64Binary", convert: bytes },
  } satisfies Record<string, SqlType>).flatMap(([names, type]) =>
    names.split(" ").map((name): [string, SqlType] => [name, type]),
  ),
);
