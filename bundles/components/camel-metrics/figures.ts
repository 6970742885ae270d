import type { Metric, MetricSource } from "caravanserai";

/** Names may come from messages, and each one costs memory here and in whatever stores the metrics. */
const MAX_NAMES = 1000;
const OVERFLOW = "(other)";

const FAMILIES = {
  serai_flow_counter: ["gauge", "The counters of metrics: endpoints."],
  serai_flow_meter_total: ["counter", "The events that their meters have marked."],
  serai_flow_histogram_count: ["counter", "How many values their histograms have been given."],
  serai_flow_histogram_sum: ["gauge", "The sum of those values."],
  serai_flow_timer_count: ["counter", "How many times their timers have been stopped."],
  serai_flow_timer_seconds_total: ["counter", "The time that they ran."],
} as const;

/** The figures outlast a redeploy, as they do in Camel's registry. */
export class Figures implements MetricSource {
  readonly #families = new Map<keyof typeof FAMILIES, Map<string, number>>();

  add(family: keyof typeof FAMILIES, name: string, amount: number): void {
    if (!this.#families.has(family)) this.#families.set(family, new Map());
    const values = this.#families.get(family)!;
    const key = values.has(name) || values.size < MAX_NAMES ? name : OVERFLOW;
    values.set(key, (values.get(key) ?? 0) + amount);
  }

  collect(): Metric[] {
    return Array.from(this.#families, ([family, values]) => ({
      name: family,
      type: FAMILIES[family][0],
      help: FAMILIES[family][1],
      samples: Array.from(values, ([name, value]) => ({ labels: { name }, value })),
    }));
  }
}
