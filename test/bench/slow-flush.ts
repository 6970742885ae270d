// A disk whose flush takes 2 ms, for programs in any language. It needs Linux and a C compiler.
import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder } from "../support/index.ts";

let library;

function compile() {
  const folder = temporaryFolder();
  // PostgreSQL and RabbitMQ run as users of their own, who must be able to load it.
  chmodSync(folder, 0o755);
  const compiled = join(folder, "slow-flush.so");
  execFileSync("cc", ["-O2", "-shared", "-fPIC", "-o", compiled, join(import.meta.dirname, "slow-flush.c"), "-ldl"]);
  return compiled;
}

/** The environment variables that put a child process on that disk. */
export function slowFlush() {
  library ??= compile();
  return { LD_PRELOAD: library };
}
