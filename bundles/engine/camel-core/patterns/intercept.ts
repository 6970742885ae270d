import { flag, text } from "caravanserai";
import type { Step } from "caravanserai/routes";
import { canonicalUri, endpointMatcher } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { sendLoggers } from "../beans/loggers.ts";
import { after, andThen, repeat } from "../runtime/flow.ts";
import { attempt, type Action, type Flow } from "../runtime/step-node.ts";
import type { Awaitable } from "../spi/site.ts";
import { stepKind, type StepSite } from "../spi/step.ts";

const URI = {
  uri: text({ doc: "The endpoints that it applies to: exactly, by a trailing * or as a regular expression." }),
};

export const intercept = stepKind({
  names: ["intercept"],
  summary: "Runs before every step.",
  shape: { steps: "optional", expressions: ["onWhen"], parent: "route" },
  options: {},
});

export const interceptFrom = stepKind({
  names: ["interceptFrom"],
  summary: "Runs as a message enters a route whose source matches.",
  shape: { steps: "optional", expressions: ["onWhen"], parent: "route", shorthand: "uri" },
  options: URI,
});

export const interceptSendToEndpoint = stepKind({
  names: ["interceptSendToEndpoint"],
  summary: "Runs before a message is sent to an endpoint that matches.",
  shape: { steps: "optional", expressions: ["onWhen"], parent: "route", shorthand: "uri" },
  options: {
    ...URI,
    skipSendToOriginalEndpoint: flag({ doc: "Does not send an intercepted message on." }),
    afterUri: text({ doc: "An endpoint to send to afterwards." }),
  },
});

/** Steps that run only if `onWhen` holds. `prepare` comes after that test. It gives whether they ran. */
export async function guarded(
  site: StepSite,
  step: Step,
  prepare?: (x: RouteExchange) => void,
): Promise<(x: RouteExchange) => Awaitable<boolean>> {
  const [first, ...rest] = step.steps ?? [];
  const oldStyle = first?.kind === "when" && !step.expressions?.onWhen;
  const condition = oldStyle ? first.expression : step.expressions?.onWhen;
  const test = condition && (await site.predicate(condition));
  const flow = await site.steps(oldStyle ? [...(first.steps ?? []), ...rest] : step.steps);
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

async function sendIntercept(outer: StepSite, step: Step): Promise<(uri: string, send: Action) => Action> {
  const { site, options } = outer.clause(step, interceptSendToEndpoint);
  const { uri: pattern = "*", skipSendToOriginalEndpoint: skip, afterUri } = options;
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

export async function compileIntercepts(outer: StepSite, steps: readonly Step[]): Promise<Intercepts> {
  const everyStep: Action[] = [];
  const sources: { readonly matches: (uri: string) => boolean; readonly run: Action }[] = [];
  const sends: ((uri: string, send: Action) => Action)[] = [];
  await outer.guard(async () => sends.push(...sendLoggers(outer)));
  for (const step of steps) {
    await outer.with({ at: step.at ?? outer.at }).guard(async () => {
      if (step.kind === "interceptSendToEndpoint") return sends.push(await sendIntercept(outer, step));
      if (step.kind === "intercept") return everyStep.push(await guarded(outer.clause(step, intercept).site, step));
      const { site, options } = outer.clause(step, interceptFrom);
      return sources.push({ matches: endpointMatcher(options.uri ?? "*"), run: await guarded(site, step) });
    });
  }
  return {
    intercept: inTurn(everyStep),
    interceptSend:
      sends.length === 0 ? undefined : (uri, send) => sends.reduceRight((inner, wrap) => wrap(uri, inner), send),
    interceptFrom: (uri) => inTurn(sources.filter(({ matches }) => matches(uri)).map(({ run }) => run)),
  };
}
