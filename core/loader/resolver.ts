// Finds what a specifier names, as Node would, but never above the bundle.

import { createRequire, isBuiltin } from "node:module";
import { dirname, isAbsolute } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type * as ImportMetaResolve from "import-meta-resolve";
import { isInside } from "../internal/files.ts";
import { findPackage, isBare, isDependency, loaderFor, splitSpecifier } from "./specifiers.ts";
import { readTypeScriptSettings, type TypeScriptSettings } from "./tsconfig.ts";

export type Resolution =
  /** A file of the bundle or of its dependencies. */
  | { readonly kind: "file"; readonly path: string }
  /** A built-in module, the container's API or another bundle. */
  | { readonly kind: "outside"; readonly specifier: string }
  /** Named by its whole path or URL, and no part of the bundle. It is left to Node. */
  | { readonly kind: "foreign"; readonly specifier: string };

const CONDITIONS = new Set(["node", "import", "module-sync", "node-addons"]);

function byRequire(specifier: string, importer: string): string {
  return createRequire(importer).resolve(specifier);
}

function byImport(specifier: string, importer: string): string {
  const { moduleResolve } = createRequire(import.meta.url)("import-meta-resolve") as typeof ImportMetaResolve;
  const url = moduleResolve(specifier, pathToFileURL(importer), CONDITIONS);
  return url.protocol === "file:" ? fileURLToPath(url) : url.href;
}

export class Resolver {
  readonly #root: string;
  readonly #outside: ReadonlySet<string>;
  #typeScript: TypeScriptSettings | undefined;

  /** The `outside` names always come from outside, even if the bundle holds a copy. */
  constructor(root: string, outside: ReadonlySet<string>) {
    this.#root = root;
    this.#outside = outside;
  }

  get typeScript(): TypeScriptSettings {
    this.#typeScript ??= readTypeScriptSettings(this.#root);
    return this.#typeScript;
  }

  resolve(specifier: string, importer: string, how: "import" | "require"): Resolution {
    const { name } = splitSpecifier(specifier);
    if (isBuiltin(specifier) || this.#outside.has(name)) return { kind: "outside", specifier };
    const isUrl = /^(file|data):/.test(specifier);
    const isPackage = isBare(specifier) && !isUrl;
    // A package from a workspace may be TypeScript too.
    const isPlain = isDependency(this.#root, importer) && (isPackage || loaderFor(importer) === "js");
    const path = isPlain ? undefined : this.#asTypeScript(specifier, importer, isPackage);
    if (path !== undefined) return { kind: "file", path };
    let found: string | undefined;
    try {
      found = how === "import" ? byImport(specifier, importer) : byRequire(specifier, importer);
    } catch (error) {
      if (!isPackage || findPackage(this.#root, dirname(importer), name)) throw error;
    }
    if (found !== undefined && isBuiltin(found)) return { kind: "outside", specifier: found };
    if (found !== undefined && isAbsolute(found) && isInside(this.#root, found)) return { kind: "file", path: found };
    if (isPackage) return { kind: "outside", specifier };
    if (isUrl || isAbsolute(specifier)) return { kind: "foreign", specifier };
    throw Object.assign(new Error(`Cannot find module '${specifier}' within the bundle.`), {
      code: "MODULE_NOT_FOUND",
    });
  }

  /** The bundle's own files may go by `paths`, leave out an ending, or name a .ts file by its .js. */
  #asTypeScript(specifier: string, importer: string, isPackage: boolean): string | undefined {
    if (!isPackage && !specifier.startsWith(".")) return undefined;
    const stems = isPackage ? this.typeScript.candidatesFor(specifier) : [specifier];
    const spellings = (stem: string): string[] => [stem, `${stem}.ts`, stem.replace(/js$/, "ts"), `${stem}/index.ts`];
    for (const candidate of stems.flatMap(spellings)) {
      try {
        const path = byRequire(candidate, importer);
        if (isInside(this.#root, path)) return path;
      } catch {
        // The next spelling may be the one.
      }
    }
    return undefined;
  }
}
