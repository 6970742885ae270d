// What a JAR says of itself, in META-INF/MANIFEST.MF, in Maven's note, or by its file's name.
import { parseProperties } from "../internal/index.ts";
import { normalVersion } from "./versions.ts";

export const MANIFEST = "META-INF/MANIFEST.MF";
export const MAVEN_NOTE = /^META-INF\/maven\/[^/]+\/[^/]+\/pom\.properties$/;
/** As in `orders-1.2.0-SNAPSHOT.jar` and `Orders_1.0.0.car`. */
const FILE_NAME = /^(.+?)(?:[-_](\d+(?:\.\d+)+(?:[.-][\w.-]+)?))?\.\w+$/;

export interface JarIdentity {
  readonly name: string;
  readonly version: string;
  readonly description: string | undefined;
}

/** The main section's headers, by their names in lower case. Lines are folded at 72 bytes, even within a character. */
export function parseJarManifest(bytes: Buffer | undefined): Map<string, string> {
  const [main = ""] = (bytes?.toString("latin1") ?? "").replaceAll(/\r\n?/g, "\n").replaceAll("\n ", "").split("\n\n");
  const headers = Buffer.from(main, "latin1")
    .toString()
    .matchAll(/^\uFEFF?([\w-]+):(.*)$/gm);
  return new Map([...headers].map(([, name, value]) => [name!.toLowerCase(), value!.trim()]));
}

/** The values of a header such as `a.xml,b.xml;create-asynchronously:=false`, without their parameters. */
export function headerValues(header: string | undefined): string[] {
  const parts = (header ?? "").replaceAll(/"[^"]*"/g, "").split(/[,;]/);
  return parts.map((part) => part.trim()).filter((part) => part !== "" && !part.includes("="));
}

export function splitFileName(fileName: string): { name: string; version: string | undefined } {
  const [, name = fileName, version] = FILE_NAME.exec(fileName) ?? [];
  return { name, version };
}

/** Maven takes any text for a version. */
export function versionOrNothing(written: string | undefined): string | undefined {
  try {
    return written === undefined ? undefined : normalVersion(written);
  } catch {
    return undefined;
  }
}

export function identityOfJar(
  fileName: string,
  headers: ReadonlyMap<string, string>,
  mavenNote: Buffer | undefined,
): JarIdentity {
  const maven = parseProperties(mavenNote?.toString("latin1") ?? "", fileName);
  const named = splitFileName(fileName);
  const versions = [headers.get("bundle-version"), maven.get("version")?.value, headers.get("implementation-version")];
  return {
    name: headerValues(headers.get("bundle-symbolicname"))[0] ?? maven.get("artifactId")?.value ?? named.name,
    version: [...versions, named.version].map(versionOrNothing).find(Boolean) ?? "0.0.0",
    description: headers.get("bundle-name"),
  };
}
