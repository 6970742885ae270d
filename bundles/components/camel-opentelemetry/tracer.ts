// The engine's tracing interface, on OpenTelemetry.
import { context, propagation, ROOT_CONTEXT } from "@opentelemetry/api";
import {
  after,
  type Outcome,
  type SentRequest,
  type ServedRequest,
  type Trace,
  type TracedDatabase,
  type TracedMessage,
  type TracedRoute,
  type TraceHeaders,
  type Tracer,
  type Wait,
} from "caravanserai/camel-core";
import { memoize } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { clientSpan, endServerSpan, noteReply, serverSpan, type Mask } from "./http.ts";
import { processSpan, sendSpan } from "./messaging.ts";
import { during, endSpan, setTrace, traceOf, type SpanDescription, type Spans } from "./spans.ts";
import { tracedDatabase } from "./sql.ts";
import { GroupTrace, isSampled, SampledTrace, UnsampledTrace } from "./trace.ts";

type Settle = (outcome: Outcome) => unknown;

function routeSpan(x: Exchange, { id, contextId }: TracedRoute, stepId: string | undefined): SpanDescription {
  const group = traceOf(x);
  const members = group instanceof GroupTrace ? [...group.members.values()] : [];
  return {
    name: stepId === undefined ? `route ${id}` : `aggregate ${id}`,
    links: members.map((member) => ({ context: member })),
    attributes: {
      "camel.route.id": id,
      "camel.context.id": contextId,
      "camel.step.id": stepId,
      "camel.exchange.id": x.id,
    },
  };
}

/** Returns what puts the exchange's own headers of these names back. */
function replaceHeaders({ headers }: Exchange, names: readonly string[], replacements: TraceHeaders): () => void {
  const own = names
    .filter((name) => headers.has(name))
    .map((name) => ({ name, value: headers.get(name), source: headers.sourceOf(name) }));
  for (const { name } of own) headers.delete(name);
  for (const [name, value] of Object.entries(replacements)) headers.set(name, value);
  return () => {
    for (const name of names) headers.delete(name);
    for (const { name, value, source } of own) {
      if (source === undefined) headers.set(name, value);
      else headers.setFrom(source, name, value);
    }
  };
}

export class OpenTelemetryTracer implements Tracer {
  readonly #spans: Spans;
  readonly #mask: Mask;
  /** The secrets that fill a template are known before its route starts. */
  readonly #maskTemplate: Mask;

  constructor(spans: Spans, mask: Mask) {
    this.#spans = spans;
    this.#mask = mask;
    this.#maskTemplate = memoize(mask);
  }

  route<X extends Exchange>(x: X, route: TracedRoute, steps: (x: X) => Wait, stepId?: string): Wait {
    return traceOf(x) instanceof UnsampledTrace ? steps(x) : this.#recordRoute(x, route, steps, stepId);
  }

  #recordRoute<X extends Exchange>(x: X, route: TracedRoute, steps: (x: X) => Wait, stepId?: string): Wait {
    const outer = traceOf(x);
    const { trace, span } = this.#spans.start(x, () => routeSpan(x, route, stepId));
    setTrace(x, trace);
    if (!span) return steps(x);
    return after(steps(x), () => {
      endSpan(span, x.exception);
      // The first span stays, since a failure is logged after it has ended.
      if (outer && stepId === undefined) setTrace(x, outer);
    });
  }

  serve(x: Exchange, served: ServedRequest, template: string): void {
    const { request, response } = served;
    const parent = this.#spans.parentOfRequest(request.headers);
    const { trace, span } = this.#spans.enter(parent, () =>
      serverSpan(served, this.#maskTemplate(template), this.#mask),
    );
    setTrace(x, trace);
    if (!span) return;
    if (response.destroyed) endServerSpan(span, response);
    else response.once("close", () => endServerSpan(span, response));
  }

  call<Request extends SentRequest, Reply extends { readonly status: number }>(
    x: Exchange,
    request: Request,
    send: (request: Request) => Promise<Reply>,
  ): Promise<Reply> {
    const { trace, span } = this.#spans.start(x, () => clientSpan(request, this.#mask));
    const others = Object.entries(request.headers).filter(([name]) => !this.#spans.fields.includes(name.toLowerCase()));
    const traced = { ...request, headers: { ...Object.fromEntries(others), ...trace.headers } };
    if (!span) return send(traced);
    return during(span, async () => {
      const reply = await send(traced);
      noteReply(span, reply.status);
      return reply;
    });
  }

  process(x: Exchange, message: TracedMessage, settle: Settle): Settle {
    const { trace, span } = this.#spans.enter(this.#spans.parentOfMessage(x), (parent) => processSpan(message, parent));
    setTrace(x, trace);
    if (!span) return settle;
    return (outcome) => {
      endSpan(span, outcome.error);
      return settle(outcome);
    };
  }

  send(x: Exchange, message: TracedMessage, send: () => unknown): unknown {
    const { trace, span } = this.#spans.start(x, () => sendSpan(message));
    // Left on the exchange, or brought back by a reply, the trace's headers would go out to the route's own caller.
    const restore = replaceHeaders(x, this.#spans.fields, trace.headers);
    try {
      const sending = during(span, send);
      return sending instanceof Promise ? sending.finally(restore) : sending;
    } finally {
      restore();
    }
  }

  database<Database extends TracedDatabase>(x: Exchange, url: string, database: Database): Database {
    if (traceOf(x) instanceof UnsampledTrace) return database;
    return tracedDatabase(database, url, (describe) => this.#spans.start(x, describe).span) as Database;
  }

  activate<X extends Exchange, T>(x: X, code: (x: X) => T): T {
    const trace = traceOf(x);
    return trace ? context.with(trace.context, code, undefined, x) : code(x);
  }

  merge(group: Trace | undefined, member: Trace | undefined): Trace | undefined {
    if (!(member instanceof SampledTrace)) return group ?? member;
    return (group instanceof GroupTrace ? group : new GroupTrace(member)).add(member);
  }

  resume(headers: TraceHeaders): Trace {
    const stored = propagation.extract(ROOT_CONTEXT, headers);
    if (isSampled(stored)) return new SampledTrace(stored);
    return new UnsampledTrace(stored);
  }
}
