// Runs code in a form that V8 can collect, which neither `require` nor `import()` gives.

import { compileFunction, constants } from "node:vm";
import { evaluateCached } from "./bytecode.ts";
import { cycleSafeInitialiser } from "./cycles.ts";
import { isNamespace, type Exports } from "./namespaces.ts";

type Body = (...values: unknown[]) => unknown;

export type Globals = Readonly<Record<string, unknown>>;
export type EntryLoaders = Record<string, () => Promise<Exports>>;

/** Makes a function of `source`. The globals form a scope around it, so it is free to declare the same names. */
export function compileBody(head: string, source: string, filename: string, globals: Globals): Body {
  // The head shares the first line, since debuggers cannot take a script that starts above line 1.
  const outer = compileFunction(`return ${head}${source}\n}`, Object.keys(globals), {
    filename,
    // For an import() in text that the code evaluates, which no rewriting can see.
    importModuleDynamically: constants.USE_MAIN_CONTEXT_DEFAULT_LOADER,
  });
  return outer(...Object.values(globals)) as Body;
}

/** `compileBody` with the bytecode kept in `file`. The source may not evaluate text that holds an `import()`. */
function cachedBody(head: string, source: string, filename: string, globals: Globals, file: string): Body {
  const wrapped = `(function (${Object.keys(globals).join()}) { return ${head}${source}\n} })`;
  return (evaluateCached(wrapped, filename, file) as Body)(...Object.values(globals)) as Body;
}

/** Runs what `compile` has made, which reaches the outside through `host` alone. No entry is evaluated yet. */
export async function runCompiled(
  code: string,
  script: string,
  globals: Globals,
  host: object,
  require: unknown,
  bytecodeFile?: string,
): Promise<EntryLoaders> {
  let loaders: EntryLoaders = {};
  const publish = (published: EntryLoaders): void => {
    loaders = published;
  };
  const head = 'async function (__host, require) { "use strict";';
  const body =
    bytecodeFile === undefined
      ? compileBody(head, code, script, globals)
      : cachedBody(head, code, script, globals, bytecodeFile);
  await body({ ...host, isNamespace, initialise: cycleSafeInitialiser(), publish }, require);
  return loaders;
}
