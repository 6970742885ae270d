// Maven's coordinates, as Karaf writes them: mvn:[REPOSITORY!]GROUP/ARTIFACT[/VERSION[/TYPE[/CLASSIFIER]]].
import { escapeRegExp } from "../internal/index.ts";

const COORDINATES =
  /^(?:(?:wrap|blueprint|spring):)?mvn:(?:.*!)?([^/]+)\/([^/$]+)(?:\/([^/$]*)(?:\/([^/$]*)(?:\/([^/$]+))?)?)?(?:\$.*)?$/;

export interface Coordinates {
  readonly group: string;
  readonly artifact: string;
  readonly version: string | undefined;
  readonly type: string;
  readonly classifier: string | undefined;
}

export function parseCoordinates(written: string): Coordinates | undefined {
  const [, group, artifact, version, type, classifier] = COORDINATES.exec(written.trim()) ?? [];
  if (group === undefined || artifact === undefined) return undefined;
  return { group, artifact, version: version || undefined, type: type || "jar", classifier };
}

/** Among the paths of a repository in Maven's layout. A snapshot's file may have a time in its name. */
export function findArtifact(paths: readonly string[], coordinates: Coordinates): string | undefined {
  const { group, artifact, version, type, classifier } = coordinates;
  const folder = escapeRegExp(`${group.replaceAll(".", "/")}/${artifact}/`);
  const isExact = version !== undefined && !/^(?:LATEST$|[[(])/.test(version);
  const stem = isExact
    ? escapeRegExp(version).replace(/SNAPSHOT$/, String.raw`(?:SNAPSHOT|\d{8}\.\d{6}-\d+)`)
    : String.raw`\1`;
  const ending = escapeRegExp(`${classifier ? `-${classifier}` : ""}.${type === "bundle" ? "jar" : type}`);
  const pattern = new RegExp(
    `(?:^|/)${folder}(${isExact ? escapeRegExp(version) : "[^/]+"})/${escapeRegExp(artifact)}-${stem}${ending}$`,
  );
  const found = paths.filter((path) => pattern.test(path));
  return found.sort((left, right) => left.localeCompare(right, "en", { numeric: true })).at(-1);
}
