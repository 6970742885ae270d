// Builds dist/: the container, each shipped bundle and, with --types, the declarations.
import { execFileSync } from "node:child_process";
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, join, relative } from "node:path";
import { build, type BuildOptions, type Plugin } from "esbuild";
import { explain } from "../core/internal/index.ts";
import { filesBelow } from "../core/bundles/revision.ts";
import { compile } from "../core/loader/compile.ts";
import { product } from "../core/product.ts";

interface ShippedManifest {
  readonly bundle?: {
    readonly activator?: string;
    readonly dynamicImport?: boolean;
    readonly assets?: string[];
    readonly workers?: string[];
    readonly browser?: string[];
  };
  readonly peerDependencies?: object;
  readonly dependencies?: object;
}

const { root } = product;
const dist = join(root, "dist");
const forNode: BuildOptions = {
  absWorkingDir: root,
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  packages: "external",
  logLevel: "warning",
};

/**
 * A bundle is also built as a plain module, for unit tests to import. It finds the product's other modules beside it.
 */
const siblings: Plugin = {
  name: "siblings",
  setup(plugin) {
    plugin.onResolve({ filter: /^caravanserai(\/|$)/ }, ({ path }) => {
      const [, name = "index"] = path.split("/");
      const isContainer = name === "index" || name === "internal";
      return { path: isContainer ? `../../${name}.js` : `../${name}/module.js`, external: true };
    });
  },
};

/** Skips a step whose sources have not changed since it last ran. */
async function whenChanged(name: string, folders: readonly string[], step: () => Promise<void>): Promise<void> {
  const files = [
    join(root, "package.json"),
    ...[...folders, "scripts", "core/loader"].flatMap((folder) =>
      filesBelow(join(root, folder), undefined).map((file) => join(root, folder, file)),
    ),
  ];
  const stamp = files.map((file) => `${file.slice(root.length)} ${statSync(file).mtimeMs}`).join("\n");
  const stampFile = join(dist, ".stamps", name);
  if (existsSync(stampFile) && readFileSync(stampFile, "utf8") === stamp) return;
  rmSync(stampFile, { force: true });
  await step();
  mkdirSync(join(dist, ".stamps"), { recursive: true });
  writeFileSync(stampFile, stamp);
}

async function buildContainer(): Promise<void> {
  for (const old of readdirSync(dist).filter((name) => /\.js(\.map)?$/.test(name))) rmSync(join(dist, old));
  const entries = {
    serai: "shell/serai.ts",
    index: "shell/index.ts",
    testing: "shell/testing.ts",
    internal: "core/internal/index.ts",
    "typescript-thread": "core/loader/typescript-thread.ts",
    "watchdog-thread": "core/loader/watchdog-thread.ts",
    worker: "core/workers/inside/main.ts",
  };
  const entryPoints = Object.fromEntries(Object.entries(entries).filter(([, path]) => existsSync(join(root, path))));
  await build({ ...forNode, entryPoints, splitting: true, sourcemap: "external", sourcesContent: false, outdir: dist });
  if (entryPoints.serai) chmodSync(join(dist, "serai.js"), 0o755);
}

async function buildBundle(folder: string): Promise<void> {
  const source = join(root, folder);
  const target = join(dist, "bundles", basename(folder));
  const manifest = JSON.parse(readFileSync(join(source, "package.json"), "utf8")) as ShippedManifest;
  const { activator, dynamicImport, assets = [], workers = [], browser = [] } = manifest.bundle ?? {};
  const { code, map, imports } = await compile({
    root: source,
    entries: ["index.ts"],
    outside: new Set(),
    shipped: true,
    display: (path) => `${folder}/${path}`,
  });
  rmSync(target, { recursive: true, force: true });
  mkdirSync(target, { recursive: true });
  writeFileSync(join(target, "code.js"), code);
  writeFileSync(join(target, "code.js.map"), map);
  writeFileSync(
    join(target, "package.json"),
    JSON.stringify(
      { ...manifest, version: product.version, bundle: { activator, dynamicImport }, compiledImports: imports },
      undefined,
      2,
    ),
  );
  await build({
    ...forNode,
    entryPoints: [join(source, "index.ts")],
    outfile: join(target, "module.js"),
    plugins: [siblings],
  });
  for (const asset of assets) cpSync(join(source, asset), join(target, asset), { recursive: true });
  const flat = { outdir: target, entryNames: "[name]" };
  if (workers.length > 0) await build({ ...forNode, ...flat, entryPoints: workers.map((path) => join(source, path)) });
  if (browser.length > 0)
    await buildForBrowser(
      browser.map((path) => join(source, path)),
      target,
    );
}

/** The libraries are compiled in, so their licences go beside the result. */
async function buildForBrowser(entryPoints: string[], outdir: string): Promise<void> {
  const forBrowser = {
    absWorkingDir: root,
    bundle: true,
    format: "esm",
    minify: true,
    target: "es2022",
    metafile: true,
  } as const;
  const { metafile } = await build({ ...forBrowser, entryPoints, outdir, entryNames: "[name]" });
  const libraries = new Set(
    Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []),
  );
  const licences = [...libraries].map(
    (folder) => `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(join(root, folder, "LICENSE"), "utf8")}`,
  );
  writeFileSync(join(outdir, "LICENSES.txt"), licences.join("\n\n"));
}

mkdirSync(join(dist, "bundles"), { recursive: true });
// The layers are for people who read the source. A built bundle is found by its name alone.
const bundleFolders = readdirSync(join(root, "bundles"))
  .flatMap((layer) => readdirSync(join(root, "bundles", layer)).map((name) => `bundles/${layer}/${name}`))
  .filter((folder) => existsSync(join(root, folder, "package.json")));
const names = bundleFolders.map((folder) => basename(folder));
for (const old of readdirSync(join(dist, "bundles")).filter((name) => !names.includes(name)))
  rmSync(join(dist, "bundles", old), { recursive: true });
const outcomes = await Promise.allSettled([
  whenChanged("container", ["core", "shell"], buildContainer),
  ...bundleFolders.map((folder) => whenChanged(`bundle-${basename(folder)}`, [folder], () => buildBundle(folder))),
]);
for (const outcome of outcomes.filter((candidate) => candidate.status === "rejected")) {
  console.error(explain(outcome.reason));
  process.exitCode = 1;
}
if (process.argv.includes("--types")) {
  await whenChanged("types", ["core", "shell", "bundles"], async () => {
    rmSync(join(dist, "types"), { recursive: true, force: true });
    const flags = [
      "--noEmit",
      "false",
      "--noCheck",
      "--declaration",
      "--emitDeclarationOnly",
      "--rootDir",
      ".",
      "--outDir",
      "dist/types",
    ];
    execFileSync(join(root, "node_modules", ".bin", "tsc"), flags, { cwd: root, stdio: "inherit" });
    // Declarations are found by the bundle's name alone, and a layer may have the name of a bundle.
    const flat = join(dist, "types", "bundles");
    const layered = join(dist, "types", "layers");
    renameSync(flat, layered);
    mkdirSync(flat);
    for (const folder of bundleFolders) {
      renameSync(join(layered, relative("bundles", folder)), join(flat, basename(folder)));
    }
    rmSync(layered, { recursive: true });
  });
}
