// Values to and from MySQL's and MariaDB's types.
import { ANY_NUMBER, isNumeric, WHOLE_NUMBER, wholeNumber } from "caravanserai/values";
import type * as Mysql from "mysql2";
import type { ConnectionSettings } from "../api.ts";
import { unambiguousDate } from "../dates.ts";
import { readDecimal, type ColumnReader } from "../rows.ts";
import { asBytes, asInteger, asJson, asText, isBytes, Refusal, validDate, type ParameterKind } from "../values.ts";

const TINYINT = 1;
const FLOAT = 4;
const BIGINT = 8;
const BIT = 16;
const JSON_TYPE = 245;
const INTEGERS = new Set([TINYINT, 2, 3, BIGINT, 9]);
const DECIMALS = new Set([0, 246]);
/** TIMESTAMP, DATE, DATETIME and NEWDATE. */
const DATES = new Set([7, 10, 12, 14]);
/** The strings, blobs and GEOMETRY. Their character set tells text from bytes. */
const STRINGS = new Set([15, BIT, 242, 249, 250, 251, 252, 253, 254, 255]);
const BINARY = 63;
const BOOLEANS = new Map([
  ["true", 1],
  ["1", 1],
  ["false", 0],
  ["0", 0],
]);

function isBoolean({ columnType, columnLength }: Mysql.FieldPacket): boolean {
  return (columnType === TINYINT || columnType === BIT) && columnLength === 1;
}

export function kindOf(field: Mysql.FieldPacket): ParameterKind {
  const { columnType = -1, characterSet } = field;
  if (columnType === JSON_TYPE || (field as { extendedFormat?: string }).extendedFormat === "json") return "json";
  if (isBoolean(field)) return "boolean";
  if (INTEGERS.has(columnType)) return "integer";
  if (DECIMALS.has(columnType)) return "decimal";
  if (DATES.has(columnType)) return "date";
  return STRINGS.has(columnType) && characterSet === BINARY ? "bytes" : "other";
}

/** A FLOAT arrives widened, 0.1 as 0.10000000149011612. This is the shortest number that stands for the same FLOAT. */
function shortestFloat(value: number): number {
  for (let digits = 1; digits < 10; digits++) {
    const candidate = Number(value.toPrecision(digits));
    if (Math.fround(candidate) === value) return candidate;
  }
  return value;
}

/**
 * As in JDBC, BOOLEAN (which is TINYINT(1)) and BIT(1) are booleans. A TINYINT(1) that holds another number keeps it.
 */
export function readerFor(field: Mysql.FieldPacket, tinyIntIsBoolean: boolean): ColumnReader {
  const { columnType } = field;
  if (isBoolean(field) && columnType === BIT) return (bits: Buffer) => bits[0] === 1;
  if (isBoolean(field) && tinyIntIsBoolean)
    return (value: number) => (value === 0 || value === 1 ? value === 1 : value);
  if (columnType === FLOAT) return shortestFloat;
  if (DECIMALS.has(columnType!)) return readDecimal;
  // The driver gives an integer past 2^53 as text.
  if (columnType === BIGINT)
    return (value: number | string) => (typeof value === "string" ? wholeNumber(value) : value);
  return (value) => value;
}

export class Encoder {
  /** Older drivers have none. */
  readonly #typed: typeof Mysql.TypedParameter | undefined;
  readonly #settings: ConnectionSettings;

  constructor(driver: Partial<typeof Mysql>, settings: ConnectionSettings) {
    this.#typed = driver.TypedParameter;
    this.#settings = settings;
  }

  /** Where the kind is not known, the value's own type decides. */
  encode(value: unknown, kind: ParameterKind | undefined): unknown {
    if (kind === "json") return asJson(value);
    if (value instanceof Date) return validDate(value);
    if (typeof value === "number" && !Number.isFinite(value))
      throw new Refusal("22003", `MySQL has no number ${value}.`);
    if (isBytes(value) && (kind === "bytes" || kind === undefined)) return asBytes(value);
    if (kind === "other") return typeof value === "boolean" || isNumeric(value) ? this.#byValue(value) : asText(value);
    if (kind === undefined || kind === "bytes" || typeof value === "boolean") return this.#byValue(value);
    if (kind === "date") return unambiguousDate(asText(value), this.#settings.dateOrder);
    const text = kind === "decimal" ? asText(value) : asInteger(value);
    if (kind === "boolean" && BOOLEANS.has(text.toLowerCase()))
      return this.#number(String(BOOLEANS.get(text.toLowerCase())));
    // The server would calculate and compare with text as with a double.
    return ANY_NUMBER.test(text) ? this.#number(text) : text;
  }

  #byValue(value: unknown): unknown {
    if (typeof value === "boolean") return value;
    if (typeof value === "number" && !Number.isSafeInteger(value)) return value;
    return isNumeric(value) ? this.#number(String(value)) : asText(value);
  }

  /** Left alone, the driver sends a number as a double and a bigint as text, and the server then rounds both. */
  #number(digits: string): unknown {
    if (!this.#typed) return Number.isSafeInteger(Number(digits)) ? Number(digits) : digits;
    const integer = WHOLE_NUMBER.test(digits) ? BigInt(digits) : undefined;
    const fits = integer !== undefined && BigInt.asIntN(64, integer) === integer;
    return fits ? this.#typed.BIGINT(integer) : this.#typed.NEWDECIMAL(digits);
  }
}
