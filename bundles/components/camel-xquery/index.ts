import { choice, flag, serviceKey, type BundleContext, type Place, type ServiceKey } from "caravanserai";
import {
  component,
  JAVA_CLASSES,
  language,
  Language,
  noEffect,
  refused,
  registerComponent,
  registerNamed,
  simpleName,
  sourceOption,
  templateLoader,
  toText,
  type Component,
  type LanguageSource,
  type Site,
} from "caravanserai/camel-core";
import { documentReader } from "caravanserai/camel-xpath";
import type { Exchange } from "caravanserai/routes";
import { asBoolean } from "caravanserai/xml";
import { compileExternal, compileQuery, loadDriver, type ExternalQuery, type Item, type Query } from "./queries.ts";

export type { ExternalQuery } from "./queries.ts";

/** The engine, for Synapse's mediator. */
export interface Queries {
  compiler(): Promise<(text: string, variables: readonly string[], at: Place) => ExternalQuery>;
}

export const Queries: ServiceKey<Queries> = serviceKey("serai.XQueries");

const languageOptions = { source: sourceOption };
type Source = LanguageSource<typeof languageOptions>;

const textOf = ({ value, text }: Item): string => text ?? toText(value);

/** As XQuery writes a sequence: a space stands between two items that are no nodes. */
function written(items: readonly Item[]): string {
  const needsSpace = (index: number): boolean =>
    index > 0 && items[index]!.text === undefined && items[index - 1]!.text === undefined;
  return items.map(({ value }, index) => (needsSpace(index) ? " " : "") + toText(value)).join("");
}

function isTrue([first]: readonly Item[]): boolean {
  return first !== undefined && (first.text !== undefined || asBoolean(first.value as string | number | boolean));
}

function converter({ resultType, use }: Source, kind: Query["language"]): (items: readonly Item[]) => unknown {
  const type = simpleName(resultType ?? "NodeSet").toLowerCase();
  if (type === "boolean") return isTrue;
  if (use === "parts" || type.endsWith("list")) return (items) => items.map(({ value }) => value);
  if (type === "nodeset" || (type === "string" && kind === "XQuery"))
    return (items) => (items.length === 1 ? items[0]!.value : written(items));
  if (["node", "element", "document"].includes(type)) return ([first]) => first?.value ?? null;
  const nothing = type === "string" ? "" : null;
  return ([first]) => (first ? textOf(first) : nothing);
}

function describeLanguage(ctx: BundleContext, name: string, kind: Query["language"], summary: string): Language {
  async function compile(source: Source, site: Site): Promise<(x: Exchange) => Item[]> {
    // The driver is there only once the bundle starts.
    if (!site.running) return () => [];
    const { text, namespaces, options } = source;
    const query = { text, namespaces, language: kind, at: site.at, stripsSpace: kind === "XQuery" };
    const evaluate = compileQuery(await loadDriver(ctx), query);
    const read = documentReader(options.source);
    return (x) => evaluate(read(x), x);
  }
  return language({
    names: [name],
    summary,
    options: languageOptions,
    omitted: [refused(JAVA_CLASSES, "configuration"), refused("Write resultType.", "type")],
    async expression(source, site) {
      const evaluate = await compile(source, site);
      const convert = converter(source, kind);
      return (x) => convert(evaluate(x));
    },
    async predicate(source, site) {
      const evaluate = await compile(source, site);
      return (x) => isTrue(evaluate(x));
    },
  });
}

function describeComponent(ctx: BundleContext): Component {
  return component({
    schemes: ["xquery"],
    summary: "Transforms XML with an XQuery.",
    syntax: "xquery:query.xquery",
    pathParameters: "resourceUri",
    staysInside: true,
    options: {
      source: sourceOption,
      resultsFormat: choice(["DOM", "DOMSource", "String", "Bytes", "BytesSource", "StringSource", "List"], {
        doc: "`List` gives the items one by one. All others give XML as text.",
      }),
      stripsAllWhiteSpace: flag({ default: true, doc: "Text that is only white space is left out of the input." }),
    },
    omitted: [
      noEffect("The body is parsed once, for all steps.", "allowStAX"),
      refused(
        "Declare the prefixes in the query, and pass values as headers.",
        "namespacePrefixes parameters properties",
      ),
      refused("Follow it with convertBodyTo.", "resultType"),
      refused(JAVA_CLASSES, "configuration configurationProperties moduleURIResolver staticQueryContext"),
      refused(
        "Start the route from timer:, and send to xquery:.",
        `sendEmptyMessageWhenIdle pollStrategy backoffErrorThreshold backoffIdleThreshold backoffMultiplier delay greedy
        initialDelay repeatCount runLoggingLevel scheduledExecutorService scheduler schedulerProperties startScheduler
        timeUnit useFixedDelay`,
      ),
    ],
    prepare: ({ path }, site) => site.resource(path),
    async produce({ path, dynamic, options }, site) {
      const driver = await loadDriver(ctx);
      const settings = { language: "XQuery", namespaces: {}, stripsSpace: options.stripsAllWhiteSpace } as const;
      const queryFor = await templateLoader({ path, dynamic, options: {} }, site, {
        compile: ({ file, text }) => compileQuery(driver, { ...settings, text, at: { file } }),
      });
      const read = documentReader(options.source);
      return (x) => {
        const items = queryFor(x)(read(x), x);
        x.body = options.resultsFormat === "List" ? items.map(({ value }) => value) : written(items);
      };
    },
  });
}

export function start(ctx: BundleContext): void {
  const xpath = 'XPath 3.1 on an XML body. `<xpath saxon="true">` turns to it for what XPath 1.0 lacks.';
  registerNamed(ctx.services, Language, describeLanguage(ctx, "xpath3", "XPath", xpath));
  registerNamed(ctx.services, Language, describeLanguage(ctx, "xquery", "XQuery", "XQuery on an XML body."));
  registerComponent(ctx.services, describeComponent(ctx));
  ctx.services.register(Queries, {
    async compiler() {
      const driver = await loadDriver(ctx);
      return (text, variables, at) => compileExternal(driver, text, variables, at);
    },
  });
}
