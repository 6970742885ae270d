import { constants } from "node:fs";
import { copyFile, lstat, mkdir, readdir, readlink, stat, symlink, utimes } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { BackupSource, type Container } from "../../core/api/index.ts";
import { isInside } from "../../core/internal/index.ts";

const LEFT_OUT = [
  "data/backups",
  "data/cache",
  "data/log",
  "data/run",
  "node_modules",
  ".git",
  "**/lost+found",
  "**/serai-*T*Z.tar.gz",
];

/** Copies the home while its bundles are drained. Returns the paths that it relies on but does not hold. */
export async function copyHome(
  { home, services }: Container,
  into: string,
  exclude: readonly string[],
  signal: AbortSignal,
): Promise<string[]> {
  const isLeftOut = picomatch([...LEFT_OUT, ...exclude.map((pattern) => pattern.replace(/\/+$/, ""))], { dot: true });
  const nameOf = (path: string): string | undefined => {
    if (isInside(home.data, path)) return join("data", relative(home.data, path));
    return isInside(home.root, path) ? relative(home.root, path) : undefined;
  };
  const sources = services.references(BackupSource).map(({ service }) => service);
  const outside = new Set(sources.map(({ folder }) => folder).filter((folder) => nameOf(folder) === undefined));

  const copyEntry = async (path: string, name: string): Promise<void> => {
    signal.throwIfAborted();
    if (isLeftOut(name)) return;
    const target = join(into, name);
    const source = sources.find(({ folder }) => resolve(folder) === path);
    if (source) return source.copy(target);
    // The home's own parts may be links to volumes.
    const found = await ([home.etc, home.deploy, home.data].includes(path) ? stat(path) : lstat(path));
    if (found.isDirectory()) {
      await mkdir(target, { mode: found.mode | 0o700 });
      for (const child of await readdir(path)) await copyIfPresent(join(path, child), join(name, child));
    } else if (found.isSymbolicLink()) {
      const link = await readlink(path);
      if (nameOf(resolve(dirname(path), link)) === undefined) outside.add(resolve(dirname(path), link));
      await symlink(link, target);
    } else if (found.isFile()) {
      await copyFile(path, target, constants.COPYFILE_FICLONE);
      await utimes(target, found.atime, found.mtime);
    }
  };
  // Other programs go on taking their files away.
  const copyIfPresent = (path: string, name: string): Promise<void> =>
    copyEntry(path, name).catch(async (error: unknown) => {
      if (
        await lstat(path).then(
          () => true,
          () => false,
        )
      )
        throw error;
    });

  for (const name of await readdir(home.root)) if (name !== "data") await copyIfPresent(join(home.root, name), name);
  await copyEntry(home.data, "data");
  return [...outside];
}
