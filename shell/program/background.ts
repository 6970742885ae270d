import { spawn } from "node:child_process";
import { openSync } from "node:fs";
import { join } from "node:path";
import { sightingFileOf } from "../../core/loader/sightings.ts";
import { makeFolders } from "../../core/home/layout.ts";

/**
 * Waits for the end of the container, which holds the other end of its input, and starts it again if the watchdog saw a
 * bundle block or crash it. A shell does this in a megabyte, where a second Node would take forty.
 */
const GUARDIAN = 'read -r nothing; [ -e "$0" ] && exec "$@"';

/** `serai start`: returns once the container is ready, or with the reason why it is not. */
export function start(home: string, flags: { readonly safe?: boolean; readonly strict?: boolean }): Promise<number> {
  makeFolders(home, "data/log");
  // Takes what bypasses the log, such as Node's last words when memory runs out.
  const outputFile = join(home, "data/log/serai.out");
  const output = openSync(outputFile, "a");
  const words = ["server", "--home", home, ...(flags.safe ? ["--safe"] : []), ...(flags.strict ? ["--strict"] : [])];
  const program = [...process.execArgv, process.argv[1]!];
  const again = [process.execPath, ...program, "start", ...words.slice(1)];
  const guardian = spawn("sh", ["-c", GUARDIAN, sightingFileOf({ data: join(home, "data") }), ...again], {
    cwd: home,
    detached: true,
    stdio: ["pipe", output, output],
  });
  // An image without a shell has a supervisor of its own.
  guardian.on("error", () => undefined);
  const child = spawn(process.execPath, [...program, ...words], {
    cwd: home,
    detached: true,
    env: { ...process.env, SERAI_BACKGROUND: "1" },
    stdio: ["ignore", output, output, "ipc", guardian.stdin ?? "ignore"],
  });
  return new Promise((resolve, reject) => {
    child.on("error", reject);
    child.on("message", ({ error }: { error?: string }) => {
      if (error) return reject(new Error(error));
      process.stdout.write(`Running ... (process ${child.pid})\n`);
      resolve(0);
    });
    child.on("close", (code, signal) =>
      reject(
        new Error(`The container ended (${signal ?? `exit code ${code}`}) before it was ready. See ${outputFile}.`),
      ),
    );
  });
}
