import { join } from "node:path";
import { command, duration, flag, integer, Problem, text, type Command, type Container } from "../../core/api/index.ts";
import { clock, writeFileAtomic } from "../../core/internal/index.ts";
import { FILES, resolvePath } from "../session/files.ts";

/** What these files hold is for the owner alone. */
const PRIVATE = 0o600;

export const outputFile = text({ doc: "Where to write it; in data/ by default.", complete: FILES });

/** The path that was asked for, or one under `data/` with the time in its name. */
export function outputPath(container: Container, cwd: string, asked: string | undefined, name: string): string {
  if (asked !== undefined) return resolvePath(cwd, asked);
  const time = new Date(clock.now()).toISOString().replaceAll(":", "");
  return join(container.home.data, name.replace(".", `-${time}.`));
}

async function takeProfile(milliseconds: number, signal: AbortSignal): Promise<string> {
  const { Session } = await import("node:inspector/promises");
  const session = new Session();
  session.connect();
  try {
    await session.post("Profiler.enable");
    await session.post("Profiler.start");
    // Ctrl-C ends it early, and keeps what there is.
    await clock.sleep(milliseconds, signal).catch(() => undefined);
    const { profile } = await session.post("Profiler.stop");
    return JSON.stringify(profile);
  } finally {
    session.disconnect();
  }
}

export function debuggingCommands(container: Container): Command[] {
  return [
    command({
      name: "dev:inspect",
      summary: "Lets a debugger attach, on a loopback port.",
      arguments: { port: integer({ default: 9229, min: 0, max: 65_535, doc: "The port; 0 for any free one." }) },
      options: { close: flag({ doc: "Detaches debuggers, and closes the port." }) },
      async run({ port, close }) {
        const { default: inspector } = await import("node:inspector");
        if (close) inspector.close();
        else if (inspector.url() === undefined) inspector.open(port, "127.0.0.1");
        const url = inspector.url();
        if (url !== undefined || close) return { url };
        const hint = "Name another, or 0 for any free one.";
        throw new Problem("OPTION_INVALID", { message: `The inspector cannot listen on port ${port}.`, hint });
      },
      render: ({ url }) =>
        url === undefined ? "The inspector is closed." : `Attach VS Code or chrome://inspect to ${url}`,
    }),
    command({
      name: "dev:profile",
      summary: "Samples where the processor's time goes, and writes a .cpuprofile.",
      arguments: { time: duration({ default: "10s", doc: "How long to sample." }), file: outputFile },
      async run({ time, file }, { cwd, signal }) {
        const path = outputPath(container, cwd, file, "profile.cpuprofile");
        writeFileAtomic(path, await takeProfile(time, signal), PRIVATE);
        return path;
      },
    }),
    command({
      name: "dev:heap-snapshot",
      summary: "Writes a .heapsnapshot, which holds messages and secrets. The container stands still meanwhile.",
      arguments: { file: outputFile },
      async run({ file }, { cwd }) {
        const path = outputPath(container, cwd, file, "heap.heapsnapshot");
        const { writeHeapSnapshot } = await import("node:v8");
        // V8 would make the file readable by all.
        writeFileAtomic(path, "", PRIVATE);
        return writeHeapSnapshot(path);
      },
    }),
  ];
}
