import { createHash } from "node:crypto";
import { cpSync, existsSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { Home } from "../api/index.ts";
import { COMPILED_MODULES } from "../loader/transform.ts";
import { filesBelow } from "./revision.ts";

/** What `serai build` fetched and compiled. It stands beside `data/`, which an image replaces with an empty volume. */
export class Prebuilt {
  readonly #folder: string;
  #building = false;

  constructor(home: Home) {
    this.#folder = join(home.root, "prebuilt");
  }

  beginBuild(): void {
    rmSync(this.#folder, { recursive: true, force: true });
    this.#building = true;
  }

  keepDownload(location: string, path: string): void {
    if (this.#building) cpSync(path, join(this.#downloadFolder(location), basename(path)));
  }

  keepRevision(id: string, root: string, cacheFolder: string): void {
    cpSync(root, join(this.#folder, "revisions", id), { recursive: true });
    for (const name of [id, COMPILED_MODULES])
      copyIfPresent(join(cacheFolder, name), join(this.#folder, "compiled", name));
  }

  download(location: string): string | undefined {
    const folder = this.#downloadFolder(location);
    return existsSync(folder) ? join(folder, readdirSync(folder)[0]!) : undefined;
  }

  /** Returns `root` if the revision was there to be copied into it. */
  restore(id: string, root: string, cacheFolder: string): string | undefined {
    const lacking = [id, COMPILED_MODULES].filter((name) => !existsSync(join(cacheFolder, name)));
    for (const name of lacking) copyIfPresent(join(this.#folder, "compiled", name), join(cacheFolder, name));
    return copyIfPresent(join(this.#folder, "revisions", id), root) ? root : undefined;
  }

  #downloadFolder(location: string): string {
    return join(this.#folder, "downloads", createHash("sha256").update(location).digest("hex").slice(0, 24));
  }
}

/** File by file, since a copy of a read-only folder would be read-only too. */
function copyIfPresent(from: string, to: string): boolean {
  if (!existsSync(from)) return false;
  for (const file of filesBelow(from, undefined)) cpSync(join(from, file), join(to, file));
  return true;
}
