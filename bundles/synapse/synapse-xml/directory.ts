// What Synapse files define, across all bundles, so that they can refer to each other in any order.
import { Problem, serviceKey, type BundleContext, type NeedDetails, type Place, type ServiceKey } from "caravanserai";
import { escapeFilter, type XmlElement } from "caravanserai/internal";
import type { XmlNode } from "caravanserai/xml";
import type { Library } from "./libraries/library.ts";
import type { Value } from "./message/fragment.ts";
import { isRegistryKey, registryKey } from "./read/registry.ts";

export type Kind =
  | "sequence"
  | "endpoint"
  | "template"
  | "library"
  | "localEntry"
  | "messageStore"
  | "proxy"
  | "api"
  | "dataService"
  | "task"
  | "inboundEndpoint"
  | "messageProcessor";

export interface Reference {
  readonly kind: Kind;
  readonly name: string;
  readonly at: Place;
}

export interface Definition extends Reference {
  readonly element: XmlElement;
  /** A local entry's content. */
  value?: XmlNode | Value;
  /** The file that a local entry is read from. An item of the registry has this, and no `value`. */
  path?: string;
  /** For a library and its templates. Several bundles may bring the same one, as Carbon archives do. */
  readonly library?: Library;
}

/** What one revision of a bundle defines, and what it expects of others. Both are by `keyOf`. */
export interface Declaration {
  readonly defines: ReadonlyMap<string, Definition>;
  readonly wants: ReadonlyMap<string, Reference>;
  readonly registryFolders: readonly string[];
}

/** A running definition. A bundle that refers to it needs this service, so it waits for it and is drained before it. */
const DefinitionService: ServiceKey<Reference> = serviceKey("synapse.Definition");

export function keyOf(kind: Kind, name: string): string {
  return `${kind} ${registryKey(name)}`;
}

/** The endpoint of the route that a definition becomes. */
export function uriOf(kind: Kind, name: string): string {
  return `direct-vm:synapse.${kind}.${encodeURIComponent(name)}`;
}

export function remedyFor({ kind, name }: Reference): string {
  if (kind === "library")
    return `Copy the connector's zip into deploy/. It has a name such as ${name}-connector-1.0.0.zip or mi-connector-${name}-1.0.0.zip. Give it to serai check first: an operation that needs the connector's Java may not run.`;
  return isRegistryKey(name)
    ? "Deploy the project or archive that holds it."
    : "Deploy a Synapse file that defines it.";
}

export function needOf(reference: Reference): NeedDetails {
  const { kind, name, at } = reference;
  const hint = `${at.file}:${at.line} refers to the ${kind} "${name}". ${remedyFor(reference)}`;
  return { service: DefinitionService, filter: `(&(kind=${kind})(name=${escapeFilter(registryKey(name))}))`, hint };
}

class Directory {
  readonly #declared = new Map<number, Declaration>();
  readonly #running = new Map<string, Definition>();
  /** By bundle, the libraries and their templates that it runs. */
  readonly #libraries = new Map<number, ReadonlyMap<string, Definition>>();
  readonly #registries = new Set<Declaration>();

  /** At `prepare`, whether or not the bundle can start yet. */
  declare(bundleId: number, declaration: Declaration): void {
    this.#declared.set(bundleId, declaration);
  }

  forget(bundleId: number): void {
    this.#declared.delete(bundleId);
    this.#libraries.delete(bundleId);
  }

  /** The one that runs, else one that a bundle other than `except` has declared. */
  find(kind: Kind, name: string, except?: number): Definition | undefined {
    const key = keyOf(kind, name);
    return (
      this.#running.get(key) ??
      [...this.#libraries].find(([id, defines]) => id !== except && defines.has(key))?.[1].get(key) ??
      [...this.#declared].find(([id, { defines }]) => id !== except && defines.has(key))?.[1].defines.get(key)
    );
  }

  names(kind: Kind): string[] {
    return [...this.#declared.values()].flatMap(({ defines }) =>
      [...defines.values()].filter((each) => each.kind === kind).map(({ name }) => name),
    );
  }

  /** Whether the bundle that defines `key` needs this bundle in turn, in which case neither may wait for the other. */
  leadsBackTo(bundleId: number, key: string, seen = new Set<number>()): boolean {
    const [id, declaration] = [...this.#declared].find(([, { defines }]) => defines.has(key)) ?? [];
    if (id === undefined || seen.has(id)) return false;
    if (id === bundleId) return true;
    seen.add(id);
    return [...declaration!.wants.keys()].some((wanted) => this.leadsBackTo(bundleId, wanted, seen));
  }

  /** Makes the definitions available until the bundle stops. */
  run(ctx: BundleContext, declaration: Declaration): void {
    this.declare(ctx.bundle.id, declaration);
    this.#registries.add(declaration);
    ctx.onStop(() => ctx.afterChange(() => this.#registries.delete(declaration)));
    this.#libraries.set(ctx.bundle.id, new Map([...declaration.defines].filter(([, { library }]) => library)));
    for (const [key, definition] of declaration.defines) {
      const { kind, name, at } = definition;
      const holder = ctx.services.get(DefinitionService, needOf(definition).filter);
      if (holder && !definition.library) throw duplicate(definition, holder);
      ctx.services.register(DefinitionService, { kind, name, at }, { kind, name: registryKey(name) });
      if (definition.library) continue;
      this.#running.set(key, definition);
      // Other bundles' flows may read it while this one is being swapped.
      ctx.onStop(() => ctx.afterChange(() => this.#retire(ctx, key, definition)));
    }
  }

  #retire(ctx: BundleContext, key: string, definition: Definition): void {
    if (
      this.#running.get(key) === definition &&
      !ctx.container.services.get(DefinitionService, needOf(definition).filter)
    )
      this.#running.delete(key);
  }

  get registryFolders(): string[] {
    return [...this.#registries].flatMap(({ registryFolders }) => registryFolders);
  }

  isRunning(kind: Kind, name: string): boolean {
    return this.#running.has(keyOf(kind, name));
  }

  /** The file of an item of the registry that runs. */
  registryFile(key: string): string | undefined {
    return this.#running.get(keyOf("localEntry", key))?.path;
  }

  entry(name: string): XmlNode | Value | undefined {
    return this.#running.get(keyOf("localEntry", name))?.value;
  }
}

export function duplicate({ kind, name, at }: Reference, first: Reference): Problem {
  return new Problem("SYNAPSE_INVALID", {
    at,
    message: `The ${kind} "${name}" is already defined at ${first.at.file}:${first.at.line}.`,
    hint: "Rename or remove one of them.",
  });
}

export const directory = new Directory();
