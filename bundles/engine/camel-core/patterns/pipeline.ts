import { finallyDo } from "../spi/producers.ts";
import { stepKind } from "../spi/step.ts";

export const pipeline = stepKind({
  names: ["pipeline"],
  summary: "Makes one step of several.",
  shape: { steps: "optional" },
  options: {},
  compile: (step, _options, site) => site.steps(step.steps),
});

export const namedStep = stepKind({
  names: ["step"],
  summary: "A pipeline whose id stands in the property CamelStepId.",
  shape: { steps: "optional" },
  options: {},
  async compile(step, _options, site) {
    const flow = await site.steps(step.steps);
    return (x) => {
      const outer = x.property("CamelStepId");
      x.properties.set("CamelStepId", site.node.id);
      return finallyDo(flow, x, () =>
        outer === undefined ? x.properties.delete("CamelStepId") : x.properties.set("CamelStepId", outer),
      );
    };
  },
});

export const stop = stepKind({
  names: ["stop"],
  summary: "Ends the routing of the message, without a failure.",
  shape: {},
  options: {},
  compile: () => (x) => x.stop(),
});
