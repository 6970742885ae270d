// The options that sources which poll a store have in common.
import { choice, duration, flag, integer, type Values } from "caravanserai";
import type { RetryPolicy } from "caravanserai/delivery";
import { backoffDelay } from "caravanserai/internal";
import { intervalSchedule, type Schedule } from "./schedule.ts";

const UNIT_MS = { MILLISECONDS: 1, SECONDS: 1e3, MINUTES: 6e4, HOURS: 36e5, DAYS: 864e5 };
const LONGEST_RETRY_DELAY_MS = 3_600_000;

export const POLL_OPTIONS = {
  initialDelay: duration({ default: "1s", doc: "The wait before the first poll." }),
  delay: duration({ default: "500ms", doc: "The wait between polls." }),
  timeUnit: choice(["MILLISECONDS", "SECONDS", "MINUTES", "HOURS", "DAYS"], {
    default: "MILLISECONDS",
    doc: "The unit of a bare `delay` and `initialDelay`.",
  }),
  useFixedDelay: flag({ default: true, doc: "Counts `delay` from the end of a poll, and not from its start." }),
  greedy: flag({ doc: "Polls again at once after a poll that took something." }),
  repeatCount: integer({ default: 0, min: 0, doc: "How many polls to make; 0 for no end." }),
  sendEmptyMessageWhenIdle: flag({ doc: "Starts an exchange with no body after a poll that found nothing." }),
};

export const RETRY_OPTIONS = {
  maxAttempts: integer({ default: 4, min: 1, doc: "How often a failing message is tried before it is parked." }),
  retryDelay: duration({
    default: "1s",
    doc: "The wait after a message's first failure. It doubles each time, up to an hour.",
  }),
};

export function pollSchedule(options: Values<typeof POLL_OPTIONS>, written: ReadonlySet<string>): Schedule {
  const inUnit = (name: "delay" | "initialDelay"): number =>
    options[name] * (written.has(name) ? UNIT_MS[options.timeUnit] : 1);
  return intervalSchedule(inUnit("initialDelay"), inUnit("delay"), !options.useFixedDelay);
}

export function doublingRetry({ maxAttempts, retryDelay }: Values<typeof RETRY_OPTIONS>): RetryPolicy {
  return {
    maximum: maxAttempts - 1,
    delay: (failures) => backoffDelay({ firstMs: retryDelay, longestMs: LONGEST_RETRY_DELAY_MS }, failures),
  };
}
