import { expect } from "chai";
import { amqpClient, rheaClient } from "../../../support/amqp.ts";
import { startBrokerProcess } from "../../../support/broker.ts";
import { until } from "../../../support/index.ts";
import { sqsClient } from "../../../support/sqs.ts";

const ROUNDS = Number(process.env.CRASH_ROUNDS ?? 3);
const padded = (number) => `${number}`.padEnd(500);

/** Each lane sends the next number once its last is confirmed, until the broker goes. */
function load(state, lanes, send) {
  const lane = async () => {
    for (;;) {
      const number = state.next++;
      await send(number);
      state.confirmed.push(number);
    }
  };
  for (let count = 0; count < lanes; count++) lane().catch(() => undefined);
}

describe("AMQP and SQS through kill -9", () => {
  it("have their bindings back before another protocol's connector opens, and until it has closed", async () => {
    const server = await startBrokerProcess({
      features: ["broker-mqtt", "broker-amqp"],
      connectors: { mqtt: "mqtt", amqp: "amqp" },
    });
    await server.stop("SIGKILL");
    await server.start();
    await until(() => server.output().includes("is ready"));
    await server.stop();
    const events = [...server.output().matchAll(/Connector "(\w+)" is (listening|closed)/g)].map(
      ([, name, state]) => `${name} ${state}`,
    );
    expect(events).to.eql(["amqp listening", "mqtt listening", "mqtt closed", "amqp closed"]);
  });

  it("lose nothing that was confirmed, halve no fan-out, and keep bindings and deduplication", async function () {
    this.timeout(30_000 + ROUNDS * 15_000);
    const server = await startBrokerProcess({
      features: ["broker-amqp", "broker-sqs"],
      connectors: { amqp: "amqp", sqs: "sqs" },
    });
    const [classic, modern, fifo] = [0, 1, 2].map(() => ({ next: 0, confirmed: [] }));
    const sqs = sqsClient(server.ports.sqs);
    const sendFifo = (number) =>
      sqs.sendMessage({
        QueueUrl: sqs.urlOf("once.fifo"),
        MessageBody: padded(number),
        MessageGroupId: "g",
        MessageDeduplicationId: `${number}`,
      });
    try {
      const { channel } = await amqpClient(server.ports.amqp);
      await channel.assertExchange("both", "fanout");
      for (const queue of ["left", "right"])
        await channel.assertQueue(queue).then(() => channel.bindQueue(queue, "both", ""));
      await sqs.createQueue({ QueueName: "once.fifo", Attributes: { FifoQueue: "true" } });
      for (let round = 0; round < ROUNDS; round++) {
        const goals = [classic, modern, fifo].map((state) => [
          state,
          state.confirmed.length + (state === fifo ? 20 : 200),
        ]);
        const publisher = await amqpClient(server.ports.amqp);
        const sender = await (await rheaClient(server.ports.amqp)).sender("modern");
        load(classic, 20, (number) => publisher.publish("both", "", padded(number), { persistent: true }));
        load(modern, 20, (number) => sender.post({ durable: true, body: padded(number) }));
        load(fifo, 5, sendFifo);
        await until(() => goals.every(([state, goal]) => state.confirmed.length > goal));
        await server.stop("SIGKILL");
        await server.start();
      }
      for (let number = 0; number < fifo.next; number++) await sendFifo(number);
      const reader = await amqpClient(server.ports.amqp);
      const [left, right, other, once] = await Promise.all(
        ["left", "right", "modern", "once.fifo"].map(async (queue) => {
          const numbers = [];
          const { messageCount } = await reader.channel.checkQueue(queue);
          await reader.channel.consume(queue, ({ content }) => numbers.push(Number(String(content))), { noAck: true });
          return until(() => numbers.length === messageCount && numbers);
        }),
      );
      const ordered = (numbers) => [...new Set(numbers)].sort((a, b) => a - b);
      expect(left).to.eql(right);
      for (const [kept, state] of [
        [left, classic],
        [other, modern],
      ])
        expect(kept).to.eql(ordered([...kept, ...state.confirmed]));
      expect(once.toSorted((a, b) => a - b)).to.eql(Array.from({ length: fifo.next }, (_, index) => index));
    } finally {
      sqs.destroy();
      await server.stop();
    }
  });
});
