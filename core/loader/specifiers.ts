import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { isInside } from "../internal/files.ts";

export const SHIPPED_SCOPE = "@caravanserai/";

/** The bundle or package that a bare specifier names, and the path within it: "." or "./sub". */
export function splitSpecifier(specifier: string): { name: string; subpath: string } {
  const [, name = "", rest = ""] =
    /^((?:@[^/]+\/)?[^/]*)(.*)$/.exec(specifier.replace(/^caravanserai\//, SHIPPED_SCOPE)) ?? [];
  return { name, subpath: `.${rest}` };
}

/** The modules that the container itself offers to every bundle. */
export const CONTAINER_MODULES: readonly string[] = ["caravanserai", "caravanserai/internal"];

export const isBare = (specifier: string): boolean => !/^[./#]/.test(specifier);

/** The folder of a package as seen from `folder`, never looking above `root`. */
export function findPackage(root: string, folder: string, name: string): string | undefined {
  const candidate = join(folder, "node_modules", name);
  if (existsSync(candidate)) return candidate;
  return folder === root || !isInside(root, folder) ? undefined : findPackage(root, dirname(folder), name);
}

/** What `require` would load from `importer`, if that lies within `root`. */
export function resolveWithin(root: string, importer: string, specifier: string): string | undefined {
  try {
    const path = createRequire(importer).resolve(specifier);
    return isInside(root, path) ? path : undefined;
  } catch {
    return undefined;
  }
}

function packageType(folder: string): unknown {
  const manifest = join(folder, "package.json");
  if (existsSync(manifest)) return (JSON.parse(readFileSync(manifest, "utf8").trim()) as { type?: unknown }).type;
  return dirname(folder) === folder ? undefined : packageType(dirname(folder));
}

/** Whether the file's package has an ES module form as well. */
export function hasModuleTwin(path: string): boolean {
  const folder = dirname(path);
  const manifest = join(dirname(path), "package.json");
  const { name, exports = "" } = existsSync(manifest)
    ? (JSON.parse(readFileSync(manifest, "utf8").trim()) as { name?: string; exports?: unknown })
    : {};
  return name === undefined && folder !== path
    ? hasModuleTwin(folder)
    : /"(import|require)":/.test(JSON.stringify(exports));
}

/** Whether a file can be run as it is, with no compiler. */
export function isCommonJs(path: string): boolean {
  return !/\.(mjs|[cm]?ts|tsx)$/.test(path) && (!path.endsWith(".js") || packageType(dirname(path)) !== "module");
}
