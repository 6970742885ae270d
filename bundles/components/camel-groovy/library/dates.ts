// Date and SimpleDateFormat, on the product's formatter and reader of Java's patterns.
import { escapeRegExp, memoize } from "caravanserai/internal";
import { dateFormatter, dateReader, instantFinder, javaError } from "caravanserai/values";
import { JavaObject, Named, uncatchable } from "../runtime/kinds.ts";
import { long } from "../runtime/numbers.ts";
import { textOf } from "../runtime/values.ts";
import { methods, TEXTS, type ParameterType } from "./signatures.ts";

export const DAY_MS = 86_400_000;

const formatters = memoize((key) => {
  const [zone, ...pattern] = key.split("\n");
  return dateFormatter(pattern.join("\n"), zone || undefined);
});
const finders = memoize((zone) => instantFinder(zone || undefined));
/** As in Java, a year of two digits is one of the last 80 or the next 20. */
const readers = memoize((pattern) => dateReader(pattern, new Date().getFullYear() - 80));

/** Matches as much of a text as Java would take for a date, whether or not there is such a day. */
const lenientShapes = memoize((pattern) => {
  const source = pattern.replaceAll(/'([^']*)'|(M{3,}|E+|a+)|([XZ]+)|((?:(?!MMM)[yMdHhmsSu])+)|[^]/g, (...parts) => {
    const [written, quoted, word, offset, digits] = parts as (string | undefined)[];
    if (word) return "[a-zA-Z]+";
    if (offset) return String.raw`(?:Z|[+-]\d\d(?::?\d\d)?)`;
    return digits ? String.raw` *\d+` : escapeRegExp(quoted ?? written!);
  });
  return new RegExp(`^${source}`);
});

/** Without a zone it is the machine's. */
export const formatDate = (date: Date, pattern: string, zone = ""): string => formatters(`${zone}\n${pattern}`)(date);

/** Undefined for a time that the zone's clocks skip. */
export const instantOf = (wall: number, zone = "", offset?: number): Date | undefined =>
  finders(zone)({ wall, offset });

export function checkedZone(zone: string): string {
  // Intl gives some of the old three-letter names other rules than Java does.
  if (/^(?!UTC|GMT|CET|EET|WET)[A-Z]{3}$/.test(zone))
    throw javaError("DateTimeException", `the zone "${zone}" is ambiguous; write one such as America/New_York`);
  formatDate(new Date(0), "Z", zone);
  return zone;
}

function checkedPattern(pattern: unknown): string {
  formatDate(new Date(0), textOf(pattern));
  return textOf(pattern);
}

class SimpleDateFormat extends JavaObject {
  readonly kind = "SimpleDateFormat";
  readonly pattern: string;
  zone: string | undefined;
  isLenient = true;

  constructor(pattern: string, zone?: Named) {
    super();
    this.pattern = pattern;
    this.zone = zone?.name;
  }

  parse(text: string): Date {
    // Java ignores what follows the date.
    const start = lenientShapes(this.pattern).exec(text)?.[0];
    const read = readers(this.pattern);
    const time = read(text) ?? (start === undefined ? undefined : read(start));
    const date = time && instantOf(time.wall, this.zone, time.offset);
    if (date) return date;
    const error = javaError("ParseException", `Unparseable date: "${text.slice(0, 80)}"`);
    // Unless told otherwise, Java makes some date of 30 February.
    throw this.isLenient && start !== undefined ? uncatchable(error) : error;
  }
}

/** By the calendar, so that the time of day stays when the clocks change. */
function plusDays(date: Date, days: number): Date {
  const later = new Date(date);
  later.setDate(later.getDate() + days);
  return later;
}

const dayOf = (date: Date): number => Date.UTC(date.getFullYear(), date.getMonth(), date.getDate()) / DAY_MS;

const types: Record<string, ParameterType> = {
  pattern: { kinds: TEXTS, convert: checkedPattern },
  zone: { kinds: ["String"], convert: checkedZone },
};

export const DATE_TABLES = [
  methods(
    "static Date",
    {
      "new() Date": () => new Date(),
      "new(Integer|Long) Date": (_, time: unknown) => new Date(Number(time)),
      "parse(pattern, text, TimeZone?) Date": (_, pattern: string, text: string, zone?: Named) =>
        new SimpleDateFormat(pattern, zone).parse(text),
    },
    { types },
  ),
  methods<Date>(
    "Date",
    {
      "getTime()": (date) => long(BigInt(date.getTime())),
      "format(pattern, TimeZone?) String": (date, pattern: string, zone?: Named) =>
        formatDate(date, pattern, zone?.name),
      "getYear() Integer": (date) => date.getFullYear() - 1900,
      "getMonth() Integer": (date) => date.getMonth(),
      "getDate() Integer": (date) => date.getDate(),
      "getDay() Integer": (date) => date.getDay(),
      "getHours() Integer": (date) => date.getHours(),
      "getMinutes() Integer": (date) => date.getMinutes(),
      "getSeconds() Integer": (date) => date.getSeconds(),
      "before(Date) Boolean": (date, other: Date) => date < other,
      "after(Date) Boolean": (date, other: Date) => date > other,
      "plus(int) Date": plusDays,
      "minus(int) Date": (date, days: number) => plusDays(date, -days),
      "minus(Date) Integer": (date, other: Date) => dayOf(date) - dayOf(other),
      "next() Date": (date) => plusDays(date, 1),
      "previous() Date": (date) => plusDays(date, -1),
      "clone() Date": (date) => new Date(date),
      "clearTime() Date"(date) {
        date.setHours(0, 0, 0, 0);
        return date;
      },
    },
    { types },
  ),
  methods(
    "static SimpleDateFormat",
    { "new(pattern, Locale?) SimpleDateFormat": (_, pattern: string) => new SimpleDateFormat(pattern) },
    { types },
  ),
  methods<SimpleDateFormat>("SimpleDateFormat", {
    "format(Date|Integer|Long) String": ({ pattern, zone }, date: unknown) =>
      formatDate(new Date(Number(date)), pattern, zone),
    "parse(text) Date": (format, text: string) => format.parse(text),
    "setTimeZone(TimeZone)"(format, zone: Named) {
      format.zone = zone.name;
    },
    "setLenient(Boolean)"(format, isLenient: boolean) {
      format.isLenient = isLenient;
    },
  }),
  methods(
    "static TimeZone",
    { "getTimeZone(zone) TimeZone": (_, zone: string) => new Named("TimeZone", zone) },
    { types },
  ),
];
