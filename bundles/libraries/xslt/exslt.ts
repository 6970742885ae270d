// The functions of EXSLT that need no more than their arguments.
import { asNodes, asNumber, asString, XmlNode, type XPathValue } from "caravanserai/xml";
import { expanded } from "./elements.ts";
import { addElement, addText } from "./result.ts";

export type Extension = readonly [least: number, most: number, call: (...args: XPathValue[]) => XPathValue];

const MAX_PADDING = 1_000_000;

function nodeSet(value: XPathValue): readonly XmlNode[] {
  if (typeof value === "object") return value;
  const document = new XmlNode("document");
  addText(document, asString(value));
  return document.children;
}

function tokensOf(texts: readonly string[]): readonly XmlNode[] {
  const document = new XmlNode("document");
  for (const text of texts) if (text !== "") addText(addElement(document, "token", "", ""), text);
  return document.children;
}

function tokenize(text: XPathValue, separators: XPathValue = "\t\n\r "): readonly XmlNode[] {
  const marks = new Set(asString(separators));
  const texts = [""];
  for (const character of asString(text)) {
    if (marks.size === 0) texts.push(character);
    else if (marks.has(character)) texts.push("");
    else texts[texts.length - 1] += character;
  }
  return tokensOf(texts);
}

function split(text: XPathValue, separator: XPathValue = " "): readonly XmlNode[] {
  return asString(separator) === "" ? tokenize(text, "") : tokensOf(asString(text).split(asString(separator)));
}

function padding(length: XPathValue, filler: XPathValue = " "): string {
  if (asNumber(length) > MAX_PADDING) throw new Error(`padding() makes at most ${MAX_PADDING} characters`);
  return "".padEnd(asNumber(length), asString(filler));
}

function align(text: XPathValue, field: XPathValue, alignment: XPathValue = "left"): string {
  const characters = Array.from(asString(field));
  const content = Array.from(asString(text)).slice(0, characters.length);
  const room = characters.length - content.length;
  const start = { right: room, center: Math.floor(room / 2) }[asString(alignment)] ?? 0;
  return [...characters.slice(0, start), ...content, ...characters.slice(start + content.length)].join("");
}

function distinct(nodes: XPathValue): readonly XmlNode[] {
  const firsts = new Map<string, XmlNode>();
  for (const node of asNodes(nodes)) if (!firsts.has(node.text)) firsts.set(node.text, node);
  return [...firsts.values()];
}

function sharedWith(wanted: boolean): (nodes: XPathValue, others: XPathValue) => readonly XmlNode[] {
  return (nodes, others) => {
    const known = new Set(asNodes(others));
    return asNodes(nodes).filter((node) => known.has(node) === wanted);
  };
}

function beside(side: "before" | "after"): (nodes: XPathValue, marks: XPathValue) => readonly XmlNode[] {
  return (given, marks) => {
    const nodes = asNodes(given);
    const [mark] = asNodes(marks);
    if (!mark) return nodes;
    const index = nodes.indexOf(mark);
    if (index < 0) return [];
    return side === "before" ? nodes.slice(0, index) : nodes.slice(index + 1);
  };
}

function extreme(pick: (a: number, b: number) => number): (nodes: XPathValue) => number {
  return (nodes) => {
    const numbers = asNodes(nodes).map((node) => asNumber(node.text));
    return numbers.length === 0 ? NaN : numbers.reduce((a, b) => pick(a, b));
  };
}

function atExtreme(pick: (a: number, b: number) => number): (nodes: XPathValue) => readonly XmlNode[] {
  return (nodes) => {
    const wanted = extreme(pick)(nodes);
    return asNodes(nodes).filter((node) => asNumber(node.text) === wanted);
  };
}

function onNumbers(count: number, call: (...numbers: number[]) => number): Extension {
  return [count, count, (...args) => call(...args.map(asNumber))];
}

/** The local time, with its offset. */
function dateTime(): string {
  const now = new Date();
  const minutes = -now.getTimezoneOffset();
  const local = new Date(now.getTime() + minutes * 60_000).toISOString().slice(0, 19);
  const offset = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return `${local}${minutes < 0 ? "-" : "+"}${offset}`;
}

const SETS = {
  distinct: [1, 1, distinct],
  difference: [2, 2, sharedWith(false)],
  intersection: [2, 2, sharedWith(true)],
} satisfies Record<string, Extension>;
const XALAN = { ...SETS, nodeset: [1, 1, nodeSet], tokenize: [1, 2, tokenize] } satisfies Record<string, Extension>;
const OF_ONE_NUMBER = ["abs", "sqrt", "log", "exp", "sin", "cos", "tan", "asin", "acos", "atan"] as const;

const MODULES: Record<string, Record<string, Extension>> = {
  "http://exslt.org/common": { "node-set": [1, 1, nodeSet] },
  "http://exslt.org/strings": {
    tokenize: [1, 2, tokenize],
    split: [1, 2, split],
    padding: [1, 2, padding],
    align: [2, 3, align],
    concat: [1, 1, (nodes) => asNodes(nodes).reduce((text, node) => text + node.text, "")],
  },
  "http://exslt.org/sets": {
    ...SETS,
    "has-same-node": [2, 2, (nodes, others) => sharedWith(true)(nodes, others).length > 0],
    leading: [2, 2, beside("before")],
    trailing: [2, 2, beside("after")],
  },
  "http://exslt.org/math": {
    ...Object.fromEntries(OF_ONE_NUMBER.map((name) => [name, onNumbers(1, Math[name])])),
    power: onNumbers(2, Math.pow),
    atan2: onNumbers(2, Math.atan2),
    random: onNumbers(0, Math.random),
    min: [1, 1, extreme(Math.min)],
    max: [1, 1, extreme(Math.max)],
    lowest: [1, 1, atExtreme(Math.min)],
    highest: [1, 1, atExtreme(Math.max)],
  },
  "http://exslt.org/dates-and-times": { "date-time": [0, 0, dateTime] },
  "http://xml.apache.org/xalan": XALAN,
  "http://xml.apache.org/xslt": XALAN,
  "urn:schemas-microsoft-com:xslt": { "node-set": [1, 1, nodeSet] },
};

/** By expanded name. */
export const EXTENSIONS: ReadonlyMap<string, Extension> = new Map(
  Object.entries(MODULES).flatMap(([namespace, functions]) =>
    Object.entries(functions).map(([name, extension]) => [expanded(namespace, name), extension] as const),
  ),
);
