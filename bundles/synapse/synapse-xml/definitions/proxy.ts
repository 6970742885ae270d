import { flag, Problem } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { FromDefinition, RouteDefinition, Step } from "caravanserai/routes";
import { uriOf } from "../directory.ts";
import { readEndpoint } from "../endpoints/endpoint.ts";
import { reference } from "../flow/calls.ts";
import { flowStep, type FlowSteps } from "../flow/entry.ts";
import type { HttpSource } from "../flow/http-source.ts";
import { step } from "../flow/steps.ts";
import { consumerUri, resolveAddress } from "../jms/uris.ts";
import { sendStep } from "../mediators/sending.ts";
import { namedOrInline } from "../mediators/sequences.ts";
import { CALL } from "../message/state.ts";
import { attribute, attributesOf, childrenOf, invalid, required, single, takeWhole, textIn } from "../read/elements.ts";
import { transportHint } from "../read/left-out.ts";
import type { Reading } from "../read/reading.ts";
import { filledIn } from "../read/settings.ts";
import { optionalText, requiredText } from "../read/values.ts";
import { BROKER_SOURCES } from "../transports/brokers.ts";
import { mailSource } from "../transports/mail-listener.ts";
import { Parameters } from "../transports/uris.ts";
import { vfsSource } from "../transports/vfs.ts";
import { readWsdl } from "./wsdl.ts";

const TRANSPORTS = new Set(["http", "https", "jms", "vfs", "mailto", "rabbitmq", "mqtt", "local"]);

export const sequenceAttributes = { inSequence: optionalText, outSequence: optionalText, faultSequence: optionalText };
export const SEQUENCE_ELEMENTS = ["inSequence", "outSequence", "faultSequence"] as const;
type SequenceName = (typeof SEQUENCE_ELEMENTS)[number];

/** The three sequences of a proxy's target or an API's resource. */
export function readSequences(
  parent: XmlElement,
  named: Record<SequenceName, string | undefined>,
  inline: Record<SequenceName, XmlElement[]>,
  reading: Reading,
): FlowSteps {
  // Editors leave an empty element for each sequence that is not used.
  const isEmpty = (sequence: XmlElement): boolean => sequence.children.length === 0 && !attribute(sequence, "key");
  // An out-sequence that only returns the reply is the same as none.
  const onlyReturns = ({ name, attributes, children: [only, second] }: XmlElement): boolean =>
    name === "outSequence" &&
    attributes.size === 0 &&
    !second &&
    only?.name === "send" &&
    only.children.length + only.attributes.size === 0;
  const [request, out, fault] = SEQUENCE_ELEMENTS.map((name) => {
    const idle = inline[name].filter((each) => isEmpty(each) || onlyReturns(each)).map(takeWhole);
    return namedOrInline(
      parent,
      named[name],
      inline[name].filter((each) => !idle.includes(each)),
      reading,
    );
  });
  return { request: request ? [request] : [], out, fault };
}

function readTarget(element: XmlElement, reading: Reading): FlowSteps {
  const named = attributesOf(element, { ...sequenceAttributes, endpoint: optionalText });
  const children = childrenOf(element, ...SEQUENCE_ELEMENTS, "endpoint");
  const inline = single(children.endpoint);
  const sequences = readSequences(element, named, children, reading);
  if (!inline && named.endpoint === undefined) {
    if (sequences.request.length + children.inSequence.length === 0)
      throw invalid(element, "<target> needs an inSequence or an endpoint.");
    return sequences;
  }
  const endpoint =
    named.endpoint === undefined
      ? readEndpoint(inline!, reading)
      : reference("endpoint", named.endpoint, element, reading);
  return { ...sequences, request: [...sequences.request, sendStep(element, endpoint, undefined, true)] };
}

export function parametersOf(elements: readonly XmlElement[]): Record<string, string> {
  return Object.fromEntries(
    elements.map((element) => {
      const name = attribute(element, "name");
      if (!name) throw invalid(element, '<parameter> needs "name".');
      return [name, filledIn(attribute(element, "value") ?? textIn(element), element)];
    }),
  );
}

/**
 * Gives a queue's message its content type: by the parameter's text or `rules`, else by the message, else by the kind
 * of its body.
 */
export function contentTypeStep(proxy: XmlElement, parameter: XmlElement | undefined): Step {
  const rules = parameter?.children[0] ? takeWhole(parameter.children[0]).children : [];
  const fixed = rules.length === 0 ? parameter?.text.trim() : undefined;
  return step(parameter ?? proxy, "content type", (x) => {
    if (CALL.get(x) || !x.headers.has("JMSMessageID")) return;
    const kind = typeof x.body === "string" ? "textMessage" : "bytesMessage";
    const ruled = rules.map(({ name, text }) => {
      if (name === "jmsProperty") return x.headers.get(text.trim());
      return name === kind || name === "default" ? text.trim() : undefined;
    });
    const fallback = kind === "textMessage" ? "text/plain" : "application/octet-stream";
    x.headers.set(
      "Content-Type",
      fixed || (ruled.find((type) => type !== undefined) ?? x.headers.get("Content-Type") ?? fallback),
    );
  });
}

function sendsTo(element: XmlElement, queue: string): boolean {
  return (
    element.attributes.get("uri")?.value.split("?")[0] === `jms:/${queue}` ||
    element.children.some((child) => sendsTo(child, queue))
  );
}

/** A proxy that lists no transports is on JMS once anything is set up for that, unless it would feed itself. */
function consumesUnasked(
  proxy: XmlElement,
  name: string,
  parameters: Record<string, string>,
  { naming }: Reading,
): boolean {
  if (Object.keys(parameters).some((key) => key.startsWith("transport.jms."))) return true;
  return !sendsTo(proxy, name) && (naming.factories.has("default") || naming.hasDestination(name));
}

/** A bare number is seconds. */
function pollDelay(parameters: Parameters): string {
  return (parameters.get("transport.PollInterval") ?? "300").replace(/\d$/, "$&s");
}

export function readProxy(element: XmlElement, reading: Reading): RouteDefinition {
  const written = attributesOf(element, {
    name: requiredText("The proxy's name."),
    transports: optionalText,
    startOnLoad: flag({ doc: "", default: true }),
  });
  const { name } = written;
  const { at } = element;
  const children = childrenOf(element, "target", "publishWSDL", "parameter");
  const listed = written.transports
    ?.toLowerCase()
    .split(/[\s,]+/)
    .filter((transport) => transport !== "" && transport !== "all");
  const transports = listed?.length ? listed : undefined;
  for (const unknown of transports?.filter((transport) => !TRANSPORTS.has(transport)) ?? []) {
    reading.ctx.report(
      new Problem("COMPONENT_UNKNOWN", {
        at,
        message: `There is no transport "${unknown}".`,
        hint: transportHint(unknown) ?? "A proxy is served over http, https, jms, vfs, mailto, rabbitmq and mqtt.",
      }),
    );
  }
  const all = new Parameters(parametersOf(children.parameter));
  const readsFiles = transports?.includes("vfs") ?? all.get("transport.vfs.FileURI") !== undefined;
  const files = readsFiles ? reading.guard(element, () => vfsSource(element, all, pollDelay(all), reading)) : undefined;
  const readsMail = transports?.includes("mailto") ?? all.get("transport.mail.Address") !== undefined;
  const mail = readsMail ? reading.guard(element, () => mailSource(element, all, pollDelay(all), reading)) : undefined;
  const brokers = [...BROKER_SOURCES]
    .filter(
      ([transport]) =>
        transports?.includes(transport) ?? Object.keys(all.rest).some((key) => key.startsWith(`${transport}.`)),
    )
    .map(([, read]) => reading.guard(element, () => read(element, name, all)));
  const parameters = brokers.includes(undefined) || (readsFiles && !files) || (readsMail && !mail) ? {} : all.rest;
  const polled = [...brokers, files, mail].filter((source) => source !== undefined);
  const from: FromDefinition[] = polled.map((source) => source.from);
  const steps: Step[] = polled.map((source) => source.before);
  if (transports?.some((transport) => transport.startsWith("http")) ?? true) {
    const publication = single(children.publishWSDL);
    const data: HttpSource = {
      paths: [`/services/${name}`, `/soap/${name}`],
      transports,
      wsdl: publication && readWsdl(publication, reading),
    };
    from.push({ uri: `synapse:/services/${encodeURIComponent(name)}`, at, data });
  }
  if (transports?.includes("jms") ?? consumesUnasked(element, name, parameters, reading)) {
    const address = reading.guard(element, () => resolveAddress(name, parameters, element, reading));
    if (address) from.push({ uri: consumerUri(address, name), at });
    steps.push(
      contentTypeStep(
        element,
        children.parameter.find((child) => attribute(child, "name") === "transport.jms.ContentType"),
      ),
    );
  } else reading.unusedParameters(element, Object.keys(parameters));
  from.push({ uri: uriOf("proxy", name), at });
  steps.push(flowStep(element, name, readTarget(required(element, "target", children.target), reading)));
  steps.push(...polled.flatMap((source) => source.after));
  return { id: name, at, options: written.startOnLoad ? undefined : { autoStartup: "false" }, from, steps };
}
