// Arithmetic as Java's BigDecimal does it, so that amounts keep their digits.
import { ExactNumber } from "caravanserai/json";

/** `units` divided by ten to the power of `scale`. */
export interface Decimal {
  readonly units: bigint;
  readonly scale: number;
}

const DIGITS = /^([+-]?\d+)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;

const tenTo = (power: number): bigint => 10n ** BigInt(power);
const magnitude = (value: bigint): bigint => (value < 0n ? -value : value);

/** Undefined for what has no digits, such as NaN. */
export function decimalOf(text: string): Decimal | undefined {
  const [, whole, fraction = "", exponent = "0"] = DIGITS.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const scale = fraction.length - Number(exponent);
  return { units: BigInt(whole + fraction) * tenTo(Math.max(-scale, 0)), scale: Math.max(scale, 0) };
}

/** Both in units of the finer one. */
export function aligned(a: Decimal, b: Decimal): [a: bigint, b: bigint, scale: number] {
  const scale = Math.max(a.scale, b.scale);
  return [a.units * tenTo(scale - a.scale), b.units * tenTo(scale - b.scale), scale];
}

function exact(units: bigint, scale: number): ExactNumber {
  const digits = String(magnitude(units)).padStart(scale + 1, "0");
  const pointed = scale === 0 ? digits : `${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
  return new ExactNumber(units < 0n ? `-${pointed}` : pointed);
}

/** Velocity keeps the decimals of the dividend, and rounds a half towards zero. */
function quotient(a: Decimal, b: Decimal): ExactNumber {
  const dividend = magnitude(a.units) * tenTo(b.scale);
  const divisor = magnitude(b.units);
  const units = dividend / divisor + (2n * (dividend % divisor) > divisor ? 1n : 0n);
  return exact(a.units * b.units < 0n ? -units : units, a.scale);
}

export function calculateExactly(operator: string, a: Decimal, b: Decimal): ExactNumber {
  if (operator === "*") return exact(a.units * b.units, a.scale + b.scale);
  if (operator === "/") return quotient(a, b);
  const [left, right, scale] = aligned(a, b);
  if (operator === "%") return exact(left % right, scale);
  return exact(operator === "+" ? left + right : left - right, scale);
}
