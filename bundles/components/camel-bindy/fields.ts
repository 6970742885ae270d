// One field's text as a value, and back.
import { messageOf } from "caravanserai/internal";
import {
  converterFor,
  dateFormatter,
  dateReader,
  fieldText,
  instantFinder,
  isNothing,
  toText,
  unsuitable,
} from "caravanserai/values";
import { invalidLayout, type Field } from "./layout.ts";
import { isNumberField, numberReader, numberWriter } from "./numbers.ts";

/** SimpleDateFormat puts a year of two digits at most so many years back; java.time puts it in this century. */
const YEARS_BACK = 80;
const CENTURY = 2000;
const ISO_PATTERNS = { LocalDate: "yyyy-MM-dd", LocalDateTime: "yyyy-MM-dd'T'HH:mm:ss", LocalTime: "HH:mm:ss" };
const ISO_LOCAL = /^(\d{4}-\d\d-\d\d)?[T ]?(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?$/;

export interface FieldSettings {
  /** A language tag. */
  readonly locale: string | undefined;
  readonly emptyText: "" | null;
}

/** What either throws completes "which …". */
interface Conversion {
  read(text: string): unknown;
  write(value: unknown): string;
}

export interface Binding extends Conversion {
  readonly field: Field;
}

/** What is wrong with one record, in the middle of a sentence. Reading goes on at the next. */
export class BadRecord extends Error {}

function booleans(pattern = "true/false"): Conversion {
  const [yes, no, more] = pattern.split("/");
  if (!yes || !no || more !== undefined) throw new Error("a Boolean's pattern is its two words, as Y/N");
  const meanings = new Map([
    ["true", true],
    ["false", false],
    [yes.toLowerCase(), true],
    [no.toLowerCase(), false],
  ]);
  function read(text: string): boolean {
    const meaning = meanings.get(text.toLowerCase());
    if (meaning === undefined) throw new Error(`is neither ${yes} nor ${no}`);
    return meaning;
  }
  return { read, write: (value) => (read(toText(value)) ? yes : no) };
}

function instants({ pattern, timezone }: Field): Conversion {
  if (pattern === undefined) throw new Error("a Date needs a pattern, such as yyyy-MM-dd");
  const parse = dateReader(pattern, new Date().getFullYear() - YEARS_BACK);
  const format = dateFormatter(pattern, timezone);
  const instantOf = instantFinder(timezone);
  const toDate = converterFor("Date")!;
  return {
    read(text) {
      const time = parse(text);
      const instant = time && instantOf(time);
      if (!instant) throw new Error(time ? "the clocks skip in that zone" : `is no date of the form ${pattern}`);
      return instant;
    },
    write(value) {
      // A database gives dates as text with no zone, which means the field's.
      const wall = typeof value === "string" ? wallOf(value) : undefined;
      const instant = wall === undefined ? toDate(value) : instantOf({ wall, offset: undefined });
      if (!instant) throw new Error("the clocks skip in that zone");
      return format(instant as Date);
    },
  };
}

function wallOf(text: string): number | undefined {
  const [whole, day = "1970-01-01", time = "00:00"] = ISO_LOCAL.exec(text.trim()) ?? [];
  const wall = whole ? Date.parse(`${day}T${time}Z`) : NaN;
  return Number.isNaN(wall) || !new Date(wall).toISOString().startsWith(day) ? undefined : wall;
}

/** A date or time with no zone is text in ISO 8601, as databases give and take it. */
function localTimes(field: Field, type: keyof typeof ISO_PATTERNS): Conversion {
  const { pattern = ISO_PATTERNS[type], timezone } = field;
  const parse = dateReader(pattern, CENTURY);
  const javaPattern = pattern.replaceAll(/'[^']*'|u/g, (token) => (token === "u" ? "y" : token));
  const formatWall = dateFormatter(javaPattern, "UTC");
  const formatInstant = dateFormatter(javaPattern, timezone);
  return {
    read(text) {
      const time = parse(text);
      if (!time) throw new Error(`is no ${type === "LocalTime" ? "time" : "date"} of the form ${pattern}`);
      const iso = new Date(time.wall).toISOString().slice(0, -1).replace(".000", "");
      if (type === "LocalDateTime") return iso;
      return type === "LocalDate" ? iso.slice(0, 10) : iso.slice(11);
    },
    write(value) {
      if (value instanceof Date) return formatInstant(value);
      const wall = wallOf(toText(value));
      if (wall === undefined) throw new Error(`is not of the form ${ISO_PATTERNS[type].replaceAll("'", "")}`);
      return formatWall(new Date(wall));
    },
  };
}

function conversionOf(field: Field, locale: string | undefined): Conversion {
  const { type } = field;
  if (isNumberField(field)) return { read: numberReader(field, locale), write: numberWriter(field, locale) };
  if (type === "Boolean") return booleans(field.pattern);
  if (type === "String") {
    if (field.pattern !== undefined || field.precision !== undefined) throw new Error('it has a format, and no "type"');
    return { read: (text) => text, write: (value) => (field.trim ? fieldText(value).trim() : fieldText(value)) };
  }
  if (/MMM|E|a/.test(field.pattern?.replaceAll(/'[^']*'/g, "") ?? "") && !(locale ?? "en").startsWith("en"))
    throw new Error("names of months and days are English only");
  return type === "Date" ? instants(field) : localTimes(field, type as keyof typeof ISO_PATTERNS);
}

const shown = (text: string): string => JSON.stringify(text.slice(0, 80));

export function bind(field: Field, { locale, emptyText }: FieldSettings): Binding {
  const { name, type, required, defaultValue } = field;
  let conversion: Conversion;
  try {
    conversion = conversionOf(field, locale);
    if (defaultValue) conversion.read(defaultValue);
  } catch (error) {
    throw invalidLayout(`The field ${name} cannot be used: ${messageOf(error).replace(/^is /, "its default is ")}.`);
  }
  return {
    field,
    read(written) {
      const bare = type === "String" ? written : written.trim();
      if (required && bare.trim() === "") throw new BadRecord(`the field ${name} is required, and is empty`);
      const text = bare || (defaultValue ?? "");
      if (text === "") return type === "String" ? emptyText : null;
      try {
        return conversion.read(text);
      } catch (error) {
        throw new BadRecord(`the field ${name} holds ${shown(text)}, which ${messageOf(error)}`);
      }
    },
    write(value) {
      if (isNothing(value) || value === "") return defaultValue ?? "";
      try {
        return conversion.write(value);
      } catch (error) {
        const cause = messageOf(error);
        const reason = /^[a-z]/.test(cause) ? cause : `is no ${type}`;
        throw unsuitable(
          `The field ${name} holds ${shown(toText(value))}, which ${reason}.`,
          "Mend the value, or its layout.",
        );
      }
    },
  };
}
