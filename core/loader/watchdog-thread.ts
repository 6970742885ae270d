// Runs in a worker. When the main thread's pulse stops, it looks at that thread's stack through the inspector.
import { appendFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parentPort, workerData } from "node:worker_threads";
import { textLine } from "../log/layout.ts";
import type { Blockage, WatchdogData } from "./watchdog.ts";

const { pulse, thresholdMs, logFile } = workerData as WatchdogData;

/** The inspector gives a user's script as the URL of a path, which ends in the script's name. */
function scriptOf(url: string): string {
  const path = url.startsWith("file:") ? fileURLToPath(url.replaceAll("#", "%23")) : url;
  return path.slice(Math.max(0, path.indexOf("serai-bundle:")));
}

async function findBlockage(): Promise<Blockage | undefined> {
  const { Session } = await import("node:inspector");
  const session = new Session();
  const scripts = new Map<string, string>();
  session.connectToMainThread();
  session.on("Debugger.scriptParsed", ({ params }) => scripts.set(params.scriptId, scriptOf(params.url)));
  return new Promise((resolve) => {
    session.once("Debugger.paused", ({ params }) => {
      const frames = params.callFrames.map(({ location }) => ({
        ...location,
        script: scripts.get(location.scriptId) ?? "",
      }));
      const inBundles = frames.filter(({ script }) => script.startsWith("serai-bundle:"));
      const frame = inBundles.find(({ script }) => !script.includes("@caravanserai/")) ?? inBundles[0];
      session.post("Debugger.resume", () => session.disconnect());
      const bundle = decodeURI(frame?.script.replaceAll(/^serai-bundle:|#\d+$/g, "") ?? "");
      resolve(
        frame && { bundle, script: frame.script, line: frame.lineNumber + 1, column: (frame.columnNumber ?? 0) + 1 },
      );
    });
    session.post("Debugger.enable");
    session.post("Debugger.pause");
  });
}

async function report(stoppedAt: number): Promise<void> {
  const blockage = await findBlockage();
  // If the pulse is back, the stack that was seen is somebody else's.
  if (!blockage || Atomics.load(pulse, 0) !== stoppedAt) return;
  // The main thread may never log again, so this goes straight to the file.
  const message = `The bundle ${blockage.bundle} is blocking the thread. If it never lets go, end the process and start with --safe.`;
  const bundle = { id: 0, name: "caravanserai", version: "watchdog" };
  appendFileSync(
    logFile,
    `${textLine({ time: Date.now(), level: "WARN", logger: "caravanserai.watchdog", bundle, message })}\n`,
  );
  parentPort!.postMessage(blockage);
}

const CHECKS = 4;
let last = -1;
let unchanged = 0;
setInterval(() => {
  const now = Atomics.load(pulse, 0);
  unchanged = now === last ? unchanged + 1 : 0;
  last = now;
  // Looking at the stack would resume a thread that stands at a breakpoint.
  const isDebugged = Atomics.load(pulse, 1) === 1;
  if (unchanged === CHECKS && !isDebugged) void report(now);
}, thresholdMs / CHECKS);
