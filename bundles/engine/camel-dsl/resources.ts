import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, posix, relative, resolve } from "node:path";
import { Unmet, type BundleSource, type Place, type PrepareContext } from "caravanserai";
import { decodeDefinition, escapeRegExp } from "caravanserai/internal";

export interface Resource {
  /** The name to show in problems. */
  readonly file: string;
  /** Where it is, to tell whether two names mean one file: a path in the bundle, or an absolute one. */
  readonly path: string;
  readonly inBundle: boolean;
  text(): string;
}

export function bundleResource(source: BundleSource, path: string): Resource {
  return { file: source.display(path), path, inBundle: true, text: () => source.text(path) };
}

function globToPattern(glob: string): RegExp {
  const parts = glob.split("**/").map((part) => part.split("*").map(escapeRegExp).join("[^/]*"));
  return new RegExp(`^${parts.join("(?:.*/)?")}$`);
}

/**
 * Finds `file:PATH` from the home. Any other location is looked for in the bundle (beside `from`, then from its root),
 * then beside a lone file, in the home and in `etc/`.
 */
export function findResources(location: string, from: Resource, source: BundleSource, ctx: PrepareContext): Resource[] {
  const [, scheme, written] = /^(?:(file|classpath\*?|bundle):)?(.*)$/s.exec(location.trim())!;
  const path = scheme === "file" ? written!.replace(/^\/\/(?=.)/, "") : written!.replace(/^\/+/, "");
  if (scheme !== "file") {
    const beside = scheme === undefined && from.inBundle ? [posix.join(posix.dirname(from.path), path)] : [];
    for (const pattern of [...beside, posix.normalize(path), posix.join("src/main/resources", path)].map(
      globToPattern,
    )) {
      const matches = source.files.filter((file) => pattern.test(file));
      if (matches.length > 0) return matches.map((file) => bundleResource(source, file));
    }
  }
  const { base, etc, root } = ctx.home;
  const folder = dirname(from.inBundle ? resolve(root, from.file) : from.path);
  // A lone file may be named where it stands in a Java project, below the root of that project's resources.
  const neighbours =
    from.inBundle && !source.lone ? [] : [folder, folder.replace(/\/(META-INF\/spring|OSGI-INF\/blueprint)$/, "")];
  const folders = scheme === "file" ? [base] : [...neighbours, base, etc];
  const found = folders
    .map((start) => resolve(start, path))
    .find((candidate) => existsSync(candidate) && statSync(candidate).isFile());
  if (found === undefined) return [];
  const shown = relative(base, found);
  return [
    {
      file: shown.startsWith("..") ? found : shown,
      path: found,
      inBundle: false,
      text: () => decodeDefinition(readFileSync(found), found),
    },
  ];
}

export function missingResource(location: string, at: Place): Unmet {
  const hint = location.startsWith("file:")
    ? "A relative path starts at the home."
    : "It is looked for in the bundle, then in the home and in etc/.";
  return new Unmet("REFERENCE_MISSING", { at, message: `There is no file "${location}".`, hint });
}
