import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Problem } from "../api/index.ts";
import { decodeDefinition, isInside, parseProperties } from "../internal/index.ts";
import { checkPid, editedFile } from "../config/admin.ts";
import { locationIn, placed, type RepositoryRuntime } from "./repositories.ts";
import type { Offer } from "./solver.ts";
import type { FeatureContent } from "./descriptor.ts";

/** The configuration that a newly installed feature writes. What the user has wins, unless the feature overrides it. */
export async function filesOf(
  runtime: RepositoryRuntime,
  { repository }: Offer,
  content: FeatureContent,
  read: (location: string) => Promise<Buffer>,
): Promise<[string, string | Buffer][]> {
  const { home, config } = runtime;
  const files: [string, string | Buffer][] = [];
  for (const { pid, text, location, append, override } of content.configs) {
    const path = config.pathOf(checkPid(pid));
    if (existsSync(path) && !override && !append) continue;
    const source = text ?? decodeDefinition(await read(locationIn(runtime, repository, location!)), location!);
    const present = existsSync(path) && !override ? config.read(path)!.written : undefined;
    const lacking = [...parseProperties(source, path)]
      .filter(([key]) => !present?.has(key))
      .map(([key, { value }]) => [key, value] as const);
    files.push(present ? await editedFile(runtime, pid, Object.fromEntries(lacking)) : [path, source]);
  }
  for (const { location, target, override, at } of content.configFiles) {
    // Karaf reads "/etc/x" as below its own folder.
    const expanded = config.expand(target);
    const path = isInside(home.root, resolve(home.root, expanded))
      ? resolve(home.root, expanded)
      : join(home.root, expanded);
    if (!isInside(home.root, path))
      throw new Problem("DESCRIPTOR_INVALID", { at, message: `The finalname ${target} lies outside the home.` });
    if (existsSync(path) && !override) continue;
    files.push([
      path,
      await read(locationIn(runtime, repository, location, at)).catch((error: unknown) =>
        Promise.reject(placed(error, at)),
      ),
    ]);
  }
  return files.filter(([path, content]) => !existsSync(path) || !readFileSync(path).equals(Buffer.from(content)));
}
