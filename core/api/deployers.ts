import type { BundleContext, PrepareContext } from "./context.ts";
import type { Problem } from "./problem.ts";
import { serviceKey, type Needs, type ServiceKey } from "./services.ts";

/** The files of one revision: a package, a folder, or one file alone. */
export interface BundleSource {
  readonly lone: boolean;
  /** Relative paths with `/`, sorted, without `node_modules`. */
  readonly files: readonly string[];
  bytes(path: string): Buffer;
  text(path: string): string;
  /** The name to use for `Place.file`. */
  display(path: string): string;
}

/** What a deployer or extender adds to a bundle. It shares the bundle's state, scope and hooks. */
export interface Part {
  /** The bundle's own `.ts` or `.js` files that `PrepareContext.module` must be able to load. Deployers only. */
  readonly modules?: readonly string[];
  /** Runs before every start, and while the old revision still serves. */
  prepare(ctx: PrepareContext): PreparedPart | Promise<PreparedPart>;
}

export interface PreparedPart {
  readonly needs?: Needs;
  /** It starts before the bundle's other parts, its activator too, since they rely on what it does. */
  readonly startsFirst?: boolean;
  /** The names under which other bundles reach it, such as `direct:orders`. A release keeps it together with those that call them. */
  readonly serves?: readonly string[];
  readonly calls?: readonly string[];
  /** Those of `calls` that only a bundle can serve. */
  readonly requires?: readonly string[];
  /** Called again, without another `prepare`, when the change goes back to this revision. */
  start(ctx: BundleContext, services: Readonly<Record<string, unknown>>): unknown;
  /** Asked before each start. True has the bundle prepared again, as when something outside it that `prepare` read has changed. */
  outdated?(): boolean;
  /** Under `serai check`, called once every file of the set is prepared, for references across files. */
  crossCheck?(): Problem[];
}

/**
 * Recognises a kind of file, alone or inside a bundle. Its feature is installed on demand if it declares the capability
 * `xmlns:NAMESPACE` or `xml:ROOT` (a lone XML file), `extension:.yaml` or `file:NAME` (another lone file), `folder:PATH` (a folder inside
 * a bundle), `folder-xmlns:NAMESPACE` (an XML file anywhere inside a bundle), or `static:NAME` (a static field in a module
 * whose name starts with a capital, as a class's does).
 */
export interface Deployer {
  /** Returns nothing when the source holds no file of its kind. */
  read(source: BundleSource): Part | undefined | Promise<Part | undefined>;
}

export const Deployer: ServiceKey<Deployer> = serviceKey("serai.Deployer");

/** Acts on one export of entry modules, such as `routes`. Its feature declares the capability `export:NAME`. */
export interface Extender {
  readonly exportName: string;
  /** `needs` are those that the same module exports. */
  read(value: unknown, source: BundleSource, needs: Needs | undefined): Part;
}

export const Extender: ServiceKey<Extender> = serviceKey("serai.Extender");
