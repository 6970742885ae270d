import { readFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname } from "node:path";
import { compileFunction } from "node:vm";
import { markNamespace } from "./namespaces.ts";
import { findPackage, hasModuleTwin, isBare, isCommonJs, resolveWithin, splitSpecifier } from "./specifiers.ts";

export interface CommonJsHost {
  readonly root: string;
  /** Names that always come from outside, even if the bundle holds a copy. */
  readonly outside: ReadonlySet<string>;
  /** Stand in for the globals of the same names. */
  readonly globals: Readonly<Record<string, unknown>>;
  requireOutside(specifier: string): unknown;
}

/** Makes a function of `source`. The globals form a scope around it, so it is free to declare the same names. */
export function compileBody(
  head: string,
  source: string,
  filename: string,
  globals: Readonly<Record<string, unknown>>,
): (...values: unknown[]) => unknown {
  const outer = compileFunction(`return ${head}\n${source}\n}`, Object.keys(globals), { filename, lineOffset: -1 });
  return outer(...Object.values(globals)) as (...values: unknown[]) => unknown;
}

/** Runs one revision's CommonJS files. Unlike Node's loader it never looks above the bundle, and it can be collected. */
export class CommonJsLoader {
  readonly #modules = new Map<string, { exports: unknown }>();

  constructor(readonly host: CommonJsHost) {}

  requireFrom(importer: string): NodeJS.Require {
    const { root, outside } = this.host;
    const native = createRequire(importer);
    const require = (specifier: string): unknown => {
      const { name } = splitSpecifier(specifier);
      if (isBuiltin(specifier) || outside.has(name)) return this.host.requireOutside(specifier);
      const path = resolveWithin(root, importer, specifier);
      if (path !== undefined) return this.load(path);
      if (isBare(specifier) && !findPackage(root, dirname(importer), name)) return this.host.requireOutside(specifier);
      throw Object.assign(new Error(`Cannot find module '${specifier}' within the bundle.`), {
        code: "MODULE_NOT_FOUND",
      });
    };
    return Object.assign(require, {
      resolve: native.resolve,
      cache: {},
      extensions: {},
      main: undefined,
    }) as NodeJS.Require;
  }

  load(path: string): unknown {
    const loaded = this.#modules.get(path);
    if (loaded) return loaded.exports;
    if (path.endsWith(".node") || !isCommonJs(path)) return createRequire(path)(path);
    const require = this.requireFrom(path);
    const module = { exports: {} as unknown, id: path, filename: path, require, parent: {}, paths: [] };
    const source = readFileSync(path, "utf8");
    this.#modules.set(path, module);
    try {
      if (path.endsWith(".json")) {
        module.exports = JSON.parse(source.trim());
        return module.exports;
      }
      const body = compileBody(
        "function (exports, require, module, __filename, __dirname) {",
        source.replace(/^#!/, "//"),
        path,
        this.host.globals,
      );
      body.call(module.exports, module.exports, require, module, path, dirname(path));
      // It stands in for its ES module form, so an import must get the same default export.
      const exported = module.exports as { __esModule?: unknown } | undefined;
      if (exported?.__esModule && "default" in exported && hasModuleTwin(path)) markNamespace(exported);
      return module.exports;
    } catch (error) {
      this.#modules.delete(path);
      throw error;
    }
  }
}
