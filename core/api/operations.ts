import { serviceKey, type ServiceKey } from "./services.ts";

export interface MetricSample {
  readonly labels?: Readonly<Record<string, string>>;
  readonly value: number;
}

export interface Metric {
  /** In Prometheus's manner, such as `orders_accepted_total`. Samples of one name from several sources are merged. */
  readonly name: string;
  readonly help: string;
  /** A counter only rises, until it starts again at 0. */
  readonly type: "counter" | "gauge";
  /** How samples with equal labels, such as those of a group's workers, become one. They are added up by default. */
  readonly merge?: "sum" | "least";
  readonly samples: readonly MetricSample[];
}

/**
 * Adds figures to `/metrics`, which needs no sign-in. The feature `health` asks every two seconds, so `collect` must be
 * quick.
 */
export interface MetricSource {
  collect(): readonly Metric[];
}

export const MetricSource: ServiceKey<MetricSource> = serviceKey("serai.MetricSource");

/** One metric for each of `figures`, with a sample for each item. A name that ends in `_total` is a counter. */
export function metricsOf<T>(
  items: readonly T[],
  labelsOf: (item: T) => MetricSample["labels"],
  figures: Readonly<Record<string, readonly [help: string, read: (item: T) => number]>>,
): Metric[] {
  const labels = items.map(labelsOf);
  return Object.entries(figures).map(([name, [help, read]]) => ({
    name,
    help,
    type: name.endsWith("_total") ? "counter" : "gauge",
    samples: items.map((item, index) => ({ labels: labels[index], value: read(item) })),
  }));
}

/**
 * A folder that changes even while every bundle is drained, so that `system:backup` must leave its copying to its
 * owner.
 */
export interface BackupSource {
  /** Absolute. */
  readonly folder: string;
  /** Makes `into` a copy of one moment. It is on the file system of `data/`, and is only read and deleted. */
  copy(into: string): Promise<void>;
}

export const BackupSource: ServiceKey<BackupSource> = serviceKey("serai.BackupSource");
