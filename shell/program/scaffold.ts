import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { Problem } from "../../core/api/index.ts";
import { PACKED_LOCKFILE } from "../../core/bundles/lockfile.ts";
import { PROJECT_FILES } from "../../core/bundles/project.ts";
import { product } from "../../core/product.ts";
import { applicationFiles, json } from "./application.ts";

const BUNDLE_STEPS = `  npm test     tests the bundle in a container of its own
  npm start    runs it with the settings in its etc/*.cfg, and reloads it on each save
  npm pack     makes the .tgz to copy into a home's deploy/
`;

const APPLICATION_STEPS = `  npm start        runs the home, and reloads what you save
  npm test         tests its bundles in a container of their own
  npm run check    checks it as production will read it
  npm run build    fetches and compiles it, as its Dockerfile does
`;

const ACTIVATOR = `import type { BundleContext } from "caravanserai";

export interface Greeter {
  greet(name: string): string;
}

export function start(ctx: BundleContext): void {
  const greeter: Greeter = { greet: (name) => \`Hello \${name}\` };
  ctx.services.register("example.Greeter", greeter);
  ctx.log.info("started");
}
`;

const test = (name: string): string => `import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { startContainer } from "caravanserai/testing";

test("${name} greets", async (t) => {
  const box = await startContainer({ artifacts: [fileURLToPath(new URL("..", import.meta.url))] });
  t.after(() => box.stop());
  assert.match(await box.exec("bundle:diag ${name}"), /Status: Active/);
  assert.equal(box.container.services.get("example.Greeter").greet("Ada"), "Hello Ada");
});
`;

/** Where the new project gets this product: from where the surrounding project did, or else from this very copy. */
function productSpecifier(folder: string): string {
  const host = join(product.root, "../..");
  const hostManifest = join(host, "package.json");
  const isDependency = basename(dirname(product.root)) === "node_modules" && existsSync(hostManifest);
  const { dependencies, devDependencies } = (
    isDependency ? JSON.parse(readFileSync(hostManifest, "utf8")) : {}
  ) as Record<string, Record<string, string> | undefined>;
  const specifier = dependencies?.caravanserai ?? devDependencies?.caravanserai ?? `file:${product.root}`;
  return specifier.startsWith("file:")
    ? `file:${relative(folder, resolve(host, specifier.slice("file:".length)))}`
    : specifier;
}

/** For VS Code. The source maps come with the running code, so there are no files to look for them in. */
function launchConfiguration(words: readonly string[]): object {
  const common = {
    type: "node",
    resolveSourceMapLocations: null,
    runtimeSourcemapPausePatterns: ["**/serai-bundle*", "**/serai-bundle*/**"],
    skipFiles: ["<node_internals>/**"],
  };
  const program = "${workspaceFolder}/node_modules/caravanserai/dist/serai.js";
  const configurations = [
    { name: "Run", request: "launch", program, args: words, console: "integratedTerminal", ...common },
    { name: "Attach, after dev:inspect", request: "attach", port: 9229, ...common },
  ];
  return { version: "0.2.0", configurations };
}

function editorFiles(isApplication: boolean): Record<string, string> {
  const compilerOptions = {
    strict: true,
    target: "es2023",
    module: "nodenext",
    types: ["node"],
    noEmit: true,
    allowImportingTsExtensions: true,
    skipLibCheck: true,
  };
  return {
    // A home's data/ and prebuilt/ hold copies of its bundles.
    "tsconfig.json": json({ compilerOptions, include: isApplication ? ["deploy"] : undefined }),
    ".vscode/launch.json": json(launchConfiguration(isApplication ? [] : ["run", "."])),
  };
}

function bundleFiles(name: string, devDependencies: object): Record<string, string> {
  return {
    "package.json": json({
      name,
      version: "0.1.0",
      type: "module",
      bundle: { activator: "./index.ts" },
      files: [...PROJECT_FILES, "!test"],
      scripts: {
        start: "serai run .",
        test: "node --test",
        typecheck: "tsc",
        prepack: `node -e "fs.existsSync('package-lock.json') && fs.copyFileSync('package-lock.json', '${PACKED_LOCKFILE}')"`,
        postpack: `node -e "fs.rmSync('${PACKED_LOCKFILE}', { force: true })"`,
      },
      devDependencies,
    }),
    "index.ts": ACTIVATOR,
    "test/bundle.test.js": test(name),
    ".gitignore": "node_modules\n*.tgz\n/data\n",
  };
}

/** Leaves the first commit to the user, and a folder that is in a repository already as it is. */
function startRepository(folder: string): void {
  const git = (...words: string[]): boolean => spawnSync("git", words, { cwd: folder }).status === 0;
  if (!git("rev-parse", "--git-dir") && !git("init"))
    process.stderr.write('"git init" failed, so the folder is not in git yet.\n');
}

/** `serai new`: a bundle project with types and a test, or a whole home. */
export function scaffold(folder: string, isApplication: boolean): number {
  const name = basename(resolve(folder));
  if (!/^[a-z\d][a-z\d._-]*$/.test(name)) {
    throw new Problem("OPTION_INVALID", {
      message: `"${name}" cannot name a package.`,
      hint: "Use lower-case letters, digits, dots and hyphens.",
    });
  }
  if (existsSync(folder) && readdirSync(folder).length > 0)
    throw new Problem("FILE_UNUSABLE", { message: `${folder} exists and is not empty.`, hint: "Choose another name." });
  const devDependencies = { "@types/node": "^20.19.0", caravanserai: productSpecifier(folder), typescript: "^7.1.0" };
  const ownFiles = isApplication ? applicationFiles(name, devDependencies) : bundleFiles(name, devDependencies);
  for (const [path, content] of Object.entries({ ...ownFiles, ...editorFiles(isApplication) })) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  if (isApplication) startRepository(folder);
  process.stdout.write(
    `Created ${folder}. In it, after "npm install":\n${isApplication ? APPLICATION_STEPS : BUNDLE_STEPS}`,
  );
  return 0;
}
