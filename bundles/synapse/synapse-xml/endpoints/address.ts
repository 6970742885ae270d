// Endpoints with one address: `address`, `http` and `default`.
import { randomUUID } from "node:crypto";
import { choice, Problem } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Processor, StepSite } from "caravanserai/camel-core";
import { authorizationIn, basicAuthorization, targetOf, type Target } from "caravanserai/camel-http";
import type { Exchange, Step } from "caravanserai/routes";
import { isSoap, makeHeader } from "caravanserai/soap";
import { isOutage } from "caravanserai/values";
import { XmlNode } from "caravanserai/xml";
import { PENDING_FAILURE } from "../flow/flow.ts";
import { step, type Work } from "../flow/steps.ts";
import { jmsSender, queueSender, REPLY_TIMEOUT_MS } from "../jms/sender.ts";
import { applyMessageType, convert } from "../message/convert.ts";
import { actionOf, changeEnvelope, declareFormat, formatOf, textOf } from "../message/envelope.ts";
import { ADDRESSING, protocolOf } from "../message/properties.ts";
import { ACTION, axis2, CALL, TO } from "../message/state.ts";
import {
  attributesOf,
  childrenOf,
  invalid,
  required,
  significantChildren,
  single,
  textIn,
  unsupported,
} from "../read/elements.ts";
import { transportHint } from "../read/left-out.ts";
import type { Reading } from "../read/reading.ts";
import { filledIn } from "../read/settings.ts";
import { optionalText, requiredText } from "../read/values.ts";
import { mqttSender, rabbitTarget } from "../transports/brokers.ts";
import { mailSender } from "../transports/mail.ts";
import { vfsSender } from "../transports/vfs.ts";
import { DELIVERY, ErrorCode, withCode } from "./delivery.ts";
import { HEALTH_ELEMENTS, httpTimeoutOf, readHealthRules, withSuspension, type HealthRules } from "./health.ts";
import { httpSender, type HttpEndpoint } from "./http.ts";
import { localSender } from "./local.ts";
import { compileUriTemplate } from "./uri-template.ts";

const OLD_ADDRESSING = "http://schemas.xmlsoap.org/ws/2004/08/addressing";
const FIXED_HOST = /^[^{]*\/\/[^/{]*([/?]|\{\?|$)/;
export const COMMON_ATTRIBUTES = {
  format: choice(["soap11", "soap12", "pox", "get", "rest"], { doc: "" }),
  encoding: optionalText,
};

export interface Manner {
  readonly format?: "soap11" | "soap12" | "pox" | "get" | "rest";
  /** The namespace of WS-Addressing, if its headers are to be added. */
  readonly addressing?: string;
  readonly authorization?: string;
  readonly rules: HealthRules;
}

function addAddressing(x: Exchange, namespace: string, to: string): void {
  const blocks = { To: to, MessageID: `urn:uuid:${randomUUID()}`, Action: actionOf(x) ?? "" };
  changeEnvelope(x, (envelope) => {
    const header = makeHeader(envelope);
    for (const old of header.elements) if (old.namespace.endsWith("/addressing")) old.remove();
    header.append(...Object.entries(blocks).map(([name, value]) => XmlNode.element(`wsa:${name}`, namespace, value)));
  });
}

function shaperOf({ format, addressing }: Manner, addressOf: (x: Exchange) => string): HttpEndpoint["shape"] {
  return (original) => {
    if (
      !format &&
      !addressing &&
      axis2.get(original, "messageType") === undefined &&
      ACTION.get(original) === undefined
    )
      return original;
    const x = original.copy();
    if (isSoap(format) || format === "pox") convert(x, format);
    else if (!applyMessageType(x) && format === "rest" && isSoap(formatOf(x))) convert(x, "pox");
    const present = formatOf(x);
    if (!isSoap(present)) return x;
    x.body = textOf(x);
    declareFormat(x, present);
    if (addressing) addAddressing(x, addressing, addressOf(x));
    return x;
  };
}

export function isHttpAddress(address: string): boolean {
  return /^https?:\/\//i.test(address) && URL.canParse(address);
}

function parseTarget(address: string): Target {
  if (!isHttpAddress(address)) throw new Error(`"${address.split("?")[0]}" is not an HTTP address.`);
  return targetOf(new URL(address));
}

export function labelOf(address: string): string {
  return address.split("?")[0]!.replace(/\/\/[^/]*@/, "//");
}

export function httpWork(
  address: string | ((x: Exchange) => string),
  manner: Manner,
  settings: Partial<HttpEndpoint>,
): Work {
  const fixed = typeof address === "string" && isHttpAddress(address) ? new URL(address) : undefined;
  const fixedTarget = fixed && targetOf(fixed);
  const addressOf = typeof address === "string" ? (): string => address : address;
  const endpoint: HttpEndpoint = {
    target: (x) => fixedTarget ?? parseTarget(addressOf(x)),
    computed: false,
    method: manner.format === "pox" ? "POST" : undefined,
    appendsPostfix: true,
    asQuery: manner.format === "get",
    timeout: httpTimeoutOf(manner.rules),
    computedTimeout: manner.rules.computedTimeout,
    authorization: (fixed && authorizationIn(fixed)) ?? manner.authorization,
    shape: shaperOf(manner, addressOf),
    ...settings,
  };
  return { callsOut: true, create: (site) => httpSender(endpoint, site) };
}

export function suspendable(element: XmlElement, label: string, { rules }: Manner, work: Work): Step {
  const create = async (site: StepSite): Promise<Processor> =>
    withSuspension(await work.create(site), rules, label, site.log);
  return step(element, label, { ...work, create });
}

export function readAuthorization(element: XmlElement | undefined): string | undefined {
  if (!element || significantChildren(element).length === 0) return undefined;
  const login = required(element, "basicAuth", childrenOf(element, "basicAuth").basicAuth);
  const children = childrenOf(login, "username", "password");
  const [username, password] = (["username", "password"] as const).map((name) => {
    const child = required(login, name, children[name]);
    if (/^\s*\{(?!wso2:vault-lookup\().*\}\s*$/s.test(child.text))
      throw unsupported(
        child,
        "Write the text itself, or $SYSTEM:NAME for an environment variable.",
        `An expression in <${name}>`,
      );
    return filledIn(textIn(child), child);
  });
  return basicAuthorization(username!, password!);
}

export function readManner(
  element: XmlElement,
  written: { format: Manner["format"]; encoding?: string },
  reading: Reading,
): Manner {
  const children = childrenOf(element, ...HEALTH_ELEMENTS, "enableAddressing", "authentication");
  if (written.encoding && !/^utf-?8$/i.test(written.encoding))
    reading.warn(element, `encoding="${written.encoding}" has no effect: changed messages go as UTF-8.`);
  const enabled = single(children.enableAddressing);
  const version = enabled && attributesOf(enabled, { version: choice(["final", "submission"], { doc: "" }) }).version;
  const addressing = enabled && (version === "submission" ? OLD_ADDRESSING : ADDRESSING);
  return {
    format: written.format,
    addressing,
    authorization: readAuthorization(single(children.authentication)),
    rules: readHealthRules(children),
  };
}

/** No reply comes from a file or a mail, so a flow that waits for one ends there. */
function withoutReply(work: Work, shape: HttpEndpoint["shape"]): Work {
  return {
    ...work,
    async create(site) {
      const send = await work.create(site);
      return async (x) => {
        try {
          await send(shape(x));
        } catch (error) {
          throw isOutage(error) ? withCode(error, ErrorCode.cannotConnect) : error;
        }
        if (DELIVERY.get(x)!.oneWay) return;
        PENDING_FAILURE.set(x, undefined);
        x.stop();
      };
    },
  };
}

function warnOfAddress(element: XmlElement, address: string, reading: Reading): void {
  reading.warn(
    element,
    `"${labelOf(address)}" is not an HTTP address, so every message to it will fail.`,
    "SYNAPSE_INVALID",
    "Write it as http://host:port/path.",
  );
}

export function addressStep(
  element: XmlElement,
  written: string,
  reading: Reading,
  manner: Manner = { rules: readHealthRules({}) },
): Step {
  const uri = filledIn(written, element);
  const scheme = /^([a-z][\w+.-]*):/i.exec(uri)?.[1]?.toLowerCase();
  if (scheme === "jms" && manner.authorization) reading.warn(element, "<authentication> has no effect on a queue.");
  if (scheme === "jms")
    return suspendable(
      element,
      labelOf(uri),
      manner,
      jmsSender(
        uri,
        manner.rules,
        shaperOf(manner, () => uri),
        element,
        reading,
      ),
    );
  if (scheme === "rabbitmq") {
    const target = rabbitTarget(uri, manner.rules.timeout ?? REPLY_TIMEOUT_MS, element, reading);
    const shape = shaperOf(manner, () => uri);
    return suspendable(element, labelOf(uri), manner, queueSender(target, manner.rules, shape));
  }
  if (scheme === "vfs" || scheme === "mailto" || scheme === "mqtt") {
    const work = { vfs: vfsSender, mailto: mailSender, mqtt: mqttSender }[scheme](uri, element, reading);
    return suspendable(
      element,
      labelOf(uri),
      manner,
      withoutReply(
        work,
        shaperOf(manner, () => uri),
      ),
    );
  }
  if (scheme === "local") {
    if (manner.authorization || (manner.rules.timeout ?? manner.rules.computedTimeout) !== undefined)
      reading.warn(element, "<authentication> and <timeout> have no effect on a local: address.");
    const shape = shaperOf(manner, () => uri);
    return suspendable(element, labelOf(uri), manner, localSender(uri, shape, element, reading));
  }
  if (scheme !== undefined && scheme !== "http" && scheme !== "https") {
    throw new Problem("COMPONENT_UNKNOWN", {
      at: element.at,
      message: `There is no transport for ${scheme}: addresses.`,
      hint:
        transportHint(scheme) ?? "An address starts with http:, https:, jms:/, rabbitmq:/, mqtt:/, vfs: or mailto:.",
    });
  }
  if (!isHttpAddress(uri)) warnOfAddress(element, uri, reading);
  return suspendable(element, labelOf(uri), manner, httpWork(uri, manner, {}));
}

function addressInMessage(x: Exchange): string {
  const address = TO.get(x);
  if (address === undefined)
    throw new Error('There is no endpoint to send to. Give one, or set the address with <header name="To">.');
  return address;
}

/** Sends to the address that a `header` mediator has set. */
export function toAddressStep(element: XmlElement, manner: Manner = { rules: readHealthRules({}) }): Step {
  return step(
    element,
    "to the address in To",
    httpWork(addressInMessage, manner, { appendsPostfix: false, computed: true }),
  );
}

/** For a connector, whose addresses all start with `baseUrl`. */
export function connectionStep(
  element: XmlElement,
  baseUrl: string,
  address: (x: Exchange) => string,
  method: string,
  manner: Manner,
): Step {
  const authorization = authorizationIn(new URL(baseUrl)) ?? manner.authorization;
  const work = httpWork(address, manner, { method, authorization, appendsPostfix: false });
  return suspendable(element, labelOf(baseUrl), manner, work);
}

export function readAddress(element: XmlElement, reading: Reading): Step {
  const written = attributesOf(element, { uri: requiredText("The address."), ...COMMON_ATTRIBUTES });
  return addressStep(element, written.uri, reading, readManner(element, written, reading));
}

/** A server of a cluster, which gets the request at the path and over the protocol that the caller has used. */
export function readMember(element: XmlElement): Step {
  const { hostName, httpPort, httpsPort } = attributesOf(element, {
    hostName: requiredText("Its host."),
    httpPort: optionalText,
    httpsPort: optionalText,
  });
  const plain = httpPort && `http://${hostName}:${httpPort}`;
  const secure = httpsPort && `https://${hostName}:${httpsPort}`;
  if (!plain && !secure) throw invalid(element, '<member> needs "httpPort" or "httpsPort".');
  const [overHttp, overHttps] = [plain ?? secure, secure ?? plain].map((origin) =>
    compileUriTemplate(`${origin}{+REST_FULL_REQUEST_PATH}`, element),
  );
  const address = (x: Exchange): string => {
    const call = CALL.get(x);
    return (call && protocolOf(call.request) === "https" ? overHttps : overHttp)!(x);
  };
  const manner = { rules: readHealthRules({}) };
  return suspendable(element, hostName, manner, httpWork(address, manner, { appendsPostfix: false }));
}

export function readDefault(element: XmlElement, reading: Reading): Step {
  return toAddressStep(element, readManner(element, attributesOf(element, COMMON_ATTRIBUTES), reading));
}

export function readHttp(element: XmlElement, reading: Reading): Step {
  const written = attributesOf(element, {
    "uri-template": requiredText("The address, with {uri.var.NAME} for properties."),
    method: choice(["GET", "POST", "PUT", "DELETE", "HEAD", "PATCH", "OPTIONS"], { doc: "" }),
    ...COMMON_ATTRIBUTES,
  });
  const template = filledIn(written["uri-template"], element);
  const manner = readManner(element, written, reading);
  if (!/^(legacy-encoding:)?(https?:\/\/|\{)/i.test(template)) warnOfAddress(element, template, reading);
  const address = template.includes("{") ? compileUriTemplate(template, element) : template;
  return suspendable(
    element,
    labelOf(template),
    manner,
    httpWork(address, manner, { method: written.method, appendsPostfix: false, computed: !FIXED_HOST.test(template) }),
  );
}
