// Opens the groups of an `aggregate` that is starting.
import type { StepSite } from "../spi/step.ts";
import { JournalInputs, type AggregationRepository } from "../state/aggregations.ts";
import { byGroup, indexGroups } from "../state/group-index.ts";
import { Groups, type GroupOwner } from "../state/groups.ts";
import { claimState, type StateName } from "../state/placement.ts";

function ownerOf(site: StepSite): GroupOwner {
  const { deployment, contextId, routeId, node, engine } = site;
  return { bundleId: deployment.bundle.id, contextId, routeId, stepId: node.id, mask: engine.watch.mask };
}

/** Those that the revision before has left, if it kept them in the same place. */
function inherited(site: StepSite, key: string): Groups | undefined {
  const groups = site.engine.groups.byName.get(key);
  if (groups) groups.owner = ownerOf(site);
  return groups;
}

/** They last as long as the revision. */
export function passingGroups(site: StepSite, { name }: StateName): Groups {
  const groups = new Groups(ownerOf(site), undefined);
  const { byName } = site.engine.groups;
  byName.set(`outside ${name}`, groups);
  site.scope.own("groups", () => byName.delete(`outside ${name}`));
  return groups;
}

export function memoryGroups(site: StepSite, { name }: StateName): Groups {
  const groups = inherited(site, `memory ${name}`) ?? new Groups(ownerOf(site), undefined);
  site.engine.groups.byName.set(`memory ${name}`, groups);
  return groups;
}

export async function journalGroups(site: StepSite, stateName: StateName): Promise<Groups> {
  const { store, groups: all } = site.engine;
  const name = claimState(site, "aggregate", stateName);
  store.neighbours.announce({ kind: "groups", name });
  const known = inherited(site, name);
  if (known) return known;
  const journal = new JournalInputs(store, name);
  const groups = new Groups(ownerOf(site), journal);
  await indexGroups(groups, journal.all());
  store.seen(groups.table.id.reduce((highest, id) => Math.max(highest, id), 0));
  all.byName.set(name, groups);
  return groups;
}

export async function outsideGroups(
  site: StepSite,
  stateName: StateName,
  repository: AggregationRepository,
): Promise<Groups> {
  const { name, formerName } = stateName;
  for (const inputs of byGroup(formerName === undefined ? [] : await repository.load(formerName))) {
    const last = inputs.at(-1)!;
    await repository.add(name, inputs);
    await repository.remove(formerName!, last.group, last.index + 1);
  }
  const groups = passingGroups(site, stateName);
  await indexGroups(groups, await repository.load(name));
  return groups;
}
