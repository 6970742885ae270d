import { choice, flag, text } from "caravanserai";
import type { Step } from "caravanserai/routes";
import { holdFor, outageOf, reportFailure, runDetached } from "../runtime/admission.ts";
import { after, andThen, repeat, type Wait } from "../runtime/flow.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { attempt, type Action, type Flow } from "../runtime/step-node.ts";
import type { Awaitable } from "../spi/site.ts";
import { canonicalUri, endpointMatcher } from "caravanserai/values";
import { routeInvalid } from "./build.ts";
import type { RouteSite } from "./site.ts";
import { enterStep, stepOptions } from "./steps.ts";

const URI = {
  uri: text({ doc: "The endpoints that it applies to: exactly, by a trailing * or as a regular expression." }),
};
const SEND_OPTIONS = {
  ...URI,
  skipSendToOriginalEndpoint: flag({ doc: "Does not send an intercepted message on." }),
  afterUri: text({ doc: "An endpoint to send to afterwards." }),
};
const COMPLETION_OPTIONS = {
  onCompleteOnly: flag({ doc: "Runs only after a success." }),
  onFailureOnly: flag({ doc: "Runs only after a failure." }),
  useOriginalMessage: flag({ doc: "Starts from the message as it arrived.", aliases: ["useOriginalBody"] }),
  parallelProcessing: flag({ doc: "Runs on a copy, without keeping the reply waiting." }),
  mode: choice(["AfterConsumer", "BeforeConsumer"], {
    doc: "BeforeConsumer lets it change the reply.",
    default: "AfterConsumer",
  }),
};

/** Steps that run only if `onWhen` holds. `prepare` comes after that test. It gives whether they ran. */
async function guarded(
  site: RouteSite,
  step: Step,
  prepare?: (x: RouteExchange) => void,
): Promise<(x: RouteExchange) => Awaitable<boolean>> {
  const [first, ...rest] = step.steps ?? [];
  const oldStyle = first?.kind === "when" && !step.expressions?.onWhen;
  const condition = oldStyle ? first.expression : step.expressions?.onWhen;
  const test = condition && (await site.predicate(condition));
  const flow = await site.flow(oldStyle ? [...(first.steps ?? []), ...rest] : step.steps);
  return (x) =>
    andThen(test ? test(x) : true, (holds) => {
      if (!holds) return false;
      site.node.total++;
      prepare?.(x);
      return andThen(flow(x), () => true);
    });
}

function inTurn(actions: readonly Action[]): Flow | undefined {
  if (actions.length === 0) return undefined;
  return (x) => {
    let index = 0;
    return repeat(() => index < actions.length && !x.halted && andThen(attempt(actions[index++]!, x), () => true));
  };
}

export interface Intercepts {
  readonly intercept: Flow | undefined;
  readonly interceptSend: ((uri: string, send: Action) => Action) | undefined;
  readonly interceptFrom: (uri: string) => Flow | undefined;
}

async function sendIntercept(site: RouteSite, step: Step): Promise<(uri: string, send: Action) => Action> {
  const { uri: pattern = "*", skipSendToOriginalEndpoint: skip, afterUri } = stepOptions(site, step, SEND_OPTIONS);
  const matches = endpointMatcher(pattern);
  const run = await guarded(site, step);
  const afterwards = afterUri === undefined ? undefined : await site.producer(afterUri);
  return (uri, send) =>
    !matches(uri)
      ? send
      : (x) => {
          x.headers.set("CamelInterceptedEndpoint", canonicalUri(uri).split("?")[0]);
          return andThen(run(x), (ran) =>
            x.halted
              ? undefined
              : after(ran && skip ? undefined : send(x), () => (ran && !x.halted ? afterwards?.(x) : undefined)),
          );
        };
}

export async function compileIntercepts(outer: RouteSite, steps: readonly Step[]): Promise<Intercepts> {
  const everyStep: Action[] = [];
  const sources: { readonly matches: (uri: string) => boolean; readonly run: Action }[] = [];
  const sends: ((uri: string, send: Action) => Action)[] = [];
  for (const step of steps) {
    const site = enterStep(outer, step);
    await site.build.guard(site.at, async () => {
      if (step.kind === "interceptSendToEndpoint") return sends.push(await sendIntercept(site, step));
      const { uri = "*" } = stepOptions(site, step, URI);
      const run = await guarded(site, step);
      return step.kind === "intercept" ? everyStep.push(run) : sources.push({ matches: endpointMatcher(uri), run });
    });
  }
  return {
    intercept: inTurn(everyStep),
    interceptSend:
      sends.length === 0 ? undefined : (uri, send) => sends.reduceRight((inner, wrap) => wrap(uri, inner), send),
    interceptFrom: (uri) => inTurn(sources.filter(({ matches }) => matches(uri)).map(({ run }) => run)),
  };
}

/** Returns what to run when an exchange that passed through the route has finished. */
export async function compileCompletion(site: RouteSite, step: Step): Promise<(x: RouteExchange) => Wait> {
  const options = stepOptions(site, step, COMPLETION_OPTIONS, ["executorService"]);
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
