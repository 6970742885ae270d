import { cpSync, existsSync, mkdirSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { Problem } from "../../core/api/index.ts";
import { explain, formatPlace } from "../../core/internal/index.ts";
import { checkProfiles, layerFolders, profilesIn } from "../../core/config/profiles.ts";
import { isConfigFile } from "../../core/config/store.ts";
import { configFilesOf, deployableFiles } from "../../core/deploy/scanner.ts";
import type { CheckedFile } from "../../core/kernel-api.ts";
import { openKernel } from "../../core/kernel.ts";
import { makeThrowawayHome, removeHome } from "../throwaway.ts";
import { isHome, onStopSignal } from "./host.ts";

const BROKER_FILE = /^activemq.*\.xml$/;

function filesOfHome(home: string): string[] {
  const brokerFiles = deployableFiles(join(home, "etc")).filter((path) => BROKER_FILE.test(basename(path)));
  const definitions = [...brokerFiles, ...configFilesOf(home, profilesIn())].sort();
  return [...definitions, ...deployableFiles(join(home, "deploy"))].map((path) => relative(".", path));
}

/**
 * `serai check`: prepares the files as one set in a throwaway home, and starts none. Without files, checks the whole
 * home.
 */
export async function check(files: readonly string[], home: string, json: boolean): Promise<number> {
  if (files.length === 0 && !isHome(home)) {
    throw new Problem("FILE_UNUSABLE", {
      message: `${home} is not a home: it has no deploy/ folder.`,
      hint: "Name the files to check, or a home.",
    });
  }
  const given = files.length > 0 ? files : [home];
  const homes = given.filter(isHome);
  checkProfiles(
    profilesIn(),
    given.map((path) => join(path, "etc")),
  );
  const all = given.flatMap((path) =>
    isHome(path) ? filesOfHome(path) : [path, ...configFilesOf(path, profilesIn())],
  );
  const { results, mask } = await checkInThrowaway([...new Set(all)], homes[0]);
  const problems = results.flatMap((result) => result.problems);
  const errors = problems.filter(({ severity }) => severity === "error").length;
  if (json) {
    const report = results.map(({ file, problems: found }) => ({
      file,
      problems: found.map((problem) => problemRecord(file, problem, mask)),
    }));
    process.stdout.write(`${JSON.stringify(report, undefined, 2)}\n`);
  } else {
    const lines = results.flatMap(({ file, problems: found }) =>
      found.map((problem) => `${problem.severity}: ${problem.at ? "" : `${file}: `}${mask(explain(problem))}`),
    );
    const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? "" : "s"}`;
    process.stdout.write(
      `${[...lines, `${count(results.length, "file")}, ${count(errors, "error")}, ${count(problems.length - errors, "warning")}.`].join("\n")}\n`,
    );
  }
  return errors > 0 ? 1 : 0;
}

export function checkHome(home: string): ReturnType<typeof checkInThrowaway> {
  return checkInThrowaway(filesOfHome(home), home);
}

function problemRecord(
  file: string,
  { code, severity, at, message, hint }: Problem,
  mask: (text: string) => string,
): object {
  // In a folder or an archive, the line belongs to a file inside it.
  const inside = at && !resolve(file).endsWith(at.file.replace(/^(\.\.?\/)+/, "")) ? `${formatPlace(at)}: ` : "";
  return {
    code,
    severity,
    line: at?.line ?? null,
    column: at?.column ?? null,
    message: mask(inside + message),
    hint: hint && mask(hint),
  };
}

async function checkInThrowaway(
  files: readonly string[],
  checkedHome: string | undefined,
): Promise<{ results: CheckedFile[]; mask: (text: string) => string }> {
  const home = makeThrowawayHome();
  onStopSignal(() => {
    removeHome(home);
    process.exit(130);
  });
  try {
    // Secrets and resources come along; definitions are only checked, since the throwaway would run what stands in its
    // etc/.
    const etc = checkedHome && join(checkedHome, "etc");
    if (etc && existsSync(etc))
      cpSync(etc, join(home, "etc"), {
        recursive: true,
        filter: (path) => !isConfigFile(path) && !BROKER_FILE.test(relative(etc, path)),
      });
    // The profiles may be those of a project, whose etc/ does not come along.
    for (const folder of layerFolders(join(home, "etc"), profilesIn())) mkdirSync(folder, { recursive: true });
    const kernel = await openKernel({
      home,
      base: resolve(checkedHome ?? "."),
      watch: false,
      ownsProcess: true,
      config: { features: { featuresBoot: "" } },
    });
    try {
      await kernel.boot();
      const present = files.filter((file) => existsSync(file));
      const checked = await kernel.check(present.map((file) => resolve(file)));
      const absent = [new Problem("FILE_UNUSABLE", { message: "There is no such file or folder." })];
      const problemsOf = (file: string): readonly Problem[] =>
        checked.find((result) => resolve(result.file) === resolve(file))?.problems ?? absent;
      return {
        results: files.map((file) => ({ file, problems: problemsOf(file) })),
        mask: (text) => kernel.log.mask(text),
      };
    } finally {
      await kernel.stop();
    }
  } finally {
    removeHome(home);
  }
}
