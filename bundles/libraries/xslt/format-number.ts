// format-number(), by the rules of Java's DecimalFormat, to which XSLT 1.0 refers.
import { asString } from "caravanserai/xml";

export const DEFAULT_SYMBOLS = {
  "decimal-separator": ".",
  "grouping-separator": ",",
  infinity: "Infinity",
  "minus-sign": "-",
  NaN: "NaN",
  percent: "%",
  "per-mille": "‰",
  "zero-digit": "0",
  digit: "#",
  "pattern-separator": ";",
};
export type Symbols = Readonly<typeof DEFAULT_SYMBOLS>;

/** A pattern for positive or for negative numbers. */
interface Picture {
  prefix: string;
  /** Of `0`, `#`, `,` and `.`, whatever the symbols are. */
  digits: string;
  suffix: string;
  factor: number;
}

/** More digits than any double has after those that matter to a tie. */
const EXACT_DIGITS = 100;

function readPictures(pattern: string, symbols: Symbols): Picture[] {
  const standard = new Map([
    [symbols["zero-digit"], "0"],
    [symbols.digit, "#"],
    [symbols["grouping-separator"], ","],
    [symbols["decimal-separator"], "."],
  ]);
  const pictures: Picture[] = [{ prefix: "", digits: "", suffix: "", factor: 1 }];
  for (const [token, quoted] of pattern.matchAll(/'((?:[^']|'')*)'|[^]/gu)) {
    const picture = pictures.at(-1)!;
    if (token === symbols["pattern-separator"]) {
      pictures.push({ prefix: "", digits: "", suffix: "", factor: 1 });
    } else if (standard.has(token)) {
      picture.digits += standard.get(token);
    } else {
      if (token === symbols.percent) picture.factor = 100;
      if (token === symbols["per-mille"]) picture.factor = 1000;
      const literal = quoted === undefined ? token : quoted.replaceAll("''", "'") || "'";
      picture[picture.digits === "" ? "prefix" : "suffix"] += literal;
    }
  }
  return pictures;
}

/** Rounds the exact value of the double, and a true tie to the even digit. */
function rounded(value: number, places: number): string {
  const shortest = asString(value);
  const point = shortest.indexOf(".");
  const surplus = point < 0 ? 0 : shortest.length - point - 1 - places;
  if (surplus <= 0) return shortest;
  if (surplus > 1 || !shortest.endsWith("5")) return value.toFixed(Math.min(places, EXACT_DIGITS));
  const exact = value.toFixed(EXACT_DIGITS);
  const end = exact.indexOf(".") + 1 + places;
  const kept = exact.slice(0, end);
  const staysEven = /^50*$/.test(exact.slice(end)) && /[02468]\.?$/.test(kept);
  return staysEven ? kept : value.toFixed(Math.min(places, EXACT_DIGITS));
}

/** The rounded digits, with no point and no leading zero. */
function scaled(value: number, places: number): string {
  const product = value * 10 ** places;
  // So small a product is off by far less than this margin, and rounds as the exact one would.
  if (product < 1e9 && Math.abs((product % 1) - 0.5) > 1e-5) return product < 0.5 ? "" : String(Math.round(product));
  const [before = "", after = ""] = rounded(value, places).split(".");
  return (before + after.padEnd(places, "0")).replace(/^0+/, "");
}

export function grouped(digits: string, size: number, separator: string): string {
  if (!(size >= 1) || digits.length <= size) return digits;
  const groups: string[] = [];
  for (let end = digits.length; end > 0; end -= size) groups.unshift(digits.slice(Math.max(end - size, 0), end));
  return groups.join(separator);
}

export function inDigitsOf(text: string, zero: number): string {
  return zero === 0x30 ? text : text.replaceAll(/\d/g, (digit) => String.fromCodePoint(zero + Number(digit)));
}

export function numberFormatter(pattern: string, symbols: Symbols): (value: number) => string {
  const [positive, written, third] = readPictures(pattern, symbols) as [Picture, Picture?, Picture?];
  if (third || !/^[#,]*[0,]*(?:\.0*#*)?$/.test(positive.digits) || positive.suffix.startsWith("E"))
    throw new Error(`"${pattern}" is no pattern for format-number(), as "#,##0.00" is`);
  const hasOwnSign = written?.digits && (written.prefix !== positive.prefix || written.suffix !== positive.suffix);
  const negative = hasOwnSign ? written : { ...positive, prefix: symbols["minus-sign"] + positive.prefix };
  const [whole = "", fraction] = positive.digits.split(".");
  const leastPlaces = fraction?.replaceAll("#", "").length ?? 0;
  const groupSize = whole.includes(",") ? whole.length - whole.lastIndexOf(",") - 1 : 0;
  // Java reads "#.##" as "0.##".
  const impliesZero = !positive.digits.includes("0") && fraction !== undefined && whole !== "";
  const leastDigits = impliesZero ? 1 : whole.replaceAll(/[#,]/g, "").length;
  const zero = symbols["zero-digit"].codePointAt(0)!;

  const mostPlaces = fraction?.length ?? 0;
  const { "decimal-separator": decimalSeparator, "grouping-separator": groupingSeparator } = symbols;

  function digitsOf(value: number): string {
    const digits = scaled(value, mostPlaces).padStart(mostPlaces, "0");
    const pointAt = digits.length - mostPlaces;
    let end = digits.length;
    while (end > pointAt + leastPlaces && digits[end - 1] === "0") end--;
    const places = digits.slice(pointAt, end);
    const integer = digits.slice(0, pointAt).padStart(places === "" ? Math.max(leastDigits, 1) : leastDigits, "0");
    const point = places !== "" || fraction === "" ? decimalSeparator : "";
    return inDigitsOf(grouped(integer, groupSize, groupingSeparator) + point + places, zero);
  }

  return (value) => {
    if (Number.isNaN(value)) return symbols.NaN;
    const { prefix, suffix } = value < 0 || Object.is(value, -0) ? negative : positive;
    const size = Math.abs(value) * positive.factor;
    return prefix + (size === Infinity ? symbols.infinity : digitsOf(size)) + suffix;
  };
}
