import { Problem } from "caravanserai";
import { budget } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { bodyName, bodyText, malformed, sizeOf } from "caravanserai/values";
import { isXmlNode, parseDocument, type XmlNode } from "caravanserai/xml";

/** A tree takes up to thirty times the memory of its text. */
const MAX_DOCUMENT = 64 * 1024 * 1024;
const TREE_WEIGHT = 6;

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
  budget.checkWhole(size, "The XML", TREE_WEIGHT);
  return bodyText(x);
}

export function parseText(text: string, name: string): XmlNode {
  try {
    return parseDocument(text, name);
  } catch (error) {
    throw asXmlFault(error);
  }
}

const parseBody = (x: Exchange): XmlNode => parseText(xmlText(x), bodyName(x));

/** The body as a document, parsed once. Steps share it, so clone it before changing it. */
export function documentOf(x: Exchange): XmlNode {
  return isXmlNode(x.body) ? x.body : x.parsed("xml", parseBody);
}
