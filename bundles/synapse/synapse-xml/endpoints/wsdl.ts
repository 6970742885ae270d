// An endpoint whose address and form are those of a port in a WSDL.
import { messageOf, Outage, parseXml, permanent, type XmlElement } from "caravanserai/internal";
import type { Processor, StepSite } from "caravanserai/camel-core";
import type { Step } from "caravanserai/routes";
import { fetchWsdl } from "../definitions/wsdl.ts";
import { attributesOf, significantChildren } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { filledIn } from "../read/settings.ts";
import { optionalText, requiredText } from "../read/values.ts";
import {
  addressStep,
  COMMON_ATTRIBUTES,
  httpWork,
  isHttpAddress,
  labelOf,
  readManner,
  suspendable,
  type Manner,
} from "./address.ts";
import { ErrorCode, withCode } from "./delivery.ts";
import { definitionsOf, portIn, type Port } from "./wsdl-port.ts";

/** Fetched for the first message, so that the bundle starts while the back end is down. */
function remoteSender(
  url: URL,
  findPort: (definitions: XmlElement) => Port,
  manner: Manner,
  site: StepSite,
): Processor {
  const label = labelOf(url.href);
  const open = async (): Promise<Processor> => {
    const text = await fetchWsdl(site.ctx, url);
    if (text === undefined)
      throw withCode(new Outage(`The WSDL at ${label}`, "it could not be fetched"), ErrorCode.cannotConnect);
    try {
      const { address, format } = findPort(parseXml(text, label));
      return await httpWork(address, { ...manner, format }, {}).create(site);
    } catch (error) {
      throw permanent(new Error(`The WSDL at ${label} cannot be used: ${messageOf(error)}`, { cause: error }));
    }
  };
  let opened: Promise<Processor> | undefined;
  return async (x) => {
    opened ??= open().catch((error: unknown) => {
      opened = undefined;
      throw error;
    });
    const send = await opened;
    return send(x);
  };
}

export function readWsdlEndpoint(element: XmlElement, reading: Reading): Step {
  const written = attributesOf(element, {
    uri: optionalText,
    service: requiredText("The name of the WSDL's service."),
    port: requiredText("The name of its port."),
    ...COMMON_ATTRIBUTES,
  });
  reading.ignore(element, "format", "the port says which it takes");
  const others = significantChildren(element).filter(({ name }) => name !== "definitions");
  const manner = readManner({ ...element, children: others }, written, reading);
  const findPort = (definitions: XmlElement): Port => portIn(definitions, written, element);
  const uri = written.uri === undefined ? undefined : filledIn(written.uri, element);
  const isInline = element.children.some(({ name }) => name === "definitions");
  if (!isInline && uri !== undefined && isHttpAddress(uri)) {
    const create = (site: StepSite): Processor => remoteSender(new URL(uri), findPort, manner, site);
    return suspendable(element, labelOf(uri), manner, { callsOut: true, create });
  }
  const { address, format } = findPort(definitionsOf(element, uri, reading));
  return addressStep(element, address, reading, { ...manner, format });
}
