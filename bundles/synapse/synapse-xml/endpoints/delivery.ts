// An endpoint is a step that turns a request into its reply. If it fails or is one-way, the request stays as it was.
import { javaError, Outage, type Circuit } from "caravanserai/camel-core";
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
  readonly search?: Search;
}

/** One message's way through the members of a group, and of the groups within it. */
export interface Search {
  readonly failures: Error[];
  /** Members that were passed over because they are suspended. */
  readonly skipped: Set<Circuit>;
  /** No other has answered, so those that are suspended only by default get their turn. */
  lastResort: boolean;
}

export const DELIVERY = new InternalProperty<Delivery>("Delivery");

export function withCode<E extends Error>(error: E, errorCode: number): E {
  return Object.assign(error, { errorCode });
}

/** The failure that a status stands for. 502 and 503 come from a gateway in front of a back end that is down. */
export function refusal(backEnd: string, status: number): Error {
  if (status === 502 || status === 503)
    return withCode(new Outage(backEnd, `it answers ${status}`), ErrorCode.cannotConnect);
  return Object.assign(javaError("HttpOperationFailedException", `${backEnd} answered ${status}.`), {
    statusCode: status,
  });
}

/** Drops what belonged to the request alone. */
export function becomeReply(x: Exchange): void {
  axis2.clear(x);
  RESPONSE.set(x, true);
  FAULT.set(x, undefined);
  TO.set(x, undefined);
  ACTION.set(x, undefined);
}
