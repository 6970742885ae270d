// Between an envelope's content and a route's body, in each data format.
import { documentOf, xmlText } from "caravanserai/camel-xpath";
import type { Exchange } from "caravanserai/routes";
import {
  bodyOf,
  headerOf,
  isEnvelope,
  makeHeader,
  parseFragment,
  SoapFault,
  versionOf,
  type SoapVersion,
} from "caravanserai/soap";
import {
  asParameters,
  isNothing,
  isParameters,
  isRow,
  loneParameter,
  parseWithinBudget,
  toContent,
  unsuitable,
  validationError,
  XML_WEIGHT,
} from "caravanserai/values";
import { appendAll, isXmlNode, parseDocument, type XmlNode } from "caravanserai/xml";
import {
  expandedName,
  readElement,
  readRoot,
  rememberRoot,
  sameName,
  writeElement,
  type Field,
  type ReadSettings,
} from "caravanserai/xml-binding";
import { isAddressing } from "./addressing.ts";
import { inlineParts, isMultipart, takeApart } from "./attachments.ts";
import type { Message } from "./contract.ts";
import { isSecurity } from "./tokens.ts";

/** The envelope's headers, each as XML. */
export const HEADER_LIST = "org.apache.cxf.headers.Header.list";
/** Where that list came from. Unlike a header that a route has set, neither is sent as an HTTP header. */
export const FROM_CALLER = "SOAP caller";
export const FROM_BACK_END = "SOAP back end";

const DECLARATION = /^\s*<\?xml\s[^>]*\?>/;

export interface Envelope {
  readonly root: XmlNode;
  readonly version: SoapVersion;
  readonly blocks: readonly XmlNode[];
  readonly content: readonly XmlNode[];
}

/** XML to put in the SOAP body. */
export interface Content {
  readonly xml: string;
  /** Its elements, where they have been parsed. */
  readonly elements?: readonly XmlNode[];
}

export function envelopeFrom(document: XmlNode): Envelope {
  const root = document.kind === "element" ? document : document.elements[0]!;
  if (root.name === "Envelope" && !isEnvelope(root))
    throw new SoapFault(`"${root.namespace.slice(0, 200)}" is not a version of SOAP.`, {
      faultCode: "VersionMismatch",
    });
  if (!isEnvelope(root))
    throw validationError(`The message is no SOAP envelope, but <${root.qualifiedName.slice(0, 200)}>.`);
  return { root, version: versionOf(root), blocks: headerOf(root)?.elements ?? [], content: bodyOf(root).elements };
}

/** The envelope that is the body, or the first part of it. Parts that it does not include become attachments of `into`. */
export function readEnvelope(x: Exchange, into: Exchange = x): Envelope {
  if (isNothing(x.body)) throw validationError("The message is empty, and must be a SOAP envelope.");
  if (!isMultipart(x)) return envelopeFrom(documentOf(x));
  const parts = takeApart(x);
  const document = documentOf(x);
  const left = inlineParts(document, parts);
  if (left.length > 0) into.properties.set("CamelAttachments", left);
  return envelopeFrom(document);
}

/** The headers of security and addressing belong to one hop. */
export function takeBlocks(x: Exchange, blocks: readonly XmlNode[], source: string): void {
  const relayed = blocks.filter((block) => !isSecurity(block) && !isAddressing(block));
  if (relayed.length > 0) x.headers.setFrom(source, HEADER_LIST, relayed.map(String));
  else x.headers.delete(HEADER_LIST);
}

/** The headers to send: those that the route has set, or that came from `relayedSource`. */
export function blocksToSend(x: Exchange, relayedSource: string | undefined): string {
  const list = x.headers.get(HEADER_LIST);
  const source = x.headers.sourceOf(HEADER_LIST);
  if (isNothing(list) || (source !== undefined && source !== relayedSource)) return "";
  return [list]
    .flat()
    .map((block) => parseDocument(toContent(block), HEADER_LIST).elements[0])
    .join("");
}

/** The body, which is a whole envelope, with further headers. */
export function withBlocks(x: Exchange, blocks: string): string {
  const { root } = envelopeFrom(documentOf(x).clone());
  appendAll(makeHeader(root), [...parseFragment(blocks, "headers")]);
  return root.toString();
}

export function readParameters(
  elements: readonly XmlNode[],
  message: Message,
  unwraps: boolean,
  settings: ReadSettings,
): unknown[] {
  const { parts, wrapped } = message;
  const [first] = elements;
  if (wrapped && first && elements.length === 1 && unwraps && sameName(first, parts[0]!)) {
    const wrapper = readElement(first, parts[0]!, settings) as Record<string, unknown> | null;
    for (const { key, type } of wrapped) if (type.kind === "complex") rememberRoot(wrapper?.[key], type.root);
    return asParameters(wrapped.map(({ key }) => wrapper?.[key] ?? null));
  }
  if (elements.length > parts.length)
    throw validationError(`The SOAP body has ${elements.length} elements, and the operation has ${parts.length}.`);
  const values = new Map(elements.map((element) => [expandedName(element), readRoot(element, parts, settings)]));
  return asParameters(parts.map((part) => values.get(expandedName(part)) ?? null));
}

/** A list is the parameters in order, unless the only one is itself a list. Anything else is the only one, or names several. */
function parametersIn(body: unknown, fields: readonly Field[]): readonly unknown[] | object {
  if (isNothing(body) || fields.length === 0) return [];
  if (!Array.isArray(body)) return fields.length > 1 && isRow(body) && !isFirstOf(body, fields) ? body : [body];
  const isWrappedList = body.length === 1 && (Array.isArray(body[0]) || isNothing(body[0]));
  if (fields.length === 1 && fields[0]!.many && !isParameters(body) && !isWrappedList) return [body];
  if (body.length <= fields.length) return body as unknown[];
  const names = fields.map(({ key }) => key).join(", ");
  throw unsuitable(
    `The body is a list of ${body.length} values, and the operation takes ${fields.length}.`,
    `Give it: ${names}.`,
  );
}

/** Whether an object is the first parameter itself, since none of its keys names one. */
function isFirstOf(body: object, fields: readonly Field[]): boolean {
  return fields[0]!.type.kind === "complex" && !fields.some(({ key, name }) => key in body || name in body);
}

export function writeParameters(body: unknown, { parts, wrapped }: Message, unwraps: boolean): string {
  const fields = (unwraps && wrapped) || parts;
  const values = parametersIn(body, fields);
  const named = (
    Array.isArray(values) ? Object.fromEntries(fields.map(({ key }, index) => [key, values[index]])) : values
  ) as Record<string, unknown>;
  if (fields !== parts) return writeElement(parts[0]!, named);
  return parts
    .map((part) => writeElement(part, named[part.key] ?? (part.type.kind === "complex" && !part.nillable ? {} : null)))
    .join("");
}

/** In PAYLOAD: XML, or the object for the operation's one element. */
export function writePayload(x: Exchange, message: Message | undefined): Content {
  const body = loneParameter(x.body);
  if (isNothing(body)) return { xml: "", elements: [] };
  if (isRow(body) && message) return { xml: writeParameters([body], message, false) };
  const isNodes = Array.isArray(body) && body.every((item) => isXmlNode(item) || typeof item === "string");
  const xml = (isNodes ? body.join("") : xmlText(x)).replace(DECLARATION, "").trim();
  const nodes = parseWithinBudget(x, { subject: "The payload", bytes: xml.length, weight: XML_WEIGHT }, () =>
    parseFragment(xml, "body"),
  );
  if (nodes.some(({ kind, value }) => kind === "text" && value.trim() !== ""))
    throw unsuitable(
      "The body is text, and a SOAP payload must be XML.",
      "Build the XML in the route, or use dataFormat=POJO.",
    );
  return { xml, elements: nodes.filter(({ kind }) => kind === "element") };
}

export function elementsIn({ xml, elements }: Content): readonly XmlNode[] {
  return elements ?? parseFragment(xml, "body").filter(({ kind }) => kind === "element");
}
