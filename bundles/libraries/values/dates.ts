import { memoize } from "caravanserai/internal";

const MONTHS = [
  "January",
  "February",
  "March",
  "April",
  "May",
  "June",
  "July",
  "August",
  "September",
  "October",
  "November",
  "December",
];
const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const DAY = 86_400_000;

/** `wall` holds the zone's clock reading in its UTC fields. */
type Field = (wall: Date, width: number, zone: { readonly offset: number; name(long: boolean): string }) => string;

const pad = (value: number, width: number): string => String(value).padStart(width, "0");
const numeric =
  (read: (wall: Date) => number): Field =>
  (wall, width) =>
    pad(read(wall), width);
const word = (full: string, width: number): string => (width >= 4 ? full : full.slice(0, 3));
const dayOfYear = (wall: Date): number => Math.floor((wall.getTime() - Date.UTC(wall.getUTCFullYear(), 0)) / DAY) + 1;
// In the US calendar a week starts on Sunday and belongs to the year of its Saturday.
const saturday = (wall: Date): Date => new Date(wall.getTime() + (6 - wall.getUTCDay()) * DAY);
const year: Field = (wall, width) =>
  width === 2 ? pad(wall.getUTCFullYear() % 100, 2) : pad(wall.getUTCFullYear(), width);
const month: Field = (wall, width) =>
  width >= 3 ? word(MONTHS[wall.getUTCMonth()]!, width) : pad(wall.getUTCMonth() + 1, width);

function offsetText(minutes: number, separator: string | undefined): string {
  const hours = (minutes < 0 ? "-" : "+") + pad(Math.floor(Math.abs(minutes) / 60), 2);
  return separator === undefined ? hours : hours + separator + pad(Math.abs(minutes) % 60, 2);
}

const FIELDS: Readonly<Record<string, Field>> = {
  G: () => "AD",
  y: year,
  M: month,
  L: month,
  Y: (wall, width, zone) => year(saturday(wall), width, zone),
  w: numeric((wall) => Math.ceil(dayOfYear(saturday(wall)) / 7)),
  W: numeric((wall) => Math.ceil((wall.getUTCDate() + 6 - wall.getUTCDay()) / 7)),
  D: numeric(dayOfYear),
  d: numeric((wall) => wall.getUTCDate()),
  F: numeric((wall) => Math.ceil(wall.getUTCDate() / 7)),
  E: (wall, width) => word(WEEKDAYS[wall.getUTCDay()]!, width),
  u: numeric((wall) => wall.getUTCDay() || 7),
  a: (wall) => (wall.getUTCHours() < 12 ? "AM" : "PM"),
  H: numeric((wall) => wall.getUTCHours()),
  k: numeric((wall) => wall.getUTCHours() || 24),
  K: numeric((wall) => wall.getUTCHours() % 12),
  h: numeric((wall) => wall.getUTCHours() % 12 || 12),
  m: numeric((wall) => wall.getUTCMinutes()),
  s: numeric((wall) => wall.getUTCSeconds()),
  S: numeric((wall) => wall.getUTCMilliseconds()),
  z: (_wall, width, zone) => zone.name(width >= 4),
  Z: (_wall, _width, zone) => offsetText(zone.offset, ""),
  X: (_wall, width, zone) => (zone.offset === 0 ? "Z" : offsetText(zone.offset, [undefined, "", ":"][width - 1])),
};

type NameStyle = "short" | "long" | "longOffset";

/** Zones change their offset on a whole second, so the name of the last second serves the next date too. */
const namerOf = memoize((key) => {
  const [timeZoneName, timeZone] = key.split("\n") as [NameStyle, string];
  const format = new Intl.DateTimeFormat("en-US", { timeZone: timeZone || undefined, timeZoneName });
  let lastSecond = NaN;
  let lastName = "";
  return (date: Date): string => {
    const second = Math.floor(date.getTime() / 1000);
    if (second !== lastSecond) lastName = format.formatToParts(date).at(-1)!.value;
    lastSecond = second;
    return lastName;
  };
});

function zoneNamer(timeZone: string | undefined, style: NameStyle): (date: Date) => string {
  // A format keeps the machine's zone as it was when the format was made.
  return namerOf(`${style}\n${timeZone ?? `\n${process.env.TZ}`}`);
}

function minutesOf(gmtOffset: string): number | undefined {
  const match = /^(?:GMT|UTC)(?:([+-])(\d\d?):?(\d\d)?)?(?::\d\d)?$/.exec(gmtOffset);
  return match ? (match[1] === "-" ? -1 : 1) * (Number(match[2] ?? 0) * 60 + Number(match[3] ?? 0)) : undefined;
}

/** Formats by a pattern of Java's SimpleDateFormat, in English, in the machine's zone unless another is named. */
export function dateFormatter(pattern: string, timeZone?: string): (date: Date) => string {
  const fixed = timeZone === undefined ? undefined : minutesOf(timeZone);
  const gmtOffset = timeZone === undefined || fixed !== undefined ? undefined : zoneNamer(timeZone, "longOffset");
  const letters = pattern.replaceAll(/'[^']*'/g, "");
  if (/M/.test(letters) && /(?<!D)DD?(?!D)/.test(letters) && !/d/.test(letters))
    throw new Error('"D" is the day of the year, and "Y" the year of the week; for a date, write yyyy-MM-dd');
  const parts = [...pattern.matchAll(/'((?:[^']|'')*)'|([a-zA-Z])\2*|[^]/g)].map(
    ([written, quoted, letter]): [Field, number] => {
      if (letter === undefined)
        return [() => (quoted === undefined ? written : quoted.replaceAll("''", "'") || "'"), 0];
      if (!FIELDS[letter]) throw new Error(`"${letter}" is not a letter of date patterns; put text in single quotes`);
      return [FIELDS[letter], written.length];
    },
  );
  return (date) => {
    if (Number.isNaN(date.getTime())) throw new RangeError("Invalid time value");
    const offset = fixed ?? (gmtOffset ? minutesOf(gmtOffset(date))! : -date.getTimezoneOffset());
    const zone = {
      offset,
      name: (long: boolean) => (fixed === undefined ? zoneNamer(timeZone, long ? "long" : "short")(date) : timeZone!),
    };
    const wall = new Date(date.getTime() + offset * 60_000);
    let text = "";
    for (const [field, width] of parts) text += field(wall, width, zone);
    return text;
  };
}
