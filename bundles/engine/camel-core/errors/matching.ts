import type { RouteExchange } from "../runtime/exchange.ts";
import type { Predicate } from "../spi/site.ts";
import { classesOf } from "caravanserai/values";

const MAX_CAUSES = 20;

export interface Catcher {
  /** Simple class names. */
  readonly classes: readonly string[];
  readonly onWhen?: Predicate | undefined;
}

/** The classes of an error and of its causes, the root cause first. */
function classChains(error: unknown): string[][] {
  const chains: string[][] = [];
  for (let next = error; next !== undefined && chains.length < MAX_CAUSES; next = (next as Error | null)?.cause)
    chains.unshift(classesOf(next));
  return chains;
}

export function catchesClass(classes: readonly string[], error: unknown): boolean {
  return classes.length === 0 || classChains(error).some((chain) => classes.some((name) => chain.includes(name)));
}

/**
 * `onException`'s rule: the closest class wins; among equals the route's own clauses, then the root cause, then the
 * first written.
 */
export async function closestCatcher<C extends Catcher>(
  scopes: readonly (readonly C[])[],
  error: unknown,
  x: RouteExchange,
): Promise<C | undefined> {
  const chains = classChains(error);
  const candidates = scopes.flatMap((catchers) =>
    chains.flatMap((chain) =>
      catchers.flatMap((catcher) => {
        const distance = chain.findIndex((name) => catcher.classes.includes(name));
        return distance < 0 ? [] : [{ catcher, distance }];
      }),
    ),
  );
  for (const { catcher } of candidates.sort((first, second) => first.distance - second.distance)) {
    if (!catcher.onWhen || (await catcher.onWhen(x))) return catcher;
  }
  return undefined;
}
