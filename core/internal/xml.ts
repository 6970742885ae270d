import { createRequire } from "node:module";
import type { SaxesParser } from "saxes";
import { isProblem, Problem, type Place } from "../api/problem.ts";

export interface XmlAttribute {
  /** The local name. */
  readonly name: string;
  readonly prefix: string;
  readonly namespace: string;
  readonly value: string;
}

export interface XmlInstruction {
  readonly target: string;
  readonly body: string;
}

/** An element of a definition file, with its place. */
export interface XmlElement {
  /** The local name. */
  readonly name: string;
  readonly prefix: string;
  readonly namespace: string;
  /** The prefixes in scope; the default namespace is under "". */
  readonly namespaces: Readonly<Record<string, string>>;
  /** By qualified name, without namespace declarations. */
  readonly attributes: ReadonlyMap<string, XmlAttribute>;
  readonly children: XmlElement[];
  /** Text, child elements and processing instructions in document order. */
  readonly content: (string | XmlElement | XmlInstruction)[];
  /** Its own text and CDATA, untrimmed. */
  text: string;
  readonly at: Required<Place>;
}

const MAX_DEPTH = 200;
const MARKUP_OR_BARE_AMPERSAND = /<!--[^]*?(?:-->|$)|<!\[CDATA\[[^]*?(?:\]\]>|$)|<\?[^]*?(?:\?>|$)|&(?![\w#.:-]+;)/g;

/** For a deployer that must tell its own files by their tags, also when they are malformed. */
export function withoutXmlComments(source: string): string {
  return source.replaceAll(/<!--[^]*?(?:-->|$)/g, "");
}

/** Turns rising offsets into places in one pass over the text. */
function placer(source: string, file: string): (offset: number) => Required<Place> {
  let line = 1;
  let lineStart = 0;
  let scanned = 0;
  return (offset) => {
    for (; scanned < offset; scanned++) {
      if (source[scanned] === "\n" || (source[scanned] === "\r" && source[scanned + 1] !== "\n")) {
        line++;
        lineStart = scanned + 1;
      }
    }
    return { file, line, column: offset - lineStart + 1 };
  };
}

/**
 * The parser reports a bare "&" only at the next ";", which may be pages later. Gives the earlier of the two faults.
 */
export function withBareAmpersand(error: unknown, source: string, file: string): unknown {
  if (!isProblem(error)) return error;
  for (const match of source.matchAll(MARKUP_OR_BARE_AMPERSAND)) {
    if (match[0] !== "&") continue;
    const at = placer(source, file)(match.index);
    if (at.line > (error.at?.line ?? Infinity)) return error;
    const hint = 'Write "&amp;" in its place.';
    return new Problem("XML_MALFORMED", { at, message: 'A bare "&" is not allowed in XML.', hint });
  }
  return error;
}

const loadSaxes = (): { SaxesParser: typeof SaxesParser } => createRequire(import.meta.url)("saxes");
let RoomyParser: typeof SaxesParser<{ xmlns: true }> | undefined;

/**
 * saxes keeps each handler in a new property. Past six, V8 turns the parser into a dictionary, and from then on every
 * parser in the process is three times slower. An instance of a subclass is given room for them.
 */
export function newSaxesParser(): SaxesParser<{ xmlns: true }> {
  RoomyParser ??= class extends loadSaxes().SaxesParser<{ xmlns: true }> {};
  return new RoomyParser({ xmlns: true });
}

/** Parses a definition file. It reads no external entity and expands no declared one. */
export function parseXml(source: string, file: string): XmlElement {
  const parser = newSaxesParser();
  const placeOf = placer(source, file);
  // People leave a blank line above the declaration.
  const skipped = source.length - source.trimStart().length;
  const open: XmlElement[] = [];
  let root: XmlElement | undefined;
  let tagStart = 0;
  const addText = (chunk: string): void => {
    const parent = open.at(-1);
    if (!parent) return;
    parent.text += chunk;
    parent.content.push(chunk);
  };
  parser.on("error", (error) => {
    const cause = error.message.replace(/^\d+:\d+: /, "");
    const inside = open.at(-1);
    const hint = inside && `The innermost open element is <${inside.name}>, from line ${inside.at.line}.`;
    throw new Problem("XML_MALFORMED", {
      at: placer(source, file)(Math.max(0, skipped + parser.position - 1)),
      message: `The XML is not well-formed: ${cause}`,
      hint,
    });
  });
  parser.on("opentagstart", () => {
    tagStart = source.lastIndexOf("<", skipped + parser.position - 1);
  });
  parser.on("opentag", (tag) => {
    const parent = open.at(-1);
    const at = placeOf(tagStart);
    if (open.length >= MAX_DEPTH)
      throw new Problem("XML_MALFORMED", { at, message: `Elements are nested more than ${MAX_DEPTH} deep.` });
    const written = Object.values(tag.attributes).filter(({ name, prefix }) => name !== "xmlns" && prefix !== "xmlns");
    const attributes = new Map(
      written.map(({ name, local, prefix, uri, value }) => [name, { name: local, prefix, namespace: uri, value }]),
    );
    const namespaces = { ...parent?.namespaces, ...tag.ns };
    const element: XmlElement = {
      name: tag.local,
      prefix: tag.prefix,
      namespace: tag.uri,
      namespaces,
      attributes,
      children: [],
      content: [],
      text: "",
      at,
    };
    parent?.children.push(element);
    parent?.content.push(element);
    root ??= element;
    open.push(element);
  });
  parser.on("closetag", (tag) => {
    const ending = source.slice(source.lastIndexOf("<", skipped + parser.position - 1), skipped + parser.position);
    // The parser closes the open element before it reports a mismatch; keep it for the hint.
    if (tag.isSelfClosing || ending.slice(2, -1).trim() === tag.name) open.pop();
  });
  parser.on("text", addText);
  parser.on("cdata", addText);
  parser.on("processinginstruction", (instruction) => open.at(-1)?.content.push(instruction));
  try {
    parser.write(source.slice(skipped)).close();
  } catch (error) {
    throw withBareAmpersand(error, source, file);
  }
  return root!;
}
