import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Container, LogEntry } from "../../core/api/index.ts";
import { explain } from "../../core/internal/index.ts";
import type { ContainerOptions } from "../../core/kernel-api.ts";
import { openContainer } from "../container.ts";
import type { HostedContainer } from "../hosted.ts";
import { logWriter } from "../session/log-output.ts";

/** The first signal asks for a drain, and a second one ends the process at once. */
export function onStopSignal(stop: () => void): void {
  let asked = false;
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) {
    process.on(signal, () => {
      if (asked && signal === "SIGINT") process.exit(130);
      asked = true;
      stop();
    });
  }
}

export function printLog({ log }: Container): void {
  const write = logWriter(process.stdout);
  const print = (entry: LogEntry): void => write(log.format(entry).trimEnd());
  // The file still gets the log when the reader of our output has left.
  process.stdout.on("error", () => undefined);
  log.entries().forEach(print);
  log.subscribe(print);
}

/** Runs a container in this process until it stops, and a new one after `system:restart`. `use` boots each. */
export async function host(
  options: ContainerOptions,
  use: (container: HostedContainer) => Promise<void>,
): Promise<void> {
  let current: HostedContainer | undefined;
  let signalled = false;
  onStopSignal(() => {
    signalled = true;
    void current?.kernel.stop();
  });
  for (let again = true; again && !signalled;) {
    again = false;
    current = await openContainer({ ...options, ownsProcess: true }, () => {
      again = true;
    });
    if (signalled) return current.kernel.stop();
    await use(current).catch((error: unknown) => {
      // A signal during the boot cuts it short, which is no failure.
      if (!signalled) throw error;
    });
    await current.kernel.stopped;
  }
}

/** `serai server`. Under `serai start` it tells its parent how the boot ended, and leaves the log to the file. */
export async function server(options: ContainerOptions): Promise<number> {
  const background = process.env.SERAI_BACKGROUND !== undefined;
  delete process.env.SERAI_BACKGROUND;
  const tellParent = (outcome: { error?: string }): Promise<unknown> | undefined =>
    background && process.connected ? new Promise((resolve) => process.send!(outcome, resolve)) : undefined;
  try {
    await host(options, async (container) => {
      if (!background) printLog(container.kernel);
      await container.boot();
      await tellParent({});
    });
    return 0;
  } catch (error) {
    await tellParent({ error: explain(error) });
    throw error;
  }
}

export function isHome(folder: string): boolean {
  return existsSync(join(folder, "deploy")) || existsSync(join(folder, "etc/features.cfg"));
}
