// XML Schema's built-in types. Dates and times stay text, which keeps their zone and their precision.
import { ExactNumber, numberAsWritten, plainDigits } from "caravanserai/json";
import { ANY_NUMBER, bytesView, doubleText, fieldText, isNumeric, toText, wholeNumber } from "caravanserai/values";
import type { SimpleType } from "./model.ts";

interface Codec {
  /** Undefined for text that is no value of the type. */
  parse(text: string): unknown;
  /** For a value that is not text already. */
  print?(value: unknown): string | undefined;
}

const MAX_DIGITS = 1000;
const SAFE_DIGITS = 15;
const ZERO = 0x30;
const PLAIN_DECIMAL = /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/;
const BOOLEANS = new Map(Object.entries({ true: true, 1: true, false: false, 0: false }));
const SPECIAL_FLOATS = new Map(Object.entries({ INF: Infinity, "+INF": Infinity, "-INF": -Infinity, NaN }));
const DAY = String.raw`-?\d{4,9}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])`;
const TIME = String.raw`([01]\d|2[0-4]):[0-5]\d:[0-6]\d(\.\d+)?`;

/** Digits alone, and too few to lose any. */
function shortNumber(text: string): number | undefined {
  if (text.length === 0 || text.length > SAFE_DIGITS) return undefined;
  let value = 0;
  for (let index = 0; index < text.length; index++) {
    const digit = text.charCodeAt(index) - ZERO;
    if (digit < 0 || digit > 9) return undefined;
    value = value * 10 + digit;
  }
  return value;
}

function longNumber(text: string): number | bigint | undefined {
  return /^[+-]?\d+$/.test(text) && text.length <= MAX_DIGITS ? wholeNumber(text.replace("+", "")) : undefined;
}

/** `limit` is the first value that is too large. A number holds 2⁶³ exactly, but not the one before it. */
function whole(min = -Infinity, limit = Infinity): Codec {
  return {
    parse(text) {
      const value = shortNumber(text) ?? longNumber(text);
      return value !== undefined && value >= min && value < limit ? value : undefined;
    },
    print: (value) =>
      Number.isSafeInteger(value) && Number(value) >= min && Number(value) < limit ? String(value) : undefined,
  };
}

const signed = (bits: number): Codec => whole(-(2 ** (bits - 1)), 2 ** (bits - 1));
const unsigned = (bits: number): Codec => whole(0, 2 ** bits);

function moment(pattern: string, fromIso: (iso: string) => string): Codec {
  const shape = new RegExp(String.raw`^${pattern}(Z|[+-]\d\d:\d\d)?$`);
  return {
    parse: (text) => (shape.test(text) ? text : undefined),
    print: (value) => (value instanceof Date ? fromIso(fieldText(value)) : undefined),
  };
}

/** Node would drop a last digit that makes no byte. */
const isHex = (text: string): boolean => /^[\da-f]*$/i.test(text) && text.length % 2 === 0;
const isBase64 = (text: string): boolean => /^[\sA-Za-z\d+/]*(?:=\s*=?)?$/.test(text);

function binary(encoding: "base64" | "hex", isWhole: (text: string) => boolean): Codec {
  return {
    parse: (text) => (isWhole(text) ? Buffer.from(text, encoding) : undefined),
    print(value) {
      const text = bytesView(value)?.toString(encoding);
      return encoding === "hex" ? text?.toUpperCase() : text;
    },
  };
}

const float: Codec = {
  parse: (text) => (ANY_NUMBER.test(text) ? Number(text) : SPECIAL_FLOATS.get(text)),
  print(value) {
    if (typeof value !== "number") return undefined;
    if (Number.isFinite(value)) return doubleText(value);
    return Number.isNaN(value) ? "NaN" : `${value < 0 ? "-" : ""}INF`;
  },
};

const decimal: Codec = {
  parse(text) {
    if (text.length <= MAX_DIGITS && PLAIN_DECIMAL.test(text))
      // No number is spelt like 12.50, so there is no need to make one and compare.
      return text.endsWith("0") && text.includes(".") ? new ExactNumber(text) : numberAsWritten(text);
    const [, sign, digits, fraction] = /^(?=.*\d)(?:\+|(-))?(\d*)(?:\.(\d*))?$/.exec(text) ?? [];
    if (digits === undefined || text.length > MAX_DIGITS) return undefined;
    return numberAsWritten(`${sign ?? ""}${digits.replace(/^0+/, "") || "0"}${fraction ? `.${fraction}` : ""}`);
  },
  print(value) {
    if (!isNumeric(value)) return undefined;
    const text = typeof value === "number" ? plainDigits(value) : value.toString();
    return PLAIN_DECIMAL.test(text) ? text : undefined;
  },
};

const CODECS = new Map<string, Codec>(
  Object.entries({
    boolean: { parse: (text: string) => BOOLEANS.get(text) },
    byte: signed(8),
    short: signed(16),
    int: signed(32),
    long: signed(64),
    unsignedByte: unsigned(8),
    unsignedShort: unsigned(16),
    unsignedInt: unsigned(32),
    unsignedLong: unsigned(64),
    integer: whole(),
    positiveInteger: whole(1),
    nonNegativeInteger: whole(0),
    negativeInteger: whole(-Infinity, 0),
    nonPositiveInteger: whole(-Infinity, 1),
    decimal,
    float,
    double: float,
    base64Binary: binary("base64", isBase64),
    hexBinary: binary("hex", isHex),
    date: moment(DAY, (iso) => iso.slice(0, 10)),
    time: moment(TIME, (iso) => iso.slice(11)),
    dateTime: moment(`${DAY}T${TIME}`, (iso) => iso),
  }),
);
const TEXT_TYPES = new Set(
  `string anySimpleType normalizedString token language Name NCName NMTOKEN ID IDREF ENTITY anyURI QName NOTATION
  duration gYear gYearMonth gMonth gMonthDay gDay`.split(/\s+/),
);

export const BUILT_IN_NAMES: readonly string[] = [...TEXT_TYPES, ...CODECS.keys()];

export function builtInType(name: string): SimpleType | undefined {
  if (/^(NMTOKENS|IDREFS|ENTITIES)$/.test(name)) return { kind: "simple", base: "token", isList: true };
  return TEXT_TYPES.has(name) || CODECS.has(name) ? { kind: "simple", base: name } : undefined;
}

/** Gives undefined for text that is no value of the type. */
export type Parser = (text: string) => unknown;
/** Gives undefined for a value that the type has no text for. Text is taken if the type could read it. */
export type Printer = (value: unknown) => string | undefined;

function parserOfOne(base: string): Parser {
  if (base === "string" || base === "anySimpleType") return (text) => text;
  const codec = CODECS.get(base);
  if (codec) return (text) => codec.parse(text.trim());
  if (base === "normalizedString") return (text) => text.replaceAll(/[\t\n\r]/g, " ");
  return (text) => text.trim().replaceAll(/[ \t\n\r]+/g, " ");
}

export function parserOf({ base, isList }: SimpleType): Parser {
  const parse = parserOfOne(base);
  if (!isList) return parse;
  return (text) => {
    const items = (text.match(/\S+/g) ?? []).map((item) => parse(item));
    return items.includes(undefined) ? undefined : items;
  };
}

function printOne(codec: Codec | undefined, value: unknown): string | undefined {
  if (!codec && typeof value === "string") return value;
  const printed = codec?.print?.(value);
  if (printed !== undefined) return printed;
  const isScalar = typeof value !== "object" || isNumeric(value);
  if (!isScalar) return !codec && (value instanceof Date || value instanceof URL) ? fieldText(value) : undefined;
  const text = toText(value);
  return !codec || codec.parse(text.trim()) !== undefined ? text : undefined;
}

export function printerOf({ base, isList }: SimpleType): Printer {
  const codec = CODECS.get(base);
  if (!isList) return (value) => printOne(codec, value);
  return (value) => {
    if (!Array.isArray(value)) return printOne(undefined, value);
    const items = value.map((item) => printOne(codec, item));
    return items.includes(undefined) ? undefined : items.join(" ");
  };
}
