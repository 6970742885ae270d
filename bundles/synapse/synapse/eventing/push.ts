import { randomUUID } from "node:crypto";
import { isLoopback } from "caravanserai/internal";
import { bodyBytes, bodyText, isTextType, type Message } from "caravanserai/activemq-broker";
import { originOf, type HttpRequest } from "caravanserai/camel-http";
import { bodyOf, isEnvelope, soapRequestHeaders, type SoapVersion } from "caravanserai/soap";
import { PAYLOAD_NAMESPACE } from "caravanserai/synapse-xml";
import { charsetOfType, decodeText } from "caravanserai/values";
import { parseDocument, XmlNode } from "caravanserai/xml";
import { envelopeText, NOTIFY, PUBLISH_ACTION, wsa } from "./protocol.ts";

export interface Sink {
  readonly address: string;
  readonly soap: SoapVersion;
  /** The XML of the reference parameters that the subscriber wants back as headers. */
  readonly references: readonly string[];
}

export function isAllowedSink({ hostname, host }: URL, allowed: readonly string[]): boolean {
  if (isLoopback(hostname)) return true;
  const matches = (pattern: string, name: string): boolean =>
    pattern.startsWith("*.") ? name.endsWith(pattern.slice(1)) : name === pattern;
  return allowed.some((pattern) => matches(pattern.toLowerCase(), hostname) || matches(pattern.toLowerCase(), host));
}

/** Nothing for bytes that are not text in their charset. */
function textOf({ body, contentType }: Message): string | undefined {
  if (body.kind !== "bytes") return bodyText(body);
  const charset = charsetOfType(contentType);
  if (!isTextType(contentType?.split(";")[0])) return undefined;
  try {
    return decodeText(body.data, charset);
  } catch {
    return undefined;
  }
}

/** XML goes as it is. Whatever else another protocol has put on the topic goes in Synapse's wrappers. */
function payloadOf(message: Message): XmlNode[] {
  const text = textOf(message);
  if (text === undefined)
    return [XmlNode.element("binary", PAYLOAD_NAMESPACE, bodyBytes(message.body).toString("base64"))];
  try {
    const root = parseDocument(text).elements[0]!;
    return isEnvelope(root) ? bodyOf(root).elements : [root];
  } catch {
    return [XmlNode.element("text", PAYLOAD_NAMESPACE, text)];
  }
}

export function notificationOf(message: Message, { address, soap, references }: Sink): HttpRequest {
  const url = new URL(address);
  const blocks = [
    wsa("To", address),
    wsa("Action", PUBLISH_ACTION),
    wsa("MessageID", `urn:uuid:${randomUUID()}`),
    XmlNode.element("ns:topic", NOTIFY, message.destination.name.replaceAll(".", "/")),
    ...references.map((xml) => parseDocument(xml).elements[0]!),
  ];
  const body = envelopeText(soap, blocks, payloadOf(message));
  const described = soapRequestHeaders(soap, PUBLISH_ACTION);
  return {
    origin: originOf(url),
    method: "POST",
    path: url.pathname + url.search,
    headers: { ...described, "Content-Length": Buffer.byteLength(body) },
    body,
  };
}
