// A limit holds for all the workers of a group together, so each has a share of it.
import { thisWorker } from "caravanserai/internal";
import type { Neighbours } from "./neighbours.ts";

/** At least 1. With a limit below their number, the workers must also take turns. */
export function shareOf(limit: number): number {
  if (!thisWorker) return limit;
  const { index, count } = thisWorker;
  return Math.max(1, Math.floor(limit / count) + Number(index < limit % count));
}

export function takesTurns(limit: number): boolean {
  return thisWorker !== undefined && limit < thisWorker.count;
}

/** Waits for one of the limit's places, and gives the function that frees it. */
export function takeTurn(neighbours: Neighbours, name: string, limit: number): Promise<() => void> {
  return neighbours.awaitClaim(`turn ${name} ${thisWorker!.index % limit}`);
}
