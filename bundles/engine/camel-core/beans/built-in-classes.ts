import type { BundleContext } from "caravanserai";
import { IN_JOURNAL, IN_MEMORY } from "../state/aggregations.ts";
import { JournalKeys, MemoryKeys } from "../state/keys.ts";
import { routeStoreOf } from "../state/store.ts";
import { simpleName, toText } from "caravanserai/values";
import { groupedBodies, groupedExchanges, joinedText, useLatest, useOriginal } from "./strategies.ts";

type Create = (properties: Readonly<Record<string, unknown>>, ctx: BundleContext) => unknown;

const CLASSES = new Map<string, Create>(
  Object.entries<Create>({
    UseLatestAggregationStrategy: () => useLatest,
    UseOriginalAggregationStrategy: () => useOriginal,
    GroupedBodyAggregationStrategy: () => groupedBodies,
    GroupedExchangeAggregationStrategy: () => groupedExchanges,
    GroupedMessageAggregationStrategy: () => groupedExchanges,
    StringAggregationStrategy: ({ delimiter }) => joinedText(toText(delimiter)),
    MemoryIdempotentRepository: ({ cacheSize }) => new MemoryKeys(Number(cacheSize ?? 1000)),
    FileIdempotentRepository: ({ fileStore }, ctx) => new JournalKeys(routeStoreOf(ctx), `file ${toText(fileStore)}`),
    MemoryAggregationRepository: () => IN_MEMORY,
    LevelDBAggregationRepository: () => IN_JOURNAL,
    HawtDBAggregationRepository: () => IN_JOURNAL,
  }),
);

/** The engine's own classes: aggregation strategies and repositories. Returns how to make a bean of that class. */
export function builtInClass(className: string): Create | undefined {
  return className.startsWith("org.apache.camel.") || !className.includes(".")
    ? CLASSES.get(simpleName(className))
    : undefined;
}
