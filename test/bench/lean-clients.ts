// Clients that cost little, so that a benchmark measures the broker. Each `pair` is one producer and one acknowledging
// consumer.
import { once } from "node:events";
import { connect } from "node:net";
import { generate } from "mqtt-packet";
import { median } from "../support/median.ts";

const BODY = "x".repeat(1024);
const MOST_BETWEEN = 1000;
let pairs = 0;

async function open(port) {
  const socket = connect({ port, host: "127.0.0.1", noDelay: true });
  await once(socket, "connect");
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

export async function stompPair(port, { persistent }) {
  const producer = await open(port);
  const consumer = await open(port);
  const destination = `destination:/queue/bench.${pairs++}`;
  for (const socket of [producer, consumer]) await ask(socket, "CONNECT\naccept-version:1.2\nhost:localhost\n\n\0");
  await ask(
    consumer,
    `SUBSCRIBE\nid:0\n${destination}\nack:client-individual\nactivemq.prefetchSize:1000\nreceipt:0\n\n\0`,
  );
  const frame = `SEND\n${destination}\n${persistent ? "persistent:true\nreceipt:1\n" : "persistent:false\n"}content-length:1024\n\n${BODY}\0`;
  const batch = Buffer.from(frame.repeat(MOST_BETWEEN));
  const pair = {
    confirms: persistent,
    sockets: [producer, consumer],
    send: (count) => producer.write(batch.subarray(0, count * frame.length)),
  };
  onStompFrames(producer, (frames) => pair.confirmed(frames.length));
  onStompFrames(consumer, (frames) => {
    const acks = frames.map((message) => {
      const start = message.indexOf("\nack:") + 5;
      return `ACK\nid:${message.slice(start, message.indexOf("\n", start))}\n\n\0`;
    });
    consumer.write(acks.join(""), "latin1");
    pair.received(frames.length);
  });
  return pair;
}

/** QoS 1. A `persistent` consumer has a kept session, so that its messages must be stored. */
export async function mqttPair(port, { persistent }) {
  const producer = await open(port);
  const consumer = await open(port);
  const topic = `bench/${pairs++}`;
  await ask(producer, generate({ cmd: "connect", clientId: `to-${topic}` }));
  await ask(consumer, generate({ cmd: "connect", clientId: `from-${topic}`, clean: !persistent }));
  await ask(consumer, generate({ cmd: "subscribe", messageId: 1, subscriptions: [{ topic, qos: 1 }] }));
  const packets = Array.from({ length: 2 * MOST_BETWEEN }, (_, index) =>
    generate({ cmd: "publish", topic, qos: 1, messageId: (index % MOST_BETWEEN) + 1, payload: BODY }),
  );
  const batch = Buffer.concat(packets);
  const size = packets[0].length;
  let sent = 0;
  let ackBytes = 0;
  let rest = Buffer.alloc(0);
  const pair = {
    confirms: true,
    sockets: [producer, consumer],
    send(count) {
      producer.write(batch.subarray(sent * size, (sent + count) * size));
      sent = (sent + count) % MOST_BETWEEN;
    },
  };
  producer.on("data", ({ length }) => {
    const count = (ackBytes + length) >> 2;
    ackBytes = (ackBytes + length) & 3;
    pair.confirmed(count);
  });
  consumer.on("data", (chunk) => {
    const data = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    const count = Math.floor(data.length / size);
    const acks = Buffer.allocUnsafe(count * 4);
    for (let index = 0; index < count; index++)
      acks.writeUInt32BE(0x40020000 + data.readUInt16BE((index + 1) * size - BODY.length - 2), index * 4);
    rest = data.subarray(count * size);
    consumer.write(acks);
    pair.received(count);
  });
  return pair;
}

/**
 * Messages a second: sends for `ms` with `inFlight` unconfirmed, and counts until the last one is received and
 * confirmed.
 */
export function measure(pair, inFlight, ms) {
  const start = performance.now();
  let sent = 0;
  let confirmed = 0;
  let received = 0;
  return new Promise((resolve, reject) => {
    const pump = () => {
      const elapsed = performance.now() - start;
      const count =
        elapsed > ms
          ? 0
          : Math.min(pair.confirms ? inFlight - (sent - confirmed) : Infinity, MOST_BETWEEN - (sent - received));
      if (count > 0) pair.send(count);
      sent += count;
      if (received === sent && (!pair.confirms || confirmed === sent)) resolve((received * 1000) / elapsed);
    };
    pair.confirmed = (count) => {
      confirmed += count;
      pump();
    };
    pair.received = (count) => {
      received += count;
      pump();
    };
    for (const socket of pair.sockets)
      socket.once("close", () => reject(new Error("The broker closed the connection")));
    pump();
  });
}

/** For each pair the median of three runs, taken in turns after a warm-up. */
export async function compare(contenders, inFlight, { warmUpMs = 1200, runMs = 700 } = {}) {
  for (const pair of contenders) await measure(pair, inFlight, warmUpMs);
  const rates = contenders.map(() => []);
  for (let run = 0; run < 3; run++)
    for (const [index, pair] of contenders.entries()) rates[index].push(await measure(pair, inFlight, runMs));
  for (const { sockets } of contenders) sockets.forEach((socket) => socket.destroy());
  return rates.map(median);
}
