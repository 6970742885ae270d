// A server's reading of a request: its version, its headers, its operation and its body.
import { andThen } from "caravanserai/camel-core";
import { Source } from "caravanserai/camel-http";
import type { HttpCall } from "caravanserai/http-server";
import type { Exchange } from "caravanserai/routes";
import { SOAP, soapActionOf, SoapFault, type SoapVersion } from "caravanserai/soap";
import type { XmlNode } from "caravanserai/xml";
import { expandedName, sameName } from "caravanserai/xml-binding";
import { nameOperation } from "../calls.ts";
import { callerOf } from "../listeners.ts";
import { addressingOf, isAddressing, type Addressing } from "./addressing.ts";
import { isMultipart } from "./attachments.ts";
import type { Operation } from "./contract.ts";
import { FROM_CALLER, HEADER_LIST, readEnvelope, readParameters, takeBlocks, type Envelope } from "./messages.ts";
import type { SoapSettings } from "./options.ts";
import { payloadOf } from "./payload.ts";
import { keyOfRequest, type Terms } from "./terms.ts";
import { isSecurity } from "./tokens.ts";

/** What Camel calls the one operation of an endpoint that has no contract. */
const ANY_OPERATION = { name: "invoke", namespace: "http://jaxws.cxf.component.camel.apache.org/" };
const OUR_ROLE = /\/(next|ultimateReceiver)$/;

/** What is known of a request so far. Its reply, or its fault, is written by this. */
export interface Request {
  version: SoapVersion;
  terms?: Terms;
  operation?: Operation;
  addressing?: Addressing;
  /** The XML that the route was given as its body, which needs no check if it comes back. */
  payload?: string | null;
}

const clientFault = (reason: string): SoapFault => new SoapFault(reason, { faultCode: "Client" });

function operationOf(
  first: XmlNode | undefined,
  action: string | undefined,
  terms: Terms,
  settings: SoapSettings,
): Operation {
  const candidates = terms.operations.get(keyOfRequest(first));
  if (!candidates) {
    const subject = first ? `Message part ${expandedName(first).slice(0, 300)}` : "An empty body";
    throw clientFault(`${subject} was not recognized. (Does it exist in service WSDL?)`);
  }
  if (!action) return candidates[0]!;
  const takesAny = settings.values.allowNonMatchingToDefaultSoapAction;
  const chosen =
    candidates.find(
      ({ soapAction, input }) => action === soapAction || [action, `${action}Request`].includes(input.action),
    ) ?? candidates.find(({ soapAction }) => takesAny && soapAction === "");
  // A gateway in front may have admitted the request for its action, so the body must not be another operation's.
  if (!chosen) throw clientFault(`The given SOAPAction ${action.slice(0, 300)} does not match an operation.`);
  return chosen;
}

function checkUnderstood({ blocks, version }: Envelope, operation: Operation | undefined, terms: Terms): void {
  const strange = blocks.filter((block) => {
    const role = block.attribute(version === "soap11" ? "actor" : "role", SOAP[version]);
    const isBinding = /^\s*(1|true)\s*$/.test(block.attribute("mustUnderstand", SOAP[version]) ?? "");
    if (!isBinding || (role && !OUR_ROLE.test(role)) || isAddressing(block)) return false;
    if (isSecurity(block) && terms.security.check) return false;
    return !operation?.input.headers.some((header) => sameName(header, block));
  });
  if (strange.length === 0) return;
  const names = strange.slice(0, 5).map(expandedName).join(", ").slice(0, 500);
  throw new SoapFault(`MustUnderstand headers: [${names}] are not understood.`, { faultCode: "MustUnderstand" });
}

function bind(
  x: Exchange,
  { request: { headers } }: HttpCall,
  envelope: Envelope,
  request: Request,
  settings: SoapSettings,
): void {
  const terms = request.terms!;
  const { format, contract } = terms;
  const { content, blocks } = envelope;
  request.addressing =
    blocks.length > 0 || terms.addressing
      ? addressingOf(blocks, settings.abilities.requiresAddressing === true)
      : undefined;
  const action =
    soapActionOf(headers["content-type"], headers.soapaction as string | undefined)?.replace(/\\$/, "") ||
    request.addressing?.action;
  const operation = contract && operationOf(content[0], action, terms, settings);
  request.operation = operation;
  if (blocks.length > 0) checkUnderstood(envelope, operation, terms);
  terms.checkArriving?.(content, "The request");
  nameOperation(x, (operation ?? ANY_OPERATION).name, (operation ?? ANY_OPERATION).namespace);
  if (action && !x.headers.has("SOAPAction")) x.headers.setFrom(Source.caller, "SOAPAction", action);
  if (operation && !operation.output) x.pattern = "InOnly";
  if (format === "CXF_MESSAGE") {
    x.body = envelope.root.toString();
    return;
  }
  if (settings.values.relayHeaders) takeBlocks(x, blocks, FROM_CALLER);
  if (format === "POJO") x.body = readParameters(content, operation!.input, terms.unwraps, terms.reading);
  else {
    request.payload = payloadOf(operation?.isRpc ? content[0]!.elements : content, x.body);
    x.body = request.payload;
  }
}

/** Makes the request the exchange's message. It throws what the caller is to be told. */
export function takeRequest(
  x: Exchange,
  call: HttpCall,
  request: Request,
  settings: SoapSettings,
): void | Promise<void> {
  const { format, version, security, checkArriving } = request.terms!;
  x.headers.delete(HEADER_LIST);
  const isRaw = format === "RAW";
  if (isRaw && !security.check && !checkArriving) return undefined;
  const checked = isRaw && isMultipart(x) ? x.copy() : x;
  const envelope = readEnvelope(checked);
  if (envelope.version === "soap12" && version === "soap11")
    throw new SoapFault("A SOAP 1.2 message is not valid when sent to a SOAP 1.1 only endpoint.", {
      faultCode: "VersionMismatch",
    });
  request.version = envelope.version;
  return andThen(security.check?.(envelope.blocks, callerOf(call)), (user) => {
    if (user !== undefined) x.headers.set("CamelAuthentication", user);
    if (isRaw) checkArriving?.(envelope.content, "The request");
    else bind(x, call, envelope, request, settings);
  });
}
