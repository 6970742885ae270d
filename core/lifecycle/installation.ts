import type { BundleIdentity, BundleSource, Logger, PreparedPart, ServiceReference } from "../api/index.ts";
import type { Revision } from "../bundles/revision.ts";
import { ConfigUse } from "../config/watchers.ts";
import type { BundleRecord } from "../home/state.ts";
import type { Load } from "../loader/load.ts";
import type { Exports } from "../loader/namespaces.ts";

export interface Prepared {
  /** Empty for a library. */
  readonly parts: readonly PreparedPart[];
  /** The deployers and extenders that made the parts. */
  readonly makers: readonly ServiceReference[];
}

/**
 * A revision as a bundle has it: loaded, configured and prepared. A change builds new ones beside the old, and can put
 * the old back.
 */
export class Installation {
  prepared: Prepared | undefined;
  /** Its entry module's top-level `await`, which one `prepare` stopped waiting for and the next takes up. */
  evaluation: Promise<Exports> | undefined;
  /** The signature of the group of workers that it was last prepared for. */
  placement: string | undefined;
  readonly config = new ConfigUse();
  /** The bundles whose services it looked at while it was prepared. */
  readonly consulted = new Set<number>();
  /** Shipped features that were installed for it. */
  readonly features = new Set<string>();
  /** When a driver that it needs had been fetched, which takes none of its own time. Infinity meanwhile. */
  fetchedAt = -Infinity;
  #identity: BundleIdentity | undefined;

  constructor(
    public record: BundleRecord,
    public load: Load,
    readonly log: Logger,
  ) {}

  get revision(): Revision {
    return this.load.revision;
  }

  get source(): BundleSource {
    return this.load.host.source;
  }

  /** The same object for each `prepare` and `start`, so that a part can remember something by it. */
  get identity(): BundleIdentity {
    const { name, version, root } = this.revision;
    if (this.#identity?.root !== root) this.#identity = { id: this.record.id, name, version, root };
    return this.#identity;
  }

  get title(): string {
    return `${this.revision.name} ${this.revision.version}`;
  }
}

/** The installations that a change is preparing, by bundle id; `undefined` for a bundle that it removes. */
export type Staged = Map<number, Installation | undefined>;
