// WSO2's data services and data sources among a bundle's files. The feature data-services reads the former.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { serviceKey, type BundleSource, type ServiceKey } from "caravanserai";
import { parseXml, withoutXmlComments, type XmlElement } from "caravanserai/internal";
import type { RouteDefinition } from "caravanserai/routes";
import { isArchive } from "../read/archive.ts";
import type { DataServiceFile, Reading } from "../read/reading.ts";
import { archivedItems } from "../read/registry.ts";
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
  // What an archive keeps in its registry is not deployed.
  const kept = new Set(archivedItems(source).map(({ path }) => path));
  return source.files.filter((path) => !kept.has(path) && (isDataService(path) || isDataSource(path)));
}

function describeFile(source: BundleSource, path: string, { ctx }: Reading): DataServiceFile {
  const beside = (file: string): string => file.replace(/\.dbs$/i, "_services.xml");
  const axis2Settings = resolve(ctx.home.root, beside(source.display(path)));
  return {
    isInFolder: !source.lone && !isArchive(source),
    axis2Settings,
    hasAxis2Settings: source.lone ? existsSync(axis2Settings) : source.files.includes(beside(path)),
  };
}

/** Installs what the files need, takes note of the data sources, and gives the roots of the data services. */
export async function readDataFiles(source: BundleSource, reading: Reading): Promise<XmlElement[]> {
  const { ctx } = reading;
  const services: XmlElement[] = [];
  for (const path of dataFilesIn(source)) {
    const root = parseXml(source.text(path), source.display(path));
    takeSettingsFrom(ctx.config, root);
    if (isDataService(path)) {
      reading.dataServiceFiles.set(root.at.file, describeFile(source, path, reading));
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
