// file: beside Camel 4.22's, each in a server of its own (servers.ts), timed from outside. Camel has its full JIT and the
// parallel collector. Both poll every 10 ms and finish files in order: Camel on one thread, while we flush several ahead.
// Ours sees a file lie still for 10 ms, where the default is 1 s.
// - Small files: 3,000 of 1 KB arrive at once, are written to another folder, and are archived. Time runs from their
//   arrival until the last is archived, and every output is checked. The p99 is of the time from the birth of an output
//   to the archiving of its source, as the file system has them. We claim each file, write it under a hidden name, and
//   flush it and its folder. Camel flushes nothing, and runs twice: with the same claim and hidden name
//   (readLock=markerFile, tempPrefix), and with its defaults, which have neither. Five rounds, after three to warm up.
// - Split: a log of 50 MB goes through a streaming split whose step cuts each line into 11 fields. The count is checked.
//   Camel's heap is 64 MB here, since its collector fills whatever it is given.
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder, until, writeFiles } from "../support/index.ts";
import { LINES_IN_50_MB, logText, throughRoute } from "./log-lines.ts";
import { inTurns, percentile } from "./rounds.ts";
import { appears, CAMEL, isChosen, memoryOf, routeOf, SCALE, sendTo, startCamel, startOurs } from "./servers.ts";
import { slowFlush } from "./slow-flush.ts";

const FILES = Math.ceil(3000 * SCALE);
const POLL = "initialDelay=0&delay=10";
const OUR_POLL = `${POLL}&readLockCheckInterval=10`;
const names = Array.from({ length: FILES }, (_, index) => `order-${String(index).padStart(5, "0")}.txt`);
const contentOf = (name) => name.padEnd(1024, ".");

/** The new folder takes the place of the empty one, so that all its files arrive in one moment. */
async function throughFolders(home, from, to) {
  const [inbox, outbox, archive] = [from, to, `${from}/.camel`].map((name) => join(home, name));
  const staged = writeFiles(join(home, "staged"), Object.fromEntries(names.map((name) => [name, contentOf(name)])));
  const began = performance.now();
  renameSync(staged, inbox);
  // Camel takes them in the order of the listing.
  for (const name of names.toReversed()) await appears(join(archive, name));
  const lastSeen = { at: performance.now(), time: Date.now() };
  const ends = names.map((name) => statSync(join(archive, name)).ctimeMs);
  const elapsed = lastSeen.at - began - Math.max(0, lastSeen.time - Math.max(...ends));
  const latencies = names.map((name, index) => ends[index] - statSync(join(outbox, name)).birthtimeMs);
  for (const name of names)
    if (readFileSync(join(outbox, name), "utf8") !== contentOf(name)) throw new Error(`${name} is wrong.`);
  await until(() => readdirSync(inbox).length === 1);
  // Files that have just been deleted would slow the making of new ones on ext4.
  for (const folder of [archive, outbox]) renameSync(folder, join(home, randomUUID()));
  return { value: (FILES * 1000) / elapsed, p99: percentile(latencies, 0.99) };
}

async function* smallFiles(disk, env) {
  const routes = [routeOf(`file:in?${OUR_POLL}`, sendTo("file:out"))];
  const ours = await startOurs({ "deploy/routes.yaml": JSON.stringify(routes) }, { env });
  const careful = routeOf(`file:in?${POLL}&readLock=markerFile`, sendTo("file:out?tempPrefix=."));
  const camel = await startCamel([careful, routeOf(`file:plain?${POLL}`, sendTo("file:plain-out"))], { env });
  try {
    await until(() => existsSync(join(camel.home, "plain")), "Camel", 60_000);
    const contenders = {
      ours: () => throughFolders(ours.home, "in", "out"),
      careful: () => throughFolders(camel.home, "in", "out"),
      plain: () => throughFolders(camel.home, "plain", "plain-out"),
    };
    await inTurns({ careful: contenders.careful, plain: contenders.plain }, { rounds: 2 });
    await inTurns(contenders, { rounds: 1 });
    const figures = await inTurns(contenders);
    const row = { name: `Small files in and out, ${disk}`, unit: "files/s", ours: figures.ours, target: { ratio: 2 } };
    yield { ...row, peer: { name: `${CAMEL}, claimed and renamed`, value: figures.careful } };
    yield { ...row, peer: { name: `${CAMEL}, defaults`, value: figures.plain } };
  } finally {
    await Promise.all([ours.stop(), camel.stop()]);
  }
}

const OUR_SPLIT = `import { from, tokenize } from "caravanserai/routes";
let whole = 0;
function cutLine(x) {
  x.body = x.body.slice(x.body.indexOf("[]: ") + 4).split(" ");
  if (x.body.length === 11) whole++;
}
function takeCount() {
  const counted = whole;
  whole = 0;
  return counted;
}
export const routes = [
  from("file:in?${OUR_POLL}&delete=true").split(tokenize("\\n"), { streaming: true }).process(cutLine).end()
    .setBody(takeCount).to("file:out"),
];`;

const CAMELS_SPLIT = [
  { beans: [{ name: "cutLine", type: "#class:CutLine" }] },
  routeOf(
    `file:in?${POLL}&delete=true`,
    { split: { streaming: true, tokenize: { token: "\n" }, steps: [{ process: { ref: "cutLine" } }] } },
    { setBody: { method: { ref: "cutLine", method: "takeCount" } } },
    { convertBodyTo: { type: "String" } },
    sendTo("file:out?tempPrefix=."),
  ),
];

async function* split() {
  const lines = Math.ceil(LINES_IN_50_MB * SCALE);
  const log = join(temporaryFolder(), "perf.log");
  writeFileSync(log, logText(lines));
  const ours = await startOurs({ "deploy/split.ts": OUR_SPLIT });
  const camel = await startCamel(CAMELS_SPLIT, { classes: ["CutLine.java"], heap: "64m" });
  try {
    const contenders = { ours: () => throughRoute(ours, log, lines), camel: () => throughRoute(camel, log, lines) };
    await inTurns(contenders, { rounds: 4 });
    const figures = await inTurns(contenders);
    const name = "Streaming split of 50 MB";
    const peer = (value) => ({ lowerIsBetter: true, peer: { name: CAMEL, value } });
    yield { name, unit: "s", ours: figures.ours, ...peer(figures.camel), target: { ratio: 2 } };
    const [ourPeak, camelsPeak] = [ours, camel].map(({ pid }) => memoryOf(pid, "VmHWM"));
    yield { name: `${name}, peak memory`, unit: "MB", ours: ourPeak, ...peer(camelsPeak), target: { ratio: 3 } };
  } finally {
    await Promise.all([ours.stop(), camel.stop()]);
  }
}

export default async function* () {
  if (isChosen("small files, this disk")) yield* smallFiles("this disk");
  if (isChosen("small files, slow flush")) yield* smallFiles("2 ms flush", slowFlush());
  const moreThreads = () => ({ ...slowFlush(), UV_THREADPOOL_SIZE: "16" });
  if (isChosen("small files, more threads")) yield* smallFiles("2 ms flush, UV_THREADPOOL_SIZE=16", moreThreads());
  if (isChosen("split")) yield* split();
}
