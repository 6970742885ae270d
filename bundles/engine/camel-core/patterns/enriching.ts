import { choice, duration, flag, text, type Values } from "caravanserai";
import { splitList } from "caravanserai/internal";
import type { Expression, Step } from "caravanserai/routes";
import { STRATEGY_OPTIONS, strategyOf, type Strategy } from "../beans/strategies.ts";
import { routeInvalid } from "../compile/build.ts";
import { resolveEndpoint } from "../compile/endpoints.ts";
import { EndpointCache, ProducerCache, provideSchemes } from "../compile/producers.ts";
import type { RouteSite } from "../compile/site.ts";
import { expressionOf } from "../compile/steps.ts";
import { after, andThen, type Wait } from "../runtime/flow.ts";
import type { RouteExchange, SavedMessage } from "../runtime/exchange.ts";
import { attempt, type Action } from "../runtime/step-node.ts";
import { hasFunction } from "../simple/template.ts";
import { compileUriTemplate } from "../simple/uri-template.ts";
import type { Poller } from "../spi/component.ts";
import type { Awaitable } from "../spi/site.ts";
import { isLazyBody, keepStream, type LazyBody, nameMatcher, materialize, toText } from "caravanserai/values";
import { pattern, type Pattern, type Patterns } from "./pattern.ts";
import { COMPUTED, COMPUTED_INERT, VARIABLE_OPTIONS, withVariables } from "./sending.ts";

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
  site: RouteSite,
  step: Step,
  { uri, ref }: Values<typeof OPTIONS>,
): Promise<string | ((x: RouteExchange) => Awaitable<string>)> {
  const written = uri ?? (ref && `ref:${ref}`);
  const expression: Expression = written ? { language: "simple", text: written } : expressionOf(step);
  const source = (expression.text ?? toText(expression.value)).trim();
  if (expression.language === "constant" || (expression.language === "simple" && !hasFunction(source))) return source;
  if (expression.language === "simple")
    return provideSchemes(site, source, true).then(() => compileUriTemplate(source, site.simpleHost));
  const evaluate = await site.expression(expression);
  return (x) => andThen(evaluate(x), (value) => toText(value).trim());
}

function merge(x: RouteExchange, resource: RouteExchange | undefined, strategy: Strategy): Wait {
  return after(undefined, () =>
    andThen(strategy.aggregate(x, resource!), (result) =>
      after(result && strategy.onCompletion?.(result), () => x.adopt(result ?? x)),
    ),
  );
}

const enrich = pattern({
  options: OPTIONS,
  inert: [...COMPUTED_INERT, "shareUnitOfWork"],
  async compile(step, options, site) {
    const target = await targetOf(site, step, options);
    const strategy = await strategyOf(site, options);
    const producers = new ProducerCache(site, options.cacheSize);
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
        resource.handOver(x);
        const failed = resource.exception !== undefined;
        return strategy && (options.aggregateOnException || (!failed && !resource.handled))
          ? merge(x, resource, strategy)
          : x.adopt(resource);
      });
    }, options);
  },
});

async function keepCopy(body: LazyBody, x: RouteExchange): Promise<unknown> {
  const kept = await keepStream(body.stream(), x);
  return isLazyBody(kept) ? { ...kept, charset: body.charset } : materialize({ ...body, bytes: () => kept });
}

async function pollerOf(site: RouteSite, uri: string, dynamic: boolean): Promise<Poller> {
  const { component, endpoint } = await resolveEndpoint(site, uri, "poll", { dynamic });
  return site.running ? component.poll!(endpoint, site) : () => undefined;
}

function polling(defaultTimeout: number): Pattern {
  return pattern({
    options: {
      ...OPTIONS,
      timeout: duration({
        doc: "How long to wait for a message; 0 not at all, -1 without limit.",
        default: defaultTimeout,
      }),
    },
    inert: COMPUTED_INERT,
    async compile(step, options, site) {
      const target = await targetOf(site, step, options);
      const strategy = await strategyOf(site, options);
      const fixed = typeof target === "string" ? await pollerOf(site, target, false) : undefined;
      const pollers = new EndpointCache(site, (inner, uri) => pollerOf(inner, uri, true), options.cacheSize);
      const take = async (x: RouteExchange, poll: Poller): Promise<void> => {
        const found = (await poll(x, options.timeout, site.deployment.signal)) as RouteExchange | undefined;
        // A polled file is moved away before the reply is written.
        if (found && isLazyBody(found.body) && x.pattern === "InOut") found.body = await keepCopy(found.body, x);
        if (strategy) return merge(x, found, strategy);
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

/** Merges the parts of a stored message that a filter such as `body,header:user*,-header:x` lets through. */
function claimer(filter: string | undefined): (x: RouteExchange, claimed: SavedMessage) => void {
  const rules = filter === "*" ? [] : splitList(filter);
  const selector = (sign: string): { body: boolean; header: (name: string) => boolean; any: boolean } => {
    const named = rules.flatMap((rule) => {
      const [, written = "", what = "", names] = /^(--|[+-]?)(body|headers?|attachments)(?::(.+))?$/.exec(rule) ?? [];
      if (!what)
        throw routeInvalid(
          `"${rule}" is not a claimCheck filter.`,
          "Use body, headers or header:PATTERN, with +, - or -- before it.",
        );
      return (written || "+") === sign ? [{ what, matches: nameMatcher(names ?? "*") }] : [];
    });
    const header = (name: string): boolean =>
      named.some(({ what, matches }) => what.startsWith("header") && matches(name));
    return { any: named.length > 0, body: named.some(({ what }) => what === "body"), header };
  };
  const included = selector("+");
  const excluded = selector("-");
  const removed = selector("--");
  return (x, claimed) => {
    if ((included.body || !included.any) && !excluded.body) x.body = claimed.body;
    x.headers.merge(claimed.headers, (name) => (included.header(name) || !included.any) && !excluded.header(name));
    if (removed.body) x.body = null;
    for (const name of x.headers.keys()) if (removed.header(name)) x.headers.delete(name);
  };
}

interface Cloakroom {
  readonly byKey: ReadonlyMap<string, RouteExchange>;
  readonly stack: readonly RouteExchange[];
}

const claimCheck = pattern({
  options: {
    ...STRATEGY_OPTIONS,
    operation: choice(["Get", "GetAndRemove", "Set", "Push", "Pop"], {
      doc: "Stores the message, or merges a stored one back.",
      required: true,
    }),
    key: text({ doc: "The name to store it under, in Simple." }),
    filter: text({ doc: "What to merge back, such as body or header:user*." }),
  },
  async compile(_step, options, site) {
    const { operation } = options;
    if (options.key === undefined && operation !== "Push" && operation !== "Pop")
      throw routeInvalid(`The operation ${operation} needs a key.`);
    const keyOf = site.simple(options.key ?? "");
    const strategy = await strategyOf(site, options);
    const claim = claimer(options.filter);
    return (x) => {
      // Never changed in place, since copies of the exchange share it.
      const { byKey, stack } = (x.property("CamelClaimCheckRepository") as Cloakroom | undefined) ?? {
        byKey: new Map<string, RouteExchange>(),
        stack: [],
      };
      const key = toText(keyOf(x));
      const stored = new Map(byKey);
      const claimed = operation === "Pop" ? stack.at(-1) : operation.startsWith("Get") ? byKey.get(key) : undefined;
      if (operation === "Set") stored.set(key, x.copy());
      if (operation === "GetAndRemove") stored.delete(key);
      const stacked = operation === "Push" ? [...stack, x.copy()] : operation === "Pop" ? stack.slice(0, -1) : stack;
      x.properties.set("CamelClaimCheckRepository", { byKey: stored, stack: stacked });
      return claimed && (strategy ? merge(x, claimed, strategy) : claim(x, claimed));
    };
  },
});

export const PATTERNS: Patterns = { enrich, pollEnrich: polling(-1), poll: polling(20_000), claimCheck };
