import type { Endpoint } from "./component.ts";
import type { RunningSite } from "./site.ts";
import type { StepSite } from "./step.ts";

/** Whether a computed endpoint's scheme and whole path stand in its step, so that a message has given only option values. */
export function isWrittenInStep(site: RunningSite, { scheme, path }: Endpoint): boolean {
  const written = (site as StepSite).node.label.split(/[\s,;{}[\]]+/).map((word) => word.split("?")[0]);
  return written.includes(`${scheme}:${path}`) || written.includes(`${scheme}://${path}`);
}
