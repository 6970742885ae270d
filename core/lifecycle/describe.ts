import { isUnmet, type BundleInfo, type Problem } from "../api/index.ts";
import type { RevisionStore } from "../bundles/revision-store.ts";
import type { ConfigStore } from "../config/store.ts";
import { reviveProblem } from "../home/state.ts";
import type { ContainerOptions } from "../kernel-api.ts";
import type { BundleTable } from "./bundle-table.ts";
import type { Bundle } from "./bundle.ts";

interface Environment {
  readonly bundles: BundleTable;
  readonly config: ConfigStore;
  readonly revisions: RevisionStore;
  readonly options: ContainerOptions;
}

/** The edits on file that this running bundle would have got. */
function refusedEdits(config: ConfigStore, { running, installation }: Bundle): Problem[] {
  if (!running) return [];
  return [...config.refused].filter(([pid]) => installation.config.uses(pid)).map(([, { problem }]) => problem);
}

function updateOf(config: ConfigStore, bundle: Bundle): BundleInfo["update"] {
  const { held } = bundle.record;
  // An edit that is held back with this bundle's own update would only repeat that one's reason.
  const edits = refusedEdits(config, bundle).filter(({ code }) => !held || code !== "HELD_BACK");
  const problems = [...(held?.problems.map(reviveProblem) ?? []), ...edits];
  if (problems.length === 0) return undefined;
  const pending = (held?.revision !== undefined || held?.by !== undefined) && problems.every(isUnmet);
  return { state: pending ? "pending" : "refused", problems };
}

function conditionsOf({ bundles, options }: Environment, bundle: Bundle): BundleInfo["conditions"] {
  const { record, activation, startedForNow } = bundle;
  const notStarted = (reason: string): BundleInfo["conditions"] => [{ topic: "not started", kind: "note", reason }];
  if ((startedForNow ?? record.started) && !bundles.shouldRun(record)) {
    const { startLevel } = bundles.record;
    if (record.level > startLevel) return notStarted(`Its start level is above the container's, ${startLevel}.`);
    if (options.safe) return notStarted("Safe mode starts no user's bundle.");
  }
  return [...(activation?.conditions ?? [])].map(([topic, condition]) => ({ topic, ...condition }));
}

export function describeBundle(environment: Environment, bundle: Bundle): BundleInfo {
  const { record, revision, load, prepared } = bundle.installation;
  const { status } = bundle;
  const wires = [...load.wiring.wires.values()].map(({ provider, ...wire }) => ({
    ...wire,
    provider: provider && { id: provider.host.bundleId, version: provider.version },
  }));
  const hasCode = revision.activator !== undefined || revision.loneFile !== undefined;
  return {
    id: bundle.id,
    name: revision.name,
    version: revision.version,
    description: revision.description,
    manifest: revision.manifest,
    location: record.location,
    revision: record.revision,
    previousVersion: record.previous && environment.revisions.get(record.previous, record.location).version,
    rolledBackAt: record.rolledBackAt,
    level: record.level,
    started: bundle.startedForNow ?? record.started,
    state: bundle.state,
    draining: status.state === "draining" ? status.drain.reasonFor(status.activation) : undefined,
    problems: bundle.problems,
    wires,
    refreshable: load.wiring.refreshable,
    library: prepared ? prepared.parts.length === 0 : !hasCode,
    dynamicImport: load.host.dynamicImport,
    watched: bundle.watched,
    update: updateOf(environment.config, bundle),
    conditions: conditionsOf(environment, bundle),
    usedServices: bundle.activation?.bindings.flatMap(({ reference }) => reference?.id ?? []) ?? [],
  };
}
