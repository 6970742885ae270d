// Turns the builder's arguments into the model's steps.
import type { DataFormatDefinition, Expression } from "../model.ts";
import { PATTERN_KEEPING_SCHEMES } from "./described.ts";
import { classNames, expressions, settings, type DraftStep } from "./draft.ts";
import { simple, toExpression, toValue } from "./expressions.ts";
import type {
  AggregateOptions,
  Balancer,
  BreakerOptions,
  FormatOptions,
  SagaOptions,
  StepDetails,
  ThrottleOptions,
} from "./options.ts";

const GROUPED_BODIES = "#class:org.apache.camel.processor.aggregate.GroupedBodyAggregationStrategy";

/** A call within the container keeps the caller's pattern. */
export function patternFor(uri: string): "InOnly" | undefined {
  return PATTERN_KEEPING_SCHEMES.some((scheme) => uri.startsWith(`${scheme}:`)) ? undefined : "InOnly";
}

/** Text is a Simple template. */
export function endpointOf(uri: unknown): Expression {
  return typeof uri === "string" ? simple(uri) : toExpression(uri);
}

export function formatOf(name: string | undefined, options: FormatOptions | undefined): DataFormatDefinition {
  if (name === undefined) throw new Error('The data format is an argument, as in unmarshal("csv") or marshal("json").');
  return { name, options };
}

export function balancerOf<Body>(balancer: Balancer<Body>): Omit<DraftStep, "kind"> {
  if (typeof balancer === "string") return { parts: { [balancer]: {} } };
  if ("weighted" in balancer)
    return {
      parts: {
        weighted: {
          options: settings({ distributionRatio: balancer.weighted.join(","), roundRobin: balancer.roundRobin }),
        },
      },
    };
  if (!("failover" in balancer))
    return { parts: { sticky: {} }, expressions: expressions({ correlationExpression: balancer.sticky }) };
  const { failover, ...options } = balancer;
  return { parts: { failover: { options: settings(options) } }, exceptions: classNames(failover) };
}

export function aggregateStep<Body>(key: unknown, options: AggregateOptions<Body>): DraftStep {
  const { completionSize, completionTimeout, completionPredicate, ...rest } = options;
  const computed: Record<string, unknown> = {};
  const fixed: Record<string, unknown> = {};
  for (const [name, limit] of Object.entries({ completionSize, completionTimeout })) {
    if (typeof limit === "function" || typeof limit === "object") computed[`${name}Expression`] = limit;
    else fixed[name] = limit;
  }
  return {
    kind: "aggregate",
    expressions: expressions({ correlationExpression: key, completionPredicate, ...computed }),
    options: { aggregationStrategy: GROUPED_BODIES, ...rest, ...fixed },
  };
}

export function throttleStep<Body>(count: unknown, { period, per, ...options }: ThrottleOptions<Body>): DraftStep {
  return {
    kind: "throttle",
    expression: toExpression(count),
    expressions: per && { correlationExpression: toExpression(per) },
    options: { timePeriodMillis: period, ...options },
  };
}

export function breakerStep({ inheritErrorHandler, ...configuration }: BreakerOptions): DraftStep {
  const parts = { resilience4jConfiguration: { options: settings(configuration) } };
  return { kind: "circuitBreaker", options: { inheritErrorHandler }, parts };
}

export function sagaStep<Body>({ options = {}, ...own }: SagaOptions<Body>): DraftStep {
  const steps = Object.entries(options).map(([key, value]) => ({
    kind: "option",
    options: { key },
    expression: toValue(value),
  }));
  return { kind: "saga", options: own, steps };
}

export function validateStep(check: string | object): DraftStep {
  if (typeof check === "string") return { kind: "validate", options: { schema: check } };
  return "~standard" in check
    ? { kind: "validate", data: check }
    : { kind: "validate", expression: toExpression(check) };
}

export function throwStep(type: string | (new (message: string) => Error), message: string): DraftStep {
  if (typeof type === "string") return { kind: "throwException", options: { exceptionType: type, message } };
  const fail = (): never => {
    throw new type(message);
  };
  return { kind: "process", expression: toExpression(fail) };
}

export function detailedStep<Body>(kind: string, details: StepDetails<Body>): DraftStep {
  const parts = Object.entries(details.parts ?? {}).map(
    ([name, options]) => [name, { options: settings(options) }] as const,
  );
  return {
    kind,
    options: details.options,
    expression: details.expression === undefined ? undefined : toExpression(details.expression),
    expressions: details.expressions && expressions(details.expressions),
    parts: details.parts && Object.fromEntries(parts),
    exceptions: details.exceptions && classNames(details.exceptions),
  };
}
