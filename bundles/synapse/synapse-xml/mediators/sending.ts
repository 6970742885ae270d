// Mediators that move a message on, or back.
import type { XmlElement } from "caravanserai/internal";
import { andThen, type Processor } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { bodyOf, isSoap, newEnvelope } from "caravanserai/soap";
import { directory } from "../directory.ts";
import { addressStep, toAddressStep } from "../endpoints/address.ts";
import { DELIVERY, REFUSAL, type Delivery } from "../endpoints/delivery.ts";
import { readEndpoint } from "../endpoints/endpoint.ts";
import { reference } from "../flow/calls.ts";
import { answer, attempt, branchOff, flowOf, isHalted, sendBack, PENDING_FAILURE } from "../flow/flow.ts";
import { compile, compileOptional, step } from "../flow/steps.ts";
import { requireEnded } from "../flow/transactions.ts";
import { libraryOf } from "../libraries/library.ts";
import { failingOnFault } from "../libraries/soap-faults.ts";
import { copyBody } from "../message/copying.ts";
import { changeEnvelope, declareFormat, formatOf, parseEnvelope, setEnvelope } from "../message/envelope.ts";
import { compileExpression, nodesOf, type SynapseExpression } from "../message/expressions.ts";
import {
  ACTION,
  BACK_END_STATUS,
  CALLED,
  FAULT,
  isResponse,
  isSet,
  RESPONSE,
  InternalProperty,
  TO,
} from "../message/state.ts";
import { attributesOf, childrenOf, invalid, significantChildren, single, takeWhole } from "../read/elements.ts";
import type { MediatorReader, Reading } from "../read/reading.ts";
import { optionalFlag, optionalText } from "../read/values.ts";
import { readCallSource, readCallTarget } from "./call-ends.ts";

const LOOPED = new InternalProperty<true>("Looped");

export function isOneWay(x: Exchange): boolean {
  return isSet(x.properties.get("OUT_ONLY"));
}

/** Sends a copy, and returns it as the reply. */
async function exchangeWith(endpoint: Processor, x: Exchange, delivery: Delivery): Promise<Exchange> {
  const copy = x.copy();
  DELIVERY.set(copy, delivery);
  await attempt(endpoint, copy);
  if (copy.exception !== undefined) throw copy.exception;
  return copy;
}

/** Unlike Synapse's it waits, so that no 202 can overtake the message. */
function sendOneWay(endpoint: Processor, x: Exchange, bridging: boolean): unknown {
  DELIVERY.set(x, { oneWay: true, bridging, needsSuccess: true });
  return PENDING_FAILURE.get(x) === undefined ? endpoint(x) : handOn(endpoint, x);
}

async function handOn(endpoint: Processor, x: Exchange): Promise<void> {
  await endpoint(x);
  if (x.exception === undefined) PENDING_FAILURE.set(x, undefined);
}

/** A refusal that the flow does nothing about must not count as delivered. */
function noteRefusal(x: Exchange): void {
  const status = BACK_END_STATUS.get(x) ?? 200;
  const { mustDeliver, accepted } = flowOf(x);
  PENDING_FAILURE.set(x, status >= (mustDeliver || accepted ? 300 : 500) ? REFUSAL.get(x)?.() : undefined);
}

/** `last` says that no step follows, so that the message itself can go in place of a copy. */
export function sendStep(element: XmlElement, endpoint: Step | undefined, receive?: Step, last = false): Step {
  const target = endpoint ?? toAddressStep(element);
  return step(element, element.name === "send" ? undefined : "send", {
    steps: [target, receive],
    callsOut: !endpoint,
    async create(site) {
      const deliver = await compile(site, target);
      const onReply = (await compileOptional(site, receive)) ?? sendBack;
      const takeReply = (x: Exchange): unknown => {
        if (flowOf(x).accepted) noteRefusal(x);
        else PENDING_FAILURE.set(x, undefined);
        return onReply(x);
      };
      const takeOneOfSeveral = (x: Exchange): unknown => andThen(takeReply(x), () => x.stop());
      const converse = async (x: Exchange): Promise<void> => {
        DELIVERY.set(x, {
          oneWay: false,
          bridging: true,
          needsSuccess: flowOf(x).mustDeliver,
          onReply: takeOneOfSeveral,
        });
        await deliver(x);
        if (x.exception === undefined && !isHalted(x)) await takeReply(x);
      };
      return (x) => {
        if (!endpoint && (isResponse(x) || (FAULT.get(x) && !TO.get(x)))) return answer(x, false);
        // After FORCE_SC_ACCEPTED, a reply that no sequence takes has nowhere to go.
        if (isOneWay(x) || (flowOf(x).accepted && !receive && !flowOf(x).out)) return sendOneWay(deliver, x, true);
        return last ? converse(x) : branchOff(x, converse);
      };
    },
  });
}

function optionalEndpoint(children: readonly XmlElement[], reading: Reading): Step | undefined {
  const element = single(children);
  return element && readEndpoint(element, reading);
}

function send(element: XmlElement, reading: Reading): Step {
  const { receive } = attributesOf(element, { receive: optionalText });
  const endpoint = optionalEndpoint(childrenOf(element, "endpoint").endpoint, reading);
  return sendStep(
    element,
    endpoint,
    receive === undefined ? undefined : reference("sequence", receive, element, reading),
  );
}

/** Whether the endpoint is a recipient list, or names one that is known by now. */
function isRecipientList(endpoint: XmlElement | undefined, reading: Reading): boolean {
  const key = endpoint?.attributes.get("key")?.value;
  const isName = key !== undefined && !/^\{|[:/]/.test(key);
  const definition = isName ? reading.lookUp("endpoint", key, endpoint!)?.element : endpoint;
  return definition?.children.some(({ name }) => name === "recipientlist") ?? false;
}

/** Each reply goes on with the mediators behind the call, as far as an `aggregate`. */
function callSeveral(element: XmlElement, endpoint: Step, behind: readonly Step[]): Step {
  return step(element, undefined, {
    steps: [endpoint, ...behind],
    async create(site) {
      const deliver = await compile(site, endpoint);
      const goOn = await compile(site, ...behind);
      const onReply = (reply: Exchange): unknown => {
        noteRefusal(reply);
        CALLED.set(reply, true);
        return goOn(reply);
      };
      return async (x) => {
        if (!isOneWay(x)) {
          DELIVERY.set(x, { oneWay: false, bridging: false, needsSuccess: false, onReply });
          return deliver(x);
        }
        await sendOneWay(deliver, x, false);
        return x.exception === undefined && goOn(x);
      };
    },
  });
}

function call(element: XmlElement, reading: Reading, following: () => Step[]): Step {
  const { blocking } = attributesOf(element, { blocking: optionalFlag });
  const children = childrenOf(element, "endpoint", "source", "target");
  const endpoint = optionalEndpoint(children.endpoint, reading) ?? toAddressStep(element);
  if (isRecipientList(children.endpoint[0], reading)) return callSeveral(element, endpoint, following());
  const takeSource = readCallSource(single(children.source));
  const placeInTarget = readCallTarget(single(children.target));
  const calling = callStep(element, endpoint, { blocking, takeSource, placeInTarget });
  return libraryOf(element) ? failingOnFault(element, calling) : calling;
}

interface CallOptions {
  readonly blocking?: boolean;
  readonly takeSource?: ReturnType<typeof readCallSource>;
  readonly placeInTarget?: ReturnType<typeof readCallTarget>;
}

export function callStep(
  element: XmlElement,
  endpoint: Step,
  { blocking, takeSource, placeInTarget }: CallOptions = {},
): Step {
  return step(element, undefined, {
    steps: [endpoint],
    async create(site) {
      const deliver = await compile(site, endpoint);
      const converse = async (x: Exchange): Promise<unknown> => {
        if (isOneWay(x)) return sendOneWay(deliver, x, false);
        DELIVERY.set(x, { oneWay: false, bridging: false, needsSuccess: false });
        await deliver(x);
        if (x.exception !== undefined) return;
        noteRefusal(x);
        if (!blocking) CALLED.set(x, true);
      };
      if (!takeSource && !placeInTarget) return converse;
      return async (x) => {
        const before = x.copy();
        takeSource?.(x);
        await attempt(converse, x);
        // A fault sequence that stores the message must get all of it.
        if (x.exception !== undefined || isOneWay(x)) copyBody(x, before);
        else placeInTarget?.(x, before);
      };
    },
  });
}

interface Spot {
  readonly expression: SynapseExpression | undefined;
  readonly key: string | undefined;
}

function readSpot(children: readonly XmlElement[]): Spot | undefined {
  const element = single(children);
  if (!element) return undefined;
  const { xpath, key, type } = attributesOf(element, { xpath: optionalText, key: optionalText, type: optionalText });
  if (type === "envelope") return undefined;
  if (xpath === undefined && key === undefined)
    throw invalid(element, `<${element.name}> needs "xpath", "key" or type="envelope".`);
  return { expression: xpath === undefined ? undefined : compileExpression(xpath, element), key };
}

function calloutRequest(
  x: Exchange,
  source: Spot | undefined,
  action: string | undefined,
  passHeaders: boolean,
): Exchange {
  const request = x.copy();
  const format = formatOf(x);
  if (action !== undefined) ACTION.set(request, action);
  if (source) {
    const [payload] = nodesOf(
      source.expression?.select(x) ?? [x.properties.get(source.key!) ?? directory.entry(source.key!)],
    );
    if (!payload) throw new Error("The source of <callout> selects nothing.");
    const envelope = passHeaders ? parseEnvelope(x) : newEnvelope(isSoap(format) ? format : "soap11", []);
    bodyOf(envelope).replaceChildren(payload.clone());
    setEnvelope(request, envelope);
  } else if (action !== undefined && isSoap(format)) declareFormat(request, format);
  return request;
}

function placeReply(x: Exchange, reply: Exchange, target: Spot): void {
  const [payload] = bodyOf(parseEnvelope(reply)).elements;
  if (!target.expression) {
    x.properties.set(target.key!, payload?.clone());
    return;
  }
  changeEnvelope(x, (envelope) => {
    const [spot] = nodesOf(target.expression!.select(x, envelope));
    if (!spot) throw new Error("The target of <callout> selects nothing.");
    spot.replaceWith(payload ?? "");
  });
}

function callout(element: XmlElement, reading: Reading): Step {
  const { serviceURL, endpointKey, action, passHeaders } = attributesOf(element, {
    serviceURL: optionalText,
    endpointKey: optionalText,
    action: optionalText,
    passHeaders: optionalFlag,
  });
  const children = childrenOf(element, "source", "target", "endpoint");
  const source = readSpot(children.source);
  const target = readSpot(children.target);
  if ([serviceURL, endpointKey, children.endpoint[0]].filter((given) => given !== undefined).length > 1)
    throw invalid(element, "<callout> names more than one endpoint.");
  const named = serviceURL === undefined ? undefined : addressStep(element, serviceURL, reading);
  const keyed = endpointKey === undefined ? undefined : reference("endpoint", endpointKey, element, reading);
  const endpoint = named ?? keyed ?? optionalEndpoint(children.endpoint, reading) ?? toAddressStep(element);
  return step(element, undefined, {
    steps: [endpoint],
    async create(site) {
      const deliver = await compile(site, endpoint);
      return async (x) => {
        const oneWay = isOneWay(x);
        const reply = await exchangeWith(deliver, calloutRequest(x, source, action, passHeaders), {
          oneWay,
          bridging: false,
          needsSuccess: true,
        });
        PENDING_FAILURE.set(x, undefined);
        if (oneWay) return;
        if (target) return placeReply(x, reply, target);
        x.body = reply.body;
        x.headers.set("Content-Type", reply.headers.get("Content-Type"));
      };
    },
  });
}

function halting(before?: (x: Exchange) => void): MediatorReader {
  return (element, reading) => {
    attributesOf(element, {});
    // Synapse does not look into these mediators either.
    for (const child of significantChildren(element))
      reading.warn(
        takeWhole(child),
        `<${child.name}> never runs inside <${element.name}>.`,
        "OPTION_IGNORED",
        `Put it before <${element.name}>.`,
      );
    const halt: Processor = (x) => {
      before?.(x);
      x.stop();
    };
    return step(element, undefined, { callsOut: before !== undefined, create: () => halt });
  };
}

function loopBack(x: Exchange): void {
  // In the out-sequence it would never end.
  if (LOOPED.get(x)) throw new Error("<loopback> is in the out-sequence already.");
  branchOff(x, (reply) => {
    RESPONSE.set(reply, true);
    LOOPED.set(reply, true);
    return sendBack(reply);
  });
}

export const sendingMediators: Record<string, MediatorReader> = {
  send,
  call,
  callout,
  drop: halting(),
  respond: halting((x) => {
    requireEnded(x);
    answer(x, true);
  }),
  loopback: halting(loopBack),
};
