import { once } from "node:events";
import { expect } from "chai";
import { generate } from "mqtt-packet";
import { createWebSocketStream, WebSocket } from "ws";
import { amqpClient } from "../../../support/amqp.ts";
import { startBroker } from "../../../support/broker.ts";
import { rejection, until } from "../../../support/index.ts";
import { mqttClient } from "../../../support/mqtt.ts";
import { sqsClient } from "../../../support/sqs.ts";
import { stompClient, stompFrame } from "../../../support/stomp.ts";

const MB = 1 << 20;

describe("what clients send to the broker", () => {
  let box;
  const depth = (name) => box.broker.admin.destination({ kind: "queue", name })?.depth ?? 0;

  const use = () =>
    box.container.services
      .get("test.Budget")
      .uses()
      .find(({ kind }) => kind === "broker");

  before(async () => {
    box = await startBroker({
      features: ["broker-stomp", "broker-mqtt", "broker-amqp", "broker-sqs"],
      connectors: { stomp: "stomp", mqtt: "mqtt", amqp: "amqp", sqs: "sqs", ws: "ws" },
      etc: { "serai.cfg": "memoryBudget = 4mb\nmaxConnections = 30\n" },
    });
    await box.deploy(
      "budget.js",
      'import { budget } from "caravanserai/internal"; export const start = (ctx) => ctx.services.register("test.Budget", budget);',
    );
  });
  afterEach(() => until(() => use().bytes === 0, "the budget to be given back"));
  after(() => box.stop());

  it("is read only as far as the memory budget goes, while small messages pass, and all of it arrives", async () => {
    const packet = generate({
      cmd: "publish",
      topic: "$queue/large",
      payload: Buffer.alloc(2 * MB),
      qos: 1,
      messageId: 1,
    });
    const devices = await Promise.all(Array.from({ length: 6 }, () => mqttClient(box.ports.mqtt)));
    for (const { socket } of devices) socket.write(packet.subarray(0, MB));
    await until(() => use().waiting === 5);
    expect(use().bytes).to.equal(packet.length);
    const other = await mqttClient(box.ports.mqtt);
    await other.publish("$queue/small", "passes");
    for (const { socket } of devices) socket.write(packet.subarray(MB));
    for (const device of devices) await device.next("puback");
    expect([depth("large"), depth("small")]).to.eql([6, 1]);
    await Promise.all([other, ...devices].map((client) => client.end()));
  });

  it("waits its turn on every protocol, also without an announced size, and goes on when the holder leaves", async () => {
    const holder = await stompClient(box.ports.stomp);
    holder.socket.write(stompFrame("SEND", { destination: "never" }, "x".repeat(3 * MB)).subarray(0, 2 * MB));
    await until(() => use().bytes > MB);
    const text = "x".repeat(900_000);
    const webSocket = new WebSocket(`ws://127.0.0.1:${box.ports.ws}`, "stomp");
    await once(webSocket, "open");
    const page = await stompClient(0, {}, createWebSocketStream(webSocket));
    const amqp = await amqpClient(box.ports.amqp);
    await amqp.channel.assertQueue("turns");
    const sent = Promise.all([page.request("SEND", { destination: "turns" }, text), amqp.publish("", "turns", text)]);
    await until(() => use().waiting === 2);
    expect(depth("turns")).to.equal(0);
    holder.socket.destroy();
    await sent;
    const sqs = sqsClient(box.ports.sqs);
    await sqs.sendMessage({ QueueUrl: sqs.urlOf("turns"), MessageBody: text });
    expect([depth("turns"), depth("never")]).to.eql([3, 0]);
    sqs.destroy();
    webSocket.terminate();
    await amqp.close();
  });

  it("is read a few thousand frames at a time, so that a flood leaves others their turn", async () => {
    const device = await mqttClient(box.ports.mqtt);
    const published = () => box.broker.admin.destination({ kind: "topic", name: "flood" })?.enqueued ?? 0;
    const count = 60_000;
    device.socket.write(Buffer.concat(Array(count).fill(generate({ cmd: "publish", topic: "flood", payload: "" }))));
    let mostInOneTurn = 0;
    for (let before = 0; before < count; before = published()) {
      await new Promise(setImmediate);
      mostInOneTurn = Math.max(mostInOneTurn, published() - before);
    }
    expect(mostInOneTurn).to.be.at.most(2 * 4096);
    await device.end();
  });

  it("comes over no more connections than the container's cap, on all connectors together", async () => {
    const connections = () => box.connectors.list().reduce((sum, connector) => sum + connector.connections, 0);
    await until(() => connections() === 0);
    const clients = await Promise.all(Array.from({ length: 30 }, () => stompClient(box.ports.stomp)));
    await rejection(mqttClient(box.ports.mqtt));
    expect(await box.exec("log:display")).to.include("maxConnections of 30");
    await Promise.all(clients.map((client) => client.end()));
    await until(() => connections() === 0);
    await (await mqttClient(box.ports.mqtt)).end();
  });
});
