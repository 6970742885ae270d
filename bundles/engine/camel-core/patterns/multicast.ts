import { useLatest } from "../beans/strategies.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, type Wait } from "../runtime/flow.ts";
import type { Flow } from "../runtime/step-node.ts";
import { stepKind } from "../spi/step.ts";
import { FAN_OUT_OMITTED, FAN_OUT_OPTIONS, fanOutSettings, handledInBranch } from "./fan-out-options.ts";
import { FanOut, type FanOutSettings } from "./fan-out.ts";

function branchOf(x: RouteExchange, index: number, count: number): RouteExchange {
  const branch = x.copy();
  branch.properties.set("CamelMulticastIndex", index).set("CamelMulticastComplete", index === count - 1);
  return branch;
}

export function broadcast(x: RouteExchange, settings: FanOutSettings, flows: readonly Flow[]): Wait {
  const fan = new FanOut(x, settings);
  return after(
    fan.sendEach(flows.length, (index) => fan.send(branchOf(x, index, flows.length), flows[index]!)),
    () => fan.end(),
  );
}

export const multicast = stepKind({
  names: ["multicast"],
  summary: "Gives each of its steps a copy of the message.",
  shape: { steps: "required" },
  options: FAN_OUT_OPTIONS,
  omitted: FAN_OUT_OMITTED,
  async compile(step, options, site) {
    const branches = await site.branches(step.steps);
    const flows = branches.map((flow) => handledInBranch(site, step.steps!, flow));
    const settings = await fanOutSettings(site, options, useLatest);
    return (x) => broadcast(x, settings, flows);
  },
});
