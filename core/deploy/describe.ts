// What became of a file. It is called deployed only while its content is in force.
import { basename } from "node:path";
import { isUnmet, Problem, Unmet, type DeployedFile } from "../api/index.ts";
import { displayLocation } from "../bundles/locations.ts";
import { pidOf } from "../config/store.ts";
import { reviveProblem } from "../home/state.ts";
import type { Bundle } from "../lifecycle/bundle.ts";
import { describeBundle } from "../lifecycle/describe.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import type { History } from "../releases/history.ts";
import type { FolderSync } from "./folder-sync.ts";
import { locationOfPath, type Found, type Scanner } from "./scanner.ts";

export interface FileSources {
  readonly runtime: Pick<Runtime, "home" | "bundles" | "config" | "revisions" | "options">;
  readonly scanner: Scanner;
  readonly sync: FolderSync;
  readonly history: History;
}

type Verdict = Pick<DeployedFile, "state" | "problems">;

const FORCE = "New content is deployed as usual. To run this content, give it to serai deploy --force.";

function pending(step: string): Verdict {
  return { state: "waiting", problems: [new Unmet("FILE_PENDING", { message: step, severity: "warning" })] };
}

export function notInForce(state: DeployedFile["state"], message: string, hint?: string): Verdict {
  return { state, problems: [new Problem("FILE_NOT_IN_FORCE", { message, hint, severity: "warning" })] };
}

function troubled(problems: readonly Problem[]): Verdict {
  return { state: problems.every(isUnmet) ? "waiting" : "failed", problems };
}

function verdictOnBundle({ runtime }: FileSources, bundle: Bundle, { id }: Found): Verdict {
  const { record, problems, pendingStart } = bundle;
  if (record.held) return troubled(record.held.problems.map(reviveProblem));
  if (record.revision !== id)
    return notInForce(
      "rolled back",
      "It is not in force: the bundle was rolled back, or updated from elsewhere.",
      FORCE,
    );
  if (problems.length > 0) return troubled(problems);
  if (pendingStart) return pending("It is starting.");
  const { started, conditions } = describeBundle(runtime, bundle);
  if (!started)
    return notInForce("stopped", "It was stopped by hand, and does not run.", `Run bundle:start ${bundle.id}.`);
  if (record.level > runtime.bundles.record.startLevel) return notInForce("stopped", conditions[0]!.reason);
  return { state: "deployed", problems: [] };
}

function verdictOn(sources: FileSources, path: string, location: string): Verdict {
  const { runtime, scanner, sync, history } = sources;
  const found = scanner.known(path);
  const step = sync.fetches.of(location)?.step;
  if (step) return pending(`${step}.`);
  if (scanner.isEmpty(path)) return pending("It is empty, and is read once it has content.");
  if (!found) return pending("It has not been read yet, or is still being written.");
  if (sync.states.isNew(found))
    return pending(
      "It is on its way in, and waits for its writer to close it, for another file of its release, or for a drain.",
    );
  const failure = sync.states.failureAt(location);
  if (failure) return troubled([failure]);
  const bundle = runtime.bundles.at(location);
  if (bundle) return verdictOnBundle(sources, bundle, found);
  const refusal = found.kind === "config" ? runtime.config.refused.get(pidOf(path)) : undefined;
  if (refusal) return troubled([refusal.problem]);
  if (found.kind === "config") return { state: "deployed", problems: [] };
  if (history.isRolledBack(displayLocation(location)))
    return notInForce("rolled back", "It is not in force: its release was rolled back.", FORCE);
  if (sync.descriptors.isInForce(location)) return { state: "deployed", problems: [] };
  return notInForce("ignored", "It is not in force: what it installed was removed by hand.", FORCE);
}

export function describeFile(sources: FileSources, path: string): DeployedFile {
  const location = locationOfPath(sources.runtime.home, path);
  return {
    name: basename(path),
    bundleId: sources.runtime.bundles.at(location)?.id,
    ...verdictOn(sources, path, location),
  };
}
