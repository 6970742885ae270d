import { parseDuration, parseSize } from "../internal/units.ts";
import { splitList } from "../internal/text.ts";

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

const BOOLEANS = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));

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
