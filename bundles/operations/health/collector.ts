import { MetricSource, type BundleContext, type Metric, type MetricSample } from "caravanserai";
import { messageOf } from "caravanserai/internal";

const METRIC_NAME = /^[a-z_:][\w:]*$/i;
const LABEL_NAME = /^(?!__)[a-z_]\w*$/i;

function check({ name, help, type, samples }: Metric): void {
  if (typeof name !== "string" || !METRIC_NAME.test(name))
    throw new Error(`"${name}" cannot name a metric; use letters, digits and _.`);
  if (!help || !["counter", "gauge"].includes(type))
    throw new Error(`${name} needs a help text, and the type counter or gauge.`);
  for (const { labels, value } of samples) {
    if (!Number.isFinite(value) || (type === "counter" && value < 0))
      throw new Error(`${name} cannot have the value ${value}.`);
    for (const label in labels)
      if (!LABEL_NAME.test(label)) throw new Error(`${name} cannot have a label named "${label}".`);
  }
}

function withOneSampleEach(metric: Metric): Metric {
  const byLabels = new Map<string, MetricSample>();
  const merge = metric.merge === "least" ? Math.min : (first: number, second: number): number => first + second;
  for (const sample of metric.samples) {
    const key = JSON.stringify(sample.labels ?? {});
    const earlier = byLabels.get(key);
    byLabels.set(key, earlier ? { ...earlier, value: merge(earlier.value, sample.value) } : sample);
  }
  return { ...metric, samples: [...byLabels.values()] };
}

/**
 * Gathers every source's metrics, one for each name. A faulty source is left out and shown in `bundle:diag`; the others
 * still count.
 */
export function collect(ctx: BundleContext): Map<string, Metric> {
  const metrics = new Map<string, Metric>();
  const faults: string[] = [];
  for (const { service, bundleId } of ctx.services.references(MetricSource)) {
    try {
      const offered = service.collect();
      offered.forEach(check);
      for (const metric of offered) {
        const earlier = metrics.get(metric.name);
        if (earlier && earlier.type !== metric.type) throw new Error(`${metric.name} is a ${earlier.type} elsewhere.`);
        const merged = earlier && withOneSampleEach({ ...earlier, samples: earlier.samples.concat(metric.samples) });
        metrics.set(metric.name, merged ?? metric);
      }
    } catch (error) {
      faults.push(`Metrics of ${ctx.container.bundles.get(bundleId)?.name} are left out: ${messageOf(error)}`);
    }
  }
  ctx.setCondition("metrics", faults.join(" ") || undefined, "note");
  return metrics;
}

/** In Prometheus's text format. Samples with equal labels are added up. */
export async function expose(metrics: Iterable<Metric>): Promise<{ contentType: string; text: string }> {
  const {
    default: { Counter, Gauge, Registry },
  } = await import("prom-client");
  const registry = new Registry();
  for (const { name, help, type, samples } of metrics) {
    if (samples.length === 0) continue;
    const settings = {
      name,
      help,
      labelNames: [...new Set(samples.flatMap(({ labels = {} }) => Object.keys(labels)))],
      registers: [registry],
    };
    const metric = type === "counter" ? new Counter(settings) : new Gauge(settings);
    for (const { labels = {}, value } of samples) metric.inc(labels, value);
  }
  return { contentType: registry.contentType, text: await registry.metrics() };
}
