import { Problem, type BundleIdentity, type PrepareContext, type ServiceReference } from "caravanserai";

type Search = () => ServiceReference[];

/** What a revision's `start` has been seen not to register. Its routes wait for those without running `start` again. */
const notRegistered = new WeakMap<BundleIdentity, Set<string>>();

/**
 * Routes are checked before their bundle's `start` has run, so a component or bean that nobody offers may be one that
 * it registers. Those are looked for when the routes start.
 */
export class OwnServices {
  readonly #ctx: PrepareContext;
  /** By capability, such as `scheme:mine`. */
  readonly #expected = new Map<string, Search>();

  constructor(ctx: PrepareContext) {
    this.#ctx = ctx;
  }

  /** The running revision's services end before this one starts, so they can neither be needed nor judge its routes. */
  ofOthers<T>(references: ServiceReference<T>[]): ServiceReference<T>[] {
    return references.filter(({ bundleId }) => bundleId !== this.#ctx.bundle.id);
  }

  /** True if the bundle may yet register what `search` does not find. */
  expect(capability: string, search: Search): boolean {
    if (!this.#ctx.hasStart || this.#knownMissing(capability)) return false;
    this.#expected.set(capability, search);
    return true;
  }

  /** `serai check` runs no `start`, so it cannot tell. */
  warnUnderCheck({ code, at, message, hint }: Problem): void {
    if (!this.#ctx.checking) return;
    const remedy = `That is right only if the bundle's own start registers it. ${hint ?? ""}`.trim();
    this.#ctx.report(new Problem(code, { at, message, hint: remedy, severity: "warning" }));
  }

  /** Call it once the bundle's `start` has run. */
  noteMissing(): void {
    const { bundle } = this.#ctx;
    const missing = [...this.#expected].filter(([, search]) => search().length === 0).map(([capability]) => capability);
    if (missing.length > 0) notRegistered.set(bundle, new Set([...(notRegistered.get(bundle) ?? []), ...missing]));
  }

  /** Whether something expected has turned out not to be the bundle's own, so that the routes must be checked again. */
  outdated(): boolean {
    return [...this.#expected].some(
      ([capability, search]) => this.#knownMissing(capability) || this.ofOthers(search()).length > 0,
    );
  }

  #knownMissing(capability: string): boolean {
    return notRegistered.get(this.#ctx.bundle)?.has(capability) === true;
  }
}
