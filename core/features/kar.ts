// Karaf's archive of features. It is unpacked beside the revisions, and read as one descriptor.
import { readFileSync } from "node:fs";
import { basename, join, posix } from "node:path";
import { Problem } from "../api/index.ts";
import { headerValues, splitFileName } from "../bundles/jar-manifest.ts";
import {
  classesOf,
  classesToRewrite,
  describeClasses,
  extractFiles,
  withJavaArchive,
  type JavaArchive,
} from "../bundles/java-archive.ts";
import { displayLocation } from "../bundles/locations.ts";
import type { Fetching, RevisionStore } from "../bundles/revision-store.ts";
import { isConfigFile } from "../config/store.ts";
import { decodeDefinition } from "../internal/index.ts";
import { findArtifact, parseCoordinates } from "../karaf/maven.ts";
import {
  looksLikeDescriptor,
  parseDescriptor,
  type Descriptor,
  type Feature,
  type FeatureContent,
} from "./descriptor.ts";

/** `kar:create` writes these, since our bundles have no Maven coordinates to lay them out by. */
export const PACKED_DESCRIPTOR = "features.json";
export const PACKED_CONTENT = "content/";

const RESOURCES = "resources/";
const RUNS_BY_ITSELF = ["bundle-activator", "service-component"];

/** The unpacked archive. Its `id` is its folder among the revisions, from where its descriptor's locations start. */
class Kar {
  readonly leftOut: Problem[] = [];
  readonly classes = new Set<string>();
  readonly #paths: readonly string[];

  constructor(
    readonly archive: JavaArchive,
    readonly id: string,
    readonly revisions: RevisionStore,
  ) {
    this.#paths = archive.files.map(({ name }) => name).filter((name) => name.startsWith("repository/"));
  }

  /** Those that the manifest names, or all. */
  descriptors(): (Descriptor & { readonly group: string })[] {
    const chosen = headerValues(this.archive.headers.get("karaf-feature-repos")).map((written) => this.find(written));
    const packed = this.archive.files.map(({ name }) => name).filter((name) => name === PACKED_DESCRIPTOR);
    return this.#paths
      .filter((path) => /\.xml$/i.test(path) && (chosen.length === 0 || chosen.includes(path)))
      .concat(packed)
      .flatMap((path) => {
        const file = `${this.archive.shown}/${path}`;
        const bytes = readFileSync(this.#placeOf(path));
        if (!looksLikeDescriptor(bytes.toString(), path)) return [];
        return {
          ...parseDescriptor(decodeDefinition(bytes, file), path, file),
          group: path.split("/").slice(1, 3).join("."),
        };
      });
  }

  find(written: string): string | undefined {
    const coordinates = parseCoordinates(written);
    return coordinates && findArtifact(this.#paths, coordinates);
  }

  /** With locations that lead into the archive, and without Java's libraries. `group` is the start of its makers' own. */
  async localise<T extends FeatureContent>(content: T, group: string, isInstalled: boolean): Promise<T> {
    const bundles = [];
    for (const bundle of content.bundles) {
      if (await this.#isLibrary(bundle, group, isInstalled)) {
        const message = `${bundle.location} is a Java library, and is left out.`;
        this.leftOut.push(new Problem("NO_EFFECT", { at: bundle.at, severity: "warning", message }));
      } else {
        bundles.push({ ...bundle, location: this.#locationOf(bundle.location) });
      }
    }
    return {
      ...content,
      bundles,
      configs: content.configs.map((config) => ({
        ...config,
        location: config.location && this.#locationOf(config.location),
      })),
      configFiles: content.configFiles.map((file) => ({ ...file, location: this.#locationOf(file.location) })),
    };
  }

  /** Karaf copies them over its home. As with any feature, a configuration that is there already stays. */
  resources(): FeatureContent["configFiles"] {
    const paths = this.archive.files.map(({ name }) => name).filter((name) => name.startsWith(RESOURCES));
    return paths.map((path) => {
      const target = posix.join(".", path.slice(RESOURCES.length));
      const at = { file: `${this.archive.shown}/${path}` };
      if (/^data\//i.test(target))
        throw new Problem("ARCHIVE_INVALID", { at, message: "It would overwrite the container's own data/." });
      return { location: `${this.id}/${path}`, target, override: !isConfigFile(target), at };
    });
  }

  #placeOf(path: string): string {
    return join(this.revisions.folder, this.id, path);
  }

  #holds(place: string): boolean {
    const isThere = ({ name }: { readonly name: string }): boolean => name === place || name.startsWith(`${place}/`);
    return place.startsWith(PACKED_CONTENT) && this.archive.files.some(isThere);
  }

  #locationOf(written: string): string {
    const path = this.#holds(written) ? written : this.find(written);
    return path === undefined ? written : `${this.id}/${path}`;
  }

  /** A JAR of classes that does nothing by itself can only serve others, and a bean that needs one of them says so. */
  async #isLibrary(bundle: FeatureContent["bundles"][number], group: string, isInstalled: boolean): Promise<boolean> {
    const path = this.find(bundle.location);
    const coordinates = parseCoordinates(bundle.location);
    if (!coordinates) return false;
    if (path === undefined) return bundle.dependency || bundle.location.startsWith("wrap:");
    if (!path.endsWith(".jar")) return false;
    return withJavaArchive(
      this.#placeOf(path),
      `${this.archive.shown}/${path}`,
      this.revisions.settings(),
      async (jar) => {
        if (classesOf(jar).length === 0) return false;
        const runs = coordinates.group.startsWith(group) && RUNS_BY_ITSELF.some((name) => jar.headers.has(name));
        if (jar.definitions.length === 0 && !runs) return true;
        for (const line of isInstalled ? await describeClasses(jar) : [])
          this.classes.add(`${basename(path)}: ${line}`);
        return false;
      },
    );
  }
}

async function describe(kar: Kar, name: string): Promise<Pick<Descriptor, "features" | "repositories">> {
  const { headers, shown } = kar.archive;
  const starts = headers.get("karaf-feature-start")?.toLowerCase() !== "false";
  const descriptors = kar.descriptors();
  const features: Feature[] = [];
  for (const { group, features: written } of descriptors) {
    for (const feature of written) {
      const automatic = starts && feature.automatic;
      const conditionals = [];
      for (const conditional of feature.conditionals) conditionals.push(await kar.localise(conditional, group, false));
      features.push({ ...(await kar.localise(feature, group, automatic)), automatic, conditionals });
    }
  }
  if (kar.classes.size > 0) throw classesToRewrite(shown, [...kar.classes]);
  const configFiles = kar.resources();
  if (configFiles.length > 0) {
    const nothing = { features: [], bundles: [], configs: [], capabilities: [], conditionals: [], details: "" };
    const description = `The files that ${name} brings`;
    features.push({
      ...nothing,
      name: `${name}-resources`,
      version: "0.0.0",
      description,
      hidden: true,
      automatic: true,
      configFiles,
    });
  }
  if (features.length === 0) {
    const hint = "A KAR has its features descriptor below repository/, in Maven's layout.";
    throw new Problem("ARCHIVE_INVALID", { at: { file: shown }, message: "It holds no feature.", hint });
  }
  const repositories = descriptors.flatMap((descriptor) => descriptor.repositories);
  return { features, repositories: repositories.filter((written) => kar.find(written) === undefined) };
}

export function readKar(revisions: RevisionStore, location: string, fetching: Fetching): Promise<Descriptor> {
  return revisions.withLocalCopy(location, fetching, (path) =>
    withJavaArchive(path, displayLocation(location), revisions.settings(), async (archive) => {
      const name = basename(path).replace(/\.kar$/i, "");
      const label = `kar-${splitFileName(basename(path)).name}`;
      const id = await revisions.keepUnpacked(label, path, (folder) => extractFiles(archive.files, folder));
      const kar = new Kar(archive, id, revisions);
      const content = await describe(kar, name);
      const leftOut = kar.leftOut.map(({ message, at }) => ({ message, at }));
      return { name, location, ...content, kar: { unpacked: id, leftOut } };
    }),
  );
}
