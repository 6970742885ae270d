// A JAR, or a Carbon archive, as a bundle. Its XML and resources run here, and its classes do not.
import { createWriteStream, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { Problem } from "../api/index.ts";
import { escapeRegExp, openZip, type ZipEntry } from "../internal/index.ts";
import type { Settings } from "../settings.ts";
import {
  headerValues,
  identityOfJar,
  MANIFEST,
  MAVEN_NOTE,
  parseJarManifest,
  type JarIdentity,
} from "./jar-manifest.ts";

/** Where the route files of a bundle are found without being named. */
export const DEFINITION = /^(?:META-INF\/spring|OSGI-INF\/blueprint)\/[^/]+\.xml$/i;
/** Definitions in other places are imported from here. */
export const IMPORTS_FILE = "META-INF/spring/other-places.xml";
const CLASS_FILE = /^(?:(?:BOOT|WEB)-INF\/classes\/|META-INF\/versions\/\d+\/)?(.+)\.class$/;
const MOST_LISTED = 40;

type Limits = Pick<Settings, "maxBundleSize" | "maxBundleFiles">;

export interface JavaArchive extends JarIdentity {
  /** What messages call it. */
  readonly shown: string;
  readonly files: readonly ZipEntry[];
  readonly headers: ReadonlyMap<string, string>;
  /** The Blueprint and Spring files that Karaf would run. */
  readonly definitions: readonly ZipEntry[];
}

export function classNameOf(path: string): string | undefined {
  return CLASS_FILE.exec(path)?.[1]!.replaceAll("/", ".");
}

function definitionsOf(files: readonly ZipEntry[], headers: ReadonlyMap<string, string>): ZipEntry[] {
  const patterns = ["bundle-blueprint", "spring-context"]
    .flatMap((name) => headerValues(headers.get(name)))
    .filter((pattern) => pattern !== "*")
    .map((pattern) => pattern.replace(/^(?:\w+:)?\/*/, "").replace(/\/$/, "/*.xml"))
    .map((pattern) => new RegExp(`^${pattern.split("*").map(escapeRegExp).join("[^/]*")}$`));
  return files.filter(({ name }) => DEFINITION.test(name) || patterns.some((pattern) => pattern.test(name)));
}

/** Its entries can be read for as long as `use` runs. */
export async function withJavaArchive<T>(
  path: string,
  shown: string,
  { maxBundleSize: maxSize, maxBundleFiles: maxEntries }: Limits,
  use: (archive: JavaArchive) => Promise<T>,
): Promise<T> {
  const limitHint = "Raise maxBundleSize or maxBundleFiles in etc/serai.cfg.";
  const zip = await openZip(path, { file: shown, maxSize, maxEntries, limitHint });
  try {
    const files = zip.entries.filter(({ isFolder }) => !isFolder);
    const headers = parseJarManifest(await files.find(({ name }) => name.toUpperCase() === MANIFEST)?.bytes());
    // A JAR that others were merged into has their notes too.
    const [note, otherNote] = files.filter(({ name }) => MAVEN_NOTE.test(name));
    const identity = identityOfJar(basename(path), headers, otherNote ? undefined : await note?.bytes());
    return await use({ ...identity, shown, files, headers, definitions: definitionsOf(files, headers) });
  } finally {
    zip.close();
  }
}

/** The classes that have no TypeScript file beside them, without those nested in others. */
export function classesOf({ files, headers }: JavaArchive): string[] {
  // It may lie in a JAR within, or in another bundle.
  const activators = headerValues(headers.get("bundle-activator")).map((name) => `${name.replaceAll(".", "/")}.class`);
  const paths = new Set([...files.map(({ name }) => name), ...activators]);
  const isRewritten = (path: string): boolean => paths.has(path.replace(/class$/, "ts"));
  const names = [...paths].filter((path) => !isRewritten(path)).flatMap((path) => classNameOf(path) ?? []);
  return names.filter((name) => !/\$|(?:package|module)-info$/.test(name));
}

/** One line for each class, with the place that names it. Those come first, since the others may only serve them. */
export async function describeClasses(archive: JavaArchive): Promise<string[]> {
  const classes = classesOf(archive);
  const places = new Map(headerValues(archive.headers.get("bundle-activator")).map((name) => [name, MANIFEST]));
  const naming =
    classes.length > 0 ? archive.files.filter(({ name }) => /^(?!META-INF\/maven\/).*\.xml$/i.test(name)) : [];
  for (const file of naming) {
    for (const [index, line] of (await file.bytes()).toString("latin1").split("\n").entries())
      for (const word of line.match(/[\w.]+/g) ?? [])
        if (!places.has(word)) places.set(word, `${file.name}:${index + 1}`);
  }
  const named = classes.filter((name) => places.has(name)).map((name) => `${name}, named at ${places.get(name)}`);
  return [...named, ...classes.filter((name) => !places.has(name))];
}

export function classesToRewrite(file: string, classes: readonly string[]): Problem {
  const more = classes.length > MOST_LISTED ? [`and ${classes.length - MOST_LISTED} more`] : [];
  const count = classes.length === 1 ? "a Java class, which has" : `${classes.length} Java classes, which have`;
  return new Problem("CLASS_MISSING", {
    at: { file },
    message: `It holds ${count} to be rewritten in TypeScript.`,
    chain: [...classes.slice(0, MOST_LISTED), ...more],
    hint: '"serai migrate" writes a skeleton for each class that the XML names.',
  });
}

export async function extractFiles(files: readonly ZipEntry[], folder: string): Promise<void> {
  for (const file of files) {
    mkdirSync(dirname(join(folder, file.name)), { recursive: true });
    const mode = file.isExecutable ? 0o777 : 0o666;
    await pipeline(file.stream(), createWriteStream(join(folder, file.name), { mode }));
  }
}

/** The text of `IMPORTS_FILE`. `more` are further elements. */
export function importsOf(paths: readonly string[], more: readonly string[] = []): string {
  const escaped = paths.map((path) => path.replaceAll(/[<&"]/g, (character) => `&#${character.charCodeAt(0)};`));
  const lines = [...escaped.map((path) => `<import resource="classpath:${path}"/>`), ...more];
  return `<beans xmlns="http://www.springframework.org/schema/beans">\n${lines.map((line) => `  ${line}\n`).join("")}</beans>\n`;
}

/** Makes `folder` a bundle of all but the classes. */
export async function unpackResources(archive: JavaArchive, folder: string): Promise<void> {
  const { name, version, description, files, definitions } = archive;
  await extractFiles(
    files.filter((file) => classNameOf(file.name) === undefined),
    folder,
  );
  const elsewhere = definitions.map((file) => file.name).filter((path) => !DEFINITION.test(path));
  mkdirSync(join(folder, elsewhere.length > 0 ? dirname(IMPORTS_FILE) : ""), { recursive: true });
  if (elsewhere.length > 0) writeFileSync(join(folder, IMPORTS_FILE), importsOf(elsewhere));
  if (!existsSync(join(folder, "package.json")))
    writeFileSync(join(folder, "package.json"), `${JSON.stringify({ name, version, description }, undefined, 2)}\n`);
}

/** Any class refuses it, since an activator or a component would otherwise be left out unnoticed. */
export function unpackJavaArchive(path: string, folder: string, shown: string, limits: Limits): Promise<void> {
  return withJavaArchive(path, shown, limits, async (archive) => {
    const classes = await describeClasses(archive);
    if (classes.length > 0) throw classesToRewrite(shown, classes);
    await unpackResources(archive, folder);
  });
}
