import type { RouteSite } from "../compile/site.ts";
import { SharedState } from "../spi/shared-inputs.ts";

const OWN_JOURNAL = "journal:";

/** The repository that a step names, else the cluster's. Nothing stands for this container's journal. */
export function repositoryName(site: RouteSite, written: string | undefined): string | undefined {
  if (written) return written === OWN_JOURNAL ? undefined : written;
  const shared = site.need({ service: SharedState, optional: true })();
  site.build.sharedState = { found: shared };
  return shared?.repository;
}
