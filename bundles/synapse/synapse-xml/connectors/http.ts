// WSO2's HTTP connector. An operation is a `call` that makes its own request, and may keep the reply in a variable.
import { choice } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Exchange, Step } from "caravanserai/routes";
import { connectionStep } from "../endpoints/address.ts";
import { attempt } from "../flow/flow.ts";
import { block, compile, step } from "../flow/steps.ts";
import { inlinePayload } from "../mediators/payload-factory.ts";
import { write } from "../mediators/properties.ts";
import { callStep, isOneWay } from "../mediators/sending.ts";
import { InternalProperty } from "../message/state.ts";
import { attributesOf, settingsOf, single, unsupported } from "../read/elements.ts";
import type { MediatorReader, Reading } from "../read/reading.ts";
import { optionalFlag, optionalText, requiredText } from "../read/values.ts";
import { readConnection } from "./connection.ts";
import { compileHeaders, compilePath, joined, splitAddress, templateIn } from "./request.ts";
import { keepReply, restoreMessage } from "./response.ts";

const METHODS = ["get", "post", "put", "patch", "delete", "head", "options"];
const BODIES = ["requestBodyJson", "requestBodyXml", "requestBodyText"] as const;
const REFUSED_FLAGS = ["forceScAccepted", "forceHttp10", "noKeepAlive", "forcePostPutNobody"] as const;

/** Worked out before the request's body takes the place of the message's. */
const PATH = new InternalProperty<string>("ConnectorPath");

const PARAMETERS = {
  relativePath: optionalText,
  headers: optionalText,
  requestBodyType: choice(["json", "xml", "text"], { doc: "" }),
  requestBodyJson: optionalText,
  requestBodyXml: optionalText,
  requestBodyText: optionalText,
  responseVariable: optionalText,
  overwriteBody: optionalFlag,
  // A body is always sent with its length.
  disableChunking: optionalFlag,
  forceHttpContentLength: optionalFlag,
  forceScAccepted: optionalFlag,
  forceHttp10: optionalFlag,
  noKeepAlive: optionalFlag,
  forcePostPutNobody: optionalFlag,
};

function parameter(operation: XmlElement, name: string): XmlElement | undefined {
  return single(operation.children.filter((child) => child.name === name && child.text.trim() !== ""));
}

function readRequest(
  operation: XmlElement,
  type: "json" | "xml" | "text" | undefined,
  reading: Reading,
): (x: Exchange) => void {
  const headersOf = compileHeaders(parameter(operation, "headers"));
  // As in WSO2, the first that is given counts, whatever the type.
  const body = BODIES.map((name) => parameter(operation, name)).find((given) => given !== undefined);
  if (body && !type) reading.warn(body, `<${body.name}> has no effect without <requestBodyType>.`);
  const format = body && templateIn(body).replace(/^'([^]*)'$/, body.name === "requestBodyJson" ? "$1" : "$&");
  const setPayload = body && type && inlinePayload(format!, type, body, reading);
  return (x) => {
    for (const [name, value] of headersOf(x)) write(x, "transport", name, value);
    setPayload?.(x);
  };
}

function readOperation(element: XmlElement, reading: Reading): Step {
  const { configKey } = attributesOf(element, { configKey: requiredText("The local entry with <http.init>.") });
  const settings = settingsOf(element, PARAMETERS);
  const refused = REFUSED_FLAGS.find((name) => settings[name]);
  if (refused) throw unsupported(parameter(element, refused)!, "Set it to false.", `<${refused}>`);
  const { responseVariable, overwriteBody } = settings;
  const fillRequest = readRequest(element, settings.requestBodyType, reading);
  const written = parameter(element, "relativePath");
  const entry = reading.lookUp("localEntry", configKey, element);
  if (!entry) {
    // Its mistakes are reported while the connection is still missing.
    compilePath(written);
    return block(element, []);
  }
  const { baseUrl: given, manner } = readConnection(entry.element, element);
  const [baseUrl, path] = given === undefined ? splitAddress(written, element) : [given, written];
  const pathOf = compilePath(path);
  const makeRequest = (x: Exchange): void => {
    PATH.set(x, pathOf(x));
    fillRequest(x);
  };
  const method = element.name.slice("http.".length).toUpperCase();
  const endpoint = connectionStep(element, baseUrl, (x) => joined(baseUrl, PATH.get(x)!), method, manner);
  const call = callStep(element, endpoint);
  return step(element, configKey, {
    steps: [call],
    async create(site) {
      const converse = await compile(site, call);
      return async (x) => {
        const before = x.copy();
        await attempt(makeRequest, x);
        if (x.exception === undefined) await attempt(converse, x);
        // A fault sequence gets the message as it was, without this request's body and credentials.
        if (x.exception !== undefined || isOneWay(x)) return restoreMessage(x, before);
        if (responseVariable !== undefined) keepReply(x, before, responseVariable, overwriteBody);
      };
    },
  });
}

export const httpConnector: Record<string, MediatorReader> = Object.fromEntries(
  METHODS.map((method) => [`http.${method}`, readOperation]),
);
