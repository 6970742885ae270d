import { Command, command, isProblem, type BundleContext } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { Identity } from "caravanserai/accounts";
import { createMessage, topic, type Broker } from "caravanserai/activemq-broker";
import type { SignIn } from "caravanserai/broker-connectors";
import { charsetOf, clientFor, sendReply, wireBody } from "caravanserai/camel-http";
import { HttpRefusal, MAX_BODY, type HttpCall, type HttpServer } from "caravanserai/http-server";
import {
  bodyOf,
  detached,
  headerOf,
  isEnvelope,
  soapContentType,
  versionOf,
  type SoapVersion,
} from "caravanserai/soap";
import { type SynapseTransport } from "caravanserai/synapse-xml";
import { decodeText } from "caravanserai/values";
import { parseDocument, type XmlNode } from "caravanserai/xml";
import { identify, requireRight } from "./access.ts";
import {
  EVENTING,
  EventingFault,
  expiresElement,
  expiryOf,
  faultText,
  find,
  operationOf,
  replyText,
  topicName,
  wsa,
  wse,
} from "./protocol.ts";
import { Subscriptions } from "./subscriptions.ts";

const PATH = "/services/EventBrokerService";
const PUBLISH = "/publish/";
const SINK_TIMEOUT_MS = 20_000;

function sendSoap({ response }: HttpCall, status: number, version: SoapVersion, text: string): void {
  const headers = {};
  void sendReply(response, status, headers, wireBody(text, soapContentType(version), headers));
}

function readXml({ request, body = Buffer.alloc(0) }: HttpCall): XmlNode {
  try {
    return parseDocument(decodeText(body, charsetOf(request.headers["content-type"]))).elements[0]!;
  } catch (error) {
    throw new HttpRefusal(400, messageOf(error));
  }
}

async function subscribe(
  subscriptions: Subscriptions,
  envelope: XmlNode,
  call: HttpCall,
  identity: Identity,
): Promise<XmlNode> {
  const request = find(bodyOf(envelope), "Subscribe");
  const delivery = find(request, "Delivery");
  const filter = find(request, "Filter");
  const notifyTo = find(delivery, "NotifyTo");
  const address = find(notifyTo, "Address")?.text.trim() ?? "";
  if (!(delivery?.attribute("Mode") ?? "/Push").endsWith("/Push"))
    throw new EventingFault("DeliveryModeRequestedUnavailable", "Events can only be pushed.");
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address))
    throw new EventingFault("InvalidMessage", "Delivery/NotifyTo/Address must be an HTTP address.");
  if (new URL(address).pathname.includes("EventBrokerService"))
    throw new EventingFault("InvalidMessage", "An event broker cannot be a sink: its events would go round for ever.");
  const name = topicName(filter?.text ?? "");
  if (name === "" || !/topic/i.test(filter!.attribute("Dialect") ?? "")) {
    throw new EventingFault(
      "FilteringRequestedUnavailable",
      "Filter must name a topic, with the Dialect http://synapse.apache.org/eventing/dialect/topicFilter.",
    );
  }
  requireRight(identity, "read", name);
  const expiry = expiryOf(find(request, "Expires"));
  const references = ["ReferenceParameters", "ReferenceProperties"]
    .flatMap((holder) => find(notifyTo, holder)?.elements ?? [])
    .map(String);
  const sink = { address, soap: versionOf(envelope), references };
  const account = identity.hasAccount ? identity.name : undefined;
  const id = await subscriptions.add({ topic: name, sink, expiry, account });
  const manager = `${"encrypted" in call.request.socket ? "https" : "http"}://${call.request.headers.host}${PATH}`;
  return wse(
    "SubscribeResponse",
    wse("SubscriptionManager", wsa("Address", manager), wsa("ReferenceParameters", wse("Identifier", id))),
    expiresElement(expiry),
  );
}

async function manage(subscriptions: Subscriptions, operation: string, envelope: XmlNode): Promise<XmlNode> {
  const id = find(headerOf(envelope), "Identifier")?.text.trim() ?? "";
  const subscription = subscriptions.get(id);
  if (!/^(Renew|GetStatus|Unsubscribe)$/.test(operation))
    throw new EventingFault(
      "InvalidMessage",
      "The action is not Subscribe, Renew, GetStatus or Unsubscribe, and there is no topic header.",
    );
  if (!subscription)
    throw new EventingFault(
      operation === "Renew" ? "UnableToRenew" : "EventSourceUnableToProcess",
      "The header Identifier names no subscription.",
    );
  if (operation === "GetStatus") return wse("GetStatusResponse", expiresElement(subscription.expiry));
  if (operation === "Unsubscribe") return subscriptions.remove(id).then(() => wse("UnsubscribeResponse"));
  const expiry = expiryOf(find(bodyOf(envelope), "Renew", "Expires"));
  await subscriptions.renew(id, expiry);
  return wse("RenewResponse", expiresElement(expiry));
}

async function publish(
  { connection }: Subscriptions,
  written: string,
  payloads: readonly XmlNode[],
  { response }: HttpCall,
): Promise<void> {
  if (payloads.length !== 1) throw new HttpRefusal(400, "An event is one XML element.");
  const message = createMessage(
    topic(topicName(written)),
    { kind: "text", data: detached(payloads[0]!).toString() },
    { contentType: "application/xml" },
  );
  const refusal = await new Promise((resolve) => connection.send(message, resolve));
  if (isProblem(refusal)) throw new HttpRefusal(refusal.code === "DESTINATION_INVALID" ? 400 : 503, refusal.message);
  void sendReply(response, 202, {}, undefined);
}

async function handle(subscriptions: Subscriptions, call: HttpCall, identity: Identity): Promise<void> {
  const root = readXml(call);
  const envelope = isEnvelope(root) && find(root, "Body") ? root : undefined;
  const inPath = call.rest.startsWith(PUBLISH)
    ? new URLSearchParams(`topic=${call.rest.slice(PUBLISH.length)}`).get("topic")
    : undefined;
  const written = inPath ?? find(envelope && headerOf(envelope), "topic")?.text;
  if (written !== undefined) {
    requireRight(identity, "write", topicName(written));
    return publish(subscriptions, written, envelope ? bodyOf(envelope).elements : [root], call);
  }
  if (!envelope) throw new HttpRefusal(400, `Send a SOAP envelope, or publish to ${PATH}${PUBLISH}TOPIC.`);
  const version = versionOf(envelope);
  const operation =
    operationOf(envelope, (call.request.headers.soapaction as string | undefined)?.replaceAll('"', "")) ?? "";
  try {
    const content = await (operation === "Subscribe"
      ? subscribe(subscriptions, envelope, call, identity)
      : manage(subscriptions, operation, envelope));
    sendSoap(call, 200, version, replyText(version, envelope, `${EVENTING}/${operation}Response`, content));
  } catch (error) {
    const fault =
      isProblem(error) && error.code === "DESTINATION_INVALID"
        ? new EventingFault("FilteringRequestedUnavailable", error.message)
        : error;
    if (!(fault instanceof EventingFault)) throw error;
    sendSoap(call, version === "soap11" ? 500 : 400, version, faultText(version, envelope, fault));
  }
}

export async function serveEventing(
  ctx: BundleContext,
  { server, broker, signIn }: { server: HttpServer; broker: Broker; signIn: SignIn },
  transport: SynapseTransport,
  { allowedSinks, allowAnonymous }: { allowedSinks: readonly string[]; allowAnonymous: boolean },
): Promise<void> {
  const client = clientFor(ctx, {
    connectTimeout: SINK_TIMEOUT_MS,
    responseTimeout: SINK_TIMEOUT_MS,
    maxResponseSize: MAX_BODY,
    tls: transport.backEndTls,
  });
  const subscriptions = new Subscriptions(ctx, broker, { client, allowedSinks, signIn });
  for (const listener of [transport.http, transport.https].filter((each) => each !== undefined)) {
    const spec = {
      ...listener,
      path: PATH,
      prefix: true,
      methods: ["POST"],
      label: "the event broker",
      at: { file: "etc/synapse.cfg" },
    };
    const mount = await server.mount(ctx, {
      ...spec,
      handle: async (call) => handle(subscriptions, call, await identify(call, signIn, allowAnonymous)),
    });
    ctx.onPause(() => mount.pause());
    ctx.onDrain((deadline) => mount.drain(deadline));
    ctx.onResume(() => mount.resume());
  }
  ctx.services.register(
    Command,
    command({
      name: "synapse:subscriptions",
      summary: "Lists the WS-Eventing subscriptions.",
      role: "operator",
      run: () =>
        subscriptions.list().map(({ id, topic: name, sink, expiry }) => ({
          id,
          topic: name,
          sink: sink.address,
          expires: expiresElement(expiry).text,
        })),
    }),
  );
}
