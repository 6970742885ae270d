import { list, flag, integer, text, type Values } from "caravanserai";
import type { Step } from "caravanserai/routes";
import { itemsOf, toText } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, andThen } from "../runtime/flow.ts";
import { attempt, type Action } from "../runtime/step-node.ts";
import { readVariable, receiveInVariable } from "../runtime/variables.ts";
import { hasFunction } from "../simple/template.ts";
import { exchangePattern, noEffect } from "../spi/options.ts";
import { routeInvalid } from "../spi/problems.ts";
import { ProducerCache } from "../spi/producers.ts";
import type { Awaitable } from "../spi/site.ts";
import { expressionOf, type StepSite } from "../spi/step.ts";

export const VARIABLE_OPTIONS = {
  variableSend: text({ doc: "Sends this variable as the body." }),
  variableReceive: text({ doc: "Puts the reply in this variable, and leaves the message as it was." }),
};

export const TARGET = {
  ...VARIABLE_OPTIONS,
  uri: text({ doc: "The endpoint." }),
  ref: text({ doc: "The id of an endpoint." }),
  pattern: exchangePattern({ doc: "Whether to ask for a reply." }),
};
export const COMPUTED = {
  allowedSchemes: list({ doc: "The only schemes that a computed endpoint may have." }),
  cacheSize: integer({ doc: "How many computed endpoints are kept open." }),
  ignoreInvalidEndpoints: flag({ doc: "Skips an endpoint that cannot be made.", aliases: ["ignoreInvalidEndpoint"] }),
};

export const COMPUTED_OMITTED = noEffect(
  "Components are always started and shared.",
  "allowOptimisedComponents",
  "autoStartComponents",
);
export const ON_PREPARE = {
  onPrepare: text({ doc: "A processor to run on each copy first.", aliases: ["onPrepareRef", "processorRef"] }),
};

export function uriOf(step: Step, { uri, ref }: Values<typeof TARGET>): string {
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
export async function templatedSender(
  site: StepSite,
  template: string,
  options: Partial<Values<typeof COMPUTED>> = {},
): Promise<Action> {
  if (!hasFunction(template) && !options.ignoreInvalidEndpoints) return site.producer(template);
  const uri = site.uriTemplate(template);
  const producers = new ProducerCache(site, options);
  await site.provideSchemes(template, !options.ignoreInvalidEndpoints);
  return (x) => {
    const target = uri(x).trim();
    return target === "" ? undefined : producers.send(target, x, options.ignoreInvalidEndpoints);
  };
}

/** The endpoints that a step's expression gives for a message. */
export async function endpointList(
  site: StepSite,
  step: Step,
  delimiter: string,
): Promise<(x: RouteExchange) => Awaitable<string[]>> {
  const expression = expressionOf(step);
  const separator = delimiter === "false" ? undefined : delimiter;
  const template = expression.language === "simple" ? (expression.text?.trim() ?? "") : "";
  const namesScheme = hasFunction(template) && /\w:/.test(template.replaceAll(/\$(?:simple)?\{[^}]*\}/g, ""));
  const evaluate = namesScheme ? site.uriTemplate(template, separator) : await site.expression(expression, "parts");
  if (expression.language === "constant" || expression.language === "simple")
    await site.provideSchemes(expression.text, false);
  return (x) =>
    andThen(evaluate(x), (value) =>
      itemsOf(value, separator)
        .map((item) => toText(item).trim())
        .filter(Boolean),
    );
}
