// Compiles a bundle's modules into the body of one async function, which reaches the outside only through `__host`.
import { readFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { basename, dirname, join, relative } from "node:path";
import type { BuildFailure, Message, OnLoadResult, OnResolveArgs, OnResolveResult, Plugin, PluginBuild } from "esbuild";
import { Problem, type Place } from "../api/index.ts";
import { manifestIn } from "../bundles/dependency-tree.ts";
import { decodeDefinition, isInside } from "../internal/index.ts";
import { compiler, OF_EACH_FILE, passingNamespaces } from "./compiler.ts";
import { withCycleSafeWaits } from "./cycles.ts";
import { CONTAINER_MODULES, findPackage, isBare, isDependency, loaderFor, splitSpecifier } from "./specifiers.ts";
import { hasExports, isComputed, withOwnImports } from "./syntax.ts";
import { readTypeScriptSettings, type TypeScriptSettings } from "./tsconfig.ts";

export interface CompileRequest {
  readonly root: string;
  /** Paths below the root. Each is evaluated when it is first asked for. */
  readonly entries: readonly string[];
  /** Names that always come from outside, even if the bundle holds a copy. */
  readonly outside: ReadonlySet<string>;
  /** The product's own code: nothing asks for its classes by name, or for its files by a computed one. */
  readonly shipped?: boolean;
  /** Leaves the bundle's other files to the host too, which may have run them already. */
  readonly entriesAlone?: boolean;
  display(path: string): string;
}

export interface CompiledImport {
  readonly specifier: string;
  /** Written as `import()` or `require()`, so it is needed only once that runs. */
  readonly lazy: boolean;
}

export interface Compiled {
  readonly code: string;
  readonly map: string;
  readonly imports: readonly CompiledImport[];
  /** The dependencies' files that it imports statically, below the root. */
  readonly files: readonly string[];
}

interface Found {
  /** Each specifier from outside, with whether it is lazy. */
  readonly imports: Map<string, boolean>;
  readonly files: Set<string>;
}

const HOST = "serai-host";
const TEXT_FILES = { ".txt": "text", ".html": "text", ".sql": "text", ".xml": "text", ".xsd": "text" } as const;
/** Marks the plug-in's own questions to the compiler. */
const ASKED_HERE = Symbol("asked here");
/** Spelt out in each place, so that a function still works when its text is sent to another thread or a browser. */
const SET_NAME = '((f, value) => Object.defineProperty(f, "name", { value, configurable: true }))(';

function viaHost(call: string, argument: string): OnResolveResult {
  return { path: `${call}(${JSON.stringify(argument)})`, namespace: HOST };
}

/** A package that has `exports` may import itself by its name. */
function namesItself(root: string, name: string): boolean {
  const manifest = manifestIn(root);
  return manifest.name === name && manifest.exports !== undefined;
}

/** The bundle's own files are compiled in. All else is left to the host, and noted. */
class HostPlugin implements Plugin {
  readonly name = HOST;
  readonly #request: CompileRequest;
  readonly #typeScript: TypeScriptSettings;
  readonly #found: Found;

  constructor(request: CompileRequest, typeScript: TypeScriptSettings, found: Found) {
    this.#request = request;
    this.#typeScript = typeScript;
    this.#found = found;
  }

  readonly setup = (build: PluginBuild): void => {
    build.onLoad({ filter: /^/, namespace: HOST }, ({ path }) => ({ contents: `module.exports = __host.${path};` }));
    build.onResolve({ filter: /^/, namespace: "file" }, (asked) => this.#resolve(asked, build));
    build.onLoad({ filter: /\.([cm]?[jt]sx?|json)$/, namespace: "file" }, ({ path }) => this.#load(path, build));
  };

  async #resolve(asked: OnResolveArgs, build: PluginBuild): Promise<OnResolveResult | undefined> {
    const { root, outside, entries, entriesAlone } = this.#request;
    const { path: specifier, importer, kind, resolveDir } = asked;
    if (asked.pluginData === ASKED_HERE) return undefined;
    if (isBuiltin(specifier) || CONTAINER_MODULES.includes(specifier)) return viaHost("require", specifier);
    const find = (path: string): Promise<OnResolveResult> =>
      build.resolve(path, { kind, resolveDir, importer, pluginData: ASKED_HERE });
    const { name } = splitSpecifier(specifier);
    const isOwn = isBare(specifier) && !outside.has(name) && !isDependency(root, importer);
    let aliased: string | undefined;
    for (const candidate of isOwn ? this.#typeScript.candidatesFor(specifier) : [])
      aliased ??= (await find(candidate)).path || undefined;
    if (aliased !== undefined && !entriesAlone) return { path: aliased };
    const isHere = (): boolean => findPackage(root, dirname(importer), name) !== undefined || namesItself(root, name);
    if (isBare(specifier) && aliased === undefined && (outside.has(name) || !isHere())) {
      this.#found.imports.set(specifier, kind !== "import-statement" && (this.#found.imports.get(specifier) ?? true));
      return viaHost(kind === "dynamic-import" ? "importLater" : "require", specifier);
    }
    const path = aliased ?? (await find(specifier)).path;
    const file = path && isInside(root, path) && relative(root, path);
    if (!file || entries.includes(file) || /\.(txt|html|sql|xml|xsd)$/.test(file))
      return aliased === undefined ? undefined : { path };
    if (!entriesAlone && !isDependency(root, path) && !file.endsWith(".node")) return undefined;
    // Dependencies run from their own files, where they find their assets and plug-ins as they do under Node.
    if (kind === "import-statement") this.#found.files.add(file);
    return viaHost(kind === "dynamic-import" ? "fileLater" : "file", file);
  }

  async #load(path: string, build: PluginBuild): Promise<OnLoadResult> {
    const { root, display, shipped } = this.#request;
    if (!isInside(root, path)) return { errors: [{ text: "A bundle cannot import a file outside its own folder." }] };
    const file = relative(root, path);
    const written = decodeDefinition(await readFile(path), display(file));
    if (path.endsWith(".json")) return { contents: written, loader: "json" };
    this.#typeScript.check(written, display(file));
    const loader = loaderFor(path);
    let source = withOwnImports(written, isComputed);
    // What imports this file by a computed name must get this same module.
    if (!shipped && !/\.c[jt]s$/.test(path) && hasExports(written)) {
      const own = JSON.stringify(`./${basename(path)}`);
      source += `\nimport * as $self from ${own}; __host.register(${JSON.stringify(file)}, $self);`;
    }
    if (!Object.keys(OF_EACH_FILE).some((name) => source.includes(name))) return { contents: source, loader };
    const banner = `var __meta = __host.meta(${JSON.stringify(shipped ? "code.js" : file)});`;
    const how = { loader, banner, define: OF_EACH_FILE, tsconfigRaw: this.#typeScript.raw, sourcefile: path };
    try {
      const { code } = await build.esbuild.transform(source, { ...how, sourcemap: "inline" });
      return { contents: code, loader: "js" };
    } catch {
      // The build reports a syntax error with its place.
      return { contents: source, loader };
    }
  }
}

function problemOf([first, ...others]: Message[], { display }: CompileRequest): Error {
  if (first?.detail instanceof Error) return first.detail;
  const placeOf = ({ location }: Message): Place | undefined =>
    location && location.file !== "<stdin>"
      ? { file: display(location.file), line: location.line, column: location.column + 1 }
      : undefined;
  return new Problem("COMPILE_FAILED", {
    at: first && placeOf(first),
    message: first?.text ?? "The compiler failed.",
    chain: others.slice(0, 10).map((other) => `also ${placeOf(other)?.file}:${other.location?.line}: ${other.text}`),
    hint: first?.text.startsWith('Could not resolve ".')
      ? "Files that import each other go together in one folder with a package.json."
      : undefined,
  });
}

export async function compile(request: CompileRequest): Promise<Compiled> {
  const { root, entries, shipped } = request;
  const found: Found = { imports: new Map(), files: new Set() };
  const typeScript = readTypeScriptSettings(root);
  const loaders = entries.map((entry) => `${JSON.stringify(entry)}: () => import(${JSON.stringify(`./${entry}`)})`);
  try {
    const { outputFiles } = await compiler().build({
      stdin: { contents: `__host.publish({ ${loaders.join(", ")} });`, resolveDir: root },
      absWorkingDir: root,
      outfile: join(root, "out.js"),
      write: false,
      logLevel: "silent",
      bundle: true,
      format: "esm",
      platform: "node",
      target: "node20",
      supported: { "dynamic-import": false },
      define: { "process.exit": "__host.exit", "Promise.reject": "__host.reject" },
      sourcemap: "external",
      sourcesContent: false,
      tsconfigRaw: typeScript.raw,
      keepNames: !shipped,
      // Naming any leaves out "module", which Node does not know.
      conditions: ["module-sync", "node-addons"],
      legalComments: "none",
      loader: TEXT_FILES,
      plugins: [new HostPlugin(request, typeScript, found)],
    });
    const textOf = (suffix: string): string => outputFiles.find(({ path }) => path.endsWith(suffix))!.text;
    const code = passingNamespaces(withCycleSafeWaits(textOf(".js"))).replaceAll(/(?<![\w$.])__name\(/g, SET_NAME);
    const imports = [...found.imports].map(([specifier, lazy]) => ({ specifier, lazy }));
    return { code, map: textOf(".map"), imports, files: [...found.files] };
  } catch (error) {
    throw (error as BuildFailure).errors ? problemOf((error as BuildFailure).errors, request) : error;
  }
}
