// Karaf's features.xml, and the same model as JSON.
import { Problem, type Options, type Place, type Values } from "../api/index.ts";
import { didYouMean, parseXml, readOptions, type XmlElement } from "../internal/index.ts";
import { isRecord, parseJson, placeInJson } from "../bundles/manifest.ts";
import { featureRange, normalRange, normalVersion } from "../bundles/versions.ts";
import { ELEMENTS, type Element } from "./elements.ts";

export interface FeatureReference {
  readonly name: string;
  readonly range: string;
  readonly at?: Place;
}

export interface FeatureContent {
  readonly features: readonly FeatureReference[];
  readonly bundles: readonly {
    readonly location: string;
    readonly level?: number;
    readonly start: boolean;
    readonly dependency: boolean;
    readonly at?: Place;
  }[];
  readonly configs: readonly {
    readonly pid: string;
    readonly text?: string;
    readonly location?: string;
    readonly append: boolean;
    readonly override: boolean;
  }[];
  readonly configFiles: readonly {
    readonly location: string;
    readonly target: string;
    readonly override: boolean;
    readonly at?: Place;
  }[];
}

export interface Feature extends FeatureContent {
  readonly name: string;
  readonly version: string;
  readonly description: string;
  readonly details: string;
  readonly level?: number;
  readonly hidden: boolean;
  /** Whether a descriptor in `deploy/` installs it. */
  readonly automatic: boolean;
  readonly capabilities: readonly string[];
  readonly conditionals: readonly (FeatureContent & { readonly conditions: readonly FeatureReference[] })[];
}

export interface Descriptor {
  readonly name: string;
  readonly location: string;
  readonly repositories: readonly string[];
  readonly features: readonly Feature[];
  /** Where it stands for all that a KAR holds. */
  readonly kar?: {
    /** Its folder among the revisions. */
    readonly unpacked: string;
    readonly leftOut: readonly { readonly message: string; readonly at?: Place | undefined }[];
  };
}

export interface Repository extends Descriptor {
  /** Who added it: `user`, `boot`, `deploy`, `kar` for `kar:install`, or `nested` for one that another names. */
  readonly origin: string;
  /** The locations of the earlier versions of a KAR, whose place it takes. */
  readonly replaces?: readonly string[];
}

/** An XML element or a JSON value. */
interface Node {
  readonly tag: string;
  readonly attributes: [string, string][];
  readonly text: string;
  readonly children: Node[];
  readonly at: Place;
}

const JSON_LISTS = new Set(Object.values<Element>(ELEMENTS).flatMap(({ children = {} }) => Object.keys(children)));

function fromXml({ name, attributes, text: content, children, at }: XmlElement): Node {
  const own = [...attributes.values()].filter(({ namespace }) => namespace === "");
  return {
    tag: name,
    attributes: own.map((attribute) => [attribute.name, attribute.value]),
    text: content.trim(),
    children: children.map(fromXml),
    at,
  };
}

function fromJson(tag: string, value: unknown, placeOf: (word: string) => Place): Node {
  if (!isRecord(value)) return { tag, attributes: [], text: String(value), children: [], at: placeOf(String(value)) };
  const { location, value: content, properties, ...rest } = value;
  const listOf = (key: string): string | undefined =>
    [key, key.replace(/ies$/, "y"), key.replace(/s$/, "")]
      .map((name) => name.toLowerCase())
      .find((name) => JSON_LISTS.has(name));
  const entries = Object.entries(rest).filter(([key]) => key !== "$schema");
  const lines = isRecord(properties)
    ? Object.entries(properties)
        .map(([key, item]) => `${key} = ${String(item).replaceAll("\\", "\\\\").replaceAll("\n", "\\n")}`)
        .join("\n")
    : undefined;
  return {
    tag,
    text: String(location ?? content ?? lines ?? ""),
    attributes: entries.filter(([key]) => !listOf(key)).map(([key, item]) => [key, String(item)]),
    children: entries.flatMap(([key, items]) =>
      listOf(key) ? [items].flat().map((item) => fromJson(listOf(key)!, item, placeOf)) : [],
    ),
    at: placeOf(String(location ?? rest.name)),
  };
}

function read<O extends Options>(node: Node, { options, children = {} }: Element<O>): Values<O> {
  const childTags = Object.keys(children);
  const stray = node.children.find(({ tag }) => !childTags.includes(tag));
  if (stray)
    throw new Problem("DESCRIPTOR_INVALID", {
      at: stray.at,
      message: `<${node.tag}> has no child <${stray.tag}>.`,
      hint: didYouMean(stray.tag, childTags),
    });
  return readOptions(options, node.attributes, { subject: `<${node.tag}>`, at: node.at });
}

function named(node: Node, tag: string): Node[] {
  return node.children.filter((child) => child.tag === tag);
}

function textOf(node: Node): string {
  if (node.text === "") throw new Problem("DESCRIPTOR_INVALID", { at: node.at, message: `<${node.tag}> is empty.` });
  return node.text;
}

/** `name`, `name/version` or `name/range`. */
export function parseReference(written: string, version?: string, at?: Place): FeatureReference {
  const [name = "", inline] = written.split("/");
  const range = featureRange(version ?? inline, at);
  normalRange(range, at);
  return { name, range, at };
}

/** Karaf groups boot features into stages with round brackets; here the order follows from what needs what. */
export function bootReference(written: string): FeatureReference {
  return parseReference(written.replaceAll(/^\(|\)$/g, "").trim());
}

function readReference(node: Node): FeatureReference {
  const { name, version } = read(node, ELEMENTS.reference);
  return parseReference(name ?? textOf(node), version, node.at);
}

function readContent(node: Node): FeatureContent {
  return {
    features: named(node, "feature").map(readReference),
    bundles: named(node, "bundle").map((bundle) => {
      const { startLevel, start, dependency } = read(bundle, ELEMENTS.bundle);
      return { location: textOf(bundle), level: startLevel, start, dependency, at: bundle.at };
    }),
    configs: named(node, "config").map((config) => {
      const { name, append, override, external } = read(config, ELEMENTS.config);
      const lines = config.text
        .split(/\r?\n/)
        .map((line) => `${line.trimStart()}\n`)
        .join("");
      return { pid: name, append, override, ...(external ? { location: textOf(config) } : { text: lines }) };
    }),
    configFiles: named(node, "configfile").map((file) => {
      const { finalname, override } = read(file, ELEMENTS.configfile);
      return { location: textOf(file), target: finalname, override, at: file.at };
    }),
  };
}

function readFeature(node: Node): Feature {
  const values = read(node, ELEMENTS.feature);
  return {
    name: values.name,
    version: normalVersion(values.version ?? "0.0.0", node.at),
    description: values.description ?? "",
    details: named(node, "details")
      .map((details) => details.text)
      .join("\n"),
    level: values.startLevel,
    hidden: values.hidden,
    automatic: values.install === "auto",
    capabilities: named(node, "capability").map(textOf),
    conditionals: named(node, "conditional").map((conditional) => {
      read(conditional, ELEMENTS.conditional);
      return { ...readContent(conditional), conditions: named(conditional, "condition").map(readReference) };
    }),
    ...readContent(node),
  };
}

/** By its first element or its keys, so that a descriptor with a mistake further down is still reported as one. */
export function looksLikeDescriptor(source: string, file: string): boolean {
  if (/\.json$/i.test(file))
    return /"(features?|repository|repositories)"\s*:\s*\[/.test(source) && !source.includes('"FeatureCollection"');
  return /^(\w+:)?features$/.test(/<([\w:.-]+)/.exec(source.replaceAll(/<!--[^]*?(-->|$)/g, ""))?.[1] ?? "");
}

export function parseDescriptor(source: string, location: string, file: string): Descriptor {
  const isJson = /\.json$/i.test(file) || source.trimStart().startsWith("{");
  const root = isJson
    ? fromJson("features", parseJson(source, file), (word) => placeInJson(source, file, word))
    : fromXml(parseXml(source, file));
  if (root.tag !== "features")
    throw new Problem("DESCRIPTOR_INVALID", {
      at: root.at,
      message: `A features descriptor has the root <features>, not <${root.tag}>.`,
    });
  const { name } = read(root, ELEMENTS.features);
  const features = named(root, "feature").map(readFeature);
  const twin = features.findIndex(
    (feature, index) =>
      features.findIndex((other) => other.name === feature.name && other.version === feature.version) < index,
  );
  if (twin >= 0)
    throw new Problem("DESCRIPTOR_INVALID", {
      at: named(root, "feature")[twin]!.at,
      message: `The feature ${features[twin]!.name} is defined twice with one version.`,
    });
  return {
    name: name ?? file.replace(/.*\//, ""),
    location,
    repositories: named(root, "repository").map(textOf),
    features,
  };
}
