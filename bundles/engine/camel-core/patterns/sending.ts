import { flag, integer, text, type Values } from "caravanserai";
import type { Step } from "caravanserai/routes";
import { beanProcessor, setBody } from "../beans/invoke.ts";
import { routeInvalid } from "../compile/build.ts";
import { ProducerCache, provideSchemes, withPattern } from "../compile/producers.ts";
import { exchangePattern } from "../compile/settings.ts";
import type { RouteSite } from "../compile/site.ts";
import { expressionOf } from "../compile/steps.ts";
import { holdFor, outageOf, runDetached } from "../runtime/admission.ts";
import { after, andThen, repeat, Waiters, type Wait } from "../runtime/flow.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { attempt, type Action } from "../runtime/step-node.ts";
import { readVariable, receiveInVariable } from "../runtime/variables.ts";
import { hasFunction } from "../simple/template.ts";
import { compileUriTemplate } from "../simple/uri-template.ts";
import type { Awaitable } from "../spi/site.ts";
import { itemsOf, canonicalUri, toText } from "caravanserai/values";
import { pattern, type Pattern, type Patterns } from "./pattern.ts";

const MAX_TAPS_IN_FLIGHT = 1000;

export const VARIABLE_OPTIONS = {
  variableSend: text({ doc: "Sends this variable as the body." }),
  variableReceive: text({ doc: "Puts the reply in this variable, and leaves the message as it was." }),
};
const TARGET = {
  ...VARIABLE_OPTIONS,
  uri: text({ doc: "The endpoint." }),
  ref: text({ doc: "The id of an endpoint." }),
  pattern: exchangePattern({ doc: "Whether to ask for a reply." }),
};
export const COMPUTED = {
  cacheSize: integer({ doc: "How many computed endpoints are kept open." }),
  ignoreInvalidEndpoints: flag({ doc: "Skips an endpoint that cannot be made.", aliases: ["ignoreInvalidEndpoint"] }),
};
export const COMPUTED_INERT = ["allowOptimisedComponents", "autoStartComponents"];
export const ON_PREPARE = {
  onPrepare: text({ doc: "A processor to run on each copy first.", aliases: ["onPrepareRef", "processorRef"] }),
};

function uriOf(step: Step, { uri, ref }: Values<typeof TARGET>): string {
  if (uri === undefined && ref === undefined) throw routeInvalid(`<${step.kind}> needs a uri.`);
  return uri ?? `ref:${ref}`;
}

export function withVariables(
  send: Action,
  { variableSend, variableReceive }: Partial<Values<typeof VARIABLE_OPTIONS>>,
): Action {
  if (variableSend === undefined && variableReceive === undefined) return send;
  return (x) => {
    const saved = x.save();
    if (variableSend !== undefined) x.body = readVariable(x, variableSend) ?? null;
    return after(attempt(send, x), () => {
      if (variableReceive === undefined) return;
      if (x.exception === undefined) receiveInVariable(x, variableReceive);
      x.restore(saved);
    });
  };
}

/** Sends to an endpoint that a Simple template gives for each message. */
async function templatedSender(site: RouteSite, template: string, options: Values<typeof COMPUTED>): Promise<Action> {
  if (!hasFunction(template) && !options.ignoreInvalidEndpoints) return site.producer(template);
  const uri = compileUriTemplate(template, site.simpleHost);
  const producers = new ProducerCache(site, options.cacheSize);
  await provideSchemes(site, template, !options.ignoreInvalidEndpoints);
  return (x) => {
    const target = uri(x).trim();
    return target === "" ? undefined : producers.send(target, x, options.ignoreInvalidEndpoints);
  };
}

/** The endpoints that a step's expression gives for a message. */
export async function endpointList(
  site: RouteSite,
  step: Step,
  delimiter: string,
): Promise<(x: RouteExchange) => Awaitable<string[]>> {
  const expression = expressionOf(step);
  const separator = delimiter === "false" ? undefined : delimiter;
  const template = expression.language === "simple" ? (expression.text?.trim() ?? "") : "";
  const namesScheme = hasFunction(template) && /\w:/.test(template.replaceAll(/\$(?:simple)?\{[^}]*\}/g, ""));
  const evaluate = namesScheme
    ? compileUriTemplate(template, site.simpleHost, separator)
    : await site.expression(expression, "parts");
  if (expression.language === "constant" || expression.language === "simple")
    await provideSchemes(site, expression.text, false);
  return (x) =>
    andThen(evaluate(x), (value) =>
      itemsOf(value, separator)
        .map((item) => toText(item).trim())
        .filter(Boolean),
    );
}

function sender(fixedPattern?: RouteExchange["pattern"]): Pattern {
  return pattern({
    options: TARGET,
    compile: async (step, options, site) =>
      withVariables(withPattern(await site.producer(uriOf(step, options)), fixedPattern ?? options.pattern), options),
  });
}

const toD = pattern({
  options: { ...TARGET, ...COMPUTED },
  inert: COMPUTED_INERT,
  compile: async (step, options, site) =>
    withVariables(withPattern(await templatedSender(site, uriOf(step, options), options), options.pattern), options),
});

const wireTap = pattern({
  options: {
    ...TARGET,
    ...COMPUTED,
    ...ON_PREPARE,
    copy: flag({ doc: "Starts from a copy of the message, not from an empty one.", default: true }),
    dynamicUri: flag({ doc: "Reads the uri as Simple.", default: true }),
  },
  inert: [...COMPUTED_INERT, "executorService"],
  async compile(step, options, site) {
    const uri = uriOf(step, options);
    const send = withVariables(
      await (options.dynamicUri ? templatedSender(site, uri, options) : site.producer(uri)),
      options,
    );
    const body = step.expressions?.body && (await site.expression(step.expressions.body));
    const setHeaders = await site.flow(step.steps);
    const prepare = await beanProcessor(site, options.onPrepare);
    const deliver = async (copy: RouteExchange): Promise<void> => {
      if (body) await setBody(copy, body(copy));
      await setHeaders(copy);
      await prepare?.(copy);
      await send(copy);
    };
    const room = new Waiters();
    let inFlight = 0;
    const tap = (x: RouteExchange): void => {
      const copy = Object.assign(x.copy(), { pattern: "InOnly" as const });
      if (!options.copy) copy.restore(site.createExchange());
      const release = holdFor(copy, site.route);
      inFlight++;
      // The tap's failure is logged, and is no failure of the message.
      void after(
        runDetached(copy, site.route, (tapped) => site.node.perform(deliver, tapped)),
        () => {
          inFlight--;
          release(outageOf(copy));
          room.wake();
        },
      );
    };
    return (x) =>
      inFlight < MAX_TAPS_IN_FLIGHT
        ? tap(x)
        : room.until(() => inFlight < MAX_TAPS_IN_FLIGHT, -1, site.deployment.signal).then(() => tap(x));
  },
});

function slip(repeats: boolean): Pattern {
  return pattern({
    options: { ...COMPUTED, uriDelimiter: text({ doc: "What separates the endpoints.", default: "," }) },
    async compile(step, options, site) {
      const list = await endpointList(site, step, options.uriDelimiter);
      const producers = new ProducerCache(site, options.cacheSize);
      const follow = (x: RouteExchange, uris: readonly string[]): Wait => {
        let index = 0;
        return repeat(() => {
          const uri = uris[index++];
          if (uri === undefined || x.halted) return false;
          x.properties.set("CamelSlipEndpoint", canonicalUri(uri));
          // Each endpoint is tried again by itself, not the whole slip.
          return andThen(
            site.node.perform((sent) => producers.send(uri, sent, options.ignoreInvalidEndpoints), x),
            () => true,
          );
        });
      };
      return (x) =>
        repeat(() =>
          andThen(list(x), (uris) =>
            andThen(follow(x, uris), () => repeats && uris.length > 0 && !x.halted && !x.unit.aborted),
          ),
        );
    },
  });
}

export const SENDING: Patterns = {
  to: sender(),
  inOnly: sender("InOnly"),
  inOut: sender("InOut"),
  toD,
  wireTap,
  routingSlip: slip(false),
  dynamicRouter: slip(true),
};
