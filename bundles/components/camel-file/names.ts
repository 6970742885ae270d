import { basename, dirname, join, relative, resolve } from "node:path/posix";
import { Problem } from "caravanserai";
import { isInside, KeyedMutex } from "caravanserai/internal";
import { toText, type RunningSite, type Site } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { ifMissing, versionOf, type FileInfo, type Store } from "./store.ts";

/** A file below an endpoint's folder. Filter and sorter beans receive these. */
export interface FoundFile extends FileInfo {
  readonly root: string;
  readonly path: string;
  /** Its path from the root. */
  readonly name: string;
}

/** A name with room for an ending of ours, within the 255 bytes that file systems allow. */
export const LONGEST_STEM = 220;

export const isTemplate = (text: string): boolean => /\$(?:simple)?\{/.test(text);
export const isBelow = (folder: string, path: string): boolean => path !== folder && isInside(folder, path);

export function fileAt(root: string, path: string, info: FileInfo): FoundFile {
  const { isFile, size, modified, touched, inode, access } = info;
  const name = path.startsWith(`${root}/`) ? path.slice(root.length + 1) : relative(root, path);
  return { isFile, size, modified, touched, inode, access, root, path, name };
}

/** Names one content of a file, so a file that is replaced gets a fresh count of tries. */
export function keyOf(file: FoundFile): string {
  return `${file.path}\n${versionOf(file)}`;
}

export function setFileHeaders(x: Exchange, file: FoundFile, flatten = false): Exchange {
  const { headers } = x;
  const nameOnly = basename(file.name);
  headers.set("CamelFileName", flatten ? nameOnly : file.name);
  headers.set("CamelFileNameOnly", nameOnly);
  headers.set("CamelFileNameConsumed", file.name);
  headers.set("CamelFileRelativePath", file.name);
  headers.set("CamelFilePath", file.path);
  headers.set("CamelFileAbsolutePath", file.path);
  headers.set("CamelFileAbsolute", true);
  headers.set("CamelFileParent", dirname(file.path));
  headers.set("CamelFileLength", file.size);
  headers.set("CamelFileLastModified", Math.floor(file.modified));
  headers.set("CamelMessageTimestamp", Math.floor(file.modified));
  return x;
}

/** An exchange for evaluating `${file:…}` before there is a message. */
export const describe = (file: FoundFile, site: RunningSite): Exchange =>
  setFileHeaders(site.createExchange(null), file);

export function leavesFolder(name: string, folder: string): Problem {
  return new Problem("FILE_NAME_REFUSED", {
    message: `The name ${JSON.stringify(name)} does not lead to a file inside ${folder}.`,
  });
}

/** Whether the path, as far as it exists, stays in the folder once links are followed. */
export async function staysInside(store: Store, root: string, path: string, mayBeFile = false): Promise<boolean> {
  if (path === root) return true;
  const real = await store.realPath(path, mayBeFile).catch(ifMissing);
  return real === undefined ? staysInside(store, root, dirname(path)) : isInside(await store.realPath(root), real);
}

/** The value of `move` and its kin: a folder beside the file, or a template for a name from the root. */
export class Destination {
  readonly #written: string;
  readonly #template: ((x: Exchange) => unknown) | undefined;

  constructor(written: string, site: Site) {
    this.#written = written;
    this.#template = isTemplate(written) ? site.simple(written) : undefined;
  }

  /** The folder that the route's author spelled out. Values from a message cannot lead out of it and the root. */
  baseFor(root: string, parent: string): string {
    if (!this.#template) return resolve(parent, this.#written);
    const fixed = this.#written.replace(/^\$(?:simple)?\{file:parent\}/, () => parent).split(/\$(?:simple)?\{/)[0]!;
    return resolve(root, fixed.slice(0, fixed.lastIndexOf("/") + 1));
  }

  allows(file: Pick<FoundFile, "root" | "path">, target: string): boolean {
    return (
      target === resolve(target) &&
      (isBelow(file.root, target) || isBelow(this.baseFor(file.root, dirname(file.path)), target))
    );
  }

  /** `x` lends its other headers to the template. */
  pathFor(file: FoundFile, x: Exchange): string {
    if (!this.#template) return join(this.baseFor(file.root, dirname(file.path)), basename(file.path));
    const name = toText(this.#template(setFileHeaders(x.copy(), file)));
    const target = resolve(file.root, name);
    if (!this.allows(file, target)) throw leavesFolder(name, file.root);
    return target;
  }
}

/** Files that share a flush are put away at the same moment, and may have one target. */
const movers = new KeyedMutex();

/** Moves a file and loses none: one that has the name already gets its own time added to its name. */
export async function moveKeepingBoth(store: Store, from: string, to: string): Promise<void> {
  if (from !== to) await movers.run(store.prefix + to, () => moveInTurn(store, from, to));
}

async function moveInTurn(store: Store, from: string, to: string): Promise<void> {
  const [older] = await Promise.all([store.stat(to), store.makeFolder(dirname(to))]);
  if (older?.isFile) {
    const name =
      Buffer.byteLength(basename(to)) > LONGEST_STEM ? Array.from(basename(to)).slice(-55).join("") : basename(to);
    const aside = `${join(dirname(to), name)}.${new Date(older.modified).toISOString().replaceAll(/[-:.]/g, "")}`;
    let copy = 0;
    while (await store.stat(aside + (copy || ""))) copy++;
    await store.rename(to, aside + (copy || ""), false);
  }
  await store.rename(from, to, true);
}

/** The file that says that another is complete. Camel allows two functions in its name, and no others. */
export function doneFileFor(pattern: string, path: string): string {
  const name = basename(path);
  const filled = pattern.replaceAll(/\$(?:simple)?\{file:(?:only)?name(\.noext)?\}/g, (_all, noext) =>
    noext ? name.replace(/(?<=.)\.[^.]*$/, "") : name,
  );
  return join(dirname(path), filled);
}

export function isDoneFile(pattern: string, name: string): boolean {
  const [start, ...rest] = pattern.split(/\$(?:simple)?\{[^}]*\}/);
  return rest.length === 0 ? name === pattern : name.startsWith(start!) && name.endsWith(rest.at(-1)!);
}
