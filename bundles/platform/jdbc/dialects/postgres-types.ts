// Values to and from PostgreSQL's types.
import { isNumeric, wellFormed, wholeNumber } from "caravanserai/values";
import type pg from "pg";
import type { ConnectionSettings } from "../api.ts";
import { unambiguousDate } from "../dates.ts";
import { readDecimal, type ColumnReader } from "../rows.ts";
import { asBytes, asInteger, asJson, asText, Refusal, validDate, type ParameterKind } from "../values.ts";

export interface ParameterType {
  readonly oid: number;
  /** Of an array, that of its items. */
  readonly kind: ParameterKind;
  readonly array: boolean;
}

const OIDS_BY_KIND: Readonly<Record<ParameterKind, readonly number[]>> = {
  bytes: [17],
  json: [114, 3802],
  date: [1082, 1114],
  instant: [1184],
  boolean: [16],
  integer: [20, 21, 23],
  decimal: [700, 701, 1700],
  // name, text, char, varchar, time, interval and uuid. Any further type is looked up.
  other: [19, 25, 1042, 1043, 1083, 1186, 2950],
};

export const BUILT_IN_TYPES: ReadonlyMap<number, ParameterType> = new Map(
  Object.entries(OIDS_BY_KIND).flatMap(([kind, oids]) =>
    oids.map((oid) => [oid, { oid, kind: kind as ParameterKind, array: false }] as const),
  ),
);

const BIGINT = 20;
const SMALLINT = 21;
const INTEGER = 23;
const NUMERIC = 1700;
const MONEY = 790;
/** tsrange, tstzrange and daterange, and their multiranges. */
const DATE_RANGES = new Set([3908, 3910, 3912, 4533, 4534, 4535]);
const TEXT_ARRAY = 1009;
const BIGINT_ARRAY = 1016;
/**
 * date, timestamp, timestamptz, interval, json, jsonb, point and circle: `pg` would round them or move them to another
 * zone.
 */
const KEPT_AS_TEXT = new Set([1082, 1114, 1184, 1186, 114, 3802, 600, 718]);
const ARRAYS_KEPT_AS_TEXT = new Set([1182, 1115, 1185, 1187, 199, 3807, 1231, 1017]);

function integers(item: unknown): unknown {
  if (Array.isArray(item)) return item.map(integers);
  return typeof item === "string" ? wholeNumber(item) : item;
}

export function readerFor(driver: typeof pg, oid: number): ColumnReader {
  const standard = driver.types.getTypeParser as (oid: number) => (text: string) => unknown;
  if (oid === SMALLINT || oid === INTEGER) return Number;
  if (oid === BIGINT) return wholeNumber;
  if (oid === NUMERIC) return readDecimal;
  if (oid === BIGINT_ARRAY) return (text) => integers(standard(TEXT_ARRAY)(text));
  return KEPT_AS_TEXT.has(oid) ? String : standard(ARRAYS_KEPT_AS_TEXT.has(oid) ? TEXT_ARRAY : oid);
}

/** PostgreSQL passes over what its locale has for grouping digits, wherever that stands, so it would read `1,50` as 150. */
function moneyText(text: string): string {
  if (!/^[\d\s.+-]+,\d\d?\s*$/.test(text)) return text;
  throw new Refusal("22P02", `The amount "${text}" has a decimal comma. Write a point, and cast it to numeric first.`);
}

/** The part of `pg` that writes a Date as local time with its offset. */
interface Conversion {
  readonly utils: { prepareValue(value: Date): string };
}

export class Encoder {
  readonly #driver: Conversion;
  readonly #settings: ConnectionSettings;

  constructor(driver: typeof pg, settings: ConnectionSettings) {
    this.#driver = driver as unknown as Conversion;
    this.#settings = settings;
  }

  /**
   * Only `bytea` goes as bytes: any other type would take them for its binary form, so that "1234" became 825373492.
   */
  encode(value: unknown, { oid, kind, array }: ParameterType): string | Buffer {
    if (oid === MONEY) return moneyText(asText(value));
    if (DATE_RANGES.has(oid)) return this.#withPlainDates(asText(value));
    if (typeof value === "string" && (kind === "other" || kind === "integer")) return wellFormed(value);
    if (!array) return kind === "bytes" ? asBytes(value) : this.#text(value, kind);
    const isList = Array.isArray(value) || value instanceof Set;
    if (isList) return this.#arrayText(value as Iterable<unknown>, kind);
    return kind === "date" || kind === "instant" ? this.#withPlainDates(asText(value)) : asText(value);
  }

  /** For a range or an array of dates that is written as text. */
  #withPlainDates(text: string): string {
    return text.replaceAll(/[^[\](){},"]+/g, (date) => unambiguousDate(date, this.#settings.dateOrder));
  }

  #text(value: unknown, kind: ParameterKind): string {
    if (kind === "json") return asJson(value);
    if (value instanceof Date) return this.#dateText(validDate(value), kind);
    if (kind === "integer") return asInteger(value);
    if (kind === "date" || kind === "instant") return unambiguousDate(asText(value), this.#settings.dateOrder);
    return kind === "boolean" && isNumeric(value) ? asInteger(value) : asText(value);
  }

  #dateText(date: Date, kind: ParameterKind): string {
    // Old local times have offsets with seconds, which `pg` drops.
    const year = date.getUTCFullYear();
    return kind === "instant" && year >= 1 && year <= 9999 ? date.toISOString() : this.#driver.utils.prepareValue(date);
  }

  #arrayText(items: Iterable<unknown>, kind: ParameterKind): string {
    const written = Array.from(items, (item) => {
      if (item === null || item === undefined) return "NULL";
      if (Array.isArray(item) && kind !== "json") return this.#arrayText(item, kind);
      const text = kind === "bytes" ? `\\x${asBytes(item).toString("hex")}` : this.#text(item, kind);
      return `"${text.replaceAll(/["\\]/g, "\\$&")}"`;
    });
    return `{${written.join(",")}}`;
  }
}
