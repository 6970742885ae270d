// Starts and ends spans, whatever they stand for.
import {
  context,
  propagation,
  ROOT_CONTEXT,
  SpanStatusCode,
  trace,
  type Context,
  type Span,
  type SpanOptions,
  type TextMapGetter,
  type Tracer,
} from "@opentelemetry/api";
import { classesOf, type RouteExchange } from "caravanserai/camel-core";
import type { Exchange, Headers } from "caravanserai/routes";
import type { Sampling } from "./sampling.ts";
import { isSampled, SampledTrace, UnsampledTrace, type ExchangeTrace } from "./trace.ts";

/** Half of what the SDK's queue holds by default. */
const MOST_SPANS_A_MESSAGE = 1000;
const W3C_FIELDS = new Set(["traceparent", "tracestate", "baggage"]);

export interface SpanDescription extends SpanOptions {
  readonly name: string;
}

/** Called only for a span that is recorded. */
export type Describe = (parent: Context) => SpanDescription;

export interface Started {
  readonly trace: ExchangeTrace;
  /** Absent when nothing is recorded. */
  readonly span?: Span;
}

const MESSAGE_HEADERS: TextMapGetter<Headers> = {
  keys: (headers) => headers.keys(),
  get(headers, name) {
    const value = headers.get(name);
    return typeof value === "string" ? value : undefined;
  },
};

export function traceOf(x: Exchange): ExchangeTrace | undefined {
  return (x as RouteExchange).trace as ExchangeTrace | undefined;
}

export function setTrace(x: Exchange, current: ExchangeTrace): void {
  (x as RouteExchange).trace = current;
}

export function markFailed(span: Span, type: string): void {
  span.setAttribute("error.type", type).setStatus({ code: SpanStatusCode.ERROR });
}

/** An error's text may quote the message, so a span gets only its class. The log has the rest, under the trace's id. */
export function endSpan(span: Span, error?: unknown): void {
  if (error !== undefined) markFailed(span, classesOf(error)[0]!);
  span.end();
}

/** Ends a span with the work, which may throw or return a promise. */
export function during<T>(span: Span | undefined, work: () => T): T {
  if (!span) return work();
  try {
    const result = work();
    if (result instanceof Promise) {
      result.then(
        () => endSpan(span),
        (error: unknown) => endSpan(span, error),
      );
    } else {
      endSpan(span);
    }
    return result;
  } catch (error) {
    endSpan(span, error);
    throw error;
  }
}

function firstSpan(parent: Context, span: Span): Started {
  const inside = trace.setSpan(parent, span);
  if (isSampled(inside)) return { trace: new SampledTrace(inside, { started: 1, omitted: 0, first: span }), span };
  return { trace: new UnsampledTrace(inside) };
}

export class Spans {
  /** The headers that the propagators write, in lower case. */
  readonly fields: readonly string[] = propagation.fields().map((name) => name.toLowerCase());
  readonly #readsOnlyW3c = this.fields.every((name) => W3C_FIELDS.has(name));
  readonly #tracer: Tracer;
  readonly #sampling: Sampling | undefined;

  constructor(version: string, sampling: Sampling | undefined) {
    this.#tracer = trace.getTracer("caravanserai", version);
    this.#sampling = sampling;
  }

  parentOfRequest(headers: Readonly<Record<string, unknown>>): Context {
    const isBare = this.#readsOnlyW3c && headers.traceparent === undefined && headers.baggage === undefined;
    return isBare ? ROOT_CONTEXT : propagation.extract(ROOT_CONTEXT, headers);
  }

  parentOfMessage({ headers }: Exchange, otherwise = ROOT_CONTEXT): Context {
    const isBare = this.#readsOnlyW3c && !headers.has("traceparent") && !headers.has("baggage");
    return isBare ? otherwise : propagation.extract(otherwise, headers, MESSAGE_HEADERS);
  }

  /** The first span of a message's way through this container. Those below it are sampled if it is. */
  enter(parent: Context, describe: Describe): Started {
    const sampling = this.#sampling;
    if (!sampling) return firstSpan(parent, this.#startSpan(parent, describe));
    if (!sampling.keeps(parent)) return { trace: new UnsampledTrace(parent) };
    const span = sampling.keeping(() => this.#startSpan(parent, describe));
    return firstSpan(parent, span);
  }

  /**
   * A span for part of an exchange's work. An exchange with no trace yet joins that of its headers, or of the code that
   * sent it.
   */
  start(x: Exchange, describe: Describe): Started {
    const outer = traceOf(x);
    if (!outer) return this.enter(this.parentOfMessage(x, context.active()), describe);
    if (!(outer instanceof SampledTrace)) return { trace: outer };
    const { count } = outer;
    if (count.started >= MOST_SPANS_A_MESSAGE) {
      count.omitted++;
      if (count.first?.isRecording()) count.first.setAttribute("camel.spans.omitted", count.omitted);
      return { trace: outer };
    }
    count.started++;
    const span = this.#startSpan(outer.context, describe);
    return { trace: new SampledTrace(trace.setSpan(outer.context, span), count), span };
  }

  #startSpan(parent: Context, describe: Describe): Span {
    const { name, ...options } = describe(parent);
    return this.#tracer.startSpan(name, options, parent);
  }
}
