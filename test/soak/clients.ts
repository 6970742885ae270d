// One client for each way in and out. `open` connects; `send` resolves once the order is accepted; what arrives goes to
// `receive` before it is acknowledged.
import { once } from "node:events";
import { readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { amqpClient, rheaClient } from "../support/amqp.ts";
import { mqttClient } from "../support/mqtt.ts";
import { destination, message, rawClient } from "../support/openwire.ts";
import { sqsClient } from "../support/sqs.ts";
import { stompClient } from "../support/stomp.ts";

const endOf = (emitter, event = "close") => new Promise((resolve) => emitter.once(event, resolve));

/** Repeats `poll` until `close`. A failure ends the connection. */
function polling(poll) {
  let open = true;
  const ended = (async () => {
    while (open) await poll();
  })().catch(() => undefined);
  const close = () => {
    open = false;
    return ended;
  };
  return { ended, close };
}

export const CLIENTS = {
  async http({ ports }, receive) {
    const backEnd = createServer((request, response) =>
      text(request)
        // A probe after a broken call is no delivery.
        .then((body) => (request.method === "OPTIONS" ? undefined : receive(body)))
        .then(
          () => response.end(),
          () => response.destroy(),
        ),
    );
    await once(backEnd.listen(ports.backEnd, "127.0.0.1"), "listening");
    return {
      async send(body) {
        const response = await fetch(`http://127.0.0.1:${ports.http}/orders`, { method: "POST", body });
        const answer = await response.text();
        if (!response.ok) throw new Error(`${response.status} ${answer}`);
      },
      close() {
        backEnd.close();
        // A connection that stays busy would keep the server from ever closing.
        backEnd.closeAllConnections();
        return endOf(backEnd);
      },
    };
  },

  async file({ inbox, outbox }, receive) {
    const reader = polling(async () => {
      for (const name of (await readdir(outbox)).filter((each) => !each.startsWith("."))) {
        await rename(join(outbox, name), join(outbox, ".taken"));
        receive(await readFile(join(outbox, ".taken"), "utf8"));
        await rm(join(outbox, ".taken"));
      }
      await sleep(200);
    });
    const send = async (body, id) => {
      await writeFile(join(inbox, ".arriving"), body);
      await rename(join(inbox, ".arriving"), join(inbox, `${id}.json`));
    };
    return { ...reader, send };
  },

  async openwire({ ports }, receive) {
    const client = rawClient(connect({ port: ports.openwire, host: "127.0.0.1", noDelay: true }));
    const ended = endOf(client.socket);
    await Promise.race([client.signIn(), ended.then(() => Promise.reject(new Error("The connection ended")))]);
    const consumerId = { type: "ConsumerId", connectionId: client.name, sessionId: 1, value: 1 };
    client.socket.on("data", () => {
      for (const {
        message: { content, messageId },
      } of client.commands.filter(({ type }) => type === "MessageDispatch")) {
        receive(content.toString("utf8", 4));
        client.tell({ type: "MessageAck", consumerId, ackType: 2, lastMessageId: messageId, messageCount: 1 });
      }
      client.commands = client.commands.filter(({ type }) => type !== "MessageDispatch");
    });
    client.tell({ type: "ConsumerInfo", consumerId, destination: destination("out-openwire"), prefetchSize: 20 });
    let sequence = 0;
    const send = async (body) => {
      const refusal = await client.ask(message(client.name, ++sequence, "orders", { content: Buffer.from(body) }));
      if (refusal) throw new Error(refusal);
    };
    return { ended, send, close: () => client.socket.destroy() };
  },

  async stomp({ ports }, receive) {
    const client = await stompClient(ports.stomp);
    client.onFrame = (frame) => {
      if (frame.command !== "MESSAGE") return false;
      receive(frame.text);
      client.write("ACK", { id: frame.headers.ack });
      return true;
    };
    client.write("SUBSCRIBE", { id: "out", destination: "/queue/out-stomp", ack: "client-individual" });
    const send = (body) => client.request("SEND", { destination: "/queue/orders", persistent: true }, body);
    return { ended: endOf(client.socket), send, close: () => client.socket.destroy() };
  },

  async mqtt({ ports }, receive) {
    const client = await mqttClient(ports.mqtt, {
      protocolVersion: 5,
      clientId: "soak",
      clean: false,
      properties: { sessionExpiryInterval: 3600 },
    });
    client.onPacket = ({ cmd, payload, messageId }) => {
      if (cmd !== "publish") return false;
      receive(String(payload));
      client.write({ cmd: "puback", messageId });
      return true;
    };
    client.packets = client.packets.filter((early) => !client.onPacket(early));
    if (!client.connack.sessionPresent) await client.subscribe("out-mqtt", 1);
    const send = async (body) => {
      const { reasonCode } = await client.publish("$queue/orders", body);
      if (reasonCode >= 0x80) throw new Error(`Reason code ${reasonCode}`);
    };
    return { ended: endOf(client.socket), send, close: () => client.socket.destroy() };
  },

  async amqp091({ ports }, receive) {
    const { channel, publish, close } = await amqpClient(ports.amqp);
    const ended = endOf(channel);
    await channel.prefetch(20);
    await channel.consume("out-amqp091", (delivery) => {
      receive(String(delivery.content));
      // The channel may be closing, and the order then comes again.
      Promise.resolve()
        .then(() => channel.ack(delivery))
        .catch(() => undefined);
    });
    return { ended, send: (body) => publish("", "orders", body, { persistent: true }), close };
  },

  async amqp10({ ports }, receive) {
    const client = await rheaClient(ports.amqp);
    const ended = endOf(client.connection, "disconnected");
    client.connection
      .open_receiver({ source: "out-amqp10", autoaccept: false, credit_window: 20 })
      .on("message", ({ message: { body }, delivery }) => {
        receive(body);
        delivery.accept();
      });
    const sender = await client.sender("orders");
    return { ended, send: (body) => sender.post({ body, durable: true }), close: () => client.connection.close() };
  },

  async sqs({ ports }, receive) {
    const sqs = sqsClient(ports.sqs);
    const QueueUrl = sqs.urlOf("out-sqs");
    const reader = polling(async () => {
      const messages = await sqs.take(QueueUrl, { WaitTimeSeconds: 1, VisibilityTimeout: 10 });
      for (const { Body } of messages) receive(Body);
      if (messages.length > 0)
        await sqs.deleteMessageBatch({
          QueueUrl,
          Entries: messages.map(({ ReceiptHandle }, index) => ({ Id: `e${index}`, ReceiptHandle })),
        });
      if (messages.length < 10) await sleep(200);
    });
    const send = (MessageBody) => sqs.sendMessage({ QueueUrl: sqs.urlOf("orders"), MessageBody });
    return { ended: reader.ended, send, close: () => reader.close().then(() => sqs.destroy()) };
  },

  async kafka({ kafkaClient }, receive) {
    const reader = polling(async () => {
      for (const { value } of await kafkaClient.take()) receive(value);
      await sleep(200);
    });
    return { ...reader, send: (value, key) => kafkaClient.send("orders", [{ key, value }]) };
  },
};

export const WAYS = Object.keys(CLIENTS);
