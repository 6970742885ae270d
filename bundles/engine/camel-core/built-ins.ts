import { COMPONENTS } from "./components/index.ts";
import { LANGUAGES } from "./languages/built-in.ts";
import { BUILT_IN_STEPS } from "./patterns/index.ts";

function byCapability<T>(kind: string, all: readonly T[], namesOf: (item: T) => readonly string[]): [string, T][] {
  return all.flatMap((item) => namesOf(item).map((name): [string, T] => [`${kind}:${name}`, item]));
}

/** The engine's own extensions by capability, such as `step:split`. A route need not wait for these as services. */
export const BUILT_INS: ReadonlyMap<string, unknown> = new Map<string, unknown>([
  ...byCapability("scheme", COMPONENTS, ({ schemes }) => schemes),
  ...byCapability("language", LANGUAGES, ({ names }) => names),
  ...byCapability("step", BUILT_IN_STEPS, ({ names }) => names),
]);
