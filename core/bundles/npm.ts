import { execFile } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { isProblem, Problem } from "../api/index.ts";
import { messageOf } from "../internal/index.ts";

const NPM_TIMEOUT_MS = 10 * 60_000;

async function npm(
  folder: string,
  subject: string,
  words: readonly string[],
  signal: AbortSignal | undefined,
): Promise<string> {
  try {
    const flags = [
      "--ignore-scripts",
      "--no-audit",
      "--no-fund",
      "--no-update-notifier",
      "--loglevel=error",
      "--prefix",
      folder,
    ];
    return (
      await promisify(execFile)("npm", [...flags, ...words], {
        cwd: folder,
        timeout: NPM_TIMEOUT_MS,
        maxBuffer: 1 << 26,
        signal,
        killSignal: "SIGKILL",
      })
    ).stdout;
  } catch (error) {
    if (isProblem(signal?.reason)) throw signal.reason;
    const lines = ((error as { stderr?: string }).stderr || messageOf(error))
      .split("\n")
      .map((line) => line.replace(/^npm (error|ERR!) ?/, "").trim());
    const [cause, ...more] = lines.filter((line) => line.length > 3 && !/^code |complete log/.test(line));
    const hint =
      "Check the name, the range and npm's own settings. A file in deploy/ is tried again when it is touched.";
    throw new Problem("NPM_FAILED", {
      message: `npm could not ${subject}: ${cause}`,
      chain: more.slice(0, 3),
      hint,
    });
  }
}

/** Downloads `name@range` into `folder`, and returns the archive's path. */
export async function packFromRegistry(
  specifier: string,
  folder: string,
  signal: AbortSignal | undefined,
): Promise<string> {
  // npm would take other specifiers as folders or git addresses, and run their scripts.
  if (!/^(@\w[\w.-]*\/)?\w[\w.-]*(@[\w\s.*^~<>=|+-]+)?$/.test(specifier)) {
    throw new Problem("LOCATION_UNSUPPORTED", {
      message: `npm:${specifier} is not a package name with a range.`,
      hint: "Write npm:NAME or npm:NAME@RANGE.",
    });
  }
  return join(
    folder,
    (await npm(folder, `fetch ${specifier}`, ["pack", "--", specifier], signal)).trim().split("\n").at(-1)!,
  );
}

export async function installDependencies(
  root: string,
  subject: string,
  signal: AbortSignal | undefined,
): Promise<void> {
  const words = ["install", "--legacy-peer-deps", "--no-bin-links", "--no-save", "--install-links"];
  await npm(root, `fetch ${subject}`, words, signal);
  rmSync(join(root, "node_modules", ".package-lock.json"), { force: true });
}

export async function runInstallScripts(
  root: string,
  names: readonly string[],
  signal: AbortSignal | undefined,
): Promise<void> {
  const subject = `run the install scripts of ${names.join(", ")}`;
  // A script may call the programs of other packages, which this links and does not run.
  await npm(root, subject, ["rebuild"], signal);
  await npm(root, subject, ["rebuild", "--ignore-scripts=false", "--", ...names], signal);
  for (const name of [".bin", ".package-lock.json"])
    rmSync(join(root, "node_modules", name), { recursive: true, force: true });
}
