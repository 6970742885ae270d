// A body stays the bytes that arrived. Only a mediator that looks into it gets the SOAP envelope that Synapse wraps everything in.
import { isProblem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { charsetOf, contentTypeOf, FORM, parametersOf, readForm } from "caravanserai/camel-http";
import { stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import {
  bodyOf,
  detached,
  headerOf,
  isSoap,
  newEnvelope,
  SOAP,
  soapActionOf,
  soapContentType,
  versionOf,
  type SoapVersion,
} from "caravanserai/soap";
import {
  bodyText,
  charsetOfBody,
  parseWithinBudget,
  sizeOfJson,
  toBytes,
  validationError,
  XML_WEIGHT,
} from "caravanserai/values";
import { parseDocument, XmlNode } from "caravanserai/xml";
import { readJson } from "./fragment.ts";
import { formToXml, jsonToXml, xmlToForm, xmlToJson } from "./json-xml.ts";
import { isReadForm, MULTIPART_FORM, multipartToXml, xmlToMultipart } from "./multipart.ts";
import { ACTION, axis2, isSet, REWRITTEN } from "./state.ts";

export const PAYLOAD_NAMESPACE = "http://ws.apache.org/commons/ns/payload";

export type Format = SoapVersion | "pox" | "json" | "form" | "text" | "binary" | "none";

const CONTENT_TYPES: Readonly<Record<Exclude<Format, "none" | SoapVersion>, string>> = {
  pox: "application/xml; charset=UTF-8",
  json: "application/json",
  form: "application/x-www-form-urlencoded",
  text: "text/plain; charset=UTF-8",
  binary: "application/octet-stream",
};
const ROOT_TAG = /<(?![?!])(?:[\w.-]+:)?([\w.-]+)([^>]*)/;
const HEAD_LENGTH = 4096;

export function isXml(format: Format): boolean {
  return format === "pox" || isSoap(format);
}

export function formatOfType(contentType: string): Exclude<Format, "none"> {
  const type = contentType.split(";")[0]!.trim().toLowerCase();
  if (type === "application/soap+xml") return "soap12";
  if (type === "text/xml") return "soap11";
  if (type.endsWith("xml")) return "pox";
  if (type.endsWith("json")) return "json";
  if (FORM.test(type)) return "form";
  return type.startsWith("text/") ? "text" : "binary";
}

/** By the content type and the root tag, without parsing. */
export function formatOf(x: Exchange): Format {
  return formatOfBody(x.body, contentTypeOf(x.headers));
}

export function formatOfBody(body: unknown, contentType: string | undefined): Format {
  if (body === null || body === undefined || body === "") return "none";
  // A `header` mediator often names this type ahead of the `messageType` that makes the form.
  const isLabel = MULTIPART_FORM.test(contentType ?? "") && typeof body === "string" && /^\s*[<{]/.test(body);
  const declared = contentType === undefined || isLabel ? undefined : formatOfType(contentType);
  if (declared === "json" || declared === "text" || declared === "binary") return declared;
  const head =
    typeof body === "string"
      ? body.slice(0, HEAD_LENGTH)
      : toBytes(body).toString("latin1", 0, HEAD_LENGTH).replaceAll("\0", "");
  // curl calls whatever it posts a form.
  if ((declared === undefined || declared === "form") && !/^\W{0,3}\s*</.test(head))
    return /^\s*[{[]/.test(head) ? "json" : (declared ?? "text");
  const [, root, attributes = ""] = ROOT_TAG.exec(head.replaceAll(/<!--[^]*?-->/g, "")) ?? [];
  if (root !== "Envelope") return "pox";
  const mentioned = (["soap11", "soap12"] as const).filter(
    (version) => attributes.includes(`${SOAP[version]}"`) || attributes.includes(`${SOAP[version]}'`),
  );
  return mentioned.find((version) => version === declared) ?? mentioned[0] ?? "pox";
}

/** A body or a query that cannot be read is the message's own fault. */
export function readingMessage<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    const place = isProblem(error) && error.at ? ` (line ${error.at.line}, column ${error.at.column})` : "";
    throw validationError(messageOf(error) + place);
  }
}

export function textOf(x: Exchange): string {
  if (typeof x.body === "string") return x.body;
  return readingMessage(() => bodyText(x, charsetOfBody(x.body) ?? charsetOf(contentTypeOf(x.headers))));
}

/** Its format is `binary`, since it is never text. One without a boundary is only labelled so. */
export function isMultipartForm(x: Exchange): boolean {
  const type = contentTypeOf(x.headers) ?? "";
  return MULTIPART_FORM.test(type) && parametersOf(type).has("boundary") && formatOf(x) === "binary";
}

/** The control `ContentType`, unless it would take a form's boundary away. */
export function writtenContentType(x: Exchange): string | undefined {
  const written = axis2.get(x, "ContentType") as string | undefined;
  return MULTIPART_FORM.test(written ?? "") && isMultipartForm(x) ? undefined : written;
}

function payloadOf(x: Exchange, format: Format): XmlNode[] {
  if (format === "none") return [];
  if (isMultipartForm(x)) return [readingMessage(() => multipartToXml(x.bytes(), contentTypeOf(x.headers)!))];
  if (format === "binary") return [XmlNode.element("binary", PAYLOAD_NAMESPACE, x.bytes().toString("base64"))];
  if (format === "form") return [formToXml(readingMessage(() => readForm(x.bytes(), contentTypeOf(x.headers)!)))];
  const text = textOf(x);
  if (format === "text") return [XmlNode.element("text", PAYLOAD_NAMESPACE, text)];
  return parseWithinBudget(x, { subject: "The body", bytes: text.length, weight: XML_WEIGHT }, () =>
    format === "json"
      ? [jsonToXml(readingMessage(() => readJson(text)))]
      : readingMessage(() => parseDocument(text)).elements,
  );
}

/** An envelope of the caller's own, to change or take apart. */
export function parseEnvelope(x: Exchange): XmlNode {
  const format = formatOf(x);
  const payload = payloadOf(x, format);
  return isSoap(format) ? payload[0]! : newEnvelope("soap11", payload);
}

/** For reading only: it is parsed once. */
export function envelopeOf(x: Exchange): XmlNode {
  return x.parsed("synapse envelope", parseEnvelope);
}

export function jsonOf(x: Exchange): unknown {
  return x.parsed("synapse json", () => {
    if (formatOf(x) === "json") {
      const text = textOf(x);
      return parseWithinBudget(x, sizeOfJson(text), () => readingMessage(() => readJson(text)));
    }
    const [payload] = bodyOf(envelopeOf(x)).elements;
    return payload ? xmlToJson(payload) : {};
  });
}

export function actionOf(x: Exchange): string | undefined {
  return ACTION.get(x) ?? soapActionOf(contentTypeOf(x.headers), x.headers.get("SOAPAction") as string | undefined);
}

/** Writes the type of a body that has just been made, and the action in the place that this form has for it. */
export function declareFormat(x: Exchange, format: Exclude<Format, "none">): void {
  const action = actionOf(x);
  ACTION.set(x, action);
  x.headers.set("Content-Type", isSoap(format) ? soapContentType(format, action) : CONTENT_TYPES[format]);
  if (format === "soap11") x.headers.set("SOAPAction", `"${action ?? ""}"`);
  else x.headers.delete("SOAPAction");
}

export function setBody(x: Exchange, body: string | Buffer | null, format: Format): void {
  x.body = body;
  REWRITTEN.set(x, true);
  if (format !== "none") declareFormat(x, format);
}

/** The form that a lone payload has outside an envelope. */
function bareFormat(payload: XmlNode | undefined): Format {
  if (!payload) return "none";
  if (payload.namespace === PAYLOAD_NAMESPACE) return payload.name === "binary" ? "binary" : "text";
  if (/^json(Object|Array|Value)$/.test(payload.name)) return "json";
  return payload.name === "xformValues" ? "form" : "pox";
}

export function setMultipartForm(x: Exchange, payload: XmlNode): void {
  const { body, contentType } = xmlToMultipart(payload, isSet(axis2.get(x, "DECODE_MULTIPART_DATA")));
  setBody(x, body, "binary");
  x.headers.set("Content-Type", contentType);
}

/** Makes a payload the body, outside any envelope. */
export function setPayload(x: Exchange, payload: XmlNode | undefined, wanted?: Format): void {
  const format = wanted ?? bareFormat(payload);
  if (!payload) setBody(x, null, "none");
  else if (wanted === undefined && isReadForm(payload)) setMultipartForm(x, payload);
  else if (format === "json") setBody(x, stringifyJson(xmlToJson(payload)), format);
  else if (format === "form") setBody(x, xmlToForm(payload), format);
  else if (format === "binary") setBody(x, Buffer.from(payload.text, "base64"), format);
  else
    setBody(
      x,
      format === "text" && payload.namespace === PAYLOAD_NAMESPACE ? payload.text : detached(payload).toString(),
      format,
    );
}

/** Makes a changed envelope the body. A message that came without one keeps it only while it holds more than one payload. */
export function setEnvelope(x: Exchange, envelope: XmlNode, wasSoap = isSoap(formatOf(x))): void {
  const payloads = bodyOf(envelope).elements;
  if (!wasSoap && payloads.length <= 1 && !headerOf(envelope)?.elements.length) return setPayload(x, payloads[0]);
  if (!wasSoap && axis2.get(x, "messageType") === undefined) axis2.set(x, "messageType", "application/xml");
  setBody(x, envelope.toString(), versionOf(envelope));
}

export function changeEnvelope(x: Exchange, change: (envelope: XmlNode) => void): void {
  const envelope = parseEnvelope(x);
  change(envelope);
  setEnvelope(x, envelope);
}
