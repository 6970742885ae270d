// A profile is a folder etc/profiles/NAME, whose .cfg files lie over those of etc/, key by key.
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Problem } from "../api/index.ts";
import { didYouMean } from "../internal/index.ts";

const PROFILES = "profiles";

/** The names in `--profile` or SERAI_PROFILE. A later one lies over an earlier one. */
export function profilesIn(written = process.env.SERAI_PROFILE ?? ""): string[] {
  return [...new Set(written.split(/[\s,]+/).filter(Boolean))];
}

/** `etc` and its profiles' folders, the lowest first. */
export function layerFolders(etc: string, profiles: readonly string[]): string[] {
  return [etc, ...profiles.map((name) => join(etc, PROFILES, name))];
}

/** Where the files of the same name that lie below this one would be, the lowest first. */
export function layersBelow(path: string, profiles: readonly string[]): string[] {
  const folder = dirname(path);
  const folders = layerFolders(dirname(dirname(folder)), profiles);
  const below = folders.slice(0, Math.max(0, folders.indexOf(folder)));
  return below.map((lower) => join(lower, basename(path)));
}

/** A misspelt profile must not run production on the settings for development. */
export function checkProfiles(profiles: readonly string[], etcFolders: readonly string[]): void {
  if (profiles.length === 0) return;
  const known = etcFolders
    .map((etc) => join(etc, PROFILES))
    .filter(existsSync)
    .flatMap((folder) => readdirSync(folder));
  const unknown = profiles.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new Problem("CONFIG_INVALID", {
    message: `There is no profile "${unknown}".`,
    hint: didYouMean(unknown, known) ?? `Make the folder etc/${PROFILES}/${unknown}, with the .cfg files that differ.`,
  });
}
