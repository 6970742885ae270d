// Decides before a span is described, since the SDK spends more on a span that it drops than an HTTP route can spare.
import { ROOT_CONTEXT, type Context } from "@opentelemetry/api";
import { Problem } from "caravanserai";
import type { Sampler, SdkModule } from "./sdk-types.ts";
import { isSampled, spanContextIn } from "./trace.ts";

const PARENT_BASED = "parentbased_";

function ratioOf({ core }: SdkModule): number {
  const written = core.getStringFromEnv("OTEL_TRACES_SAMPLER_ARG") ?? "1";
  const ratio = Number(written);
  if (ratio >= 0 && ratio <= 1) return ratio;
  throw new Problem("OPTION_INVALID", {
    message: `OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1, not "${written}".`,
    hint: "For 1 trace in 100, write 0.01.",
  });
}

/** The parent-based samplers: a trace that has begun elsewhere keeps its decision, and so many of the new ones are kept. */
export class Sampling {
  /** For the SDK, which also asks it about the traces that the user's own code begins. */
  readonly sampler: Sampler;
  readonly #ratio: number;
  #decided = false;

  constructor({ tracing }: SdkModule, ratio: number) {
    const always = new tracing.AlwaysOnSampler();
    const byRatio = new tracing.TraceIdRatioBasedSampler(ratio);
    const root: Sampler = { shouldSample: (...span) => (this.#decided ? always : byRatio).shouldSample(...span) };
    this.sampler = new tracing.ParentBasedSampler({ root });
    this.#ratio = ratio;
  }

  keeps(parent: Context): boolean {
    const hasCaller = parent !== ROOT_CONTEXT && spanContextIn(parent) !== undefined;
    return hasCaller ? isSampled(parent) : Math.random() < this.#ratio;
  }

  /** Starts a span that `keeps` has chosen, without a second draw. */
  keeping<T>(start: () => T): T {
    this.#decided = true;
    try {
      return start();
    } finally {
      this.#decided = false;
    }
  }
}

/**
 * Gives nothing for a sampler that ignores the parent: it goes by the trace's id, and is left to the SDK. The variables are checked
 * either way, since the SDK would take a mistake in them as a wish for every trace.
 */
export function samplingOf(library: SdkModule): Sampling | undefined {
  const ratios = new Map([
    ["always_on", () => 1],
    ["always_off", () => 0],
    ["traceidratio", () => ratioOf(library)],
  ]);
  const name = library.core.getStringFromEnv("OTEL_TRACES_SAMPLER") ?? "parentbased_always_on";
  const followsParent = name.startsWith(PARENT_BASED);
  const ratio = ratios.get(followsParent ? name.slice(PARENT_BASED.length) : name)?.();
  if (ratio !== undefined) return followsParent ? new Sampling(library, ratio) : undefined;
  throw new Problem("OPTION_INVALID", {
    message: `OTEL_TRACES_SAMPLER names no sampler: "${name}".`,
    hint: `Write one of ${[...ratios.keys()].join(", ")}, with or without ${PARENT_BASED} before it.`,
  });
}
