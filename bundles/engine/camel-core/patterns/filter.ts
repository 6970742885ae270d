import { text } from "caravanserai";
import { andThen } from "../runtime/flow.ts";
import { expressionOf, stepKind } from "../spi/step.ts";

export const filter = stepKind({
  names: ["filter"],
  summary: "Lets only matching messages into its steps. All go on after it.",
  shape: { expression: "required", steps: "expected" },
  options: { statusPropertyName: text({ doc: "A property that gets whether the message passed." }) },
  async compile(step, { statusPropertyName }, site) {
    const test = await site.predicate(expressionOf(step));
    const flow = await site.steps(step.steps);
    return (x) =>
      andThen(test(x), (passes) => {
        if (statusPropertyName) x.properties.set(statusPropertyName, passes);
        return passes ? flow(x) : undefined;
      });
  },
});
