// An inbound endpoint is a source of its own for one sequence. One on HTTP also serves APIs and proxies.
import { Problem } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { replyText } from "caravanserai/http-server";
import type { FromDefinition, RouteDefinition, Step } from "caravanserai/routes";
import { charsetOfType, withCharset } from "caravanserai/values";
import { directory } from "../directory.ts";
import { callerOf, reference } from "../flow/calls.ts";
import { flowStep } from "../flow/entry.ts";
import type { HttpSource } from "../flow/http-source.ts";
import { block, compile, step } from "../flow/steps.ts";
import { consumerUri, resolveAddress } from "../jms/uris.ts";
import { CALL } from "../message/state.ts";
import { attribute, attributesOf, childrenOf, invalid, single, unsupported } from "../read/elements.ts";
import { transportHint } from "../read/left-out.ts";
import type { Reading } from "../read/reading.ts";
import { optionalFlag, optionalText, requiredText, wholeMatch } from "../read/values.ts";
import { mqttSource, rabbitSource } from "../transports/brokers.ts";
import { Parameters, withOptions } from "../transports/uris.ts";
import { vfsSource } from "../transports/vfs.ts";
import { contentTypeStep, parametersOf } from "./proxy.ts";

const KAFKA_CLASS = "org.wso2.carbon.inbound.kafka.KafkaMessageConsumer";
const FILTER = "dispatch.filter.pattern";
const ONE_TRUST = 'Remove it, and set "trust" in etc/synapse.cfg, which demands a certificate on every HTTPS port.';
/** Java's names for the options of kafka:. */
const KAFKA_OPTIONS = {
  "group.id": "groupId",
  "client.id": "clientId",
  "auto.offset.reset": "autoOffsetReset",
  "isolation.level": "isolationLevel",
  "security.protocol": "securityProtocol",
  "sasl.mechanism": "saslMechanism",
  "sasl.jaas.config": "saslJaasConfig",
  "key.deserializer": "keyDeserializer",
  "value.deserializer": "valueDeserializer",
  "session.timeout.ms": "sessionTimeoutMs",
  "max.poll.interval.ms": "maxPollIntervalMs",
  "ssl.truststore.location": "sslTruststoreLocation",
  "ssl.keystore.location": "sslKeystoreLocation",
  "ssl.keystore.password": "sslKeystorePassword",
};

interface Inbound {
  readonly element: XmlElement;
  readonly name: string;
  readonly parameters: Parameters;
  readonly reading: Reading;
}

interface Source {
  readonly from: FromDefinition;
  readonly before?: Step;
  readonly after?: Step[];
  /** It has warned of the parameters that it does not use. */
  readonly hasWarned?: true;
}

function needed({ element, parameters }: Inbound, name: string): string {
  const value = parameters.get(name);
  if (value === undefined) throw invalid(element, `<inboundEndpoint> needs the parameter ${name}.`);
  return value;
}

function overHttp(transport: "http" | "https"): (inbound: Inbound) => Source {
  return (inbound) => {
    const { element, name, parameters } = inbound;
    const pattern = parameters.get(FILTER);
    if (parameters.isSet("api.dispatching.enabled"))
      throw unsupported(element, `Remove it, and say in ${FILTER} which paths to serve.`, "api.dispatching.enabled");
    if (parameters.get("SSLVerifyClient")?.toLowerCase() === "require")
      throw unsupported(element, ONE_TRUST, "SSLVerifyClient of an inbound endpoint");
    const written = needed(inbound, "inbound.http.port");
    const port = Number(written);
    if (!/^\d+$/.test(written) || port > 65_535)
      throw invalid(element, `inbound.http.port must be a port, not "${written}".`);
    const filter = pattern === undefined ? undefined : wholeMatch(pattern, element);
    const data: HttpSource = { paths: ["/"], transports: [transport], port, inbound: { name, transport, filter } };
    return { from: { uri: `synapse:/inbound/${encodeURIComponent(name)}`, at: element.at, data } };
  };
}

function overJms({ element, name, parameters, reading }: Inbound): Source {
  // Messages are pushed, and no poll has to be waited for.
  parameters.get("interval");
  const address = resolveAddress(name, parameters.rest, element, reading);
  const type = element.children[0]?.children.find((child) => attribute(child, "name") === "transport.jms.ContentType");
  return {
    from: { uri: consumerUri(address, name), at: element.at },
    before: contentTypeStep(element, type),
    hasWarned: true,
  };
}

function typeStep(element: XmlElement, contentType: string | undefined): Step {
  return step(element, "content type", (x) => {
    if (contentType !== undefined) x.headers.set("Content-Type", contentType);
    if (Buffer.isBuffer(x.body)) x.body = withCharset(x.body, charsetOfType(contentType));
  });
}

function overKafka(inbound: Inbound): Source {
  const { element, parameters } = inbound;
  const pattern = parameters.get("topic.pattern");
  if (parameters.isSet("batch.processing.enabled"))
    throw unsupported(element, "Each record is a message.", "Taking records in batches");
  // Records are fetched all the time, and an offset is committed once its record is done.
  for (const unused of ["interval", "poll.timeout", "enable.auto.commit"]) parameters.get(unused);
  const uri = withOptions(`kafka:${pattern ?? needed(inbound, "topic.name")}`, {
    brokers: needed(inbound, "bootstrap.servers"),
    topicIsPattern: pattern && true,
    orderBy: "partition",
    ...Object.fromEntries(Object.entries(KAFKA_OPTIONS).map(([java, own]) => [own, parameters.get(java)])),
  });
  const setType = typeStep(element, parameters.get("contentType"));
  const describe = step(element, "record", (x) => {
    const names = {
      partitionNo: "CamelKafkaPartition",
      offset: "CamelKafkaOffset",
      topic: "CamelKafkaTopic",
      key: "CamelKafkaKey",
      timestamp: "CamelKafkaTimestamp",
    };
    for (const [property, header] of Object.entries(names))
      if (x.headers.has(header)) x.properties.set(property, x.headers.get(header));
  });
  return { from: { uri, at: element.at }, before: block(element, [setType, describe]) };
}

const PROTOCOLS = new Map<string, (inbound: Inbound) => Source>([
  ["http", overHttp("http")],
  ["https", overHttp("https")],
  ["jms", overJms],
  ["file", ({ element, parameters, reading }) => vfsSource(element, parameters, parameters.get("interval"), reading)],
  ["mqtt", ({ element, name, parameters }) => mqttSource(element, name, parameters)],
  ["rabbitmq", ({ element, name, parameters }) => rabbitSource(element, name, parameters)],
  ["kafka", overKafka],
]);

/** Without a sequence of its own, a request goes to `main`, which need not exist. */
function mainFlow(element: XmlElement, name: string, fault: Step | undefined): Step {
  const callMain = (): Step =>
    step(element, "main", {
      create(site) {
        const call = callerOf(site, "sequence");
        return (x) => call(x, "main");
      },
    });
  const flow = flowStep(element, name, { request: [callMain()], out: callMain(), fault });
  return step(element, name, {
    steps: [flow],
    async create(site) {
      const run = await compile(site, flow);
      return (x) =>
        directory.isRunning("sequence", "main") ? run(x) : replyText(CALL.get(x)!.response, 404, "Not Found");
    },
  });
}

export function readInbound(element: XmlElement, reading: Reading, id: string): RouteDefinition {
  const written = attributesOf(element, {
    name: requiredText("Its name."),
    protocol: optionalText,
    class: optionalText,
    sequence: optionalText,
    onError: optionalText,
    suspend: optionalFlag,
  });
  const { name, sequence, onError } = written;
  const { at } = element;
  const protocol = written.class === KAFKA_CLASS ? "kafka" : (written.class ?? written.protocol?.toLowerCase() ?? "");
  const read = PROTOCOLS.get(protocol);
  if (!read) {
    const hint =
      transportHint(protocol) ??
      `There are ${[...PROTOCOLS.keys()].join(", ")}. For any other, write a Camel route to direct-vm:synapse.proxy.NAME.`;
    throw new Problem("COMPONENT_UNKNOWN", { at, message: `There is no inbound endpoint for "${protocol}".`, hint });
  }
  const isHttp = protocol === "http" || protocol === "https";
  if (!sequence && !isHttp) throw invalid(element, `An <inboundEndpoint> for ${protocol} needs "sequence".`);
  const holder = single(childrenOf(element, "parameters").parameters);
  const parameters = new Parameters(parametersOf(holder ? childrenOf(holder, "parameter").parameter : []));
  const isSuspended = parameters.isSet("suspend") || written.suspend;
  const source = read({ element, name, parameters, reading });
  if (!source.hasWarned) reading.unusedParameters(element, Object.keys(parameters.rest));
  const hasFilter = isHttp && parameters.get(FILTER) !== undefined;
  if (hasFilter) reading.ignore(element, "sequence", `with ${FILTER}, what no API or proxy takes goes to "main"`);
  const fault = !onError || onError === "fault" ? undefined : reference("sequence", onError, element, reading);
  const flow =
    sequence && !hasFilter
      ? flowStep(element, name, { request: [reference("sequence", sequence, element, reading)], fault })
      : mainFlow(element, name, fault);
  const steps = [source.before ?? [], flow, source.after ?? []].flat();
  return { id, at, options: isSuspended ? { autoStartup: "false" } : undefined, from: [source.from], steps };
}
