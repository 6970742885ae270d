import { choice, decimal, duration, flag, integer, text, type Values } from "caravanserai";
import { backoffDelay } from "caravanserai/internal";

export const LEVELS = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "OFF"] as const;

export const POLICY_OPTIONS = {
  maximumRedeliveries: integer({ doc: "Further tries of the failing step; -1 for no limit.", default: 0 }),
  redeliveryDelay: duration({ doc: "The pause before a further try.", default: "1s" }),
  useExponentialBackOff: flag({ doc: "Multiplies the pause each time." }),
  backOffMultiplier: decimal({ doc: "What the pause is multiplied by.", default: 2 }),
  maximumRedeliveryDelay: duration({ doc: "The longest pause.", default: "60s" }),
  useCollisionAvoidance: flag({ doc: "Varies the pause at random." }),
  collisionAvoidanceFactor: decimal({ doc: "By how much, as a fraction.", default: 0.15 }),
  delayPattern: text({ doc: "Pauses by try, such as 1:100;5:2000." }),
  disableRedelivery: flag({ doc: "Makes no further tries." }),
  allowRedeliveryWhileStopping: flag({ doc: "Goes on trying during a drain.", default: true }),
  retryAttemptedLogLevel: choice(LEVELS, { doc: "The level at which each try is logged.", default: "DEBUG" }),
  logRetryAttempted: flag({ doc: "Logs each try.", default: true }),
  logHandled: flag({ doc: "Logs failures that are handled." }),
  logContinued: flag({ doc: "Logs failures that the route continues after." }),
};

/** A failure that nothing handles is always logged, once, with its stack. */
export const POLICY_INERT = [
  "retriesExhaustedLogLevel",
  "retryAttemptedLogInterval",
  "logStackTrace",
  "logRetryStackTrace",
  "logExhausted",
  "logNewException",
  "logExhaustedMessageHistory",
  "logExhaustedMessageBody",
  "exchangeFormatter",
];

export type Policy = Values<typeof POLICY_OPTIONS>;

export function allowedTries(policy: Policy): number {
  return policy.disableRedelivery ? 0 : policy.maximumRedeliveries;
}

/** The pause before the further try with this number, counted from 1. */
export function pauseBefore(policy: Policy, attempt: number): number {
  if (policy.delayPattern) {
    const steps = policy.delayPattern.split(";").map((step) => step.split(":").map(Number));
    return steps.findLast(([from]) => from! <= attempt)?.[1] ?? 0;
  }
  const { redeliveryDelay, maximumRedeliveryDelay } = policy;
  const backoff = {
    firstMs: redeliveryDelay,
    longestMs: maximumRedeliveryDelay > 0 ? Math.max(maximumRedeliveryDelay, redeliveryDelay) : Infinity,
    multiplier: policy.useExponentialBackOff ? Math.max(1, policy.backOffMultiplier) : 1,
    jitter: policy.useCollisionAvoidance ? policy.collisionAvoidanceFactor : 0,
  };
  return backoffDelay(backoff, attempt);
}
