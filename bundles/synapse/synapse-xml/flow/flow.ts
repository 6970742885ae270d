// A flow is all that one request sets in motion. A send does not block in Synapse, so a flow has branches, and ends
// with the last.
import { messageOf } from "caravanserai/internal";
import {
  after,
  attempt as attemptAction,
  type Processor,
  type RouteExchange,
  type Wait,
} from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { isSoap, type SoapVersion } from "caravanserai/soap";
import { isOutage, isValidationError, permanent } from "caravanserai/values";
import { applyMessageType, convert } from "../message/convert.ts";
import { copyHeaders } from "../message/copying.ts";
import { formatOf, formatOfBody, isXml } from "../message/envelope.ts";
import { axis2, BACK_END_STATUS, FAULT, isSet, REWRITTEN, InternalProperty } from "../message/state.ts";

export interface Flow {
  /** The proxy, resource or task that it runs in. */
  readonly entry: string;
  /** The request as it came, whose form a reply may have to take. */
  readonly body: unknown;
  readonly contentType: string | undefined;
  /** Where replies go; without it, straight to the caller. */
  readonly out: Processor | undefined;
  /** Absent when nobody waits for a reply. */
  readonly reply: ((x: Exchange) => void) | undefined;
  /** It comes from a queue and nobody waits for a reply, so it is acknowledged only after a back end's 2xx. */
  readonly mustDeliver: boolean;
  answered: boolean;
  /** `FORCE_SC_ACCEPTED`: the caller gets 202 in place of a back end's reply. */
  accepted: boolean;
  failure: unknown;
}

export interface FaultHandler {
  readonly run: Processor;
  readonly outer: FaultHandler | undefined;
}

export const FLOW = new InternalProperty<Flow>("Flow");
/** The nearest first. A branch inherits those of the place where it began. */
export const HANDLERS = new InternalProperty<FaultHandler>("Handlers");
/**
 * A failure that stands unless the message is still handed on or answered: logging it and dropping it would lose it.
 */
export const PENDING_FAILURE = new InternalProperty<unknown>("PendingFailure");
const BRANCHES = new InternalProperty<Promise<void>[]>("Branches");

export function flowOf(x: Exchange): Flow {
  const flow = FLOW.get(x);
  if (!flow) throw new Error("A Synapse sequence can only run inside a proxy, an API or a task.");
  return flow;
}

export function soapVersionOf({ body, contentType }: Flow): SoapVersion | undefined {
  const format = formatOfBody(body, contentType);
  return isSoap(format) ? format : undefined;
}

export function errorCodeOf(error: unknown): number | undefined {
  return (error as { errorCode?: number } | undefined)?.errorCode;
}

function fail(flow: Flow, error: unknown): void {
  if (flow.failure === undefined || isOutage(error)) flow.failure = error;
}

/** What is wrong with a back end's reply is not the caller's to mend, and sending again would not mend it either. */
function afterReply(error: unknown): unknown {
  if (!isValidationError(error)) return error;
  return permanent(new Error(`The back end's reply cannot be used: ${error.message}`, { cause: error }));
}

/** Runs a processor to its end, leaving a failure in `x.exception` however it arose. */
export function attempt(work: Processor, x: Exchange): Wait {
  return attemptAction(work, x as RouteExchange);
}

/** Whether a mediator such as `drop` or `respond` has ended the message's way. */
export function isHalted(x: Exchange): boolean {
  return (x as RouteExchange).stopped;
}

/** Returns the exchange that the last handler worked on. */
async function handleFault(failed: Exchange): Promise<Exchange> {
  const error = failed.exception;
  const handler = HANDLERS.get(failed);
  PENDING_FAILURE.set(failed, error);
  if (!handler || failed.unit.aborted || (isOutage(error) && failed.unit.redelivers)) return failed;
  const x = failed.copy();
  HANDLERS.set(x, handler.outer);
  const message = messageOf(error);
  const cause = (error as Error).cause;
  x.properties
    .set("ERROR_CODE", (error as { errorType?: string }).errorType ?? errorCodeOf(error) ?? 0)
    .set("ERROR_MESSAGE", message)
    .set("ERROR_DETAIL", cause ? messageOf(cause) : message);
  x.properties.set("ERROR_EXCEPTION", `${(error as Error).name}: ${message}`);
  await attempt(handler.run, x);
  return x.exception === undefined ? x : handleFault(x);
}

/** `last` is the branch's exchange, or that of its last fault handler. */
function endBranch(last: Exchange, branches: readonly Promise<void>[]): unknown {
  const pending = PENDING_FAILURE.get(last);
  if (pending !== undefined)
    fail(flowOf(last), BACK_END_STATUS.get(last) === undefined ? pending : afterReply(pending));
  else if (last.unit.redelivers && isSet(axis2.get(last, "SET_ROLLBACK_ONLY")))
    fail(flowOf(last), new Error("The flow has set SET_ROLLBACK_ONLY."));
  return branches.length > 0 && Promise.all(branches);
}

/** Runs a branch on an exchange of its own, with its fault handlers and every branch that it starts. It never fails. */
export function runBranch(x: Exchange, work: Processor): Wait {
  const branches: Promise<void>[] = [];
  BRANCHES.set(x, branches);
  return after(attempt(work, x), () =>
    x.exception === undefined ? endBranch(x, branches) : handleFault(x).then((last) => endBranch(last, branches)),
  );
}

/** Hands a copy of the message to a branch that runs beside this one, and that takes over its pending failure. */
export function branchOff(x: Exchange, work: Processor): void {
  const copy = x.copy();
  PENDING_FAILURE.set(x, undefined);
  const running = runBranch(copy, work);
  if (running) BRANCHES.get(x)!.push(running);
}

export function hasBranches(x: Exchange): boolean {
  return Boolean(BRANCHES.get(x)?.length);
}

/** Goes on with the message that another branch has come to. */
export function takeOver(x: Exchange, result: Exchange): void {
  const branches = BRANCHES.get(x);
  x.body = result.body;
  copyHeaders(x, result);
  x.properties.clear();
  for (const [name, value] of result.properties) x.properties.set(name, value);
  BRANCHES.set(x, branches);
  x.variables.clear();
  for (const [name, value] of result.variables) x.variables.set(name, value);
}

/** Sends the message to the caller, unless it has its answer already. */
export function answer(x: Exchange, forced: boolean): void {
  const flow = flowOf(x);
  if (!flow.reply || flow.answered || (flow.accepted && !forced && !FAULT.get(x))) return;
  if (!applyMessageType(x) && REWRITTEN.get(x) && isXml(formatOf(x))) convert(x, soapVersionOf(flow) ?? "pox");
  flow.reply(x);
  flow.answered = true;
  PENDING_FAILURE.set(x, undefined);
}

/** Takes a reply through the out-sequence. */
export function sendBack(x: Exchange): unknown {
  const { out } = flowOf(x);
  return out ? out(x) : answer(x, false);
}
