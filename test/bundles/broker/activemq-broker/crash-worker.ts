// The process that the crash tests kill. It recovers, says what it found, and then works until it dies.
// Each number is published in a transaction to the queue "in", to "twin" and to two durable subscriptions; a second
// transaction moves it from "in" to "out"; a third takes it from all that hold it. So after any crash, "out" + "in" and
// the others are the same run of numbers.
import { writeSync } from "node:fs";
import { Core } from "../../../../bundles/broker/activemq-broker/core/core.ts";
import { DEFAULT_SETTINGS } from "../../../../bundles/broker/activemq-broker/core/settings.ts";
import { parseDestination } from "../../../../bundles/libraries/messages/destination.ts";
import { bodyText, createMessage } from "../../../../bundles/libraries/messages/message.ts";
import { openJournal } from "../../platform/journal/support.ts";

const BACKLOG = 300;
const say = (fields) => writeSync(1, `${JSON.stringify(fields)}\n`);
const numberOf = ({ body }) => Number.parseInt(bodyText(body), 10);
const message = (to, n) =>
  createMessage(parseDestination(to), { kind: "text", data: String(n).padEnd(300 + (n % 700)) });

const { journal, damage } = openJournal(process.argv[2], { segmentBytes: 64_000 });
const store = journal.open("broker");
const core = new Core(store, DEFAULT_SETTINGS, { log: console, blocked() {} });
const connection = core.connect({ protocol: "vm", clientId: "c" });
const consume = (name, subscription) => connection.consume({ destination: parseDestination(name), subscription });
const source = consume("in");
const sinks = [
  consume("out"),
  consume("twin"),
  ...["a", "b"].map((name) => consume("topic://t", { name, durable: true })),
];
const state = core.state("crash");

function contents(consumer) {
  const deliveries = [];
  for (let delivery = consumer.pull(); delivery; delivery = consumer.pull()) deliveries.push(delivery);
  for (const delivery of deliveries) delivery.release();
  return deliveries.map((delivery) => numberOf(delivery.message));
}

let next = state.get("next") ?? 0;
const [waiting, moved, ...copies] = [source, ...sinks].map(contents);
const pinned = contents(consume("pinned"));
say({
  found: {
    next,
    lists: [[...moved, ...waiting], ...copies],
    pinned,
    damage: damage.map(({ severity }) => severity),
    diskBytes: store.diskBytes,
  },
});

function publish() {
  const transaction = connection.begin();
  const end = next + 1 + (next % 5);
  for (; next < end; next++) {
    transaction.send(message("in,twin,topic://t", next));
    // Messages that nobody takes are what compaction has to carry forward.
    if (next % 1000 === 0) transaction.send(message("pinned", next));
  }
  transaction.commit(
    (error) => publish(say(error ? { error: error.message } : { confirmed: end })),
    () => state.set("next", end),
  );
}

function move() {
  const transaction = connection.begin();
  for (let delivery = source.pull(); delivery; delivery = source.pull()) {
    transaction.send(message("out", numberOf(delivery.message)));
    delivery.ack(transaction);
  }
  let taken;
  for (let spare = core.queues.byName.get("out").depth - BACKLOG; spare > 0; spare--) {
    for (const sink of sinks) {
      taken = sink.pull();
      taken.ack(transaction);
    }
  }
  if (taken) say({ taking: numberOf(taken.message) + 1 });
  transaction.commit(() => setImmediate(move, taken && say({ taken: numberOf(taken.message) + 1 })));
}

for (let lane = 0; lane < 4; lane++) publish();
move();
