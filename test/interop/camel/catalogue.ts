// Reads the descriptions in camel-catalog's jar.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder } from "../../support/index.ts";
import { camelJars } from "./peer.ts";

/** Gives a function from a folder of the catalogue and a name to its entry, if Camel has one. */
export async function openCatalogue() {
  const jar = (await camelJars()).find((path) => /\/camel-catalog-[\d.]+\.jar$/.test(path));
  const folder = temporaryFolder();
  const kinds = ["components", "dataformats", "languages", "models"].map((kind) => `org/apache/camel/catalog/${kind}/`);
  execFileSync("jar", ["xf", jar, ...kinds], { cwd: folder });
  return (kind, name) => {
    const path = join(folder, "org/apache/camel/catalog", kind, `${name}.json`);
    return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
  };
}
