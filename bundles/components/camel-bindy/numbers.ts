// Numbers as digits, so that no amount passes through a binary fraction.
import { escapeRegExp } from "caravanserai/internal";
import { ExactNumber, plainDigits } from "caravanserai/json";
import { ANY_NUMBER, toText, wholeNumber } from "caravanserai/values";
import type { Field } from "./layout.ts";

const NUMBER_PATTERN = /^([#,]*)([0,]*)(?:\.(0*)(#*))?$/;
const MOST_DECIMALS = 20;
const ROUNDING_MODES = {
  UP: "expand",
  DOWN: "trunc",
  CEILING: "ceil",
  FLOOR: "floor",
  HALF_UP: "halfExpand",
  HALF_DOWN: "halfTrunc",
  HALF_EVEN: "halfEven",
  UNNECESSARY: "trunc",
} as const;

export const isNumberField = ({ type }: Field): boolean => ["Integer", "Long", "Double", "BigDecimal"].includes(type);
const isWhole = ({ type }: Field): boolean => type === "Integer" || type === "Long";

interface Separators {
  readonly decimal: string;
  /** Undefined unless the field's numbers are grouped. */
  readonly grouping: string | undefined;
}

/** As in Camel, the locale shapes only the numbers that have a pattern. */
function separatorsOf(field: Field, locale: string | undefined): Separators {
  const parts = new Intl.NumberFormat(field.pattern === undefined ? "en" : (locale ?? "en")).formatToParts(12_345.6);
  const usual = (type: string): string | undefined => parts.find((part) => part.type === type)?.value;
  const decimal = field.decimalSeparator ?? usual("decimal")!;
  const grouping = field.groupingSeparator ?? (field.pattern?.includes(",") ? usual("group") : undefined);
  if (grouping === decimal) throw new Error(`"${decimal}" separates both its decimals and its thousands`);
  return { decimal, grouping };
}

/** Moves the point to the right, or to the left if `places` is negative. */
function shifted(digits: string, places: number): string {
  const [, sign, whole = "", decimals = ""] = /^(-?)(\d*)\.?(\d*)$/.exec(digits)!;
  const point = Math.max(whole.length + places, 1);
  const all = (whole + decimals).padStart(decimals.length - places + point, "0").padEnd(point, "0");
  const fraction = all.slice(point);
  return sign + all.slice(0, point).replace(/^0+(?=\d)/, "") + (fraction && `.${fraction}`);
}

function typed(field: Field, digits: string): unknown {
  if (field.type === "Double") return Number(digits);
  if (field.type === "BigDecimal") return new ExactNumber(digits);
  const value = wholeNumber(digits);
  if (field.type === "Integer" && (value < -(2 ** 31) || value >= 2 ** 31))
    throw new Error("is too large for an Integer");
  return value;
}

/**
 * The numbers whose text and digits are the same, as most are: no leading zero or plus sign, no grouping, and a point
 * before just as many decimals as the field has. They need no rounding and no rewriting, in either direction.
 */
function plainFormOf(field: Field, { decimal, grouping }: Separators): RegExp | undefined {
  const { pattern, precision, impliedDecimalSeparator: isImplied } = field;
  if (pattern !== undefined || isImplied || grouping !== undefined || decimal !== ".") return undefined;
  if (isWhole(field) && precision) return undefined;
  const stated = precision ? `\\.\\d{${precision}}` : "";
  const decimals = precision === undefined && !isWhole(field) ? "(?:\\.\\d+)?" : stated;
  return new RegExp(`^(?:0|-?[1-9]\\d{0,30})${decimals}$`);
}

/** What it throws completes "which …". */
export function numberReader(field: Field, locale: string | undefined): (text: string) => unknown {
  const { decimal, grouping } = separatorsOf(field, locale);
  const { precision, impliedDecimalSeparator: isImplied } = field;
  const groups =
    grouping === undefined ? "" : `\\d{1,3}(?:${/\s/.test(grouping) ? "\\s" : escapeRegExp(grouping)}\\d{3})+|`;
  const fraction = isWhole(field) || isImplied ? "" : `(?:${escapeRegExp(decimal)}(\\d*))?(?:[eE]([+-]?\\d\\d?))?`;
  // Camel pads a negative number in front of its sign.
  const shape = new RegExp(`^(?:0*([+-]))?(${groups}\\d*)${fraction}$`);
  const expected = fraction === "" ? "is no whole number" : `is no number such as 1234${decimal}5`;
  const scale =
    field.type === "BigDecimal" && !isImplied ? formatOf({ ...field, pattern: undefined }, false) : undefined;
  const mayRound = field.rounding !== undefined && field.rounding !== "UNNECESSARY";
  const plainForm = plainFormOf(field, { decimal, grouping });
  return (text) => {
    if (plainForm?.test(text)) return typed(field, text);
    const [, sign, written = "", decimals = "", exponent = 0] = shape.exec(text) ?? [];
    if (written === "" && decimals === "") throw new Error(expected);
    const whole = grouping === undefined ? written : written.replaceAll(/\D/g, "");
    const isNegative = sign === "-" && /[1-9]/.test(whole + decimals);
    const digits = shifted(`${isNegative ? "-" : ""}${whole}.${decimals}`, isImplied ? -precision! : Number(exponent));
    if (!scale) return typed(field, digits);
    const kept = digits.split(".")[1] ?? "";
    if (!mayRound && /[1-9]/.test(kept.slice(precision))) throw new Error(`has more than ${precision} decimals`);
    return typed(field, kept.length === precision ? digits : scale.format(digits as `${number}`));
  };
}

function formatOf(field: Field, grouped: boolean): Intl.NumberFormat | undefined {
  const { pattern, precision, rounding = "HALF_EVEN" } = field;
  if (pattern === undefined && precision === undefined && !grouped) return undefined;
  const [, , zeros, needed = "", optional = ""] = NUMBER_PATTERN.exec(pattern ?? "") ?? [];
  if (zeros === undefined) throw new Error("a number's pattern is made of # 0 , and . as in #,##0.00");
  const most = pattern === undefined ? MOST_DECIMALS : needed.length + optional.length;
  return new Intl.NumberFormat("en", {
    minimumIntegerDigits: Math.max(zeros.replaceAll(",", "").length, 1),
    minimumFractionDigits: pattern === undefined ? precision : needed.length,
    maximumFractionDigits: pattern === undefined ? (precision ?? most) : most,
    useGrouping: grouped,
    roundingMode: ROUNDING_MODES[rounding],
    signDisplay: "negative",
  });
}

export function numberWriter(field: Field, locale: string | undefined): (value: unknown) => string {
  const { decimal, grouping } = separatorsOf(field, locale);
  const { impliedDecimalSeparator: isImplied, precision } = field;
  if (isImplied && (precision === undefined || isWhole(field) || field.pattern !== undefined))
    throw new Error("implied decimals need a precision, the type BigDecimal or Double, and no pattern");
  const format = formatOf(field, grouping !== undefined && !isImplied);
  const plainForm = plainFormOf(field, { decimal, grouping });
  return (value) => {
    const given = toText(value);
    if (plainForm?.test(given)) return given;
    const text = given.trim().replace(/^\+/, "");
    if (!ANY_NUMBER.test(text)) throw new Error("is no number");
    const digits = /e/i.test(text) ? plainDigits(Number(text)) : text;
    if (isWhole(field) && /\.\d*[1-9]/.test(digits)) throw new Error("is no whole number");
    const written = format?.format(digits as `${number}`) ?? (isWhole(field) ? digits.replace(/\.\d*$/, "") : digits);
    const kept = /\.(\d*)/.exec(written)?.[1]?.length ?? 0;
    if (field.rounding === "UNNECESSARY" && /[1-9]/.test(digits.split(".")[1]?.slice(kept) ?? ""))
      throw new Error(`has more than ${kept} decimals`);
    return isImplied
      ? shifted(written, precision!)
      : written.replaceAll(/[.,]/g, (mark) => (mark === "." ? decimal : grouping!));
  };
}
