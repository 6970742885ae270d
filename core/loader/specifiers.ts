import { existsSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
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

/**
 * A file of this name in a dependency says that it has install scripts, which were not run. It holds the package's
 * name.
 */
export const SCRIPTS_SKIPPED = ".scripts-skipped";

export const isBare = (specifier: string): boolean => !/^[./#]/.test(specifier);

/** The folder of a package as seen from `folder`, never looking above `root`. */
export function findPackage(root: string, folder: string, name: string): string | undefined {
  const candidate = join(folder, "node_modules", name);
  if (existsSync(candidate)) return candidate;
  return folder === root || !isInside(root, folder) ? undefined : findPackage(root, dirname(folder), name);
}

/** Whether a file belongs to one of the bundle's dependencies, and not to the bundle itself. */
export function isDependency(root: string, path: string): boolean {
  return relative(root, path).split(sep).includes("node_modules");
}

export function loaderFor(path: string): "js" | "jsx" | "ts" | "tsx" {
  return (/\.[cm]?(jsx|tsx?)$/.exec(path)?.[1] ?? "js") as "js" | "jsx" | "ts" | "tsx";
}

function packageType(folder: string): unknown {
  const manifest = join(folder, "package.json");
  if (existsSync(manifest)) return (JSON.parse(readFileSync(manifest, "utf8").trim()) as { type?: unknown }).type;
  return dirname(folder) === folder ? undefined : packageType(dirname(folder));
}

/** Whether a file can be run as it is, with no compiler. */
export function isCommonJs(path: string): boolean {
  return (
    loaderFor(path) === "js" &&
    !path.endsWith(".mjs") &&
    (!path.endsWith(".js") || packageType(dirname(path)) !== "module")
  );
}
