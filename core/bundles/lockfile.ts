// What a bundle's lockfile says is what runs.

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { decodeDefinition, isInside } from "../internal/index.ts";
import { dependencyTree, isInstalled, manifestIn } from "./dependency-tree.ts";
import { parseJson } from "./manifest.ts";

/** `npm pack` never packs a package-lock.json, so a project from `serai new` packs a copy under this name. */
export const PACKED_LOCKFILE = "bundle-lock.json";
const LOCKFILES = ["npm-shrinkwrap.json", "package-lock.json", PACKED_LOCKFILE];

interface LockedPackage {
  readonly version?: string;
  readonly dev?: boolean;
  readonly link?: boolean;
}

export interface Lockfile {
  readonly name: string;
  /** Without development tools. `packages` is absent before npm 7. */
  readonly content: { readonly packages?: Readonly<Record<string, LockedPackage>> };
}

export function readLockfile(root: string, shown: string): Lockfile | undefined {
  const name = LOCKFILES.find((candidate) => existsSync(join(root, candidate)));
  if (name === undefined) return undefined;
  const file = `${shown}/${name}`;
  const content = Object(
    parseJson(decodeDefinition(readFileSync(join(root, name)), file), file),
  ) as Lockfile["content"];
  if (!content.packages) return { name, content };
  // npm would follow a link to a tool that is not on this machine.
  const kept = Object.entries(content.packages).filter(
    ([place, { dev, link }]) => !dev && !link && !place.startsWith(".."),
  );
  return { name, content: { ...content, packages: Object.fromEntries(kept) } };
}

/** An installed package, as `name@version`, that the lockfile does not have. */
export function notLocked(
  root: string,
  { content: { packages } }: Lockfile,
  local: readonly string[],
  lockedFolder = root,
): string | undefined {
  if (!packages) return undefined;
  const nameAt = (place: string): string => place.split("node_modules/").at(-1)!;
  // A registry drops a leading "v" and the build number from the version in a package's own file.
  const labelOf = (place: string, version: unknown): string =>
    `${nameAt(place)}@${String(version).replaceAll(/^v|\+.*/g, "")}`;
  const locked = new Set(Object.entries(packages).map(([place, { version }]) => labelOf(place, version)));
  // A file: dependency outside that folder has its own lockfile.
  const top = realpathSync(lockedFolder);
  const installed = [...dependencyTree(root).packages].filter(
    ([place, folder]) => isInstalled(folder) && isInside(top, folder) && !local.includes(nameAt(place)),
  );
  const labels = installed.map(([place, folder]) => labelOf(place, manifestIn(folder).version));
  return labels.find((label) => !locked.has(label));
}
