import { setBody } from "../beans/invoke.ts";
import { expressionOf, stepKind } from "../spi/step.ts";

export const bodySetter = stepKind({
  names: ["setBody", "transform"],
  summary: "Makes the value of an expression the body.",
  shape: { expression: "required" },
  options: {},
  async compile(step, _options, site) {
    const evaluate = await site.expression(expressionOf(step));
    return (x) => setBody(x, evaluate(x));
  },
});

export const script = stepKind({
  names: ["script"],
  summary: "Evaluates an expression, and leaves the body as it is.",
  shape: { expression: "required" },
  options: {},
  compile: (step, _options, site) => site.expression(expressionOf(step)),
});
