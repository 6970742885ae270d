import { isProblem, Problem, type BundleContext } from "caravanserai";
import {
  language,
  Language,
  registerNamed,
  typeScriptFor,
  type Evaluator,
  type LanguageSource,
  type Predicate,
  type Site,
} from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { isTrue, simpleName } from "caravanserai/values";
import { OwnClassMissing } from "./compile/classes.ts";
import { compileScript, type CompiledScript } from "./compile/script.ts";
import { Run, type Surroundings } from "./library/camel.ts";
import { isArray, JavaObject, scriptOnly } from "./runtime/kinds.ts";
import { outward, outwardThroughout } from "./runtime/outward.ts";
import { Refusal } from "./syntax/tree.ts";

/** Lines count from the script's first line of code, or from the top of its file. */
function placeIn({ text, definition }: LanguageSource, offset: number): string {
  const lines = text.slice(0, offset).split("\n");
  const holder = /^\s*resource:(\S+)/.exec(definition.text ?? "")?.[1] ?? "the Groovy script";
  return `line ${lines.length}, column ${lines.at(-1)!.length + 1} of ${holder}`;
}

function problemOf(refusal: Refusal, source: LanguageSource): Problem {
  const message = `At ${placeIn(source, refusal.at)}: ${refusal.message}${/[.?]$/.test(refusal.message) ? "" : "."}`;
  if (!(refusal instanceof OwnClassMissing))
    return new Problem("SCRIPT_INVALID", { message, hint: typeScriptFor(source.definition) });
  const name = simpleName(refusal.className);
  return new Problem("CLASS_MISSING", { message, hint: `Export "${name}" from ${name}.ts in the same bundle folder.` });
}

/** Turns what only scripts understand, wherever in the exchange the script may have put it, into ordinary values. */
function tidy(x: Exchange): void {
  const seen = new Set<unknown>();
  for (const store of [x.headers, x.properties, x.variables]) {
    for (const [name, value] of store) {
      const plain = outwardThroughout(value, seen);
      if (plain !== value) store.set(name, plain);
    }
  }
  const body = outwardThroughout(x.body, seen);
  if (body !== x.body) x.body = body;
}

/** To Camel any object but a String or a collection is true, even an XML element whose text is empty or "false". */
const asCondition = (value: unknown): boolean =>
  (value instanceof JavaObject && value.kind !== "Range") || isArray(value) || isTrue(outward(value));

/** Makes the step's result of the script's value. */
type Finish = (value: unknown) => unknown;

function evaluate(script: CompiledScript, source: LanguageSource, run: Run, finish?: Finish): unknown {
  const madeBefore = scriptOnly.made;
  try {
    const value = script.evaluate(run);
    if (finish) return finish(value);
    return scriptOnly.made === madeBefore ? outward(value) : outwardThroughout(value);
  } catch (error) {
    // What the script or the user's code throws on purpose keeps its words, since routes show them to callers.
    const isSlip = error instanceof Error && "javaClass" in error && error !== run.thrown && !isProblem(error);
    if (isSlip) error.message += ` (at ${placeIn(source, run.at)})`;
    throw error;
  } finally {
    run.finish();
    if (scriptOnly.made !== madeBefore) tidy(run.x);
  }
}

async function expression(source: LanguageSource, site: Site, finish?: Finish): Promise<Evaluator> {
  const script = await compileScript(source.text, site).catch((error: unknown) => {
    throw error instanceof Refusal ? problemOf(error, source) : error;
  });
  const beans = new Map<string, () => unknown>();
  for (const name of script.beans) beans.set(name, await site.bean(name));
  const surroundings: Surroundings = { site, beans };
  const run = (x: Exchange): unknown => evaluate(script, source, new Run(x, surroundings), finish);
  if (!script.callsOut) return run;
  // The user's code may act outside the journal, so the exchange's earlier sends must be on disk first.
  return (x) => x.flushed()?.then(() => run(x)) ?? run(x);
}

const groovy = language({
  names: ["groovy"],
  summary: "Groovy. Its value is what it returns, or that of its last statement.",
  options: {},
  expression: (source, site) => expression(source, site),
  predicate: (source, site) => expression(source, site, asCondition) as Promise<Predicate>,
});

export function start(ctx: BundleContext): void {
  registerNamed(ctx.services, Language, groovy);
}
