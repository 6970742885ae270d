import type { Readable } from "node:stream";
import type { CommitScope, Transaction, UnitOfWork } from "./unit.ts";

/** Message headers. Names ignore letter case and keep the spelling that they were first set with. */
export interface Headers extends Iterable<[name: string, value: unknown]> {
  readonly size: number;
  get(name: string): unknown;
  has(name: string): boolean;
  set(name: string, value: unknown): void;
  /**
   * Like `set`, and remembers where the value came from, such as an HTTP caller, until it is set again. Copies keep it.
   */
  setFrom(source: string, name: string, value: unknown): void;
  sourceOf(name: string): string | undefined;
  delete(name: string): boolean;
  clear(): void;
  keys(): string[];
  toObject(): Record<string, unknown>;
}

/** One message on its way through routes. */
export interface Exchange<Body = unknown> {
  /**
   * Text, a Buffer, any value, or a handle on content that has not been read (a file). `text()` and the like read all
   * of them.
   */
  body: Body;
  readonly headers: Headers;
  /** Stay with the exchange and never leave through an endpoint. Names respect letter case. */
  readonly properties: Map<string, unknown>;
  readonly variables: Map<string, unknown>;
  readonly id: string;
  /** The id of the exchange that this one was copied from, or its own. */
  readonly correlationId: string;
  /** `InOut` when the sender waits for a reply. */
  pattern: "InOnly" | "InOut";
  /** The failure that nothing has handled. A handled one is in the property `CamelExceptionCaught`. */
  exception: unknown;
  /** The route that it is in now. */
  readonly routeId: string | undefined;
  readonly unit: UnitOfWork;
  /** The open transaction that it is in. Copies share it. */
  readonly transaction: Transaction | undefined;
  /**
   * What a send that is made now commits with: the transaction in force, or the unit of work. None if it leaves at
   * once.
   */
  readonly sendScope: CommitScope | undefined;
  /** Aborts when the work is cut off. Pass it to whatever waits. */
  readonly signal: AbortSignal;
  /** Gives a promise while an earlier step's write to the journal, such as a send, has yet to reach the disk. */
  flushed(): Promise<void> | undefined;
  /**
   * The body as text; empty when there is none. Bytes are in the charset that their source states, or the property
   * `CamelCharsetName`, else UTF-8.
   */
  text(): string;
  bytes(): Buffer;
  /** A new stream over the body, each time from its start. */
  stream(): Readable;
  /** The body parsed as JSON, once; a body that is already an object or a list is returned as it is. */
  json<T = unknown>(): T;
  /** Parses the body once for each `kind` until the body is replaced. `dispose` runs when the exchange is finished. */
  parsed<T>(kind: string, parse: (x: Exchange) => T, dispose?: (value: T) => void): T;
  /** Ends routing after this step, as `stop` does. */
  stop(): void;
  /** A copy with its own headers, properties and variables, in the same unit of work. */
  copy(): Exchange<Body>;
}

/** TypeScript in place of an expression or a processor. It may return a promise. */
export type ExchangeFunction<Result = unknown, Body = unknown> = (x: Exchange<Body>) => Result;

/** Merges a further exchange into the result so far, which is undefined at first, and returns the new result. */
export type AggregateFunction = (
  result: Exchange | undefined,
  next: Exchange,
) => Exchange | undefined | Promise<Exchange | undefined>;
