// What Synapse or WSO2 has and is refused here, with what to do instead.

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
  ["fastXSLT jsontransform", "Use <xslt>, <payloadFactory> or <script>."],
  ["smooks", "Read CSV or fixed width in a Camel route, with csv or bindy, and transform XML with <xslt>."],
  ["bean ejb spring pojoCommand command rule", `It calls Java. ${AS_A_CLASS}`],
  ["builder", "A body is read by its content type when a mediator first looks into it, so this can be removed."],
  ["conditionalRouter router", "Use <switch> or <filter>."],
  ["scatter-gather", "Use <clone> and <aggregate>."],
  [
    "enqueue priorityExecutor",
    "Nothing waits for a thread. To put some messages first, give them a queue and a proxy of their own.",
  ],
  [
    "eventSource eventPublisher event",
    "Publish and subscribe at /services/EventBrokerService, or send to a jms:/ topic.",
  ],
  ["import", "Libraries and connectors are not loaded. Deploy their templates as Synapse files."],
  ["dynamicLoadbalance serviceDynamicLoadbalance", "List the members in a <loadbalance>."],
  ["wsdl", "Write the port's location in an <address>."],
  ["dataServiceCall", "Use <dblookup> or <dbreport>."],
]);

const TRANSPORTS = table([
  ["fix", "There is no FIX engine. Keep a FIX gateway in front, connect it to a queue, and put the proxy on jms."],
  ["tcp udp hl7", `Listen with a Camel route, such as netty: for TCP, ${THROUGH_A_ROUTE}`],
  ["mailto", `Read the mailbox with a Camel route from imap:, ${THROUGH_A_ROUTE}`],
  [
    "rabbitmq amqp",
    "Use jms, with a connection factory whose URL is the broker's, as amqp://user:password@client/vhost?brokerlist='tcp://host:5672'.",
  ],
  [
    "mqtt",
    'Subscribe with an <inboundEndpoint protocol="mqtt">. To publish, send to a jms:/ topic of the embedded broker.',
  ],
  ["local", "Call the other proxy over http, or share its mediators as a named sequence."],
]);

const CONNECTORS = table([
  ["http", 'Put <http.init> in a local entry, and name that in "configKey".'],
  ["file fileconnector", "Read files with a vfs proxy, and write them to a vfs: address."],
  ["email gmail", "Send mail to a mailto: address."],
  ["db dbconnector", "Use <dblookup>, <dbreport> and <transaction>."],
  ["kafkaTransport", 'Put <kafkaTransport.init> in a local entry, and name that in "configKey".'],
  ["amazons3 amazonsqs", "Send to a queue, and pass that on with a Camel route to aws2-s3: or aws2-sqs:."],
]);

export function leftOut(element: string): string | undefined {
  return ELEMENTS.get(element);
}

export function transportHint(transport: string): string | undefined {
  return TRANSPORTS.get(transport);
}

export function connectorHint(operation: string): string {
  const own = `a <template name="${operation}"> to this bundle, which gets the operation's children as parameters`;
  const other = CONNECTORS.get(operation.split(".")[0]!);
  return other ? `${other} Or add ${own}.` : `Connectors are Java. Add ${own}, and make the call there.`;
}
