// WSO2's Kafka connector, on the kafka: component.
import { randomUUID } from "node:crypto";
import { choice } from "caravanserai";
import { readOptions, type XmlElement } from "caravanserai/internal";
import type { Exchange, Step } from "caravanserai/routes";
import { withCode } from "../endpoints/delivery.ts";
import { block, step } from "../flow/steps.ts";
import { formatOf, textOf } from "../message/envelope.ts";
import { dynamicPart } from "../message/expressions.ts";
import { isSet } from "../message/state.ts";
import { attributesOf, invalid, required, significantChildren, single, textIn } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { requiredText } from "../read/values.ts";
import { withOptions } from "../transports/uris.ts";
import { readKafkaConnection } from "./kafka-connection.ts";
import { compileHeaders } from "./request.ts";

type Text = (x: Exchange) => string;

const GENERAL_ERROR = 700_509;
/** An endpoint needs a topic, even if each record names its own. */
const ANY_TOPIC = "computed";
const PARAMETERS = `topic key value partitionNo forwardExistingHeaders kafkaHeaderPrefix removeHeaderPrefix
  removeFilteredAfterSend customHeaders customHeaderExpression`.split(/\s+/);
/** WSO2 reads these only with Avro or a callback class, or not at all. */
const UNREAD =
  /^(message|contentType|dlqTopic|removePrefix|(key|value)Schema(Id|Metadata|Subject|Version|SoftDeleted)?)$/;

/** The parameters that are not empty. */
class Operation {
  readonly given: readonly XmlElement[];

  constructor(element: XmlElement) {
    this.given = significantChildren(element).filter((child) => textIn(child) !== "");
  }

  all(name: string): XmlElement[] {
    return this.given.filter((child) => child.name === name);
  }

  literal(name: string): string | undefined {
    return single(this.all(name))?.text.trim();
  }

  text(name: string): Text | undefined {
    const element = single(this.all(name));
    return element && compileParameter(element);
  }
}

function compileParameter(element: XmlElement): Text {
  const written = textIn(element);
  const computed = dynamicPart(written, element);
  // Quotes keep JSON from being taken for an expression.
  const literal = written.replace(/^'(\{[^]*\})'$/, "$1");
  return computed ? (x) => String(computed.value(x)) : () => literal;
}

/** A header keeps its origin, so that a caller's credentials stay out of the record and no caller steers it. */
function compileForwarding(operation: Operation, { at }: XmlElement): (x: Exchange, record: Exchange) => void {
  const { forwardExistingHeaders: which } = readOptions(
    { forwardExistingHeaders: choice(["none", "all", "filtered"], { doc: "" }) },
    [["forwardExistingHeaders", operation.literal("forwardExistingHeaders") ?? "none"]],
    { subject: "<kafkaTransport.publishMessages>", at },
  );
  const isFiltered = which === "filtered";
  const prefix = isFiltered ? operation.literal("kafkaHeaderPrefix") : "";
  if (which === "none" || prefix === undefined) return () => undefined;
  const dropsPrefix = isSet(operation.literal("removeHeaderPrefix"));
  const removes = isFiltered && isSet(operation.literal("removeFilteredAfterSend"));
  return (x, record) => {
    for (const name of [...x.headers.keys()].filter((each) => each.startsWith(prefix))) {
      const sentName = dropsPrefix ? name.slice(prefix.length) : name;
      const source = x.headers.sourceOf(name);
      if (/^(Camel|kafka\.)/i.test(sentName)) continue;
      if (source === undefined) record.headers.set(sentName, x.headers.get(name));
      else record.headers.setFrom(source, sentName, x.headers.get(name));
      if (removes) x.headers.delete(name);
    }
  };
}

function compileRecord(operation: Operation, element: XmlElement): (x: Exchange) => Exchange {
  const topicOf = compileParameter(required(element, "topic", operation.all("topic")));
  // As in WSO2, a key that comes out empty is still a key, so such records keep their order.
  const keyOf = operation.text("key") ?? ((): string => randomUUID());
  const valueOf = operation.text("value") ?? ((x: Exchange) => (formatOf(x) === "binary" ? x.bytes() : textOf(x)));
  const partitionOf = operation.text("partitionNo");
  const forward = compileForwarding(operation, element);
  const lists = ["customHeaders", "customHeaderExpression"].map((name) => compileHeaders(single(operation.all(name))));
  // Any other parameter is a header.
  const named = operation.given
    .filter(({ name }) => !PARAMETERS.includes(name) && !UNREAD.test(name))
    .map((child) => [child.name, compileParameter(child)] as const);
  return (x) => {
    const record = x.copy();
    record.headers.clear();
    record.body = valueOf(x);
    record.headers.set("CamelKafkaOverrideTopic", topicOf(x));
    record.headers.set("CamelKafkaKey", keyOf(x));
    const partition = partitionOf?.(x);
    if (partition) record.headers.set("CamelKafkaPartitionKey", partition);
    for (const [name, value] of lists.flatMap((list) => list(x))) record.headers.set(name, value);
    for (const [name, value] of named) record.headers.set(name, value(x));
    forward(x, record);
    return record;
  };
}

export function publishMessages(element: XmlElement, reading: Reading): Step {
  const { configKey } = attributesOf(element, {
    configKey: requiredText("The local entry with <kafkaTransport.init>."),
  });
  const operation = new Operation(element);
  const recordOf = compileRecord(operation, element);
  const entry = reading.lookUp("localEntry", configKey, element);
  if (!entry) return block(element, []);
  const [init] = entry.element.children;
  if (init?.name !== "kafkaTransport.init")
    throw invalid(element, 'The local entry that "configKey" names holds no <kafkaTransport.init>.');
  const topic = operation.literal("topic")!;
  const path = topic.startsWith("{") ? ANY_TOPIC : topic;
  const uri = withOptions(`kafka:${path}`, { ...readKafkaConnection(init, reading), recordMetadata: true });
  return step(element, topic, {
    callsOut: true,
    prepare: (site) => site.checkEndpoint(uri),
    async create(site) {
      const send = await site.producer(uri);
      return async (x) => {
        const record = recordOf(x);
        try {
          await send(record);
        } catch (error) {
          throw withCode(error as Error, GENERAL_ERROR);
        }
        const [stored] = (record.headers.get("CamelKafkaRecordMeta") ?? []) as Record<string, unknown>[];
        for (const name of ["topic", "partition", "offset"]) x.properties.set(name, stored?.[name]);
      };
    },
  });
}
