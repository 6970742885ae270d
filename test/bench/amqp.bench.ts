// AMQP 0-9-1, ours and Debian's RabbitMQ (a durable classic queue), each in its own process, with amqplib over
// loopback: persistent 1 KB messages from one producer with 100 unconfirmed to one consumer that acknowledges each, at
// most 1,000 between them. CPU is the broker's user and system time. The median of five runs of 1 s in turns, after 2 s
// of warm-up. AMQP 1.0 (with rhea) and SQS (with Amazon's client, in batches of 10) pass the same messages for 2 s
// after as long a warm-up, with no peer.
import { readFileSync } from "node:fs";
import { startRabbitMq } from "../interop/peers/rabbitmq.ts";
import { amqpClient, rheaClient } from "../support/amqp.ts";
import { startBrokerProcess } from "../support/broker.ts";
import { median } from "../support/median.ts";
import { sqsClient } from "../support/sqs.ts";
import { measure } from "./lean-clients.ts";

const BODY = Buffer.alloc(1024, "x");
const MICROSECONDS_A_TICK = 10_000;

function cpuTime(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13);
  return (Number(user) + Number(system)) * MICROSECONDS_A_TICK;
}

async function contender(port, pid) {
  const producer = await amqpClient(port);
  const consumer = await amqpClient(port);
  const confirmed = (error) => (error ? producer.model.emit("close") : pair.confirmed(1));
  const pair = {
    confirms: true,
    sockets: [producer.model, consumer.model],
    sent: 0,
    runs: [],
    send(count) {
      pair.sent += count;
      for (let index = 0; index < count; index++)
        producer.channel.sendToQueue("bench", BODY, { persistent: true }, confirmed);
    },
    async run(ms) {
      const sent = pair.sent;
      const cpu = cpuTime(pid);
      const rate = await measure(pair, 100, ms);
      return { rate, cpu: (cpuTime(pid) - cpu) / (pair.sent - sent) };
    },
    close: () => Promise.all([producer.close(), consumer.close()]),
  };
  await consumer.channel.assertQueue("bench", { durable: true });
  await consumer.channel.prefetch(1000);
  await consumer.channel.consume("bench", (message) => {
    consumer.channel.ack(message);
    pair.received(1);
  });
  return pair;
}

async function modernRate(port) {
  const producer = await rheaClient(port);
  const consumer = await rheaClient(port);
  const sender = producer.connection.open_sender("modern").on("accepted", () => pair.confirmed(1));
  const message = { durable: true, body: BODY.toString() };
  const pair = {
    confirms: true,
    sockets: [],
    send: (count) => Array.from({ length: count }, () => sender.send(message)),
  };
  consumer.connection.open_receiver("modern").on("message", () => pair.received(1));
  await measure(pair, 100, 2000);
  return measure(pair, 100, 2000).finally(() => Promise.all([producer.close(), consumer.close()]));
}

async function sqsRate(port) {
  const sqs = sqsClient(port);
  const { QueueUrl } = await sqs.createQueue({ QueueName: "sqs" });
  const Entries = Array.from({ length: 10 }, (_, index) => ({ Id: `e${index}`, MessageBody: BODY.toString() }));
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
  const product = { features: ["broker-amqp", "broker-sqs"], connectors: { amqp: "amqp", sqs: "sqs" } };
  const [server, rabbit] = await Promise.all([startBrokerProcess(product), startRabbitMq()]);
  try {
    const pairs = [await contender(server.ports.amqp, server.pid), await contender(rabbit.port, rabbit.pid)];
    for (const pair of pairs) await pair.run(2000);
    for (let run = 0; run < 5; run++) for (const pair of pairs) pair.runs.push(await pair.run(1000));
    for (const pair of pairs) await pair.close();
    const row = (figure) => {
      const [ours, value] = pairs.map(({ runs }) => median(runs.map((run) => run[figure])));
      return { ours, peer: { name: "RabbitMQ", value } };
    };
    yield { name: "AMQP 0-9-1, durable, 100 in flight", unit: "messages/s", ...row("rate"), target: { ratio: 1.5 } };
    yield {
      name: "AMQP 0-9-1, durable, 100 in flight: the broker's CPU",
      unit: "µs/message",
      ...row("cpu"),
      lowerIsBetter: true,
      target: { ratio: 2 },
    };
    yield { name: "AMQP 1.0, durable, 100 in flight", unit: "messages/s", ours: await modernRate(server.ports.amqp) };
    yield {
      name: "SQS, sent, received and deleted, 100 in flight",
      unit: "messages/s",
      ours: await sqsRate(server.ports.sqs),
    };
  } finally {
    await Promise.all([server.stop(), rabbit.end()]);
  }
}
