// Turns one ES module into a function body that the bundle's own loader can run, and later let go of.

import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { TransformFailure, TransformOptions, TsconfigRaw } from "esbuild";
import { product } from "../product.ts";
import { compiler, OF_EACH_FILE, passingNamespaces } from "./compiler.ts";
import { loaderFor } from "./specifiers.ts";
import { staticImportsOf, withOwnImports } from "./syntax.ts";

/** `code` is undefined for a module that awaits at its top level, which has no such form. */
export interface Transformed {
  readonly code: string | undefined;
  /** The specifiers of its static imports. */
  readonly imports: readonly string[];
  /** Those of its `export *`. */
  readonly stars: readonly string[];
}

/** The folder in the cache that all revisions share. */
export const COMPILED_MODULES = "modules";

/** Code that is written for both module systems looks for these, and must find that it is an ES module. */
const NOT_IN_A_MODULE = Object.fromEntries(
  ["require", "module", "exports", "__dirname", "__filename"].map((name) => [name, "undefined"]),
);

function optionsFor(path: string, tsconfigRaw: TsconfigRaw): TransformOptions {
  const loader = loaderFor(path);
  const isPlain = loader === "js";
  const define = isPlain ? { ...OF_EACH_FILE, ...NOT_IN_A_MODULE } : OF_EACH_FILE;
  const typeScript = { tsconfigRaw, target: "node20", sourcemap: "inline" } as const;
  return { loader, define, format: "cjs", sourcefile: path, logLevel: "silent", ...(!isPlain && typeScript) };
}

function finish(code: string): Transformed {
  const specifiersAt = (pattern: RegExp): string[] =>
    [...code.matchAll(pattern)].map(([, quoted]) => JSON.parse(quoted!) as string);
  return {
    code: passingNamespaces(withOwnImports(code), "1"),
    imports: specifiersAt(/\brequire\(("[^"\\\n]+")\)/g),
    stars: specifiersAt(/^__reExport\([\w$]+, require\(("[^"\\\n]+")\)/gm),
  };
}

function ifAwaiting(error: unknown, source: string): Transformed {
  const awaits = (error as TransformFailure).errors?.some(({ text }) => text.startsWith("Top-level await"));
  if (!awaits) throw new SyntaxError((error as Error).message);
  return { code: undefined, imports: staticImportsOf(source), stars: [] };
}

/** Rises when `Transformed` changes. */
const CACHE_FORMAT = 2;

/** Keeps results by content, so that a dependency is compiled once for all revisions. */
export class Transformer {
  readonly #cacheFolder: string;
  readonly #tsconfig: () => TsconfigRaw;

  constructor(cacheFolder: string, tsconfig: () => TsconfigRaw) {
    this.#cacheFolder = join(cacheFolder, COMPILED_MODULES);
    this.#tsconfig = tsconfig;
  }

  async transform(path: string, source: string): Promise<Transformed> {
    const { options, file } = this.#plan(path, source);
    const compile = (): Promise<Transformed> =>
      compiler()
        .transform(source, options)
        .then(
          ({ code }) => finish(code),
          (error: unknown) => ifAwaiting(error, source),
        );
    return this.#cached(file) ?? this.#keep(file, await compile());
  }

  /** For `require`, which cannot wait. It holds up the thread, so what can be foreseen is transformed beforehand. */
  transformNow(path: string, source: string): Transformed {
    const { options, file } = this.#plan(path, source);
    try {
      return this.#cached(file) ?? this.#keep(file, finish(compiler().transformSync(source, options).code));
    } catch (error) {
      return ifAwaiting(error, source);
    }
  }

  #plan(path: string, source: string): { options: TransformOptions; file: string } {
    const options = optionsFor(path, loaderFor(path) === "js" ? {} : this.#tsconfig());
    const settings = JSON.stringify([product.version, CACHE_FORMAT, options.loader, options.tsconfigRaw]);
    const key = createHash("sha256").update(settings).update(source).digest("hex");
    return { options, file: join(this.#cacheFolder, key.slice(0, 2), `${key.slice(2, 32)}.json`) };
  }

  #cached(file: string): Transformed | undefined {
    try {
      return JSON.parse(readFileSync(file, "utf8")) as Transformed;
    } catch {
      // An entry that is missing or damaged is compiled again.
      return undefined;
    }
  }

  #keep(file: string, transformed: Transformed): Transformed {
    try {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, JSON.stringify(transformed));
    } catch {
      // A full or read-only cache costs only time.
    }
    return transformed;
  }
}
