// JARs, KARs and Carbon archives become folders, so that their classes can be written beside their XML.
import { readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { isProblem } from "../../core/api/index.ts";
import { isKar } from "../../core/bundles/artifact.ts";
import {
  classesOf,
  classNameOf,
  extractFiles,
  unpackResources,
  withJavaArchive,
  type JavaArchive,
} from "../../core/bundles/java-archive.ts";
import { findArtifact, parseCoordinates } from "../../core/karaf/maven.ts";
import { carryDescriptor, isDescriptor } from "./descriptors.ts";
import { filesIn, type Estate } from "./estate.ts";
import { outlineOfClassFile } from "./java/class-file.ts";

/** The files are the user's own, and are read once. */
const LIMITS = { maxBundleSize: 2 ** 32, maxBundleFiles: 1e6 };
/** The names of the bundles that Karaf, ServiceMix and Fuse come with. */
const PLATFORM =
  /^(?:wrap_|activemq|io\.(?:hawt|fabric8|netty)|com\.fasterxml|ja(?:vax|karta)\.|org\.(?:apache|ops4j|eclipse|osgi|jboss|fusesource|springframework|jolokia|jline)\.(?!camel\.example|servicemix\.examples|karaf\.examples))/;

export class Archives {
  readonly #estate: Estate;
  readonly #carried = new Set<string>();

  constructor(estate: Estate) {
    this.#estate = estate;
  }

  /** Learns its classes, in case the XML names one. */
  index(path: string): Promise<void> {
    return this.#open(path, path, (archive) => this.#learn(archive, path, false));
  }

  /** `origin` is where the user finds it. One that the platform came with is passed over, unless it `isDeployed` by hand. */
  carry(path: string, { origin = path, isDeployed = false } = {}): Promise<void> {
    if (isKar(path)) return this.#open(path, origin, (archive) => this.#carryKar(archive, origin));
    return this.#open(path, origin, async (archive) => {
      const { name, version, definitions, headers } = archive;
      const isPlatform = PLATFORM.test(name);
      if ((isPlatform && !isDeployed) || this.#carried.has(name)) return;
      const hasXml = definitions.length > 0 || /\.car$/i.test(path);
      const runs = headers.has("bundle-activator") || headers.has("service-component");
      this.#carried.add(name);
      await this.#learn(archive, origin, hasXml && !isPlatform);
      if (hasXml) return this.#unpack(archive, origin);
      const what = runs
        ? "starts Java code by itself. If that is your own, write it as a TypeScript bundle"
        : "is a library";
      if (isDeployed || runs)
        this.#estate.note(origin, `${name} ${version} has no Blueprint or Spring XML, and ${what}.`);
    });
  }

  async #open(path: string, origin: string, use: (archive: JavaArchive) => Promise<void>): Promise<void> {
    try {
      await withJavaArchive(path, this.#estate.shown(origin), LIMITS, use);
    } catch (error) {
      if (!isProblem(error)) throw error;
      this.#estate.note(origin, error.message);
    }
  }

  async #learn(archive: JavaArchive, origin: string, isOwn: boolean): Promise<void> {
    const outer = new Set(classesOf(archive));
    for (const file of archive.files) {
      const name = classNameOf(file.name);
      if (name === undefined || !outer.has(name.split("$")[0]!)) continue;
      const outline = outlineOfClassFile(await file.bytes());
      this.#estate.addClass(name, {
        file: origin,
        isOwn: isOwn && outer.has(name),
        outline: () => Promise.resolve(outline),
      });
    }
  }

  async #unpack(archive: JavaArchive, origin: string): Promise<void> {
    const folder = this.#estate.newBundle(archive.name, origin);
    const isJava = (name: string): boolean => /^META-INF\/(?:maven\/|MANIFEST\.MF$)|\.jar$/i.test(name);
    await unpackResources({ ...archive, files: archive.files.filter(({ name }) => !isJava(name)) }, folder);
    const inner = archive.files.filter(({ name }) => /\.jar$/i.test(name));
    await this.#withFiles(archive, inner, async (scratch) => {
      for (const { name } of inner)
        await this.#open(join(scratch, name), origin, (jar) => this.#learn(jar, origin, false));
    });
  }

  async #carryKar(archive: JavaArchive, origin: string): Promise<void> {
    const estate = this.#estate;
    await this.#withFiles(archive, archive.files, async (scratch) => {
      const paths = filesIn(scratch);
      for (const path of paths) {
        const place = join(scratch, path);
        const shown = join(origin, path);
        if (path.startsWith("resources/etc/"))
          estate.configure(path.slice("resources/etc/".length), readFileSync(place), shown);
        else if (path.startsWith("resources/")) estate.copy(place, join(estate.home, path.slice("resources/".length)));
        else if (path.endsWith(".jar")) await this.carry(place, { origin: shown });
        else if (isDescriptor(place))
          carryDescriptor(estate, place, { origin: shown, find: artifactFinder(scratch, paths) });
      }
    });
  }

  async #withFiles(
    archive: JavaArchive,
    files: JavaArchive["files"],
    use: (folder: string) => Promise<void>,
  ): Promise<void> {
    const scratch = join(this.#estate.home, `.unpacking-${basename(archive.shown)}`);
    try {
      await extractFiles(files, scratch);
      await use(scratch);
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  }
}

/** Finds the file of a `mvn:` location among the paths below a repository's folder. */
export function artifactFinder(folder: string, paths: readonly string[]): (written: string) => string | undefined {
  return (written) => {
    const coordinates = parseCoordinates(written);
    const path = coordinates && findArtifact(paths, coordinates);
    return path && join(folder, path);
  };
}
