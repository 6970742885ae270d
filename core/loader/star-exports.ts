// Compiled code copies the names of an `export *` once their module has run. In a cycle of imports they are needed sooner.

import type { Exports } from "./namespaces.ts";

export class StarExports {
  readonly #exportsOf: (path: string) => Exports | undefined;
  /** The modules that say `export *` from each module. */
  readonly #exporters = new Map<string, Set<string>>();

  /** `exportsOf` knows the ES modules that have begun to run. */
  constructor(exportsOf: (path: string) => Exports | undefined) {
    this.#exportsOf = exportsOf;
  }

  /** A module has its own exports, and is about to run its imports. */
  begin(path: string, sources: readonly string[]): void {
    for (const source of sources) {
      this.#exporters.set(source, (this.#exporters.get(source) ?? new Set<string>()).add(path));
      this.#copy(source, path, Object.keys(this.#exportsOf(source) ?? {}));
    }
    this.#passOn(path, Object.keys(this.#exportsOf(path) ?? {}));
  }

  #passOn(source: string, names: readonly string[]): void {
    if (names.length === 0) return;
    for (const exporter of this.#exporters.get(source) ?? [])
      this.#passOn(exporter, this.#copy(source, exporter, names));
  }

  /** Returns the names that the exporter did not have. */
  #copy(source: string, exporter: string, names: readonly string[]): string[] {
    const from = this.#exportsOf(source);
    const to = this.#exportsOf(exporter);
    if (!from || !to) return [];
    const added = names.filter((name) => name !== "default" && !Object.hasOwn(to, name));
    for (const name of added) Object.defineProperty(to, name, { get: () => from[name], enumerable: true });
    return added;
  }
}
