// The files that hold large bodies. A crash leaves them behind, and they may hold what was decrypted, so each is named for
// its process, and a later process removes those whose own has ended.
import { createHash, randomUUID } from "node:crypto";
import { readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { hasEnded, thisMachine } from "caravanserai/internal";

const PREFIX = `serai-body-${createHash("sha256").update(thisMachine()).digest("hex").slice(0, 8)}-`;

let removal: Promise<unknown> | undefined;

export function temporaryBodyPath(): string {
  return join(tmpdir(), `${PREFIX}${process.pid}-${performance.timeOrigin}-${randomUUID()}`);
}

export function isTemporaryBody(path: string): boolean {
  return basename(path).startsWith(PREFIX);
}

function isOrphan(name: string): boolean {
  const [pid, started] = name.slice(PREFIX.length).split("-").map(Number);
  return name.startsWith(PREFIX) && hasEnded(pid, started);
}

async function removeFrom(folder: string): Promise<unknown> {
  const names = await readdir(folder).catch(() => []);
  // Another user's file cannot be removed, and is no reason to fail a message.
  return Promise.allSettled(names.filter(isOrphan).map((name) => rm(join(folder, name))));
}

/** It looks once in a process's life, and never rejects. */
export function removeOrphanedBodies(): Promise<unknown> {
  removal ??= removeFrom(tmpdir());
  return removal;
}
