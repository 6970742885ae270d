// Compiles a bundle's modules into the body of one async function, which reaches the outside only through `__host`.
import { readFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { dirname, extname, join, relative } from "node:path";
import type { BuildFailure, Message, Plugin } from "esbuild";
import { Problem, type Place } from "../api/index.ts";
import { decodeText, isInside } from "../internal/index.ts";
import { withCycleSafeWaits } from "./cycles.ts";
import { CONTAINER_MODULES, findPackage, isBare, isCommonJs, resolveWithin, splitSpecifier } from "./specifiers.ts";

export interface CompileRequest {
  readonly root: string;
  /** Paths below the root. Each is evaluated when it is first asked for. */
  readonly entries: readonly string[];
  /** Names that always come from outside, even if the bundle holds a copy. */
  readonly outside: ReadonlySet<string>;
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
}

const HOST = "serai-host";
const IDLE_MS = 60_000;
let idleTimer: NodeJS.Timeout | undefined;

function hostPlugin({ root, outside, display }: CompileRequest, imports: Map<string, boolean>): Plugin {
  const viaHost = (call: string, argument: string): { path: string; namespace: string } => ({
    path: `${call}(${JSON.stringify(argument)})`,
    namespace: HOST,
  });
  return {
    name: HOST,
    setup(build) {
      build.onLoad({ filter: /^/, namespace: HOST }, ({ path }) => ({ contents: `module.exports = __host.${path};` }));
      build.onResolve({ filter: /^[^./#]|\.node$/ }, ({ path: specifier, importer, kind }) => {
        if (isBuiltin(specifier) || CONTAINER_MODULES.includes(specifier)) return viaHost("require", specifier);
        const { name } = splitSpecifier(specifier);
        if (!isBare(specifier) || (!outside.has(name) && findPackage(root, dirname(importer), name))) {
          // CommonJS dependencies run from their own files, where __dirname and computed requires work.
          const path = resolveWithin(root, importer, specifier);
          return path !== undefined && isCommonJs(path) ? viaHost("file", relative(root, path)) : undefined;
        }
        imports.set(specifier, kind !== "import-statement" && (imports.get(specifier) ?? true));
        return viaHost(kind === "dynamic-import" ? "importLater" : "require", specifier);
      });
      build.onLoad({ filter: /\.([cm]?[jt]s|json)$/, namespace: "file" }, async ({ path }) => {
        if (!isInside(root, path))
          return { errors: [{ text: "A bundle cannot import a file outside its own folder." }] };
        const source = decodeText(await readFile(path), display(relative(root, path)));
        const loader = extname(path).replace(/^\.[cm]?/, "") as "js" | "ts" | "json";
        if (loader === "json" || !/import\.meta|__dirname|__filename/.test(source)) return { contents: source, loader };
        // These differ from file to file, and `define` is one for the whole build.
        const define = { "import.meta": "__meta", __dirname: "__meta.dirname", __filename: "__meta.filename" };
        const banner = `var __meta = __host.meta(${JSON.stringify(relative(root, path))});`;
        const transformed = await build.esbuild
          .transform(source, { loader, define, banner, target: "node20", sourcemap: "inline", sourcefile: path })
          .catch(() => undefined);
        // The build reports a syntax error with its place.
        return transformed ? { contents: transformed.code, loader: "js" } : { contents: source, loader };
      });
    },
  };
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
  const esbuild = await import("esbuild");
  const { root, entries } = request;
  const imports = new Map<string, boolean>();
  const loaders = entries.map((entry) => `${JSON.stringify(entry)}: () => import(${JSON.stringify(`./${entry}`)})`);
  // The compiler is a process of its own, which an idle container can do without.
  clearTimeout(idleTimer);
  idleTimer = setTimeout(() => {
    void esbuild.stop();
  }, IDLE_MS).unref();
  try {
    const { outputFiles } = await esbuild.build({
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
      tsconfigRaw: {},
      keepNames: false,
      legalComments: "none",
      loader: { ".txt": "text", ".html": "text", ".sql": "text", ".xml": "text", ".xsd": "text" },
      plugins: [hostPlugin(request, imports)],
    });
    const textOf = (suffix: string): string => outputFiles.find(({ path }) => path.endsWith(suffix))!.text;
    // Another bundle's exports are a namespace already: wrapping them again would hide their default export.
    const code = withCycleSafeWaits(textOf(".js")).replace(
      "var __toESM = ",
      "var __toESM = (mod, node) => __host.isNamespace(mod) ? mod : __wrapCommonJs(mod, node), __wrapCommonJs = ",
    );
    return { code, map: textOf(".map"), imports: [...imports].map(([specifier, lazy]) => ({ specifier, lazy })) };
  } catch (error) {
    throw (error as BuildFailure).errors ? problemOf((error as BuildFailure).errors, request) : error;
  }
}
