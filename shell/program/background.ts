import { spawn } from "node:child_process";
import { openSync } from "node:fs";
import { join } from "node:path";
import { makeFolders } from "../../core/home/layout.ts";

/** `serai start`: returns once the container is ready, or with the reason why it is not. */
export function start(home: string, flags: { readonly safe?: boolean; readonly strict?: boolean }): Promise<number> {
  makeFolders(home, "data/log");
  // Takes what bypasses the log, such as Node's last words when memory runs out.
  const outputFile = join(home, "data/log/serai.out");
  const output = openSync(outputFile, "a");
  const words = ["server", "--home", home, ...(flags.safe ? ["--safe"] : []), ...(flags.strict ? ["--strict"] : [])];
  const child = spawn(process.execPath, [...process.execArgv, process.argv[1]!, ...words], {
    cwd: home,
    detached: true,
    env: { ...process.env, SERAI_BACKGROUND: "1" },
    stdio: ["ignore", output, output, "ipc"],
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
