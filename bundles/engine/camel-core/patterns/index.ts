import { CONTENT } from "./content.ts";
import { CONTROL } from "./control.ts";
import { FAILURES } from "./failures.ts";
import type { Pattern, Patterns } from "./pattern.ts";
import { SENDING } from "./sending.ts";

const COMMON: Patterns = { ...CONTENT, ...CONTROL, ...FAILURES, ...SENDING };

/** The rest load when a route first uses them. */
const ON_DEMAND: readonly (readonly [
  kinds: readonly string[],
  load: () => Promise<{ readonly PATTERNS: Patterns }>,
])[] = [
  [["split", "multicast", "recipientList"], () => import("./splitting.ts")],
  [["enrich", "pollEnrich", "poll", "claimCheck"], () => import("./enriching.ts")],
  [["loadBalance"], () => import("./balancing.ts")],
  [["delay", "throttle", "threads", "sample"], () => import("./pacing.ts")],
  [["transacted", "policy"], () => import("./transacted.ts")],
  [["aggregate"], () => import("./aggregate.ts")],
  [["resequence"], () => import("./resequence.ts")],
  [["idempotentConsumer"], () => import("./idempotent.ts")],
];

export async function findPattern(kind: string): Promise<Pattern | undefined> {
  if (Object.hasOwn(COMMON, kind)) return COMMON[kind];
  return (await ON_DEMAND.find(([kinds]) => kinds.includes(kind))?.[1]())?.PATTERNS[kind];
}
