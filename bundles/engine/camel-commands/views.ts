import { clock, formatPlace } from "caravanserai/internal";
import type { Snapshot, Statistics, StepInfo, Timing } from "caravanserai/camel-core";

export function uptime(startedAt: number | undefined): string {
  if (startedAt === undefined) return "";
  const seconds = Math.floor((clock.now() - startedAt) / 1000);
  const parts = [
    `${Math.floor(seconds / 86_400)}d`,
    `${Math.floor(seconds / 3600) % 24}h`,
    `${Math.floor(seconds / 60) % 60}m`,
    `${seconds % 60}s`,
  ];
  return parts
    .slice(Math.min(3, (parts.findIndex((part) => !part.startsWith("0")) + 4) % 4))
    .slice(0, 2)
    .join(" ");
}

export function counts({ total, failed, inflight }: Statistics): Pick<Statistics, "total" | "failed" | "inflight"> {
  return { total, failed, inflight };
}

function timingText(timing: Timing | undefined): string {
  return timing?.count
    ? `mean ${timing.mean.toFixed(3)} ms, min ${timing.min.toFixed(3)}, max ${timing.max.toFixed(3)}`
    : "";
}

export function statisticsLines({
  total,
  completed,
  failed,
  handled,
  redeliveries,
  inflight,
  timing,
}: Statistics): string[] {
  return [
    `Exchanges: ${total} total, ${completed} completed, ${failed} failed, ${inflight} in flight`,
    `Failures handled: ${handled}`,
    `Redeliveries: ${redeliveries}`,
    ...(timing?.count ? [`Time: ${timingText(timing)}`] : []),
  ];
}

/** The steps as a tree, each with its counts. */
export function stepLines(steps: readonly StepInfo[]): string[] {
  const flatten = (level: readonly StepInfo[], depth: number): [string, StepInfo][] => {
    return level.flatMap((step): [string, StepInfo][] => [
      [`${"  ".repeat(depth)}${step.id} ${step.label}`, step],
      ...flatten(step.steps, depth + 1),
    ]);
  };
  const rows = flatten(steps, 0);
  const width = Math.max(4, ...rows.map(([name]) => name.length));
  const line = (name: string, total: unknown, failed: unknown, time: string): string => {
    return `${name.padEnd(width)} ${String(total).padStart(8)} ${String(failed).padStart(7)}  ${time}`.trimEnd();
  };
  return [
    line("Step", "Total", "Failed", ""),
    ...rows.map(([name, { total, failed, timing }]) => line(name, total, failed, timingText(timing))),
  ];
}

export function snapshotLines({
  time,
  routeId,
  stepId,
  label,
  at,
  exchangeId,
  correlationId,
  headers,
  body,
  bodyType,
  error,
  closes,
}: Snapshot): string[] {
  const ids = correlationId === exchangeId ? exchangeId : `${exchangeId} (of ${correlationId})`;
  return [
    `${new Date(time).toISOString()} ${routeId}/${stepId} ${closes ? "end of " : ""}${label}${at ? ` at ${formatPlace(at)}` : ""} ${ids}`,
    ...Object.entries(headers).map(([name, value]) => `  ${name}: ${value}`),
    `  Body (${bodyType}): ${body ?? "none"}`.replaceAll("\n", "\n    "),
    ...(error === undefined ? [] : [`  Error: ${error}`]),
  ];
}
