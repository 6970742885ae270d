// Reads the persistence units of a bundle: persistence.xml, the queries of orm.xml, and the classes with layouts.
import { Problem, Unmet, type BundleSource, type Place, type PrepareContext } from "caravanserai";
import { serviceNameIn } from "caravanserai/camel-sql";
import { parseXml, type XmlElement } from "caravanserai/internal";
import type { DeclaredClass } from "../model/fields.ts";
import { hasLayout } from "../model/layout.ts";
import { Model } from "../model/model.ts";
import { checkQuery } from "../query.ts";
import { readSettings, type UnitSettings } from "./settings.ts";

export interface UnitDefinition {
  readonly name: string;
  /** None for the unit of a bundle without a persistence.xml. */
  readonly at: Place | undefined;
  readonly settings: UnitSettings;
  /** Spring's factory may name another default schema, which makes another model. */
  modelFor(defaultSchema: string | undefined): Model;
}

/** The name that Camel looks for. */
export const DEFAULT_UNIT = "camel";
const LAYOUT = /\bstatic\s+(?:override\s+)?(?:readonly\s+)?jpa\b/;
const CLASS_FILE = /(?:^|\/)[A-Z]\w*\.[cm]?[jt]s$/;
const UNIT_ELEMENTS =
  /^(?:description|provider|(?:non-)?jta-data-source|mapping-file|class|exclude-unlisted-classes|shared-cache-mode|validation-mode|properties)$/;

export function resourceIn(source: BundleSource, path: string): string | undefined {
  return ["", "resources/", "src/main/resources/"]
    .map((folder) => folder + path)
    .find((one) => source.files.includes(one));
}

export function layoutFiles(source: BundleSource): string[] {
  return source.files.filter((path) => CLASS_FILE.test(path) && LAYOUT.test(source.text(path)));
}

function unsupported({ at, name }: XmlElement, hint: string): Problem {
  return new Problem("ELEMENT_UNSUPPORTED", { at, message: `<${name}> is not supported here.`, hint });
}

const attribute = (element: XmlElement, name: string): string | undefined => element.attributes.get(name)?.value;
const named = ({ children }: XmlElement, name: string): XmlElement[] => children.filter((child) => child.name === name);
const textOf = (element: XmlElement, name: string): string | undefined => named(element, name)[0]?.text.trim();
const parse = (source: BundleSource, path: string): XmlElement => parseXml(source.text(path), source.display(path));

/** A class's package is its folder, as for a bean. */
async function classesIn(source: BundleSource, ctx: PrepareContext): Promise<DeclaredClass[]> {
  const classes = new Map<unknown, DeclaredClass>();
  for (const path of layoutFiles(source)) {
    const folders = path
      .replace(/^src\/(?:main\/\w+\/)?/, "")
      .split("/")
      .slice(0, -1);
    const text = source.text(path);
    for (const [exported, owner] of Object.entries(await ctx.module(path))) {
      if (!hasLayout(owner) || classes.has(owner)) continue;
      const name = exported === "default" ? /(\w+)\.\w+$/.exec(path)![1]! : exported;
      const line = text.slice(0, Math.max(0, text.search(new RegExp(`\\bclass\\s+${name}\\b`)))).split("\n").length;
      classes.set(owner, {
        owner,
        name,
        className: [...folders, name].join("."),
        at: { file: source.display(path), line },
      });
    }
  }
  return [...classes.values()];
}

function classesOf(unit: XmlElement, all: readonly DeclaredClass[]): DeclaredClass[] {
  const listed = named(unit, "class").map(({ text, at }) => {
    const className = text.trim();
    const found =
      all.find((one) => one.className === className) ??
      all.find((one) => `.${className.replace("$", ".")}`.endsWith(`.${one.className}`));
    if (found) return { ...found, className };
    const hint = `Export it from ${className.replaceAll(".", "/")}.ts, with a "static jpa" layout.`;
    throw new Unmet("CLASS_MISSING", { at, message: `The entity ${className} has no TypeScript counterpart.`, hint });
  });
  if (![undefined, "false"].includes(textOf(unit, "exclude-unlisted-classes")) && listed.length > 0) return listed;
  return [...listed, ...all.filter(({ owner }) => !listed.some((one) => one.owner === owner))];
}

function mappingsOf(unit: XmlElement, source: BundleSource): XmlElement[] {
  const written = named(unit, "mapping-file").map(({ text, at }) => {
    const path = resourceIn(source, text.trim().replace(/^\//, ""));
    if (path === undefined) throw new Unmet("REFERENCE_MISSING", { at, message: `There is no file "${text.trim()}".` });
    return path;
  });
  const paths = new Set([resourceIn(source, "META-INF/orm.xml") ?? [], written].flat());
  return [...paths].flatMap((path) => parse(source, path).children.filter(({ name }) => name !== "description"));
}

function addQuery(model: Model, element: XmlElement): void {
  const native = element.name === "named-native-query";
  if ((!native && element.name !== "named-query") || attribute(element, "result-set-mapping") !== undefined)
    throw unsupported(element, 'A mapping file may hold only named queries. Write the rest in "static jpa" layouts.');
  const lock = named(element, "lock-mode")[0];
  if (lock) throw unsupported(lock, "Only a consumer locks rows.");
  const text = textOf(element, "query") ?? "";
  const resultClass = attribute(element, "result-class");
  model.queries.set(attribute(element, "name") ?? "", { text, native, resultClass, at: element.at });
}

function modelMaker(classes: readonly DeclaredClass[], mappings: readonly XmlElement[]): UnitDefinition["modelFor"] {
  const models = new Map<string | undefined, Model>();
  return (defaultSchema) => {
    const known = models.get(defaultSchema);
    if (known) return known;
    const model = new Model(classes, defaultSchema);
    for (const element of mappings) addQuery(model, element);
    // A named query is checked even if no route uses it, since a bean may.
    for (const query of model.queries.values()) checkQuery(query, model);
    models.set(defaultSchema, model);
    return model;
  };
}

function readUnit(
  unit: XmlElement,
  all: readonly DeclaredClass[],
  source: BundleSource,
  ctx: PrepareContext,
): UnitDefinition {
  const { at } = unit;
  const other = unit.children.find(({ name }) => !UNIT_ELEMENTS.test(name));
  if (other) throw unsupported(other, "The unit's entities must be in its own bundle.");
  if (textOf(unit, "validation-mode") === "CALLBACK")
    throw unsupported(named(unit, "validation-mode")[0]!, "Check an entity in its prePersist and preUpdate.");
  const properties = named(unit, "properties")
    .flatMap(({ children }) => children)
    .map((property) => [attribute(property, "name") ?? "", attribute(property, "value") ?? ""] as const);
  const sources = [textOf(unit, "jta-data-source"), textOf(unit, "non-jta-data-source")];
  if (attribute(unit, "transaction-type") === "RESOURCE_LOCAL") sources.reverse();
  const jndiName = sources.find(Boolean);
  const settings = {
    jndiName: jndiName && serviceNameIn(jndiName),
    ...readSettings(properties, at, (problem) => ctx.report(problem)),
  };
  const script = settings.schemaAction === "create" && resourceIn(source, "import.sql");
  if (script) {
    const hint = "Move it to db/migration, where it runs once.";
    throw new Problem("OPTION_UNSUPPORTED", { at, message: `Hibernate's ${script} is not run.`, hint });
  }
  const modelFor = modelMaker(classesOf(unit, all), mappingsOf(unit, source));
  return { name: attribute(unit, "name") ?? "", at, settings, modelFor };
}

/** Without a persistence.xml, all the bundle's entities are one unit. */
export async function readUnits(source: BundleSource, ctx: PrepareContext): Promise<UnitDefinition[]> {
  const classes = await classesIn(source, ctx);
  const path = resourceIn(source, "META-INF/persistence.xml");
  const units =
    path === undefined
      ? [{ name: DEFAULT_UNIT, at: undefined, settings: {} as UnitSettings, modelFor: modelMaker(classes, []) }]
      : named(parse(source, path), "persistence-unit").map((unit) => readUnit(unit, classes, source, ctx));
  for (const unit of units) unit.modelFor(unit.settings.defaultSchema);
  return units;
}
