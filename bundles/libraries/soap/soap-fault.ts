// A fault as the failure of a message: one that a service has answered with, or one that a route wants to answer with.
import { isXmlNode, escapeText, type XmlNode } from "caravanserai/xml";
import { detached, parseFragment, SOAP } from "./envelope.ts";
import { readFault, type Fault, type FaultCode } from "./faults.ts";

export interface FaultDetails {
  /** `Client`, `Server` or `{namespace}name`. `Server` by default. */
  readonly faultCode?: string;
  readonly subCode?: string;
  readonly role?: string;
  /** XML. */
  readonly detail?: string;
}

function codeText({ name, namespace }: FaultCode): string {
  return namespace === "" ? name : `{${namespace}}${name}`;
}

function codeOf(text: string): FaultCode {
  const [, written, name = ""] = /^(?:\{([^}]*)\})?(.*)$/s.exec(text)!;
  const isStandard = /^(Client|Server|Sender|Receiver|MustUnderstand|VersionMismatch)(\.|$)/.test(name);
  return { name, namespace: written ?? (isStandard ? SOAP.soap11 : ""), prefix: "ns1" };
}

/** Its fields are plain text under CXF's names, so that Simple can read them and a copy loses nothing. */
export class SoapFault extends Error implements FaultDetails {
  override name = "SoapFault";
  readonly reason: string;
  readonly faultCode: string;
  readonly subCode: string | undefined;
  readonly role: string | undefined;
  readonly detail: string | undefined;

  constructor(reason: string, { faultCode = "Server", subCode, role, detail }: FaultDetails = {}) {
    super(reason);
    this.reason = reason;
    this.faultCode = faultCode;
    this.subCode = subCode;
    this.role = role;
    this.detail = detail;
  }
}

function xmlOf(item: XmlNode | string): string {
  if (isXmlNode(item) && item.kind === "element") return detached(item).toString();
  return isXmlNode(item) && item.kind !== "text" ? "" : escapeText(String(item));
}

/** The failure that a `Fault` element stands for. */
export function soapFaultFrom(element: XmlNode): SoapFault {
  const { code, subcode, reason, actor, detail } = readFault(element);
  const fault = new SoapFault(reason, {
    faultCode: codeText(code),
    subCode: subcode && codeText(subcode),
    role: actor,
    detail: detail?.map(xmlOf).join("").trim(),
  });
  // It arose at the other end, so our own frames say nothing about it.
  fault.stack = `SoapFault: ${reason}`;
  return fault;
}

export function faultOf(reason: string, { faultCode = "Server", subCode, role, detail }: FaultDetails): Fault {
  return {
    reason,
    code: codeOf(faultCode),
    subcode: subCode === undefined ? undefined : codeOf(subCode),
    actor: role,
    detail: detail === undefined ? undefined : parseFragment(detail, "the fault's detail"),
  };
}
