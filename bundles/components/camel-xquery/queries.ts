// XPath 3.1 and XQuery by fontoxpath, on a DOM by slimdom. They have no function that opens a file or an address.
import { Problem, type BundleContext, type Place } from "caravanserai";
import { toText } from "caravanserai/camel-core";
import { messageOf } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { isNothing } from "caravanserai/values";
import { XmlNode } from "caravanserai/xml";
import type * as Slimdom from "slimdom";

/** An item of a result. An element or a document is its XML. */
export interface Item {
  readonly value: unknown;
  /** The text of a node; undefined for any other item. */
  readonly text?: string;
  /** It is an element or a document. */
  readonly isMarkup?: boolean;
}

export interface Query {
  readonly text: string;
  readonly language: "XPath" | "XQuery";
  readonly namespaces: Readonly<Record<string, string>>;
  readonly at: Place | undefined;
  readonly stripsSpace: boolean;
}

export type Evaluate = (document: XmlNode, x: Exchange) => Item[];

/** The library's own declarations would bring the browser's globals into the whole project. */
interface Fontoxpath {
  readonly domFacade: unknown;
  readonly evaluateXPath: {
    (text: string, context: unknown, facade: null, variables: object, returns: number, options: object): unknown[];
    readonly ALL_RESULTS_TYPE: number;
    readonly XPATH_3_1_LANGUAGE: string;
    readonly XQUERY_3_1_LANGUAGE: string;
  };
  createTypedValueFactory(type: string): (value: number, facade: unknown) => unknown;
  registerCustomXPathFunction(name: object, takes: string[], gives: string, call: (...args: never[]) => unknown): void;
}

export interface Driver {
  readonly engine: Fontoxpath;
  readonly dom: typeof Slimdom;
}

const MESSAGE_NAMESPACE = "http://camel.apache.org/xml/in/";
const XMLNS = "http://www.w3.org/2000/xmlns/";
const VARIABLE = /\$([\p{L}_][\p{L}\p{N}_.-]*)(?![\p{L}\p{N}_.-]|:[^=])/gu;
const STATIC_ERROR = /\bX[PQ]ST\d{4}\b|Not implemented/;

export async function loadDriver(ctx: BundleContext): Promise<Driver> {
  const loaded = await ctx.import<Fontoxpath & { default?: Fontoxpath }>("fontoxpath");
  const engine = loaded.default ?? loaded;
  type Call = { readonly currentContext: unknown };
  engine.registerCustomXPathFunction(
    { namespaceURI: MESSAGE_NAMESPACE, localName: "header" },
    ["xs:string"],
    "xs:string",
    ({ currentContext }: Call, name: string) => toText((currentContext as Exchange | undefined)?.headers.get(name)),
  );
  return { engine, dom: await ctx.import<typeof Slimdom>("slimdom") };
}

function copyInto(parent: Slimdom.Node, node: XmlNode, owner: Slimdom.Document, stripsSpace: boolean): void {
  const { kind, value } = node;
  if (kind === "comment") parent.appendChild(owner.createComment(value));
  if (kind === "instruction") parent.appendChild(owner.createProcessingInstruction(node.name, value));
  if (kind === "text" && (!stripsSpace || /[^ \t\r\n]/.test(value))) parent.appendChild(owner.createTextNode(value));
  let holder = parent;
  if (kind === "element") {
    const element = parent.appendChild(owner.createElementNS(node.namespace || null, node.qualifiedName));
    for (const [prefix, uri] of Object.entries(node.declarations ?? {}))
      element.setAttributeNS(XMLNS, prefix === "" ? "xmlns" : `xmlns:${prefix}`, uri);
    for (const one of node.attributes) element.setAttributeNS(one.namespace || null, one.qualifiedName, one.value);
    holder = element;
  }
  for (const child of node.children) copyInto(holder, child, owner, stripsSpace);
}

function variableOf(x: Exchange, name: string): unknown {
  const header = name.replace(/^in\.headers\./, "");
  const value = x.headers.get(header) ?? x.properties.get(name) ?? x.variables.get(name);
  if (isNothing(value)) return name === "in.body" || name === "body" ? x.text() : null;
  return typeof value === "number" || typeof value === "boolean" ? value : toText(value);
}

function itemOf({ dom }: Driver, value: unknown): Item {
  if (value instanceof Date) return { value: value.toISOString() };
  if (!(value instanceof dom.Node)) return { value };
  const text = (value instanceof dom.Document ? value.documentElement : value)?.textContent ?? "";
  const isBare = value instanceof dom.Attr || value instanceof dom.Text;
  return {
    value: isBare ? text : dom.serializeToWellFormedString(value),
    text,
    isMarkup: value instanceof dom.Element || value instanceof dom.Document,
  };
}

function problemOf(error: unknown, { language, at }: Pick<Query, "language" | "at">): Problem {
  const said = messageOf(error);
  const reason = /\b[A-Z]{4}\d{4}: .*?(?=\. Expected |\. Did you mean|$)/m.exec(said)?.[0] ?? said;
  const position = (error as { position?: { start: { line: number; column?: number } } }).position?.start;
  const column = position?.column === undefined ? "" : `, column ${position.column}`;
  const where = position ? ` (at its line ${position.line}${column})` : "";
  return new Problem("XPATH_INVALID", { at, message: `The ${language} failed: ${reason}${where}` });
}

/** The engine finds a mistake only when it evaluates. Other failures of a trial come of its empty input. */
function checkByTrial(trial: () => unknown, query: Pick<Query, "language" | "at">): void {
  try {
    trial();
  } catch (error) {
    if (STATIC_ERROR.test(messageOf(error))) throw problemOf(error, query);
  }
}

export function compileQuery(driver: Driver, query: Query): Evaluate {
  const { engine, dom } = driver;
  const { evaluateXPath } = engine;
  const { text, stripsSpace } = query;
  const asInteger = engine.createTypedValueFactory("xs:integer");
  const names = [...new Set(Array.from(text.matchAll(VARIABLE), ([, name]) => name!))];
  const namespaces = new Map(Object.entries({ in: MESSAGE_NAMESPACE, ...query.namespaces }));

  function evaluate(node: XmlNode, x: Exchange | undefined): unknown[] {
    const document = new dom.Document();
    copyInto(document, node, document, stripsSpace);
    const typed = (value: unknown): unknown =>
      Number.isInteger(value) ? asInteger(value as number, engine.domFacade) : value;
    const variables = Object.fromEntries(names.map((name) => [name, x ? typed(variableOf(x, name)) : null]));
    return evaluateXPath(text, document, null, variables, evaluateXPath.ALL_RESULTS_TYPE, {
      language: query.language === "XQuery" ? evaluateXPath.XQUERY_3_1_LANGUAGE : evaluateXPath.XPATH_3_1_LANGUAGE,
      namespaceResolver: (prefix: string) => namespaces.get(prefix) ?? null,
      currentContext: x,
    });
  }

  checkByTrial(() => evaluate(new XmlNode("document"), undefined), query);
  return (node, x) => {
    try {
      return evaluate(node, x).map((value) => itemOf(driver, value));
    } catch (error) {
      throw problemOf(error, query);
    }
  };
}

/** Takes a value for each external variable. A bigint is an integer, and a number a double. */
export type ExternalQuery = (values: readonly (XmlNode | string | number | bigint | boolean)[]) => Item[];

/** An XQuery that has no context item, and gets all of its input through external variables. */
export function compileExternal(driver: Driver, text: string, names: readonly string[], at: Place): ExternalQuery {
  const { engine, dom } = driver;
  const { evaluateXPath } = engine;
  const asInteger = engine.createTypedValueFactory("xs:integer");
  const query = { language: "XQuery", at } as const;

  function bound(value: unknown): unknown {
    if (typeof value === "bigint") return asInteger(Number(value), engine.domFacade);
    if (!(value instanceof XmlNode)) return value ?? null;
    const document = new dom.Document();
    copyInto(document, value, document, false);
    return document;
  }

  function evaluate(values: readonly unknown[]): unknown[] {
    const variables = Object.fromEntries(names.map((name, index) => [name, bound(values[index])]));
    const options = { language: evaluateXPath.XQUERY_3_1_LANGUAGE, nodesFactory: new dom.Document() };
    return evaluateXPath(text, null, null, variables, evaluateXPath.ALL_RESULTS_TYPE, options);
  }

  checkByTrial(() => evaluate([]), query);
  return (values) => {
    try {
      return evaluate(values).map((value) => itemOf(driver, value));
    } catch (error) {
      throw problemOf(error, query);
    }
  };
}
