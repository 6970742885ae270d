import type { RouteExchange } from "../runtime/exchange.ts";
import { andThen } from "../runtime/flow.ts";
import type { Awaitable, Predicate } from "../spi/site.ts";
import { classesOf } from "caravanserai/values";

const MAX_CAUSES = 20;

export interface Catcher {
  /** Simple class names. */
  readonly classes: readonly string[];
  readonly onWhen?: Predicate | undefined;
}

/** The classes of an error and of its causes, the root cause first. */
function classChains(error: unknown): (readonly string[])[] {
  const chains: (readonly string[])[] = [];
  for (let next = error; next !== undefined && chains.length < MAX_CAUSES; next = (next as Error | null)?.cause)
    chains.unshift(classesOf(next));
  return chains;
}

export function catchesClass(classes: readonly string[], error: unknown): boolean {
  return classes.length === 0 || classChains(error).some((chain) => classes.some((name) => chain.includes(name)));
}

/** The first whose `onWhen` holds, or that has none. */
export function firstThatHolds<C extends Catcher>(catchers: readonly C[], x: RouteExchange): Awaitable<C | undefined> {
  const [first] = catchers;
  if (!first?.onWhen) return first;
  return andThen(first.onWhen(x), (holds) => (holds ? first : firstThatHolds(catchers.slice(1), x)));
}

/**
 * `onException`'s rule: the closest class wins; among equals the route's own clauses, then the root cause, then the
 * first written.
 */
export function closestCatcher<C extends Catcher>(
  scopes: readonly (readonly C[])[],
  error: unknown,
  x: RouteExchange,
): Awaitable<C | undefined> {
  const chains = classChains(error);
  const candidates: { catcher: C; distance: number }[] = [];
  for (const catchers of scopes) {
    for (const chain of chains) {
      for (const catcher of catchers) {
        const distance = chain.findIndex((name) => catcher.classes.includes(name));
        if (distance >= 0) candidates.push({ catcher, distance });
      }
    }
  }
  candidates.sort((first, second) => first.distance - second.distance);
  return firstThatHolds(
    candidates.map(({ catcher }) => catcher),
    x,
  );
}
