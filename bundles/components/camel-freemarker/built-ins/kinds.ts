import type { Run } from "../run.ts";

export interface BuiltIn {
  /** The least and the most arguments. One that takes none is written without brackets. */
  readonly takes: readonly [least: number, most: number];
  readonly apply: (target: unknown, values: readonly unknown[], run: Run) => unknown;
  /** Checks a first argument that the template spells out. */
  readonly check?: (literal: string) => void;
}

export type BuiltIns = Readonly<Record<string, BuiltIn>>;

/** Makes the built-ins for one kind of target. */
export function builtInsOf<T>(
  convert: (target: unknown, run: Run) => T,
): (apply: (target: T, values: readonly unknown[], run: Run) => unknown, least?: number, most?: number) => BuiltIn {
  return (apply, least = 0, most = least) => ({
    takes: [least, most],
    apply: (target, values, run) => apply(convert(target, run), values, run),
  });
}
