// Features descriptors in deploy/. Each is a change of its own, made right after the rest of its release.
import type { Problem, RecordedItem } from "../api/index.ts";
import { displayLocation } from "../bundles/locations.ts";
import type { Fetching } from "../bundles/revision-store.ts";
import { withoutRepository } from "../features/admin.ts";
import type { Features } from "../features/features.ts";
import type { BundleTable } from "../lifecycle/bundle-table.ts";
import type { Changes } from "../lifecycle/changes.ts";
import { asProblem } from "../loader/stacks.ts";
import type { Report } from "../releases/history.ts";
import type { Found } from "./scanner.ts";

export class Descriptors {
  readonly #bundles: BundleTable;
  readonly #changes: Changes;
  readonly #features: Features;

  constructor(bundles: BundleTable, changes: Changes, features: Features) {
    this.#bundles = bundles;
    this.#changes = changes;
    this.#features = features;
  }

  isInForce(location: string): boolean {
    return this.#bundles.record.repositories.some(
      (repository) => repository.origin === "deploy" && repository.location === location,
    );
  }

  /** Returns why it was refused, if it was. */
  add({ location, id }: Found, fetching: Fetching, report: Report): Promise<Problem | undefined> {
    return this.#reported(report, location, this.isInForce(location) ? "update" : "install", async () => {
      await this.#features.addRepository(location, "deploy", { ...fetching, requestAs: location, report });
      await this.#changes.inTurn(async () => {
        // Half written, it may have been taken for another kind of file.
        const mistaken = this.#bundles.at(location);
        if (mistaken) await this.#changes.apply(() => ({ remove: [mistaken.id], force: true }));
        this.#bundles.markSeen({ [location]: id });
      });
    });
  }

  remove(location: string, report: Report): Promise<Problem | undefined> {
    const features = this.#features;
    return this.#reported(report, location, "remove", () =>
      features.change((now) => withoutRepository(features, now, location), { force: true, report }),
    );
  }

  async #reported(
    report: Report,
    location: string,
    action: RecordedItem["action"],
    change: () => Promise<unknown>,
  ): Promise<Problem | undefined> {
    const name = displayLocation(location);
    try {
      await change();
      report.add({ name, action, outcome: "applied" });
      return undefined;
    } catch (error) {
      const problem = asProblem(error, "CHANGE_FAILED", "It could not be deployed");
      report.add({ name, action, outcome: "refused", reason: problem.message });
      return problem;
    }
  }
}
