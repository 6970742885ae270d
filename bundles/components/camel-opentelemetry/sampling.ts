// Asks the SDK's sampler before a span is described, since the SDK spends more on a span that it drops than an HTTP
// route can spare.
import { randomBytes } from "node:crypto";
import { SpanKind, type Context } from "@opentelemetry/api";
import { Problem } from "caravanserai";
import type { IdGenerator, Sampler, SdkModule } from "./sdk-types.ts";

const PARENT_BASED = "parentbased_";
const RANDOM_BYTES_AT_ONCE = 2048;

let randomDigits = "";
let usedDigits = 0;

function randomHex(length: number): string {
  if (usedDigits + length > randomDigits.length) {
    randomDigits = randomBytes(RANDOM_BYTES_AT_ONCE).toString("hex");
    usedDigits = 0;
  }
  usedDigits += length;
  return randomDigits.slice(usedDigits - length, usedDigits);
}

export const newTraceId = (): string => randomHex(32);
export const newSpanId = (): string => randomHex(16);

function ratioOf({ core }: SdkModule): number {
  const written = core.getStringFromEnv("OTEL_TRACES_SAMPLER_ARG") ?? "1";
  const ratio = Number(written);
  if (ratio >= 0 && ratio <= 1) return ratio;
  throw new Problem("OPTION_INVALID", {
    message: `OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1, not "${written}".`,
    hint: "For 1 trace in 100, write 0.01.",
  });
}

/** The SDK would take a mistake in either variable as a wish for every trace. */
function samplerOf(library: SdkModule): Sampler {
  const { core, tracing } = library;
  const roots = new Map<string, () => Sampler>([
    ["always_on", () => new tracing.AlwaysOnSampler()],
    ["always_off", () => new tracing.AlwaysOffSampler()],
    ["traceidratio", () => new tracing.TraceIdRatioBasedSampler(ratioOf(library))],
  ]);
  const written = core.getStringFromEnv("OTEL_TRACES_SAMPLER") ?? "parentbased_always_on";
  const name = written.trim().toLowerCase();
  const followsParent = name.startsWith(PARENT_BASED);
  const root = roots.get(followsParent ? name.slice(PARENT_BASED.length) : name)?.();
  if (root) return followsParent ? new tracing.ParentBasedSampler({ root }) : root;
  throw new Problem("OPTION_INVALID", {
    message: `OTEL_TRACES_SAMPLER names no sampler: "${written}".`,
    hint: `Write one of ${[...roots.keys()].join(", ")}, with or without ${PARENT_BASED} before it.`,
  });
}

export class Sampling implements IdGenerator {
  readonly sampler: Sampler;
  readonly #dropped: number;
  #chosenTraceId: string | undefined;

  constructor(library: SdkModule) {
    this.sampler = samplerOf(library);
    this.#dropped = library.tracing.SamplingDecision.NOT_RECORD;
  }

  /** The standard samplers look at the parent and the id alone. */
  keeps(parent: Context, traceId: string): boolean {
    return this.sampler.shouldSample(parent, traceId, "", SpanKind.INTERNAL, {}, []).decision !== this.#dropped;
  }

  /** A trace that `start` begins gets the id that the sampler was asked about. */
  withTraceId<T>(traceId: string, start: () => T): T {
    this.#chosenTraceId = traceId;
    try {
      return start();
    } finally {
      this.#chosenTraceId = undefined;
    }
  }

  generateTraceId(): string {
    return this.#chosenTraceId ?? newTraceId();
  }

  generateSpanId(): string {
    return newSpanId();
  }
}
