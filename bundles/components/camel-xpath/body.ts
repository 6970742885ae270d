import { Problem } from "caravanserai";
import { budget } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import {
  bodyName,
  bodyText,
  hasXml,
  loneParameter,
  malformed,
  parseWithinBudget,
  sizeOf,
  sourceReader,
  toText,
  XML_WEIGHT,
} from "caravanserai/values";
import { isXmlNode, parseDocument, type XmlNode } from "caravanserai/xml";

const MAX_DOCUMENT = 64 * 1024 * 1024;

export const asXmlFault = (error: unknown): unknown => malformed(error, "org.xml.sax.SAXParseException");

function refuseOverlong(size: number, x: Exchange): void {
  if (size <= MAX_DOCUMENT) return;
  const hint = "Split it with xtokenize, which streams, and query the parts.";
  const message = "The XML is larger than 64 MB, the most that is held as one document.";
  throw asXmlFault(new Problem("XML_MALFORMED", { at: { file: bodyName(x) }, message, hint }));
}

export function xmlText(x: Exchange): string {
  const size = sizeOf(x.body);
  refuseOverlong(size, x);
  budget.checkWhole(size, "The XML", XML_WEIGHT);
  return bodyText(x);
}

export function parseText(text: string, name: string): XmlNode {
  try {
    return parseDocument(text, name);
  } catch (error) {
    throw asXmlFault(error);
  }
}

function parseBody(x: Exchange): XmlNode {
  const text = xmlText(x);
  const size = { subject: "The XML", bytes: text.length, weight: XML_WEIGHT };
  return parseWithinBudget(x, size, () => parseText(text, bodyName(x)));
}

/** The body as a document, parsed once. Steps share it, so clone it before changing it. */
export function documentOf(x: Exchange): XmlNode {
  if (isXmlNode(x.body)) return x.body;
  // An object may have been changed in place since it was last written.
  return hasXml(loneParameter(x.body)) ? parseBody(x) : x.parsed("xml", parseBody);
}

/** Reads what a `source` option names as a document; by default the body. */
export function documentReader(written: string | undefined): (x: Exchange) => XmlNode {
  const source = sourceReader(written);
  if (!source) return documentOf;
  return (x) => {
    const value = source.read(x);
    return isXmlNode(value) ? value : parseText(toText(value), source.name);
  };
}
