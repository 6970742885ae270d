// STOMP and MQTT clients that cost little, so that a benchmark measures the broker. Each gives a workload's `Traffic`.
import { once } from "node:events";
import { connect } from "node:net";
import { generate } from "mqtt-packet";
import { Traffic } from "./traffic.ts";

export async function openSocket(port, traffic) {
  const socket = connect({ port, host: "127.0.0.1", noDelay: true });
  await once(socket, "connect");
  socket.once("close", () => traffic.fail("The broker closed the connection."));
  traffic.onClose(() => socket.destroy());
  return socket;
}

async function ask(socket, request) {
  socket.write(request);
  await once(socket, "data");
}

/** Calls `handle` with the whole frames of each chunk. */
function onStompFrames(socket, handle) {
  let rest = "";
  socket.on("data", (chunk) => {
    const frames = (rest + chunk.toString("latin1")).split("\0");
    rest = frames.pop();
    handle(frames);
  });
}

export async function stompTraffic(port, workload) {
  const { queue, connections, bytes, persistent, consumes, mostBetween } = workload;
  const traffic = new Traffic(workload);
  const destination = `destination:/queue/${queue}`;
  const marks = persistent ? "persistent:true\nreceipt:1" : "persistent:false";
  const frame = `SEND\n${destination}\n${marks}\ncontent-length:${bytes}\n\n${"x".repeat(bytes)}\0`;
  const batch = Buffer.from(frame.repeat(mostBetween));

  async function signIn() {
    const socket = await openSocket(port, traffic);
    await ask(socket, "CONNECT\naccept-version:1.2\nhost:localhost\n\n\0");
    return socket;
  }

  function acknowledgement(message) {
    if (message.length - message.indexOf("\n\n") - 2 !== bytes) traffic.fail(message);
    const start = message.indexOf("\nack:") + 5;
    return `ACK\nid:${message.slice(start, message.indexOf("\n", start))}\n\n\0`;
  }

  for (let index = 0; index < connections; index++) {
    const producer = await signIn();
    const confirmed = traffic.addProducer((count) => producer.write(batch.subarray(0, count * frame.length)));
    onStompFrames(producer, (frames) => {
      for (const answer of frames) if (!answer.includes("RECEIPT")) traffic.fail(answer);
      confirmed(frames.length);
    });
  }
  if (!consumes) return traffic;
  const consumer = await signIn();
  await ask(
    consumer,
    `SUBSCRIBE\nid:0\n${destination}\nack:client-individual\nactivemq.prefetchSize:1000\nreceipt:0\n\n\0`,
  );
  onStompFrames(consumer, (frames) => {
    consumer.write(frames.map(acknowledgement).join(""), "latin1");
    traffic.received(frames.length);
  });
  return traffic;
}

/** QoS 1. A `persistent` consumer has a kept session, so that its messages must be stored. */
export async function mqttTraffic(port, workload) {
  const { queue: topic, bytes, persistent, mostBetween } = workload;
  const traffic = new Traffic(workload);
  const producer = await openSocket(port, traffic);
  const consumer = await openSocket(port, traffic);
  await ask(producer, generate({ cmd: "connect", clientId: `to-${topic}` }));
  await ask(consumer, generate({ cmd: "connect", clientId: `from-${topic}`, clean: !persistent }));
  await ask(consumer, generate({ cmd: "subscribe", messageId: 1, subscriptions: [{ topic, qos: 1 }] }));
  const packets = Array.from({ length: 2 * mostBetween }, (_, index) =>
    generate({ cmd: "publish", topic, qos: 1, messageId: (index % mostBetween) + 1, payload: "x".repeat(bytes) }),
  );
  const batch = Buffer.concat(packets);
  const size = packets[0].length;
  let sent = 0;
  let ackBytes = 0;
  let rest = Buffer.alloc(0);
  const confirmed = traffic.addProducer((count) => {
    producer.write(batch.subarray(sent * size, (sent + count) * size));
    sent = (sent + count) % mostBetween;
  });
  producer.on("data", ({ length }) => {
    const count = (ackBytes + length) >> 2;
    ackBytes = (ackBytes + length) & 3;
    confirmed(count);
  });
  consumer.on("data", (chunk) => {
    const data = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    const count = Math.floor(data.length / size);
    const acks = Buffer.allocUnsafe(count * 4);
    for (let index = 0; index < count; index++)
      acks.writeUInt32BE(0x40020000 + data.readUInt16BE((index + 1) * size - bytes - 2), index * 4);
    rest = data.subarray(count * size);
    consumer.write(acks);
    traffic.received(count);
  });
  return traffic;
}
