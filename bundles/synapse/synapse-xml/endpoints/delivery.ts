// An endpoint is a step that turns a request into its reply. If it fails or is one-way, the request stays as it was.
import type { Circuit, Processor } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { ACTION, axis2, FAULT, RESPONSE, InternalProperty, TO } from "../message/state.ts";

/** Synapse's error codes. */
export const ErrorCode = {
  cannotConnect: 101_503,
  timedOut: 101_504,
  connectionClosed: 101_505,
  noneReady: 303_000,
  suspended: 303_001,
} as const;

/** How the mediator wants its endpoint to send. */
export interface Delivery {
  readonly oneWay: boolean;
  /** The caller's credentials go along, and the back end's come back. */
  readonly bridging: boolean;
  /** A status other than 2xx is a failure, not a reply. */
  readonly needsSuccess: boolean;
  /** Statuses that count as success all the same. */
  readonly accepts?: ReadonlySet<number>;
  readonly search?: Search;
  /** What follows a reply. A recipient list runs it for each of its replies. */
  readonly onReply?: Processor;
}

/** One message's way through the members of a group, and of the groups within it. */
export interface Search {
  /** Names the outermost group. */
  readonly group: string;
  readonly failures: Error[];
  /** Members that were passed over because they are suspended. */
  readonly skipped: Set<Circuit>;
  /** No other has answered, so those that are suspended only by default get their turn. */
  lastResort: boolean;
}

export const DELIVERY = new InternalProperty<Delivery>("Delivery");
/** For a reply that is not 2xx: the failure that it is, if the flow does nothing about it. */
export const REFUSAL = new InternalProperty<() => Error>("Refusal");

export function withCode<E extends Error>(error: E, errorCode: number): E {
  return Object.assign(error, { errorCode });
}

/** Drops what belonged to the request alone. */
export function becomeReply(x: Exchange): void {
  axis2.clear(x);
  RESPONSE.set(x, true);
  REFUSAL.set(x, undefined);
  FAULT.set(x, undefined);
  TO.set(x, undefined);
  ACTION.set(x, undefined);
}
