import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { Schedule } from "caravanserai/camel-core";
import type { Cron } from "croner";

interface Field {
  readonly first: number;
  readonly last: number;
  /** From `first` on. */
  readonly names?: readonly string[];
}

const MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
const DAY = 3;
const WEEKDAY = 5;
/** Any day of the month comes within so many of the days that the other fields allow. */
const MOST_DAYS_TRIED = 4000;

function fieldsOf(sunday: number): Field[] {
  return [
    { first: 0, last: 59 },
    { first: 0, last: 59 },
    { first: 0, last: 23 },
    { first: 1, last: 31 },
    { first: 1, last: 12, names: MONTHS },
    { first: sunday, last: sunday + 6, names: WEEKDAYS },
  ];
}

/** Lists the values of a range that runs over the field's end, such as the hours `22-2` or `FRI-MON`. */
function unwrap(item: string, { first, last, names = [] }: Field): string {
  const [, from = "", to = "", step = "1"] = /^(\w+)-(\w+)(?:\/([1-9]\d*))?$/.exec(item) ?? [];
  const [start = NaN, end = NaN] = [from, to].map((word) =>
    names.includes(word) ? first + names.indexOf(word) : Number(word),
  );
  if (!(start > end) || start > last || end < first) return item;
  const size = last - first + 1;
  const values: number[] = [];
  for (let value = start; value <= end + size; value += Number(step)) values.push(first + ((value - first) % size));
  return values.join(",");
}

/** Tests for Quartz's `L-2`, two days before the month's last, and `L-2W`, the working day nearest to that. */
function dayBeforeLast(written: string, timeZone: string | undefined): ((time: Date) => boolean) | undefined {
  const [, offset, working] = /^L-(\d|[12]\d|30)(W?)$/.exec(written) ?? [];
  if (offset === undefined) return undefined;
  const calendar = new Intl.DateTimeFormat("en-CA", { timeZone });
  return (time) => {
    const [year = 0, month = 0, day = 0] = calendar.format(time).split("-").map(Number);
    const last = new Date(Date.UTC(year, month, 0)).getUTCDate();
    const wanted = last - Number(offset);
    const weekday = new Date(Date.UTC(year, month - 1, wanted)).getUTCDay();
    if (wanted < 1) return false;
    if (working && weekday === 6) return day === (wanted === 1 ? 3 : wanted - 1);
    if (working && weekday === 0) return day === (wanted === last ? last - 2 : wanted + 1);
    return day === wanted;
  };
}

/** The next time of `times` on a day that `isDay` accepts. `days` fires once on each day on which `times` does. */
function nextOnDay(times: Cron, days: Cron, isDay: (time: Date) => boolean, after: Date): Date | null {
  let time = times.nextRun(after);
  for (let tried = 0; time && tried < MOST_DAYS_TRIED; tried++) {
    if (isDay(time)) return time;
    const midnight = days.nextRun(time);
    time = midnight && times.nextRun(new Date(midnight.getTime() - 1000));
  }
  return null;
}

/** Quartz's six or seven fields, in which Sunday is 1. In Spring's six, and in Unix's five, Sunday is 0 or 7. */
export async function cronSchedule(
  written: string,
  timezone: string | undefined,
  dialect: "quartz" | "spring" = "quartz",
): Promise<Schedule> {
  const { Cron } = await import("croner");
  const given = written.trim().split(/[\s+]+/);
  const isUnix = given.length === 5 && !given.includes("?");
  const isQuartz = !isUnix && dialect === "quartz";
  try {
    const ranges = fieldsOf(isQuartz ? 1 : 0);
    const fields = (given.length === 5 ? ["0", ...given] : given).map((field, index) => {
      const items = field.toUpperCase().replaceAll("?", "*").split(",");
      return items.map((item) => (ranges[index] ? unwrap(item, ranges[index]) : item)).join(",");
    });
    if (isQuartz && fields[WEEKDAY] === "L") fields[WEEKDAY] = "SAT";
    const isDay = dayBeforeLast(fields[DAY] ?? "", timezone);
    if (isDay) fields[DAY] = "*";
    // Unix fires on the day of the month and on the weekday; Spring only when both fit.
    const settings = { timezone, sloppyRanges: true, alternativeWeekdays: isQuartz, domAndDow: !isUnix && !isQuartz };
    const times = new Cron(fields.join(" "), settings);
    const days = isDay && new Cron(["0 0 0", ...fields.slice(DAY)].join(" "), settings);
    const nextAfter = (time: Date): Date | null => (days ? nextOnDay(times, days, isDay, time) : times.nextRun(time));
    if (!nextAfter(new Date())) throw new Error("it has no time left to fire at");
    return {
      byTimeOfDay: true,
      next: (lastDue, now) => nextAfter(new Date(Math.max(now, lastDue ?? 0)))?.getTime(),
    };
  } catch (error) {
    const message = `The schedule "${given.join(" ")}" cannot be used: ${messageOf(error).replace(/^Cron\w*: /, "")}`;
    throw new Problem("OPTION_INVALID", {
      message,
      hint: "Write second, minute, hour, day, month and weekday, such as 0+30+6+?+*+MON-FRI.",
    });
  }
}
