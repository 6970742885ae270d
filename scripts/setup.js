// Installs what is missing, then builds. Plain JavaScript, since a fresh clone has nothing but Node to run it with.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");
// npm prepares a package that a project links to, even an installed one, which is built already and has no sources.
if (!existsSync(join(root, "scripts/build.ts"))) process.exit(0);

const { dependencies, devDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const run = (program, ...words) =>
  execFileSync(program, words, { cwd: root, stdio: ["ignore", process.stderr, process.stderr] });

if (
  !Object.keys({ ...dependencies, ...devDependencies }).every((name) => existsSync(join(root, "node_modules", name)))
) {
  run("npm", "ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund", "--global=false", "--dry-run=false");
}
run(process.execPath, "--import", "tsx/esm", "scripts/build.ts", ...process.argv.slice(2));
