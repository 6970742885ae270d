import { canonicalUri } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { hopTo } from "../runtime/journey.ts";
import type { Action } from "../runtime/step-node.ts";
import { withPattern } from "../spi/producers.ts";
import { stationOf } from "./addresses.ts";
import { dereference, findComponent, resolveEndpoint, schemeOf, unknownScheme } from "./endpoints.ts";
import type { CompilerSite } from "./frame.ts";

async function afterFlush(produce: Action, x: RouteExchange): Promise<void> {
  await x.flushed();
  await produce(x);
}

/** The sending to one endpoint, with the route's intercepts and a test's replacements. */
export async function staticProducer(site: CompilerSite, written: string, dynamic = false): Promise<Action> {
  const uri = dereference(site, written);
  const replacement = site.frame.outsider ? undefined : site.engine.mocks.replacementFor(uri);
  const { component, endpoint, pattern } = await resolveEndpoint(site, replacement ?? uri, "produce", { dynamic });
  if (!site.running) return () => undefined;
  // Any other step that sends does more than that. The producer's own expressions may take it back.
  if (site.node.kind === "to" && component.runsAhead?.(endpoint)) site.node.runsAhead = true;
  const produce = await component.produce!(endpoint, site);
  const canonical = canonicalUri(endpoint.label);
  const hop = hopTo(canonical);
  const counter = site.route.links.counterFor(stationOf(component, endpoint));
  const send = withPattern((x) => {
    x.toEndpoint = canonical;
    x.toLink = counter;
    counter.sent++;
    x.journey?.passes(hop);
    if (component.staysInside) return produce(x);
    x.unit.acted = true;
    return x.awaitsFlush ? afterFlush(produce, x) : produce(x);
  }, pattern);
  return site.frame.interceptSend?.(uri, send) ?? send;
}

export async function provideSchemes(
  site: CompilerSite,
  template: string | undefined,
  required: boolean,
): Promise<void> {
  const fixed = schemeOf(template?.trim() ?? "");
  const mustExist =
    required && fixed !== undefined && fixed !== "language" && !site.engine.mocks.replacementFor(template!.trim());
  if (mustExist && !(await findComponent(site, fixed))) throw unknownScheme(site, fixed);
  for (const [, scheme] of template?.matchAll(/(?:^|[\s,;'"])([a-z][\w-]+):(?=\S)/g) ?? [])
    await findComponent(site, scheme!);
}
