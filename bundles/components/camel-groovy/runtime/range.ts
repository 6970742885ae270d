import { javaError } from "caravanserai/values";
import { describe, JavaObject, kindOf, notReproduced } from "./kinds.ts";
import { checkLength } from "./limits.ts";
import { calculate, isNumber } from "./numbers.ts";
import { areEqual, compare, textOf } from "./values.ts";

const isLetter = (value: unknown): boolean => typeof value === "string" && value.length === 1;

/** From one number or letter to another, as it was written, which may be downwards. */
export class Range extends JavaObject {
  readonly kind = "Range";
  readonly from: unknown;
  readonly to: unknown;
  readonly isExclusive: boolean;

  constructor(from: unknown, to: unknown, isExclusive: boolean) {
    super();
    if (!(isNumber(from) && isNumber(to)) && !(isLetter(from) && isLetter(to)))
      throw notReproduced(`A range is of numbers or letters, not from ${describe(from)} to ${describe(to)}.`);
    this.from = from;
    this.to = to;
    this.isExclusive = isExclusive;
  }

  get direction(): number {
    return compare(this.from, this.to) > 0 ? -1 : 1;
  }

  /** Whether a value lies between its ends, even if it is none of its items. */
  spans(value: unknown): boolean {
    const { direction } = this;
    const beyond = compare(value, this.to) * direction;
    return compare(value, this.from) * direction >= 0 && (this.isExclusive ? beyond < 0 : beyond <= 0);
  }

  contains(value: unknown): boolean {
    if (kindOf(this.from) === "Integer" && kindOf(this.to) === "Integer")
      return /^(?:Integer|BigInteger)$/.test(kindOf(value)) && this.spans(value);
    return this.items().some((item) => areEqual(item, value));
  }

  override items(): unknown[] {
    const { from, direction } = this;
    checkLength(Math.abs(Number(this.to) - Number(from)));
    const next = (item: unknown): unknown => {
      if (typeof item === "string") return String.fromCharCode(item.charCodeAt(0) + direction);
      return Number.isInteger(item) ? (item as number) + direction : calculate("plus", item, direction);
    };
    const items: unknown[] = [];
    for (let item = from; this.spans(item); item = next(item)) items.push(item);
    return items;
  }

  /** The places that it picks from a list or string of this length. A negative end counts from the back. */
  slice(length: number): { readonly start: number; readonly end: number; readonly isReversed: boolean } {
    const place = (value: unknown): number => (Number(value) < 0 ? Number(value) + length : Number(value));
    const from = place(this.from);
    const to = place(this.to);
    const last = Number(!this.isExclusive);
    const isReversed = from > to;
    const [start, end] = isReversed ? [to + 1 - last, from + 1] : [from, to + last];
    if (start < 0 || end > length)
      throw javaError("IndexOutOfBoundsException", `${this.toString()} is not within a length of ${length}.`);
    return { start, end, isReversed };
  }

  override isTrue(): boolean {
    return this.spans(this.from);
  }

  override outward(): unknown {
    return this.items();
  }

  override toString(): string {
    return `${textOf(this.from)}..${this.isExclusive ? "<" : ""}${textOf(this.to)}`;
  }
}
