import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Problem, type BundleSource } from "../api/index.ts";
import { decodeDefinition } from "../internal/index.ts";
import { product } from "../product.ts";
import { isScript } from "./artifact.ts";
import { displayLocation } from "./locations.ts";
import { readManifest, type Manifest } from "./manifest.ts";

/** One stored, unchanging version of a bundle's files. */
export interface Revision extends Manifest {
  readonly id: string;
  readonly root: string;
  /** The name of the file, if it was deployed alone. */
  readonly loneFile: string | undefined;
  readonly shipped: boolean;
}

const SHIPPED_FOLDER = join(product.root, "dist", "bundles");

export function shippedLocations(): string[] {
  return readdirSync(SHIPPED_FOLDER).map((name) => `serai:${name}`);
}

export function shippedRevision(location: string): Revision {
  const root = join(SHIPPED_FOLDER, location.slice("serai:".length));
  if (!/^serai:[\w-]+$/.test(location) || !existsSync(root))
    throw new Problem("LOCATION_UNREADABLE", { message: `This version ships no bundle ${location}.` });
  return {
    ...readManifest(readFileSync(join(root, "package.json")), location, location),
    id: location,
    root,
    loneFile: undefined,
    shipped: true,
  };
}

export function readRevision(id: string, root: string, shownAs: string): Revision {
  if (id.startsWith("file-")) {
    const loneFile = readdirSync(root)[0]!;
    const activator = isScript(loneFile) ? loneFile : undefined;
    const name = activator ? loneFile.replace(/\.\w+$/, "") : loneFile;
    return {
      id,
      root,
      loneFile,
      activator,
      name,
      version: "0.0.0",
      description: "",
      peers: new Map(),
      manifest: {},
      shipped: false,
    };
  }
  const manifest = readManifest(readFileSync(join(root, "package.json")), `${shownAs}/package.json`, id);
  if (manifest.activator !== undefined && !existsSync(join(root, manifest.activator))) {
    throw new Problem("MANIFEST_INVALID", {
      at: { file: `${shownAs}/package.json` },
      message: `The activator ${manifest.activator} is not in the package.`,
      hint: 'Correct "bundle.activator", or remove it if the bundle has only route files. For npm pack, the file must be among "files".',
    });
  }
  return { ...manifest, id, root, loneFile: undefined, shipped: false };
}

/**
 * Whether one takes the other's place rather than standing beside it. Only libraries are meant to run in two versions.
 */
export function standsFor(left: Revision, right: Revision): boolean {
  return (
    left.name === right.name &&
    (left.version === right.version || (left.activator !== undefined && right.activator !== undefined))
  );
}

/** Sorted paths below `root`. */
export function filesBelow(root: string, skipped: string | undefined, folder = ""): string[] {
  return readdirSync(join(root, folder), { withFileTypes: true })
    .flatMap((entry) => {
      if (entry.name === skipped) return [];
      if (entry.isDirectory()) return filesBelow(root, skipped, join(folder, entry.name));
      return entry.isFile() ? [join(folder, entry.name)] : [];
    })
    .sort();
}

export function sourceOf({ root, loneFile, shipped }: Revision, location: string): BundleSource {
  let files: string[] | undefined;
  const shown = displayLocation(location);
  const display = (path: string): string => (path === loneFile ? shown : `${shown}/${path}`);
  const bytes = (path: string): Buffer => readFileSync(join(root, path));
  return {
    lone: loneFile !== undefined,
    get files() {
      files ??= shipped ? [] : filesBelow(root, "node_modules");
      return files;
    },
    bytes,
    display,
    text: (path) => decodeDefinition(bytes(path), display(path)),
  };
}
