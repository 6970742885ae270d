import { createReadStream, readdirSync, statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { Unpack, type ReadEntry } from "tar";
import { isProblem, Problem } from "../api/index.ts";
import { messageOf } from "../internal/index.ts";
import type { Settings } from "../settings.ts";
import { tooLarge } from "./artifact.ts";

/** Unpacks into `folder`, and returns the package's root within it. */
export async function unpackArchive(
  archive: string,
  folder: string,
  file: string,
  settings: Settings,
): Promise<string> {
  let size = 0;
  let count = 0;
  const refusal = ({ path, type, size: entrySize }: ReadEntry): Problem | undefined => {
    if (isAbsolute(path) || path.split(/[\\/]/).includes("..") || (type !== "File" && type !== "Directory")) {
      return new Problem("ARCHIVE_INVALID", {
        at: { file },
        message: `The entry "${path}" is a link or points outside the archive's folder.`,
        hint: "Make the archive with npm pack.",
      });
    }
    size += entrySize;
    count++;
    return size > settings.maxBundleSize || count > settings.maxBundleFiles ? tooLarge(file, settings) : undefined;
  };
  const input = createReadStream(archive);
  try {
    await new Promise<void>((resolve, reject) => {
      let refused: Problem | undefined;
      const filter = (_path: string, entry: unknown): boolean => {
        refused ??= refusal(entry as ReadEntry);
        if (refused) reject(refused);
        return !refused;
      };
      input
        .on("error", reject)
        .pipe(
          new Unpack({ cwd: folder, strict: true, preserveOwner: false, filter })
            .on("error", reject)
            .on("close", resolve) as never,
        );
    });
  } catch (error) {
    if (isProblem(error)) throw error;
    throw new Problem("ARCHIVE_INVALID", {
      at: { file },
      message: `The archive cannot be unpacked: ${messageOf(error)}.`,
      hint: "If it is still being copied, it is deployed once it is whole.",
    });
  } finally {
    input.destroy();
  }
  const [only, ...others] = readdirSync(folder).filter((name) => !name.startsWith("._"));
  return only !== undefined && others.length === 0 && statSync(join(folder, only)).isDirectory()
    ? join(folder, only)
    : folder;
}
