// Finds a file's imports and exports without compiling it.

import { createRequire } from "node:module";
import type * as Lexer from "es-module-lexer";

/** Stands in for the keyword in `import(…)`. It is as long, so that no column moves. */
export const IMPORT_FUNCTION = "$mport";

function lex(source: string): ReturnType<typeof Lexer.parse> | undefined {
  const lexer = createRequire(import.meta.url)("es-module-lexer") as typeof Lexer;
  try {
    return lexer.parse(source);
  } catch {
    // Whatever runs or compiles the file reports a syntax error, with its place.
    return undefined;
  }
}

export function hasExports(source: string): boolean {
  return source.includes("export") && (lex(source)?.[1].length ?? 0) > 0;
}

export function staticImportsOf(source: string): string[] {
  const imports = lex(source)?.[0] ?? [];
  return imports.flatMap((found) =>
    found.type === "dynamic" || found.type === "import-meta" || found.typeOnly ? [] : [found.specifier],
  );
}

export function hasModuleSyntax(source: string): boolean {
  return /\b(im|ex)port\b/.test(source) && lex(source)?.[3] === true;
}

/** The compiler follows a fixed specifier, and a template that starts with a relative folder. */
export function isComputed({ specifier, glob }: Lexer.DynamicImport): boolean {
  return specifier === undefined || (glob && !/^\.\.?\//.test(specifier));
}

/**
 * Node would load what `import()` names for good, and look above the bundle. So these calls go to the bundle's loader.
 */
export function withOwnImports(source: string, picks: (call: Lexer.DynamicImport) => boolean = () => true): string {
  if (!/\bimport\s*\(/.test(source)) return source;
  let rewritten = "";
  let copied = 0;
  for (const found of lex(source)?.[0] ?? []) {
    if (found.type !== "dynamic" || found.phase !== null || !picks(found)) continue;
    rewritten += source.slice(copied, found.importStart) + IMPORT_FUNCTION;
    copied = found.importStart + IMPORT_FUNCTION.length;
  }
  return rewritten + source.slice(copied);
}
