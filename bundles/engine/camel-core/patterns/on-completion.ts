import { choice, flag } from "caravanserai";
import type { Step } from "caravanserai/routes";
import { holdFor, outageOf, reportFailure, runDetached } from "../runtime/admission.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, type Wait } from "../runtime/flow.ts";
import { attempt, type Flow } from "../runtime/step-node.ts";
import { NO_THREADS, noEffect } from "../spi/options.ts";
import { routeInvalid } from "../spi/problems.ts";
import { stepKind, type StepSite } from "../spi/step.ts";
import { guarded } from "./intercept.ts";

export const onCompletion = stepKind({
  names: ["onCompletion"],
  summary: "Runs when an exchange has ended.",
  shape: { steps: "optional", expressions: ["onWhen"], parent: "route" },
  options: {
    onCompleteOnly: flag({ doc: "Runs only after a success." }),
    onFailureOnly: flag({ doc: "Runs only after a failure." }),
    useOriginalMessage: flag({ doc: "Starts from the message as it arrived.", aliases: ["useOriginalBody"] }),
    parallelProcessing: flag({ doc: "Runs on a copy, without keeping the reply waiting." }),
    mode: choice(["AfterConsumer", "BeforeConsumer"], {
      doc: "BeforeConsumer lets it change the reply.",
      default: "AfterConsumer",
    }),
  },
  omitted: [noEffect(NO_THREADS, "executorService")],
});

/** Returns what to run when an exchange that passed through the route has finished. */
export async function compileCompletion(outer: StepSite, step: Step): Promise<(x: RouteExchange) => Wait> {
  const { site, options } = outer.clause(step, onCompletion);
  if (options.onCompleteOnly && options.onFailureOnly)
    throw routeInvalid("onCompleteOnly and onFailureOnly exclude each other.");
  site.deployment.keepsOriginals ||= options.useOriginalMessage;
  const run = await guarded(site, step, (copy) => {
    if (options.useOriginalMessage && copy.original) copy.restore(copy.original);
  });
  const flow: Flow = (copy) => attempt(run, copy);
  return (x) => {
    if (x.unit.aborted || (x.exception === undefined ? options.onFailureOnly : options.onCompleteOnly))
      return undefined;
    const copy = x.copy();
    copy.route = site.route;
    copy.visit = { deployment: site.deployment, outer: x.visit };
    copy.completing = true;
    if (x.exception !== undefined) copy.properties.set("CamelExceptionCaught", x.exception);
    copy.properties.set("CamelOnCompletion", true);
    // Nobody reads what these steps get back, so a queue is not asked for a reply.
    if (options.mode === "AfterConsumer" || options.parallelProcessing) copy.pattern = "InOnly";
    if (options.parallelProcessing) {
      const release = holdFor(copy, site.route);
      void after(runDetached(copy, site.route, flow), () => release(outageOf(copy)));
      return;
    }
    return after(flow(copy), () =>
      after(copy.finish(), () => {
        if (options.mode === "BeforeConsumer" && copy.exception === undefined) x.restore(copy);
        if (outageOf(copy)) x.fail(copy.exception);
        reportFailure(copy, site.route);
      }),
    );
  };
}
