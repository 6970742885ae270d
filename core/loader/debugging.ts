// What a debugger needs to stop at a line of the user's own file.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

/**
 * The comment that announces a script's source map. It is there from the start, since a debugger may attach at any
 * time. Editors bind by a source's URL, so that names the file that the user edits, and is the same in every revision.
 */
export function sourceMapComment(map: string, root: string, originOf: (path: string) => string): string {
  const payload = JSON.parse(map) as { sources: string[] };
  const files = new Set(payload.sources.filter((source) => existsSync(join(root, source))));
  const sources = payload.sources.map((source) => (files.has(source) ? pathToFileURL(originOf(source)).href : source));
  const sourcesContent = payload.sources.map((source) =>
    files.has(source) ? readFileSync(join(root, source), "utf8") : "",
  );
  const ignoreList = payload.sources.flatMap((source, index) => (files.has(source) ? [] : [index]));
  const announced = JSON.stringify({ ...payload, sources, sourcesContent, ignoreList });
  return `\n//# sourceMappingURL=data:application/json;base64,${Buffer.from(announced).toString("base64")}`;
}

/** While this holds, the thread may stand still at a breakpoint, which is nobody's fault. */
export function isBeingDebugged(): boolean {
  return process.features.inspector && process.getBuiltinModule("node:inspector").url() !== undefined;
}
