// Which persistence unit an endpoint means.
import { Unmet } from "caravanserai";
import {
  isDeclaredBean,
  type DeclaredBean,
  type LibraryBean,
  type RunningSite,
  type Site,
} from "caravanserai/camel-core";
import { escapeFilter } from "caravanserai/internal";
import { asUnit, checkComponent, FACTORIES, factorySettings } from "./beans.ts";
import type { Model } from "./model/model.ts";
import type { JpaEndpoint } from "./options.ts";
import { chooseUnit, definitionsIn, unitsOf } from "./units/deployer.ts";
import { DEFAULT_UNIT, type UnitDefinition } from "./units/files.ts";
import { EntityManagerFactory, type PersistenceUnit } from "./units/unit.ts";

/** Nothing where the path only says that the body is a list, or is empty. */
export function entityNameOf({ path }: JpaEndpoint): string | undefined {
  return path === "" || path.startsWith("java.") ? undefined : path.replace(/\[\]$/, "");
}

function isFactory(bean: unknown): bean is DeclaredBean {
  return isDeclaredBean(bean) && FACTORIES.includes(bean.className);
}

/** The bean that the endpoint or its component names, or else the bundle's only one. */
function declaredFactory({ options, configured, scheme }: JpaEndpoint, { surroundings: { beans } }: Site): unknown {
  const component = configured ? (beans.get(scheme) as DeclaredBean) : undefined;
  if (component) checkComponent(component);
  if (options.entityManagerFactory !== undefined)
    return beans.get(options.entityManagerFactory.replace(/^#(?:bean:)?/, ""));
  const isMeant = ({ properties: { persistenceUnitName: name } }: DeclaredBean): boolean =>
    options.persistenceUnit === undefined || name === undefined || name === options.persistenceUnit;
  const [only, other] = new Set([...beans.values()].filter(isFactory).filter(isMeant));
  return component?.properties.entityManagerFactory ?? (other ? undefined : only);
}

function ownDefinition(endpoint: JpaEndpoint, site: Site): UnitDefinition | undefined {
  const { persistenceUnit: name } = endpoint.options;
  const all = definitionsIn(site.bundleRoot);
  if (name !== undefined) return all.find((unit) => unit.name === name);
  const entity = entityNameOf(endpoint);
  const fitting = all.filter((unit) => entity === undefined || unit.modelFor(undefined).entity(entity));
  const candidates = fitting.length > 0 ? fitting : all;
  if (candidates.length === 0) return undefined;
  return candidates.find((unit) => unit.name === DEFAULT_UNIT) ?? chooseUnit(candidates, undefined);
}

/** Another bundle's unit, for which this bundle waits. */
function service(endpoint: JpaEndpoint, site: Site): PersistenceUnit {
  const { persistenceUnit: name } = endpoint.options;
  const entity = entityNameOf(endpoint)?.split(/[.$]/).at(-1);
  const byEntity = entity === undefined ? undefined : `(entities=${escapeFilter(entity)})`;
  const filter = name === undefined ? byEntity : `(osgi.unit.name=${escapeFilter(name)})`;
  const unit = site.need({ service: EntityManagerFactory, filter, optional: true })();
  if (unit) return unit;
  const wanted =
    name === undefined ? `with ${entity === undefined ? "entities" : `the entity ${entity}`}` : `"${name}"`;
  const hint =
    'Put META-INF/persistence.xml and the classes with "static jpa" layouts in this bundle, or deploy theirs.';
  throw new Unmet("REFERENCE_MISSING", { message: `There is no persistence unit ${wanted}.`, hint });
}

/** At `prepare`. Nothing for a factory that is another bundle's, whose entities are known only at start. */
export async function expectModel(endpoint: JpaEndpoint, site: Site): Promise<Model | undefined> {
  const { entityManagerFactory } = endpoint.options;
  if (entityManagerFactory !== undefined) await site.bean(entityManagerFactory);
  const factory = declaredFactory(endpoint, site);
  if (isFactory(factory)) {
    // Its warnings come when the bean is made.
    factorySettings(factory, () => undefined);
    const name = factory.properties.persistenceUnitName as string | undefined;
    return chooseUnit(definitionsIn(site.bundleRoot), name).modelFor(undefined);
  }
  if (factory !== undefined || entityManagerFactory !== undefined) return undefined;
  return ownDefinition(endpoint, site)?.modelFor(undefined) ?? service(endpoint, site).model;
}

export async function unitOf(endpoint: JpaEndpoint, site: RunningSite): Promise<PersistenceUnit> {
  const { entityManagerFactory: reference } = endpoint.options;
  if (reference !== undefined) return asUnit((await site.bean(reference))(), `"${reference}"`);
  const configured = (endpoint.configuration as LibraryBean | undefined)?.properties.entityManagerFactory;
  if (configured !== undefined) return asUnit(configured, `The entityManagerFactory of the bean ${endpoint.scheme}`);
  const factory = declaredFactory(endpoint, site);
  if (isFactory(factory)) return site.surroundings.made(factory) as PersistenceUnit;
  const own = ownDefinition(endpoint, site);
  return own ? chooseUnit(unitsOf(site.ctx), own.name) : service(endpoint, site);
}
