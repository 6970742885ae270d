import type { IncomingMessage } from "node:http";
import { clock } from "caravanserai/internal";
import { dateFormatter } from "caravanserai/camel-core";
import { contentTypeOf, kindOf, readQuery } from "caravanserai/camel-http";
import type { Exchange } from "caravanserai/routes";
import { bodyOf, headerOf, isSoap } from "caravanserai/soap";
import { directory } from "../directory.ts";
import { readDocument, registryFile } from "../read/documents.ts";
import { actionOf, envelopeOf, formatOf, isXml, readingMessage } from "./envelope.ts";
import { literalValue } from "./fragment.ts";
import { axis2, BACK_END_STATUS, CALL, FAULT, isResponse, TEMPLATE_ARGUMENTS, TO } from "./state.ts";

export const ADDRESSING = "http://www.w3.org/2005/08/addressing";

type Reader = (x: Exchange, name: string) => unknown;

function addressingHeader(x: Exchange, name: string): string | undefined {
  if (!isSoap(formatOf(x)) || !x.bytes().includes("/addressing")) return undefined;
  return headerOf(envelopeOf(x))
    ?.elements.find((block) => block.name === name && block.namespace.endsWith("/addressing"))
    ?.text.trim();
}

function requestTarget(x: Exchange): string | undefined {
  const call = CALL.get(x);
  return call && (call.query === "" ? call.path : `${call.path}?${call.query}`);
}

export function queryOf(x: Exchange): URLSearchParams {
  return new URLSearchParams(readingMessage(() => readQuery(CALL.get(x)?.query ?? "")) as [string, string][]);
}

/** As in Synapse, the name may be in another letter case. */
export function queryParameter(x: Exchange, name: string): string | undefined {
  const parameters = queryOf(x);
  return parameters.get(name) ?? [...parameters].find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
}

function callersOrigin(x: Exchange): string | undefined {
  const request = CALL.get(x)?.request;
  return request && `${protocolOf(request)}://${request.headers.host}`;
}

export function protocolOf({ socket }: IncomingMessage): "http" | "https" {
  return "encrypted" in socket ? "https" : "http";
}

function hasFault(x: Exchange): boolean {
  return FAULT.get(x) ?? (isSoap(formatOf(x)) && bodyOf(envelopeOf(x)).elements[0]?.name === "Fault");
}

export function formatDate(pattern = "M/d/yy h:mm a"): string {
  return dateFormatter(pattern)(new Date(clock.now()));
}

const SPECIAL = new Map<string, Reader>(
  Object.entries({
    To: (x) => TO.get(x) ?? addressingHeader(x, "To") ?? (isResponse(x) ? undefined : requestTarget(x)),
    From: addressingHeader,
    ReplyTo: addressingHeader,
    FaultTo: addressingHeader,
    Action: (x) => actionOf(x) || addressingHeader(x, "Action"),
    MessageID: (x) =>
      addressingHeader(x, "MessageID") ?? x.headers.get("JMSMessageID") ?? `urn:serai:${x.correlationId}`,
    FAULT: (x) => (hasFault(x) ? "TRUE" : undefined),
    MESSAGE_FORMAT: (x) => (isXml(formatOf(x)) ? formatOf(x) : "rest"),
    OperationName: (x) => (isXml(formatOf(x)) ? bodyOf(envelopeOf(x)).elements[0]?.name : undefined),
    OperationNamespace: (x) => (isXml(formatOf(x)) ? bodyOf(envelopeOf(x)).elements[0]?.namespace : undefined),
    SYSTEM_TIME: () => String(clock.now()),
    SYSTEM_DATE: () => formatDate(),
    SERVER_IP: (x) => CALL.get(x)?.request.socket.localAddress,
    REST_METHOD: (x) => CALL.get(x)?.request.method,
    REST_FULL_REQUEST_PATH: requestTarget,
    REST_URL_PREFIX: callersOrigin,
  } satisfies Record<string, Reader>),
);

const TRANSPORT_FACTS = new Map<string, Reader>(
  Object.entries({
    HTTP_SC: (x) => BACK_END_STATUS.get(x),
    ContentType: (x) => contentTypeOf(x.headers),
    messageType: (x) => contentTypeOf(x.headers)?.split(";")[0],
    REMOTE_ADDR: (x) => CALL.get(x)?.request.socket.remoteAddress,
    REMOTE_HOST: (x) => CALL.get(x)?.request.socket.remoteAddress,
    TransportInURL: requestTarget,
    SERVICE_PREFIX: (x) => callersOrigin(x)?.concat("/"),
  } satisfies Record<string, Reader>),
);

function readDefault(x: Exchange, name: string): unknown {
  if (name.startsWith("query.param."))
    return x.properties.get(name) ?? queryOf(x).get(name.slice("query.param.".length)) ?? undefined;
  return x.properties.get(name) ?? SPECIAL.get(name)?.(x, name) ?? directory.entry(name);
}

function readAxis2(x: Exchange, name: string): unknown {
  return axis2.get(x, name) ?? TRANSPORT_FACTS.get(name)?.(x, name);
}

/** As in Synapse, the lines of a file that is not XML are joined. */
function registryValue(key: string): unknown {
  const path = registryFile(key);
  const text = path && readDocument(path);
  return text === undefined || text.trimStart().startsWith("<") ? text : literalValue(text.replaceAll(/[\r\n]/g, ""));
}

/** The scopes that `get-property` reads. */
export const SCOPES = new Map<string, Reader>(
  Object.entries({
    default: readDefault,
    axis2: readAxis2,
    "axis2-client": readAxis2,
    transport: (x, name) =>
      x.headers.get(name) ??
      (kindOf(name) === "connection" ? CALL.get(x)?.request.headers[name.toLowerCase()] : undefined),
    operation: (x, name) => x.unit.resources.get(`synapse.operation.${name}`),
    variable: (x, name) => x.variables.get(name),
    func: (x, name) => TEMPLATE_ARGUMENTS.get(x)?.get(name)?.(x),
    registry: (_x, name) => directory.entry(name) ?? registryValue(name),
    system: (_x, name) => process.env[name],
    env: (_x, name) => process.env[name],
  } satisfies Record<string, Reader>),
);
