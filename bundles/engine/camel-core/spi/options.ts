import { choice, type Options, type OptionSettings } from "caravanserai";

/** Options that Camel has and a description leaves out. Writing one gives a warning or an error, never silence. */
export interface Omitted {
  readonly names: readonly string[];
  readonly verdict: "no effect" | "refused";
  /** Why they have no effect, or what to write instead. */
  readonly text: string;
}

/** What a step, a component, a language or a data format takes. */
export interface Described<O extends Options = Options> {
  readonly options: O;
  readonly omitted?: readonly Omitted[];
}

export const NO_THREADS = "There are no thread pools: waiting never blocks other work.";

/** Options that mean nothing here. The route runs, with a warning that gives the reason. */
export function noEffect(reason: string, ...names: string[]): Omitted {
  return { names, verdict: "no effect", text: reason };
}

/** Options that would change the result and are not implemented. The route is refused, with the remedy. */
export function refused(remedy: string, ...names: string[]): Omitted {
  return { names, verdict: "refused", text: remedy };
}

/** `InOnly` or `InOut`, which Camel 2's other patterns come down to. */
export function exchangePattern<const S extends OptionSettings>(
  settings: S,
): ReturnType<typeof choice<"InOnly" | "InOut", S>> {
  const option = choice(["InOnly", "InOut"], settings);
  return { ...option, parse: (written) => option.parse(written.replace(/^Robust|Optional/i, "")) };
}
