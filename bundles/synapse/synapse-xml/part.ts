import {
  Problem,
  type BundleSource,
  type Needs,
  type Part,
  type PrepareContext,
  type PreparedPart,
} from "caravanserai";
import { didYouMean, parseXml, withoutXmlComments, type XmlElement } from "caravanserai/internal";
import { prepareContexts } from "caravanserai/camel-core";
import { Modules, namedModules } from "caravanserai/camel-dsl";
import { readDefinitions } from "./definitions/index.ts";
import { directory, needOf, type Reference } from "./directory.ts";
import { SynapseTransport } from "./flow/http-source.ts";
import { NamingFile } from "./jms/files.ts";
import { AXIS2_FILE, JNDI_FILE } from "./jms/naming.ts";
import type { NamingWatcher } from "./jms/watcher.ts";
import { MEDIATORS } from "./mediators/index.ts";
import { Reading } from "./read/reading.ts";

const NAMESPACE = "http://ws.apache.org/ns/synapse";
const TRANSPORT_HINT =
  'Synapse files run once the feature "synapse" is installed, which opens their port: feature:install synapse';

/** Looks only at the root's tag, so that a malformed Synapse file is still ours to report. */
function isSynapseFile(text: string): boolean {
  const [, prefix, attributes = ""] = /<(?![?!])(?:([\w.-]+):)?[\w.-]+([^>]*)/.exec(withoutXmlComments(text)) ?? [];
  return new RegExp(`\\sxmlns${prefix ? `:${prefix}` : ""}\\s*=\\s*["']${NAMESPACE}["']`).test(attributes);
}

function missing({ kind, name, at }: Reference): Problem | undefined {
  if (directory.find(kind, name)) return undefined;
  return new Problem("REFERENCE_MISSING", {
    at,
    message: `No file defines the ${kind} "${name}".`,
    hint: didYouMean(name, directory.names(kind)),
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
  roots: readonly XmlElement[],
  modules: Modules,
  ctx: PrepareContext,
  watcher: NamingWatcher,
): Promise<PreparedPart> {
  const reading = new Reading(ctx, modules, MEDIATORS);
  const routes = readDefinitions(roots, reading);
  if (reading.usesNaming && !ctx.checking) watcher.follow(ctx.bundle.id, reading.naming);
  directory.declare(ctx.bundle.id, reading);
  // Fault sequences deal with failures, and sources with retries.
  const prepared = await prepareContexts(ctx, [{ routes, errorHandler: { type: "none" } }]);
  return {
    ...prepared,
    needs: { ...prepared.needs, ...needsOf(reading) },
    start(running, services) {
      directory.run(running, reading);
      return prepared.start(running, services);
    },
    outdated: () => reading.outdated,
    crossCheck: () =>
      [...[...reading.wants.values()].map(missing), ...reading.lateChecks.map((check) => check())].filter(
        (problem) => problem !== undefined,
      ),
  };
}

/** The part for a lone Synapse file, or for all of those in a bundle, in whichever folders they stand. */
export function synapsePart(source: BundleSource, watcher: NamingWatcher): Part | undefined {
  const paths = source.files.filter((path) => /\.xml$/i.test(path) && isSynapseFile(source.text(path)));
  if (paths.length === 0) return undefined;
  const modules = source.lone
    ? []
    : namedModules(
        source.files,
        paths.map((path) => source.text(path)),
      );
  const parse = (): XmlElement[] => paths.map((path) => parseXml(source.text(path), source.display(path)));
  return { modules, prepare: (ctx) => prepareFiles(parse(), new Modules(modules, source, ctx), ctx, watcher) };
}
