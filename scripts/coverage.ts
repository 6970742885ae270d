// Runs the tests, or the named test files, and reports which lines of the source they ran.
// The tests run the built product, so V8's counts are for dist/. Its source maps lead back from there.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

interface ScriptCoverage {
  url: string;
  readonly functions: readonly { readonly ranges: readonly { readonly endOffset: number }[] }[];
}

const root = join(import.meta.dirname, "..");
const dist = join(root, "dist");
const reports = join(root, "coverage");
const counts = join(reports, "counts");
/** What the loader puts behind a bundle's code. */
const WRAPPER_END = "\n}";

function sourceFolderOf(built: string): string {
  if (dirname(built) === dist) return dist;
  const folders = readdirSync(join(root, "bundles")).map((layer) =>
    join(root, "bundles", layer, basename(dirname(built))),
  );
  return folders.find((folder) => existsSync(join(folder, "package.json")))!;
}

/**
 * A copy of a built file as V8 saw it, with a map that c8 can follow. A bundle has the loader's function head before
 * it.
 */
function mappedCopyOf(built: string, lengthRun: number): string {
  const copy = join(reports, "code", relative(dist, built));
  if (existsSync(copy)) return copy;
  const code = readFileSync(built, "utf8");
  const map = JSON.parse(readFileSync(`${built}.map`, "utf8")) as { sources: string[] };
  const isWrapped = dirname(built) !== dist;
  const start = isWrapped ? " ".repeat(lengthRun - code.length - WRAPPER_END.length) : "";
  const sources = map.sources.map((source) => resolve(sourceFolderOf(built), source));
  const sourcesContent = sources.map((source) => (existsSync(source) ? readFileSync(source, "utf8") : "\n"));
  mkdirSync(dirname(copy), { recursive: true });
  writeFileSync(`${copy}.map`, JSON.stringify({ ...map, sources, sourcesContent }));
  writeFileSync(copy, `${start}${code}\n\n//# sourceMappingURL=${basename(copy)}.map`);
  return copy;
}

/** The loader names a bundle's script after the bundle. */
function builtFileOf(url: string): string {
  if (url.startsWith("file:")) return fileURLToPath(url);
  const [, bundle] = /^serai-bundle:@caravanserai\/([\w-]+)/.exec(url) ?? [];
  return bundle === undefined ? url : join(dist, "bundles", bundle, "code.js");
}

function keepProductOnly(file: string): void {
  const { result } = JSON.parse(readFileSync(file, "utf8")) as { result: ScriptCoverage[] };
  const kept: ScriptCoverage[] = [];
  for (const script of result) {
    const path = builtFileOf(script.url);
    if (!path.startsWith(dist) || !existsSync(`${path}.map`)) continue;
    const lengthRun = script.functions[0]!.ranges[0]!.endOffset;
    kept.push({ ...script, url: pathToFileURL(mappedCopyOf(path, lengthRun)).href });
  }
  writeFileSync(file, JSON.stringify({ result: kept }));
}

function run(program: string, words: readonly string[], env = process.env): number {
  return spawnSync(program, words, { cwd: root, stdio: "inherit", env }).status ?? 1;
}

rmSync(reports, { recursive: true, force: true });
const testFiles = process.argv.slice(2);
const counting = { ...process.env, NODE_V8_COVERAGE: counts };
process.exitCode =
  testFiles.length > 0 ? run("mocha", testFiles, counting) : run("npm", ["test", "--ignore-scripts"], counting);
for (const name of readdirSync(counts)) keepProductOnly(join(counts, name));
const included = ["core", "shell", "bundles"].map((folder) => `--include=${folder}/**/*.ts`);
const formats = ["--reporter=text-summary", "--reporter=html"];
process.exitCode ||= run("c8", [
  "report",
  `--temp-directory=${counts}`,
  "--exclude-after-remap",
  "--merge-async",
  ...included,
  ...formats,
]);
console.log(`Each file's lines are shown in ${join(reports, "index.html")}`);
