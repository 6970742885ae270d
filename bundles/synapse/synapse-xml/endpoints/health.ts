import { choice, decimal, integer, list, type Logger, type Options, type Values } from "caravanserai";
import { messageOf, readOptions, type XmlElement } from "caravanserai/internal";
import { Outage, type Processor } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { errorCodeOf } from "../flow/flow.ts";
import { single } from "../read/reading.ts";
import { optionalText, wholeNumber } from "../read/values.ts";
import { DELIVERY, ErrorCode, withCode } from "./delivery.ts";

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
  readonly suspendingCodes: readonly string[];
  readonly initialDuration: number;
  readonly progressionFactor: number;
  readonly maximumDuration: number;
  readonly toleratedCodes: readonly string[];
  readonly tolerated: number;
  /** Whether a group may try another member after a failure with this code. */
  readonly retries: (code: string) => boolean;
}

/** Synapse writes these settings as child elements. */
function settingsOf<O extends Options>(children: readonly XmlElement[], options: O): Values<O> {
  const element = single(children);
  const written = (element?.children ?? []).filter(({ text }) => text.trim() !== "");
  const at = (name: string): XmlElement["at"] | undefined => written.find((child) => child.name === name)?.at;
  return readOptions(
    options,
    written.map(({ name, text }) => [name, text.trim()] as const),
    { subject: `<${element?.name}>`, at },
  );
}

export function readHealthRules(children: Partial<HealthElements>): HealthRules {
  const number = integer({ doc: "" });
  const timeout = settingsOf(children.timeout ?? [], {
    duration: optionalText,
    responseAction: choice(["fault", "discard", "never"], { doc: "", aliases: ["action"] }),
  });
  const durationOf = timeout.duration === undefined ? undefined : wholeNumber(timeout.duration, children.timeout![0]!);
  const isComputed = timeout.duration?.startsWith("{") ?? false;
  const duration = isComputed ? 0 : Number(timeout.duration ?? 0);
  const suspension = settingsOf(children.suspendOnFailure ?? [], {
    errorCodes: list({ doc: "" }),
    initialDuration: number,
    progressionFactor: decimal({ doc: "", default: 1 }),
    maximumDuration: number,
  });
  const marking = settingsOf(children.markForSuspension ?? [], {
    errorCodes: list({ doc: "" }),
    retriesBeforeSuspension: number,
    retryDelay: number,
  });
  const retry = settingsOf(children.retryConfig ?? [], {
    disabledErrorCodes: list({ doc: "" }),
    enabledErrorCodes: list({ doc: "" }),
  });
  const seconds = Number(single(children.suspendDurationOnFailure ?? [])?.text ?? NaN);
  const written = suspension.initialDuration ?? (Number.isNaN(seconds) ? -1 : seconds * 1000);
  return {
    computedTimeout: isComputed ? (x) => Math.max(0, durationOf!(x)) || undefined : undefined,
    timeout:
      duration || (timeout.responseAction && timeout.responseAction !== "never" ? ACTION_ONLY_TIMEOUT_MS : undefined),
    explicit: written >= 0,
    suspendingCodes: suspension.errorCodes,
    initialDuration: written >= 0 ? written : DEFAULT_SUSPENSION_MS,
    progressionFactor: Math.max(1, suspension.progressionFactor),
    maximumDuration:
      suspension.maximumDuration === undefined || suspension.maximumDuration < 0
        ? Infinity
        : suspension.maximumDuration,
    toleratedCodes: marking.errorCodes.length > 0 ? marking.errorCodes : TIMEOUT_CODES,
    tolerated: marking.retriesBeforeSuspension ?? 0,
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
  let suspendedUntil = 0;
  let lastDuration = 0;
  let strikes = 0;
  const noteFailure = (error: unknown): void => {
    const code = errorCodeOf(error)?.toString();
    if (code === undefined || Date.now() < suspendedUntil) return;
    const marks = rules.toleratedCodes.includes(code);
    const suspends =
      rules.suspendingCodes.length === 0 ||
      rules.suspendingCodes.includes(code) ||
      (marks && !rules.suspendingCodes.includes("-1"));
    if (!suspends || (marks && ++strikes <= rules.tolerated)) return;
    lastDuration = Math.min(rules.maximumDuration, lastDuration * rules.progressionFactor || rules.initialDuration);
    suspendedUntil = Date.now() + lastDuration;
    if (rules.explicit && lastDuration > 0)
      log.warn("The endpoint %s is suspended for %d ms: %s", label, lastDuration, messageOf(error));
  };
  const succeeded = (): void => {
    suspendedUntil = 0;
    lastDuration = 0;
    strikes = 0;
  };
  const failed = (error: unknown): never => {
    noteFailure(error);
    const code = errorCodeOf(error);
    if (code !== undefined && !rules.retries(String(code))) FINAL.add(error as Error);
    throw error;
  };
  return (x) => {
    if (suspendedUntil > 0 && Date.now() < suspendedUntil && (rules.explicit || DELIVERY.get(x)?.hasAlternative)) {
      throw withCode(new Outage(`The endpoint ${label}`, "it is suspended after a failure"), ErrorCode.suspended);
    }
    return Promise.resolve(send(x)).then(succeeded, failed);
  };
}
