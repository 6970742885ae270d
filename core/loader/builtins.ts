// The built-in modules that a bundle gets in a form of its own, because Node's would work behind its loader's back.

import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Worker, WorkerOptions } from "node:worker_threads";
import { isInside } from "../internal/files.ts";
import { product } from "../product.ts";
import { loaderFor } from "./specifiers.ts";

export interface BuiltinHost {
  readonly root: string;
  readonly cacheFolder: string;
  requireFrom(from: string | URL): NodeJS.Require;
  noteWorker(worker: Worker): void;
}

function pathOf(location: string | URL): string {
  const text = String(location);
  return text.startsWith("file:") ? fileURLToPath(text) : text;
}

function moduleFor(host: BuiltinHost): unknown {
  const Module = process.getBuiltinModule("node:module");
  const createRequire = (from: string | URL): NodeJS.Require =>
    isInside(host.root, pathOf(from)) ? host.requireFrom(from) : Module.createRequire(from);
  return new Proxy(Module, {
    get: (target, key) => (key === "createRequire" ? createRequire : Reflect.get(target, key)),
  });
}

function workerThreadsFor(host: BuiltinHost): unknown {
  const threads = process.getBuiltinModule("node:worker_threads");
  const runner = pathToFileURL(join(product.root, "dist", "typescript-thread.js")).href;

  function startOf(file: string | URL, options: WorkerOptions = {}): [string | URL, WorkerOptions] {
    const path = pathOf(file);
    if (options.eval || loaderFor(path) === "js" || !isInside(host.root, path)) return [file, options];
    const values = JSON.stringify([host.root, host.cacheFolder, path]);
    return [`import(${JSON.stringify(runner)}).then(({ run }) => run(...${values}))`, { ...options, eval: true }];
  }

  class BundleWorker extends threads.Worker {
    constructor(file: string | URL, options?: WorkerOptions) {
      super(...startOf(file, options));
      host.noteWorker(this);
    }
  }
  return { ...threads, Worker: BundleWorker };
}

/** Gives a function from a built-in module's name to the module. */
export function builtinsFor(host: BuiltinHost): (specifier: string) => unknown {
  const makers = new Map([
    ["module", moduleFor],
    ["worker_threads", workerThreadsFor],
  ]);
  const made = new Map<string, unknown>();
  return (specifier) => {
    const name = specifier.replace(/^node:/, "");
    const make = makers.get(name);
    if (!make) return process.getBuiltinModule(specifier);
    if (!made.has(name)) made.set(name, make(host));
    return made.get(name);
  };
}
