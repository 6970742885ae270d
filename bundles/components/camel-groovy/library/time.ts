// The everyday part of java.time, to the millisecond.
import { dateReader, javaError, type WallTime } from "caravanserai/values";
import { JavaObject, Named, notReproduced } from "../runtime/kinds.ts";
import { long } from "../runtime/numbers.ts";
import { checkedZone, DAY_MS, formatDate, instantOf } from "./dates.ts";
import { methods, type Methods, type ParameterType } from "./signatures.ts";

const KINDS = ["LocalDate", "LocalDateTime", "OffsetDateTime", "ZonedDateTime", "Instant"] as const;
type Kind = (typeof KINDS)[number];

const UNITS_MS = { Millis: 1, Seconds: 1000, Minutes: 60_000, Hours: 3_600_000, Days: DAY_MS, Weeks: 7 * DAY_MS };
const UNITS = [...Object.keys(UNITS_MS), "Months", "Years"];
const ISO = /^(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d(?::\d\d(?:\.\d{1,3})?)?)0{0,6}(Z|[+-]\d\d:\d\d)?)?$/;
/** The letters that mean the same to DateTimeFormatter as to SimpleDateFormat. */
const SHARED_LETTERS = /^(?:yy|yyyy|uuuu|M{1,4}|dd?|HH?|hh?|mm?|ss?|SSS|a|E{1,4}|X{1,3}|Z{1,3})$/;

const msOf = (unit: string): number | undefined => UNITS_MS[unit as keyof typeof UNITS_MS];
const isLocal = (kind: Kind): boolean => kind.startsWith("Local");
const systemZone = (): string => new Intl.DateTimeFormat().resolvedOptions().timeZone;
/** The formatter knows an offset by the name GMT+01:00. */
const zoneName = (id: string): string => (/^[Z+-]/.test(id) ? `GMT${id.replace("Z", "")}` : id);
const idOfOffset = (minutes: number): string =>
  minutes === 0 ? "Z" : `${minutes < 0 ? "-" : "+"}${new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16)}`;

/** A local date or time is held as if it were UTC's. */
class Temporal extends JavaObject {
  readonly kind: Kind;
  readonly time: number;
  readonly zone: string;

  constructor(kind: Kind, time: number, zone = "Z") {
    super();
    this.kind = kind;
    this.time = kind === "LocalDate" ? Math.floor(time / DAY_MS) * DAY_MS : time;
    this.zone = kind === "OffsetDateTime" ? formatDate(new Date(time), "XXX", zoneName(zone)) : zone;
  }

  /** What that kind makes of an instant, as seen in a zone. */
  static at(kind: Kind, time: number, zone: string): Temporal {
    if (kind === "Instant") return new Temporal(kind, time);
    if (!isLocal(kind)) return new Temporal(kind, time, zone);
    return new Temporal(kind, new Temporal("ZonedDateTime", time, zone).wall.getTime());
  }

  /** As in java.time, a reading that comes twice is the first, and one that is skipped moves on. */
  static onClock(kind: Kind, wall: number, zone: string): Temporal {
    const before = instantOf(wall - DAY_MS, zoneName(zone)) ?? instantOf(wall - 2 * DAY_MS, zoneName(zone))!;
    const withEarlierOffset = new Temporal(
      kind,
      before.getTime() + Math.round((wall - Number(before)) / DAY_MS) * DAY_MS,
      zone,
    );
    const found = instantOf(wall, zoneName(zone));
    return !found || withEarlierOffset.wall.getTime() === wall
      ? withEarlierOffset
      : new Temporal(kind, found.getTime(), zone);
  }

  /** The clock's reading, in the UTC fields. */
  get wall(): Date {
    return new Date(this.zone === "Z" ? this.time : `${this.format("yyyy-MM-dd'T'HH:mm:ss.SSS")}Z`);
  }

  format(pattern: string): string {
    return formatDate(new Date(this.time), pattern, zoneName(this.zone));
  }

  withWall(wall: number): Temporal {
    return this.zone === "Z" ? new Temporal(this.kind, wall) : Temporal.onClock(this.kind, wall, this.zone);
  }

  plus(amount: number, unit: string): Temporal {
    const length = msOf(unit);
    if (length !== undefined && length < DAY_MS) return new Temporal(this.kind, this.time + amount * length, this.zone);
    const { wall } = this;
    if (length !== undefined) return this.withWall(wall.getTime() + amount * length);
    const month = wall.getUTCMonth() + amount * (unit === "Years" ? 12 : 1);
    const lastDay = new Date(Date.UTC(wall.getUTCFullYear(), month + 1, 0)).getUTCDate();
    return this.withWall(wall.setUTCMonth(month, Math.min(wall.getUTCDate(), lastDay)));
  }

  override compareTo(other: Temporal): number {
    return Math.sign(this.time - other.time || Number(this.wall) - Number(other.wall));
  }

  override equals(other: unknown): boolean {
    return other instanceof Temporal && other.toString() === this.toString();
  }

  /** Text in ISO 8601, which is what Java would print. */
  override outward(): string {
    return this.toString();
  }

  override toString(): string {
    if (this.kind === "LocalDate") return this.format("yyyy-MM-dd");
    const full = this.format("yyyy-MM-dd'T'HH:mm:ss.SSS");
    if (this.kind === "Instant") return `${full.replace(".000", "")}Z`;
    const local = full.replace(/(?::00)?\.000$/, "");
    if (this.kind === "LocalDateTime") return local;
    return local + this.format("XXX") + (/^[Z+-]/.test(this.zone) ? "" : `[${this.zone}]`);
  }
}

class Formatter extends JavaObject {
  readonly kind = "DateTimeFormatter";
  readonly pattern: string;
  /** ISO's formats leave out a fraction's last zeros. */
  readonly isIso: boolean;
  readonly zone: string | undefined;

  constructor(pattern: string, isIso = false, zone?: string) {
    super();
    this.pattern = pattern;
    this.isIso = isIso;
    this.zone = zone;
  }

  format(value: Temporal): string {
    const isMoved = this.zone !== undefined && !isLocal(value.kind);
    const shown = isMoved ? new Temporal("ZonedDateTime", value.time, this.zone) : value;
    const lacking = { LocalDate: /[HhmsSaXZ]/, LocalDateTime: /[XZ]/, Instant: /[a-z]/i }[shown.kind as string];
    if (lacking?.test(this.pattern.replaceAll(/'[^']*'/g, "")))
      throw javaError("DateTimeException", `A ${shown.kind} lacks a field of "${this.pattern}".`);
    const text = shown.format(this.pattern);
    return this.isIso ? text.replace(/\.0+(?!\d)|(?<=\.\d+?)0+(?!\d)/, "") : text;
  }
}

function checkedPattern(pattern: string): string {
  const converted = pattern.replaceAll(/'[^']*'|([a-zA-Z])\1*|[[\]{}#]/g, (part) => {
    if (!part.startsWith("'") && !SHARED_LETTERS.test(part))
      throw notReproduced(`"${part}" of a time's pattern is not known`);
    return part === "uuuu" ? "yyyy" : part;
  });
  formatDate(new Date(0), converted);
  return converted;
}

function readIso(text: string): (WallTime & { readonly hasTime: boolean }) | undefined {
  const [, day, clock, offset] = ISO.exec(text) ?? [];
  const wall = Date.parse(`${day}T${clock ?? "00:00"}Z`);
  if (Number.isNaN(wall) || !new Date(wall).toISOString().startsWith(day!)) return undefined;
  const minutes = offset === undefined ? undefined : (wall - Date.parse(`${day}T${clock}${offset}`)) / 60_000;
  return { wall, offset: minutes, hasTime: clock !== undefined };
}

function parse(kind: Kind, text: string, formatter?: Formatter): Temporal {
  const iso = readIso(text);
  const fitsKind = iso?.hasTime === (kind !== "LocalDate") && (iso.offset === undefined) === isLocal(kind);
  const byIso = fitsKind || formatter ? iso : undefined;
  const time = formatter && !formatter.isIso ? dateReader(formatter.pattern, 2000)(text) : byIso;
  if (time && isLocal(kind)) return new Temporal(kind, time.wall);
  if (time?.offset !== undefined) return Temporal.at(kind, time.wall - time.offset * 60_000, idOfOffset(time.offset));
  if (time && formatter?.zone !== undefined) return Temporal.onClock(kind, time.wall, formatter.zone);
  if (/:\d\d\.\d{4}|\[.+\]$/.test(text))
    throw notReproduced(`"${text.slice(0, 80)}" has a zone's name or more than milliseconds, which are not read.`);
  throw javaError("DateTimeParseException", `Text '${text.slice(0, 80)}' could not be parsed`);
}

function fromFields(kind: Kind, [year = 0, month = 1, day = 1, hour = 0, minute = 0, second = 0]: number[]): Temporal {
  const date = new Date(Date.UTC(year, month - 1, day, hour, minute, second));
  const fields = [date.getUTCMonth() + 1, date.getUTCDate(), date.getUTCHours(), date.getUTCMinutes()];
  if (fields.join() !== [month, day, hour, minute].join())
    throw javaError("DateTimeException", "There is no such date.");
  return new Temporal(kind, date.getTime());
}

function between(unit: string, from: Temporal, to: Temporal): unknown {
  const length = msOf(unit);
  if (length !== undefined && length < DAY_MS) return long(BigInt(Math.trunc((to.time - from.time) / length)));
  const start = from.wall;
  const end = new Temporal(from.kind, to.time, from.zone).wall;
  if (length !== undefined) return long(BigInt(Math.trunc((Number(end) - Number(start)) / length)));
  const place = (date: Date): number =>
    (date.getUTCFullYear() * 12 + date.getUTCMonth()) * 32 + date.getUTCDate() + (Number(date) % DAY_MS) / DAY_MS;
  return long(BigInt(Math.trunc((place(end) - place(start)) / 32 / (unit === "Years" ? 12 : 1))));
}

const zoneOf = (zone?: Named): string => zone?.name ?? systemZone();
const zoneId = (name: string): Named => new Named("ZoneId", name);

const TEMPORAL: Methods<Temporal> = {
  ...Object.fromEntries(
    UNITS.flatMap((unit) => [
      [`plus${unit}(Integer|Long) Temporal`, (value: Temporal, amount: unknown) => value.plus(Number(amount), unit)],
      [`minus${unit}(Integer|Long) Temporal`, (value: Temporal, amount: unknown) => value.plus(-Number(amount), unit)],
    ]),
  ),
  "plus(Integer|Long, ChronoUnit) Temporal": (value, amount: unknown, unit: Named) =>
    value.plus(Number(amount), unit.name),
  "minus(Integer|Long, ChronoUnit) Temporal": (value, amount: unknown, unit: Named) =>
    value.plus(-Number(amount), unit.name),
  "format(DateTimeFormatter) String": (value, formatter: Formatter) => formatter.format(value),
  "format(pattern) String": (value, pattern: string) => new Formatter(pattern).format(value),
  "isBefore(Temporal) Boolean": (value, other: Temporal) => value.time < other.time,
  "isAfter(Temporal) Boolean": (value, other: Temporal) => value.time > other.time,
  "isEqual(Temporal) Boolean": (value, other: Temporal) => value.time === other.time,
  "getYear() Integer": ({ wall }) => wall.getUTCFullYear(),
  "getMonthValue() Integer": ({ wall }) => wall.getUTCMonth() + 1,
  "getDayOfMonth() Integer": ({ wall }) => wall.getUTCDate(),
  "getHour() Integer": ({ wall }) => wall.getUTCHours(),
  "getMinute() Integer": ({ wall }) => wall.getUTCMinutes(),
  "getSecond() Integer": ({ wall }) => wall.getUTCSeconds(),
  "toEpochMilli()": ({ time }) => long(BigInt(time)),
  "getEpochSecond|toEpochSecond()": ({ time }) => long(BigInt(Math.floor(time / 1000))),
  "toInstant(ZoneId?) Temporal": ({ time }, zone?: Named) =>
    new Temporal("Instant", zone ? Temporal.onClock("ZonedDateTime", time, zone.name).time : time),
  "toLocalDate() Temporal": ({ wall }) => new Temporal("LocalDate", wall.getTime()),
  "toLocalDateTime|atStartOfDay() Temporal": ({ wall }) => new Temporal("LocalDateTime", wall.getTime()),
  "atZone|atStartOfDay|withZoneSameInstant(ZoneId) Temporal": ({ kind, time }, { name }: Named) =>
    isLocal(kind) ? Temporal.onClock("ZonedDateTime", time, name) : new Temporal("ZonedDateTime", time, name),
  "truncatedTo(ChronoUnit) Temporal"(value, { name }: Named) {
    const length = msOf(name) ?? Infinity;
    if (length > DAY_MS) throw javaError("DateTimeException", "Unit is too large to be used for truncation");
    return value.withWall(Math.floor(value.wall.getTime() / length) * length);
  },
};

const types: Record<string, ParameterType> = {
  pattern: { kinds: ["String"], convert: checkedPattern },
  zone: { kinds: ["String"], convert: (id: string) => checkedZone(zoneName(id)) && id },
};
const iso = (pattern: string) => (): Formatter => new Formatter(pattern, true);

export const TIME_TABLES = [
  methods("Temporal", TEMPORAL, { types }),
  ...KINDS.map((kind) =>
    methods(`static ${kind}`, {
      "now(ZoneId?) Temporal": (_, zone?: Named) =>
        Temporal.at(kind, Date.now(), kind === "Instant" ? "Z" : zoneOf(zone)),
      "parse(text, DateTimeFormatter?) Temporal": (_, text: string, formatter?: Formatter) =>
        parse(kind, text, formatter),
      "ofInstant(Temporal, ZoneId) Temporal": (_, { time }: Temporal, { name }: Named) => Temporal.at(kind, time, name),
    }),
  ),
  methods("static LocalDate", {
    "of(int, int, int) Temporal": (_, ...fields: number[]) => fromFields("LocalDate", fields),
  }),
  methods("static LocalDateTime", {
    "of(int, int, int, int, int, int?) Temporal": (_, ...fields: number[]) => fromFields("LocalDateTime", fields),
  }),
  methods("static Instant", {
    "ofEpochMilli(Integer|Long) Temporal": (_, time: unknown) => new Temporal("Instant", Number(time)),
    "ofEpochSecond(Integer|Long) Temporal": (_, time: unknown) => new Temporal("Instant", Number(time) * 1000),
  }),
  methods<Date>("Date", {
    "toInstant() Temporal": (date) => new Temporal("Instant", date.getTime()),
    "toLocalDate() Temporal": (date) => Temporal.at("LocalDate", date.getTime(), systemZone()),
    "toLocalDateTime() Temporal": (date) => Temporal.at("LocalDateTime", date.getTime(), systemZone()),
  }),
  methods("static Date", { "from(Temporal) Date": (_, { time }: Temporal) => new Date(time) }),
  methods(
    "static ZoneId",
    { "of(zone) ZoneId": (_, id: string) => zoneId(id), "systemDefault() ZoneId": () => zoneId(systemZone()) },
    { types },
  ),
  methods("static ZoneOffset", { "UTC ZoneId": () => zoneId("Z") }),
  methods(
    "static ChronoUnit",
    Object.fromEntries(UNITS.map((unit) => [`${unit.toUpperCase()} ChronoUnit`, () => new Named("ChronoUnit", unit)])),
  ),
  methods<Named>("ChronoUnit", {
    "between(Temporal, Temporal)": ({ name }, from: Temporal, to: Temporal) => between(name, from, to),
  }),
  methods(
    "static DateTimeFormatter",
    {
      "ofPattern(pattern, Locale?) DateTimeFormatter": (_, pattern: string) => new Formatter(pattern),
      "ISO_LOCAL_DATE DateTimeFormatter": iso("yyyy-MM-dd"),
      "ISO_LOCAL_DATE_TIME DateTimeFormatter": iso("yyyy-MM-dd'T'HH:mm:ss.SSS"),
      "ISO_OFFSET_DATE_TIME DateTimeFormatter": iso("yyyy-MM-dd'T'HH:mm:ss.SSSXXX"),
    },
    { types },
  ),
  methods<Formatter>("DateTimeFormatter", {
    "format(Temporal) String": (formatter, value: Temporal) => formatter.format(value),
    "withZone(ZoneId) DateTimeFormatter": ({ pattern, isIso }, { name }: Named) => new Formatter(pattern, isIso, name),
  }),
];
