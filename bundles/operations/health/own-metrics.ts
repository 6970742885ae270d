import { monitorEventLoopDelay } from "node:perf_hooks";
import { metricsOf, type BundleContext, type Metric } from "caravanserai";
import { clock } from "caravanserai/internal";
import { budget, connectionCap } from "caravanserai/internal";
import { faultsOf } from "./readiness.ts";

const STATES = ["Installed", "Resolved", "Starting", "Active", "Draining", "Stopping", "Waiting", "Failure"];
const RESOLUTION_MS = 20;
const WINDOW_MS = 30_000;

export function containerMetrics({ container }: BundleContext): Metric[] {
  const bundles = container.bundles.list();
  const refused = container.deploy.files().filter(({ state }) => state === "failed" || state === "waiting").length;
  return [
    ...metricsOf([container.version], (version) => ({ version }), {
      serai_info: ["The container's version.", () => 1],
    }),
    ...metricsOf([undefined], () => undefined, {
      serai_ready: ["1 while all that should run does.", () => Number(faultsOf(container, bundles).length === 0)],
      serai_deploy_files_not_running: ["Files in deploy/ whose present content waits or was refused.", () => refused],
    }),
    ...metricsOf([undefined], () => undefined, {
      serai_memory_budget_bytes: ["The most bytes of messages in memory.", () => budget.limit],
      serai_connections: ["Connections accepted by HTTP and the broker.", () => connectionCap.open],
      serai_connections_limit: ["The most that are accepted.", () => connectionCap.limit],
      serai_connections_refused_total: ["Connections closed at that limit.", () => connectionCap.refused],
    }),
    ...metricsOf(budget.uses(), ({ kind }) => ({ kind }), {
      serai_memory_budget_used_bytes: ["Bytes of messages in memory.", ({ bytes }) => bytes],
      serai_memory_budget_waiting: ["Messages that wait for room in memory.", ({ waiting }) => waiting],
    }),
    ...metricsOf(STATES, (state) => ({ state }), {
      serai_bundles: ["Bundles in each state.", (state) => bundles.filter((bundle) => bundle.state === state).length],
    }),
    ...metricsOf(bundles, ({ name, version }) => ({ bundle: name, version }), {
      serai_bundle_up: [
        "1 while the bundle is active and has no outage.",
        ({ state, conditions }) =>
          Number((state === "Active" || state === "Draining") && conditions.every(({ kind }) => kind === "note")),
      ],
    }),
  ];
}

/** Starts watching the event loop. */
export function processMetrics(ctx: BundleContext): () => Metric[] {
  const delays = monitorEventLoopDelay({ resolution: RESOLUTION_MS });
  // The histogram holds whole intervals, in nanoseconds.
  const delayAt = (percentile: number): number =>
    Math.max(0, delays.percentile(percentile) / 1e6 - RESOLUTION_MS) / 1000;
  const present = (): number[] => [50, 99, 100].map(delayAt);
  let previous = [0, 0, 0];
  const nextWindow = (): void => {
    previous = present();
    delays.reset();
  };
  const timer = clock.every(WINDOW_MS, nextWindow, { background: true });
  delays.enable();
  ctx.scope.own("event loop monitor", () => {
    timer.cancel();
    delays.disable();
  });
  return () => {
    const [median, high, longest] = present().map((delay, index) => Math.max(delay, previous[index]!));
    return metricsOf([process.cpuUsage()], () => undefined, {
      process_cpu_seconds_total: ["Processor time used.", ({ user, system }) => (user + system) / 1e6],
      process_start_time_seconds: [
        "When the process started, since 1970.",
        () => Math.round(performance.timeOrigin / 1000),
      ],
      process_resident_memory_bytes: ["Memory in use.", () => process.memoryUsage.rss()],
      nodejs_heap_size_used_bytes: ["JavaScript heap in use.", () => process.memoryUsage().heapUsed],
      nodejs_eventloop_lag_p50_seconds: ["Median delay of the event loop in the last 30 to 60 s.", () => median!],
      nodejs_eventloop_lag_p99_seconds: ["Its 99th percentile.", () => high!],
      nodejs_eventloop_lag_max_seconds: ["Its longest.", () => longest!],
    });
  };
}
