// What a word of a script stands for.
import type { Closure } from "./grammar.ts";

/** Only the grammar makes closures and lists, so text from a command or a file is never run. */
export interface Value {
  readonly text: string;
  readonly closure?: Closure;
  readonly items?: readonly string[];
  /** Alone and without quotes, it gives a word for each item. */
  readonly spreads?: boolean;
}

export type Parameters = ReadonlyMap<string, Value>;

/** `$1`, `$2` and so on, `$it` for the first, and `$args` for all. */
export function parametersOf(words: readonly string[]): Map<string, Value> {
  return new Map<string, Value>([
    ["args", { text: words.join(" "), items: words, spreads: true }],
    ...words.slice(0, 1).map((text) => ["it", { text }] as const),
    ...words.map((text, index) => [String(index + 1), { text }] as const),
  ]);
}

/** As in Karaf, nothing, `false` and 0 are false. */
export function isTrue(text: string): boolean {
  return !/^(?:|false|0)$/i.test(text.trim());
}
