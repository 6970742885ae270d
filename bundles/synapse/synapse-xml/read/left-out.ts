// What Synapse or WSO2 has and is refused here, with what to do instead.
import { didYouMean } from "caravanserai/internal";

const THROUGH_A_ROUTE = "and hand its messages to a proxy at direct-vm:synapse.proxy.NAME.";
const AS_A_CLASS = 'Write it in TypeScript, and call it with <class name="…"/>.';

function table(rows: readonly (readonly [names: string, hint: string])[]): ReadonlyMap<string, string> {
  return new Map(rows.flatMap(([names, hint]) => names.split(" ").map((name) => [name, hint] as const)));
}

const ELEMENTS = table([
  [
    "enableSec policy",
    "There is no WS-Security. Use HTTPS with a client certificate, or a cxf: route for a UsernameToken.",
  ],
  [
    "enableRM RMSequence",
    "There is no WS-ReliableMessaging. A message store and a forwarding processor deliver at least once.",
  ],
  ["fastXSLT", "Use <xslt>, <payloadFactory> or <script>."],
  ["smooks", "Read CSV or fixed width in a Camel route, with csv or bindy, and transform XML with <xslt>."],
  ["bean ejb spring pojoCommand command rule", `It calls Java. ${AS_A_CLASS}`],
  ["builder", "A body is read by its content type when a mediator first looks into it, so this can be removed."],
  ["router", "Use <switch> or <filter>."],
  [
    "enqueue priorityExecutor",
    "Nothing waits for a thread. To put some messages first, give them a queue and a proxy of their own.",
  ],
  [
    "eventSource eventPublisher event",
    "Publish and subscribe at /services/EventBrokerService, or send to a jms:/ topic.",
  ],
  ["dynamicLoadbalance serviceDynamicLoadbalance", "List the members in a <loadbalance>."],
]);

const TRANSPORTS = table([
  ["fix", "There is no FIX engine. Keep a FIX gateway in front, connect it to a queue, and put the proxy on jms."],
  ["tcp udp hl7", `Listen with a Camel route, such as netty: for TCP, ${THROUGH_A_ROUTE}`],
  ["mailto", 'Read the mailbox with a <proxy transports="mailto">.'],
  [
    "amqp",
    "Use jms, with a connection factory whose URL is the broker's, as amqp://user:password@client/vhost?brokerlist='tcp://host:5672'.",
  ],
]);

const CONNECTORS = table([
  ["http", 'Put <http.init> in a local entry, and name that in "configKey".'],
  ["fileconnector", "Use the newer file connector, which has <file.splitFile>, <file.mergeFiles> and <file.read>."],
  ["kafkaTransport", 'Put <kafkaTransport.init> in a local entry, and name that in "configKey".'],
  ["amazons3 amazonsqs", "Send to a queue, and pass that on with a Camel route to aws2-s3: or aws2-sqs:."],
  ["jms rabbitmq", "Send to an endpoint whose address starts with jms:/ or rabbitmq:/."],
  [
    "twilio redis mongodb ldap cassandra smpp iso8583 pcml amazonlambda msazurestorage msazuredatalakestorage asb solace pulsar salesforcepubsub ai idp Nats snmp snowflake googlefirebase PDF",
    "This connector is written in Java. Make the call in a Camel route, or in TypeScript.",
  ],
]);

export function leftOut(element: string): string | undefined {
  return ELEMENTS.get(element);
}

export function transportHint(transport: string): string | undefined {
  return TRANSPORTS.get(transport);
}

/** Whether the connector is Java in WSO2, so that its zip would not help. `mediators` has the operations that are built in. */
export function isJavaConnector(name: string, mediators: readonly string[]): boolean {
  return CONNECTORS.has(name) || mediators.some((mediator) => mediator.startsWith(`${name}.`));
}

/** Undefined if a library may bring the operation. */
export function connectorHint(operation: string, mediators: readonly string[]): string | undefined {
  const connector = operation.split(".")[0]!;
  if (!isJavaConnector(connector, mediators)) return undefined;
  const own = `a <template name="${operation}"> to this bundle, which gets the operation's children as parameters`;
  const other = CONNECTORS.get(connector) ?? didYouMean(operation, mediators);
  return other ? `${other} Or add ${own}.` : `Add ${own}.`;
}
