// What the watchdog saw on a thread that stood still. It is kept in a file, since the process may end the next moment.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Home, Place } from "../api/index.ts";
import { formatPlace } from "../internal/errors.ts";

export interface Culprit {
  readonly bundleId: number;
  readonly name: string;
  readonly revision: string;
  readonly at?: Place;
}

export interface Sighting {
  /** The watchdog ended the process for `blocked` and `memory`. `busy` is only what ran last, if something else ends it. */
  readonly kind: "blocked" | "memory" | "busy";
  readonly culprit: Culprit | undefined;
  readonly timeoutMs?: number;
}

/** Where the main process keeps its own. */
export function sightingFileOf({ data }: Pick<Home, "data">): string {
  return join(data, "run", "sighting.json");
}

/** Reads the file and removes it. One that is absent or half written tells nothing. */
export function takeSighting(file: string): Sighting | undefined {
  try {
    return JSON.parse(readFileSync(file, "utf8")) as Sighting;
  } catch {
    return undefined;
  } finally {
    rmSync(file, { force: true });
  }
}

export function describeSighting({ kind, culprit, timeoutMs }: Sighting): string {
  const who = culprit ? `the bundle ${culprit.name}` : "code that no bundle could be named for";
  const where = culprit?.at ? `, at ${formatPlace(culprit.at)}` : "";
  if (kind === "blocked") return `${who} blocked the thread for more than ${timeoutMs} ms${where}`;
  return kind === "memory" ? `${who} ran it out of memory${where}` : `it crashed while ${who} was running${where}`;
}
