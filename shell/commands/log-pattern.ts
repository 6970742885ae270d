// Log4j's patterns, for log:display -p.
import { Problem, type LogEntry } from "../../core/api/index.ts";
import { contained, localTime } from "../../core/log/layout.ts";

type Field = (entry: LogEntry, option: string | undefined) => string;

const CONVERSION = /%(?:%|(?<pad>-?\d+)?(?:\.(?<cut>-?\d+))?(?<name>[a-zA-Z]*)(?:\{(?<option>[^}]*)\})?)/g;
const DATE_PARTS: Readonly<Record<string, readonly [number, number]>> = {
  yyyy: [0, 4],
  MM: [5, 7],
  dd: [8, 10],
  HH: [11, 13],
  mm: [14, 16],
  ss: [17, 19],
  SSS: [20, 23],
};
const NAMED_DATES: Readonly<Record<string, string>> = {
  DEFAULT: "yyyy-MM-dd HH:mm:ss,SSS",
  ISO8601: "yyyy-MM-dd'T'HH:mm:ss,SSS",
  ABSOLUTE: "HH:mm:ss,SSS",
};

function refuse(what: string): never {
  throw new Problem("OPTION_INVALID", {
    message: `A log pattern has no ${what}.`,
    hint: "It takes %d{yyyy-MM-dd HH:mm:ss,SSS}, %p, %c{1}, %m, %n, %t, %throwable and %X{bundle.name}, with widths as in %-5p.",
  });
}

const date: Field = ({ time }, option = "DEFAULT") =>
  (NAMED_DATES[option] ?? option).replaceAll(
    /'([^']*)'|([a-zA-Z])\2*/g,
    (letters, quoted?: string) =>
      quoted ?? localTime(time).slice(...(DATE_PARTS[letters] ?? refuse(`"${letters}" in a date`))),
  );
const logger: Field = (entry, parts = "0") => entry.logger.split(".").slice(-Number(parts)).join(".");
const context: Field = ({ bundle, fields }, key = "") => {
  const value = { "bundle.id": bundle.id, "bundle.name": bundle.name, "bundle.version": bundle.version, ...fields }[
    key
  ];
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
};
const FIELDS = new Map(
  (
    [
      ["d date", date],
      ["p level", ({ level }) => level],
      ["c logger", logger],
      ["m msg message", ({ message }) => message],
      ["t thread", () => "main"],
      ["ex throwable", ({ stack }) => stack ?? ""],
      ["X mdc", context],
    ] as [string, Field][]
  ).flatMap(([names, field]) => names.split(" ").map((name) => [name, field] as const)),
);

export function patternLayout(pattern: string): (entry: LogEntry) => string {
  return (entry) => {
    const convert = (written: string, ...found: unknown[]): string => {
      const { pad = "0", cut, name, option } = found.at(-1) as Record<string, string | undefined>;
      if (name === undefined) return "%";
      if (name === "n") return "\n";
      const whole = contained((FIELDS.get(name) ?? refuse(written))(entry, option));
      // Log4j cuts from the left, unless the number is negative.
      const most = Number(cut ?? whole.length);
      const text = most < 0 ? whole.slice(0, -most) : whole.slice(Math.max(0, whole.length - most));
      const width = Math.min(Math.abs(Number(pad)), 1000);
      return pad.startsWith("-") ? text.padEnd(width) : text.padStart(width);
    };
    return pattern.replaceAll(CONVERSION, convert).replace(/\n$/, "");
  };
}
