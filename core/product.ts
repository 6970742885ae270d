import { readFileSync } from "node:fs";
import { join } from "node:path";

// The built files stand one folder below the package's root, as this one does.
const root = join(import.meta.dirname, "..");
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8")) as { version: string; files: string[] };

export const product = {
  root,
  version: manifest.version,
  /** The files that start a new home, relative to the root. */
  homeTemplates: manifest.files.filter((file) => file.startsWith("etc/")),
};
