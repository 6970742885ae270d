import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";

/** The lines that one of the scripts beside this file prints. */
export async function python(script, ...words) {
  const options = { timeout: 90_000, env: { ...process.env, LC_ALL: "C.UTF-8" } };
  const { stdout } = await promisify(execFile)(
    "/usr/bin/python3",
    [join(import.meta.dirname, script), ...words.map(String)],
    options,
  );
  return stdout.trimEnd().split("\n");
}
