// AMQP with durable messages: `serai server` beside Debian's RabbitMQ in 0-9-1, and beside Artemis and RabbitMQ's plugin
// in 1.0. Before RabbitMQ 4, that plugin only translates to 0-9-1. All have the same clients: lean ones, which leave the
// cores to the broker, and the libraries amqplib and rhea. RabbitMQ has a classic queue of version 1 or a quorum queue,
// no statistics, and schedulers that do not spin. The classic queue may confirm without a flush a message that a consumer
// has already acknowledged. broker-turns.ts has the method, and broker-peers.ts Artemis's settings.
// SQS (Amazon's client, in batches of 10) runs for 2 s after as long a warm-up, with no peer.
import { startRabbitMq } from "../interop/peers/rabbitmq.ts";
import { amqpClient, rheaClient } from "../support/amqp.ts";
import { startBrokerProcess } from "../support/broker.ts";
import { sqsClient } from "../support/sqs.ts";
import { startArtemis } from "./broker-peers.ts";
import { contender, isChosen, sideBySide } from "./broker-turns.ts";
import { classicTraffic, modernTraffic } from "./lean-amqp.ts";
import { Traffic } from "./traffic.ts";

const RABBITMQ_SETTINGS = "collect_statistics = none\ntcp_listen_options.nodelay = true";
const NO_SPINNING = { RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: "+sbwt none +sbwtdcpu none +sbwtdio none" };
/** Version 2 confirms before the flush even when nobody consumes, so it gives no like guarantee. */
const CLASSIC = { "x-queue-type": "classic", "x-queue-version": 1 };
const SQS_ROW = "SQS, sent, received and deleted, 100 in flight";

async function amqplibTraffic(port, workload, queueArguments) {
  const { queue, bytes, mostBetween } = workload;
  const traffic = new Traffic(workload);
  const producer = await amqpClient(port);
  const consumer = await amqpClient(port);
  const body = Buffer.alloc(bytes, "x");
  const answered = (error) => (error ? traffic.fail(error.message) : confirmed(1));
  const confirmed = traffic.addProducer((count) => {
    for (let index = 0; index < count; index++)
      producer.channel.sendToQueue(queue, body, { persistent: true }, answered);
  });
  await consumer.channel.assertQueue(queue, { durable: true, arguments: queueArguments });
  await consumer.channel.prefetch(mostBetween);
  await consumer.channel.consume(queue, (message) => {
    if (message.content.length !== bytes) traffic.fail("A message has changed its size.");
    consumer.channel.ack(message);
    traffic.received(1);
  });
  traffic.onClose(() => Promise.all([producer.close(), consumer.close()]));
  return traffic;
}

async function rheaTraffic(port, workload, address = workload.queue) {
  const traffic = new Traffic(workload);
  const login = { username: "guest", password: "guest" };
  const producer = await rheaClient(port, login);
  const consumer = await rheaClient(port, login);
  const message = { durable: true, body: "x".repeat(workload.bytes) };
  const sender = producer.connection.open_sender(address).on("accepted", () => confirmed(1));
  const confirmed = traffic.addProducer((count) => {
    for (let index = 0; index < count; index++) sender.send(message);
  });
  consumer.connection.open_receiver(address).on("message", (context) => {
    if (context.message.body.length !== workload.bytes) traffic.fail("A message has changed its size.");
    traffic.received(1);
  });
  traffic.onClose(() => Promise.all([producer.close(), consumer.close()]));
  return traffic;
}

function workloadsOf(version, lean, library, libraryName) {
  return [
    { name: `${version}, 1 KB, 1 in flight`, client: lean, ratio: 1 },
    { name: `${version}, 1 KB, 100 in flight`, client: lean, inFlight: 100, ratio: 2 },
    { name: `${version}, 100 KB, 100 in flight`, client: lean, inFlight: 100, bytes: 100 * 1024, ratio: 2 },
    { name: `${version}, 1 KB, 100 in flight, with ${libraryName}`, client: library, inFlight: 100, ratio: 2 },
  ];
}

async function ours({ environment }) {
  const server = await startBrokerProcess({ features: ["broker-amqp"], connectors: { amqp: "amqp" }, environment });
  return contender(server, server.ports.amqp);
}

async function artemis(disk) {
  const server = await startArtemis(disk);
  return contender(server, server.port);
}

function rabbitMqWith(queueArguments) {
  return async ({ environment }) => {
    const { port, end } = await startRabbitMq(RABBITMQ_SETTINGS, { environment: { ...environment, ...NO_SPINNING } });
    return {
      open: (workload) => workload.client(port, workload, queueArguments),
      stop: end,
      confirmsConsumed: queueArguments === CLASSIC,
    };
  };
}

async function rabbitMqPlugin({ environment }) {
  const { port, end } = await startRabbitMq(RABBITMQ_SETTINGS, {
    environment: { ...environment, ...NO_SPINNING },
    plugins: ["rabbitmq_amqp1_0"],
  });
  async function open(workload) {
    // A link would make a queue that is not durable.
    const { channel, close } = await amqpClient(port);
    await channel.assertQueue(workload.queue, { durable: true, arguments: CLASSIC });
    await close();
    return workload.client(port, workload, `/amq/queue/${workload.queue}`);
  }
  return { open, stop: end, confirmsConsumed: true };
}

async function sqsRate(port) {
  const sqs = sqsClient(port);
  const { QueueUrl } = await sqs.createQueue({ QueueName: "sqs" });
  const Entries = Array.from({ length: 10 }, (_, index) => ({ Id: `e${index}`, MessageBody: "x".repeat(1024) }));
  const run = async () => {
    const start = performance.now();
    let passed = 0;
    await Promise.all(
      Entries.map(async () => {
        while (performance.now() - start < 2000) {
          await sqs.sendMessageBatch({ QueueUrl, Entries });
          const messages = await sqs.take(QueueUrl);
          await sqs.deleteMessageBatch({
            QueueUrl,
            Entries: messages.map(({ ReceiptHandle }, index) => ({ Id: `e${index}`, ReceiptHandle })),
          });
          passed += messages.length;
        }
      }),
    );
    return (passed * 1000) / (performance.now() - start);
  };
  return run()
    .then(run)
    .finally(() => sqs.destroy());
}

export default async function* rows() {
  yield* sideBySide(workloadsOf("AMQP 0-9-1", classicTraffic, amqplibTraffic, "amqplib"), {
    ours,
    "RabbitMQ classic": rabbitMqWith(CLASSIC),
    "RabbitMQ quorum": rabbitMqWith({ "x-queue-type": "quorum" }),
  });
  yield* sideBySide(workloadsOf("AMQP 1.0", modernTraffic, rheaTraffic, "rhea"), {
    ours,
    Artemis: artemis,
    "RabbitMQ's plugin": rabbitMqPlugin,
  });
  if (!isChosen(SQS_ROW)) return;
  const server = await startBrokerProcess({ features: ["broker-sqs"], connectors: { sqs: "sqs" } });
  yield { name: SQS_ROW, unit: "messages/s", ours: await sqsRate(server.ports.sqs).finally(() => server.stop()) };
}
