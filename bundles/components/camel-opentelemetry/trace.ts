// Where an exchange stands in its trace. It travels on the exchange, so the engine needs no async context for it.
import {
  isSpanContextValid,
  propagation,
  trace,
  TraceFlags,
  type Context,
  type Span,
  type SpanContext,
} from "@opentelemetry/api";
import type { Trace, TraceHeaders } from "caravanserai/camel-core";
import { newSpanId, newTraceId } from "./ids.ts";

/** As many links as a span keeps by default. */
const MOST_MEMBERS = 128;

/** Counts the spans of one message's way, which a large split would otherwise flood the exporter with. */
export interface SpanCount {
  started: number;
  omitted: number;
  /** The span that reports the omitted ones. */
  readonly first: Span | undefined;
}

export function spanContextIn(context: Context): SpanContext | undefined {
  const spanContext = trace.getSpanContext(context);
  return spanContext && isSpanContextValid(spanContext) ? spanContext : undefined;
}

export function isSampled(context: Context): boolean {
  return ((spanContextIn(context)?.traceFlags ?? 0) & TraceFlags.SAMPLED) !== 0;
}

export function logFieldsOf(context: Context): Record<string, string> | undefined {
  const spanContext = spanContextIn(context);
  if (!spanContext) return undefined;
  const { traceId, spanId, traceFlags } = spanContext;
  return { trace_id: traceId, span_id: spanId, trace_flags: traceFlags.toString(16).padStart(2, "0") };
}

export abstract class ExchangeTrace implements Trace {
  abstract readonly context: Context;
  #headers: TraceHeaders | undefined;

  get logFields(): Record<string, string> {
    return logFieldsOf(this.context) ?? {};
  }

  get headers(): TraceHeaders {
    if (this.#headers) return this.#headers;
    const headers = {};
    propagation.inject(this.context, headers);
    this.#headers = headers;
    return headers;
  }
}

/** It records nothing, but its ids are still logged and passed on. Most are never asked for, so they are made late. */
export class UnsampledTrace extends ExchangeTrace {
  readonly #parent: Context;
  #context: Context | undefined;

  constructor(parent: Context) {
    super();
    this.#parent = parent;
  }

  get context(): Context {
    if (this.#context) return this.#context;
    const caller = spanContextIn(this.#parent);
    this.#context = trace.setSpanContext(this.#parent, {
      traceId: caller?.traceId ?? newTraceId(),
      spanId: newSpanId(),
      traceFlags: TraceFlags.NONE,
      traceState: caller?.traceState,
    });
    return this.#context;
  }
}

export class SampledTrace extends ExchangeTrace {
  readonly context: Context;
  readonly count: SpanCount;

  constructor(context: Context, count: SpanCount = { started: 0, omitted: 0, first: undefined }) {
    super();
    this.context = context;
    this.count = count;
  }
}

/**
 * An aggregation's group. It goes on in the trace of its first sampled member, and remembers where the others came
 * from.
 */
export class GroupTrace extends SampledTrace {
  /** By span id, since the parts of a split share theirs. */
  readonly members = new Map<string, SpanContext>();

  /** A group may stay open for days, so it keeps the ids of its members' spans and lets go of the spans. */
  constructor({ context }: SampledTrace) {
    super(trace.setSpanContext(context, spanContextIn(context)!));
  }

  add({ context }: SampledTrace): this {
    const member = spanContextIn(context)!;
    if (this.members.size < MOST_MEMBERS) this.members.set(member.spanId, member);
    return this;
  }
}
