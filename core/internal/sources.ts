// Where a stylesheet or a template, and what it includes or opens, comes from.
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { decodeDefinition } from "./decoding.ts";

export interface Source {
  /** Names it in errors, and is the base of the references in it. */
  readonly file: string;
  readonly text: string;
  /** Where it lies, if `file` does not say. */
  readonly path?: string;
}

/** Finds a file that another one refers to. To refuse, it throws an error that says why. */
export type Resolver = (href: string, base: string) => Source;

export function readSource(file: string): Source {
  return { file, text: decodeDefinition(readFileSync(file), file) };
}

const isWithin = (path: string, folder: string): boolean => path.startsWith(join(folder, sep));

/** Opens files below `root` and nothing else, whatever links lead out of it. `classpath:` starts at `classPath`. */
export function filesWithin(
  root: string,
  how: {
    readonly classPath?: readonly string[];
    readonly except?: readonly string[];
    readonly read?: (file: string) => Source;
  } = {},
): Resolver {
  const realRoot = realpathSync(root);
  const closed = (how.except ?? []).filter(existsSync).map((folder) => realpathSync(folder));
  const isOpen = (path: string): boolean =>
    isWithin(path, realRoot) && !closed.some((folder) => isWithin(path, folder));
  return (href, base) => {
    const [, scheme = "", written = ""] = /^(?:([a-z][a-z\d+.-]+):)?([^#]*)/i.exec(href)!;
    if (!["", "file", "classpath"].includes(scheme)) throw new Error("the network is never reached for it");
    const path = decodeURIComponent(written);
    const candidates =
      scheme === "classpath"
        ? (how.classPath ?? [root]).map((folder) => join(folder, path))
        : [resolve(dirname(base), path)];
    const found = candidates.find((candidate) => existsSync(candidate) && statSync(candidate).isFile());
    // One answer for both, so that a message cannot learn which files there are outside.
    if (found === undefined || !isOpen(realpathSync(found)))
      throw new Error("there is no such file in the same bundle or folder");
    return (how.read ?? readSource)(found);
  };
}
