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

export const JAVA_CLASSES =
  "It names a Java object. Write that logic as steps of the route, or as a TypeScript bean that a step calls.";

function wordsOf(names: readonly string[]): string[] {
  return names.flatMap((list) => list.trim().split(/\s+/));
}

/** The entry that lists an option, in any letter case. */
export function findOmitted(omitted: readonly Omitted[], name: string): Omitted | undefined {
  // Camel 2 wrote `executorServiceRef` for `executorService`.
  const spellings = [name.toLowerCase(), name.toLowerCase().replace(/ref$/, "")];
  return omitted.find(({ names }) => names.some((candidate) => spellings.includes(candidate.toLowerCase())));
}

/**
 * Options that mean nothing here. The route runs, with a warning that gives the reason. A text may list several names.
 */
export function noEffect(reason: string, ...names: string[]): Omitted {
  return { names: wordsOf(names), verdict: "no effect", text: reason };
}

/** Options that would change the result and are not implemented. The route is refused, with the remedy. */
export function refused(remedy: string, ...names: string[]): Omitted {
  return { names: wordsOf(names), verdict: "refused", text: remedy };
}

/** Camel 2 gave this option to every data format, whether or not it had a type to name. */
export const NO_CONTENT_TYPE = noEffect("Set Content-Type with setHeader.", "contentTypeHeader");

/** Camel gives these to every source that polls. */
export const POLLING_OMITTED: readonly Omitted[] = [
  noEffect(NO_THREADS, "scheduledExecutorService"),
  noEffect(
    "A poll that fails is always tried again after a growing pause, and shows in bundle:diag.",
    "pollStrategy backoffErrorThreshold backoffIdleThreshold backoffMultiplier runLoggingLevel",
  ),
  refused('Set autoStartup="false" on the route, and start it with camel:route-start.', "startScheduler"),
  refused(
    "Give the schedule in delay, or start the route from cron: and use pollEnrich.",
    "scheduler schedulerProperties",
  ),
];

/** `InOnly` or `InOut`, which Camel 2's other patterns come down to. */
export function exchangePattern<const S extends OptionSettings>(
  settings: S,
): ReturnType<typeof choice<"InOnly" | "InOut", S>> {
  const option = choice(["InOnly", "InOut"], settings);
  return { ...option, parse: (written) => option.parse(written.replace(/^Robust|Optional/i, "")) };
}
