// The definitions at the top of Synapse files. Each that does work becomes a route.
import { join, parse } from "node:path";
import { Unmet } from "caravanserai";
import { didYouMean, parseXml, type XmlElement } from "caravanserai/internal";
import type { RouteDefinition, Step } from "caravanserai/routes";
import { parseDocument, type XmlNode } from "caravanserai/xml";
import { DataServiceReader } from "../data/files.ts";
import { duplicate, keyOf, uriOf, type Definition, type Kind } from "../directory.ts";
import { readEndpoint } from "../endpoints/endpoint.ts";
import { reference } from "../flow/calls.ts";
import { flowStep } from "../flow/entry.ts";
import type { HttpSource } from "../flow/http-source.ts";
import type { Library } from "../libraries/library.ts";
import { readImport } from "../libraries/operations.ts";
import { MEDIATORS } from "../mediators/index.ts";
import { readSequence } from "../mediators/sequences.ts";
import { readTemplate } from "../mediators/templates.ts";
import { literalValue, type Value } from "../message/fragment.ts";
import { inlineValue } from "../message/inline.ts";
import { readDocument } from "../read/documents.ts";
import {
  attribute,
  attributesOf,
  childrenOf,
  invalid,
  significantChildren,
  takeWhole,
  unsupported,
} from "../read/elements.ts";
import { isJavaConnector, leftOut } from "../read/left-out.ts";
import type { Reading } from "../read/reading.ts";
import type { RegistryItem } from "../read/registry.ts";
import { takeSettingsFrom } from "../read/settings.ts";
import { optionalText } from "../read/values.ts";
import { readApi } from "./api.ts";
import { readInbound } from "./inbound.ts";
import { readProcessor } from "./processors.ts";
import { parametersOf, readProxy } from "./proxy.ts";
import { readStore } from "./stores.ts";
import { readTask } from "./task.ts";

const KINDS: readonly string[] = [
  "sequence",
  "endpoint",
  "template",
  "localEntry",
  "messageStore",
  "proxy",
  "api",
  "task",
  "inboundEndpoint",
  "messageProcessor",
] satisfies Kind[];

function entryValue(definition: Definition, reading: Reading): XmlNode | Value {
  const { element } = definition;
  const { src } = attributesOf(element, { key: optionalText, src: optionalText });
  if (src === undefined) {
    const inline = inlineValue(element);
    return typeof inline === "string" ? literalValue(inline) : inline;
  }
  const path = reading.findFile(src);
  if (!path)
    throw new Unmet("REFERENCE_MISSING", {
      at: element.at,
      message: `The file ${src} is missing.`,
      hint: "Put it in the bundle's folder, or below the home.",
    });
  definition.path = path;
  const text = readDocument(path);
  return text.trimStart().startsWith("<") ? parseDocument(text.trimStart(), src).elements[0]! : literalValue(text);
}

function routesOf(definition: Definition, reading: Reading): (RouteDefinition | undefined)[] {
  const { kind, name, element, at } = definition;
  const id = `${kind}-${name}`;
  const called = (...steps: Step[]): RouteDefinition => ({ id, at, from: [{ uri: uriOf(kind, name), at }], steps });
  switch (kind) {
    case "library":
      return [];
    case "proxy":
      return [readProxy(element, reading)];
    case "api":
      return [readApi(element, reading, id)];
    case "dataService":
      return [reading.ctx.services.get(DataServiceReader)!.routeOf(element, reading)];
    case "task":
      return [readTask(element, reading, id)];
    case "inboundEndpoint":
      return [readInbound(element, reading, id)];
    case "messageProcessor":
      return [readProcessor(element, reading, id)];
    case "messageStore":
      return [called(readStore(element, reading))];
    case "endpoint":
      return [called(readEndpoint(element, reading))];
    case "sequence":
      return [called(readSequence(element, reading)), name === "main" ? mainRoute(element, reading) : undefined];
    case "localEntry":
      if (definition.path === undefined) definition.value = entryValue(definition, reading);
      return [];
    case "template": {
      if (definition.library) return [];
      const { parameter, endpoint } = childrenOf(element, "parameter", "sequence", "endpoint");
      // An endpoint template is read where it is used.
      if (endpoint[0]) {
        for (const child of [endpoint[0], ...parameter]) takeWhole(child);
        return [];
      }
      return [called(...readTemplate(element, reading))];
    }
  }
}

/** `main` takes the requests that no proxy or API takes, and the replies to what it sends. */
function mainRoute(element: XmlElement, reading: Reading): RouteDefinition {
  const { at } = element;
  const data: HttpSource = { paths: ["/"], isFallback: true };
  const flow = flowStep(element, "main", {
    request: [reference("sequence", "main", element, reading)],
    out: reference("sequence", "main", element, reading),
  });
  return { id: "main", at, from: [{ uri: "synapse:/", at, data }], steps: [flow] };
}

function isLooseMediator(element: XmlElement): boolean {
  return element.name === "sequence" ? attribute(element, "key") !== undefined : MEDIATORS.has(element.name);
}

function named(element: XmlElement, value: string): XmlElement {
  return {
    ...element,
    attributes: new Map([...element.attributes, ["name", { name: "name", prefix: "", namespace: "", value }]]),
  };
}

/** In Synapse 1.x, mediators directly inside `definitions` are the sequence `main`. */
function topLevelOf(root: XmlElement): XmlElement[] {
  // One that was kept in a registry has no name but its file's.
  if (/^(endpoint|sequence)$/.test(root.name) && !attribute(root, "name"))
    return [named(root, parse(root.at.file).name)];
  if (root.name !== "definitions") return [root];
  const children = significantChildren(root);
  const loose = children.filter(isLooseMediator);
  return [
    ...children.filter((child) => !isLooseMediator(child)),
    ...(loose.length > 0 ? [named({ ...root, name: "sequence", attributes: new Map(), children: loose }, "main")] : []),
  ];
}

function define(element: XmlElement, reading: Reading): void {
  if (element.name === "import")
    return readImport(element, (name) => isJavaConnector(name, [...MEDIATORS.keys()]), reading);
  if (element.name === "registry") {
    const { root, ...others } = parametersOf(childrenOf(element, "parameter").parameter);
    if (/^https?:/i.test(root ?? ""))
      throw unsupported(element, "Copy its files into a folder.", "A registry on a server");
    reading.registryRoot = root?.replace(/^file:(\/\/)?/, "");
    reading.unusedParameters(element, Object.keys(others));
    return;
  }
  const isDataService = element.name === "data" && /\.dbs$/i.test(element.at.file);
  if (!isDataService && !KINDS.includes(element.name))
    throw unsupported(element, leftOut(element.name) ?? didYouMean(element.name, KINDS));
  const kind = isDataService ? "dataService" : (element.name as Kind);
  const nameAttribute = kind === "localEntry" ? "key" : "name";
  const written = attribute(element, nameAttribute);
  if (!written) throw invalid(element, `<${element.name}> needs "${nameAttribute}".`);
  const version = kind === "api" ? attribute(element, "version") : undefined;
  const definition = { kind, name: version ? `${written}-${version}` : written, at: element.at, element };
  const first = reading.defines.get(keyOf(kind, definition.name));
  if (first) throw duplicate(definition, first);
  reading.defines.set(keyOf(kind, definition.name), definition);
}

/** An item of the registry is a local entry under its key, so other bundles can wait for it. One that a file defines wins. */
function defineItem({ key, path }: RegistryItem, reading: Reading): void {
  const at = { file: path, line: 1, column: 1 };
  const element = parseXml("<localEntry/>", path);
  const definition: Definition = {
    kind: "localEntry",
    name: key,
    at,
    element,
    path: join(reading.ctx.bundle.root, path),
  };
  if (!reading.defines.has(keyOf("localEntry", key))) reading.defines.set(keyOf("localEntry", key), definition);
}

function defineLibrary(library: Library, reading: Reading): void {
  const add = (kind: Kind, name: string, element: XmlElement): void => {
    const definition = { kind, name, at: element.at, element, library };
    const first = reading.defines.get(keyOf(kind, name));
    if (first) throw duplicate(definition, first);
    reading.defines.set(keyOf(kind, name), definition);
  };
  add("library", library.name, library.element);
  for (const [name, template] of library.templates) add("template", library.prefix + name, template);
}

/** Takes note of all names first, so that their order does not matter. */
export function readDefinitions(
  roots: readonly XmlElement[],
  items: readonly RegistryItem[],
  libraries: readonly Library[],
  reading: Reading,
): RouteDefinition[] {
  for (const root of roots) takeSettingsFrom(reading.ctx.config, root);
  for (const element of roots.flatMap(topLevelOf)) reading.guard(element, () => define(element, reading));
  for (const library of libraries) reading.guard(library.element, () => defineLibrary(library, reading));
  for (const item of items) defineItem(item, reading);
  const routes = [...reading.defines.values()].flatMap(
    (definition) => reading.guard(definition.element, () => routesOf(definition, reading)) ?? [],
  );
  for (const root of roots) reading.reportUnread(root);
  return [...routes.filter((route) => route !== undefined), ...reading.libraryRoutes.values()];
}
