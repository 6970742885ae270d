import type { RouteExchange } from "../runtime/exchange.ts";
import { withPattern } from "../spi/producers.ts";
import { stepKind, type StepKind } from "../spi/step.ts";
import { COMPUTED, COMPUTED_OMITTED, TARGET, templatedSender, uriOf, withVariables } from "./send-options.ts";

function sender(name: string, summary: string, fixedPattern?: RouteExchange["pattern"]): StepKind<typeof TARGET> {
  return stepKind({
    names: [name],
    summary,
    shape: { shorthand: "uri", label: ["uri", "ref", "pattern"] },
    options: TARGET,
    async compile(step, options, site) {
      const send = await site.producer(uriOf(step, options));
      return withVariables(withPattern(send, fixedPattern ?? options.pattern), options);
    },
  });
}

export const to = sender("to", "Sends to an endpoint.");
export const inOnly = sender("inOnly", "Sends to an endpoint, and asks for no reply.", "InOnly");
export const inOut = sender("inOut", "Sends to an endpoint, and goes on with its reply.", "InOut");

export const toD = stepKind({
  names: ["toD"],
  summary: "Sends to the endpoint that a Simple template gives for each message.",
  shape: { shorthand: "uri", label: ["uri", "ref", "pattern"] },
  options: { ...TARGET, ...COMPUTED },
  omitted: [COMPUTED_OMITTED],
  compile: async (step, options, site) =>
    withVariables(withPattern(await templatedSender(site, uriOf(step, options), options), options.pattern), options),
});
