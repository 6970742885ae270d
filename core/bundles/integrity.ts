// Tells whether a stored revision is still what was stored.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { isShortage, messageOf, replaceFile } from "../internal/index.ts";
import { loneFileId } from "./artifact.ts";

/** Ends the name of the file, beside a package's folder, that lists the fingerprints of its files. */
export const CHECKSUMS = ".sums";

/** Dependencies go by their size, since hashing them would slow every start. */
function fingerprintOf(root: string, path: string): string {
  if (path.startsWith("node_modules/")) return String(statSync(join(root, path)).size);
  return createHash("sha256")
    .update(readFileSync(join(root, path)))
    .digest("base64url");
}

/** `folder` holds the files now, and `root` is where they are going. */
export function writeChecksums(folder: string, files: readonly string[], root: string): Promise<void> {
  return replaceFile(root + CHECKSUMS, JSON.stringify(files.map((path) => [path, fingerprintOf(folder, path)])));
}

/** What is wrong with the stored copy, if anything. */
export function damageOf(id: string, root: string): string | undefined {
  try {
    if (id.startsWith("file-")) {
      // The id of a lone file is the hash of its name and content.
      const [name] = readdirSync(root);
      if (name === undefined) return "it is empty";
      return loneFileId(join(root, name)) === id ? undefined : `${name} has changed`;
    }
    JSON.parse(readFileSync(join(root, "package.json"), "utf8").trim());
    // Version 0.1.0 stored no checksums.
    if (!existsSync(root + CHECKSUMS)) return undefined;
    const sums = JSON.parse(readFileSync(root + CHECKSUMS, "utf8")) as [string, string][];
    const changed = sums.find(([path, fingerprint]) => fingerprintOf(root, path) !== fingerprint);
    return changed && `${changed[0]} has changed`;
  } catch (error) {
    if (isShortage(error)) throw error;
    return messageOf(error);
  }
}
