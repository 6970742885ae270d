// A date in a workbook is a count of days that a cell's format shows as a date.
import { plainDigits } from "caravanserai/json";

export const DAY_MS = 86_400_000;
/** Day 0 for every date from March 1900 on. */
export const EPOCH_1900 = Date.UTC(1899, 11, 30);
const EPOCH_1904 = Date.UTC(1904, 0, 1);
/** Excel counts 29 February 1900, which never was. */
export const FIRST_TRUE_DAY = 61;
const LAST_DAY = Date.UTC(10_000, 0, 1);
/** What a spreadsheet keeps of a number; further digits are the noise of binary fractions. */
export const SIGNIFICANT_DIGITS = 15;

export type NumberForm =
  | { readonly kind: "plain" | "date" | "dateTime" | "time" | "duration" }
  | { readonly kind: "padded"; readonly width: number };

const within = (id: number, ...ranges: [number, number][]): boolean =>
  ranges.some(([first, last]) => id >= first && id <= last);

/** The formats that have a number and no code (ECMA-376, part 1, 18.8.30), those of Asian locales too. */
function builtInForm(id: number): NumberForm {
  if (id === 22) return { kind: "dateTime" };
  if (id === 46) return { kind: "duration" };
  if (within(id, [18, 21], [32, 33], [45, 47], [75, 76], [78, 80])) return { kind: "time" };
  return { kind: within(id, [14, 17], [27, 36], [50, 58], [71, 81]) ? "date" : "plain" };
}

export function numberForm(id: number, code: string | undefined): NumberForm {
  if (code === undefined) return builtInForm(id);
  if (/^00+$/.test(code)) return { kind: "padded", width: code.length };
  const bare = code.replaceAll(/"[^"]*"|[\\_*]./g, "");
  if (/\[(?:h+|m+|s+)\]/i.test(bare)) return { kind: "duration" };
  const letters = bare.replaceAll(/\[[^\]]*\]|general|am\/pm/gi, "");
  const hasTime = /[hs]/i.test(letters);
  const hasDate = /[yd]/i.test(letters) || (!hasTime && /m/i.test(letters));
  if (hasDate) return { kind: hasTime ? "dateTime" : "date" };
  return { kind: hasTime ? "time" : "plain" };
}

function plainText(written: string, value: number): string {
  return /^-?\d+$/.test(written) ? written : plainDigits(Number(value.toPrecision(SIGNIFICANT_DIGITS)));
}

function clockText(milliseconds: number): string {
  const size = Math.abs(milliseconds);
  const hours = String(Math.floor(size / 3_600_000)).padStart(2, "0");
  const rest = new Date(size).toISOString().slice(13, -1).replace(".000", "");
  return (milliseconds < 0 ? "-" : "") + hours + rest;
}

/** ISO 8601 with no zone, since a workbook has none. A time of day is never dropped, even if the format hides it. */
function dateText(milliseconds: number, showsTime: boolean, from1904: boolean): string | undefined {
  const isEarly = !from1904 && milliseconds < (FIRST_TRUE_DAY - 1) * DAY_MS;
  const time = (from1904 ? EPOCH_1904 : EPOCH_1900) + milliseconds + (isEarly && milliseconds >= DAY_MS ? DAY_MS : 0);
  if (time >= LAST_DAY || new Date(time).getUTCFullYear() < 1) return undefined;
  const text = new Date(time).toISOString().slice(0, -1).replace(".000", "");
  return showsTime || milliseconds % DAY_MS !== 0 ? text : text.slice(0, 10);
}

/** The text of a cell's number, or undefined if it has none in that form. */
export function numberText(written: string, form: NumberForm, from1904: boolean): string | undefined {
  const value = Number(written);
  if (!Number.isFinite(value)) return undefined;
  if (form.kind === "plain") return plainText(written, value);
  if (form.kind === "padded") {
    const text = plainText(written, value);
    return /^\d+$/.test(text) ? text.padStart(form.width, "0") : text;
  }
  const milliseconds = Math.round(value * DAY_MS);
  if (Math.abs(milliseconds) > LAST_DAY - EPOCH_1900) return undefined;
  if (form.kind === "duration" || (form.kind === "time" && value < 1)) return clockText(milliseconds);
  return dateText(milliseconds, form.kind !== "date", from1904);
}
