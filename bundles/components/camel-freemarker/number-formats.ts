// Numbers as text: FreeMarker's named formats, and the patterns of Java's DecimalFormat.
import { memoize } from "caravanserai/internal";
import { ExactNumber } from "caravanserai/json";
import { calculate, digitsOf, isRoundingMode, rounded, type Numeric } from "./numbers.ts";

type Format = (value: Numeric) => string;

const NAMED = new Map(Object.entries({ number: "#,##0.###", currency: "¤#,##0.00", percent: "#,##0%" }));
const MULTIPLIERS: Partial<Record<string, number>> = { "%": 100, "‰": 1000 };
const AFFIX = String.raw`((?:'[^']*'|[^#0,.;'])*)`;
const PATTERN = new RegExp(
  String.raw`^${AFFIX}([#,]*[0,]*)(\.0*#*)?${AFFIX}(?:;(?:${AFFIX}[#0,.]+${AFFIX})?)?(?:(?<=;|;.*);(.*))?$`,
);
const OPTION = /(\w+)\s*=\s*(?:'([^']*)'|"([^"]*)"|([\w-]+))/g;
const OPTIONS = ["decimalSeparator", "groupingSeparator", "roundingMode", "multiplier", "currencySymbol", "minusSign"];

function optionsOf(written: string): Partial<Record<string, string>> {
  const options: Record<string, string> = {};
  for (const [, name, single, double, bare] of written.matchAll(OPTION)) {
    if (!OPTIONS.includes(name!)) throw new Error(`a number's format cannot set ${name}, only ${OPTIONS.join(", ")}`);
    options[name!] = (single ?? double ?? bare)!;
  }
  return options;
}

function grouped(digits: string, size: number, separator: string): string {
  let text = "";
  let end = digits.length;
  for (; end > size; end -= size) text = separator + digits.slice(end - size, end) + text;
  return digits.slice(0, end) + text;
}

function patternFormat(pattern: string): Format {
  const [, prefix, whole, fraction = "", suffix = "", minusPrefix, minusSuffix = "", extended = ""] =
    PATTERN.exec(pattern) ?? [];
  if (prefix === undefined || whole === undefined || whole + fraction === "" || whole.endsWith(","))
    throw new Error(`"${pattern}" is no format of numbers that can be used; write one such as "#,##0.00"`);
  const options = optionsOf(extended);
  const { decimalSeparator = ".", groupingSeparator = ",", currencySymbol = "$", minusSign = "-" } = options;
  const mode = (options.roundingMode ?? "halfEven").replace(/[A-Z]/, "_$&").toUpperCase();
  if (!isRoundingMode(mode)) throw new Error(`"${options.roundingMode}" is no rounding mode`);
  const affix = (written: string): string =>
    written.replaceAll(/'([^']*)'|¤¤?/g, (sign, quoted?: string) => {
      if (quoted !== undefined) return quoted || "'";
      return sign === "¤" ? currencySymbol : "USD";
    });
  const positive = [affix(prefix), affix(suffix)] as const;
  const negative =
    minusPrefix === undefined ? [minusSign + positive[0], positive[1]] : [affix(minusPrefix), affix(minusSuffix)];
  const signs = (prefix + suffix).replaceAll(/'[^']*'/g, "");
  const multiplier = Number(options.multiplier ?? MULTIPLIERS[/[%‰]/.exec(signs)?.[0] ?? ""] ?? 1);
  const groupSize = whole.includes(",") ? whole.length - whole.lastIndexOf(",") - 1 : Infinity;
  const leastDecimals = fraction.replaceAll(/[^0]/g, "").length;
  const mostDecimals = Math.max(fraction.length - 1, 0);
  // Java reads "#.##" as "0.##", and ".##" as ".0#".
  const lacksZeros = !whole.includes("0") && leastDecimals === 0 && fraction !== "";
  const leastDigits = lacksZeros && whole !== "" ? 1 : whole.replaceAll(/[^0]/g, "").length;
  const shownDecimals = lacksZeros && whole === "" ? 1 : leastDecimals;

  function roundedDigits(value: Numeric): string {
    const digits = digitsOf(value);
    const point = digits.indexOf(".");
    if (point < 0 || digits.length - point - 1 <= mostDecimals) return digits;
    if (typeof value !== "number") return digitsOf(new ExactNumber(rounded(value, mostDecimals, mode as "UP")));
    // A Double that reads as a half, such as 2.675, lies a little to one side of it.
    const isHalf = digits.length - point - 2 === mostDecimals && digits.endsWith("5");
    if (mode === "HALF_EVEN" && !isHalf) return digitsOf(new ExactNumber(value.toFixed(mostDecimals)));
    return roundedDigits(new ExactNumber(isHalf ? value.toPrecision(21) : digits));
  }

  return (given) => {
    if (typeof given === "number" && !Number.isFinite(given)) return String(given).replace("Infinity", "∞");
    let value = given;
    if (multiplier !== 1) value = typeof given === "number" ? given * multiplier : calculate("*", given, multiplier);
    const digits = roundedDigits(value);
    const isNegative = digits.startsWith("-") || (digits === "0" && Number(value) < 0);
    const cut = digits.includes(".") ? digits.indexOf(".") : digits.length;
    const integer = digits.slice(digits.startsWith("-") ? 1 : 0, cut);
    const decimals = digits.slice(cut + 1);
    const after = decimals.padEnd(shownDecimals, "0");
    const before = integer === "0" && after !== "" && leastDigits === 0 ? "" : integer.padStart(leastDigits, "0");
    const point = after !== "" || fraction === "." ? decimalSeparator : "";
    const affixes = isNegative ? negative : positive;
    return affixes[0] + grouped(before, groupSize, groupingSeparator) + point + after + affixes[1];
  };
}

export const numberFormat = memoize((name): Format => {
  if (name === "computer" || name === "c") return digitsOf;
  const format = patternFormat(NAMED.get(name) ?? name);
  if (name !== "number") return format;
  return (value) => (Number.isInteger(value) && Math.abs(value as number) < 1000 ? String(value) : format(value));
});
