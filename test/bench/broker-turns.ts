// The method of the brokers' benchmarks. Producers send to one queue, and one consumer acknowledges each message, at
// most 1,000 small or 200 large messages behind. A round lasts until all that was sent is confirmed and has arrived.
// Its p99 is of the time from a send to its confirmation. Every broker first runs all the workloads to warm up.
// `ONLY=PATTERN` runs the rows whose names match, and `ROUNDS` and `ROUND_MS` set the rounds' number and length.
import { inTurns } from "./rounds.ts";
import { slowFlush } from "./slow-flush.ts";

const ROUND_MS = Number(process.env.ROUND_MS ?? 1000);
const SETTLING_MS = 300;
const ROUNDS = Number(process.env.ROUNDS ?? 5);
const WARM_UP_MS = 2500;
const SLOW_FLUSH_MS = 2;
const ONLY = new RegExp(process.env.ONLY ?? "");
const WORKLOAD = { connections: 1, inFlight: 1, bytes: 1024, persistent: true, consumes: true };

let queues = 0;

export const isChosen = (name) => ONLY.test(name);

const THIS_DISK = { name: "this disk", environment: {}, flushNanoseconds: 60_000 };

function diskWithSlowFlush() {
  return { name: `${SLOW_FLUSH_MS} ms flush`, isSlow: true, environment: slowFlush(), flushNanoseconds: 2_200_000 };
}

/** A server with a client in this process. A workload may name its own client. */
export function contender({ stop, warmUpMs }, port, client) {
  return { open: (workload) => (workload.client ?? client)(port, workload), stop, warmUpMs };
}

function open(broker, workload) {
  const mostBetween = workload.bytes > WORKLOAD.bytes ? 200 : 1000;
  return broker.open({ ...WORKLOAD, mostBetween, queue: `bench${queues++}`, ...workload });
}

async function runOnce(broker, workload, ms) {
  const load = await open(broker, workload);
  const result = await load.run(ms);
  await load.close();
  return result;
}

/** Proves that the slow flush reaches a broker's journal, and that it waits for it. */
function checkFlushed(name, result) {
  if (result.shortest < SLOW_FLUSH_MS)
    throw new Error(`${name} confirmed a send after ${result.shortest} ms, before the flush.`);
  return result;
}

async function measure(disk, brokers, workload) {
  const loads = [];
  const contenders = {};
  for (const [name, broker] of brokers) {
    const load = await open(broker, workload);
    const mustFlush = disk.isSlow && !broker.confirmsConsumed;
    await load.run(SETTLING_MS);
    loads.push(load);
    contenders[name] = () => load.run(ROUND_MS).then((result) => (mustFlush ? checkFlushed(name, result) : result));
  }
  const figures = await inTurns(contenders, { rounds: ROUNDS });
  for (const load of loads) await load.close();
  return figures;
}

/** A row for each peer. The fastest comes first, and has the target. */
function* rowsOf(name, { ours, ...others }, ratio) {
  const peers = Object.entries(others).toSorted(([, one], [, other]) => other.median - one.median);
  const row = { name, unit: "messages/s", ours };
  if (peers.length === 0) yield row;
  for (const [place, [peer, value]] of peers.entries())
    yield { ...row, peer: { name: peer, value }, target: place === 0 && ratio ? { ratio } : undefined };
}

async function* rowsOn(disk, workloads, starters) {
  const brokers = [];
  try {
    for (const [name, start] of Object.entries(starters)) brokers.push([name, await start(disk)]);
    for (const [name, broker] of brokers) {
      const { warmUpMs = WARM_UP_MS } = broker;
      for (const workload of workloads) await runOnce(broker, workload, Math.round(warmUpMs / workloads.length));
      const unconsumed = { client: workloads[0].client, consumes: false };
      if (disk.isSlow) checkFlushed(name, await runOnce(broker, unconsumed, 100));
    }
    for (const workload of workloads)
      yield* rowsOf(`${workload.name}, ${disk.name}`, await measure(disk, brokers, workload), workload.ratio);
  } finally {
    await Promise.all(brokers.map(([, broker]) => broker.stop()));
  }
}

/**
 * `starters` has a function for `ours` and for each peer, which starts it on a disk and gives `{ open, stop, warmUpMs?,
 * confirmsConsumed? }`. What
 * `open(workload)` gives has `run(ms)` and `close()`.
 */
export async function* sideBySide(workloads, starters, { slowDisk = true } = {}) {
  for (const disk of slowDisk ? [THIS_DISK, diskWithSlowFlush()] : [THIS_DISK]) {
    const chosen = workloads.filter(
      ({ name, persistent = true }) => isChosen(`${name}, ${disk.name}`) && (persistent || !disk.isSlow),
    );
    if (chosen.length > 0) yield* rowsOn(disk, chosen, starters);
  }
}
