// WS-Eventing of August 2004, with WSO2's topic header.
import { clock } from "caravanserai/internal";
import { bodyOf, faultElement, headerOf, makeHeader, newEnvelope, soapCode, type SoapVersion } from "caravanserai/soap";
import { XmlNode } from "caravanserai/xml";

export const EVENTING = "http://schemas.xmlsoap.org/ws/2004/08/eventing";
const ADDRESSING = "http://schemas.xmlsoap.org/ws/2004/08/addressing";
export const NOTIFY = "http://wso2.org/ns/2009/09/eventing/notify";
export const PUBLISH_ACTION = "http://ws.apache.org/ws/2007/05/eventing-extended/Publish";

const DURATION = /^P(?=.)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?$/;

export const wse = (name: string, ...content: (XmlNode | string)[]): XmlNode =>
  XmlNode.element(`wse:${name}`, EVENTING, ...content);
export const wsa = (name: string, ...content: (XmlNode | string)[]): XmlNode =>
  XmlNode.element(`wsa:${name}`, ADDRESSING, ...content);

export function find(parent: XmlNode | undefined, ...path: string[]): XmlNode | undefined {
  return path.reduce((node, name) => node?.elements.find((child) => child.name === name), parent);
}

/** The requester is at fault, and gets a SOAP fault with this subcode. */
export class EventingFault extends Error {
  readonly subcode: string;

  constructor(subcode: string, message: string) {
    super(message);
    this.subcode = subcode;
  }
}

export function envelopeText(version: SoapVersion, headers: readonly XmlNode[], content: readonly XmlNode[]): string {
  const envelope = newEnvelope(version, content);
  makeHeader(envelope).append(...headers);
  return envelope.toString();
}

export function replyText(
  version: SoapVersion,
  request: XmlNode | undefined,
  action: string,
  content: XmlNode,
): string {
  const id = find(request && headerOf(request), "MessageID")?.text;
  return envelopeText(version, [wsa("Action", action), ...(id ? [wsa("RelatesTo", id)] : [])], [content]);
}

export function faultText(
  version: SoapVersion,
  request: XmlNode | undefined,
  { subcode, message }: EventingFault,
): string {
  const fault = faultElement(version, {
    code: soapCode("Sender"),
    subcode: { name: subcode, namespace: EVENTING, prefix: "wse" },
    reason: message,
  });
  return replyText(version, request, `${ADDRESSING}/fault`, fault);
}

/** By its action, else by the element in its body. */
export function operationOf(envelope: XmlNode, httpAction: string | undefined): string | undefined {
  const action = find(headerOf(envelope), "Action")?.text.trim() ?? httpAction;
  const [payload] = bodyOf(envelope).elements;
  if (action?.startsWith(`${EVENTING}/`)) return action.slice(EVENTING.length + 1);
  return payload?.namespace === EVENTING ? payload.name : undefined;
}

/** Milliseconds since 1970 from a duration or a time; undefined for never. */
export function expiryOf(element: XmlNode | undefined): number | undefined {
  const written = element?.text.trim() ?? "*";
  if (written === "*" || written === "") return undefined;
  const duration = DURATION.exec(written)
    ?.slice(1)
    .map((part) => Number(part ?? 0));
  const expiry = duration ? new Date(clock.now()) : new Date(/^\d{4}-\d\d-\d\dT/.test(written) ? written : NaN);
  if (duration) {
    const [years, months, days, hours, minutes, seconds] = duration as [number, number, number, number, number, number];
    expiry.setUTCFullYear(expiry.getUTCFullYear() + years, expiry.getUTCMonth() + months, expiry.getUTCDate() + days);
    expiry.setTime(expiry.getTime() + ((hours * 60 + minutes) * 60 + seconds) * 1000);
  }
  if (expiry.getTime() > clock.now()) return expiry.getTime();
  throw new EventingFault("InvalidExpirationTime", "Expires must be a duration such as PT1H, or a time in the future.");
}

export function expiresElement(expiry: number | undefined): XmlNode {
  return wse("Expires", expiry === undefined ? "*" : new Date(expiry).toISOString());
}

/** Slashes separate a topic's levels here, and dots in the broker. */
export function topicName(written: string): string {
  return written
    .trim()
    .split("/")
    .filter(Boolean)
    .map((level) => (level === "#" ? ">" : level))
    .join(".");
}
