import { Command, command, MetricSource, text, type Bound, type BundleContext } from "caravanserai";
import { HttpServer } from "caravanserai/http-server";
import { serve } from "./address.ts";
import { collect } from "./collector.ts";
import { endpoints } from "./endpoints.ts";
import { keepHistory, type Moment } from "./history.ts";
import { containerMetrics, processMetrics } from "./own-metrics.ts";
import { faultsOf } from "./readiness.ts";

export type { Moment } from "./history.ts";
export type { Fault } from "./readiness.ts";

export const needs = { http: HttpServer } as const;

function commands(ctx: BundleContext, history: readonly Moment[]): Command[] {
  return [
    command({
      name: "health:check",
      summary: "Tells whether the container is ready, and if not, why.",
      role: "viewer",
      run() {
        const faults = faultsOf(ctx.container);
        return { ready: faults.length === 0, faults };
      },
      render: ({ ready, faults }) =>
        [
          ready ? "Ready" : "Not ready",
          ...faults.map(({ name, state, reason }) => `${name} (${state}) ${reason}`.trimEnd()),
        ].join("\n"),
    }),
    command({
      name: "metrics:list",
      summary: "Lists the figures that /metrics serves.",
      role: "viewer",
      arguments: { prefix: text({ doc: "Only names that start with this.", default: "" }) },
      run: ({ prefix }) =>
        [...collect(ctx).values()]
          .filter(({ name }) => name.startsWith(prefix))
          .flatMap(({ name, samples }) => samples.map(({ labels = {}, value }) => ({ name, labels, value }))),
    }),
    command({
      name: "metrics:history",
      summary: "Shows throughput, latency, queue depth and memory over the last five minutes.",
      role: "viewer",
      run: () => [...history],
    }),
  ];
}

export async function start(ctx: BundleContext, { http }: Bound<typeof needs>): Promise<void> {
  ctx.services.register(MetricSource, { collect: () => containerMetrics(ctx) });
  ctx.services.register(MetricSource, { collect: processMetrics(ctx) });
  for (const description of commands(
    ctx,
    keepHistory(ctx, () => collect(ctx)),
  ))
    ctx.services.register(Command, description);
  await serve(ctx, http, endpoints(ctx));
}
