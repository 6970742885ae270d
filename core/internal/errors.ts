import { inspect } from "node:util";
import { closest, distance } from "fastest-levenshtein";
import { isProblem, type Place } from "../api/problem.ts";

/** The text of anything thrown. A refused connection to `localhost` has its causes in `errors` and no message. */
export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join("; ");
  const message = (error as Error | undefined)?.message;
  if (typeof message === "string" && message !== "") return message;
  return typeof error === "object" && !(error instanceof Error)
    ? inspect(error, { breakLength: Infinity })
    : String(error);
}

export function formatPlace(at: Place): string {
  return [at.file, at.line, at.line === undefined ? undefined : at.column]
    .filter((part) => part !== undefined)
    .join(":");
}

/** What a person reads: place and cause, then the chain, then the remedy. */
export function explain(error: unknown): string {
  if (!isProblem(error)) return messageOf(error);
  const head = `${error.at ? `${formatPlace(error.at)}: ` : ""}${error.message} [${error.code}]`;
  return [head, ...error.chain, ...(error.hint ? [error.hint] : [])].join("\n  ");
}

/** `Did you mean "delay"?` when one of the names is close to the word. */
export function didYouMean(word: string, names: Iterable<string>): string | undefined {
  const byLowerCase = new Map([...names].map((name) => [name.toLowerCase(), name]));
  if (byLowerCase.size === 0 || word.length > 200) return undefined;
  const best = closest(word.toLowerCase(), [...byLowerCase.keys()]);
  const near =
    distance(word.toLowerCase(), best) <= Math.min(word.length - 1, Math.max(2, Math.floor(word.length / 3)));
  return near ? `Did you mean "${byLowerCase.get(best)}"?` : undefined;
}
