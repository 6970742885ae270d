// Adds up what the workers of one group say of the same route.
import type { ContextInfo, Link, RouteInfo, RouteState, Statistics, StepInfo, Timing } from "../spi/admin.ts";

function sum<T>(items: readonly T[], read: (item: T) => number): number {
  return items.reduce((total, item) => total + read(item), 0);
}

function groupedBy<T>(items: readonly T[], keyOf: (item: T) => string): T[][] {
  const groups = new Map<string, T[]>();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return [...groups.values()];
}

function mergeTimings(owners: readonly { readonly timing?: Timing }[]): { timing?: Timing } {
  const timings = owners.flatMap(({ timing }) => (timing?.count ? [timing] : []));
  if (timings.length === 0) return {};
  const count = sum(timings, (timing) => timing.count);
  const mean = sum(timings, (timing) => timing.mean * timing.count) / count;
  const min = Math.min(...timings.map((timing) => timing.min));
  const max = Math.max(...timings.map((timing) => timing.max));
  return { timing: { count, min, mean, max, last: timings[0]!.last } };
}

function mergeStatistics(owners: readonly { readonly statistics: Statistics }[]): Statistics {
  const all = owners.map(({ statistics }) => statistics);
  return {
    total: sum(all, ({ total }) => total),
    completed: sum(all, ({ completed }) => completed),
    failed: sum(all, ({ failed }) => failed),
    handled: sum(all, ({ handled }) => handled),
    redeliveries: sum(all, ({ redeliveries }) => redeliveries),
    inflight: sum(all, ({ inflight }) => inflight),
    ...mergeTimings(all),
  };
}

/** It takes messages as long as it does so in any worker. */
function mergeStates(owners: readonly { readonly state: RouteState }[]): RouteState {
  const states = owners.map(({ state }) => state);
  return (["Started", "Suspended"] as const).find((state) => states.includes(state)) ?? "Stopped";
}

function mergeLinks(links: readonly Link[]): Link[] {
  return groupedBy(links, ({ kind, name }) => `${kind} ${name}`).map((copies) => ({
    ...copies[0]!,
    total: sum(copies, ({ total }) => total),
    outage: copies.find(({ outage }) => outage !== undefined)?.outage,
  }));
}

export function mergeContexts(contexts: readonly ContextInfo[]): ContextInfo[] {
  return groupedBy(contexts, ({ bundleId, id }) => `${bundleId} ${id}`).map((copies) => ({
    ...copies[0]!,
    state: mergeStates(copies),
    statistics: mergeStatistics(copies),
  }));
}

export function mergeRoutes(routes: readonly RouteInfo[]): RouteInfo[] {
  return groupedBy(routes, ({ bundleId, contextId, id }) => JSON.stringify([bundleId, contextId, id])).map((copies) => {
    const ended = ({ statistics }: RouteInfo): number => statistics.completed + statistics.failed;
    const count = sum(copies, ended);
    return {
      ...copies[0]!,
      state: mergeStates(copies),
      outage: copies.find(({ outage }) => outage !== undefined)?.outage,
      lastFailureAt: Math.max(...copies.map(({ lastFailureAt = 0 }) => lastFailureAt)) || undefined,
      meanMs: count > 0 ? sum(copies, (route) => (route.meanMs ?? 0) * ended(route)) / count : undefined,
      statistics: mergeStatistics(copies),
      sources: mergeLinks(copies.flatMap(({ sources }) => sources)),
      targets: mergeLinks(copies.flatMap(({ targets }) => targets)),
    };
  });
}

/** Each of `copies` is one worker's list of the same steps. */
export function mergeSteps(copies: readonly (readonly StepInfo[])[]): StepInfo[] {
  return copies[0]!.map((step, index) => {
    const same = copies.flatMap((steps) => steps[index] ?? []);
    return {
      ...step,
      total: sum(same, ({ total }) => total),
      failed: sum(same, ({ failed }) => failed),
      ...mergeTimings(same),
      steps: mergeSteps(same.map(({ steps }) => steps)),
    };
  });
}
