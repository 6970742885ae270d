import { basename } from "node:path";
import { command, flag, integer, Problem, text, type Command } from "../../core/api/index.ts";
import { clock, type Timer } from "../../core/internal/index.ts";
import { cleanRefusal } from "../session/karaf-answers.ts";
import type { ShellHost } from "../session/host.ts";
import { force } from "./bundle-changes.ts";

const DAY = 86_400_000;

function millisecondsUntil(time: string): number {
  const [, minutes] = /^\+?(\d{1,4})$/.exec(time === "now" ? "0" : time) ?? [];
  const [, hour, minute] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(time) ?? [];
  if (minutes) return Number(minutes) * 60_000;
  if (hour) return (new Date().setHours(Number(hour), Number(minute), 0, 0) - Date.now() + DAY) % DAY;
  throw new Problem("OPTION_INVALID", { message: `The time must be now, +MINUTES or hh:mm, not "${time}".` });
}

export function systemCommands({ container, startedAt, restart }: ShellHost): Command[] {
  let planned: Timer | undefined;
  const shutDown = (time: string, reboot: boolean): void => {
    if (reboot && !restart)
      throw new Problem("COMMAND_FAILED", {
        message: "This container is embedded in a program, and only that program can start it again.",
      });
    const delay = millisecondsUntil(time);
    const stop = (): void => {
      if (reboot) restart?.();
      const log = container.log.logger("serai.shell");
      container.stop().catch((error: unknown) => log.error(error, "The container did not stop cleanly."));
    };
    planned?.cancel();
    // Even "now" waits for a timer, so that the caller gets the answer before the shell goes away.
    planned = clock.after(delay, stop, { background: true });
  };
  return [
    command({
      name: "system:shutdown",
      aliases: ["osgi:shutdown"],
      summary: "Drains and stops the container.",
      arguments: { time: text({ doc: "When: now, +MINUTES or hh:mm.", default: "now" }) },
      options: {
        reboot: flag({ doc: "Starts it again.", short: "r" }),
        cancel: flag({ doc: "Calls off a planned shutdown." }),
        halt: flag({ doc: "Does not start it again, as by default.", short: "h" }),
        clean: flag({
          doc: "Is refused: Karaf would delete data/, which here holds messages.",
          short: "c",
          aliases: ["clean-all", "clean-cache"],
        }),
        force,
      },
      run({ time, reboot, cancel, clean }) {
        if (clean) throw cleanRefusal();
        return cancel ? planned?.cancel() : shutDown(time, reboot);
      },
    }),
    command({
      name: "system:restart",
      aliases: ["dev:restart"],
      summary: "Drains and stops the container, and starts it again.",
      run: () => shutDown("now", true),
    }),
    command({
      name: "system:start-level",
      aliases: ["osgi:start-level"],
      summary: "Shows or sets the container's start level. Bundles above it do not run.",
      arguments: { level: integer({ doc: "The new level.", min: 1 }) },
      async run({ level }) {
        if (level !== undefined) await container.setStartLevel(level);
        return container.startLevel();
      },
      render: (current, { level }) => (level === undefined ? `Level ${current}` : ""),
    }),
    command({
      name: "system:version",
      summary: "Prints the container's version.",
      role: "viewer",
      run: () => container.version,
    }),
    command({
      name: "system:name",
      summary: "Prints the name of the container's home.",
      role: "viewer",
      run: () => basename(container.home.root),
    }),
    command({
      name: "system:info",
      summary: "Shows versions, uptime and memory.",
      role: "viewer",
      run() {
        const { rss, heapUsed } = process.memoryUsage();
        const megabytes = (bytes: number): number => Math.round(bytes / 2 ** 20);
        return {
          version: container.version,
          node: process.version,
          home: container.home.root,
          pid: process.pid,
          uptimeSeconds: Math.round((clock.monotonic() - startedAt) / 1000),
          residentMb: megabytes(rss),
          heapMb: megabytes(heapUsed),
          bundles: container.bundles.list().length,
        };
      },
    }),
  ];
}
