import { XML_NAMESPACE, type XmlNode } from "../node.ts";
import { AXES } from "./axes.ts";
import { asBoolean, asNodes, asNumber, asString, type XPathValue } from "./values.ts";

export interface CoreFunction {
  readonly least: number;
  readonly most: number;
  readonly returns: "string" | "number" | "boolean" | "nodes";
  /** Where an only argument may be left out, the context node has been put in its place. */
  readonly call: (args: XPathValue[], node: XmlNode, position: number, size: number) => XPathValue;
}

function define(
  least: number,
  most: number,
  returns: CoreFunction["returns"],
  call: CoreFunction["call"],
): CoreFunction {
  return { least, most, returns, call };
}

function onStrings(
  least: number,
  most: number,
  returns: CoreFunction["returns"],
  call: (...texts: string[]) => XPathValue,
): CoreFunction {
  return define(least, most, returns, (args) => call(...args.map(asString)));
}

function onNumber(call: (value: number) => number): CoreFunction {
  return define(1, 1, "number", ([value]) => call(asNumber(value!)));
}

function onFirstNode(read: (node: XmlNode) => string): CoreFunction {
  return define(0, 1, "string", ([nodes]) => {
    const [first] = asNodes(nodes!);
    return first ? read(first) : "";
  });
}

const words = (text: string): string[] => text.split(/[ \t\r\n]+/).filter(Boolean);

/** XPath counts characters, which most texts have one code unit for. */
const charactersOf = (text: string): string | string[] => (/[\uD800-\uDBFF]/.test(text) ? Array.from(text) : text);

function substring([text, from, length]: XPathValue[]): string {
  const start = Math.round(asNumber(from!));
  const end = length === undefined ? Infinity : start + Math.round(asNumber(length));
  if (!(start < end)) return "";
  const part = charactersOf(asString(text!)).slice(Math.max(start - 1, 0), Math.max(end - 1, 0));
  return typeof part === "string" ? part : part.join("");
}

function translate(text: string, from: string, to: string): string {
  const sources = Array.from(from);
  const targets = Array.from(to);
  return Array.from(text, (character) =>
    sources.includes(character) ? (targets[sources.indexOf(character)] ?? "") : character,
  ).join("");
}

function lang([wanted]: XPathValue[], node: XmlNode): boolean {
  let language: string | undefined;
  AXES["ancestor-or-self"](node, (level) => {
    language = level.attribute("lang", XML_NAMESPACE);
    return language !== undefined;
  });
  return language !== undefined && `${language}-`.toLowerCase().startsWith(`${asString(wanted!).toLowerCase()}-`);
}

/** With no DTD, only `xml:id` makes an identifier. */
function id([value]: XPathValue[], node: XmlNode): XmlNode[] {
  const wanted = new Set(
    (typeof value === "object" ? value.map(({ text }) => text) : [asString(value!)]).flatMap(words),
  );
  const found: XmlNode[] = [];
  AXES.descendant(node.root, (candidate) => {
    const isWanted = wanted.delete(candidate.attribute("id", XML_NAMESPACE) ?? "");
    if (isWanted) found.push(candidate);
    return false;
  });
  return found;
}

export const CORE_FUNCTIONS: ReadonlyMap<string, CoreFunction> = new Map(
  Object.entries({
    last: define(0, 0, "number", (_args, _node, _position, size) => size),
    position: define(0, 0, "number", (_args, _node, position) => position),
    count: define(1, 1, "number", ([nodes]) => asNodes(nodes!).length),
    id: define(1, 1, "nodes", id),
    "local-name": onFirstNode((node) => node.name),
    "namespace-uri": onFirstNode((node) => node.namespace),
    name: onFirstNode((node) => node.qualifiedName),
    string: onStrings(0, 1, "string", (text) => text),
    concat: onStrings(2, Infinity, "string", (...texts) => texts.join("")),
    "starts-with": onStrings(2, 2, "boolean", (text, part) => text.startsWith(part)),
    contains: onStrings(2, 2, "boolean", (text, part) => text.includes(part)),
    "substring-before": onStrings(2, 2, "string", (text, part) => text.slice(0, Math.max(text.indexOf(part), 0))),
    "substring-after": onStrings(2, 2, "string", (text, part) =>
      text.includes(part) ? text.slice(text.indexOf(part) + part.length) : "",
    ),
    substring: define(2, 3, "string", substring),
    "string-length": onStrings(0, 1, "number", (text) => charactersOf(text).length),
    "normalize-space": onStrings(0, 1, "string", (text) => words(text).join(" ")),
    translate: onStrings(3, 3, "string", translate),
    boolean: define(1, 1, "boolean", ([value]) => asBoolean(value!)),
    not: define(1, 1, "boolean", ([value]) => !asBoolean(value!)),
    true: define(0, 0, "boolean", () => true),
    false: define(0, 0, "boolean", () => false),
    lang: define(1, 1, "boolean", lang),
    number: define(0, 1, "number", ([value]) => asNumber(value!)),
    sum: define(1, 1, "number", ([nodes]) => asNodes(nodes!).reduce((sum, node) => sum + asNumber(node.text), 0)),
    floor: onNumber(Math.floor),
    ceiling: onNumber(Math.ceil),
    round: onNumber(Math.round),
    // From XPath 2.0: routes written for Saxon and Synapse use these often.
    "ends-with": onStrings(2, 2, "boolean", (text, part) => text.endsWith(part)),
    "upper-case": onStrings(1, 1, "string", (text) => text.toUpperCase()),
    "lower-case": onStrings(1, 1, "string", (text) => text.toLowerCase()),
    matches: onStrings(2, 3, "boolean", (text, pattern, flags = "") => new RegExp(pattern, flags).test(text)),
    exists: define(1, 1, "boolean", ([value]) => typeof value !== "object" || value.length > 0),
    empty: define(1, 1, "boolean", ([value]) => typeof value === "object" && value.length === 0),
  }),
);
