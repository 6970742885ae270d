// What a features descriptor in deploy/ asks for in its release.
import type { Problem } from "../api/index.ts";
import { displayLocation } from "../bundles/locations.ts";
import type { Fetching } from "../bundles/revision-store.ts";
import { withoutRepository } from "../features/admin.ts";
import type { Features } from "../features/features.ts";
import { bundlesInForce, planRepositories, prepareRepository, type PreparedRepository } from "../features/prepared.ts";
import type { BundleTable } from "../lifecycle/bundle-table.ts";
import type { Change } from "../lifecycle/change.ts";
import { asProblem } from "../loader/stacks.ts";
import type { Report } from "../releases/history.ts";
import type { Member } from "../releases/members.ts";
import { locationOfPath, type Found } from "./scanner.ts";

interface DescriptorMember extends Member {
  readonly repository: PreparedRepository;
}

function isDescriptor(member: Member): member is DescriptorMember {
  return "repository" in member;
}

export class Descriptors {
  readonly #bundles: BundleTable;
  readonly #features: Features;

  constructor(bundles: BundleTable, features: Features) {
    this.#bundles = bundles;
    this.#features = features;
  }

  isInForce(location: string): boolean {
    const { repositories } = this.#bundles.record;
    return repositories.some((repository) => repository.origin === "deploy" && repository.location === location);
  }

  /** `arrivals` may hold descriptors with features that this one needs. */
  prepare(found: Found, arrivals: readonly Found[], fetching: Fetching): Promise<PreparedRepository> {
    const { home } = this.#features.runtime;
    const [own, ...others] = [...new Set([found, ...arrivals])]
      .filter(({ kind }) => kind === "descriptor")
      .map(({ path, location }) => ({ source: locationOfPath(home, path), location }));
    return prepareRepository(this.#features, own!, others, fetching);
  }

  memberOf({ location, id }: Found, repository: PreparedRepository | Problem): Member {
    const common = {
      file: displayLocation(location),
      action: this.isInForce(location) ? "update" : "install",
      content: id,
      hold: () => true,
    } as const;
    if (repository instanceof Error) {
      return {
        ...common,
        subjects: [location, ...bundlesInForce(this.#features, location)],
        hopeless: true,
        change: () => ({ obstacles: [{ problem: repository, culprit: location }] }),
      };
    }
    const member: DescriptorMember = {
      ...common,
      repository,
      subjects: [location, ...repository.subjects],
      alsoNeeds: repository.revisions,
      change: async (together) => {
        const all = together.filter(isDescriptor).map((other) => other.repository);
        const change = await this.#shareOf(repository, all);
        // Half written, it may have been taken for another kind of file.
        const mistaken = this.#bundles.at(location)?.id ?? [];
        return { ...change, remove: (change.remove ?? []).concat(mistaken), seen: { [location]: id } };
      },
    };
    return member;
  }

  /** Returns why it was refused, if it was. */
  async remove(location: string, report: Report): Promise<Problem | undefined> {
    const features = this.#features;
    const item = { name: displayLocation(location), action: "remove" } as const;
    try {
      await features.change((now) => withoutRepository(features, now, location), { force: true, report });
      report.add({ ...item, outcome: "applied" });
      return undefined;
    } catch (error) {
      const problem = asProblem(error, "CHANGE_FAILED", "It could not be undeployed");
      report.add({ ...item, outcome: "refused", reason: problem.message });
      return problem;
    }
  }

  /** The descriptors of a release have one plan. The first brings it, and one that fails by itself is blamed if there is none. */
  async #shareOf(own: PreparedRepository, all: readonly PreparedRepository[]): Promise<Change> {
    try {
      const { change } = await planRepositories(this.#features, all);
      return own === all[0] ? change : {};
    } catch (error) {
      const alone = await Promise.allSettled(all.map((repository) => planRepositories(this.#features, [repository])));
      if (own === all.at(alone.findLastIndex(({ status }) => status === "rejected"))) throw error;
      return {};
    }
  }
}
