// Runs in a thread of its own. When the main thread's pulse stops, it asks through the inspector whose code holds it.
import { appendFileSync, rmSync, writeFileSync } from "node:fs";
import { parentPort, workerData } from "node:worker_threads";
import { WAITING_FOR_MAIN } from "../internal/running.ts";
import { textLine } from "../log/layout.ts";
import { describeSighting, type Culprit, type Sighting } from "./sightings.ts";
import type { WatchdogData, WatchdogLimits, WatchdogOrder } from "./watchdog.ts";

const { pulse, running, probe, logFile, sightingFile, mainPid, maxResident = Infinity } = workerData as WatchdogData;

const TICK_MS = 100;
/** A heap overflow holds the thread for a while before it ends the process, so a stall this long is put on file. */
const SUSPICIOUS_MS = 400;
const SUSPICIOUS_GROWTH = 24 * 2 ** 20;
const FORGET_AFTER_BEATS = 3;
/** A thread that is in a native call does not answer. */
const ANSWER_MS = 300;
/** EX_SOFTWARE. */
const EXIT_CODE = 70;

const bundles = new Map<number, Culprit>();
let limits: WatchdogLimits = { warnMs: 0, endMs: 0 };
let lastBeat = -1;
/** Counted in ticks, so that a machine that was suspended has blocked nothing. */
let stalledMs = 0;
let warned = false;
let lastResident = Infinity;
/** What is on file, and the beat at which it was seen. */
let noted: { readonly culprit: Culprit | undefined; readonly beat: number } | undefined;
let looking = false;

/** Resolves with `null` if the main thread does not answer. */
function evaluate(expression: string): Promise<unknown> {
  if (!process.features.inspector) return Promise.resolve(null);
  const session = new (process.getBuiltinModule("node:inspector").Session)();
  session.connectToMainThread();
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ANSWER_MS, null);
    session.post("Runtime.evaluate", { expression, returnByValue: true }, (_error, answer) => {
      clearTimeout(timer);
      resolve(answer?.result.value);
    });
  }).finally(() => session.disconnect());
}

async function findCulprit(): Promise<Culprit | undefined> {
  const seen = await evaluate(`process[Symbol.for(${JSON.stringify(probe)})]()`);
  // One look may fall between two runs of the culprit's code, so what was seen earlier in this stall counts too.
  return (seen as Culprit | undefined) ?? noted?.culprit ?? bundles.get(Atomics.load(running, 0));
}

/** A full disk must not keep the watchdog from ending a process. */
function tryWriting(write: () => void): void {
  try {
    write();
  } catch {
    // There is nowhere else to say it.
  }
}

function putOnFile(sighting: Sighting): void {
  noted = { culprit: sighting.culprit, beat: lastBeat };
  if (sightingFile !== undefined) tryWriting(() => writeFileSync(sightingFile, JSON.stringify(sighting)));
}

/** The main thread may never log again, so this goes straight to the file. */
function log(level: "WARN" | "ERROR", message: string): void {
  const bundle = { id: 0, name: "caravanserai", version: "watchdog" };
  const line = textLine({ time: Date.now(), level, logger: "caravanserai.watchdog", bundle, message });
  tryWriting(() => appendFileSync(logFile, `${line}\n`));
  if (level === "ERROR") tryWriting(() => writeFileSync(2, `${line}\n`));
}

async function endProcess(sighting: Sighting): Promise<void> {
  putOnFile(sighting);
  if (mainPid === undefined) {
    log("ERROR", `The container ends, since ${describeSighting(sighting)}.`);
    await evaluate(`process.reallyExit(${EXIT_CODE})`);
  }
  process.kill(process.pid, "SIGKILL");
}

async function look(isFull: boolean): Promise<void> {
  const beat = lastBeat;
  const wasStalled = stalledMs >= SUSPICIOUS_MS;
  const culprit = await findCulprit();
  if (isFull) return endProcess({ kind: "memory", culprit });
  // If the pulse is back, the stack that was seen may be somebody else's.
  if (wasStalled && Atomics.load(pulse, 0) !== beat) return;
  // The container's own long tasks, such as reading a large journal, would only begin again after a restart.
  const mayEnd = culprit !== undefined || mainPid !== undefined;
  if (mayEnd && limits.endMs > 0 && stalledMs >= limits.endMs)
    return endProcess({ kind: "blocked", culprit, timeoutMs: limits.endMs });
  if (!culprit) return;
  putOnFile({ kind: "busy", culprit });
  if (warned || limits.warnMs <= 0 || stalledMs < limits.warnMs) return;
  warned = true;
  log("WARN", `The bundle ${culprit.name} is blocking the thread.`);
  parentPort!.postMessage(culprit);
}

function followPulse(): void {
  const beat = Atomics.load(pulse, 0);
  const isExcused = Atomics.load(pulse, 1) === 1 || Atomics.load(running, 0) === WAITING_FOR_MAIN;
  stalledMs = beat === lastBeat && !isExcused ? stalledMs + TICK_MS : 0;
  warned &&= stalledMs > 0;
  lastBeat = beat;
  if (!noted || beat - noted.beat < FORGET_AFTER_BEATS) return;
  noted = undefined;
  if (sightingFile !== undefined) tryWriting(() => rmSync(sightingFile, { force: true }));
}

function tick(): void {
  if (mainPid !== undefined && process.ppid !== mainPid) process.kill(process.pid, "SIGKILL");
  followPulse();
  const resident = process.memoryUsage.rss();
  const grows = sightingFile !== undefined && resident - lastResident > SUSPICIOUS_GROWTH;
  const isFull = resident > maxResident;
  const isLate = [limits.warnMs, limits.endMs].some((limit) => limit > 0 && stalledMs === roundedUp(limit));
  const isDue = stalledMs > 0 && (isLate || stalledMs % SUSPICIOUS_MS === 0);
  lastResident = resident;
  if (looking || !(isFull || grows || isDue)) return;
  looking = true;
  void look(isFull).finally(() => {
    looking = false;
  });
}

function roundedUp(ms: number): number {
  return Math.ceil(ms / TICK_MS) * TICK_MS;
}

parentPort!.on("message", (order: WatchdogOrder) => {
  if ("limits" in order) ({ limits } = order);
  else bundles.set(order.bundle.bundleId, order.bundle);
});

setInterval(() => {
  try {
    tick();
  } catch {
    // Reading the process's size needs a file descriptor, and there may be none just now.
  }
}, TICK_MS);
