import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../internal/index.ts";
import type { Revision } from "../bundles/revision.ts";
import { product } from "../product.ts";
import type { CompiledImport, CompileRequest } from "./compile.ts";

export interface Code {
  readonly code: string;
  readonly imports: readonly CompiledImport[];
  map(): string;
}

function shippedCode({ root, manifest }: Revision): Code {
  const read = (name: string): string => readFileSync(join(root, name), "utf8");
  return {
    code: read("code.js"),
    imports: manifest.compiledImports as CompiledImport[],
    map: () => read("code.js.map"),
  };
}

/** Shipped bundles are built ahead of time and users' are cached, so a warm boot loads no compiler. */
export async function compiledCodeOf(revision: Revision, request: CompileRequest, cacheFolder: string): Promise<Code> {
  if (revision.shipped) return shippedCode(revision);
  const key = createHash("sha256")
    .update(JSON.stringify([product.version, request.entries]))
    .digest("hex")
    .slice(0, 12);
  const file = join(cacheFolder, revision.id, `${key}.json`);
  const withMap = ({ code, imports, map }: Omit<Code, "map"> & { map: string }): Code => ({
    code,
    imports,
    map: () => map,
  });
  if (existsSync(file)) {
    try {
      return withMap(JSON.parse(readFileSync(file, "utf8")) as Parameters<typeof withMap>[0]);
    } catch {
      // A damaged entry is compiled again.
    }
  }
  const compiled = await (await import("./compile.ts")).compile(request);
  try {
    writeFileAtomic(file, JSON.stringify(compiled));
  } catch {
    // A full or read-only cache costs only time.
  }
  return withMap(compiled);
}
