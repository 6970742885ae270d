// Runs in a worker thread that a bundle has started from a TypeScript file.

import { isBuiltin } from "node:module";
import { builtinsFor } from "./builtins.ts";
import { ModuleLoader } from "./modules.ts";

export async function run(root: string, cacheFolder: string, path: string): Promise<void> {
  const requireFrom = (from: string | URL): NodeJS.Require => loader.requireFrom(from);
  // A thread's own threads end with it.
  const builtin = builtinsFor({ root, cacheFolder, requireFrom, noteWorker: () => undefined });
  const requireOutside = (specifier: string): unknown => {
    if (isBuiltin(specifier)) return builtin(specifier);
    const message = `A worker thread cannot import "${specifier}": it has only the bundle's own files and dependencies.`;
    throw Object.assign(new Error(message), { code: "MODULE_NOT_FOUND" });
  };
  const loader = new ModuleLoader({
    root,
    cacheFolder,
    outside: new Set(),
    globals: {},
    standIns: { exit: process.exit, reject: (reason: unknown) => Promise.reject(reason) },
    requireOutside,
    importOutside: async (specifier) => requireOutside(specifier),
  });
  await loader.importFile(path);
}
