import { didYouMean } from "caravanserai/internal";
import { javaError } from "caravanserai/values";
import type { Entrance } from "../runtime/entrance.ts";
import type { Offer } from "../workers/protocol.ts";

/** The routes that consume `direct:` endpoints, by name. */
export class DirectEndpoints {
  /** Rises with each change, so that a producer knows when to look again. */
  version = 0;
  /** How many calls are on the stack now. */
  depth = 0;
  /** What the files under `serai check` consume. */
  readonly checkedNames = new Set<string>();
  readonly #consumers = new Map<string, Entrance[]>();
  changed: (() => void) | undefined;

  offers(): Offer[] {
    return [...this.#consumers].flatMap(([name, all]) =>
      all.map(({ deployment }) => ({ name, bundle: deployment.bundle.name })),
    );
  }

  register(name: string, entrance: Entrance): void {
    this.#set(name, [...this.#named(name), entrance]);
    entrance.scope.own(name, () => {
      const others = this.#named(name).filter((other) => other !== entrance);
      this.#set(name, others);
    });
  }

  /** The caller's own context comes first, then its bundle, then the one other bundle that has the name. */
  find(name: string, bundleId: number, contextId: string): Entrance | undefined {
    const all = this.#named(name);
    const own = all.filter(({ deployment }) => deployment.bundle.id === bundleId);
    if (own.length > 0 || all.length < 2)
      return own.find(({ route }) => route.contextId === contextId) ?? own[0] ?? all[0];
    const bundles = all.map(({ deployment }) => deployment.bundle.name).join(", ");
    throw javaError("DirectConsumerNotAvailableException", `${name} is consumed in several bundles: ${bundles}.`);
  }

  /** The failure of a call that found no running route. */
  missing(name: string, found: Entrance | undefined): Error {
    const why = found
      ? `Its route ${found.route.id} is ${found.route.state.toLowerCase()}.`
      : (didYouMean(name, this.#consumers.keys()) ?? "");
    const message = `No consumers available on endpoint ${name}. ${why}`.trim();
    return javaError("DirectConsumerNotAvailableException", message);
  }

  #named(name: string): Entrance[] {
    return this.#consumers.get(name) ?? [];
  }

  #set(name: string, consumers: Entrance[]): void {
    this.version++;
    if (consumers.length > 0) this.#consumers.set(name, consumers);
    else this.#consumers.delete(name);
    this.changed?.();
  }
}
