// Runs one revision's files one by one, as Node would: its dependencies, and what is imported by a computed name.
// Unlike Node's loader it never looks above the bundle, and it can be collected.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, isAbsolute, join, relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { compileBody, runCompiled, type Globals } from "./evaluate.ts";
import { asNamespace, isNamespace, later, markNamespace, type Exports } from "./namespaces.ts";
import { Resolver, type Resolution } from "./resolver.ts";
import { isCommonJs } from "./specifiers.ts";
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
}

const COMMON_JS_HEAD = `function (exports, require, module, __filename, __dirname, ${IMPORT_FUNCTION}) {`;
const ES_MODULE_HEAD = `function (exports, require, module, ${IMPORT_FUNCTION}, __meta, __host) { "use strict";`;

const readSource = (path: string): string => readFileSync(path, "utf8").replace(/^\uFEFF/, "");

export class ModuleLoader {
  readonly #host: ModuleHost;
  readonly #resolver: Resolver;
  readonly #transformer: Transformer;
  readonly #modules = new Map<string, Module>();
  /** ES modules that are ready to run. */
  readonly #transformed = new Map<string, Transformed>();
  readonly #transforming = new Map<string, Promise<readonly Resolution[]>>();
  readonly #awaiting = new Map<string, Promise<void>>();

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
      register: (path: string, exports: Exports) =>
        this.#modules.set(join(root, path), { exports: markNamespace(exports) }),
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
    return Object.assign(require, {
      resolve: createRequire(importer).resolve,
      cache: {},
      extensions: {},
    }) as NodeJS.Require;
  }

  async import(specifier: string, importer: string): Promise<Exports> {
    const found = this.#resolver.resolve(specifier, importer, "import");
    if (found.kind === "file") return this.importFile(found.path);
    if (found.kind === "foreign") return import(found.specifier) as Promise<Exports>;
    return asNamespace(await this.#host.importOutside(found.specifier));
  }

  async importFile(path: string): Promise<Exports> {
    await this.prepare([path]);
    return asNamespace(this.load(path));
  }

  /** Does all the waiting that these files and their static imports need, so that `load` finds them ready. */
  async prepare(paths: readonly string[], importers: readonly string[] = []): Promise<void> {
    const seen = new Set(importers);
    const awaiting: string[] = [];
    const visit = async (found: Resolution): Promise<void> => {
      // What is absent throws when it is used.
      if (found.kind === "outside") await this.#host.importOutside(found.specifier).catch(() => undefined);
      if (found.kind !== "file" || seen.has(found.path) || this.#modules.has(found.path)) return;
      seen.add(found.path);
      await Promise.all((await this.#importsOf(found.path)).map(visit));
      if (this.#transformed.has(found.path) && this.#transformed.get(found.path)!.code === undefined)
        awaiting.push(found.path);
    };
    await Promise.all(paths.map((path) => visit({ kind: "file", path })));
    for (const path of awaiting) {
      if (!this.#awaiting.has(path)) this.#awaiting.set(path, this.#evaluateAwaiting(path, importers));
      await this.#awaiting.get(path);
    }
  }

  load(path: string): unknown {
    const loaded = this.#modules.get(path);
    if (loaded) return loaded.exports;
    if (path.endsWith(".node")) return createRequire(path)(path);
    try {
      if (path.endsWith(".json")) this.#modules.set(path, { exports: JSON.parse(readSource(path)) });
      else if (isCommonJs(path) && !this.#transformed.has(path)) this.#runCommonJs(path);
      else this.#runEsModule(path);
      return this.#modules.get(path)!.exports;
    } catch (error) {
      this.#modules.delete(path);
      throw error;
    }
  }

  #importFrom(importer: string): (specifier: unknown) => Promise<Exports> {
    return (specifier) => this.import(String(specifier), importer);
  }

  #take(found: Resolution, importer: string): unknown {
    if (found.kind === "file") return this.load(found.path);
    return found.kind === "outside"
      ? this.#host.requireOutside(found.specifier)
      : createRequire(importer)(found.specifier);
  }

  #importsOf(path: string): Promise<readonly Resolution[]> {
    const transform = async (): Promise<Resolution[]> => {
      if (isCommonJs(path)) return [];
      const transformed = await this.#transformer.transform(path, readSource(path));
      this.#transformed.set(path, transformed);
      return transformed.imports.flatMap((specifier) => {
        try {
          return [this.#resolver.resolve(specifier, path, "import")];
        } catch {
          // If it is really imported, it throws then.
          return [];
        }
      });
    };
    if (!this.#transforming.has(path)) this.#transforming.set(path, transform());
    return this.#transforming.get(path)!;
  }

  #runCommonJs(path: string): void {
    const source = readSource(path).replace(/^#!/, "//");
    let body: ReturnType<typeof compileBody>;
    try {
      body = compileBody(COMMON_JS_HEAD, withOwnImports(source), path, this.#host.globals);
    } catch (error) {
      // As in Node, a .js file whose package names no type may turn out to be an ES module.
      if (!path.endsWith(".js") || !hasModuleSyntax(source)) throw error;
      return this.#runEsModule(path);
    }
    const require = this.requireFrom(path);
    const folder = dirname(path);
    const paths = require.resolve.paths("any-package");
    const module = { exports: {}, id: path, filename: path, path: folder, paths, require, parent: {}, children: [] };
    this.#modules.set(path, module);
    body.call(module.exports, module.exports, require, module, path, folder, this.#importFrom(path));
  }

  #runEsModule(path: string): void {
    const { code } = this.#transformed.get(path) ?? this.#transformer.transformNow(path, readSource(path));
    if (code === undefined) {
      const message = `${path} awaits at its top level, so it cannot be required. Use import().`;
      throw Object.assign(new Error(message), { code: "ERR_REQUIRE_ASYNC_MODULE" });
    }
    this.#transformed.delete(path);
    const entry: Module = { exports: markNamespace({}) };
    // The code sets its exports before it imports, and a module in a cycle with it may see them at once.
    const module = {
      get exports(): unknown {
        return entry.exports;
      },
      set exports(exports: object) {
        entry.exports = markNamespace(exports);
      },
    };
    const require = (specifier: string): unknown => this.#take(this.#resolver.resolve(specifier, path, "import"), path);
    const body = compileBody(ES_MODULE_HEAD, code.replace(/^#!/, "//"), path, this.#host.globals);
    this.#modules.set(path, entry);
    body(entry.exports, require, module, this.#importFrom(path), this.metaOf(path), { isNamespace });
  }

  /** Only the bundling compiler has a form for a top-level await. */
  async #evaluateAwaiting(path: string, importers: readonly string[]): Promise<void> {
    const { root, outside, globals } = this.#host;
    const entry = relative(root, path);
    const { compile } = await import("./compile.ts");
    const { code, files, imports } = await compile({ root, entries: [entry], outside, display: (file) => file });
    const needed = imports.filter(({ lazy }) => !lazy);
    await Promise.allSettled(needed.map(({ specifier }) => this.#host.importOutside(specifier)));
    const dependencies = files.map((file) => join(root, file));
    await this.prepare(dependencies, [...importers, path]);
    const loaders = await runCompiled(code, path, globals, this.forCompiledCode, this.requireFrom(path));
    this.#modules.set(path, { exports: markNamespace(await loaders[entry]!()) });
  }
}
