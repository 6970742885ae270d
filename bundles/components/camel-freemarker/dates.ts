// Dates, times and their formats, in English.
import { clock, memoize } from "caravanserai/internal";
import { dateFormatter, dateReader, instantFinder } from "caravanserai/values";
import type { Formats } from "./run.ts";

export type DateKind = "date" | "time" | "datetime";

/** An instant, and which part of it is meant. */
export class Moment {
  readonly date: Date;
  readonly kind: DateKind;

  constructor(date: Date, kind: DateKind) {
    this.date = date;
    this.kind = kind;
  }
}

const STYLES: Readonly<Record<string, readonly [date: string, time: string, joint: string]>> = {
  short: ["M/d/yy", "h:mm a", ", "],
  medium: ["MMM d, yyyy", "h:mm:ss a", ", "],
  long: ["MMMM d, yyyy", "h:mm:ss a z", " 'at' "],
  full: ["EEEE, MMMM d, yyyy", "h:mm:ss a zzzz", " 'at' "],
};
const STYLE = /^(short|medium|long|full)(?:_(short|medium|long|full))?$/;
const ISO = /^(iso|xs)((?:[_ ](?:h|m|s|ms|nz|fz|u|fu))*)$/;
const ISO_TEXT = /^(?:(\d{4})-?(\d\d)-?(\d\d))?T?(?:(\d\d):?(\d\d)?:?(\d\d)?(?:[.,](\d+))?)?(Z|[+-]\d\d(?::?\d\d)?)?$/;
const ISO_TIMES = new Map(Object.entries({ h: "HH", m: "HH:mm", s: "HH:mm:ss", ms: "HH:mm:ss.SSS" }));

const unpacked = (key: string): [pattern: string, zone: string | undefined] => {
  const cut = key.indexOf("\n");
  return [key.slice(cut + 1), key.slice(0, cut) || undefined];
};
const formatterOf = memoize((key) => dateFormatter(...unpacked(key)));
const finderOf = memoize((zone) => instantFinder(zone || undefined));
/** As in Java, a year of two digits lies at most 80 years back. */
const readerOf = memoize((pattern) => dateReader(pattern, new Date(clock.now()).getFullYear() - 80));

function patternOf(format: string, kind: DateKind): string {
  const [, dateStyle, timeStyle = dateStyle] = STYLE.exec(format) ?? [];
  if (dateStyle === undefined) return format;
  const [date, time, joint] = STYLES[dateStyle]!;
  return { date, time, datetime: date + joint + STYLES[timeStyle!]![1] }[kind];
}

function isoText({ date, kind }: Moment, standard: string, flags: readonly string[], zone: string | undefined): string {
  const write = (pattern: string): string =>
    formatterOf(`${flags.includes("u") || flags.includes("fu") ? "UTC" : (zone ?? "")}\n${pattern}`)(date);
  const showsZone = !flags.includes("nz") && (kind !== "date" || standard === "xs");
  const offset = showsZone ? write("XXX") : "";
  if (kind === "date") return write("yyyy-MM-dd") + offset;
  const stated = flags.find((flag) => ISO_TIMES.has(flag));
  const time = stated ? write(ISO_TIMES.get(stated)!) : write("HH:mm:ss.SSS").replace(/\.?0{0,3}$/, "");
  return `${kind === "time" ? "" : write("yyyy-MM-dd'T'")}${time}${offset}`;
}

export function formatMoment(moment: Moment, formats: Formats, format = formats[moment.kind]): string {
  const [, standard, flags] = ISO.exec(format) ?? [];
  if (standard !== undefined) return isoText(moment, standard, flags!.split(/[_ ]/), formats.timeZone);
  return formatterOf(`${formats.timeZone ?? ""}\n${patternOf(format, moment.kind)}`)(moment.date);
}

/** Throws for a format that no date can be read by. */
export function checkReadable(format: string, kind: DateKind): void {
  if (!ISO.test(format)) readerOf(patternOf(format, kind));
}

/** Brings any ISO 8601 text into one spelling. */
function fullIso(text: string, kind: DateKind): [text: string, pattern: string] {
  const [whole, year, month = "01", day = "01", hour, minute = "00", second = "00", fraction = "", offset = ""] =
    ISO_TEXT.exec(text) ?? [];
  const fits = whole && (year === undefined) === (kind === "time") && (hour === undefined) === (kind === "date");
  const time = `${hour ?? "00"}:${minute}:${second}.${fraction.padEnd(3, "0").slice(0, 3)}`;
  return [fits ? `${year ?? "1970"}-${month}-${day} ${time}${offset}` : "", `yyyy-MM-dd HH:mm:ss.SSS${offset && "X"}`];
}

export function readMoment(text: string, kind: DateKind, formats: Formats, format = formats[kind]): Moment {
  const [spelt, pattern] = ISO.test(format) ? fullIso(text, kind) : [text, patternOf(format, kind)];
  const time = readerOf(pattern)(spelt);
  const date = time && finderOf(formats.timeZone ?? "")(time);
  if (!date) throw new Error(`the text is no ${kind} in the format "${format}"`);
  return new Moment(date, kind);
}
