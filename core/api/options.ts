import { didYouMean, messageOf, Problem, type Place } from "./problem.ts";
import { splitList } from "./text.ts";

export interface OptionSettings {
  readonly doc: string;
  /** As a user would write it, such as `"500ms"`. */
  readonly default?: string | number | boolean;
  readonly required?: boolean;
  /** Masked in every listing. */
  readonly secret?: boolean;
  /** Other spellings of the name. */
  readonly aliases?: readonly string[];
  /** The one-letter form on a command line. */
  readonly short?: string;
  /** Candidates for the shell's completion. */
  readonly complete?: () => Iterable<string>;
}

/** One typed setting of a command, a component or a configuration. */
export interface Option<T = unknown> extends OptionSettings {
  readonly kind: "text" | "integer" | "decimal" | "flag" | "duration" | "size" | "choice" | "list";
  readonly choices?: readonly string[];
  /** Throws an error whose message completes "must be …". */
  parse(text: string): T;
}

export type Options = Readonly<Record<string, Option>>;
export type Values<O extends Options> = { readonly [K in keyof O]: O[K] extends Option<infer T> ? T : never };
type Present<S, T> = S extends { default: string | number | boolean } | { required: true } ? T : T | undefined;
type Bounded = OptionSettings & { readonly min?: number; readonly max?: number };

const MILLISECONDS: Record<string, number> = {
  ms: 1,
  millis: 1,
  s: 1e3,
  sec: 1e3,
  second: 1e3,
  seconds: 1e3,
  m: 6e4,
  min: 6e4,
  minute: 6e4,
  minutes: 6e4,
  h: 36e5,
  hour: 36e5,
  hours: 36e5,
  d: 864e5,
  day: 864e5,
  days: 864e5,
};
const BOOLEANS = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));

/** Node fires a timer that is set for longer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Milliseconds from `500`, `500ms`, `5s` or `1h30m`. */
export function parseDuration(written: string): number {
  const compact = written.toLowerCase().replaceAll(/\s/g, "");
  if (/^-?\d+$/.test(compact)) return Number(compact);
  const parts = /^(\d+(\.\d+)?[a-z]+)+$/.test(compact) ? [...compact.matchAll(/([\d.]+)([a-z]+)/g)] : [];
  const total = parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * (MILLISECONDS[unit!] ?? NaN), 0);
  if (parts.length === 0 || Number.isNaN(total)) throw new Error("a duration such as 500ms, 5s or 1h30m");
  return Math.round(total);
}

/** Bytes from `1024`, `64kb` or `1 GB`, in powers of 1024. */
export function parseSize(written: string): number {
  const match = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?$/i.exec(written.trim());
  if (!match) throw new Error("a size such as 512kb or 16mb");
  return Math.round(Number(match[1]) * 1024 ** " kmgt".indexOf(match[2]?.toLowerCase() ?? " "));
}

function parseNumber(written: string, shape: RegExp, noun: string, { min, max }: Bounded): number {
  const value = Number(written);
  if (shape.test(written.trim()) && value >= (min ?? -Infinity) && value <= (max ?? Infinity)) return value;
  throw new Error(noun + (min === undefined ? "" : ` from ${min}`) + (max === undefined ? "" : ` up to ${max}`));
}

function option<T>(kind: Option["kind"], settings: OptionSettings, parse: (written: string) => unknown): Option<T> {
  return { ...settings, kind, parse: parse as Option<T>["parse"] };
}

export function text<const S extends OptionSettings>(settings: S): Option<Present<S, string>> {
  return option("text", settings, (written) => written);
}

export function integer<const S extends Bounded>(settings: S): Option<Present<S, number>> {
  return option("integer", settings, (written) => parseNumber(written, /^[+-]?\d+$/, "a whole number", settings));
}

export function decimal<const S extends Bounded>(settings: S): Option<Present<S, number>> {
  return option("decimal", settings, (written) =>
    parseNumber(written, /^[+-]?(\d+(?:\.\d*)?|\.\d+)$/, "a number", settings),
  );
}

/** False unless it has another default. */
export function flag(settings: OptionSettings): Option<boolean> {
  return option("flag", { default: false, ...settings }, (written) => {
    const value = BOOLEANS.get(written.trim().toLowerCase());
    if (value === undefined) throw new Error("true or false");
    return value;
  });
}

export function duration<const S extends OptionSettings>(settings: S): Option<Present<S, number>> {
  return option("duration", settings, parseDuration);
}

export function size<const S extends OptionSettings>(settings: S): Option<Present<S, number>> {
  return option("size", settings, parseSize);
}

/** One of the given words, in any letter case. */
export function choice<const C extends string, const S extends OptionSettings>(
  choices: readonly C[],
  settings: S,
): Option<Present<S, C>> {
  const parse = (written: string): C => {
    const chosen = choices.find((candidate) => candidate.toLowerCase() === written.trim().toLowerCase());
    if (chosen === undefined) throw new Error(`one of ${choices.join(", ")}`);
    return chosen;
  };
  return { ...option<Present<S, C>>("choice", settings, parse), choices };
}

/** Comma-separated, empty by default. As a command's last argument it takes all remaining words. */
export function list(settings: OptionSettings): Option<readonly string[]> {
  return option("list", settings.required ? settings : { default: "", ...settings }, splitList);
}

export interface ReadOptions {
  /** Names the owner in messages, such as `file:` or `etc/log.cfg`. */
  readonly subject: string;
  readonly at?: Place | ((name: string) => Place | undefined);
  /** Receives names that are not described. Without it they are refused. */
  readonly onUnknown?: (name: string, value: string) => void;
}

interface OptionIndex {
  readonly described: readonly [string, Option][];
  /** Keys by each lower-case spelling. */
  readonly spellings: ReadonlyMap<string, string>;
}

// A thousand routes read the same few descriptions.
const indexes = new WeakMap<Options, OptionIndex>();

function indexOf(options: Options): OptionIndex {
  if (!indexes.has(options)) {
    const described = Object.entries(options);
    const spellings = new Map(
      described.flatMap(([key, spec]) =>
        [key, ...(spec.aliases ?? [])].map((name) => [name.toLowerCase(), key] as const),
      ),
    );
    indexes.set(options, { described, spellings });
  }
  return indexes.get(options)!;
}

/** Checks and converts written values against their description. Names ignore letter case. */
export function readOptions<O extends Options>(
  options: O,
  written: Iterable<readonly [string, string]>,
  how: ReadOptions,
): Values<O> {
  const place = (name: string): Place | undefined => (typeof how.at === "function" ? how.at(name) : how.at);
  const { described, spellings } = indexOf(options);
  const values: Record<string, unknown> = {};
  for (const [name, value] of written) {
    const key = spellings.get(name.toLowerCase());
    if (key === undefined) {
      if (how.onUnknown) how.onUnknown(name, value);
      else
        throw new Problem("OPTION_UNKNOWN", {
          at: place(name),
          message: `${how.subject} has no option "${name}".`,
          hint: optionHint(name, Object.keys(options)),
        });
      continue;
    }
    const spec = options[key]!;
    try {
      values[key] = spec.parse(value);
    } catch (error) {
      const shown = spec.secret ? "" : `, not "${value}"`;
      throw new Problem("OPTION_INVALID", {
        at: place(name),
        message: `"${name}" of ${how.subject} must be ${messageOf(error)}${shown}.`,
      });
    }
  }
  for (const [key, spec] of described) {
    if (Object.hasOwn(values, key)) continue;
    if (spec.required)
      throw new Problem("OPTION_MISSING", {
        at: place(key),
        message: `${how.subject} needs "${key}".`,
        hint: spec.doc,
      });
    values[key] = spec.default === undefined ? undefined : spec.parse(String(spec.default));
  }
  return values as Values<O>;
}

/** The nearest name, or else all of them where they are few enough to read. */
function optionHint(name: string, known: readonly string[]): string | undefined {
  return (
    didYouMean(name, known) ?? (known.length > 0 && known.length <= 12 ? `It has: ${known.join(", ")}.` : undefined)
  );
}
