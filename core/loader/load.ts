import { createRequire, isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import * as api from "../api/index.ts";
import * as internal from "../internal/index.ts";
import { isScript } from "../bundles/artifact.ts";
import { publicEntries, unlistedEntry } from "../bundles/entries.ts";
import type { Revision } from "../bundles/revision.ts";
import { compiledCodeOf, type Code } from "./code-cache.ts";
import { CommonJsLoader, compileBody } from "./commonjs.ts";
import { cycleSafeInitialiser } from "./cycles.ts";
import { asNamespace, isNamespace, later, markNamespace, type Exports } from "./namespaces.ts";
import { standIns } from "./process-guard.ts";
import { isCommonJs, SHIPPED_SCOPE, splitSpecifier } from "./specifiers.ts";
import { nameScript, setOwner, type CodeOwner } from "./stacks.ts";
import { ResourceTracker } from "./resources.ts";
import { Wiring, type WiringRules } from "./wiring.ts";

const INTERNAL = markNamespace({ ...internal });

export interface LoadHost extends WiringRules<Load> {
  readonly source: api.BundleSource;
  readonly cacheFolder: string;
  readonly console: Console;
  isRetired(load: Load): boolean;
  crash(load: Load, error: unknown): void;
}

/** One evaluation of a revision: its wires, its modules, and what they left running. */
export class Load implements CodeOwner {
  readonly wiring: Wiring<Load>;
  readonly root: string;
  readonly version: string;
  readonly shipped: boolean;
  readonly crash = (error: unknown): void => this.host.crash(this, error);
  /** What its modules have described so far. */
  readonly configurations = new Map<string, api.ConfigDescription>();
  resources: ResourceTracker | undefined;
  disposed = false;
  readonly #api = markNamespace({
    ...api,
    configuration: (description: api.ConfigDescription) =>
      this.configurations.set(description.pid, description) && description,
  });
  readonly #script: string;
  readonly #modules = new Map<string, Exports>();
  readonly #libraries = new Map<string, unknown>();
  readonly #extraEntries = new Set<string>();
  #entries: Map<string, string> | undefined;
  #code: Code | undefined;
  #loaders: Promise<Record<string, () => Promise<Exports>>> | undefined;
  #commonJs: CommonJsLoader | undefined;

  constructor(
    readonly revision: Revision,
    readonly host: LoadHost,
  ) {
    ({ root: this.root, version: this.version, shipped: this.shipped } = revision);
    this.wiring = new Wiring(revision, host);
    this.resources = revision.activator === undefined ? undefined : this.#newTracker();
    this.#script = nameScript(revision.name);
  }

  /** Whether any of its code has run, or been tried. */
  get evaluated(): boolean {
    return this.#loaders !== undefined || this.#commonJs !== undefined;
  }

  display(path: string): string {
    return this.host.source.display(path);
  }

  sourceMap(): string | undefined {
    return this.#code?.map();
  }

  dispose(): void {
    this.disposed = true;
    this.resources?.clear();
    setOwner(this.#script, undefined);
  }

  /** Compiles its entries, with these further modules. Returns the names of the shipped bundles that it imports. */
  async compile(modules: readonly string[] = []): Promise<string[]> {
    const unknown = modules.filter((path) => !this.#extraEntries.has(path));
    for (const path of unknown) this.#extraEntries.add(path);
    if (unknown.length > 0) this.resources ??= this.#newTracker();
    if (!this.#code || unknown.length > 0) {
      const { activator, peers } = this.revision;
      const shared = [...this.#publicEntries.values()].filter((path) => this.#needsCompiler(path));
      const entries = [...new Set([activator ?? [], ...shared, ...this.#extraEntries].flat())].sort();
      const request = {
        root: this.root,
        entries,
        outside: new Set(peers.keys()),
        display: (path: string) => this.display(path),
      };
      if (entries.length > 0) this.#code = await compiledCodeOf(this.revision, request, this.host.cacheFolder);
      this.#loaders = undefined;
      this.#modules.clear();
      for (const { specifier, lazy } of this.#code?.imports ?? [])
        if (!this.#isShippedLibrary(specifier)) this.wiring.declareImplied(splitSpecifier(specifier).name, lazy);
    }
    return [...this.wiring.wires.keys()].filter((name) => name.startsWith(SHIPPED_SCOPE));
  }

  async module(path: string, trail: readonly Load[] = []): Promise<Exports> {
    if (!this.#modules.has(path)) {
      if (trail.includes(this)) {
        const names = [...trail, this].map(({ revision }) => revision.name);
        throw new api.Problem("IMPORT_CYCLE", {
          message: `Bundles import each other: ${names.join(" → ")}.`,
          hint: "Move what they share into a third bundle, or use a service.",
        });
      }
      await this.compile();
      this.wiring.link();
      this.#loaders ??= this.#evaluate([...trail, this]).catch((error: unknown) => {
        this.#loaders = undefined;
        throw error;
      });
      const loaders = await this.#loaders;
      const loader = loaders[path];
      if (!loader)
        throw new api.Problem("MODULE_NOT_FOUND", {
          message: `${this.display(path)} is not one of the modules that ${this.revision.name} offers.`,
          hint: 'List it under "exports".',
        });
      try {
        this.#modules.set(path, markNamespace(await loader()));
      } catch (error) {
        // A module that threw is half made; the next try starts afresh.
        this.#loaders = undefined;
        this.resources?.clear();
        throw error;
      }
    }
    return this.#modules.get(path)!;
  }

  /** As `import()` would inside the bundle. */
  async import(specifier: string): Promise<Exports> {
    if (this.#isShippedLibrary(specifier) || isBuiltin(specifier)) return import(specifier) as Promise<Exports>;
    return asNamespace(await this.#files.requireFrom(join(this.root, "package.json"))(specifier));
  }

  get #publicEntries(): Map<string, string> {
    this.#entries ??= publicEntries(this.revision);
    return this.#entries;
  }

  get #globals(): Record<string, unknown> {
    return { ...this.resources?.timerFunctions, console: this.host.console };
  }

  get #files(): CommonJsLoader {
    setOwner(this.#script, this);
    const outside = new Set(["caravanserai", ...this.revision.peers.keys()]);
    this.#commonJs ??= new CommonJsLoader({
      root: this.root,
      outside,
      globals: this.#globals,
      requireOutside: (specifier) => this.#require(specifier),
    });
    return this.#commonJs;
  }

  #newTracker(): ResourceTracker {
    return new ResourceTracker(this.crash, () => this.host.isRetired(this));
  }

  #needsCompiler(path: string): boolean {
    return (
      isScript(path) && (this.revision.activator !== undefined || this.shipped || !isCommonJs(join(this.root, path)))
    );
  }

  /** A shipped bundle's dependencies are installed with the product, where npm may have moved them up. */
  #isShippedLibrary(specifier: string): boolean {
    return this.shipped && Object.hasOwn(this.revision.manifest.dependencies ?? {}, splitSpecifier(specifier).name);
  }

  #entryFor(subpath: string): string {
    const entry = this.#publicEntries.get(subpath) ?? unlistedEntry(this.revision, subpath);
    if (entry !== undefined) return entry;
    throw new api.Problem("MODULE_NOT_FOUND", {
      message: `The bundle ${this.revision.name} ${this.version} offers no module "${subpath}".`,
      hint: 'See "main" and "exports" in its package.json.',
    });
  }

  #require(specifier: string): unknown {
    if (specifier === "caravanserai") return this.#api;
    if (specifier === "caravanserai/internal") return INTERNAL;
    if (/^(node:)?timers$/.test(specifier))
      return { ...process.getBuiltinModule("timers"), ...this.resources?.timerFunctions };
    if (/^(node:)?timers\/promises$/.test(specifier) && this.resources && !this.shipped)
      return this.resources.promisedTimers;
    if (isBuiltin(specifier)) return process.getBuiltinModule(specifier);
    if (this.#isShippedLibrary(specifier))
      return this.#libraries.get(specifier) ?? createRequire(import.meta.url)(specifier);
    const { name, subpath } = splitSpecifier(specifier);
    const provider = this.wiring.providerOf(name);
    const entry = provider.#entryFor(subpath);
    if (!provider.#needsCompiler(entry)) return provider.#files.load(join(provider.root, entry));
    return provider.#modules.get(entry) ?? later(() => provider.module(entry));
  }

  /** Compiled code takes its static imports synchronously, so they are evaluated first. */
  async #preload(trail: readonly Load[]): Promise<void> {
    for (const { specifier, lazy } of this.#code?.imports ?? []) {
      if (this.#isShippedLibrary(specifier)) {
        if (!lazy) this.#libraries.set(specifier, await import(specifier));
        continue;
      }
      const { name, subpath } = splitSpecifier(specifier);
      if (lazy && !this.wiring.wires.get(name)?.provider) continue;
      let provider: Load;
      let entry: string;
      try {
        provider = this.wiring.providerOf(name);
        entry = provider.#entryFor(subpath);
      } catch {
        // It may belong to an entry that nobody imports. If it is used, it throws then.
        continue;
      }
      if (provider.#needsCompiler(entry) && !(lazy && (provider.shipped || trail.includes(provider))))
        await provider.module(entry, trail);
    }
  }

  async #evaluate(trail: readonly Load[]): Promise<Record<string, () => Promise<Exports>>> {
    await this.#preload(trail);
    let loaders = {};
    const host = {
      ...standIns(this),
      isNamespace,
      initialise: cycleSafeInitialiser(),
      publish: (published: object) => {
        loaders = published;
      },
      require: (specifier: string) => this.#require(specifier),
      importLater: (specifier: string) => later(() => this.import(specifier)),
      file: (path: string) => this.#files.load(join(this.root, path)),
      meta: (path: string) => {
        const filename = join(this.root, this.shipped ? "code.js" : path);
        return { filename, dirname: dirname(filename), url: pathToFileURL(filename).href };
      },
    };
    const require = this.#files.requireFrom(join(this.root, "package.json"));
    await compileBody(
      'async function (__host, require) { "use strict";',
      this.#code?.code ?? "",
      this.#script,
      this.#globals,
    )(host, require);
    return loaders;
  }
}
