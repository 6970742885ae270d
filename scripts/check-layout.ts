// Fails an import that crosses the layout's lines or closes a circle. Takes the project's root as an optional argument.
import { existsSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join, posix } from "node:path";
import { filesBelow } from "../core/bundles/revision.ts";
import { CONTAINER_MODULES, SHIPPED_SCOPE, splitSpecifier } from "../core/loader/specifiers.ts";
import { product } from "../core/product.ts";

interface Manifest {
  readonly dependencies?: object;
  readonly devDependencies?: object;
  readonly peerDependencies?: object;
  readonly bundle?: { readonly dynamicImport?: boolean };
}

/** The layers that each layer's bundles may import, besides their own. */
const LAYERS_BELOW: Readonly<Record<string, readonly string[]>> = {
  libraries: [],
  platform: ["libraries"],
  broker: ["libraries", "platform"],
  engine: ["libraries", "platform"],
  components: ["libraries", "platform", "engine"],
  synapse: ["libraries", "platform", "broker", "engine", "components"],
  operations: ["libraries", "platform"],
};

/** The one component whose job is to join routes to the broker. */
const BROKER_COMPONENT = "bundles/components/camel-jms";

const STATIC_IMPORT = /^(?:(?:import|export)\b[^;"'`]*?\bfrom|import) "([^"]+)"/gm;
/** Only whole strings may stand before it on its line, since a hint may quote an `import()`. */
const DYNAMIC_IMPORT = /\bimport\((?<=^(?:[^"'`\n]|"[^"\n]*")*)"([^"]+)"\)/gm;

const root = process.argv[2] ?? product.root;
const files = ["core", "shell", "bundles"]
  .filter((top) => existsSync(join(root, top)))
  .flatMap((top) => filesBelow(root, "node_modules", top));

function manifestOf(folder: string): Manifest {
  return JSON.parse(readFileSync(join(root, folder, "package.json"), "utf8")) as Manifest;
}

/** `core`, `shell` or `bundles/LAYER/NAME`. */
function homeOf(file: string): string {
  const depth = file.startsWith("bundles/") ? 3 : 1;
  return file.split("/", depth).join("/");
}

function layerOf(home: string): string {
  return home.split("/")[1] ?? "";
}

function importsOf(file: string): string[] {
  // Template literals hold the code that `serai new` writes, which is not this file's.
  const code = readFileSync(join(root, file), "utf8").replaceAll(/ `(\\?\n)?import [^]*?(?<!\\)`/g, "");
  return [...code.matchAll(STATIC_IMPORT), ...code.matchAll(DYNAMIC_IMPORT)].map(([, specifier]) => specifier!);
}

const bundleHomes = new Set(files.filter((file) => file.startsWith("bundles/")).map(homeOf));
const homesByName = new Map([...bundleHomes].map((home) => [SHIPPED_SCOPE + posix.basename(home), home]));

function checkRelativeImport(file: string, specifier: string): string | undefined {
  const home = homeOf(file);
  const allowed = home === "shell" ? ["shell", "core"] : [home];
  const target = posix.join(dirname(file), specifier);
  if (allowed.includes(homeOf(target))) return undefined;
  return `${home} may import only from ${allowed.join(" and ")}`;
}

function checkBundleImport(home: string, name: string): string | undefined {
  const peers = bundleHomes.has(home) ? manifestOf(home).peerDependencies : undefined;
  if (!Object.hasOwn(peers ?? {}, name)) return `${home} does not declare it as a peer`;
  const provider = homesByName.get(name);
  if (provider === undefined) return "there is no such bundle";
  const from = layerOf(home);
  const to = layerOf(provider);
  if (from === to || LAYERS_BELOW[from]?.includes(to)) return undefined;
  if (home === BROKER_COMPONENT && to === "broker") return undefined;
  return `the layer ${from} may not import the layer ${to}`;
}

function checkLibraryImport(file: string, name: string): string | undefined {
  const home = homeOf(file);
  const own = bundleHomes.has(home) ? manifestOf(home) : undefined;
  const project = manifestOf(".");
  // What a page in the browser uses is compiled into it, so the product does not install it.
  if (file.startsWith(`${home}/web/`)) return undefined;
  // A library that comes as a bundle of its own, and whose types the project has.
  const isBundle = own?.bundle?.dynamicImport || Object.hasOwn(own?.peerDependencies ?? {}, name);
  if (isBundle && Object.hasOwn(project.devDependencies ?? {}, name)) return undefined;
  if (own && !Object.hasOwn(own.dependencies ?? {}, name)) return `${home} does not declare it as a dependency`;
  return Object.hasOwn(project.dependencies ?? {}, name) ? undefined : "the product does not depend on it";
}

/** Returns what is wrong with the import, if anything. */
function checkImport(file: string, specifier: string): string | undefined {
  if (specifier.startsWith(".")) return checkRelativeImport(file, specifier);
  if (isBuiltin(specifier)) return undefined;
  if (CONTAINER_MODULES.includes(specifier) && file.startsWith("bundles/")) return undefined;
  const { name } = splitSpecifier(specifier);
  return name.startsWith(SHIPPED_SCOPE) ? checkBundleImport(homeOf(file), name) : checkLibraryImport(file, name);
}

/** The project's file that an import leads to. */
function fileOf(importer: string, specifier: string): string | undefined {
  if (specifier.startsWith(".")) return posix.join(dirname(importer), specifier);
  const home = homesByName.get(splitSpecifier(specifier).name);
  return home && `${home}/index.ts`;
}

/** Imports of types count too: a circle of them means that no file in it can be understood first. */
function findCircles(targets: ReadonlyMap<string, readonly string[]>): string[][] {
  const circles: string[][] = [];
  const visited = new Set<string>();
  function visit(file: string, path: readonly string[]): void {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file]);
    if (visited.has(file)) return;
    visited.add(file);
    for (const target of targets.get(file) ?? []) visit(target, [...path, file]);
  }
  for (const file of targets.keys()) visit(file, []);
  return circles;
}

const faults: string[] = [];
const targets = new Map<string, string[]>();
for (const file of files.filter((path) => /\.tsx?$/.test(path))) {
  const specifiers = importsOf(file);
  for (const specifier of specifiers) {
    const reason = checkImport(file, specifier);
    if (reason !== undefined) faults.push(`${file}: imports "${specifier}", but ${reason}.`);
  }
  targets.set(file, [...new Set(specifiers.flatMap((specifier) => fileOf(file, specifier) ?? []))]);
}
for (const circle of findCircles(targets)) faults.push(`A circle of imports: ${circle.join(" → ")}`);
for (const fault of faults) console.error(fault);
if (faults.length > 0) process.exitCode = 1;
