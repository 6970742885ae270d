// WSO2's data services and data sources among a bundle's files. The feature data-services reads the former.
import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { Problem, serviceKey, type BundleSource, type ServiceKey } from "caravanserai";
import { parseXml, withoutXmlComments, type XmlElement } from "caravanserai/internal";
import type { RouteDefinition } from "caravanserai/routes";
import type { Reading } from "../read/reading.ts";
import { takeSettingsFrom } from "../read/settings.ts";
import { DATA_SOURCES, readDataSource } from "./sources.ts";

export interface DataServiceReader {
  routeOf(element: XmlElement, reading: Reading): RouteDefinition;
}

export const DataServiceReader: ServiceKey<DataServiceReader> = serviceKey("synapse.DataServiceReader");

const isDataService = (path: string): boolean => /\.dbs$/i.test(path);

export function dataFilesIn(source: BundleSource): string[] {
  const isDataSource = (path: string): boolean =>
    /\.xml$/i.test(path) &&
    source.text(path).includes("<definition") &&
    /^\s*(?:<\?[^>]*>\s*)?<datasource[\s>]/.test(withoutXmlComments(source.text(path)));
  return source.files.filter((path) => isDataService(path) || isDataSource(path));
}

/** That file is where Axis2 is told to secure the service, which must not run open without it. */
function refuseAxis2Settings(source: BundleSource, path: string, { ctx }: Reading): void {
  const beside = path.replace(/\.dbs$/i, "_services.xml");
  if (!(source.lone ? existsSync(join(ctx.home.deploy, beside)) : source.files.includes(beside))) return;
  ctx.report(
    new Problem("SYNAPSE_UNSUPPORTED", {
      at: { file: source.display(path) },
      message: `Axis2's settings in ${posix.basename(beside)} are not supported.`,
      hint: 'If they secure the service, set transports="local" and call it from an API that checks its callers. Then remove that file.',
    }),
  );
}

/** Installs what the files need, takes note of the data sources, and gives the roots of the data services. */
export async function readDataFiles(source: BundleSource, reading: Reading): Promise<XmlElement[]> {
  const { ctx } = reading;
  const services: XmlElement[] = [];
  for (const path of dataFilesIn(source)) {
    const root = parseXml(source.text(path), source.display(path));
    takeSettingsFrom(ctx.config, root);
    if (isDataService(path)) {
      refuseAxis2Settings(source, path, reading);
      services.push(root);
    } else reading.dataSources.push(...readDataSource(root, reading));
  }
  if (reading.dataSources.length > 0) {
    await ctx.provide(["service:javax.sql.DataSource"]);
    reading.needs["data sources"] = DATA_SOURCES;
  }
  if (services.length > 0) {
    await ctx.provide([`service:${DataServiceReader.name}`]);
    reading.needs["data services"] = DataServiceReader;
  }
  return services;
}
