// npm run fixture: stores a home as this version writes it. Run it once for a release; the archives of earlier ones
// never change.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { product } from "../../core/product.ts";
import { amqpClient } from "../support/amqp.ts";
import { startBroker } from "../support/broker.ts";
import { until } from "../support/index.ts";
import { mqttClient } from "../support/mqtt.ts";
import { sqsClient } from "../support/sqs.ts";

const archive = join(import.meta.dirname, `home-${product.version}.tar.gz`);
if (existsSync(archive)) throw new Error(`${archive} exists, and a released home is never written again.`);

const ROUTES = `<routes xmlns="http://camel.apache.org/schema/xml-io">
  <route id="once">
    <from uri="direct:once"/>
    <idempotentConsumer id="seen"><header>order</header><to uri="mock:new"/></idempotentConsumer>
  </route>
  <route id="collect">
    <from uri="direct:collect"/>
    <aggregate id="lines" completionSize="3" aggregationStrategy="#class:org.apache.camel.processor.aggregate.GroupedBodyAggregationStrategy">
      <correlationExpression><header>order</header></correlationExpression>
      <to uri="mock:collected"/>
    </aggregate>
  </route>
</routes>`;
const UNFINISHED = `<routes xmlns="http://camel.apache.org/schema/xml-io">
  <route id="tap"><from uri="direct:tap"/><wireTap id="copy" uri="mock:audit"/></route>
  <route id="book">
    <from uri="direct:book"/>
    <saga completionMode="MANUAL" timeout="36500d" compensation="direct:undo">
      <option key="order"><header>order</header></option>
    </saga>
    <log message="Booked"/>
  </route>
  <route id="undo"><from uri="direct:undo"/><to uri="mock:undone"/></route>
</routes>`;
const greeter = (word) =>
  `export function start(ctx) { ctx.services.register("stored.Greeter", { word: "${word}" }); }\n`;

async function fillContainer(box) {
  await box.deploy("greeter.js", greeter("first"));
  await box.deploy("greeter.js", greeter("second"));
  await box.deploy("idle.js", "export function start() {}\n");
  await box.exec("bundle:stop idle; features:install camel-csv; log:set DEBUG stored.logger");
  await box.deploy("orders.xml", ROUTES);
  await box.request("direct:once", { body: "seen", headers: { order: "A-1" } });
  for (const body of [{ amount: 9007199254740993n, at: new Date("2026-12-31T23:00:00Z") }, Buffer.from([0, 255])]) {
    await box.request("direct:collect", { body, headers: { order: "A-1" } });
  }
}

async function leaveWorkUnfinished(box) {
  await box.deploy("unfinished.xml", UNFINISHED);
  await box.request("direct:book", { headers: { order: "A-7" } });
  box.mock("audit").fail(new Error("no auditor"));
  await box.request("direct:tap", { body: { order: "A-8", total: 12.5 } });
  await until(async () => (await box.exec("parked:list")).includes("no auditor"), "the parked copy");
}

async function fillBroker(box) {
  await box.exec(
    "activemq:send orders taken; activemq:send orders Größe -p amount=12.5 -p rush=true --priority 7; activemq:send orders last",
  );
  await box.exec("activemq:consume orders --selector 'JMSPriority = 4'; activemq:send later someday --delay 36500d");
  await box.exec("activemq:send offers expired --ttl 1ms");
  await until(async () => (await box.exec("activemq:count ActiveMQ.DLQ")) === "1", "the dead letter", 60_000);

  const amqp = await amqpClient(box.ports.amqp);
  await amqp.channel.assertExchange("prices", "topic", { durable: true });
  await amqp.channel.assertQueue("prices.eu", { durable: true });
  await amqp.channel.bindQueue("prices.eu", "prices", "eu.#");
  await amqp.publish("prices", "eu.de", [1, 2, 3], { persistent: true });
  await amqp.close();

  const sensor = await mqttClient(box.ports.mqtt, { clientId: "display", clean: false });
  await sensor.subscribe("plant/+/temperature");
  await sensor.end();
  const publisher = await mqttClient(box.ports.mqtt);
  await publisher.publish("plant/hall/temperature", "21", { retain: true });
  await publisher.end();

  const sqs = sqsClient(box.ports.sqs);
  const { QueueUrl } = await sqs.createQueue({
    QueueName: "jobs.fifo",
    Attributes: { FifoQueue: "true", VisibilityTimeout: "77" },
  });
  await sqs.sendMessage({ QueueUrl, MessageBody: "job", MessageGroupId: "g", MessageDeduplicationId: "1" });
  sqs.destroy();
}

const box = await startBroker({
  features: ["camel-core", "broker-amqp", "broker-mqtt", "broker-sqs"],
  connectors: { amqp: "amqp", mqtt: "mqtt", sqs: "sqs" },
});
await fillContainer(box);
await leaveWorkUnfinished(box);
await fillBroker(box);
await box.exec(
  "jaas:user-add --roles admin ana 'stored password'; jaas:user-add --roles shop shop1 secret; jaas:right-add shop write queue://orders",
);
await box.exec(`system:backup "${archive}"`);
await box.stop();
