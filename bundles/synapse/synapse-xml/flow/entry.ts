import type { XmlElement } from "caravanserai/internal";
import { after, type Processor, type Wait } from "caravanserai/camel-core";
import { contentTypeOf, kindOf, Source } from "caravanserai/camel-http";
import { stringifyJson } from "caravanserai/json";
import type { Exchange, Step } from "caravanserai/routes";
import { isRow } from "caravanserai/values";
import { directory } from "../directory.ts";
import { setBody } from "../message/envelope.ts";
import { CALL, REPLY_STATUS } from "../message/state.ts";
import { callerOf } from "./calls.ts";
import { FLOW, flowOf, HANDLERS, runBranch, type FaultHandler, type Flow } from "./flow.ts";
import { replyOverHttp, statusOf } from "./http-reply.ts";
import { compile, compileOptional, step } from "./steps.ts";

export interface FlowSteps {
  readonly request: readonly Step[];
  readonly out?: Step;
  /** Without one, the sequence `fault` handles failures, if there is such a sequence. */
  readonly fault?: Step;
  /** A failure is left to the source. */
  readonly unguarded?: boolean;
}

/** What all flows of one proxy, resource or task share. */
interface Entry {
  readonly name: string;
  readonly out?: Processor | undefined;
  readonly handler?: FaultHandler | undefined;
}

/** By name, for messages that were stored. */
const entries = new Map<string, Entry>();

function newFlow(x: Exchange, { name, out }: Entry, reply: Flow["reply"]): Flow {
  const mustDeliver = x.unit.redelivers && !reply;
  return {
    entry: name,
    body: x.body,
    contentType: contentTypeOf(x.headers),
    out,
    reply,
    mustDeliver,
    answered: false,
    accepted: false,
    failure: undefined,
  };
}

/** Fails if the message was neither answered nor handed on after a fault. */
function runFlow(x: Exchange, flow: Flow, handler: FaultHandler | undefined, work: Processor): Wait {
  FLOW.set(x, flow);
  HANDLERS.set(x, handler);
  return after(runBranch(x, work), () => {
    x.exception = undefined;
    if (flow.failure !== undefined) throw flow.failure;
  });
}

/**
 * Runs a stored message in a new flow, with the sequences of its old one. `sender` is its request, if that still waits.
 */
export function resumeFlow(x: Exchange, name: string, sender: Exchange | undefined, work: Processor): Wait {
  if (!sender) {
    const entry = entries.get(name) ?? { name };
    return runFlow(x, newFlow(x, entry, undefined), entry.handler, work);
  }
  for (const [key, value] of sender.properties) x.properties.set(key, value);
  return runFlow(x, { ...flowOf(sender), failure: undefined }, HANDLERS.get(sender), work);
}

/** A queue's consumer, or a route that calls a proxy, takes its reply from the exchange that it passed in. */
async function runForSender(x: Exchange, entry: Entry, work: Processor): Promise<void> {
  let reply: Exchange | undefined;
  const waits = x.pattern === "InOut";
  const keepReply = (answer: Exchange): void => {
    reply = answer.copy();
  };
  const request = x.copy();
  if (isRow(x.body) || Array.isArray(x.body)) setBody(request, stringifyJson(x.body), "json");
  await runFlow(request, newFlow(request, entry, waits ? keepReply : undefined), entry.handler, work);
  if (!waits) return;
  x.body = reply?.body ?? null;
  if (reply && REPLY_STATUS.get(x) !== undefined) REPLY_STATUS.set(x, statusOf(reply, x.body !== null));
  x.headers.delete("Content-Type");
  for (const [name, value] of reply?.headers ?? []) {
    const source = reply!.headers.sourceOf(name);
    if (source === undefined || source === Source.backEnd || kindOf(name) === "content-type")
      x.headers.set(name, value);
  }
}

/** The step in which a whole flow runs. */
export function flowStep(element: XmlElement, detail: string | undefined, steps: FlowSteps): Step {
  return step(element, detail, {
    steps: [...steps.request, steps.out, steps.fault],
    async create(site) {
      const request = await compile(site, ...steps.request);
      const out = await compileOptional(site, steps.out);
      const callSequence = callerOf(site, "sequence");
      const stockFault: Processor = (x) => directory.isRunning("sequence", "fault") && callSequence(x, "fault");
      const handler = steps.unguarded
        ? undefined
        : { run: (await compileOptional(site, steps.fault)) ?? stockFault, outer: undefined };
      const entry = { name: `${site.routeId} ${detail ?? ""}`, out, handler };
      entries.set(entry.name, entry);
      site.scope.own("flow", () => entries.delete(entry.name));
      return (x) =>
        CALL.get(x) ? runFlow(x, newFlow(x, entry, replyOverHttp), handler, request) : runForSender(x, entry, request);
    },
  });
}
