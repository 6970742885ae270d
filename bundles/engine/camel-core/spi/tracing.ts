// All that the engine and the components know of distributed tracing. The bundle camel-opentelemetry implements it.
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { serviceKey, type ServiceKey } from "caravanserai";
import type { Outcome } from "caravanserai/delivery";
import type { Exchange } from "caravanserai/routes";

/** A trace's context as headers, such as `traceparent`. */
export type TraceHeaders = Readonly<Record<string, string>>;

/** Where an exchange stands in its trace. Its copies and parts share it. */
export interface Trace {
  /** For a log entry. */
  readonly logFields: Readonly<Record<string, string>>;
  /** For a message that is stored. */
  readonly headers: TraceHeaders;
}

export interface TracedRoute {
  readonly id: string;
  readonly contextId: string;
}

export interface ServedRequest {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly path: string;
  readonly query: string;
}

export interface SentRequest {
  readonly origin: { readonly name: string; readonly hostname: string; readonly port: number };
  readonly method: string;
  /** With the query. */
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
}

export interface TracedMessage {
  /** Such as `activemq`. */
  readonly system: string;
  /** The broker's URL, without a login. */
  readonly broker: string;
  readonly destination: string;
  /** Stands for the destination in a span's name, where there is no end to the destinations. */
  readonly template?: string;
  readonly temporary?: boolean;
  readonly id?: string;
  readonly correlationId?: string;
}

export interface TracedDatabase {
  query(sql: string, parameters?: readonly unknown[]): Promise<unknown>;
  batch(sql: string, rows: readonly (readonly unknown[])[]): Promise<unknown>;
  stream(sql: string, parameters?: readonly unknown[], size?: number): AsyncGenerator<unknown, void>;
}

type Settle = (outcome: Outcome) => unknown;

export interface Tracer {
  /**
   * Takes an exchange through a route, or a complete group through the steps of the `aggregate` that `stepId` names.
   */
  route<X extends Exchange>(
    x: X,
    route: TracedRoute,
    steps: (x: X) => Promise<void> | undefined,
    stepId?: string,
  ): Promise<void> | undefined;
  /** Before an HTTP request is routed. `template` is the path that it matched. The span ends with the response. */
  serve(x: Exchange, served: ServedRequest, template: string): void;
  /** Makes an HTTP call. `send` gets the request with the trace's headers. */
  call<Request extends SentRequest, Reply extends { readonly status: number }>(
    x: Exchange,
    request: Request,
    send: (request: Request) => Promise<Reply>,
  ): Promise<Reply>;
  /**
   * Before a broker's message is routed, with its headers read. Give the result to `Inlet.run` in place of `settle`.
   */
  process(x: Exchange, message: TracedMessage, settle: Settle): Settle;
  /** Sends to a broker. The exchange has the trace's headers until `send` returns or first waits. */
  send(x: Exchange, message: TracedMessage, send: () => unknown): unknown;
  /** The same database, with a span for each statement. `url` has no login. */
  database<Database extends TracedDatabase>(
    x: Exchange,
    url: string,
    database: Database,
  ): Pick<Database, keyof TracedDatabase>;
  /** Runs the user's code so that its own spans and log entries belong to the exchange's trace. */
  activate<X extends Exchange, T>(x: X, code: (x: X) => T): T;
  /** The trace of an aggregation's group, once a further message is in it. */
  merge(group: Trace | undefined, member: Trace | undefined): Trace | undefined;
  /** The trace of a message that was stored. */
  resume(headers: TraceHeaders): Trace;
}

export const Tracer: ServiceKey<Tracer> = serviceKey("camel.Tracer");

/** Holds the registered tracer, so that without one a hook costs the reading of a field. */
export const tracing: { tracer: Tracer | undefined } = { tracer: undefined };
