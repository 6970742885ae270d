// The pools that mediators and data services use: named ones, WSO2's <datasource> files, and those described in place.
import { isUnmet, serviceKey, type BundleContext } from "caravanserai";
import { escapeFilter, type XmlElement } from "caravanserai/internal";
import type { RunningSite, Site } from "caravanserai/camel-core";
import type { DataSource, DataSources } from "caravanserai/jdbc";
import { invalid, takeWhole, textIn, unsupported } from "../read/elements.ts";
import type { DeployedDataSource, Reading } from "../read/reading.ts";
import { filledIn, setting } from "../read/settings.ts";

// By name, since the feature jdbc is installed only once a file needs it.
export const DATA_SOURCE = serviceKey<DataSource>("javax.sql.DataSource");
export const DATA_SOURCES = serviceKey<DataSources>("serai.DataSources");

const SETTINGS = /^(?:url|username|password|maxActive|minIdle|maxWait)$/;
/** What our pool does by itself, or does not need. */
const TUNING =
  /^(?:driverClassName|initial|maxIdle|maxAge|test|validat|timeBetween|numTests|minEvictable|\w+Abandoned|abandon|suspect|jmx|fairQueue|useEquals|(?:default)?autoCommit|alternateUsername|accessToUnderlying|commitOnReturn|rollbackOnReturn|jdbcInterceptors)/i;

/** Asks for what it needs, and gives what opens the data source once the bundle starts. */
export type DataSourceOpener = (site: Site) => (running: RunningSite) => DataSource;
type Settings = readonly (readonly [name: string, value: string])[];

/** Of the properties of Tomcat's pool, by their names. */
export function poolSettings(properties: Iterable<readonly [string, XmlElement]>): Settings {
  return [...properties].flatMap(([name, element]) => {
    const alias = [...takeWhole(element).attributes.values()].find((each) => each.name.endsWith("secretAlias"));
    if (TUNING.test(name) || (!alias && textIn(element) === "" && element.children.length === 0)) return [];
    if (!SETTINGS.test(name))
      throw unsupported(element, "Describe the data source in etc/datasource-NAME.cfg.", `The pool's setting ${name}`);
    const value = alias ? setting(alias.value, element) : filledIn(element.text, element);
    // Tomcat writes "no limit" as a negative number.
    return name.startsWith("max") && Number(value) <= 0 ? [] : [[name, value] as const];
  });
}

export function describedDataSource(settings: Settings): DataSourceOpener {
  return (site) => {
    const sources = site.need(DATA_SOURCES);
    return (running) => sources().open(site.routeId, settings, running);
  };
}

const childOf = (parent: XmlElement | undefined, name: string): XmlElement | undefined =>
  parent?.children.find((child) => child.name === name);

/** Its own name, and its name in JNDI. */
function namesOf(file: XmlElement): string[] {
  const names = [file, childOf(file, "jndiConfig")].map((parent) => childOf(parent, "name")?.text.trim() ?? "");
  return [...new Set(names.filter((name) => name !== ""))];
}

function settingsIn(file: XmlElement): Settings {
  const definition = childOf(file, "definition");
  const type = definition?.attributes.get("type")?.value;
  if (type !== "RDBMS") throw unsupported(file, "Only SQL databases are.", `A data source of the type ${type}`);
  const properties = childOf(definition, "configuration")?.children ?? [];
  const settings = poolSettings(properties.map((child) => [child.name, child]));
  if (!settings.some(([name]) => name === "url")) throw invalid(file, "<datasource> needs a <url>.");
  return settings;
}

/** A file in etc/ wins over a <datasource> file. */
export function namedDataSource(name: string, reading: Reading): DataSourceOpener {
  const bare = name.split("/").at(-1)!;
  const filter = `(|(name=${escapeFilter(name)})(name=${escapeFilter(bare)}))`;
  const own = reading.dataSources.find(({ names }) => names.includes(name) || names.includes(bare));
  const hint = `Write etc/datasource-${bare}.cfg, or run jdbc:ds-create.`;
  if (!own) return (site) => site.need({ service: DATA_SOURCE, filter, hint });
  // A bundle cannot wait for a service of its own. Equal settings share one pool.
  return (site) => {
    const configured = site.need({ service: DATA_SOURCE, filter: `(&${filter}(!(deployed=*)))`, optional: true });
    const open = describedDataSource(own.settings)(site);
    return (running) => configured() ?? open(running);
  };
}

/** One that cannot be used only warns, since etc/ may have it. What needs it waits for that. */
export function readDataSource(file: XmlElement, reading: Reading): DeployedDataSource[] {
  const names = namesOf(file);
  try {
    if (names.length === 0) throw invalid(file, "<datasource> needs a <name>.");
    return [{ names, settings: settingsIn(file) }];
  } catch (error) {
    const code = isUnmet(error) ? "REFERENCE_MISSING" : "SYNAPSE_UNSUPPORTED";
    const hint = `Write its URL and login in etc/datasource-${names[0] ?? "NAME"}.cfg.`;
    reading.warn(file, `The data source is not deployed: ${(error as Error).message}`, code, hint);
    return [];
  }
}

/** To other bundles, behind those of etc/. */
export function offerDataSources(ctx: BundleContext, deployed: readonly DeployedDataSource[]): void {
  for (const { names, settings } of deployed) {
    const source = ctx.services.get(DATA_SOURCES)!.open(names[0]!, settings, { ctx, scope: ctx.scope });
    for (const name of names)
      ctx.services.register(DATA_SOURCE, source, {
        name,
        "osgi.jndi.service.name": name,
        deployed: true,
        "service.ranking": -1,
      });
  }
}
