import { Problem, type BundleContext } from "caravanserai";
import {
  language,
  Language,
  readVariable,
  registerNamed,
  simpleName,
  sourceOption,
  sourceReader,
  toText,
  type LanguageSource,
  type RouteExchange,
  type Site,
} from "caravanserai/camel-core";
import { messageOf } from "caravanserai/internal";
import { parseJson, stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { isBytes, isNothing } from "caravanserai/values";

/** jq itself, compiled to WebAssembly. It sees none of the machine's files. */
interface Jq {
  /** The results, one a line. */
  raw(json: string, filter: string, flags: readonly string[]): string | undefined;
}

const options = { source: sourceOption };
type Source = LanguageSource<typeof options>;

const READERS: Readonly<Record<string, (x: Exchange, name: string) => unknown>> = {
  header: (x, name) => x.headers.get(name),
  property: (x, name) => x.properties.get(name),
  variable: (x, name) => readVariable(x as RouteExchange, name),
};
const LOOK_UP = /\b(header|property|variable)\s*\(\s*(?:("(?:[^"\\]|\\.)*")\s*[;)])?/g;

/** Camel's functions. Their values travel beside the body, as data, and never become part of the filter. */
function withCamelFunctions(filter: string): string {
  const readers = Object.keys(READERS).map(
    (kind) => `def ${kind}($name): $camel.${kind}[$name]; def ${kind}($name; $other): ${kind}($name) // $other;`,
  );
  return `. as [$camel] | .[1] | ${readers.join(" ")} def constant(value): value; def body: $camel.body; ${filter}`;
}

function failure(code: string, { text }: Source, site: Site, error: unknown): Problem {
  const said = (error as { stderr?: string }).stderr ?? messageOf(error);
  const reason =
    /^jq: error(?: \(at [^)]*\))?: (.*?)(?: \(Unix shell quoting issues\?\))?(?: at <top-level>.*)?$/m.exec(said)?.[1];
  return new Problem(code, { at: site.at, message: `The jq filter "${text}" failed: ${reason ?? said}` });
}

async function compile(ctx: BundleContext, source: Source, site: Site): Promise<(x: Exchange) => unknown[]> {
  const wanted = Array.from(source.text.matchAll(LOOK_UP), ([, kind, quoted]) => {
    if (quoted === undefined)
      throw new Problem("EXPRESSION_INVALID", { message: `In jq, ${kind}() takes a name in double quotes.` });
    return { kind: kind!, name: JSON.parse(quoted) as string };
  });
  // The driver is there only once the bundle starts.
  if (!site.running) return () => [];
  const loaded = await ctx.import<Jq & { default?: Promise<Jq> }>("jq-web");
  const jq = await (loaded.default ?? loaded);
  const filter = withCamelFunctions(source.text);
  const from = sourceReader(source.options.source);
  const readsText = /(?<![\w.$"])body\b/.test(source.text);
  try {
    jq.raw("[]", `empty | ${filter}`, []);
  } catch (error) {
    throw failure("EXPRESSION_INVALID", source, site, error);
  }
  function inputOf(x: Exchange): unknown {
    if (!from) return isNothing(x.body) ? null : x.json();
    const value = from.read(x);
    return typeof value === "string" || isBytes(value) ? parseJson(toText(value), from.name) : value;
  }
  return (x) => {
    const camel: Record<string, unknown> = { body: readsText ? x.text() : null };
    for (const { kind, name } of wanted) camel[kind] = { ...(camel[kind] as object), [name]: READERS[kind]!(x, name) };
    const input = stringifyJson([camel, inputOf(x)]);
    try {
      return (jq.raw(input, filter, ["-c"])?.split("\n") ?? []).map((line) => parseJson(line));
    } catch (error) {
      throw failure("TEMPLATE_FAILED", source, site, error);
    }
  };
}

/** An object or a list is JSON text, which is how Camel's result prints and is sent, unless a type is asked for. */
function converter({ resultType }: Source): (value: unknown) => unknown {
  const keepsObjects = /Map$|List$|^Object$/.test(simpleName(resultType ?? ""));
  return (value) => {
    const isCompound = Array.isArray(value) || (!isNothing(value) && Object.getPrototypeOf(value) === Object.prototype);
    return isCompound && !keepsObjects ? stringifyJson(value) : value;
  };
}

export function start(ctx: BundleContext): void {
  const jq = language({
    names: ["jq"],
    summary: "A jq filter on a JSON body.",
    options,
    async expression(source, site) {
      const evaluate = await compile(ctx, source, site);
      const convert = converter(source);
      return (x) => {
        const results = evaluate(x);
        const [first = null] = results;
        if (source.use === "parts")
          return (results.length === 1 && Array.isArray(first) ? first : results).map(convert);
        return results.length > 1 ? results.map(convert) : convert(first);
      };
    },
    async predicate(source, site) {
      const evaluate = await compile(ctx, source, site);
      // As in Camel: one result must be true itself, and several count as a list that is not empty.
      return (x) => {
        const results = evaluate(x);
        return results.length > 1 || results[0] === true;
      };
    },
  });
  registerNamed(ctx.services, Language, jq);
}
