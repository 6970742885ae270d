import type { Need, NeedDetails, Needs, PrepareContext, Services } from "caravanserai";

export function detailsOf<T>(need: Need<T>): NeedDetails<T> {
  return typeof need === "object" && "service" in need ? need : { service: need };
}

interface Found {
  readonly key: string;
  readonly need: NeedDetails;
  /** Best first; one at most unless the need is for `many`. */
  readonly services: unknown[];
}

/** The services that a bundle's `needs` name, as they are before it starts. */
export class NeededServices {
  /** As `start` gets them. */
  readonly bound: Readonly<Record<string, unknown>>;
  readonly #registry: PrepareContext["services"];
  readonly #found: readonly Found[];

  constructor(registry: PrepareContext["services"], needs: Needs = {}) {
    this.#registry = registry;
    this.#found = Object.entries(needs).map(([key, written]) => {
      const need = detailsOf(written);
      return { key, need, services: this.#find(need) };
    });
    this.bound = Object.fromEntries(
      this.#found.map(({ key, need, services }) => [key, need.many ? services : services[0]]),
    );
  }

  get complete(): boolean {
    return this.#found.every(({ need, services }) => need.optional || services.length > 0);
  }

  changed(): boolean {
    return this.#found.some(({ need, services }) => {
      const current = this.#find(need);
      return current.length !== services.length || current.some((service, index) => service !== services[index]);
    });
  }

  /** The lists follow the registry until the bundle stops. */
  keepCurrent(running: Services): void {
    for (const { need, services } of this.#found.filter((found) => found.need.many)) {
      const refill = (): unknown => services.splice(0, Infinity, ...this.#find(need));
      refill();
      running.listen(need.service, refill);
    }
  }

  #find({ service, filter, many }: NeedDetails): unknown[] {
    const references = this.#registry.references(service, filter);
    return references.slice(0, many ? undefined : 1).map((reference) => reference.service);
  }
}
