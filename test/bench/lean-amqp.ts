// AMQP clients that cost little. The libraries' encoders make each kind of frame once, and only its number changes.
import { randomBytes } from "node:crypto";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import rhea from "rhea";
import frames from "rhea/lib/frames.js";
import terminus from "rhea/lib/terminus.js";
import { until } from "../support/index.ts";
import { openSocket } from "./lean-clients.ts";
import { Traffic } from "./traffic.ts";

const require = createRequire(import.meta.url);
// amqplib does not export its encoder.
const defs = require(join(dirname(require.resolve("amqplib")), "lib/defs.js"));

const LARGEST_FRAME = 131_072;
const WHOLE_UP_TO = 2048;
const PLENTY = 2 ** 31 - 1;
/** Stands in a frame where its number goes. */
const NUMBER = 0x7a7b7c7d;
const NUMBER_BYTES = Buffer.from(NUMBER.toString(16), "hex");

/** Calls `handle` for each frame, of which only the start is there if it is long, and `after` for each chunk. */
function onFrames(socket, sizeAt, handle, after) {
  let rest = Buffer.alloc(0);
  let skip = 0;
  socket.removeAllListeners("data").on("data", (chunk) => {
    const data = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    let at = skip;
    while (at + 8 <= data.length) {
      const size = sizeAt(data, at);
      if (at + Math.min(size, WHOLE_UP_TO) > data.length) break;
      handle(data, at, size);
      at += size;
    }
    skip = Math.max(0, at - data.length);
    rest = data.subarray(at);
    after?.();
  });
}

/** Gives a function that writes so many copies of the frame, numbered on from `first`. */
function numbered(socket, frame, first, most) {
  const places = [...new Set([frame.indexOf(NUMBER_BYTES), frame.lastIndexOf(NUMBER_BYTES, 64)])].filter(
    (at) => at >= 0,
  );
  // A copy is changed again only after the broker has answered it.
  const ring = Buffer.concat(Array.from({ length: 2 * most }, () => frame));
  let next = first;
  let slot = 0;
  return (count) => {
    if (slot + count > 2 * most) slot = 0;
    const start = slot * frame.length;
    for (const end = slot + count; slot < end; slot++) {
      for (const place of places) ring.writeUInt32BE(next, slot * frame.length + place);
      next++;
    }
    if (count > 0) socket.write(ring.subarray(start, slot * frame.length));
  };
}

/** Opens a socket, and gives `ask`, which writes and then waits for an answer of one kind. */
async function converse(port, traffic, sizeAt, kindAt) {
  const socket = await openSocket(port, traffic);
  const heard = new Set();
  onFrames(socket, sizeAt, (data, at) => heard.add(kindAt(data, at)));
  async function ask(parts, answer) {
    socket.write(Buffer.concat(parts));
    await until(() => heard.has(answer), `the AMQP answer ${answer}`);
  }
  return { socket, ask };
}

function acknowledgeAll(socket, traffic, { sizeAt, isMessage, acknowledge }) {
  let count = 0;
  const handle = (data, at, size) => {
    if (isMessage(data, at, size)) count++;
  };
  onFrames(socket, sizeAt, handle, () => {
    acknowledge(count);
    traffic.received(count);
    count = 0;
  });
}

const classicSize = (data, at) => data.readUInt32BE(at + 3) + 8;
const classicMethod = (data, at) => data.readUInt32BE(at + 7);
const method = (name, channel, fields) => defs.encodeMethod(defs[name], channel, fields);

async function classicChannel(port, traffic) {
  const { socket, ask } = await converse(port, traffic, classicSize, classicMethod);
  const login = { clientProperties: {}, mechanism: "PLAIN", response: Buffer.from("\0guest\0guest"), locale: "en_US" };
  await ask([Buffer.from("AMQP\0\0\x09\x01")], defs.ConnectionStart);
  await ask([method("ConnectionStartOk", 0, login)], defs.ConnectionTune);
  const tuned = method("ConnectionTuneOk", 0, { channelMax: 1, frameMax: LARGEST_FRAME, heartbeat: 0 });
  await ask([tuned, method("ConnectionOpen", 0, { virtualHost: "/" })], defs.ConnectionOpenOk);
  await ask([method("ChannelOpen", 1, { outOfBand: "" })], defs.ChannelOpenOk);
  return { socket, ask };
}

function classicMessage(queue, bytes) {
  const body = Buffer.concat([Buffer.of(3, 0, 1, 0, 0, 0, 0), randomBytes(bytes), Buffer.of(0xce)]);
  body.writeUInt32BE(bytes, 3);
  const properties = defs.encodeProperties(defs.BasicProperties, 1, bytes, { deliveryMode: 2 });
  return Buffer.concat([method("BasicPublish", 1, { exchange: "", routingKey: queue }), properties, body]);
}

/** AMQP 0-9-1, with publisher confirms. */
export async function classicTraffic(port, workload, queueArguments = {}) {
  const { queue, bytes, inFlight, consumes, mostBetween } = workload;
  const traffic = new Traffic(workload);
  const producer = await classicChannel(port, traffic);
  await producer.ask(
    [method("QueueDeclare", 1, { queue, durable: true, arguments: queueArguments })],
    defs.QueueDeclareOk,
  );
  await producer.ask([method("ConfirmSelect", 1, {})], defs.ConfirmSelectOk);
  const confirmed = traffic.addProducer(numbered(producer.socket, classicMessage(queue, bytes), 1, inFlight));
  let counted = 0;
  let highest = 0;
  const onConfirm = (data, at) => {
    if (classicMethod(data, at) !== defs.BasicAck) traffic.fail(`The broker answered ${classicMethod(data, at)}.`);
    highest = Math.max(highest, data.readUInt32BE(at + 15));
  };
  onFrames(producer.socket, classicSize, onConfirm, () => {
    confirmed(highest - counted);
    counted = highest;
  });
  if (!consumes) return traffic;

  const { socket, ask } = await classicChannel(port, traffic);
  const prefetch = method("BasicQos", 1, { prefetchCount: mostBetween });
  await ask([prefetch, method("BasicConsume", 1, { queue, arguments: {} })], defs.BasicConsumeOk);
  acknowledgeAll(socket, traffic, {
    sizeAt: classicSize,
    isMessage: (data, at, size) => data[at] === 3 && size === bytes + 8,
    acknowledge: numbered(socket, method("BasicAck", 1, { deliveryTag: NUMBER, multiple: false }), 1, mostBetween),
  });
  return traffic;
}

const CODES = { flow: 0x13, attach: 0x12, transfer: 0x14, disposition: 0x15, accepted: 0x24, saslOutcome: 0x44 };
const modernSize = (data, at) => (data[at] === "A".charCodeAt(0) ? 8 : data.readUInt32BE(at));
const modernKind = (data, at) => data[at + 10];
const performative = (name, fields, payload) => frames.write_frame(frames.amqp_frame(0, frames[name](fields), payload));

async function modernLink(port, traffic, address, receiver) {
  const { socket, ask } = await converse(port, traffic, modernSize, modernKind);
  const login = frames.sasl_init({ mechanism: "PLAIN", initial_response: Buffer.from("\0guest\0guest") });
  await ask([Buffer.from("AMQP\x03\x01\0\0"), frames.write_frame(frames.sasl_frame(login))], CODES.saslOutcome);
  const windows = { next_outgoing_id: 0, incoming_window: PLENTY, outgoing_window: PLENTY };
  const source = terminus.source(receiver ? { address } : {}).described();
  const target = terminus.target(receiver ? {} : { address }).described();
  const link = { name: "bench", handle: 0, role: receiver, snd_settle_mode: 0, initial_delivery_count: 0 };
  const opening = [
    Buffer.from("AMQP\0\x01\0\0"),
    performative("open", { container_id: rhea.generate_uuid(), max_frame_size: LARGEST_FRAME }),
    performative("begin", windows),
    performative("attach", { ...link, source, target }),
  ];
  await ask(opening, receiver ? CODES.attach : CODES.flow);
  const credit = { ...windows, next_incoming_id: 0, handle: 0, delivery_count: 0, link_credit: PLENTY };
  if (receiver) socket.write(performative("flow", credit));
  return socket;
}

/** AMQP 1.0, unsettled both ways. Every broker gives far more credit than there are messages in flight. */
export async function modernTraffic(port, workload, address = workload.queue) {
  const { bytes, inFlight, consumes, mostBetween } = workload;
  const traffic = new Traffic(workload);
  const producer = await modernLink(port, traffic, address, false);
  const message = rhea.message.encode({ durable: true, body: rhea.message.data_section(randomBytes(bytes)) });
  const transfer = { handle: 0, delivery_id: NUMBER, delivery_tag: NUMBER_BYTES, message_format: 0 };
  const confirmed = traffic.addProducer(numbered(producer, performative("transfer", transfer, message), 0, inFlight));
  const accepted = new Set();
  let oldestOpen = 0;
  const onAnswer = (data, at, size) => {
    if (modernKind(data, at) === CODES.flow) return;
    const { first, last, state } = frames.read_frame(data.subarray(at, at + size)).performative;
    if (state?.descriptor.value !== CODES.accepted) traffic.fail(`The broker answered ${data.toString("latin1", at)}`);
    // RabbitMQ's ranges may overlap.
    for (let id = Math.max(first, oldestOpen); id <= (last ?? first); id++) accepted.add(id);
  };
  onFrames(producer, modernSize, onAnswer, () => {
    const before = oldestOpen;
    while (accepted.delete(oldestOpen)) oldestOpen++;
    confirmed(oldestOpen - before);
  });
  if (!consumes) return traffic;

  const consumer = await modernLink(port, traffic, address, true);
  const outcome = { role: true, first: NUMBER, settled: true, state: rhea.message.accepted().described() };
  acknowledgeAll(consumer, traffic, {
    sizeAt: modernSize,
    isMessage: (data, at, size) => modernKind(data, at) === CODES.transfer && size > bytes,
    acknowledge: numbered(consumer, performative("disposition", outcome), 0, mostBetween),
  });
  return traffic;
}
