// The statistics of a side-by-side benchmark.
import { median } from "../support/median.ts";

/** The value that this share of the values do not exceed. */
export function percentile(values, share) {
  const sorted = Float64Array.from(values).toSorted();
  return sorted[Math.max(0, Math.ceil(sorted.length * share) - 1)];
}

export function geometricMean(values) {
  const sumOfLogs = values.reduce((sum, value) => sum + Math.log(value), 0);
  return Math.exp(sumOfLogs / values.length);
}

/** One figure from several rounds, each a `{ value, p99? }`. A p99 is a latency in milliseconds. */
export function figureOf(rounds) {
  const values = rounds.map(({ value }) => value);
  const tails = rounds.map(({ p99 }) => p99).filter((p99) => p99 !== undefined);
  return { median: median(values), low: Math.min(...values), high: Math.max(...values), p99: median(tails) };
}

/**
 * Runs each contender once a round, so that a slow moment of the machine falls on all alike, and gives the figure of
 * each under its name. The caller warms them up first.
 */
export async function inTurns(contenders, { rounds = 5 } = {}) {
  const entries = Object.entries(contenders).map(([name, run]) => ({ name, run, results: [] }));
  for (let round = 0; round < rounds; round++) for (const { run, results } of entries) results.push(await run());
  return Object.fromEntries(entries.map(({ name, results }) => [name, figureOf(results)]));
}
