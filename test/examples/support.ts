import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { projectRoot, temporaryFolder, until } from "../support/index.ts";
import { launchSerai } from "../support/serai.ts";

/** The first start of the embedded database is slow on a loaded machine. */
export const PATIENCE_MS = 120_000;

export function copyOfExample(name) {
  const folder = temporaryFolder();
  cpSync(join(projectRoot, "examples", name), folder, {
    recursive: true,
    filter: (path) => path !== join(projectRoot, "examples", name, "data"),
  });
  return folder;
}

export const blocksOf = (page) =>
  [...page.matchAll(/^```(\w+)\n([^]*?)^```$/gm)].map(([, language, text]) => ({
    language,
    lines: text.trimEnd().split("\n"),
  }));

/**
 * Gives `run`, which starts a copy of an example with its README's command. What is still running is ended after each
 * test.
 */
export function useExamples() {
  const running = [];
  afterEach(() => {
    for (const { child } of running) child.kill("SIGTERM");
    return Promise.all(running.splice(0).map(({ finished }) => finished));
  });

  return function run(folder, { words = [], env } = {}) {
    const readme = readFileSync(join(folder, "README.md"), "utf8");
    const [, name, value, files] = /^(?:(\w+)=(\S+) )?serai run (.*)$/m.exec(readme);
    // A home that is kept goes with the test's own folders.
    const environment = { ...(name && { [name]: value }), TMPDIR: temporaryFolder(), ...env };
    const program = launchSerai(["run", ...words, ...files.split(" ")], { cwd: folder, env: environment });
    const logs = (text) =>
      until(() => program.stdout.includes(text), text, PATIENCE_MS).catch(() =>
        Promise.reject(new Error(`No "${text}" in:\n${program.stdout}`)),
      );
    const promised = blocksOf(readme)
      .filter(({ language }) => language === "text")
      .flatMap(({ lines }) => lines);
    running.push(program);
    return Object.assign(program, { logs, logsAsPromised: () => Promise.all(promised.map(logs)) });
  };
}
