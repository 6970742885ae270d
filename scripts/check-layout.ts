// Fails an import that crosses the layout's lines. Takes the project's root as an optional argument.
import { existsSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join, posix } from "node:path";
import { filesBelow } from "../core/bundles/revision.ts";
import { SHIPPED_SCOPE, splitSpecifier } from "../core/loader/specifiers.ts";
import { product } from "../core/product.ts";

type Declared = Partial<Record<"dependencies" | "devDependencies" | "peerDependencies", object>> & {
  bundle?: { dynamicImport?: boolean };
};

const root = process.argv[2] ?? product.root;
const manifestOf = (folder: string): Declared =>
  JSON.parse(readFileSync(join(root, folder, "package.json"), "utf8")) as Declared;
const IMPORT = /^(?:(?:import|export)\b[^;"'`]*?\bfrom|import) "([^"]+)"|^[^"'`\n]*\bimport\("([^"]+)"\)/gm;

function objection(file: string, specifier: string): string | undefined {
  const [top = "", bundleName = ""] = file.split("/");
  const home = top === "bundles" ? `bundles/${bundleName}` : top;
  if (specifier.startsWith(".")) {
    const allowed = top === "shell" ? ["shell", "core"] : [home];
    const target = posix.join(dirname(file), specifier);
    return allowed.some((folder) => target.startsWith(`${folder}/`))
      ? undefined
      : `${home} may import only from ${allowed.join(" and ")}`;
  }
  if (isBuiltin(specifier) || (specifier === "caravanserai" && top === "bundles")) return undefined;
  const { name } = splitSpecifier(specifier);
  const own = top === "bundles" ? manifestOf(home) : undefined;
  if (name.startsWith(SHIPPED_SCOPE))
    return own && Object.hasOwn(own.peerDependencies ?? {}, name) ? undefined : `${home} does not declare it as a peer`;
  // What a page in the browser uses is compiled into it, so the product does not install it.
  if (file.startsWith(`${home}/web/`)) return undefined;
  // The types of a library that it finds by dynamic import.
  if (own?.bundle?.dynamicImport && Object.hasOwn(manifestOf(".").devDependencies ?? {}, name)) return undefined;
  if (own && !Object.hasOwn(own.dependencies ?? {}, name)) return `${home} does not declare it as a dependency`;
  return Object.hasOwn(manifestOf(".").dependencies ?? {}, name) ? undefined : "the product does not depend on it";
}

const sources = ["core", "shell", "bundles"]
  .filter((top) => existsSync(join(root, top)))
  .flatMap((top) => filesBelow(root, "node_modules", top));
for (const file of sources.filter((path) => path.endsWith(".ts"))) {
  // Template literals hold the code that `serai new` writes, which is not this file's.
  const code = readFileSync(join(root, file), "utf8").replaceAll(/ `(\\?\n)?import [^]*?(?<!\\)`/g, "");
  for (const [, fixed, computed] of code.matchAll(IMPORT)) {
    const reason = objection(file, (fixed ?? computed)!);
    if (reason === undefined) continue;
    console.error(`${file}: imports "${fixed ?? computed}", but ${reason}.`);
    process.exitCode = 1;
  }
}
