// Camel's own data sets.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { integer, text, type BundleContext } from "caravanserai";
import { decodeText, javaRegExp, toText, type LibraryBean, type LibraryClass } from "caravanserai/camel-core";
import { readOptions } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";

/** What `dataset:` needs of a bean. Each method may return a promise. */
export interface DataSet {
  readonly size: number;
  /** Progress is logged after so many messages. */
  readonly reportCount?: number | undefined;
  populateMessage(x: Exchange, index: number): unknown;
  /** Throws if they differ. By default the bodies are compared. */
  assertMessageExpected?(expected: Exchange, actual: Exchange, index: number): unknown;
}

type Transformer = ((x: Exchange) => unknown) | { process(x: Exchange): unknown };

const PACKAGE = "org.apache.camel.component.dataset";
const COUNTS = {
  size: integer({ doc: "How many messages it has.", min: 0 }),
  reportCount: integer({ doc: "Progress is logged after so many messages." }),
};
const FILE = {
  sourceFile: text({ doc: "The file of bodies.", required: true }),
};

function textPairs(settings: object): [string, string][] {
  return Object.entries(settings).flatMap(([name, value]) => (value === undefined ? [] : [[name, toText(value)]]));
}

/** The bodies are used in turn. `settings` are the properties that every set has. */
function setOf(bean: LibraryBean, settings: object, bodies: readonly unknown[], usualSize: number): DataSet {
  const { defaultHeaders = {}, outputTransformer, ...counts } = settings as Record<string, unknown>;
  const { size = usualSize, reportCount } = readOptions(COUNTS, textPairs(counts), { subject: bean.id, at: bean.at });
  if (bodies.length === 0 && size > 0) throw new Error("It has no bodies.");
  const headers = Object.entries(defaultHeaders as object);
  const transformer = outputTransformer as Transformer | undefined;
  return {
    size,
    reportCount,
    populateMessage(x, index) {
      x.body = bodies[index % bodies.length];
      for (const [name, value] of headers) x.headers.set(name, value);
      return typeof transformer === "function" ? transformer(x) : transformer?.process(x);
    },
  };
}

function simpleSet(bean: LibraryBean): DataSet {
  const { defaultBody = "<hello>world!</hello>", ...settings } = bean.properties;
  return setOf(bean, { size: bean.arguments[0], ...settings }, [defaultBody], 10);
}

function listSet(bean: LibraryBean): DataSet {
  const { defaultBodies = bean.arguments[0] ?? [], ...settings } = bean.properties;
  const bodies = [...(defaultBodies as Iterable<unknown>)];
  return setOf(bean, settings, bodies, bodies.length);
}

function fileSet(bean: LibraryBean, ctx: BundleContext): DataSet {
  const { sourceFile = bean.arguments[0], delimiter = bean.arguments[1], ...settings } = bean.properties;
  const file = readOptions(FILE, textPairs({ sourceFile }), { subject: bean.id, at: bean.at }).sourceFile;
  const content = decodeText(readFileSync(resolve(ctx.home.base, file.replace(/^file:/, ""))), undefined, file);
  // Camel ends each line of a whole file with a line feed, the last one too.
  const bodies =
    delimiter === undefined
      ? [content.replaceAll(/\r\n?/g, "\n").replace(/(?<=[^\n])$/, "\n")]
      : content.split(javaRegExp(toText(delimiter))).filter(Boolean);
  return setOf(bean, settings, bodies, bodies.length);
}

export const DATA_SETS: readonly LibraryClass[] = [
  { names: [`${PACKAGE}.SimpleDataSet`], summary: "One body, `size` times.", create: simpleSet },
  { names: [`${PACKAGE}.ListDataSet`], summary: "The `defaultBodies`, in turn.", create: listSet },
  { names: [`${PACKAGE}.FileDataSet`], summary: "A file, or its parts in turn.", create: fileSet },
];
