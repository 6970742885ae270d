import { IN_MEMORY, journalAggregations } from "../state/aggregations.ts";
import { JournalKeys, MemoryKeys } from "../state/keys.ts";
import { simpleName, toText } from "caravanserai/values";
import { groupedBodies, groupedExchanges, joinedText, useLatest, useOriginal } from "./strategies.ts";

type Create = (properties: Readonly<Record<string, unknown>>) => unknown;

const CLASSES = new Map<string, Create>(
  Object.entries<Create>({
    UseLatestAggregationStrategy: () => useLatest,
    UseOriginalAggregationStrategy: () => useOriginal,
    GroupedBodyAggregationStrategy: () => groupedBodies,
    GroupedExchangeAggregationStrategy: () => groupedExchanges,
    GroupedMessageAggregationStrategy: () => groupedExchanges,
    StringAggregationStrategy: ({ delimiter }) => joinedText(toText(delimiter)),
    MemoryIdempotentRepository: ({ cacheSize }) => new MemoryKeys(Number(cacheSize ?? 1000)),
    FileIdempotentRepository: ({ fileStore }) => new JournalKeys(`file ${toText(fileStore)}`),
    MemoryAggregationRepository: () => IN_MEMORY,
    LevelDBAggregationRepository: () => journalAggregations,
    HawtDBAggregationRepository: () => journalAggregations,
  }),
);

/** The engine's own classes: aggregation strategies and repositories. Returns how to make a bean of that class. */
export function builtInClass(className: string): Create | undefined {
  return className.startsWith("org.apache.camel.") || !className.includes(".")
    ? CLASSES.get(simpleName(className))
    : undefined;
}
