// The few things that scripts commonly take from Java's library: an id, a date and a pause.
import { randomUUID } from "node:crypto";
import { memoize, type XmlElement } from "caravanserai/internal";
import { dateFormatter, dateReader, instantFinder, javaError, toText } from "caravanserai/values";
import { unsupported } from "../read/elements.ts";

const CALLS = [
  "java.util.UUID.randomUUID",
  "java.util.Date",
  "java.util.TimeZone.getTimeZone",
  "java.text.SimpleDateFormat",
  "java.lang.System.currentTimeMillis",
  "java.lang.Thread.sleep",
];

export const JAVA_CALL = new RegExp(
  String.raw`(?:Packages\.)?(?:${CALLS.join("|").replaceAll(".", "\\.")})(?=\s*\()`,
  "g",
);

const LACKING_METHOD =
  /\.(applyPattern|toPattern|setLenient|[gs]etCalendar|set2DigitYearStart|parseObject|toInstant|getRawOffset|getOffset|get(?:Most|Least)SignificantBits)\s*\(/;
const READS_CLOCK = /\bDate\s*(?:\(\s*\)|\.now\b)|\bcurrentTimeMillis\b/;
/** Java puts a year of two digits within the 80 years before today and the 20 after. */
const YEARS_BACK = 80;
const LONGEST_DATE = 80;

/** A pattern may come from a message, so only the latest are kept. */
const formatters = memoize((key: string) => dateFormatter(...(JSON.parse(key) as [string, string?])));
const readers = memoize((pattern: string) => dateReader(pattern, new Date().getFullYear() - YEARS_BACK));
const finders = memoize((zone: string) => instantFinder(zone || undefined));

export class JavaDate extends Date {
  before(other: Date): boolean {
    return this.getTime() < other.getTime();
  }

  after(other: Date): boolean {
    return this.getTime() > other.getTime();
  }

  override toString(): string {
    return new SimpleDateFormat("EEE MMM dd HH:mm:ss zzz yyyy").format(this);
  }
}

class SimpleDateFormat {
  readonly #pattern: string;
  #zone: string | undefined;

  constructor(pattern: unknown = "M/d/yy h:mm a") {
    this.#pattern = toText(pattern);
  }

  setTimeZone(zone: { getID(): string }): void {
    this.#zone = zone.getID();
  }

  format(date: unknown): string {
    if (!(date instanceof Date) && typeof date !== "number") throw new Error("Only a date can be formatted.");
    const key = JSON.stringify(this.#zone === undefined ? [this.#pattern] : [this.#pattern, this.#zone]);
    return formatters(key)(new Date(Number(date)));
  }

  /** As in Java, more may follow the date, such as the fraction of a second that a database has written. */
  parse(given: unknown): JavaDate {
    const text = toText(given).trim().slice(0, LONGEST_DATE);
    const read = readers(this.#pattern);
    for (let end = text.length; end > 0; end--) {
      const cutsNumber = /^\d\d$/.test(text.slice(end - 1, end + 1));
      const time = cutsNumber ? undefined : read(text.slice(0, end));
      const date = time && finders(this.#zone ?? "")(time);
      if (date) return new JavaDate(date);
    }
    throw javaError("ParseException", `Unparseable date: "${text}"`);
  }
}

export const JAVA_METHODS = ["getTimeZone", "setTimeZone", "getID"];

const util = {
  UUID: { randomUUID: () => randomUUID() },
  Date: JavaDate,
  TimeZone: { getTimeZone: (zone: unknown) => ({ getID: () => toText(zone) }) },
};

/** A script cannot be halted without halting the container, so `sleep` only notes how long its flow is to wait. */
export function javaPackages(sleep: (ms: number) => void): object {
  const Thread = {
    sleep(given: unknown): void {
      const ms = Number(given);
      if (!(ms >= 0 && Number.isFinite(ms))) throw new Error("Thread.sleep() takes a number of milliseconds.");
      sleep(ms);
    },
  };
  return { util, text: { SimpleDateFormat }, lang: { Thread, System: { currentTimeMillis: () => Date.now() } } };
}

export function checkJavaCalls(code: string, element: XmlElement): void {
  if (code.search(JAVA_CALL) < 0) return;
  const lacking = LACKING_METHOD.exec(code)?.[1];
  if (lacking !== undefined)
    throw unsupported(element, "A SimpleDateFormat has format, parse and setTimeZone.", `Java's ${lacking}()`);
  if (code.includes("Thread.sleep") && READS_CLOCK.test(code))
    throw unsupported(
      element,
      "The pause comes when the script has ended. Give Thread.sleep() a <script> of its own.",
      "A script that sleeps and reads the clock",
    );
  if (code.includes("UUID.randomUUID") && /\.replace\(\s*["']-["']/.test(code))
    throw unsupported(
      element,
      'Java replaces every dash, and JavaScript the first. Write replaceAll("-", …).',
      'replace("-", …) on a UUID',
    );
  for (const [, , pattern] of code.matchAll(/SimpleDateFormat\(\s*(["'])((?:(?!\1)[^\\])*)\1\s*\)/g)) {
    try {
      dateFormatter(pattern!);
    } catch (error) {
      throw unsupported(element, `In it, ${(error as Error).message}.`, `The date pattern "${pattern}"`);
    }
  }
}
