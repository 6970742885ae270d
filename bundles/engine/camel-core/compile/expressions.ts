import { readFileSync } from "node:fs";
import { decodeDefinition, didYouMean } from "caravanserai/internal";
import type { Exchange, Expression } from "caravanserai/routes";
import { isTrue } from "caravanserai/values";
import { typeScriptFor } from "../languages/java-languages.ts";
import { andThen, awaitable } from "../runtime/flow.ts";
import { conversionTo } from "../spi/conversion.ts";
import { Language, type LanguageSource } from "../spi/extensions.ts";
import type { Evaluator, Predicate } from "../spi/site.ts";
import { withinTrace } from "../runtime/step-node.ts";
import { placed } from "./build.ts";
import type { CompilerSite } from "./frame.ts";
import { isSetTo, readSettings } from "./settings.ts";
import { keepTurn } from "./turns.ts";

async function sourceOf(
  site: CompilerSite,
  definition: Expression,
  use: LanguageSource["use"],
): Promise<[Language, LanguageSource]> {
  const name = definition.language;
  const language = await site.extension(Language, "language", name);
  if (!language) {
    const hint =
      typeScriptFor(definition) ??
      didYouMean(name, site.offered(Language, "language")) ??
      "Write it in Simple, or as a TypeScript bean.";
    throw site.missingExtension(Language, "language", name, {
      message: `No feature has the language "${name}".`,
      hint,
    });
  }
  const written = definition.text ?? "";
  const resource = /^\s*resource:(\S+)\s*$/.exec(written)?.[1];
  const whole = resource ? decodeDefinition(readFileSync(site.resource(resource)), resource) : written;
  const options = readSettings(site.build, definition, language, `<${name}>`, ["trim", "resultType", "resultTypeName"]);
  const resultType = (definition.options?.resultType ?? definition.options?.resultTypeName) as string | undefined;
  const text = isSetTo(definition, "trim", false) ? whole : whole.trim();
  if (!language.readsOnlyMessage) keepTurn(site.frame);
  return [language, { text, options, resultType, namespaces: definition.namespaces ?? {}, use, definition }];
}

async function atItsPlace<T>(
  outer: CompilerSite,
  definition: Expression,
  compile: (site: CompilerSite) => Promise<T>,
): Promise<T | undefined> {
  const at = definition.at ?? outer.at;
  try {
    return await compile(outer.with({ at }));
  } catch (error) {
    outer.build.report(placed(error, at, "EXPRESSION_INVALID"), at);
    return undefined;
  }
}

async function callAfter(flushing: Promise<void>, run: Evaluator, x: Exchange): Promise<unknown> {
  await flushing;
  return withinTrace(run, x);
}

/** The user's code may act outside the journal, so the exchange's earlier sends must be on disk first. */
function callFunction(run: Evaluator, x: Exchange): unknown {
  const flushing = x.flushed();
  return flushing ? callAfter(flushing, run, x) : awaitable(withinTrace(run, x));
}

export async function compileExpression(
  outer: CompilerSite,
  definition: Expression,
  use: LanguageSource["use"],
): Promise<Evaluator> {
  const { run } = definition;
  if (run) return (x) => callFunction(run, x);
  const compiled = await atItsPlace(outer, definition, async (site): Promise<Evaluator> => {
    const [language, source] = await sourceOf(site, definition, use);
    const evaluate = await language.expression(source, site);
    if (source.resultType === undefined || use === "parts") return evaluate;
    const convert = await conversionTo(source.resultType, site);
    return (x) => andThen(evaluate(x), (value) => convert(value, x));
  });
  return compiled ?? (() => null);
}

export async function compileTest(outer: CompilerSite, definition: Expression): Promise<Predicate> {
  const { run } = definition;
  if (run) return (x) => andThen(callFunction(run, x), Boolean);
  const compiled = await atItsPlace(outer, definition, async (site): Promise<Predicate> => {
    const [language, source] = await sourceOf(site, definition, "value");
    if (language.predicate) return language.predicate(source, site);
    const evaluate = await language.expression(source, site);
    return (x) => andThen(evaluate(x), isTrue);
  });
  return compiled ?? (() => false);
}
