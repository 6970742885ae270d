import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export { freePort } from "./ports.ts";

export const projectRoot = fileURLToPath(new URL("../..", import.meta.url));
export const seraiProgram = join(projectRoot, "dist/serai.js");

/** Waits until the condition gives something truthy without throwing, and returns it. */
export async function until(condition, what = String(condition), timeoutMs = 20_000) {
  const deadline = Date.now() + timeoutMs;
  for (let failure; ; await sleep(10)) {
    try {
      const value = await condition();
      if (value) return value;
    } catch (error) {
      failure = error;
    }
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}`, { cause: failure });
  }
}

/** The error that the promise rejects with; throws if it resolves. */
export async function rejection(promise) {
  const [outcome] = await Promise.allSettled([promise]);
  if (outcome.status === "fulfilled") throw new Error("Expected a rejection");
  return outcome.reason;
}

export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

const folders = [];
process.on("exit", () => folders.forEach((folder) => rmSync(folder, { recursive: true, force: true })));

/** A folder holding these files, removed when the process exits. */
export function temporaryFolder(files = {}) {
  folders.push(realpathSync(mkdtempSync(join(tmpdir(), "serai-test-"))));
  return writeFiles(folders.at(-1), files);
}
