import { choice, integer, MetricSource, Problem, type BundleContext, type Values } from "caravanserai";
import { component, refused, registerComponent, toText, type Site } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { Figures } from "./figures.ts";

const MAX_NAME_LENGTH = 200;

const options = {
  increment: integer({ doc: "What a counter rises by; 1 unless it is decremented." }),
  decrement: integer({ doc: "What a counter falls by." }),
  mark: integer({ default: 1, min: 0, doc: "How many events a meter marks." }),
  value: integer({ doc: "What a histogram is given." }),
  action: choice(["start", "stop"], { doc: "What a timer does." }),
};
type Measure = (x: Exchange, name: string, settings: Values<typeof options>, figures: Figures) => void;

/** A header stands over the option, and serves for one endpoint only. */
function taken(x: Exchange, header: string): string | undefined {
  const value = x.headers.get(header);
  x.headers.delete(header);
  return value === undefined || value === null ? undefined : toText(value);
}

function numberIn(x: Exchange, header: string): number | undefined {
  const text = taken(x, header);
  if (text === undefined || Number.isFinite(Number(text))) return text === undefined ? undefined : Number(text);
  throw new Problem("OPTION_INVALID", { message: `The header ${header} must be a number, not "${text}".` });
}

const MEASURES: ReadonlyMap<string, Measure> = new Map<string, Measure>(
  Object.entries({
    counter(x, name, settings, figures) {
      const increment = numberIn(x, "CamelMetricsCounterIncrement") ?? settings.increment;
      const decrement = numberIn(x, "CamelMetricsCounterDecrement") ?? settings.decrement;
      figures.add("serai_flow_counter", name, increment ?? -(decrement ?? -1));
    },
    meter(x, name, { mark }, figures) {
      figures.add("serai_flow_meter_total", name, Math.max(numberIn(x, "CamelMetricsMeterMark") ?? mark, 0));
    },
    histogram(x, name, settings, figures) {
      const value = numberIn(x, "CamelMetricsHistogramValue") ?? settings.value;
      if (value === undefined) return;
      figures.add("serai_flow_histogram_count", name, 1);
      figures.add("serai_flow_histogram_sum", name, value);
    },
    timer(x, name, settings, figures) {
      const action = taken(x, "CamelMetricsTimerAction") ?? settings.action;
      const property = `timer:${name}`;
      const began = x.properties.get(property);
      if (action === "start" && began === undefined) x.properties.set(property, Date.now());
      if (action !== "stop" || typeof began !== "number") return;
      x.properties.delete(property);
      figures.add("serai_flow_timer_count", name, 1);
      figures.add("serai_flow_timer_seconds_total", name, Math.max(Date.now() - began, 0) / 1000);
    },
  } satisfies Record<string, Measure>),
);

function measureOf(path: string, { at }: Site): { measure: Measure; name: string } {
  const [, type = "meter", name = ""] = /^(?:([^:]*):)?([^]*)$/.exec(path)!;
  const measure = MEASURES.get(type.toLowerCase());
  if (measure) return { measure, name };
  const hint = "Write counter, meter, histogram or timer. For a gauge, register a MetricSource in TypeScript.";
  throw new Problem("OPTION_UNSUPPORTED", { at, message: `metrics: has no type "${type}".`, hint });
}

export function start(ctx: BundleContext): void {
  const figures = new Figures();
  ctx.services.register(MetricSource, figures);
  const gauge = "For a gauge, register a MetricSource in TypeScript.";
  const metrics = component({
    schemes: ["metrics"],
    summary: "Counts and times what a route does, for `/metrics`.",
    syntax: "metrics:counter|meter|histogram|timer:name",
    pathParameters: "metricsType:metricsName",
    keepsBody: true,
    keepsPattern: true,
    staysInside: true,
    options,
    omitted: [refused(gauge, "subject")],
    omittedHeaders: [refused(gauge, "CamelMetricsGaugeSubject")],
    prepare: ({ path }, site) => measureOf(path, site),
    produce({ path, options: settings }, site) {
      const { measure, name } = measureOf(path, site);
      return (x) => measure(x, (taken(x, "CamelMetricsName") ?? name).slice(0, MAX_NAME_LENGTH), settings, figures);
    },
  });
  registerComponent(ctx.services, metrics);
}
