import { Unmet, type BundleWire, type Problem } from "../api/index.ts";
import type { Revision } from "../bundles/revision.ts";
import { highest } from "../bundles/versions.ts";
import { SHIPPED_SCOPE } from "./specifiers.ts";

/** What a wire leads to: a loaded revision, with wires of its own. */
interface Provider<Load extends Provider<Load>> {
  readonly version: string;
  readonly wiring: Wiring<Load>;
}

interface Wire<Load> extends Omit<BundleWire, "provider"> {
  provider?: Load;
}

export interface WiringRules<Load> {
  readonly bundleId: number;
  readonly dynamicImport: boolean;
  /** Every bundle of that name. */
  providersOf(name: string): Load[];
}

function missing(message: string, hint: string, chain?: readonly string[]): Unmet {
  // Libraries look for this code to tell an absent optional package from a broken one.
  return new Unmet("MODULE_NOT_FOUND", { message, hint, chain });
}

/** One revision's imports from other bundles. A wire, once made, stays until the bundle is loaded anew. */
export class Wiring<Load extends Provider<Load>> {
  readonly wires = new Map<string, Wire<Load>>();
  #linked = false;

  constructor(
    readonly revision: Revision,
    readonly rules: WiringRules<Load>,
  ) {
    for (const [name, { range, optional }] of revision.peers)
      this.wires.set(name, { name, range, kind: optional ? "optional" : "required" });
  }

  get linked(): boolean {
    return this.#linked;
  }

  get refreshable(): boolean {
    return (
      this.#linked &&
      [...this.wires.values()].some((wire) => wire.kind !== "dynamic" && this.#best(wire) !== wire.provider)
    );
  }

  /** Whether a refresh would wire it to that bundle, once it is installed. */
  wouldPrefer(candidate: Load): boolean {
    const wire = this.wires.get(candidate.wiring.revision.name);
    if (!this.#linked || !wire || wire.kind === "dynamic") return false;
    return highest([...this.#others(wire.name), candidate], wire.range) === candidate;
  }

  /** A lone file has no manifest, and shipped bundles are always on offer: those imports count as declared. */
  declareImplied(name: string, lazy: boolean): void {
    if (this.wires.has(name) || (this.revision.loneFile === undefined && !name.startsWith(SHIPPED_SCOPE))) return;
    this.wires.set(name, { name, range: "*", kind: lazy ? "dynamic" : "required" });
  }

  /** Wires the declared imports, and theirs. Throws `Unmet`, root cause first. */
  link(trail: readonly Wiring<Load>[] = []): void {
    if (this.#linked || trail.includes(this)) return;
    const found = [...this.wires.values()]
      .filter(({ kind }) => kind !== "dynamic")
      .map((wire) => {
        try {
          return [wire, this.#find(wire, [...trail, this])] as const;
        } catch (error) {
          if (wire.kind === "required") throw error;
          return [wire, undefined] as const;
        }
      });
    for (const [wire, provider] of found) wire.provider = provider;
    this.#linked = true;
  }

  providerOf(name: string): Load {
    const { bundleId, dynamicImport } = this.rules;
    const wire =
      this.wires.get(name) ??
      (dynamicImport || name.startsWith(SHIPPED_SCOPE) ? { name, range: "*", kind: "dynamic" as const } : undefined);
    if (!wire) {
      const supply = this.rules.providersOf(name).length > 0 ? "" : ` Then supply it: install -s npm:${name}`;
      throw missing(
        `Cannot find module '${name}': ${this.#title} does not declare it.`,
        `Add it to dependencies or peerDependencies, or run dev:dynamic-import ${bundleId}.${supply}`,
      );
    }
    if (wire.kind === "optional" && !wire.provider && !dynamicImport) {
      throw missing(
        `Cannot find module '${name}': it is an optional import of ${this.#title}, and was absent when that was wired.`,
        `Install it, then run bundle:refresh ${bundleId}.`,
      );
    }
    wire.provider ??= this.#find(wire, [this]);
    this.wires.set(name, wire);
    return wire.provider;
  }

  get #title(): string {
    return `${this.revision.name} ${this.revision.version}`;
  }

  #others(name: string): Load[] {
    return this.rules.providersOf(name).filter(({ wiring }) => wiring !== this);
  }

  #best({ name, range }: Wire<Load>): Load | undefined {
    return highest(this.#others(name), range);
  }

  #find(wire: Wire<Load>, trail: readonly Wiring<Load>[]): Load {
    const { name, range } = wire;
    const provider = this.#best(wire);
    if (!provider) {
      const versions = this.#others(name).map(({ version }) => version);
      const present =
        versions.length > 0 ? `only ${versions.join(", ")} is installed` : "no bundle of that name is installed";
      const specifier = range === "*" || /[[(]/.test(range) ? name : `${name}@${range}`;
      const hint = name.startsWith(SHIPPED_SCOPE)
        ? "Install the feature that holds it; features:list shows them."
        : `Copy it into deploy/, or run: install ${/[\s|<>]/.test(specifier) ? `"npm:${specifier}"` : `npm:${specifier}`}`;
      throw missing(`${name}${range === "*" ? "" : ` ${range}`} is needed by ${this.#title}, but ${present}.`, hint);
    }
    try {
      provider.wiring.link(trail);
    } catch (error) {
      const { message, hint = "", chain } = error as Problem;
      throw missing(message, hint, [...chain, `${name} ${provider.version} is needed by ${this.#title}`]);
    }
    return provider;
  }
}
