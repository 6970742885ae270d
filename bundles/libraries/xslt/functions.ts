// The functions that XSLT adds to XPath.
import { basename } from "node:path";
import { isProblem } from "caravanserai";
import { messageOf, type XmlElement } from "caravanserai/internal";
import {
  asNodes,
  asNumber,
  asString,
  AXES,
  CORE_FUNCTIONS,
  inDocumentOrder,
  parseDocument,
  type XmlNode,
  type XPathFunction,
  type XPathValue,
} from "caravanserai/xml";
import { expanded, expandedName, failed, XSL } from "./elements.ts";
import { EXTENSIONS } from "./exslt.ts";
import { numberFormatter } from "./format-number.ts";
import type { Module } from "./modules.ts";
import { tableOf, type KeyDefinition, type Program } from "./program.ts";
import { Frame, type Run } from "./runtime.ts";
import { withoutEntities } from "./entities.ts";

/** Where a call is written. */
export interface CallSite {
  readonly program: Program;
  readonly module: Module;
  readonly element: XmlElement;
}

type Literals = readonly (string | number | undefined)[];
type Definition = readonly [least: number, most: number, make: (site: CallSite, literals: Literals) => Call];
type Call = XPathFunction<Frame>;
type Index = Map<string, XmlNode[]>;

const SYSTEM_PROPERTIES: ReadonlyMap<string, XPathValue> = new Map<string, XPathValue>([
  [expanded(XSL, "version"), 1],
  [expanded(XSL, "vendor"), "Caravanserai"],
]);

const textsOf = (value: XPathValue): string[] =>
  typeof value === "object" ? value.map((node) => node.text) : [asString(value)];

/** Works a value out from a text: now if that is a literal, so that a mistake shows at once, and else when it changes. */
function fromText<T>(literal: Literals[number], derive: (text: string) => T): (value: XPathValue) => T {
  let last = literal === undefined ? undefined : { text: String(literal), derived: derive(String(literal)) };
  return (value) => {
    const text = asString(value);
    if (last?.text !== text) last = { text, derived: derive(text) };
    return last.derived;
  };
}

function named<T>(table: ReadonlyMap<string, T>, kind: string, element: XmlElement, name: string): T {
  const found = table.get(name === "" ? "" : expandedName(element, name));
  if (found === undefined) throw new Error(`there is no xsl:${kind} named "${name}"`);
  return found;
}

function indexOf(definitions: readonly KeyDefinition[], root: XmlNode, run: Run): Index {
  const index: Index = new Map();
  const frame = new Frame(run, root);
  const enter = (node: XmlNode): void => {
    frame.node = node;
    for (const { matches, use } of definitions) {
      if (!matches(node, frame)) continue;
      for (const text of textsOf(use(frame))) {
        const nodes = index.get(text);
        if (!nodes) index.set(text, [node]);
        else if (nodes.at(-1) !== node) nodes.push(node);
      }
    }
  };
  AXES["descendant-or-self"](root, (node) => {
    enter(node);
    for (const attribute of node.attributes) enter(attribute);
    return false;
  });
  return index;
}

function key({ program, element }: CallSite, [literal]: Literals): Call {
  const definitionsOf = fromText(literal, (name) => named(program.keys, "key", element, name));
  return ({ run }, [name, wanted], { root }) => {
    const definitions = definitionsOf(name!);
    const indexes = tableOf<XmlNode, Index>(run, definitions);
    if (!indexes.has(root)) indexes.set(root, indexOf(definitions, root, run));
    if (typeof wanted !== "object" || wanted.length === 1) return indexes.get(root)!.get(asString(wanted!)) ?? [];
    const found = [...new Set(textsOf(wanted!))].map((text) => indexes.get(root)!.get(text) ?? []);
    return inDocumentOrder(found.flat());
  };
}

function document({ program, module, element }: CallSite): Call {
  /** A reference in the message has no file to start from, so it starts from the stylesheet's. */
  const baseOf = (run: Run, node: XmlNode | undefined): string =>
    (node && tableOf<XmlNode, string>(run, "files").get(node.root)) ?? module.file;

  function open(run: Run, href: string, base: string): XmlNode {
    try {
      const isItself = href === "" && base === module.file;
      const { file, text } = isItself ? module : program.resolve(href || basename(base), base);
      const opened = run.once(`document ${file}`, () => program.stripped(parseDocument(withoutEntities(text), file)));
      tableOf<XmlNode, string>(run, "files").set(opened, file);
      return opened;
    } catch (error) {
      if (isProblem(error)) throw error;
      throw failed(element.at, `document() cannot read "${href}": ${messageOf(error)}.`);
    }
  }

  return ({ run }, [references, from]) => {
    const given = from === undefined ? undefined : asNodes(from)[0];
    const opening = (href: string, holder?: XmlNode): XmlNode => {
      const base = baseOf(run, given ?? holder);
      return run.once(`reference ${base}\n${href}`, () => open(run, href, base));
    };
    if (typeof references !== "object") return [opening(asString(references!))];
    return inDocumentOrder(references.map((node) => opening(node.text, node)));
  };
}

function formatNumber({ program, element }: CallSite, literals: Literals): Call {
  const [, pattern, name] = literals.length === 2 ? [...literals, ""] : literals;
  const formatterOf = fromText(name, (written) => {
    const symbols = named(program.decimalFormats, "decimal-format", element, written);
    return fromText(pattern, (text) => numberFormatter(text, symbols));
  });
  return (_frame, args) => formatterOf(args[2] ?? "")(args[1]!)(asNumber(args[0]!));
}

function generateId({ run }: Frame, [nodes]: XPathValue[], context: XmlNode): string {
  const node = nodes === undefined ? context : asNodes(nodes)[0];
  if (!node) return "";
  // Namespace nodes are made anew for each query.
  const holder = node.kind === "namespace" ? node.parent! : node;
  const numbers = tableOf<XmlNode, number>(run, generateId);
  if (!numbers.has(holder)) numbers.set(holder, numbers.size + 1);
  return `id${numbers.get(holder)}${holder === node ? "" : `n${Buffer.from(node.name).toString("hex")}`}`;
}

function onName(answer: (name: string, site: CallSite) => XPathValue): Definition {
  return [1, 1, (site) => (_frame, args) => answer(expandedName(site.element, asString(args[0]!)), site)];
}

const FUNCTIONS: ReadonlyMap<string, Definition> = new Map<string, Definition>([
  ["current", [0, 0, () => (frame) => [frame.node]]],
  ["key", [2, 2, key]],
  ["document", [1, 2, document]],
  ["format-number", [2, 3, formatNumber]],
  ["generate-id", [0, 1, () => generateId]],
  // A message's DOCTYPE may declare no entities.
  ["unparsed-entity-uri", [1, 1, () => () => ""]],
  ["system-property", onName((name) => SYSTEM_PROPERTIES.get(name) ?? "")],
  ["function-available", onName((name) => CORE_FUNCTIONS.has(name) || FUNCTIONS.has(name) || EXTENSIONS.has(name))],
  ["element-available", onName((name, { program }) => program.instructions.has(name))],
]);

/** Undefined for a name that is not known. */
export function compileCall(name: string, literals: Literals, site: CallSite): Call | undefined {
  const extension = EXTENSIONS.get(name);
  const own = FUNCTIONS.get(name);
  const [least, most] = extension ?? own ?? [0, Infinity];
  if (literals.length < least || literals.length > most)
    throw new Error(`${name}() does not take ${literals.length} arguments`);
  return extension ? (_frame, args) => extension[2](...args) : own?.[2](site, literals);
}
