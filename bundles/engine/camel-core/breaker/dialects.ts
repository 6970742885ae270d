// The three ways in which Camel configures a circuit breaker, each with its own names and defaults.
import { choice, decimal, duration, flag, integer, list, type Option, type Options, type Values } from "caravanserai";
import { simpleName } from "caravanserai/values";
import { NO_THREADS, noEffect, refused } from "../spi/options.ts";
import type { StepPart } from "../spi/step.ts";
import type { BreakerRules } from "./breaker.ts";

export interface BreakerSettings extends BreakerRules {
  /** 0 for no limit. */
  readonly timeoutMs: number;
  /** The most calls at once, how many more may wait, and for how long. */
  readonly bulkhead?: { readonly calls: number; readonly waiting: number; readonly waitMs: number } | undefined;
  /** Simple class names. With none, every failure counts. */
  readonly recorded?: readonly string[];
  readonly ignored?: readonly string[];
  readonly forced?: "OPEN" | "CLOSED" | undefined;
  readonly withoutFallback?: boolean;
}

export interface Dialect<O extends Options = Options> extends StepPart<O> {
  /** Begins the properties that configure every breaker, as in Camel's application.properties. */
  readonly properties: string;
  settings(values: Values<O>): BreakerSettings;
}

function dialect<const O extends Options>(description: Dialect<O>): Dialect {
  return description;
}

const NEVER_SLOW = { slowPercent: 100, slowMs: Infinity, trialMs: 0 };
const PERCENT = { min: 1, max: 100 };
const TIMEOUT = {
  timeoutEnabled: flag({ doc: "Cuts the steps off after timeoutDuration." }),
  timeoutDuration: duration({ doc: "How long the steps may take.", default: "1s" }),
};
const BULKHEAD_ENABLED = flag({ doc: "Limits the calls that are under way at once." });
/** Between these, a bare number is a likely wait both in seconds and in milliseconds. */
const AMBIGUOUS = { from: 100, to: 3600 };

/** Camel took a bare number for seconds until 4.21, and takes it for milliseconds since. */
function secondsOrMilliseconds(doc: string): Option<number> {
  const option = duration({
    doc: `${doc} A bare number below 100 is seconds, and one above 3600 is ms.`,
    default: "60s",
  });
  const parse = (written: string): number => {
    const number = option.parse(written);
    if (!/^\d+$/.test(written.trim()) || number > AMBIGUOUS.to) return number;
    if (number < AMBIGUOUS.from) return number * 1000;
    throw new Error(`${number}s or ${number}ms, since Camel's versions read a bare number differently`);
  };
  return { ...option, parse };
}

const resilience4j = dialect({
  properties: "camel.resilience4j",
  options: {
    failureRateThreshold: decimal({ doc: "The percentage of failed calls that opens it.", default: 50, ...PERCENT }),
    slidingWindowSize: integer({ doc: "How many of the latest calls, or seconds, count.", default: 100, min: 1 }),
    slidingWindowType: choice(["COUNT_BASED", "TIME_BASED"], {
      doc: "Whether slidingWindowSize is calls or seconds.",
      default: "COUNT_BASED",
    }),
    minimumNumberOfCalls: integer({ doc: "Fewer calls in the window do not open it.", default: 100, min: 1 }),
    waitDurationInOpenState: secondsOrMilliseconds("How long it stays open."),
    permittedNumberOfCallsInHalfOpenState: integer({
      doc: "The calls that then test the target.",
      default: 10,
      min: 1,
    }),
    maxWaitDurationInHalfOpenState: duration({ doc: "It opens again if the test takes longer; 0 never.", default: 0 }),
    slowCallRateThreshold: decimal({ doc: "The percentage of slow calls that opens it.", default: 100, ...PERCENT }),
    slowCallDurationThreshold: secondsOrMilliseconds("A call that takes longer is slow."),
    ...TIMEOUT,
    bulkheadEnabled: BULKHEAD_ENABLED,
    bulkheadMaxConcurrentCalls: integer({ doc: "The most calls at once.", default: 25, min: 1 }),
    bulkheadMaxWaitDuration: duration({ doc: "How long a further call waits for a place.", default: 0 }),
    recordException: list({ doc: "The only classes of failure that count.", aliases: ["recordExceptions"] }),
    ignoreException: list({ doc: "Classes of failure that say nothing of the target.", aliases: ["ignoreExceptions"] }),
  },
  omitted: [
    noEffect(
      "A call that is kept away always fails, unless there is an onFallback.",
      "throwExceptionWhenHalfOpenOrOpenState",
    ),
    noEffect("The first call after the wait finds it half open.", "automaticTransitionFromOpenToHalfOpenEnabled"),
    noEffect("Steps that time out are always cut off.", "timeoutCancelRunningFuture"),
    noEffect("Calls always wait in the order of their coming.", "bulkheadFairCallHandlingEnabled"),
    noEffect(NO_THREADS, "timeoutExecutorService asynchronous slidingWindowSynchronizationStrategy"),
    noEffect("An open circuit shows in bundle:diag and in the log.", "micrometerEnabled writableStackTraceEnabled"),
    refused("Write the settings on this element.", "circuitBreaker config"),
  ],
  settings: (values) => ({
    window: { size: values.slidingWindowSize, unit: values.slidingWindowType === "COUNT_BASED" ? "calls" : "seconds" },
    leastCalls: values.minimumNumberOfCalls,
    failedPercent: values.failureRateThreshold,
    slowPercent: values.slowCallRateThreshold,
    slowMs: values.slowCallDurationThreshold,
    openMs: values.waitDurationInOpenState,
    trialCalls: values.permittedNumberOfCallsInHalfOpenState,
    trialMs: values.maxWaitDurationInHalfOpenState,
    timeoutMs: values.timeoutEnabled ? values.timeoutDuration : 0,
    bulkhead: values.bulkheadEnabled
      ? { calls: values.bulkheadMaxConcurrentCalls, waiting: Infinity, waitMs: values.bulkheadMaxWaitDuration }
      : undefined,
    recorded: values.recordException.map(simpleName),
    ignored: values.ignoreException.map(simpleName),
  }),
});

const faultTolerance = dialect({
  properties: "camel.faulttolerance",
  options: {
    failureRatio: decimal({ doc: "The percentage of failed calls that opens it.", default: 50, ...PERCENT }),
    requestVolumeThreshold: integer({ doc: "How many of the latest calls count.", default: 20, min: 1 }),
    delay: duration({ doc: "How long it stays open.", default: "5s" }),
    successThreshold: integer({ doc: "The calls that then test the target.", default: 1, min: 1 }),
    ...TIMEOUT,
    bulkheadEnabled: BULKHEAD_ENABLED,
    bulkheadMaxConcurrentCalls: integer({ doc: "The most calls at once.", default: 10, min: 1 }),
    bulkheadWaitingTaskQueue: integer({ doc: "How many more may wait for a place.", default: 10, min: 0 }),
  },
  omitted: [
    noEffect(
      NO_THREADS,
      "timeoutPoolSize timeoutScheduledExecutorService bulkheadExecutorService threadOffloadExecutorService",
    ),
    refused("Write the settings on this element.", "typedGuard circuitBreaker"),
  ],
  settings: (values) => ({
    ...NEVER_SLOW,
    window: { size: values.requestVolumeThreshold, unit: "calls" },
    leastCalls: values.requestVolumeThreshold,
    failedPercent: values.failureRatio,
    openMs: values.delay,
    trialCalls: values.successThreshold,
    timeoutMs: values.timeoutEnabled ? values.timeoutDuration : 0,
    bulkhead: values.bulkheadEnabled
      ? { calls: values.bulkheadMaxConcurrentCalls, waiting: values.bulkheadWaitingTaskQueue, waitMs: Infinity }
      : undefined,
  }),
});

const hystrix = dialect({
  properties: "camel.hystrix",
  options: {
    circuitBreakerErrorThresholdPercentage: decimal({
      doc: "The percentage of failed calls that opens it.",
      default: 50,
      ...PERCENT,
    }),
    metricsRollingStatisticalWindowInMilliseconds: duration({ doc: "The time whose calls count.", default: "10s" }),
    circuitBreakerRequestVolumeThreshold: integer({ doc: "Fewer calls in that time do not open it.", default: 20 }),
    circuitBreakerSleepWindowInMilliseconds: duration({ doc: "How long it stays open.", default: "5s" }),
    circuitBreakerEnabled: flag({ doc: "When false, it never opens.", default: true }),
    circuitBreakerForceClosed: flag({ doc: "It never opens." }),
    circuitBreakerForceOpen: flag({ doc: "It keeps every call away." }),
    executionTimeoutEnabled: flag({ doc: "Cuts the steps off after executionTimeoutInMilliseconds.", default: true }),
    executionTimeoutInMilliseconds: duration({ doc: "How long the steps may take.", default: "1s" }),
    fallbackEnabled: flag({ doc: "When false, onFallback is not run.", default: true }),
    corePoolSize: integer({
      doc: "The most calls at once; no limit by default.",
      min: 1,
      aliases: ["executionIsolationSemaphoreMaxConcurrentRequests"],
    }),
    maxQueueSize: integer({ doc: "How many more may wait for a place.", default: -1 }),
  },
  omitted: [
    noEffect(
      NO_THREADS,
      `threadPoolKey executionIsolationStrategy executionIsolationThreadInterruptOnTimeout maximumSize keepAliveTime
      fallbackIsolationSemaphoreMaxConcurrentRequests queueSizeRejectionThreshold allowMaximumSizeToDivergeFromCoreSize
      threadPoolRollingNumberStatisticalWindowInMilliseconds threadPoolRollingNumberStatisticalWindowBuckets`,
    ),
    noEffect(
      "It tunes Hystrix's statistics. An open circuit shows in bundle:diag and in the log.",
      `groupKey requestLogEnabled metricsHealthSnapshotIntervalInMilliseconds metricsRollingPercentileBucketSize
      metricsRollingPercentileEnabled metricsRollingPercentileWindowInMilliseconds
      metricsRollingPercentileWindowBuckets metricsRollingStatisticalWindowBuckets`,
    ),
  ],
  settings(values) {
    const { corePoolSize, maxQueueSize, circuitBreakerEnabled } = values;
    let forced: BreakerSettings["forced"];
    if (values.circuitBreakerForceClosed || !circuitBreakerEnabled) forced = "CLOSED";
    if (values.circuitBreakerForceOpen && circuitBreakerEnabled) forced = "OPEN";
    return {
      ...NEVER_SLOW,
      window: {
        size: Math.max(1, Math.ceil(values.metricsRollingStatisticalWindowInMilliseconds / 1000)),
        unit: "seconds",
      },
      leastCalls: values.circuitBreakerRequestVolumeThreshold,
      failedPercent: values.circuitBreakerErrorThresholdPercentage,
      openMs: values.circuitBreakerSleepWindowInMilliseconds,
      trialCalls: 1,
      timeoutMs: values.executionTimeoutEnabled ? values.executionTimeoutInMilliseconds : 0,
      bulkhead: corePoolSize ? { calls: corePoolSize, waiting: maxQueueSize, waitMs: Infinity } : undefined,
      forced,
      withoutFallback: !values.fallbackEnabled,
    };
  },
});

/** By the name of their element. */
export const DIALECTS: Readonly<Record<string, Dialect>> = {
  resilience4jConfiguration: resilience4j,
  faultToleranceConfiguration: faultTolerance,
  hystrixConfiguration: hystrix,
};
