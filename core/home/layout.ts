import { accessSync, constants, existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { Problem, type Home } from "../api/index.ts";
import { isInside, messageOf, writeFileAtomic } from "../internal/index.ts";
import { product } from "../product.ts";

/** Makes the home's folder and a part of it, which this user must be able to write. */
export function makeFolders(home: string, part: string): void {
  try {
    mkdirSync(join(home, part), { recursive: true });
    if (part !== "") accessSync(join(home, part), constants.W_OK);
  } catch (error) {
    const hint = "Run it as the folder's owner, or name a folder of your own with --home.";
    throw new Problem("FILE_UNUSABLE", { message: `${home} cannot be used as a home: ${messageOf(error)}.`, hint });
  }
}

export function makeHome(folder: string, base?: string, scratch?: string): Home {
  makeFolders(folder, scratch === undefined ? "data" : "");
  const root = realpathSync(folder);
  return {
    root,
    etc: join(root, "etc"),
    deploy: join(root, "deploy"),
    data: join(scratch ? realpathSync(scratch) : root, "data"),
    base: resolve(base ?? root),
  };
}

/** The home's `etc/`, after those of the projects that configure it. */
export function etcFoldersOf(
  home: Home,
  {
    artifacts = [],
    configureArtifacts,
  }: { readonly artifacts?: readonly string[]; readonly configureArtifacts?: boolean },
): string[] {
  return [...(configureArtifacts ? artifacts : []).map((path) => resolve(path, "etc")).filter(existsSync), home.etc];
}

/** Creates what is missing, and keeps what is there. */
export function completeHome(home: Home): void {
  mkdirSync(home.deploy, { recursive: true });
  for (const template of product.homeTemplates) {
    const from = join(product.root, template);
    const to = join(home.root, template);
    if (!existsSync(to) && existsSync(from)) writeFileAtomic(to, readFileSync(from));
  }
}

/** Relative when inside the home, so that the home can be moved. */
export function portablePath(home: Home, path: string): string {
  return isInside(home.root, path) ? relative(home.root, path) || "." : path;
}
