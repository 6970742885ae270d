import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { until } from "../../support/index.ts";

export function accepts(port) {
  return new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(true)).on("error", () => resolve(false));
    socket.on("connect", () => socket.destroy());
  });
}

/**
 * Runs a server until `ready` holds, and ends it with the test process at the latest. `stop` resolves once it is gone.
 */
export async function startProcess(program, words, { ready, stopSignal = "SIGTERM", ...options }) {
  const child = spawn(program, words, { stdio: ["ignore", "pipe", "pipe"], ...options });
  let output = "";
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (chunk) => {
      output = (output + chunk).slice(-20_000);
    });
  await once(child, "spawn");
  const exited = once(child, "exit");
  const end = () => child.kill(stopSignal);
  process.on("exit", end);
  const stop = async (signal = stopSignal) => {
    process.off("exit", end);
    child.kill(signal);
    await exited;
  };
  const gone = () => child.exitCode !== null || child.signalCode !== null;
  await until(async () => gone() || (await ready()), `${program} to be ready`, 90_000).catch(
    stop.bind(undefined, "SIGKILL"),
  );
  if (gone()) throw new Error(`${program} did not start:\n${output}`);
  return { pid: child.pid, stdin: child.stdin, stop, output: () => output };
}

function endBelow(pid) {
  try {
    for (const child of readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean)) {
      endBelow(Number(child));
      process.kill(Number(child), "SIGKILL");
    }
  } catch {
    // The session has ended by itself.
  }
}

/** Ends a server of ours with its sessions. It is frozen first, so that it starts no further one. */
export function killWithSessions(server) {
  process.kill(server.pid, "SIGSTOP");
  endBelow(server.pid);
  return server.stop("SIGKILL");
}
