import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Revision } from "../bundles/revision.ts";
import { product } from "../product.ts";
import type { Compiled, CompiledImport, CompileRequest } from "./compile.ts";

export interface Code {
  readonly code: string;
  readonly imports: readonly CompiledImport[];
  readonly files: readonly string[];
  map(): string;
}

/** Rises when compiled code needs something else of its host. */
const CODE_FORMAT = 2;

function shippedCode({ root, manifest }: Revision): Code {
  const read = (name: string): string => readFileSync(join(root, name), "utf8");
  return {
    // V8 keeps a copy of its own.
    get code() {
      return read("code.js");
    },
    imports: manifest.compiledImports as CompiledImport[],
    files: [],
    map: () => read("code.js.map"),
  };
}

/** Shipped bundles are built ahead of time and users' are cached, so a warm boot loads no compiler. */
export async function compiledCodeOf(revision: Revision, request: CompileRequest, cacheFolder: string): Promise<Code> {
  if (revision.shipped) return shippedCode(revision);
  const key = createHash("sha256")
    .update(JSON.stringify([product.version, CODE_FORMAT, request.entries]))
    .digest("hex")
    .slice(0, 12);
  const file = join(cacheFolder, revision.id, `${key}.json`);
  const withMap = (compiled: Compiled): Code => ({ ...compiled, map: () => compiled.map });
  if (existsSync(file)) {
    try {
      return withMap(JSON.parse(readFileSync(file, "utf8")) as Compiled);
    } catch {
      // A damaged entry is compiled again.
    }
  }
  const compiled = await (await import("./compile.ts")).compile(request);
  try {
    // It needs no flush, since an entry that is cut short is compiled again.
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, JSON.stringify(compiled));
  } catch {
    // A full or read-only cache costs only time.
  }
  return withMap(compiled);
}
