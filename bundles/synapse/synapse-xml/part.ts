import {
  Problem,
  type BundleSource,
  type Needs,
  type Part,
  type PrepareContext,
  type PreparedPart,
} from "caravanserai";
import { didYouMean, parseXml, withoutXmlComments } from "caravanserai/internal";
import { prepareContexts } from "caravanserai/camel-core";
import { Modules, namedModules } from "caravanserai/camel-dsl";
import { dataFilesIn, readDataFiles } from "./data/files.ts";
import { offerDataSources } from "./data/sources.ts";
import { readDefinitions } from "./definitions/index.ts";
import { directory, needOf, remedyFor, type Reference } from "./directory.ts";
import { readEndpoint } from "./endpoints/endpoint.ts";
import { SynapseTransport } from "./flow/http-source.ts";
import { NamingFile } from "./jms/files.ts";
import { AXIS2_FILE, JNDI_FILE } from "./jms/naming.ts";
import type { NamingWatcher } from "./jms/watcher.ts";
import { librariesIn, type Found } from "./libraries/library.ts";
import { libraryOperation } from "./libraries/operations.ts";
import { MEDIATORS } from "./mediators/index.ts";
import { readSequence } from "./mediators/sequences.ts";
import { ownOperation } from "./mediators/template-calls.ts";
import { archiveProblems, isArchive } from "./read/archive.ts";
import { isJavaConnector } from "./read/left-out.ts";
import { Reading, type Readers } from "./read/reading.ts";
import { archivedItems, listedItems, registryItems } from "./read/registry.ts";

const NAMESPACE = "http://ws.apache.org/ns/synapse";
const TRANSPORT_HINT =
  'Synapse files run once the feature "synapse" is installed, which opens their port: feature:install synapse';

const USE_OF_LIBRARY = /<(?:[\w-]+:)?([\w-]+)\.\w|call-template\s[^>]*target=["'][\w-]+\./g;
const CLASS_MODULE = /(?:^|\/)([A-Z]\w*)\.[cm]?[jt]s$/;

const READERS: Readers = {
  mediators: MEDIATORS,
  operation: ownOperation,
  libraryOperation,
  kept: new Map([
    ["sequence", readSequence],
    ["endpoint", readEndpoint],
  ]),
};

/** Looks only at the root's tag, so that a malformed Synapse file is still ours to report. */
function isSynapseFile(text: string): boolean {
  const [, prefix, name, attributes = ""] =
    /<(?![?!])(?:([\w.-]+):)?([\w.-]+)([^>]*)/.exec(withoutXmlComments(text)) ?? [];
  // WSO2's editor leaves the namespace off this one.
  if (name === "inboundEndpoint") return true;
  return new RegExp(`\\sxmlns${prefix ? `:${prefix}` : ""}\\s*=\\s*["']${NAMESPACE}["']`).test(attributes);
}

function missing(reference: Reference): Problem | undefined {
  const { kind, name, at } = reference;
  if (directory.find(kind, name)) return undefined;
  return new Problem("REFERENCE_MISSING", {
    at,
    message:
      kind === "library"
        ? `The connector "${name}" is not deployed, so its operations are not checked.`
        : `No file defines the ${kind} "${name}".`,
    hint: didYouMean(name, directory.names(kind)) ?? (kind === "library" ? remedyFor(reference) : undefined),
  });
}

function needsOf(reading: Reading): Needs {
  const awaited = [...reading.wants].filter(([key]) => !directory.leadsBackTo(reading.ctx.bundle.id, key));
  const namingFiles = reading.usesNaming ? [JNDI_FILE, AXIS2_FILE] : [];
  return {
    "synapse transport": { service: SynapseTransport, hint: TRANSPORT_HINT },
    ...Object.fromEntries(awaited.map(([key, reference]) => [key, needOf(reference)])),
    ...Object.fromEntries(
      namingFiles.map((file) => [file, { service: NamingFile, filter: `(file=${file})`, optional: true }]),
    ),
    ...reading.needs,
  };
}

async function prepareFiles(
  source: BundleSource,
  paths: readonly string[],
  found: Found,
  modules: Modules,
  ctx: PrepareContext,
  watcher: NamingWatcher,
): Promise<PreparedPart> {
  // The zip of a connector that is Java in WSO2 holds nothing that would run.
  const libraries = found.libraries.filter(({ name }) => !isJavaConnector(name, [...MEDIATORS.keys()]));
  const files = paths.map((path) => parseXml(source.text(path), source.display(path)));
  const roots = [...files, ...libraries.flatMap(({ localEntries }) => localEntries)];
  const reading = new Reading(ctx, modules, READERS);
  for (const problem of [...archiveProblems(source), ...found.warnings]) ctx.report(problem);
  roots.push(...(await readDataFiles(source, reading)));
  const routes = readDefinitions(roots, registryItems(source), libraries, reading);
  if (reading.usesNaming && !ctx.checking) watcher.follow(ctx.bundle.id, reading.naming);
  directory.declare(ctx.bundle.id, reading);
  // Fault sequences deal with failures, and sources with retries.
  const prepared = await prepareContexts(ctx, [{ routes, errorHandler: { type: "none" } }]);
  return {
    ...prepared,
    needs: { ...prepared.needs, ...needsOf(reading) },
    start(running, services) {
      directory.run(running, reading);
      offerDataSources(running, reading.dataSources);
      return prepared.start(running, services);
    },
    outdated: () => reading.outdated,
    crossCheck: () => [
      ...[...reading.wants.values()].flatMap((wanted) => missing(wanted) ?? []),
      ...reading.lateChecks.flatMap((check) => check() ?? []),
      // The engine's warnings would only repeat what is missing, by the names of the routes behind it.
      ...(prepared.crossCheck?.() ?? []).filter(({ severity }) => severity === "error"),
    ],
  };
}

/** A library in another bundle may name any class, so a bundle that uses one offers all of its own. */
function modulesOf(source: BundleSource, paths: readonly string[]): string[] {
  if (source.lone) return [];
  const texts = paths.map((path) => source.text(path));
  const names = texts.flatMap((text) => Array.from(text.matchAll(USE_OF_LIBRARY), ([, name = ""]) => name));
  const usesLibrary = names.some((name) => !isJavaConnector(name, [...MEDIATORS.keys()]));
  const classes = usesLibrary ? source.files.flatMap((path) => CLASS_MODULE.exec(path)?.[1] ?? []) : [];
  return namedModules(source.files, [...texts, ...classes]);
}

/** The part for a lone Synapse file or library, or for all of those in a bundle, in whichever folders they stand. */
export async function synapsePart(source: BundleSource, watcher: NamingWatcher): Promise<Part | undefined> {
  // What an archive keeps in its registry is known by its key alone.
  const kept = new Set(archivedItems(source).map(({ path }) => path));
  const written = source.files.filter(
    (path) => /\.xml$/i.test(path) && !kept.has(path) && isSynapseFile(source.text(path)),
  );
  const withSynapse =
    written.length > 0 || isArchive(source) || listedItems(source).length > 0 || dataFilesIn(source).length > 0;
  const found = await librariesIn(source, withSynapse);
  if (!withSynapse && found.libraries.length === 0) return undefined;
  const ofLibraries = new Set(found.libraries.flatMap(({ paths }) => paths));
  const paths = written.filter((path) => !ofLibraries.has(path));
  const modules = modulesOf(source, paths);
  return {
    modules,
    prepare: (ctx) => prepareFiles(source, paths, found, new Modules(modules, source, ctx), ctx, watcher),
  };
}
