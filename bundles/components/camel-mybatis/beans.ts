// Where an endpoint's configuration and its data source come from: its component's bean, or SqlMapConfig.xml.
import { Problem } from "caravanserai";
import {
  isDeclaredBean,
  type DeclaredBean,
  type LibraryClass,
  type RunningSite,
  type Site,
} from "caravanserai/camel-core";
import { allowProperties, dataSourceOf, lookUp, serviceNameIn } from "caravanserai/camel-sql";
import type { XmlElement } from "caravanserai/internal";
import { fromJava, type DataSource, type DataSources } from "caravanserai/jdbc";
import { Configuration, type Locations } from "./configuration.ts";
import { attribute, invalid, propertiesIn } from "./elements.ts";
import type { MyBatisEndpoint } from "./options.ts";

const COMPONENT = "org.apache.camel.component.mybatis.MyBatisComponent";
const FACTORY = "org.mybatis.spring.SqlSessionFactoryBean";
const FACTORY_PROPERTIES = "dataSource configLocation mapperLocations typeAliasesPackage failFast";

export const LIBRARY_CLASSES: readonly LibraryClass[] = [
  {
    names: [COMPONENT],
    summary: "A mybatis: component with a configurationUri or a sqlSessionFactory; its id is a scheme.",
    scheme: "mybatis",
    create: ({ properties }) => ({ ...properties }),
  },
  {
    names: [FACTORY],
    summary: "The dataSource, configLocation and mapperLocations of a mybatis: component.",
    create: ({ properties }) => ({ ...properties }),
  },
];

function locationsOf({ scheme, configured }: MyBatisEndpoint, site: Site): Locations {
  const component = configured ? (site.surroundings.beans.get(scheme) as DeclaredBean) : undefined;
  if (component) allowProperties(component, "configurationUri sqlSessionFactory");
  const { configurationUri = "SqlMapConfig.xml", sqlSessionFactory: factory } = component?.properties ?? {};
  if (factory === undefined) return { configuration: String(configurationUri), mappers: [] };
  if (!isDeclaredBean(factory) || factory.className !== FACTORY)
    throw new Problem("OPTION_INVALID", {
      at: component!.at,
      message: `The sqlSessionFactory of the bean ${scheme} must be a SqlSessionFactoryBean of this bundle.`,
      hint: "Bundles can share its data source.",
    });
  allowProperties(factory, FACTORY_PROPERTIES);
  const { configLocation, mapperLocations = [] } = factory.properties;
  const mappers = [mapperLocations].flat().flatMap((written) => String(written).match(/[^\s,]+/g) ?? []);
  return { configuration: configLocation as string | undefined, mappers };
}

/** A bundle's files are read once for all its endpoints. */
const configurations = new WeakMap<object, Map<string, Configuration>>();

export function configurationOf(endpoint: MyBatisEndpoint, site: Site): Configuration {
  const { beans } = site.surroundings;
  if (!configurations.has(beans)) configurations.set(beans, new Map());
  const byScheme = configurations.get(beans)!;
  const key = `${endpoint.scheme} ${site.running}`;
  if (!byScheme.has(key)) byScheme.set(key, new Configuration(locationsOf(endpoint, site), site));
  return byScheme.get(key)!;
}

/** The name of a data source of the container, if that is what the element means. */
function jndiName(element: XmlElement | undefined): string | undefined {
  if (!element || attribute(element, "type")?.toUpperCase() !== "JNDI") return undefined;
  const name = propertiesIn(element).get("data_source");
  if (name === undefined) throw invalid(element, 'A JNDI data source needs the property "data_source".');
  return serviceNameIn(name);
}

/** At `prepare`, so that the bundle waits for a data source of the container. */
export async function expectSource(configuration: Configuration, site: Site): Promise<void> {
  await lookUp(site, jndiName(configuration.dataSource));
}

/** Spring's factory goes before the configuration's environment. With neither, it is the only one there is. */
export async function sourceOf(
  endpoint: MyBatisEndpoint,
  site: RunningSite,
  sources: DataSources,
): Promise<DataSource> {
  const { sqlSessionFactory } = (endpoint.configuration ?? {}) as { sqlSessionFactory?: { dataSource?: unknown } };
  const element = configurationOf(endpoint, site).dataSource;
  if (sqlSessionFactory?.dataSource !== undefined) return dataSourceOf(site, undefined, sqlSessionFactory.dataSource);
  if (!element || jndiName(element) !== undefined) return dataSourceOf(site, jndiName(element));
  const settings = Object.fromEntries(propertiesIn(element));
  const { written, ignored } = fromJava(settings, "");
  const message = `Of this data source, these have no effect: ${ignored.join(", ")}.`;
  if (ignored.length > 0) site.log.warn(new Problem("NO_EFFECT", { at: element.at, message, severity: "warning" }));
  return dataSourceOf(
    site,
    undefined,
    sources.open(endpoint.scheme, written, { ctx: site.ctx, scope: site.ctx.scope }),
  );
}
