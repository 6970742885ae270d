import { validationError } from "caravanserai/values";
import { appendAll, parseDocument, XmlNode } from "caravanserai/xml";

export const SOAP = {
  soap11: "http://schemas.xmlsoap.org/soap/envelope/",
  soap12: "http://www.w3.org/2003/05/soap-envelope",
} as const;

export type SoapVersion = keyof typeof SOAP;

export function isSoap(format: string | undefined): format is SoapVersion {
  return format === "soap11" || format === "soap12";
}

export function versionOf(envelope: XmlNode): SoapVersion {
  return envelope.namespace === SOAP.soap12 ? "soap12" : "soap11";
}

export function isEnvelope({ name, namespace }: XmlNode): boolean {
  return name === "Envelope" && (namespace === SOAP.soap11 || namespace === SOAP.soap12);
}

export function newEnvelope(version: SoapVersion, content: readonly XmlNode[]): XmlNode {
  const envelope = XmlNode.element(
    "soapenv:Envelope",
    SOAP[version],
    appendAll(XmlNode.element("soapenv:Body", SOAP[version]), content),
  );
  XmlNode.document(envelope);
  return envelope;
}

export function bodyOf(envelope: XmlNode): XmlNode {
  const body = envelope.elements.find(({ name }) => name === "Body");
  if (!body) throw validationError("The SOAP envelope has no Body.");
  return body;
}

export function headerOf(envelope: XmlNode): XmlNode | undefined {
  return envelope.elements.find(({ name }) => name === "Header");
}

export function makeHeader(envelope: XmlNode): XmlNode {
  const header = headerOf(envelope) ?? new XmlNode("element", "Header", "", envelope.namespace, envelope.prefix);
  if (!header.parent) envelope.replaceChildren(header, ...envelope.children);
  return header;
}

/** A copy of a payload without the envelope's prefixes. Those that its names use are declared again when it is written. */
export function detached(payload: XmlNode): XmlNode {
  const copy = payload.clone();
  copy.declarations = Object.fromEntries(
    Object.entries(copy.declarations ?? {}).filter(([, uri]) => uri !== SOAP.soap11 && uri !== SOAP.soap12),
  );
  return copy;
}

/** An envelope around XML that is known to be well-formed, and to declare its own prefixes. */
export function envelopeAround(version: SoapVersion, headers: string, body: string): string {
  const header = headers === "" ? "" : `<soap:Header>${headers}</soap:Header>`;
  return `<soap:Envelope xmlns:soap="${SOAP[version]}">${header}<soap:Body>${body}</soap:Body></soap:Envelope>`;
}

/** The nodes of a text that may hold several elements, or none. */
export function parseFragment(text: string, name: string): readonly XmlNode[] {
  const content = text.replace(/^\s*<\?xml\s[^>]*\?>/, "");
  return parseDocument(`<fragment>${content}</fragment>`, name).children[0]!.children;
}
