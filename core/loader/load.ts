import { createRequire, isBuiltin } from "node:module";
import { basename, join } from "node:path";
import * as api from "../api/index.ts";
import * as internal from "../internal/index.ts";
import { isScript } from "../bundles/artifact.ts";
import { publicEntries, unlistedEntry } from "../bundles/entries.ts";
import type { Revision } from "../bundles/revision.ts";
import { compiledCodeOf, type Code } from "./code-cache.ts";
import type { BundleRecord } from "../home/state.ts";
import { builtinsFor } from "./builtins.ts";
import { sourceMapComment } from "./debugging.ts";
import { runCompiled, type EntryLoaders } from "./evaluate.ts";
import { ModuleLoader } from "./modules.ts";
import { later, markNamespace, type Exports } from "./namespaces.ts";
import { standIns } from "./process-guard.ts";
import { isCommonJs, SHIPPED_SCOPE, splitSpecifier } from "./specifiers.ts";
import { nameScript, setOwner, type CodeOwner } from "./stacks.ts";
import { ResourceTracker } from "./resources.ts";
import { Wiring, type WiringRules } from "./wiring.ts";

const INTERNAL = markNamespace({ ...internal });

export interface LoadHost extends WiringRules<Load> {
  /** As it was when the load was made. */
  readonly record: BundleRecord;
  readonly source: api.BundleSource;
  readonly cacheFolder: string;
  /** Where the shipped bundles' bytecode is kept. Absent for a container that is not started again. */
  readonly bytecodeFolder?: string | undefined;
  readonly console: Console;
  /** The file or folder that the user edits, if that is on this machine. */
  readonly origin: string | undefined;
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
    configuration: (description: api.ConfigDescription) => {
      this.configurations.set(description.pid, description);
      return description;
    },
  });
  readonly #script: string;
  readonly #builtin: (specifier: string) => unknown;
  readonly #modules = new Map<string, Exports>();
  readonly #libraries = new Map<string, unknown>();
  readonly #extraEntries = new Set<string>();
  #entries: Map<string, string> | undefined;
  #code: Code | undefined;
  #loaders: Promise<EntryLoaders> | undefined;
  #moduleLoader: ModuleLoader | undefined;

  constructor(
    readonly revision: Revision,
    readonly host: LoadHost,
  ) {
    ({ root: this.root, version: this.version, shipped: this.shipped } = revision);
    this.wiring = new Wiring(revision, host);
    this.resources = revision.activator === undefined ? undefined : this.#newTracker();
    this.#script = nameScript(revision.name);
    this.#builtin = builtinsFor({
      root: this.root,
      cacheFolder: host.cacheFolder,
      requireFrom: (from) => this.#files.requireFrom(from),
      noteWorker: (worker) => this.resources?.noteWorker(worker),
    });
  }

  /** Whether any of its code has run, or been tried. */
  get evaluated(): boolean {
    return this.#loaders !== undefined || this.#moduleLoader !== undefined;
  }

  get bundleId(): number {
    return this.host.bundleId;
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
      const loader = loaders[path] ?? this.#unlistedLoader(path, loaders);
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
  import(specifier: string): Promise<Exports> {
    return this.#files.import(specifier, join(this.root, "package.json"));
  }

  get #publicEntries(): Map<string, string> {
    this.#entries ??= publicEntries(this.revision);
    return this.#entries;
  }

  get #globals(): Record<string, unknown> {
    return { ...this.resources?.timerFunctions, console: this.host.console };
  }

  get #files(): ModuleLoader {
    setOwner(this.#script, this);
    this.#moduleLoader ??= new ModuleLoader({
      root: this.root,
      cacheFolder: this.host.cacheFolder,
      outside: new Set(["caravanserai", ...this.revision.peers.keys()]),
      globals: this.#globals,
      standIns: standIns(this),
      requireOutside: (specifier) => this.#require(specifier),
      importOutside: async (specifier) =>
        this.#isShippedLibrary(specifier) ? import(specifier) : this.#require(specifier),
    });
    return this.#moduleLoader;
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

  /** A package without `exports` offers every file. Its main entry runs first, so that the two share their modules. */
  #unlistedLoader(path: string, loaders: EntryLoaders): EntryLoaders[string] | undefined {
    if (this.shipped || unlistedEntry(this.revision, path) === undefined) return undefined;
    return async () => {
      await loaders[this.#publicEntries.get(".") ?? ""]?.();
      return this.#files.importFile(join(this.root, path));
    };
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
    if (isBuiltin(specifier)) return this.shipped ? process.getBuiltinModule(specifier) : this.#builtin(specifier);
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

  async #evaluate(trail: readonly Load[]): Promise<EntryLoaders> {
    const { root, shipped } = this;
    const files = this.#files;
    await this.#preload(trail);
    await files.prepare((this.#code?.files ?? []).map((file) => join(root, file)));
    let code = this.#code?.code ?? "";
    const { origin = root, bytecodeFolder } = this.host;
    const originOf = (path: string): string =>
      path === this.revision.loneFile && origin !== root ? origin : join(origin, path);
    // A library from a registry may be large, and is seldom stepped through.
    if (this.#code && !shipped && this.resources) code += sourceMapComment(this.#code.map(), root, originOf);
    // Packages that find their plug-ins from their caller's file need a script's name to be a path.
    const script = shipped ? this.#script : join(root, this.#script);
    return runCompiled(
      code,
      script,
      this.#globals,
      files.forCompiledCode,
      files.requireFrom(join(root, "package.json")),
      shipped && bytecodeFolder !== undefined ? join(bytecodeFolder, basename(root)) : undefined,
    );
  }
}
