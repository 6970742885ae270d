import { createRequire } from "node:module";
import type Semver from "semver";
import { Problem, type Place } from "../api/index.ts";

// Shipped bundles need no version arithmetic, so a plain boot does without the library.
let library: typeof Semver | undefined;
const semver = (): typeof Semver => {
  library ??= createRequire(import.meta.url)("semver") as typeof Semver;
  return library;
};

/** Semver, from semver or from OSGi's and Maven's spellings: `1.2`, `1.0.0.SNAPSHOT`, `1.0-SNAPSHOT`. */
export function normalVersion(written: string, at?: Place): string {
  const match = /^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:[.-]([\w.-]+))?(?:\+[\w.-]+)?$/.exec(written.trim());
  if (!match)
    throw new Problem("VERSION_INVALID", { at, message: `"${written}" is not a version.`, hint: "Write it as 1.2.3." });
  const [, major, minor = 0, patch = 0, qualifier] = match;
  const prerelease = qualifier?.replaceAll("_", "-").replaceAll(/(^|\.)0+(?=\d+(\.|$))/g, "$1");
  return `${Number(major)}.${Number(minor)}.${Number(patch)}${prerelease ? `-${prerelease}` : ""}`;
}

/** A semver range, from one or from an OSGi interval such as `[1,2)`. */
export function normalRange(written: string, at?: Place): string {
  if (written.trim() === "*" || written.trim() === "") return "*";
  const interval = /^([[(])([^,]+),([^,]*)([\])])$/.exec(written.trim());
  if (interval) {
    const [, opening, low = "", high = "", closing] = interval;
    const lower = `${opening === "[" ? ">=" : ">"}${normalVersion(low, at)}`;
    if (high.trim() === "") return lower;
    if (closing === "]") return `${lower} <=${normalVersion(high, at)}`;
    // "-0" keeps out the pre-releases of the version that is excluded.
    return `${lower} <${normalVersion(high, at).replace(/^[\d.]+$/, "$&-0")}`;
  }
  if (semver().validRange(written) !== null) return written.trim();
  throw new Problem("VERSION_INVALID", {
    at,
    message: `"${written}" is not a version range.`,
    hint: "Write it as ^1.2.0, >=1 <3 or [1,2).",
  });
}

/** As in Karaf, a feature's plain version means exactly that one, and 0.0.0 means any. */
export function featureRange(written: string | undefined, at?: Place): string {
  if (written === undefined || written === "0.0.0" || written === "0") return "*";
  return /^\d[\w.-]*$/.test(written) && !/\.x\b/i.test(written) ? normalVersion(written, at) : written;
}

export function satisfies(version: string, range: string): boolean {
  return (
    range === "*" || range === version || semver().satisfies(version, normalRange(range), { includePrerelease: true })
  );
}

export function highest<T extends { readonly version: string }>(
  candidates: readonly T[],
  range: string,
): T | undefined {
  const newestFirst = (left: T, right: T): number =>
    left.version === right.version ? 0 : semver().rcompare(left.version, right.version);
  return candidates.filter(({ version }) => satisfies(version, range)).sort(newestFirst)[0];
}
