// Runs one revision's files one by one, as Node would: its dependencies, and what is imported by a computed name.
// Unlike Node's loader it never looks above the bundle, and it can be collected.

import { readFileSync } from "node:fs";
import { createRequire, Module as NodeModule } from "node:module";
import { dirname, isAbsolute, join, relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { AwaitingModules } from "./awaiting.ts";
import { compileBody, runCompiled, type EntryLoaders, type Globals } from "./evaluate.ts";
import { asNamespace, isNamespace, later, markNamespace, type Exports } from "./namespaces.ts";
import { Resolver, type Resolution } from "./resolver.ts";
import { isCommonJs, isDependency } from "./specifiers.ts";
import { StarExports } from "./star-exports.ts";
import { hasModuleSyntax, IMPORT_FUNCTION, withOwnImports } from "./syntax.ts";
import { Transformer, type Transformed } from "./transform.ts";

export interface ModuleHost {
  readonly root: string;
  readonly cacheFolder: string;
  /** Names that always come from outside, even if the bundle holds a copy. */
  readonly outside: ReadonlySet<string>;
  /** Stand in for the globals of the same names. */
  readonly globals: Globals;
  /** Stand in for `process.exit` and `Promise.reject` in compiled code. */
  readonly standIns: object;
  requireOutside(specifier: string): unknown;
  importOutside(specifier: string): Promise<unknown>;
}

interface Module {
  exports: unknown;
  loaded?: boolean;
}

const COMMON_JS_HEAD = `function (exports, require, module, __filename, __dirname, ${IMPORT_FUNCTION}) {`;
/** It opens a block, in which the module is free to declare the same names. */
const ES_MODULE_HEAD = `function (exports, require, module, ${IMPORT_FUNCTION}, __meta, __host) { "use strict"; {`;

const readSource = (path: string): string => readFileSync(path, "utf8").replace(/^\uFEFF/, "");

const filesOf = (found: readonly Resolution[]): string[] =>
  found.flatMap((one) => (one.kind === "file" ? [one.path] : []));

/** As in Node, a .js file whose package names no type is an ES module if it cannot be CommonJS. */
function isUndeclaredEsModule(path: string): boolean {
  const source = path.endsWith(".js") ? readSource(path) : "";
  if (!hasModuleSyntax(source)) return false;
  try {
    compileBody(COMMON_JS_HEAD, source.replace(/^#!/, "//"), path, {});
    return false;
  } catch {
    return true;
  }
}

export class ModuleLoader {
  readonly #host: ModuleHost;
  readonly #resolver: Resolver;
  readonly #transformer: Transformer;
  /** By path. It is also `require.cache`, so a module that is deleted there runs again. */
  readonly #modules = Object.create(null) as Record<string, Module | undefined>;
  /** ES modules that are ready to run. */
  readonly #transformed = new Map<string, Transformed>();
  readonly #transforming = new Map<string, Promise<readonly Resolution[]>>();
  readonly #awaiting = new AwaitingModules(
    (paths) => this.#compileTogether(paths),
    (path, exports) => this.#keep(path, exports),
  );
  readonly #stars = new StarExports((path) => {
    const exports = this.#modules[path]?.exports;
    return isNamespace(exports) ? (exports as Exports) : undefined;
  });

  constructor(host: ModuleHost) {
    this.#host = host;
    this.#resolver = new Resolver(host.root, host.outside);
    this.#transformer = new Transformer(host.cacheFolder, () => this.#resolver.typeScript.raw);
  }

  /** What compiled code calls. Its paths are relative to the root. */
  get forCompiledCode(): object {
    const { root, standIns } = this.#host;
    return {
      ...standIns,
      require: (specifier: string) => this.#host.requireOutside(specifier),
      importLater: (specifier: string) => later(() => this.#host.importOutside(specifier)),
      file: (path: string) => this.load(join(root, path)),
      fileLater: (path: string) => later(() => this.importFile(join(root, path))),
      register: (path: string, exports: Exports) => this.#keep(join(root, path), exports),
      meta: (path: string) => this.metaOf(join(root, path)),
    };
  }

  metaOf(filename: string): object {
    const resolve = (specifier: string): string => {
      if (/^\.{0,2}\//.test(specifier)) return new URL(specifier, pathToFileURL(filename)).href;
      const found = this.#resolver.resolve(specifier, filename, "import");
      return found.kind === "file" ? pathToFileURL(found.path).href : found.specifier;
    };
    const meta = { filename, dirname: dirname(filename), url: pathToFileURL(filename).href, resolve };
    return Object.defineProperty(meta, "import", { value: this.#importFrom(filename) });
  }

  /** As `createRequire`, which also takes a URL. */
  requireFrom(from: string | URL): NodeJS.Require {
    const importer = typeof from === "string" && isAbsolute(from) ? from : fileURLToPath(from);
    const require = (specifier: string): unknown => {
      const exports = this.#take(this.#resolver.resolve(specifier, importer, "require"), importer);
      // An ES module may say what `require` is to get.
      return isNamespace(exports) && "module.exports" in (exports as Exports)
        ? (exports as Exports)["module.exports"]
        : exports;
    };
    const { resolve, extensions } = createRequire(importer);
    return Object.assign(require, { resolve, cache: this.#modules, extensions: { ...extensions } }) as NodeJS.Require;
  }

  async import(specifier: string, importer: string): Promise<Exports> {
    const found = this.#resolver.resolve(specifier, importer, "import");
    if (found.kind === "file") return this.importFile(found.path);
    if (found.kind === "foreign") return import(found.specifier) as Promise<Exports>;
    try {
      return asNamespace(await this.#host.importOutside(found.specifier));
    } catch (error) {
      // Libraries know an absent optional package by this code.
      const isAbsent = (error as NodeJS.ErrnoException | undefined)?.code === "MODULE_NOT_FOUND";
      const isLibrary = isDependency(this.#host.root, importer);
      throw isAbsent && isLibrary ? Object.assign(error as Error, { code: "ERR_MODULE_NOT_FOUND" }) : error;
    }
  }

  async importFile(path: string): Promise<Exports> {
    await this.prepare([path]);
    return asNamespace(this.load(path));
  }

  /** Does all the waiting that these files and their static imports need, so that `load` finds them ready. */
  async prepare(paths: readonly string[]): Promise<void> {
    const graph = new Map<string, { imports: string[]; awaits: boolean }>();
    const visit = async (found: Resolution): Promise<void> => {
      // What is absent throws when it is used.
      if (found.kind === "outside") await this.#host.importOutside(found.specifier).catch(() => undefined);
      if (found.kind !== "file" || graph.has(found.path) || this.#modules[found.path]) return;
      graph.set(found.path, { imports: [], awaits: false });
      const imports = await this.#importsOf(found.path);
      const transformed = this.#transformed.get(found.path);
      const awaits = transformed !== undefined && transformed.code === undefined;
      graph.set(found.path, { imports: filesOf(imports), awaits });
      await Promise.all(imports.map(visit));
    };
    await Promise.all(paths.map((path) => visit({ kind: "file", path })));
    await this.#awaiting.run(paths, graph);
  }

  load(path: string, importer = join(this.#host.root, "package.json")): unknown {
    const loaded = this.#modules[path];
    if (loaded) return loaded.exports;
    if (path.endsWith(".node")) return createRequire(path)(path);
    try {
      if (path.endsWith(".json")) {
        const exports: unknown = JSON.parse(readSource(path));
        this.#modules[path] = { exports };
        return exports;
      }
      const isScript = isCommonJs(path) && !this.#transformed.has(path);
      return (isScript ? this.#runCommonJs(path, importer) : this.#runEsModule(path)).exports;
    } catch (error) {
      delete this.#modules[path];
      throw error;
    }
  }

  #keep(path: string, exports: Exports): void {
    this.#modules[path] = { exports: markNamespace(exports) };
  }

  #importFrom(importer: string): (specifier: unknown) => Promise<Exports> {
    return (specifier) => this.import(String(specifier), importer);
  }

  #take(found: Resolution, importer: string): unknown {
    if (found.kind === "file") return this.load(found.path, importer);
    return found.kind === "outside"
      ? this.#host.requireOutside(found.specifier)
      : createRequire(importer)(found.specifier);
  }

  #resolveAll(specifiers: readonly string[], importer: string): Resolution[] {
    return specifiers.flatMap((specifier) => {
      try {
        return [this.#resolver.resolve(specifier, importer, "import")];
      } catch {
        // If it is really imported, it throws then.
        return [];
      }
    });
  }

  #importsOf(path: string): Promise<readonly Resolution[]> {
    const transform = async (): Promise<Resolution[]> => {
      if (isCommonJs(path) && !isUndeclaredEsModule(path)) return [];
      const transformed = await this.#transformer.transform(path, readSource(path));
      this.#transformed.set(path, transformed);
      return this.#resolveAll(transformed.imports, path);
    };
    if (!this.#transforming.has(path)) this.#transforming.set(path, transform());
    return this.#transforming.get(path)!;
  }

  #runCommonJs(path: string, importer: string): Module {
    const source = readSource(path).replace(/^#!/, "//");
    let body: ReturnType<typeof compileBody>;
    try {
      body = compileBody(COMMON_JS_HEAD, withOwnImports(source), path, this.#host.globals);
    } catch (error) {
      if (!isUndeclaredEsModule(path)) throw error;
      return this.#runEsModule(path);
    }
    const require = this.requireFrom(path);
    const folder = dirname(path);
    const paths = require.resolve.paths("any-package");
    const parent = this.#modules[importer];
    const module = {
      __proto__: NodeModule.prototype,
      exports: {},
      id: path,
      filename: path,
      path: folder,
      paths,
      require,
      loaded: false,
      parent: parent instanceof NodeModule ? parent : { filename: importer, paths, children: [] },
      children: [],
    };
    this.#modules[path] = module;
    body.call(module.exports, module.exports, require, module, path, folder, this.#importFrom(path));
    module.loaded = true;
    return module;
  }

  #runEsModule(path: string): Module {
    const { code, stars } = this.#transformed.get(path) ?? this.#transformer.transformNow(path, readSource(path));
    if (code === undefined) {
      const message = `${path} awaits at its top level, so it cannot be required. Use import().`;
      throw Object.assign(new Error(message), { code: "ERR_REQUIRE_ASYNC_MODULE" });
    }
    this.#transformed.delete(path);
    const entry: Module = { exports: markNamespace({}) };
    const begin = (): void => this.#stars.begin(path, filesOf(this.#resolveAll(stars, path)));
    // The code sets its exports before it imports, and a module in a cycle with it may see them at once.
    const module = {
      get exports(): unknown {
        return entry.exports;
      },
      set exports(exports: object) {
        entry.exports = markNamespace(exports);
        begin();
      },
    };
    const require = (specifier: string): unknown => this.#take(this.#resolver.resolve(specifier, path, "import"), path);
    const body = compileBody(ES_MODULE_HEAD, `${code.replace(/^#!/, "//")}\n}`, path, this.#host.globals);
    this.#modules[path] = entry;
    body(entry.exports, require, module, this.#importFrom(path), this.metaOf(path), { isNamespace });
    return entry;
  }

  async #compileTogether(paths: readonly string[]): Promise<EntryLoaders> {
    const { root, outside, globals } = this.#host;
    const entries = paths.map((path) => relative(root, path));
    const { compile } = await import("./compile.ts");
    const { code, files } = await compile({ root, entries, outside, entriesAlone: true, display: (file) => file });
    await this.prepare(files.map((file) => join(root, file)));
    const loaders = await runCompiled(code, paths[0]!, globals, this.forCompiledCode, this.requireFrom(paths[0]!));
    return Object.fromEntries(entries.map((entry) => [join(root, entry), loaders[entry]!]));
  }
}
