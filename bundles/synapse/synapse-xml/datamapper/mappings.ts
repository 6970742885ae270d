// The code of a mapping: the JavaScript of a .dmc file, or the TypeScript that WSO2's build would turn into one.
import { dirname, resolve } from "node:path";
import { Problem } from "caravanserai";
import { compiler, memoize, messageOf } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { compileScript } from "caravanserai/scripts";
import { isNumeric, toText } from "caravanserai/values";
import { SCOPES } from "../message/properties.ts";
import { isFile, readDocument } from "../read/documents.ts";
import { HYPHEN, type Schema } from "./schema.ts";

/** `variables` is given only by a mediator with a `target`. */
export type Mapping = (input: unknown, x: Exchange, variables?: object) => unknown;

const PROPERTIES = "DM_PROPERTIES";
const SCOPE_NAMES = new Map([
  ["synapse", "default"],
  ["axis2_client", "axis2"],
  ["function", "func"],
]);

/** The message that is being mapped. A mapping never waits, so there is only one. */
let current: Exchange | undefined;

function scopeNamed(written: string): object {
  const read = SCOPES.get(SCOPE_NAMES.get(written.toLowerCase()) ?? written.toLowerCase());
  const valueOf = (name: string): unknown => {
    const value = current && read?.(current, name);
    if (isNumeric(value)) return Number(value);
    return typeof value === "boolean" ? value : toText(value);
  };
  return new Proxy({}, { has: () => true, get: (_scope, name) => valueOf(String(name)) });
}

/** `DM_PROPERTIES.DEFAULT['name']`. A property that is not set is empty text. */
const properties = new Proxy({}, { has: () => true, get: (_all, scope) => scopeNamed(String(scope)) });

function withProperties(run: (input: unknown, variables?: object) => unknown): Mapping {
  return (input, x, variables) => {
    current = x;
    try {
      return run(input, variables);
    } finally {
      current = undefined;
    }
  };
}

function encoded(name: string): string {
  return name.replaceAll(/[:=,]/g, "_").replaceAll("-", HYPHEN);
}

/** The schemas' titles give the names of the script's function, and of the variable that holds its input. */
export function scriptMapping(text: string, file: string, input: Schema, output: Schema): Mapping {
  const [from, to] = [input, output].map(({ title }) => encoded(title.split(":").at(-1)!));
  const expected = `map_S_${from}_S_${to}`;
  const variable = `input${encoded(input.title)}`;
  const call = text.includes(expected) ? `${expected}()` : `mapFunction(${variable})`;
  if (!text.includes(call.split("(")[0]!) || /[^\p{L}\p{N}_$]/u.test(variable + to))
    throw new Problem("SYNAPSE_INVALID", {
      at: { file },
      message: `The mapping has no function ${expected}.`,
      hint: "That name is made of the titles of its two schemas.",
    });
  const script = compileScript(`${text}\n;return ${call};`, { at: { file, line: 1 }, names: [variable, PROPERTIES] });
  return withProperties((value) => script.run(value, properties));
}

/** A script for a mediator with a `target`, whose value is the function. */
export function functionMapping(text: string, file: string): Mapping {
  const script = compileScript(text, { at: { file, line: 1 }, names: [PROPERTIES] });
  return withProperties((input, variables) => {
    const map = script.run(properties);
    if (typeof map !== "function") throw new Error(`The value of ${file} is not a function.`);
    return map(input, variables) as unknown;
  });
}

function toJavaScript(source: string, file: string): string {
  try {
    return compiler().transformSync(source, { loader: "ts", format: "cjs", logLevel: "silent" }).code;
  } catch (error) {
    const [first] = (error as { errors?: { text: string; location: { line: number } | null }[] }).errors ?? [];
    const message = `The mapping is not TypeScript: ${first?.text ?? messageOf(error)}.`;
    throw new Problem("SCRIPT_INVALID", { at: { file, line: first?.location?.line }, message });
  }
}

/** `ending` is run behind the module's own code. What it imports, such as dm-utils, is run only once. */
function compileModule(file: string, ending: string, importers: readonly string[]): (...values: unknown[]) => unknown {
  const code = toJavaScript(readDocument(file), file);
  const imports = new Map<string, (specifier: string) => unknown>();
  for (const [, specifier] of code.matchAll(/\brequire\("([^"]+)"\)/g)) {
    const path = `${resolve(dirname(file), specifier!.replace(/\.[jt]s$/, ""))}.ts`;
    if (!specifier!.startsWith(".") || !isFile(path) || importers.includes(path))
      throw new Problem("SCRIPT_INVALID", {
        at: { file },
        message: `The mapping cannot import "${specifier}".`,
        hint: "It may import TypeScript files that lie beside it, and that do not import it in turn.",
      });
    imports.set(specifier!, memoize(compileModule(path, "return module.exports;", [...importers, file])));
  }
  const script = compileScript(`${code}\n;${ending}`, { names: ["module", "require", PROPERTIES, "mapperArguments"] });
  const require = (specifier: string): unknown => imports.get(specifier)?.(specifier);
  return (...values) => script.run({ exports: {} }, require, properties, values);
}

export function typeScriptMapping(file: string): Mapping {
  if (!/\bmapFunction\b/.test(readDocument(file)))
    throw new Problem("SYNAPSE_INVALID", { at: { file }, message: "The mapping has no mapFunction." });
  return withProperties(compileModule(file, "return mapFunction(...mapperArguments);", []));
}
