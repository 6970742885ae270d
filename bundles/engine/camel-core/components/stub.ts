import type { RouteExchange } from "../runtime/exchange.ts";
import type { Component } from "../spi/component.ts";
import type { StepSite } from "../spi/step.ts";
import { seda } from "./seda.ts";

export const stub: Component = {
  ...seda,
  schemes: ["stub"],
  summary: "Stands in for any endpoint, as a queue in memory. What no route consumes is dropped.",
  syntax: "stub:uri",
  lenient: true,
  async produce(endpoint, site) {
    const { engine, deployment } = site as StepSite;
    const name = `stub:${endpoint.path}`;
    const enqueue = await seda.produce!(endpoint, site);
    // Kept for nobody, messages would hold their sources back, and then fill the queue.
    const isConsumed = (): boolean =>
      deployment.bonds.serves.has(name) || engine.seda.find(name, deployment.bundle.id).consumers.size > 0;
    return (x) => (isConsumed() || endpoint.options.failIfNoConsumers ? enqueue(x as RouteExchange) : undefined);
  },
};
