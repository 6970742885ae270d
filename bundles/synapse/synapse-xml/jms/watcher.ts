import { unwatchFile, watchFile } from "node:fs";
import type { BundleContext } from "caravanserai";
import { clock, messageOf, type Timer } from "caravanserai/internal";
import type { Naming } from "./naming.ts";

const POLL_MS = 500;
/** Lets an editor finish writing. */
const QUIET_MS = 250;

/**
 * Loads a bundle anew when a naming file outside `deploy/` changes. If the new names are refused, the old ones stay in
 * use.
 */
export class NamingWatcher {
  readonly #ctx: BundleContext;
  readonly #readers = new Map<number, Naming>();
  readonly #paths = new Set<string>();
  #refreshing: Timer | undefined;

  constructor(ctx: BundleContext) {
    this.#ctx = ctx;
    ctx.onBundleEvent(({ type, bundle }) => {
      if (type === "uninstalled") this.#readers.delete(bundle.id);
    });
    ctx.onStop(() => {
      this.#refreshing?.cancel();
      for (const path of this.#paths) unwatchFile(path, this.#changed);
    });
  }

  follow(bundleId: number, naming: Naming): void {
    this.#readers.set(bundleId, naming);
    for (const path of naming.homePaths) {
      if (!this.#paths.has(path)) watchFile(path, { interval: POLL_MS, persistent: false }, this.#changed);
      this.#paths.add(path);
    }
  }

  readonly #changed = (): void => {
    this.#refreshing?.cancel();
    this.#refreshing = clock.after(QUIET_MS, () => {
      this.#refresh().catch((error: unknown) =>
        this.#ctx.log.error("The changed JMS names are not in use: %s", messageOf(error)),
      );
    });
  };

  async #refresh(): Promise<void> {
    const { bundles } = this.#ctx.container;
    const ids = [...this.#readers].filter(([id, naming]) => bundles.get(id) && naming.outdated).map(([id]) => id);
    if (ids.length > 0) await bundles.refresh(ids);
  }
}
