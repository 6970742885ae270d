import { text } from "caravanserai";
import { beanProcessor, beanStep, processorOf } from "../beans/invoke.ts";
import { BEAN_OMITTED, BEAN_OPTIONS, beanReference } from "../languages/built-in.ts";
import { routeInvalid } from "../spi/problems.ts";
import { stepKind } from "../spi/step.ts";

export const bean = stepKind({
  names: ["bean"],
  summary: "Calls a method of a bean or a service. What it returns becomes the body.",
  shape: { shorthand: "ref", label: ["ref", "beanType", "method"] },
  options: BEAN_OPTIONS,
  omitted: BEAN_OMITTED,
  compile: (_step, options, site) =>
    beanStep(site, beanReference(options), options.method, options.multiParameterArray),
});

export const processStep = stepKind({
  names: ["process"],
  summary: "Runs a bean, or a function, on the exchange.",
  shape: { shorthand: "ref", expression: "optional" },
  options: { ref: text({ doc: "A bean that takes the exchange." }) },
  async compile({ expression }, { ref }, site) {
    const processor = expression
      ? processorOf(expression.run ?? (await site.expression(expression)))
      : await beanProcessor(site, ref);
    site.node.callsOut = true;
    if (!processor) throw routeInvalid("<process> needs a ref.");
    return processor;
  },
});
