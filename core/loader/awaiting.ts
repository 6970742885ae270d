// Runs the modules that await at their top level, and those that import them. Only the bundling compiler has a form for these.

import type { EntryLoaders } from "./evaluate.ts";
import type { Exports } from "./namespaces.ts";

/** Modules that have not run yet. */
export type ImportGraph = ReadonlyMap<string, { readonly imports: readonly string[]; readonly awaits: boolean }>;

function awaitingIn(graph: ImportGraph): Set<string> {
  const awaiting = new Set([...graph.keys()].filter((path) => graph.get(path)!.awaits));
  for (const imported of awaiting) {
    for (const [path, { imports }] of graph) if (imports.includes(imported)) awaiting.add(path);
  }
  return awaiting;
}

export class AwaitingModules {
  readonly #compile: (paths: readonly string[]) => Promise<EntryLoaders>;
  readonly #keep: (path: string, exports: Exports) => void;
  /** Modules that were compiled together share their loaders, which are by path. */
  readonly #groups = new Map<string, Promise<EntryLoaders>>();

  constructor(
    compile: (paths: readonly string[]) => Promise<EntryLoaders>,
    keep: (path: string, exports: Exports) => void,
  ) {
    this.#compile = compile;
    this.#keep = keep;
  }

  /** Runs those of the graph that have to wait, from the roots. They are compiled together, which keeps their order and cycles. */
  async run(roots: readonly string[], graph: ImportGraph): Promise<void> {
    const awaiting = awaitingIn(graph);
    const paths = [...new Set([...roots, ...awaiting])].filter((path) => awaiting.has(path));
    const begun = paths.filter((path) => this.#groups.has(path));
    const fresh = paths.filter((path) => !this.#groups.has(path));
    if (fresh.length > 0) {
      const group = this.#runAll(begun).then(() => this.#compile(fresh));
      for (const path of fresh) this.#groups.set(path, group);
    }
    await this.#runAll(fresh.length > 0 ? fresh : begun);
  }

  async #runAll(paths: readonly string[]): Promise<void> {
    const groups = paths.map((path) => [path, this.#groups.get(path)!] as const);
    for (const [path, group] of groups) {
      try {
        const loaders = await group;
        this.#keep(path, await loaders[path]!());
      } catch (error) {
        // The next try starts afresh, as the cause may have been an outage.
        for (const [member, its] of this.#groups) if (its === group) this.#groups.delete(member);
        throw error;
      }
    }
  }
}
