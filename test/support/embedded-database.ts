// Making an embedded database takes some seconds, and copying an empty one does not.
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { projectRoot, temporaryFolder } from "./index.ts";

const PACKAGE = "@electric-sql/pglite";
const MAKE = `const { PGlite } = await import("${PACKAGE}"); await (await PGlite.create(process.argv[1])).close();`;

async function template() {
  const { version } = JSON.parse(readFileSync(join(projectRoot, "node_modules", PACKAGE, "package.json"), "utf8"));
  const folder = join(projectRoot, "node_modules/.cache", `empty-pglite-${version}`);
  if (existsSync(folder)) return folder;
  const draft = `${folder}.${process.pid}`;
  mkdirSync(draft, { recursive: true });
  try {
    await promisify(execFile)(process.execPath, ["--input-type=module", "-e", MAKE, draft], { cwd: projectRoot });
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    // Another test file may have been quicker.
    if (!existsSync(folder)) throw error;
  }
  return folder;
}

/** The URL of an empty embedded database of the caller's own. */
export async function emptyDatabase() {
  const folder = temporaryFolder();
  cpSync(await template(), join(folder, "pgdata"), { recursive: true });
  return `pglite:${folder}`;
}
