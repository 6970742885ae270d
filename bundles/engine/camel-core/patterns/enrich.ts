import { duration, flag, text, type Values } from "caravanserai";
import type { Expression, Step } from "caravanserai/routes";
import { isLazyBody, keepStream, materialize, toText, type LazyBody } from "caravanserai/values";
import { mergeInto, STRATEGY_OPTIONS, strategyOf } from "../beans/strategies.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, andThen } from "../runtime/flow.ts";
import { attempt, type Action } from "../runtime/step-node.ts";
import { hasFunction } from "../simple/template.ts";
import type { Poller } from "../spi/component.ts";
import { noEffect } from "../spi/options.ts";
import { EndpointCache, ProducerCache } from "../spi/producers.ts";
import type { Awaitable } from "../spi/site.ts";
import { expressionOf, stepKind, type StepKind, type StepShape, type StepSite } from "../spi/step.ts";
import { COMPUTED, COMPUTED_OMITTED, VARIABLE_OPTIONS, withVariables } from "./send-options.ts";

/** A poll sends no request, so no route consumes this address. */
const POLLED = "";

const OPTIONS = {
  ...STRATEGY_OPTIONS,
  ...COMPUTED,
  ...VARIABLE_OPTIONS,
  uri: text({ doc: "The endpoint, in place of an expression." }),
  ref: text({ doc: "The id of an endpoint." }),
  aggregateOnException: flag({ doc: "Calls the strategy after a failure too." }),
};

/** The endpoint, if it is the same for every message, or else how to compute it. */
async function targetOf(
  site: StepSite,
  step: Step,
  { uri, ref }: Values<typeof OPTIONS>,
): Promise<string | ((x: RouteExchange) => Awaitable<string>)> {
  const written = uri ?? (ref && `ref:${ref}`);
  const expression: Expression = written ? { language: "simple", text: written } : expressionOf(step);
  const source = (expression.text ?? toText(expression.value)).trim();
  if (expression.language === "constant" || (expression.language === "simple" && !hasFunction(source))) return source;
  if (expression.language === "simple") {
    await site.provideSchemes(source, true);
    return site.uriTemplate(source);
  }
  const evaluate = await site.expression(expression);
  return (x) => andThen(evaluate(x), (value) => toText(value).trim());
}

export const enrich = stepKind({
  names: ["enrich"],
  summary: "Asks another endpoint, and merges its reply in.",
  shape: { expression: "optional", givesEndpoints: true, label: ["uri", "ref"] },
  options: OPTIONS,
  omitted: [COMPUTED_OMITTED, noEffect("The call is always part of the message's unit of work.", "shareUnitOfWork")],
  async compile(step, options, site) {
    const target = await targetOf(site, step, options);
    const strategy = await strategyOf(site, options);
    const producers = new ProducerCache(site, options);
    const lenient = options.ignoreInvalidEndpoints;
    const send: Action =
      typeof target === "string" && !lenient
        ? await site.producer(target)
        : (x) =>
            andThen(typeof target === "string" ? target : target(x), (uri) =>
              uri === "" ? undefined : producers.send(uri, x, lenient),
            );
    return withVariables((x) => {
      const resource = Object.assign(x.copy(), { pattern: "InOut" as const });
      return after(attempt(send, resource), () => {
        resource.passFinishers(x);
        const failed = resource.exception !== undefined;
        return strategy && (options.aggregateOnException || (!failed && !resource.handled))
          ? mergeInto(x, resource, strategy)
          : x.adopt(resource);
      });
    }, options);
  },
});

async function keepCopy(body: LazyBody, x: RouteExchange): Promise<unknown> {
  const kept = await keepStream(body.stream(), x);
  return isLazyBody(kept) ? { ...kept, charset: body.charset } : materialize({ ...body, bytes: () => kept });
}

function polling(name: string, defaultTimeout: number, shape: StepShape): StepKind {
  return stepKind({
    names: [name],
    summary: "Takes one message from an endpoint, and merges it in.",
    shape,
    options: {
      ...OPTIONS,
      timeout: duration({
        doc: "How long to wait for a message; 0 not at all, -1 without limit.",
        default: defaultTimeout,
      }),
    },
    omitted: [COMPUTED_OMITTED],
    async compile(step, options, site) {
      const target = await targetOf(site, step, options);
      const strategy = await strategyOf(site, options);
      const fixed = typeof target === "string" ? await site.poller(target) : undefined;
      const pollers = new EndpointCache(site, (inner, uri) => inner.poller(uri, { dynamic: true }), options);
      const awaitMessage = async (x: RouteExchange, poll: Poller): Promise<unknown> => {
        const polled = Promise.resolve(poll(x, options.timeout, x.signal));
        // The message may come from a route that a drain has paused.
        if (options.timeout !== 0) await site.awaitReply(x, POLLED, polled);
        return polled;
      };
      const take = async (x: RouteExchange, poll: Poller): Promise<void> => {
        const found = (await (poll.waiting?.(x) ?? awaitMessage(x, poll))) as RouteExchange | undefined;
        // A polled file is moved away before the reply is written.
        if (found && isLazyBody(found.body) && x.pattern === "InOut") found.body = await keepCopy(found.body, x);
        if (strategy) return mergeInto(x, found, strategy);
        x.body = found?.body ?? null;
        if (found) x.headers.merge(found.headers);
      };
      return withVariables(async (x) => {
        if (typeof target === "string") return take(x, fixed!);
        const uri = await target(x);
        if (await pollers.check(uri, options.ignoreInvalidEndpoints))
          await pollers.use(uri, x, (poll) => take(x, poll));
      }, options);
    },
  });
}

export const pollEnrich = polling("pollEnrich", -1, {
  expression: "optional",
  givesEndpoints: true,
  label: ["uri", "ref"],
});
export const poll = polling("poll", 20_000, { shorthand: "uri" });
