import type { BundleContext, Metric } from "caravanserai";
import { clock } from "caravanserai/internal";

const INTERVAL_MS = 2000;
const KEPT = 150;

export interface Moment {
  readonly time: number;
  readonly perSecond: number;
  readonly failedPerSecond: number;
  /** The mean; null when no exchange ended. */
  readonly latencyMs: number | null;
  readonly queued: number;
  readonly residentBytes: number;
  readonly heapBytes: number;
}

const round = (value: number): number => Math.round(value * 1000) / 1000;

/** The last five minutes, oldest first, kept current. */
export function keepHistory(ctx: BundleContext, collect: () => Map<string, Metric>): readonly Moment[] {
  const moments: Moment[] = [];
  let before: { readonly at: number; readonly counts: readonly number[] } | undefined;
  let latencyMs: number | null = null;
  const record = (): void => {
    const metrics = collect();
    const sum = (name: string): number =>
      metrics.get(name)?.samples.reduce((total, { value }) => total + value, 0) ?? 0;
    const now = {
      at: clock.monotonic(),
      counts: ["serai_exchanges_total", "serai_exchanges_failed_total", "serai_exchange_seconds_total"].map(sum),
    };
    const [ended = 0, failed = 0, seconds = 0] =
      before?.counts.map((count, index) => Math.max(0, now.counts[index]! - count)) ?? [];
    const elapsed = before ? (now.at - before.at) / 1000 : 1;
    before = now;
    // A quick route times only some of its exchanges, and perhaps none of these.
    if (ended > 0 && seconds > 0) latencyMs = round((1000 * seconds) / ended);
    moments.push({
      time: clock.now(),
      perSecond: round(ended / elapsed),
      failedPerSecond: round(failed / elapsed),
      latencyMs: ended === 0 ? null : latencyMs,
      queued: sum("serai_queue_messages"),
      residentBytes: sum("process_resident_memory_bytes"),
      heapBytes: sum("nodejs_heap_size_used_bytes"),
    });
    if (moments.length > KEPT) moments.shift();
  };
  record();
  const timer = clock.every(INTERVAL_MS, record, { background: true });
  ctx.scope.own("metrics history", () => timer.cancel());
  return moments;
}
