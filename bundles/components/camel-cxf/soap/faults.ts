// Between a route's failures and SOAP's faults.
import { messageOf } from "caravanserai/internal";
import { describeFailure } from "caravanserai/camel-jetty";
import type { Exchange } from "caravanserai/routes";
import { faultOf, readFault, soapFaultFrom, type Fault, type FaultDetails, type SoapFault } from "caravanserai/soap";
import { classesOf, isOutage } from "caravanserai/values";
import type { XmlNode } from "caravanserai/xml";
import { readElement, sameName, writeElement } from "caravanserai/xml-binding";
import type { Operation } from "./contract.ts";

/** A route that throws one of these means its text for the caller. */
const FAULT_CLASSES = ["SoapFault", "Fault", "SOAPFaultException"];

export interface FaultReply {
  readonly fault: Fault;
  readonly status: number;
  readonly headers?: Readonly<Record<string, number>>;
}

/** The fault for the exchange's failure. Only what the contract declares, or is a fault already, is told as it is. */
export function faultFor(
  x: Exchange,
  operation: Operation | undefined,
  bodyIsCallers: boolean,
  muted: boolean,
): FaultReply {
  const error = Object(x.exception) as FaultDetails & { faultInfo?: unknown };
  const classes = classesOf(error);
  const declared = operation?.faults.find(({ names }) => names.some((name) => classes.includes(name)));
  if (declared) {
    const { element } = declared;
    const { faultCode, subCode, role, faultInfo } = error;
    const detail =
      error.detail ?? writeElement(element, faultInfo ?? (element.type.kind === "complex" ? {} : messageOf(error)));
    return { status: 500, fault: faultOf(messageOf(error), { faultCode, subCode, role, detail }) };
  }
  if (!isOutage(error) && FAULT_CLASSES.some((name) => classes.includes(name)))
    return { status: 500, fault: faultOf(messageOf(error), error) };
  const { status, text, headers } = describeFailure(x, bodyIsCallers, muted);
  // SOAP's clients look for a fault only under 500. Those who are to come again later are told so.
  const isRequests = status === 400 || status === 413;
  return {
    status: status === 503 || status === 429 ? status : 500,
    headers,
    fault: faultOf(text, { faultCode: isRequests ? "Client" : "Server" }),
  };
}

/** The failure for a fault that a service has answered with. One that the contract declares has its name and `faultInfo`. */
export function failureFrom(element: XmlNode, operation: Operation | undefined, statusCode: unknown): SoapFault {
  const failure = Object.assign(soapFaultFrom(element), { statusCode });
  const details = (readFault(element).detail ?? []).filter(
    (node): node is XmlNode => typeof node !== "string" && node.kind === "element",
  );
  const declared = operation?.faults.find((fault) => details.some((node) => sameName(node, fault.element)));
  if (!declared) return failure;
  const node = details.find((candidate) => sameName(candidate, declared.element))!;
  return Object.assign(failure, {
    name: declared.names[0]!,
    faultInfo: readElement(node, declared.element, { strict: false }),
  });
}
