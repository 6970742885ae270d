// Tells what a process that has died left on disk from what a live one is using.
import { readlinkSync } from "node:fs";
import { hostname } from "node:os";

/** Process ids mean something only among those who share a host and a namespace. */
export function thisMachine(): string {
  return process.platform === "linux" ? `${hostname()} ${readlinkSync("/proc/self/ns/pid")}` : hostname();
}

/** For a process of this machine. False where it cannot be told. */
export function hasEnded(pid: number | undefined, started: number | undefined): boolean {
  if (!Number.isInteger(pid) || pid! <= 0) return false;
  if (pid === process.pid) return started !== performance.timeOrigin;
  try {
    return !process.kill(pid!, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}
