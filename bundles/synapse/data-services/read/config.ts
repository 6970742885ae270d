import { Unmet } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { Dialect } from "caravanserai/jdbc";
import {
  attribute,
  attributesOf,
  childrenOf,
  describedDataSource,
  filledIn,
  invalid,
  namedDataSource,
  optionalFlag,
  optionalText,
  poolSettings,
  textIn,
  unsupported,
  type Reading,
} from "caravanserai/synapse-xml";
import type { Config } from "../model.ts";

const OLD_PREFIX = "org.wso2.ws.dataservice.";
const OLD_NAMES = new Map([
  ["protocol", "url"],
  ["driver", "driverClassName"],
  ["user", "username"],
  ["maxpoolsize", "maxActive"],
  ["minpoolsize", "minIdle"],
  ["autocommit", "autoCommit"],
]);
const OTHER_SOURCES = /^(excel|csv|gspread|mongo|cassandra|rdf|sparql|web_harvest|custom|inmemory)/i;
const NAMED = new Set(["carbon_datasource_name", "jndi_resource_name"]);

/** The properties of a config or a query by their present names. Older files write `….dataservice.max_rows`. */
export function propertiesOf(parent: XmlElement): Map<string, XmlElement> {
  const properties = new Map<string, XmlElement>();
  for (const property of childrenOf(parent, "property").property) {
    const written = attribute(property, "name") ?? "";
    const old = written.startsWith(OLD_PREFIX) ? written.slice(OLD_PREFIX.length) : undefined;
    const name = old?.replaceAll(/_(\w)/g, (_all, letter: string) => letter.toUpperCase()) ?? written;
    // An empty one may still name a secret.
    const isSet = property.text.trim() !== "" || property.children.length > 0 || property.attributes.size > 1;
    if (isSet) properties.set(OLD_NAMES.get(name) ?? name, property);
  }
  return properties;
}

function checkKind(url: string, element: XmlElement, { ctx }: Reading): void {
  const scheme = /^(?:jdbc:)?([^:]*)/i.exec(url)![1]!.toLowerCase();
  if (ctx.services.references(Dialect).some(({ service }) => service.schemes.includes(scheme))) return;
  throw new Unmet("DIALECT_MISSING", {
    at: element.at,
    message: `No bundle knows the kind of database "${scheme}".`,
    hint: "Use PostgreSQL, MySQL, MariaDB or Oracle, or pglite:FOLDER for an embedded database.",
  });
}

export function readConfig(element: XmlElement, reading: Reading): Config {
  const { id = "default", enableOData } = attributesOf(element, { id: optionalText, enableOData: optionalFlag });
  if (enableOData) throw unsupported(element, "Write a <resource> for each request that callers make.", "OData");
  const properties = propertiesOf(element);
  for (const [name, property] of properties) {
    const kind = OTHER_SOURCES.exec(name)?.[1];
    if (kind !== undefined)
      throw unsupported(
        property,
        "Only SQL databases are. Load the data into a table.",
        `A source of the kind ${kind}`,
      );
    if (/^xaDatasource|^dataSource(?:ClassName|Props)$/.test(name))
      throw unsupported(property, 'Give "url", "username" and "password".', "An XA data source");
  }
  const named = [...properties].find(([name]) => NAMED.has(name))?.[1];
  if (named) return { id, opener: namedDataSource(filledIn(textIn(named), named), reading) };
  const settings = poolSettings(properties);
  const url = settings.find(([name]) => name === "url")?.[1];
  if (url === undefined) throw invalid(element, '<config> needs the property "url" or "carbon_datasource_name".');
  checkKind(url, element, reading);
  return { id, opener: describedDataSource(settings) };
}
