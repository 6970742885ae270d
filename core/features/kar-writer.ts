// Packs features, with all that they name, into a KAR that another container installs with no network.
import { mkdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { ZipFile } from "yazl";
import type { Place } from "../api/index.ts";
import { scanArtifact, tooLarge } from "../bundles/artifact.ts";
import type { Fetching } from "../bundles/revision-store.ts";
import { replaceFile } from "../internal/index.ts";
import type { FeatureContent, FeatureReference } from "./descriptor.ts";
import { PACKED_CONTENT, PACKED_DESCRIPTOR } from "./kar.ts";
import { locationIn, placed, type RepositoryRuntime } from "./repositories.ts";
import { pick, type Offer } from "./solver.ts";

/** As in the KARs that Karaf creates, nothing is installed unasked. */
const MANIFEST = "Manifest-Version: 1.0\r\nKaraf-Feature-Start: false\r\n";

/** The chosen features and those that they name. The shipped ones are in every container. */
export function withNestedFeatures(chosen: readonly Offer[], offers: readonly Offer[]): Offer[] {
  const found = new Set(chosen);
  for (const feature of found) {
    // What a conditional names may be as absent as its condition, and the feature installs without both.
    const optional = feature.conditionals.flatMap((conditional) => conditional.features);
    const references = [
      ...feature.features,
      ...optional.filter(({ name }) => offers.some((offer) => offer.name === name)),
    ];
    const nested = references.map((reference) => pick(offers, reference));
    for (const offer of nested) if (offer.repository.origin !== "shipped") found.add(offer);
  }
  return [...found];
}

const describeReference = ({ name, range }: FeatureReference): object => ({ name, version: range });

class KarWriter {
  readonly #zip = new ZipFile();
  /** The place in the archive of each location that is packed already. */
  readonly #packed = new Map<string, string>();
  #size = 0;
  #files = 0;

  constructor(
    readonly runtime: RepositoryRuntime,
    readonly shown: string,
    readonly fetching: Fetching,
  ) {}

  /** A container refuses a larger archive, so none is written. */
  add(place: string, content: Buffer, mode?: number): void {
    const settings = this.runtime.revisions.settings();
    this.#size += content.length;
    this.#files++;
    if (this.#size > settings.maxBundleSize || this.#files > settings.maxBundleFiles)
      throw tooLarge(this.shown, settings);
    this.#zip.addBuffer(content, place, { mode });
  }

  /** Packs its files, and gives the feature as a descriptor in JSON has it. */
  async packFeature(feature: Offer): Promise<object> {
    const { name, version, description, details, level, hidden, capabilities } = feature;
    const conditionals = [];
    for (const conditional of feature.conditionals) {
      const content = await this.#packContent(conditional, feature);
      conditionals.push({ ...content, condition: conditional.conditions.map(describeReference) });
    }
    return {
      name,
      version,
      description,
      details,
      startLevel: level,
      hidden,
      capability: capabilities,
      conditional: conditionals,
      ...(await this.#packContent(feature, feature)),
    };
  }

  finish(): Promise<Buffer> {
    this.#zip.end();
    return buffer(this.#zip.outputStream);
  }

  async #packContent(content: FeatureContent, feature: Offer): Promise<object> {
    const bundles = [];
    for (const { location, level, start, dependency, at } of content.bundles)
      bundles.push({ location: await this.#pack(location, feature, at), startLevel: level, start, dependency });
    const configs = [];
    for (const { pid, text, location, append, override } of content.configs) {
      const value = location === undefined ? text?.replace(/\n$/, "") : await this.#pack(location, feature);
      configs.push({ name: pid, value, external: location !== undefined, append, override });
    }
    const configFiles = [];
    for (const { location, target, override, at } of content.configFiles)
      configFiles.push({ location: await this.#pack(location, feature, at), finalname: target, override });
    const features = content.features.map(describeReference);
    return { feature: features, bundle: bundles, config: configs, configfile: configFiles };
  }

  async #pack(written: string, { repository }: Offer, at?: Place): Promise<string> {
    const location = locationIn(this.runtime, repository, written, at);
    if (location.startsWith("serai:")) return location;
    try {
      if (!this.#packed.has(location)) this.#packed.set(location, await this.#copy(location));
    } catch (error) {
      throw placed(error, at);
    }
    return this.#packed.get(location)!;
  }

  /** Each gets a folder of its own and keeps its name, which may be the bundle's. */
  #copy(location: string): Promise<string> {
    const { revisions } = this.runtime;
    const folder = `${PACKED_CONTENT}${this.#packed.size + 1}`;
    return revisions.withLocalCopy(location, this.fetching, (path) => {
      const { kind, files } = scanArtifact(path, revisions.settings());
      const place = `${folder}/${basename(path)}`;
      for (const [name, file] of files)
        this.add(kind === "folder" ? `${place}/${name}` : place, readFileSync(file.path), file.stats.mode);
      return place;
    });
  }
}

/** Gives the path of the KAR. */
export async function writeKar(
  runtime: RepositoryRuntime,
  name: string,
  features: readonly Offer[],
  fetching: Fetching,
): Promise<string> {
  const path = join(runtime.home.data, "kar", `${name.replaceAll(/[^\w.-]/g, "_")}.kar`);
  const writer = new KarWriter(runtime, path, fetching);
  writer.add("META-INF/MANIFEST.MF", Buffer.from(MANIFEST));
  const described = [];
  for (const feature of features) described.push(await writer.packFeature(feature));
  writer.add(PACKED_DESCRIPTOR, Buffer.from(JSON.stringify({ name, feature: described }, undefined, 2)));
  mkdirSync(dirname(path), { recursive: true });
  // A feature's configuration may hold passwords.
  await replaceFile(path, await writer.finish(), 0o600);
  return path;
}
