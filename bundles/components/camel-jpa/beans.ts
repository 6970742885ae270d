// The classes of Camel and Spring that stand around JPA.
import { Problem, type BundleContext } from "caravanserai";
import { currentExchange, type LibraryBean, type LibraryClass } from "caravanserai/camel-core";
import { allowProperties, asDataSource, DatabaseKeys } from "caravanserai/camel-sql";
import { isTrue } from "caravanserai/values";
import { EntityManager } from "./entity-manager.ts";
import { chooseUnit, unitsOf } from "./units/deployer.ts";
import { readSettings, type Report, type UnitSettings } from "./units/settings.ts";
import { PersistenceUnit } from "./units/unit.ts";

const ORM = "org.springframework.orm.jpa";
export const FACTORIES = [`${ORM}.LocalContainerEntityManagerFactoryBean`, `${ORM}.LocalEntityManagerFactoryBean`];
const FACTORY_PROPERTIES = `persistenceUnitName dataSource jtaDataSource jpaProperties jpaPropertyMap jpaVendorAdapter
  jpaDialect packagesToScan persistenceProvider persistenceProviderClass persistenceXmlLocation loadTimeWeaver`;
const ADAPTER_PROPERTIES = "generateDdl showSql database databasePlatform";
/** The last three choose how Java finds the transaction, which here is always the exchange's. */
const COMPONENT_PROPERTIES = "entityManagerFactory transactionManager joinTransaction sharedEntityManager";

export function checkComponent(bean: LibraryBean): void {
  allowProperties(bean, COMPONENT_PROPERTIES);
}

/** For a factory as it is declared, and as it is made. */
export function factorySettings(bean: LibraryBean, report: Report): UnitSettings {
  allowProperties(bean, FACTORY_PROPERTIES);
  const { jpaProperties, jpaPropertyMap, jpaVendorAdapter, persistenceXmlLocation } = bean.properties;
  if (!/META-INF\/persistence\.xml$|^undefined$/.test(String(persistenceXmlLocation)))
    throw new Problem("OPTION_UNSUPPORTED", {
      at: bean.at,
      message: "Persistence units must be in META-INF/persistence.xml.",
    });
  const written = [jpaProperties, jpaPropertyMap].flatMap((table): (readonly [string, string])[] =>
    typeof table === "string"
      ? Array.from(table.matchAll(/^\s*([^\s#=]+)\s*=\s*(.*?)\s*$/gm), ([, name, value]) => [name!, value!])
      : Object.entries(table ?? {}).map(([name, value]) => [name, String(value)]),
  );
  const generates = isTrue((jpaVendorAdapter as Partial<LibraryBean> | undefined)?.properties?.generateDdl);
  return { ...(generates && { schemaAction: "create" }), ...readSettings(written, bean.at, report) };
}

export function asUnit(value: unknown, what: string): PersistenceUnit {
  if (value instanceof PersistenceUnit) return value;
  throw new Problem("OPTION_INVALID", { message: `${what} is not an EntityManagerFactory.` });
}

function factory(bean: LibraryBean, ctx: BundleContext): PersistenceUnit {
  const { persistenceUnitName, jtaDataSource, dataSource = jtaDataSource } = bean.properties;
  const unit = chooseUnit(unitsOf(ctx), persistenceUnitName as string | undefined);
  const settings = factorySettings(bean, (problem) => ctx.log.warn(problem));
  return unit.configured(
    settings,
    dataSource ? asDataSource(dataSource, `The dataSource of the bean ${bean.id}`) : undefined,
  );
}

function entityManager(bean: LibraryBean, ctx: BundleContext): EntityManager {
  allowProperties(bean, "entityManagerFactory");
  const unit = asUnit(bean.properties.entityManagerFactory, `The entityManagerFactory of the bean ${bean.id}`);
  return new EntityManager(unit, currentExchange.follow(ctx.scope));
}

async function messageIds(bean: LibraryBean, ctx: BundleContext): Promise<DatabaseKeys> {
  allowProperties(bean, "joinTransaction sharedEntityManager");
  const [first] = bean.arguments;
  const unit =
    typeof first === "string"
      ? chooseUnit(unitsOf(ctx), first)
      : asUnit(first, `The first argument of the bean ${bean.id}`);
  const { source } = await unit.store();
  return new DatabaseKeys(source, ctx, { name: String(bean.arguments.at(-1)), mayHaveIds: true });
}

function settingsOnly(allowed: string): LibraryClass["create"] {
  return (bean) => {
    allowProperties(bean, allowed);
    return bean;
  };
}

export const LIBRARY_CLASSES: readonly LibraryClass[] = [
  {
    names: ["org.apache.camel.component.jpa.JpaComponent"],
    summary: "A jpa: component with an entityManagerFactory; its id is a scheme.",
    scheme: "jpa",
    create: settingsOnly(COMPONENT_PROPERTIES),
  },
  {
    names: FACTORIES,
    summary: "A persistence unit of the bundle, with a dataSource and jpaProperties.",
    create: factory,
  },
  {
    names: ["Hibernate", "Open", "EclipseLink"].map((vendor) => `${ORM}.vendor.${vendor}JpaVendorAdapter`),
    summary: "With generateDdl, missing tables are created.",
    create: settingsOnly(ADAPTER_PROPERTIES),
  },
  {
    names: [
      `${ORM}.JpaTransactionManager`,
      ...["Hibernate", "Open", "EclipseLink"].map((vendor) => `${ORM}.vendor.${vendor}JpaDialect`),
      "org.hibernate.jpa.HibernatePersistenceProvider",
      "org.hibernate.ejb.HibernatePersistence",
    ],
    summary: "Needed by Java only: transacted covers every persistence unit by itself.",
    create: settingsOnly("entityManagerFactory dataSource jpaDialect persistenceUnitName"),
  },
  {
    names: [`${ORM}.support.PersistenceAnnotationBeanPostProcessor`],
    summary: "Needed by Java only.",
    withoutEffect: "nothing is found by annotations, so give each bean a SharedEntityManagerBean",
    create: () => ({}),
  },
  {
    names: [`${ORM}.support.SharedEntityManagerBean`],
    summary: "An EntityManager for a bean: persist, merge, find, remove and queries.",
    create: entityManager,
  },
  {
    names: ["org.apache.camel.processor.idempotent.jpa.JpaMessageIdRepository"],
    summary: "Idempotent keys in the persistence unit's database, which commit with the route's own rows.",
    create: messageIds,
  },
];
