import type { StepSite } from "../spi/step.ts";

const OWN_JOURNAL = "journal:";

/** The repository that a step names, else the cluster's. Nothing stands for this container's journal. */
export function repositoryName(site: StepSite, written: string | undefined): string | undefined {
  if (written) return written === OWN_JOURNAL ? undefined : written;
  return site.sharedState()?.repository;
}
