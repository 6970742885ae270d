// String.format and DecimalFormat, as they print in English.
import { memoize } from "caravanserai/internal";
import { double, javaError } from "caravanserai/values";
import { describe, JavaObject, kindOf, notReproduced } from "../runtime/kinds.ts";
import { bigOf, exactValue, HALF_UP, isFloating, isWhole, ROUNDING_MODES, wholeOf } from "../runtime/numbers.ts";
import { textOf } from "../runtime/values.ts";
import { methods, TEXTS, variadic, type ParameterType } from "./signatures.ts";

interface Specifier {
  readonly position: number;
  readonly flags: string;
  readonly width: number;
  readonly precision: number | undefined;
  readonly letter: string;
}

export type Format = (values: readonly unknown[]) => string;

const SPECIFIER = /^%(?:(\d+)\$)?([-+ 0,]*)(\d{1,4})?(?:\.(\d{1,3}))?([sSdfxXb])$/;
const DECIMAL_PATTERN = /^([^#0,.;%‰¤'E]*)([#,]*[0,]*)(?:\.(?=[0#])(0*)(#*))?([^#0,.;%‰¤'E]*)$/;

function grouped(digits: string, size = 3): string {
  return digits.replace(/^\d+/, (whole) => whole.replaceAll(new RegExp(`\\B(?=(?:\\d{${size}})+$)`, "g"), ","));
}

function unsignedDigits({ letter, precision = 6 }: Specifier, value: unknown): string {
  const isFraction = isFloating(value) || kindOf(value) === "BigDecimal";
  if (letter === "f" ? !isFraction : !isWhole(value))
    throw javaError("IllegalArgumentException", `%${letter} cannot print a ${describe(value)}.`);
  // Java widens a Float first.
  const wide = isFloating(value) ? double(Number(value)) : value;
  if (letter === "f") return bigOf(wide).abs().setScale(precision, HALF_UP).toPlainString();
  if (letter === "d") return bigOf(value).abs().toString();
  const whole = wholeOf(value);
  const bits = { Byte: 8, Integer: 32 }[kindOf(value)] ?? 64;
  return (whole < 0n ? BigInt.asUintN(bits, whole) : whole).toString(16);
}

function field(specifier: Specifier, value: unknown): string {
  const { flags, width, precision, letter } = specifier;
  if (letter === "b") return String(value !== null && value !== false);
  const hasNoDigits = value === null || (isFloating(value) && !Number.isFinite(Number(value)));
  if (/s/i.test(letter) || hasNoDigits) return textOf(value, "java").slice(0, precision);
  const plain = unsignedDigits(specifier, value);
  const digits = flags.includes(",") ? grouped(plain) : plain;
  const sign = Number(value) < 0 && !/x/i.test(letter) ? "-" : (/[+ ]/.exec(flags)?.[0] ?? "");
  return sign + (flags.includes("0") ? digits.padStart(width - sign.length, "0") : digits);
}

function print(specifier: Specifier, values: readonly unknown[]): string {
  const { position, flags, width, letter } = specifier;
  if (position >= values.length) throw javaError("IllegalArgumentException", "The format has too few arguments.");
  const text = field(specifier, values[position]);
  const padded = flags.includes("-") ? text.padEnd(width) : text.padStart(width);
  return /[SX]/.test(letter) ? padded.toUpperCase() : padded;
}

const formatOf = memoize((pattern): Format => {
  let next = 0;
  const parts = pattern.split(/(%[^a-zA-Z%]*[a-zA-Z%]?)/).map((part): string | Specifier => {
    if (!part.startsWith("%")) return part;
    if (part === "%%" || part === "%n") return part === "%n" ? "\n" : "%";
    const [, index, flags = "", width = 0, precision, letter] = SPECIFIER.exec(part) ?? [];
    if (letter === undefined) throw notReproduced(`"${part}" is not among %s, %d, %f, %x, %b and %n`);
    const position = index === undefined ? next++ : Number(index) - 1;
    return { position, flags, width: Number(width), precision: precision ? Number(precision) : undefined, letter };
  });
  return (values) => parts.map((part) => (typeof part === "string" ? part : print(part, values))).join("");
});

class DecimalFormat extends JavaObject {
  readonly kind = "DecimalFormat";
  rounding = ROUNDING_MODES.indexOf("HALF_EVEN");
  readonly #parts: readonly (string | undefined)[];

  constructor(pattern: string) {
    super();
    this.#parts = DECIMAL_PATTERN.exec(pattern) ?? [];
    if (!this.#parts[2] && !this.#parts[3] && !this.#parts[4])
      throw notReproduced(`"${pattern}" has more than #, 0, a comma, a point and text around them`);
  }

  format(value: unknown): string {
    const [, before, whole = "", least = "", optional = "", after] = this.#parts;
    // A double is rounded by its binary value, by which 0.15 is a little less than a half.
    const rounded = exactValue(value).setScale(least.length + optional.length, this.rounding);
    const [units = "", fraction = ""] = rounded.abs().toPlainString().split(".");
    const hasNoZero = !whole.includes("0") && least === "" && optional !== "" && whole !== "";
    const leastUnits = hasNoZero ? 1 : whole.replaceAll(/[#,]/g, "").length;
    const leastDecimals = whole === "" && least === "" ? 1 : least.length;
    const front = units.replace(/^0$/, "").padStart(leastUnits, "0");
    const back = fraction.replace(/0+$/, "").padEnd(leastDecimals, "0");
    const size = whole.includes(",") ? whole.length - whole.lastIndexOf(",") - 1 : 0;
    const digits = (size > 0 ? grouped(front, size) : front) + (back && `.${back}`);
    return `${Number(value) < 0 ? "-" : ""}${before}${digits || "0"}${after}`;
  }
}

const FORMAT: ParameterType = { kinds: TEXTS, convert: (pattern) => formatOf(textOf(pattern)) };
const DECIMAL_FORMAT: ParameterType = { kinds: TEXTS, convert: (pattern) => new DecimalFormat(textOf(pattern)) };

export const FORMAT_TABLES = [
  methods(
    "static String",
    {
      "format(format, any...) String": (_, format: Format, ...values: unknown[]) => format(variadic(values)),
      "format(Locale, format, any...) String": (_, _locale, format: Format, ...values: unknown[]) =>
        format(variadic(values)),
    },
    { types: { format: FORMAT } },
  ),
  methods<string>("String", {
    "formatted(any...) String": (text, ...values: unknown[]) => formatOf(textOf(text))(variadic(values)),
  }),
  methods(
    "Script",
    {
      "sprintf(format, any...) String": (_, format: Format, ...values: unknown[]) =>
        format(values.length === 1 && Array.isArray(values[0]) ? values[0] : values),
    },
    { types: { format: FORMAT } },
  ),
  methods(
    "static DecimalFormat",
    { "new(decimalPattern) DecimalFormat": (_, format: DecimalFormat) => format },
    { types: { decimalPattern: DECIMAL_FORMAT } },
  ),
  methods<DecimalFormat>("DecimalFormat", {
    "format(Number) String": (format, value: unknown) => format.format(value),
    "setRoundingMode(RoundingMode)"(format, mode: unknown) {
      format.rounding = ROUNDING_MODES.indexOf(String(mode));
    },
  }),
];
