import { XmlNode } from "caravanserai/xml";
import { SOAP, type SoapVersion } from "./envelope.ts";

const XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace";
const SOAP11_CODES: Readonly<Record<string, string>> = { Sender: "Client", Receiver: "Server" };
const SOAP12_CODES: Readonly<Record<string, string>> = { Client: "Sender", Server: "Receiver" };

export interface FaultCode {
  readonly name: string;
  readonly namespace: string;
  readonly prefix: string;
}

export interface Fault {
  readonly code: FaultCode;
  readonly subcode?: FaultCode;
  readonly reason: string;
  /** SOAP 1.1 has only the actor. */
  readonly node?: string;
  readonly actor?: string;
  readonly detail?: readonly (XmlNode | string)[];
}

export function soapCode(name: "Sender" | "Receiver"): FaultCode {
  return { name, namespace: SOAP.soap12, prefix: "soapenv" };
}

/** Reads a qualified name such as `soap:Server`. */
export function faultCodeOf(written: string, namespaces: Readonly<Record<string, string>>): FaultCode {
  const [name = "", prefix = ""] = written.trim().split(":").reverse();
  return { name, prefix, namespace: Object.hasOwn(namespaces, prefix) ? namespaces[prefix]! : "" };
}

function isStandard({ namespace }: FaultCode): boolean {
  return namespace === SOAP.soap11 || namespace === SOAP.soap12;
}

function withCode(element: XmlNode, code: FaultCode, version: SoapVersion): XmlNode {
  if (isStandard(code))
    return element.append(`soapenv:${(version === "soap11" ? SOAP11_CODES : SOAP12_CODES)[code.name] ?? code.name}`);
  if (code.namespace === "") return element.append(code.name);
  const prefix = code.prefix === "soapenv" || code.prefix === "" ? "code" : code.prefix;
  element.declarations = { [prefix]: code.namespace };
  return element.append(`${prefix}:${code.name}`);
}

/** The `Fault` element, with its code in this version's words. */
export function faultElement(version: SoapVersion, { code, subcode, reason, node, actor, detail }: Fault): XmlNode {
  const soap = (name: string, ...content: (XmlNode | string)[]): XmlNode =>
    XmlNode.element(`soapenv:${name}`, SOAP[version], ...content);
  const plain = (name: string, ...content: (XmlNode | string)[]): XmlNode => XmlNode.element(name, "", ...content);
  if (version === "soap11") {
    const origin = actor ?? node;
    const optional = [origin ? plain("faultactor", origin) : "", detail ? plain("detail", ...detail) : ""];
    return soap(
      "Fault",
      withCode(plain("faultcode"), subcode ?? code, version),
      plain("faultstring", reason),
      ...optional,
    );
  }
  // SOAP 1.2 allows only its own codes at the top.
  const [main, sub] = isStandard(code) ? [code, subcode] : [soapCode("Receiver"), code];
  const codes = soap(
    "Code",
    withCode(soap("Value"), main, version),
    sub ? soap("Subcode", withCode(soap("Value"), sub, version)) : "",
  );
  const text = soap("Text", reason).setAttribute("xml:lang", "en", XML_NAMESPACE);
  return soap(
    "Fault",
    codes,
    soap("Reason", text),
    node ? soap("Node", node) : "",
    actor ? soap("Role", actor) : "",
    detail ? soap("Detail", ...detail) : "",
  );
}

/** Reads a `Fault` element of either version. */
export function readFault(element: XmlNode): Fault {
  const child = (parent: XmlNode | undefined, ...names: string[]): XmlNode | undefined =>
    parent?.elements.find(({ name }) => names.includes(name));
  const codeIn = (holder: XmlNode | undefined): FaultCode | undefined =>
    holder && faultCodeOf(holder.text, holder.namespaces);
  const codes = child(element, "Code");
  return {
    code: codeIn(child(element, "faultcode") ?? child(codes, "Value")) ?? soapCode("Receiver"),
    subcode: codeIn(child(child(codes, "Subcode"), "Value")),
    reason: (child(element, "faultstring") ?? child(child(element, "Reason"), "Text"))?.text ?? "",
    node: child(element, "Node")?.text,
    actor: child(element, "faultactor", "Role")?.text,
    detail: child(element, "detail", "Detail")?.children,
  };
}

export function isFault({ name, namespace }: XmlNode): boolean {
  return name === "Fault" && (namespace === SOAP.soap11 || namespace === SOAP.soap12);
}
