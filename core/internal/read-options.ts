import type { Option, Options, Values } from "../api/options.ts";
import { Problem, type Place } from "../api/problem.ts";
import { didYouMean, messageOf } from "./errors.ts";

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
