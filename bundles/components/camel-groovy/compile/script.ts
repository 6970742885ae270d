// Compiles a whole script, with the user's classes that it names.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Site } from "caravanserai/camel-core";
import { BINDINGS, type Run } from "../library/camel.ts";
import { LIBRARY } from "../library/index.ts";
import { define } from "../library/signatures.ts";
import { parseScript } from "../syntax/statements.ts";
import type { Script } from "../syntax/tree.ts";
import { ClassFinder, ClassNotLoaded } from "./classes.ts";
import { compileExpression } from "./expressions.ts";
import { compileMethods } from "./functions.ts";
import { Scope, type Unit } from "./scope.ts";
import { compileStatement } from "./statements.ts";

export interface CompiledScript {
  /** The beans that it looks up. */
  readonly beans: ReadonlySet<string>;
  /** Whether it names a bean or a class of the user's. */
  readonly callsOut: boolean;
  evaluate(run: Run): unknown;
}

define(LIBRARY);

/** The names that stand before a parenthesis in the bundle's own code, of which its methods are some. */
function ownMethodsOf({ surroundings, bundleRoot }: Site): Set<string> {
  const sources = surroundings.files.filter((file) => /\.[cm]?[jt]s$/.test(file) && !file.includes("node_modules/"));
  const texts = sources.map((file) => readFileSync(join(bundleRoot, file), "utf8"));
  return new Set(texts.flatMap((text) => text.match(/(?<![.\w])\w+(?=\s*[(<])/g) ?? []));
}

function compileWith(script: Script, own: ReadonlyMap<string, unknown>, site: Site): CompiledScript {
  let ownMethods: Set<string> | undefined;
  const unit: Unit = {
    script,
    classes: new ClassFinder(script.imports, own),
    methods: new Map(),
    bindings: [],
    beans: new Set(),
    hasOwnMethod(name) {
      ownMethods ??= ownMethodsOf(site);
      return ownMethods.has(name);
    },
    expression: compileExpression,
    statement: compileStatement,
  };
  compileMethods(unit);
  const body = new Scope(unit).statement({ kind: "block", at: 0, body: script.body });
  const readers = unit.bindings.map((name) => BINDINGS.get(name)?.read);
  return {
    beans: unit.beans,
    callsOut: unit.beans.size > 0 || [...own.values()].some(Boolean),
    evaluate(run) {
      for (const read of readers) run.bindings.push(read?.(run));
      return body({ run, cells: [], delegates: [], jump: undefined });
    },
  };
}

/** Throws a `Refusal`. */
export async function compileScript(text: string, site: Site): Promise<CompiledScript> {
  const script = parseScript(text);
  const own = new Map<string, unknown>();
  for (;;) {
    try {
      return compileWith(script, own, site);
    } catch (error) {
      if (!(error instanceof ClassNotLoaded)) throw error;
      own.set(error.className, (await site.surroundings.classes(error.className)).get(error.className));
    }
  }
}
