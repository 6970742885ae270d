// Each protocol sends one text and one bytes message, and every protocol receives them all. MQTT has only topics and
// SQS only queues, so the broker forwards from one topic and one queue to each receiver's own destination.
import { join } from "node:path";
import { expect } from "chai";
import mqtt from "mqtt";
import rhea from "rhea";
import { virtual } from "../../bundles/broker/activemq-broker/support.ts";
import { amqpClient, rheaClient } from "../../support/amqp.ts";
import { startBroker } from "../../support/broker.ts";
import { until } from "../../support/index.ts";
import { sqsClient } from "../../support/sqs.ts";
import { stompClient } from "../../support/stomp.ts";
import { compileJava } from "../peers/activemq.ts";

const TEXT = "größe 😀";
const BYTES = Buffer.from("00ff800a", "hex");
const PROPERTIES = { city: "Zürich", count: 70_000, big: 2 ** 40, price: 1.5, urgent: true };
/** STOMP's other ways to send text: headers, body, and whether it arrives as text, in general and on SQS. */
const STOMP_FORMS = {
  bare: [{}, TEXT, true, true],
  sized: [{ "content-length": Buffer.byteLength(TEXT) }, TEXT, false, true],
  "with NUL": [{ "content-length": 3, "content-type": "text/plain" }, "a\0b", true, false],
};
const COUNT = 15;
const ALL_TYPES = ["string", "number", "boolean"];

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));
const seen = (text, body, properties) => ({ text, hex: Buffer.from(body).toString("hex"), properties });
const isText = (contentType) => contentType?.startsWith("text/") === true;

async function times(take) {
  const messages = [];
  while (messages.length < COUNT) messages.push(...[await take()].flat());
  return messages;
}

/** `types` are those that a protocol's properties have; it carries any other as text. */
async function openClients(ports) {
  const java = await compileJava(join(import.meta.dirname, "java"));
  const stomp = await stompClient(ports.stomp);
  const classic = await amqpClient(ports.amqp);
  const modern = await rheaClient(ports.amqp);
  const sqs = sqsClient(ports.sqs);
  const device = await mqtt.connectAsync(`mqtt://127.0.0.1:${ports.mqtt}`, { protocolVersion: 5, reconnectPeriod: 0 });
  const published = [];
  await device.on("message", (_, body, packet) => published.push(packet)).subscribeAsync("out/mqtt", { qos: 1 });
  const both = (send) => async (properties) => {
    await send(TEXT, "text/plain", properties);
    await send(BYTES, undefined, properties);
  };
  const clients = {
    OpenWire: {
      types: ALL_TYPES,
      send: () => java.run("Matrix", `tcp://127.0.0.1:${ports.openwire}`, "send", "in"),
      receive: async () =>
        (await java.run("Matrix", `tcp://127.0.0.1:${ports.openwire}`, "receive", "openwire", COUNT)).map((line) =>
          JSON.parse(line),
        ),
    },
    STOMP: {
      types: ["string"],
      send: both((body, type, properties) =>
        stomp.request(
          "SEND",
          {
            destination: "/topic/in",
            "content-length": Buffer.byteLength(body),
            ...(type && { "content-type": type }),
            ...properties,
          },
          body,
        ),
      ),
      async receive() {
        await stomp.request("SUBSCRIBE", { id: 0, destination: "/queue/stomp" });
        return (await stomp.take(COUNT)).map(({ headers, body }) =>
          seen(isText(headers["content-type"]), body, headers),
        );
      },
    },
    MQTT: {
      types: ["string"],
      send: both((body, contentType, properties) =>
        device.publishAsync("in", body, {
          qos: 1,
          properties: { ...(contentType && { contentType }), userProperties: mapValues(properties, String) },
        }),
      ),
      receive: async () =>
        (await times(() => until(() => published.shift()))).map(({ payload, properties }) =>
          seen(
            properties.payloadFormatIndicator === true || isText(properties.contentType),
            payload,
            properties.userProperties,
          ),
        ),
    },
    "AMQP 0-9-1": {
      types: ALL_TYPES,
      send: both((body, contentType, headers) => classic.publish("amq.topic", "in", body, { contentType, headers })),
      receive: async () =>
        (await times(() => classic.next("classic"))).map(({ content, properties }) =>
          seen(isText(properties.contentType), content, properties.headers),
        ),
    },
    "AMQP 1.0": {
      types: ALL_TYPES,
      send: both(async (body, type, properties) =>
        (await modern.sender("topic://in")).post({
          body: type ? body : rhea.message.data_section(body),
          application_properties: properties,
        }),
      ),
      receive: async () =>
        (await times((await modern.receiver("modern")).next)).map(({ body, application_properties: properties }) =>
          seen(typeof body === "string", body.content ?? body, properties),
        ),
    },
    SQS: {
      types: ["string", "number"],
      send: both((body, type, properties) =>
        sqs.sendMessage({
          QueueUrl: sqs.urlOf("in"),
          MessageBody: type ? body : body.toString("base64"),
          MessageAttributes: mapValues(
            { ...properties, ...(!type && { contentTransferEncoding: "base64" }) },
            (value) => ({ DataType: typeof value === "number" ? "Number" : "String", StringValue: String(value) }),
          ),
        }),
      ),
      receive: async () =>
        (await times(() => sqs.take(sqs.urlOf("sqs"), { WaitTimeSeconds: 20 }))).map(({ Body, MessageAttributes }) => {
          const properties = mapValues(MessageAttributes, ({ DataType, StringValue }) =>
            DataType === "Number" ? Number(StringValue) : StringValue,
          );
          return seen(
            !properties.contentTransferEncoding,
            Buffer.from(Body, properties.contentTransferEncoding),
            properties,
          );
        }),
    },
  };
  await sqs.createQueue({ QueueName: "in" });
  return {
    clients,
    stomp,
    close: () =>
      Promise.all([stomp.end(), classic.close(), modern.close(), device.endAsync()]).finally(() => sqs.destroy()),
  };
}

describe("One message on every protocol", () => {
  it("keeps text as text, bytes as bytes, and each property's type where both sides have it", async () => {
    const targets = `<forwardTo>${["openwire", "stomp", "classic", "modern", "sqs"].map((name) => `<queue physicalName="${name}"/>`).join("")}<topic physicalName="out.mqtt"/></forwardTo>`;
    const box = await startBroker({
      features: ["openwire", "stomp", "mqtt", "amqp", "sqs"].map((name) => `broker-${name}`),
      connectors: { openwire: "tcp", stomp: "stomp", mqtt: "mqtt", amqp: "amqp", sqs: "sqs" },
      inside: virtual(
        `<compositeTopic name="in">${targets}</compositeTopic><compositeQueue name="in">${targets}</compositeQueue>`,
      ),
    });
    try {
      const { clients, stomp, close } = await openClients(box.ports);
      for (const [sender, { send }] of Object.entries(clients)) await send({ sender, ...PROPERTIES });
      for (const [sender, [headers, body]] of Object.entries(STOMP_FORMS))
        await stomp.request("SEND", { destination: "/topic/in", sender, ...headers }, body);
      for (const [receiver, { receive, types }] of Object.entries(clients)) {
        const messages = await receive();
        for (const [sender, [, body, text, textOnSqs]] of Object.entries(STOMP_FORMS)) {
          const expected = { text: receiver === "SQS" ? textOnSqs : text, hex: Buffer.from(body).toString("hex") };
          expect(
            messages.find(({ properties }) => properties.sender === sender),
            `${sender} to ${receiver}`,
          ).to.include(expected);
        }
        for (const [sender, from] of Object.entries(clients)) {
          const [text, bytes] = messages.filter(({ properties }) => properties.sender === sender);
          const expected = mapValues(PROPERTIES, (value) =>
            types.includes(typeof value) && from.types.includes(typeof value) ? value : String(value),
          );
          expect(text, `${sender} to ${receiver}`).to.include({ text: true, hex: Buffer.from(TEXT).toString("hex") });
          expect(bytes, `${sender} to ${receiver}`).to.include({ text: false, hex: BYTES.toString("hex") });
          for (const { properties } of [text, bytes])
            expect({ ...properties }, `${sender} to ${receiver}`).to.include(expected);
        }
      }
      await close();
    } finally {
      await box.stop();
    }
  });
});
