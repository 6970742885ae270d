import type { Readable } from "node:stream";

/** Message headers. Names ignore letter case and keep the spelling that they were first set with. */
export interface Headers extends Iterable<[name: string, value: unknown]> {
  readonly size: number;
  get(name: string): unknown;
  has(name: string): boolean;
  set(name: string, value: unknown): void;
  /** Like `set`, and remembers where the value came from, such as an HTTP caller, until it is set again. Copies keep it. */
  setFrom(source: string, name: string, value: unknown): void;
  sourceOf(name: string): string | undefined;
  delete(name: string): boolean;
  clear(): void;
  keys(): string[];
  toObject(): Record<string, unknown>;
}

/** Work that must be made final, or undone, before the source is settled. */
export interface Synchronization {
  /** Runs in the order of adding. A throw fails the unit, and rolls back this one and those after it. */
  commit?(): unknown;
  rollback?(error: unknown): unknown;
}

/** Everything that one message from a source set in motion. Copies of an exchange share it. */
export interface UnitOfWork {
  /** Its source delivers the message again if it is not settled. */
  readonly redelivers: boolean;
  /** Set once a drain has passed its deadline: no further step runs and the source is left unsettled. */
  readonly aborted: boolean;
  /** For what steps share while the unit lasts, such as an open transaction. */
  readonly resources: Map<unknown, unknown>;
  /** What the consumer that started it leaves for producers of its own kind. */
  source: unknown;
  add(synchronization: Synchronization): void;
  /** Commits only after all that `add` was given, whenever that was. */
  addLast(synchronization: Synchronization): void;
  /** Frees something once the source is settled, whatever the outcome. */
  afterwards(action: () => unknown): void;
  /** Keeps the source unsettled, but not the reply waiting, until the returned function is called. Passing it an error fails the unit. */
  hold(): (error?: unknown) => void;
}

/** What the steps of a `transacted` block make final together, before the source is settled. */
export interface Transaction {
  /** For what its steps share, such as a connection. */
  readonly resources: Map<unknown, unknown>;
  /** Members commit in the order of adding. If one fails, all are told to roll back. */
  add(member: Synchronization): void;
  /** Makes a member commit after the others, as one must that records their work as done. Several such keep their order. */
  commitLast(member: Synchronization): void;
}

/** One message on its way through routes. */
export interface Exchange<Body = unknown> {
  /** Text, a Buffer, any value, or a handle on content that has not been read (a file). `text()` and the like read all of them. */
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
  /** The body as text; empty when there is none. Bytes are in the charset that their source states, or the property `CamelCharsetName`, else UTF-8. */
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
