import { choice, decimal, integer, list, type Logger } from "caravanserai";
import { messageOf, type XmlElement } from "caravanserai/internal";
import { Circuit, Outage, type CircuitRules, type Processor } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { errorCodeOf } from "../flow/flow.ts";
import { settingsOf, single, textIn } from "../read/elements.ts";
import { optionalText, wholeNumber } from "../read/values.ts";
import { DELIVERY, ErrorCode, withCode, type Search } from "./delivery.ts";

const DEFAULT_SUSPENSION_MS = 30_000;
const DEFAULT_TIMEOUT_MS = 120_000;
const ACTION_ONLY_TIMEOUT_MS = 30_000;
const TIMEOUT_CODES = [ErrorCode.timedOut, ErrorCode.connectionClosed].map(String);

/** Failures after which no other member of a group is tried. */
export const FINAL = new WeakSet<object>();

export const HEALTH_ELEMENTS = [
  "timeout",
  "suspendOnFailure",
  "markForSuspension",
  "suspendDurationOnFailure",
  "retryConfig",
] as const;
export type HealthElements = Record<(typeof HEALTH_ELEMENTS)[number], XmlElement[]>;

export interface HealthRules {
  readonly timeout: number | undefined;
  /** Where the duration is an expression. */
  readonly computedTimeout: ((x: Exchange) => number | undefined) | undefined;
  /** Whether the file asks for suspension. Otherwise an endpoint is suspended only while another can take its place. */
  readonly explicit: boolean;
  readonly circuit: CircuitRules;
  /** Failures with these codes suspend it only once there are more than it tolerates. */
  readonly toleratedCodes: readonly string[];
  /** Those with which other codes suspend it at once; all, if there are none. */
  readonly suspendingCodes: readonly string[];
  /** Whether a group may try another member after a failure with this code. */
  readonly retries: (code: string) => boolean;
}

/** Separated by commas or spaces. */
const codes = {
  ...list({ doc: "" }),
  parse: (written: string): readonly string[] => written.split(/[\s,]+/).filter(Boolean),
};

export function readHealthRules(children: Partial<HealthElements>): HealthRules {
  const number = integer({ doc: "" });
  const timeout = settingsOf(single(children.timeout ?? []), {
    duration: optionalText,
    responseAction: choice(["fault", "discard", "never"], { doc: "", aliases: ["action"] }),
  });
  const durationOf = timeout.duration === undefined ? undefined : wholeNumber(timeout.duration, children.timeout![0]!);
  const isComputed = timeout.duration?.startsWith("{") ?? false;
  const duration = isComputed ? 0 : Number(timeout.duration ?? 0);
  const suspension = settingsOf(single(children.suspendOnFailure ?? []), {
    errorCodes: codes,
    initialDuration: number,
    progressionFactor: decimal({ doc: "", default: 1 }),
    maximumDuration: integer({ doc: "", default: -1 }),
  });
  const marking = settingsOf(single(children.markForSuspension ?? []), {
    errorCodes: codes,
    retriesBeforeSuspension: number,
    retryDelay: number,
  });
  const retry = settingsOf(single(children.retryConfig ?? []), {
    disabledErrorCodes: codes,
    enabledErrorCodes: codes,
  });
  const inSeconds = single(children.suspendDurationOnFailure ?? []);
  const seconds = inSeconds ? Number(textIn(inSeconds)) : NaN;
  const written = suspension.initialDuration ?? (Number.isNaN(seconds) ? -1 : seconds * 1000);
  return {
    computedTimeout: isComputed ? (x) => Math.max(0, durationOf!(x)) || undefined : undefined,
    timeout:
      duration || (timeout.responseAction && timeout.responseAction !== "never" ? ACTION_ONLY_TIMEOUT_MS : undefined),
    explicit: written >= 0,
    circuit: {
      tolerated: marking.retriesBeforeSuspension ?? 0,
      pauseMs: marking.retryDelay ?? 0,
      open: {
        firstMs: written >= 0 ? written : DEFAULT_SUSPENSION_MS,
        multiplier: Math.max(1, suspension.progressionFactor),
        longestMs: suspension.maximumDuration < 0 ? Infinity : suspension.maximumDuration,
      },
    },
    toleratedCodes: marking.errorCodes.length > 0 ? marking.errorCodes : TIMEOUT_CODES,
    suspendingCodes: suspension.errorCodes,
    retries: (code) =>
      !retry.disabledErrorCodes.includes(code) &&
      (retry.enabledErrorCodes.length === 0 || retry.enabledErrorCodes.includes(code)),
  };
}

export function httpTimeoutOf(rules: HealthRules): number {
  return rules.timeout ?? DEFAULT_TIMEOUT_MS;
}

/** Keeps messages away from an endpoint for a while after it has failed. */
export function withSuspension(send: Processor, rules: HealthRules, label: string, log: Logger): Processor {
  const circuit = new Circuit(rules.circuit);
  const count = (code: string): number => {
    if (rules.toleratedCodes.includes(code)) return circuit.failed();
    return rules.suspendingCodes.length === 0 || rules.suspendingCodes.includes(code) ? circuit.trip() : 0;
  };
  const succeeded = (): void => circuit.succeeded();
  const failed = (error: Error, search: Search | undefined): never => {
    const code = errorCodeOf(error)?.toString();
    if (code === undefined) throw error;
    const ms = count(code);
    if (rules.explicit && ms > 0) log.warn("The endpoint %s is suspended for %d ms: %s", label, ms, messageOf(error));
    if (!rules.retries(code)) FINAL.add(error);
    search?.failures.push(error);
    throw error;
  };
  const isPassedOver = (search: Search | undefined): boolean => {
    if (search?.lastResort) return !search.skipped.delete(circuit);
    if (circuit.openForMs === 0) return false;
    if (!rules.explicit) search?.skipped.add(circuit);
    return rules.explicit || search !== undefined;
  };
  return (x) => {
    const { search } = DELIVERY.get(x)!;
    if (isPassedOver(search)) {
      const details = { retryAfterMs: rules.explicit ? circuit.openForMs : 0 };
      const outage = new Outage(`The endpoint ${label}`, "it is suspended after a failure", undefined, details);
      if (rules.explicit && !search?.lastResort) search?.failures.push(outage);
      throw withCode(outage, ErrorCode.suspended);
    }
    try {
      const sending = send(x);
      if (!(sending instanceof Promise)) return succeeded();
      return sending.then(succeeded, (error: unknown) => failed(error as Error, search));
    } catch (error) {
      return failed(error as Error, search);
    }
  };
}
