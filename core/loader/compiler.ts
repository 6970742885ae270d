// The compiler is a process of its own, which an idle container can do without.

import { createRequire } from "node:module";
import type * as Esbuild from "esbuild";
import { clock, type Timer } from "../internal/clock.ts";
import { IMPORT_FUNCTION } from "./syntax.ts";

/** What differs from file to file, and how compiled code gets it. */
export const OF_EACH_FILE = {
  "import.meta": "__meta",
  __dirname: "__meta.dirname",
  __filename: "__meta.filename",
  [IMPORT_FUNCTION]: "__meta.import",
};

const IDLE_MS = 60_000;
let idle: Timer | undefined;

export function compiler(): typeof Esbuild {
  const esbuild = createRequire(import.meta.url)("esbuild") as typeof Esbuild;
  const stop = (): void => {
    void esbuild.stop();
  };
  idle?.cancel();
  idle = clock.after(IDLE_MS, stop, { background: true });
  return esbuild;
}

/** An ES module's exports are a namespace already: wrapping them again would hide their default export. */
export function passingNamespaces(code: string, nodeMode = "node"): string {
  const passing = `(mod, node) => __host.isNamespace(mod) ? mod : __wrapCommonJs(mod, ${nodeMode})`;
  return code.replace("var __toESM = ", `var __toESM = ${passing}, __wrapCommonJs = `);
}
