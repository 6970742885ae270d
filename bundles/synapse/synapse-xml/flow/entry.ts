import type { XmlElement } from "caravanserai/internal";
import type { Processor } from "caravanserai/camel-core";
import { contentTypeOf, kindOf, Source } from "caravanserai/camel-http";
import type { Exchange, Step } from "caravanserai/routes";
import { directory } from "../directory.ts";
import { CALL } from "../message/state.ts";
import { callerOf } from "./calls.ts";
import { FLOW, HANDLERS, runBranch, type Flow } from "./flow.ts";
import { replyOverHttp } from "./http-reply.ts";
import { compile, compileOptional, step } from "./steps.ts";

export interface FlowSteps {
  readonly request: readonly Step[];
  readonly out?: Step;
  /** Without one, the sequence `fault` handles failures, if there is such a sequence. */
  readonly fault?: Step;
  /** A failure is left to the source. */
  readonly unguarded?: boolean;
}

function newFlow(x: Exchange, out: Processor | undefined, reply: Flow["reply"]): Flow {
  const mustDeliver = x.unit.redelivers && !reply;
  return {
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

/** A queue's consumer, or a route that calls a proxy, takes its reply from the exchange that it passed in. */
async function runForSender(
  x: Exchange,
  out: Processor | undefined,
  run: (request: Exchange, flow: Flow) => Promise<void>,
): Promise<void> {
  let reply: Exchange | undefined;
  const waits = x.pattern === "InOut";
  const keepReply = (answer: Exchange): void => {
    reply = answer.copy();
  };
  await run(x.copy(), newFlow(x, out, waits ? keepReply : undefined));
  if (!waits) return;
  x.body = reply?.body ?? null;
  x.headers.delete("Content-Type");
  for (const [name, value] of reply?.headers ?? []) {
    const source = reply!.headers.sourceOf(name);
    if (source === undefined || source === Source.backEnd || kindOf(name) === "content-type")
      x.headers.set(name, value);
  }
}

/** The step in which a whole flow runs. It fails if the message was neither answered nor handed on after a fault. */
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
      const run = (x: Exchange, flow: Flow): Promise<void> => {
        FLOW.set(x, flow);
        HANDLERS.set(x, handler);
        return runBranch(x, request).then(() => {
          x.exception = undefined;
          if (flow.failure !== undefined) throw flow.failure;
        });
      };
      return (x) => (CALL.get(x) ? run(x, newFlow(x, out, replyOverHttp)) : runForSender(x, out, run));
    },
  });
}
