import { basename, dirname } from "node:path";
import { isProblem, type BundleSource, type Place, type PrepareContext } from "caravanserai";
import { parseProperties, splitList } from "caravanserai/internal";
import { simpleName } from "caravanserai/camel-core";
import { PLACEHOLDER_ELEMENTS, type Definition } from "./documents.ts";
import { EVALUATORS } from "./evaluators.ts";
import {
  allowAttributes,
  allowChildren,
  childrenNamed,
  noEffect,
  pairsOf,
  required,
  unsupported,
  type Node,
  type Report,
} from "./node.ts";
import { Properties, STYLE_ATTRIBUTES } from "./properties.ts";
import { findResources, missingResource, type Resource } from "./resources.ts";
import { EncryptedValues } from "./security/encrypted-values.ts";
import { isEncryptableConfigurer, KARAF_PLACEHOLDER } from "./security/jasypt-elements.ts";

const CONFIGURERS = [
  "PropertyPlaceholderConfigurer",
  "BridgePropertyPlaceholderConfigurer",
  "PropertySourcesPlaceholderConfigurer",
  "PropertiesComponent",
];
const IGNORE_MISSING = [
  "ignoreMissingLocation",
  "ignore-resource-not-found",
  "ignoreResourceNotFound",
  "ignore-missing-locations",
];
const SETTINGS = [
  "id",
  "location",
  "persistent-id",
  "properties-ref",
  "placeholder-prefix",
  "placeholder-suffix",
  "defaults-ref",
  "evaluator",
  ...STYLE_ATTRIBUTES,
  ...IGNORE_MISSING,
  // These choose among behaviours of which we have one: UTF-8, reload on change, and a missing value reported.
  "update-strategy",
  "ignore-unresolvable",
  "system-properties-mode",
  "system-properties",
  "order",
  "local-override",
  "file-encoding",
  "encoding",
  "cache",
  "trim-values",
  "init-lazy",
  "init-timeout",
  "dynamic",
  "nestedPlaceholder",
  "defaultFallbackEnabled",
];

type Values = Map<string, string>;

export function isConfigurer(node: Node): boolean {
  if (isEncryptableConfigurer(node)) return true;
  return (
    node.name === "bean" &&
    /^org\.(springframework|apache\.camel)\./.test(node.attributes.class ?? "") &&
    CONFIGURERS.includes(simpleName(node.attributes.class!))
  );
}

/** Reads the files and configurations that placeholders are filled from. */
export class PropertySources {
  readonly properties: Properties;
  readonly encrypted: EncryptedValues;
  readonly #definitions: readonly Definition[];
  readonly #source: BundleSource;
  readonly #ctx: PrepareContext;
  readonly #report: Report;

  constructor(definitions: readonly Definition[], source: BundleSource, ctx: PrepareContext, report: Report) {
    this.properties = new Properties(ctx);
    this.#definitions = definitions;
    this.#source = source;
    this.#ctx = ctx;
    this.#report = report;
    const inContexts = definitions.flatMap(({ node, origin }) =>
      node.name === "camelContext" ? node.children.map((child) => ({ node: child, origin })) : [],
    );
    for (const { node, origin } of [...definitions, ...inContexts]) {
      if (isConfigurer(node)) this.properties.add(this.#ofConfigurer(node, origin));
      else if (PLACEHOLDER_ELEMENTS.includes(node.name)) this.properties.add(this.#ofElement(node, origin));
    }
    this.encrypted = new EncryptedValues(definitions, this.properties, ctx, report);
    const namesEncryptor = (node: Node): boolean =>
      isConfigurer(node) || PLACEHOLDER_ELEMENTS.includes(node.name) || node.attributes.class === KARAF_PLACEHOLDER;
    this.encrypted.install([...definitions, ...inContexts].map(({ node }) => node).filter(namesEncryptor));
  }

  /** The table of a `util:properties` or `osgix:cm-properties` element, or of a `PropertiesFactoryBean`. */
  table(id: string, at: Place): Values {
    const found = this.#definitions.find(({ node }) => node.attributes.id === id);
    if (found)
      return found.node.name === "bean"
        ? this.#ofConfigurer(found.node, found.origin)
        : this.#ofElement(found.node, found.origin);
    this.#report(missingResource(`ref:${id}`, at));
    return new Map();
  }

  #ofElement(node: Node, origin: Resource): Values {
    const { attributes, at } = node;
    const resolver = attributes.propertiesResolverRef;
    if (resolver !== undefined)
      this.#report(
        unsupported(
          at,
          `The properties resolver "${resolver}"`,
          "Keep secrets out of the file with {{secret:NAME}} or {{env:NAME}}.",
        ),
      );
    allowAttributes(node, [...SETTINGS, "propertiesParserRef", "propertiesResolverRef"], this.#report);
    allowChildren(node, ["default-properties", "prop", "location", "propertiesLocation"], this.#report);
    const evaluator = EVALUATORS.get(attributes.evaluator ?? "");
    if (attributes.evaluator !== undefined && !evaluator)
      this.#report(unsupported(at, `The evaluator "${attributes.evaluator}"`, "There are fabric8, camel and jexl."));
    this.properties.addDelimiters(attributes["placeholder-prefix"], attributes["placeholder-suffix"], evaluator);
    this.#readStyle((name) => attributes[name], at);
    const inline = [
      ...childrenNamed(node, "prop"),
      ...childrenNamed(node, "default-properties").flatMap((list) => allowChildren(list, ["property"], this.#report)),
    ];
    const locations = [
      ...splitList(attributes.location),
      ...childrenNamed(node, "location").map(({ text }) => text.trim()),
      ...childrenNamed(node, "propertiesLocation").map((item) => {
        return `${item.attributes.resolver ?? "classpath"}:${required(item, this.#report, "path")};optional=${item.attributes.optional}`;
      }),
    ];
    const reference = attributes["properties-ref"] ?? attributes["defaults-ref"];
    const pid = attributes["persistent-id"];
    return new Map([
      ...(reference === undefined || reference === attributes.id ? [] : this.table(reference, at)),
      ...Object.entries(pairsOf(inline.map(withNestedValue), this.#report)),
      ...locations.flatMap((location) => [
        ...this.#ofLocation(
          location,
          IGNORE_MISSING.some((name) => attributes[name] === "true"),
          at,
          origin,
        ),
      ]),
      ...(pid === undefined ? [] : this.#ofConfiguration(this.properties.expand(pid, at, this.#report))),
    ]);
  }

  #readStyle(read: (name: string) => string | undefined, at: Place): void {
    for (const name of STYLE_ATTRIBUTES) {
      const written = read(name);
      if (!written) continue;
      // A token may itself look like the start of a placeholder.
      this.properties.style[name] = name.endsWith("Token")
        ? written
        : this.properties.expand(written, at, this.#report);
    }
  }

  #ofConfigurer(bean: Node, origin: Resource): Values {
    const settings = new Map(
      childrenNamed(bean, "property").map((property) => [property.attributes.name ?? "", property]),
    );
    const texts = (name: string): string[] => (settings.has(name) ? textsOf(settings.get(name)!) : []);
    const optional = IGNORE_MISSING.some((name) => texts(name)[0] === "true");
    this.properties.addDelimiters(texts("placeholderPrefix")[0], texts("placeholderSuffix")[0]);
    this.#readStyle((name) => texts(name)[0], bean.at);
    const values: [string, string][] = [];
    for (const [name, setting] of settings) {
      if (/^locations?$/.test(name)) {
        values.push(
          ...texts(name)
            .flatMap(splitList)
            .flatMap((location) => [...this.#ofLocation(location, optional, setting.at, origin)]),
        );
      } else if (/^(initial|override)?properties$/i.test(name)) {
        const { ref } = setting.attributes;
        const table =
          ref === undefined
            ? Object.entries(pairsOf(setting.children[0]?.children ?? [], this.#report))
            : this.table(ref, setting.at);
        values[name === "overrideProperties" ? "push" : "unshift"](...table);
      } else if (
        !/^(placeholder|ignore|propertiesParser$)/.test(name) &&
        !STYLE_ATTRIBUTES.some((known) => known === name)
      ) {
        this.#report(noEffect(setting.at, `"${name}"`, "all of a bundle's placeholders share one table"));
      }
    }
    return new Map(values);
  }

  /** Read through the container, so that an edit of the file redeploys the bundle. */
  #ofConfiguration(pid: string): Values {
    this.properties.pid ??= pid;
    const config = this.#ctx.config.get(pid);
    this.properties.noteConfiguration(config);
    return new Map(Object.entries(config));
  }

  #ofLocation(written: string, ignoreMissing: boolean, at: Place, origin: Resource): Values {
    const [template, flags = ""] = written.split(";");
    const location = this.#fillLocation(template!, at);
    if (location === undefined || location.startsWith("blueprint:")) return new Map();
    if (location.startsWith("ref:")) return this.table(location.slice(4), at);
    const found = findResources(location, origin, this.#source, this.#ctx);
    if (found.length === 0 && !ignoreMissing && flags !== "optional=true" && !location.includes("*"))
      this.#report(missingResource(location, at));
    return new Map(
      found.flatMap((resource) => {
        if (dirname(resource.path) === this.#ctx.home.etc && resource.path.endsWith(".cfg"))
          return [...this.#ofConfiguration(basename(resource.path, ".cfg"))];
        return [...parseProperties(resource.text(), resource.file)].map(([key, { value }]): [string, string] => [
          key,
          value,
        ]);
      }),
    );
  }

  #fillLocation(template: string, at: Place): string | undefined {
    try {
      return this.properties.fill(
        this.properties.expand(template, at, (problem) => {
          throw problem;
        }),
        at,
      );
    } catch (error) {
      if (!isProblem(error)) throw error;
      this.#report(error);
      return undefined;
    }
  }
}

function withNestedValue(node: Node): Node {
  return node.children.length > 0 ? { ...node, text: textsOf(node).join(",") } : node;
}

function textsOf(node: Node): string[] {
  if (node.attributes.value !== undefined) return [node.attributes.value];
  return node.children.length > 0 ? node.children.flatMap(textsOf) : [node.text.trim()];
}
