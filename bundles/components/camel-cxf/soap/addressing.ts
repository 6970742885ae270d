// WS-Addressing, with the reply on the request's own connection.
import { randomUUID } from "node:crypto";
import { SoapFault } from "caravanserai/soap";
import { escapeText, type XmlNode } from "caravanserai/xml";

const CURRENT = "http://www.w3.org/2005/08/addressing";
const SUBMITTED = "http://schemas.xmlsoap.org/ws/2004/08/addressing";

export interface Addressing {
  readonly namespace: string;
  readonly action: string | undefined;
  readonly messageId: string | undefined;
}

export function isAddressing({ namespace }: XmlNode): boolean {
  return namespace === CURRENT || namespace === SUBMITTED;
}

function block(namespace: string, name: string, text: string): string {
  return `<wsa:${name} xmlns:wsa="${namespace}">${escapeText(text)}</wsa:${name}>`;
}

/** What a request's headers say. A reply is never sent to an address that the caller names. */
export function addressingOf(blocks: readonly XmlNode[], isRequired: boolean): Addressing | undefined {
  const own = blocks.filter(isAddressing);
  const namespace = own[0]?.namespace ?? CURRENT;
  const refusal = (code: string, reason: string): SoapFault =>
    new SoapFault(reason, { faultCode: "Client", subCode: `{${namespace}}${code}` });
  if (own.length === 0 && isRequired)
    throw refusal("MessageAddressingHeaderRequired", "The headers of WS-Addressing are missing.");
  if (own.length === 0) return undefined;
  for (const target of own.filter(({ name }) => name === "ReplyTo" || name === "FaultTo")) {
    const address = target.elements.find(({ name }) => name === "Address")?.text.trim() ?? "";
    if (!address.startsWith(namespace))
      throw refusal("OnlyAnonymousAddressSupported", `${target.name} must be the anonymous address.`);
  }
  const textOf = (wanted: string): string | undefined => own.find(({ name }) => name === wanted)?.text.trim();
  return { namespace, action: textOf("Action"), messageId: textOf("MessageID") };
}

export function requestBlocks(action: string, to: string): string {
  const replyTo = `<wsa:ReplyTo xmlns:wsa="${CURRENT}"><wsa:Address>${CURRENT}/anonymous</wsa:Address></wsa:ReplyTo>`;
  return (
    block(CURRENT, "Action", action) +
    block(CURRENT, "MessageID", `urn:uuid:${randomUUID()}`) +
    block(CURRENT, "To", to) +
    replyTo
  );
}

/** With no action, the reply is a fault. */
export function replyBlocks({ namespace, messageId }: Addressing, action: string | undefined): string {
  const relation = messageId === undefined ? "" : block(namespace, "RelatesTo", messageId);
  return block(namespace, "Action", action ?? `${namespace}/${namespace === CURRENT ? "soap/" : ""}fault`) + relation;
}
