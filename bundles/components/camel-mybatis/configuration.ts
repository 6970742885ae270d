// SqlMapConfig.xml, or what Spring's SqlSessionFactoryBean says in its place.
import { readFileSync } from "node:fs";
import { relative } from "node:path";
import { Problem, Unmet } from "caravanserai";
import type { Site } from "caravanserai/camel-core";
import { decodeDefinition, parseProperties, parseXml, readOptions, type XmlElement } from "caravanserai/internal";
import { simpleName } from "caravanserai/values";
import picomatch from "picomatch";
import { attribute, childrenNamed, filled, invalid, propertiesIn, required, unsupported } from "./elements.ts";
import { Mappers } from "./mappers.ts";
import { SETTINGS, type Settings } from "./settings.ts";

export interface Locations {
  readonly configuration: string | undefined;
  readonly mappers: readonly string[];
}

/** These change how Java gets a result, and not what it is. */
const WITHOUT_MEANING = `cacheEnabled lazyLoadingEnabled aggressiveLazyLoading lazyLoadTriggerMethods localCacheScope
  multipleResultSetsEnabled useColumnLabel defaultExecutorType defaultFetchSize jdbcTypeForNull logImpl logPrefix
  proxyFactory safeRowBoundsEnabled safeResultHandlerEnabled useActualParamName shrinkWhitespacesInSql`.split(/\s+/);
const SECTIONS = ["properties", "settings", "typeAliases", "typeHandlers", "environments", "mappers"];
const CLASSPATH = /^(?:classpath\*?:)?\/*/;

export class Configuration {
  readonly mappers = new Mappers();
  /** Class names, by their alias in lower case. */
  readonly aliases = new Map<string, string>();
  /** The classes of type handlers, by the class that each handles. */
  readonly handlers = new Map<string, string>();
  readonly settings: Settings;
  /** The `<dataSource>` of the default environment. */
  readonly dataSource: XmlElement | undefined;
  readonly #site: Site;
  #properties = new Map<string, string>();

  constructor(locations: Locations, site: Site) {
    this.#site = site;
    const root = locations.configuration === undefined ? undefined : this.#readRoot(locations.configuration);
    const section = (name: string): XmlElement[] => childrenNamed(root, name).flatMap(({ children }) => children);
    this.settings = this.#readSettings(section("settings"));
    for (const alias of section("typeAliases")) this.#addAlias(alias);
    for (const handler of section("typeHandlers")) this.#addHandler(handler);
    this.dataSource = dataSourceIn(childrenNamed(root, "environments")[0]);
    const files = [...section("mappers").map(locationOf), ...locations.mappers].flatMap((each) => this.#filesAt(each));
    for (const file of new Set(files)) this.mappers.add(filled(this.#parse(file), this.#properties), this);
  }

  warn({ at }: XmlElement, what: string, reason: string): void {
    this.#site.report(
      new Problem("NO_EFFECT", { at, severity: "warning", message: `${what} has no effect: ${reason}.` }),
    );
  }

  #filesAt(location: string): string[] {
    const path = location.replace(CLASSPATH, "");
    if (!path.includes("*")) return [this.#site.resource(location.startsWith("file:") ? location : path)];
    const matches = picomatch(["", "resources/", "src/main/resources/"].map((folder) => folder + path));
    const found = this.#site.surroundings.files.filter((file) => matches(file));
    if (found.length > 0) return found.map((file) => this.#site.resource(file));
    throw new Unmet("REFERENCE_MISSING", { message: `No file of the bundle matches "${location}".` });
  }

  #parse(file: string): XmlElement {
    const inBundle = relative(this.#site.bundleRoot, file);
    const shown = inBundle.startsWith("..") ? relative(this.#site.home.base, file) : inBundle;
    return parseXml(decodeDefinition(readFileSync(file), shown), shown);
  }

  #readRoot(location: string): XmlElement {
    const root = this.#parse(this.#filesAt(location)[0]!);
    if (root.name !== "configuration")
      throw invalid(root, `${location} holds a <${root.name}>, and no <configuration>.`);
    const other = root.children.find(({ name }) => !SECTIONS.includes(name));
    if (other)
      throw unsupported(other, `<${other.name}>`, "It names Java classes. Do their work in a step of the route.");
    const [properties] = childrenNamed(root, "properties");
    const resource = properties && (attribute(properties, "resource") ?? attribute(properties, "url"));
    const [file] = resource === undefined ? [] : this.#filesAt(resource);
    const fromFile =
      file === undefined ? [] : [...parseProperties(decodeDefinition(readFileSync(file), resource!), resource!)];
    this.#properties = new Map([
      ...propertiesIn(properties),
      ...fromFile.map(([key, { value }]) => [key, value] as const),
    ]);
    return filled(root, this.#properties);
  }

  #readSettings(elements: readonly XmlElement[]): Settings {
    const byName = new Map(elements.map((element) => [required(element, "name"), element]));
    const timeout = byName.get("defaultStatementTimeout");
    if (timeout) this.warn(timeout, "defaultStatementTimeout", "set queryTimeout on the data source");
    const written = [...byName]
      .filter(([name, element]) => element !== timeout && !WITHOUT_MEANING.includes(name))
      .map(([name, element]) => [name, required(element, "value")] as const);
    return readOptions(SETTINGS, written, { subject: "<settings>", at: (name) => byName.get(name)?.at });
  }

  /** A `<package>` needs nothing, since a name that is no alias is taken for a class. */
  #addAlias(element: XmlElement): void {
    if (element.name === "package") return;
    const className = required(element, "type");
    this.aliases.set((attribute(element, "alias") ?? simpleName(className)).toLowerCase(), className);
  }

  #addHandler(element: XmlElement): void {
    const type = attribute(element, "javaType");
    if (type !== undefined)
      this.handlers.set(this.aliases.get(type.toLowerCase()) ?? type, required(element, "handler"));
    this.warn(element, "Where no javaType or typeHandler names it, this handler", "values have no Java types here");
  }
}

function locationOf(mapper: XmlElement): string {
  const location = attribute(mapper, "resource") ?? attribute(mapper, "url");
  if (location !== undefined) return location;
  // An interface's or a package's XML lies beside its classes.
  const isPackage = mapper.name === "package";
  const path = required(mapper, isPackage ? "name" : "class").replaceAll(".", "/");
  return isPackage ? `${path}/**/*.xml` : `${path}.xml`;
}

function dataSourceIn(environments: XmlElement | undefined): XmlElement | undefined {
  if (!environments) return undefined;
  const id = required(environments, "default");
  const chosen = environments.children.find((environment) => attribute(environment, "id") === id);
  if (!chosen) throw invalid(environments, `There is no environment "${id}".`);
  return childrenNamed(chosen, "dataSource")[0];
}
