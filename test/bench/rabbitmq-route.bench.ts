// A route that moves persistent 1 KB messages between two quorum queues of Debian's RabbitMQ, beside a hand-written
// amqplib loop that does the same: prefetch 500, publish with a confirm, acknowledge after it. Each drains a queue
// filled beforehand. A figure is the better of two rounds, taken in turn after a shorter round of warming up.
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "amqplib";
import { startContainer } from "caravanserai/testing";
import { startRabbitMq } from "../interop/peers/rabbitmq.ts";

const BODY = Buffer.alloc(1024, 7);
const SHAPES = [
  { name: "Route on RabbitMQ, sends overlapping (useAsyncSend)", count: 12_000, overlap: true },
  { name: "Route on RabbitMQ, one message at a time", count: 1000, overlap: false },
];

export default async function* rows() {
  const rabbit = await startRabbitMq();
  const model = await connect(rabbit.url, { noDelay: true });
  const admin = await model.createConfirmChannel();
  // Installed by name: on demand they would be unloaded with the route, and every round would start cold.
  const box = await startContainer({
    features: ["camel-jms", "camel-xml"],
    etc: { "jms.cfg": `brokerURL = ${rabbit.url}\n` },
  });
  for (const name of ["in", "out"])
    await admin.assertQueue(name, { durable: true, arguments: { "x-queue-type": "quorum" } });

  async function rate(count, start) {
    for (let sent = 0; sent < count; sent++) admin.sendToQueue("in", BODY, { persistent: true });
    await admin.waitForConfirms();
    const stop = await start();
    const moved = async () => (await admin.checkQueue("out")).messageCount;
    const before = await moved();
    const began = performance.now();
    while ((await moved()) < count) await sleep(10);
    const seconds = (performance.now() - began) / 1000;
    await stop();
    await admin.purgeQueue("out");
    return (count - before) / seconds;
  }

  async function route(overlap) {
    await box.deploy(
      "move.xml",
      `<route xmlns="http://camel.apache.org/schema/spring"><from uri="jms:in"/><to uri="jms:out?useAsyncSend=${overlap}"/></route>`,
    );
    return () => box.undeploy("move.xml");
  }

  async function byHand(overlap) {
    const own = await connect(rabbit.url, { noDelay: true });
    const reading = await own.createChannel();
    const writing = await own.createConfirmChannel();
    const move = (message) =>
      new Promise((resolve) =>
        writing.sendToQueue("out", message.content, { persistent: true }, () => resolve(reading.ack(message))),
      );
    let turn = Promise.resolve();
    await reading.prefetch(500);
    await reading.consume("in", (message) => {
      turn = overlap ? move(message) : turn.then(() => move(message));
    });
    return () =>
      turn
        .then(() => writing.waitForConfirms())
        .then(() => reading.close())
        .then(() => own.close());
  }

  try {
    for (const { name, count, overlap } of SHAPES) {
      const ours = [];
      const theirs = [];
      for (const size of [count / 2, count, count]) {
        ours.push(await rate(size, () => route(overlap)));
        theirs.push(await rate(size, () => byHand(overlap)));
      }
      yield {
        name,
        unit: "messages/s",
        ours: Math.max(...ours.slice(1)),
        peer: { name: "amqplib by hand", value: Math.max(...theirs.slice(1)) },
        target: { ratio: 0.8 },
      };
    }
  } finally {
    await box.stop();
    await model.close();
    await rabbit.end();
  }
}
