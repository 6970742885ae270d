import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { decodeDefinition } from "caravanserai/internal";
import { directory } from "../directory.ts";
import { REGISTRY_FOLDERS, registryKey } from "./registry.ts";

export function readDocument(path: string): string {
  return decodeDefinition(readFileSync(path), path);
}

/** Where a key may lie in a folder of the registry, which holds both roots side by side or in folders of their own. */
export function placesOf(key: string): string[] {
  const spelt = registryKey(key.replaceAll("\0", ""));
  const rooted = REGISTRY_FOLDERS.filter(([prefix]) => spelt.startsWith(prefix)).map(([prefix, folder]) =>
    join(folder.replace(/^\w+\//, ""), spelt.slice(prefix.length)),
  );
  return [join("/", spelt.replace(/^(?:conf|gov):/, "")).slice(1), ...rooted];
}

/** The file of a key that may come from a message. No key leads out of the registry's folders. */
export function registryFile(key: string): string | undefined {
  const candidates = directory.registryFolders.flatMap((folder) => placesOf(key).map((place) => join(folder, place)));
  return directory.registryFile(key) ?? candidates.find(isFile);
}

export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}
