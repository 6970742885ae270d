import type { BundleInfo, Container, Problem } from "caravanserai";
import { explain } from "caravanserai/internal";

export interface Fault {
  readonly name: string;
  readonly state: string;
  readonly reason: string;
}

function reasonOf(problems: readonly Problem[]): string {
  return problems
    .filter(({ severity }) => severity === "error")
    .map(explain)
    .join("\n");
}

function faultsOfBundle({ name, state, problems, conditions }: BundleInfo): Fault[] {
  // Callers of a bundle that drains wait for its next revision, so they need not be sent elsewhere.
  if (state !== "Active" && state !== "Draining") return [{ name, state, reason: reasonOf(problems) }];
  return conditions
    .filter(({ kind }) => kind === "outage")
    .map(({ topic, reason }) => ({ name, state: "Outage", reason: `${topic}: ${reason}` }));
}

/** What should run and does not. A refused update is no fault, since the revision before it runs. */
export function faultsOf(container: Container, bundles = container.bundles.list()): Fault[] {
  const level = container.startLevel();
  const expected = bundles.filter((bundle) => bundle.started && !bundle.library && bundle.level <= level);
  const unread = container.deploy.files().filter(({ state, bundleId }) => state === "failed" && bundleId === undefined);
  const unbooted = [{ name: "etc/features.cfg", problems: container.features.bootProblems() }].filter(
    ({ problems }) => problems.length > 0,
  );
  return [
    ...expected.flatMap(faultsOfBundle),
    ...[...unbooted, ...unread].map(({ name, problems }) => ({ name, state: "Failure", reason: reasonOf(problems) })),
  ];
}
