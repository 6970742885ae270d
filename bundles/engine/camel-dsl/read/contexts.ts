import { Problem } from "caravanserai";
import { BREAKER_DIALECTS } from "caravanserai/camel-core";
import { didYouMean } from "caravanserai/internal";
import { mergeShares, type ContextDefinition, type FromDefinition } from "caravanserai/routes";
import {
  BREAKER_CONFIGURATIONS,
  CONTEXT_ELEMENTS,
  FRAGMENTS,
  GROUPS,
  HANDLERS,
  NAMED,
  ROUTING,
  SERVICE_CALL_CONFIGURATIONS,
  UNSUPPORTED,
  WITHOUT_EFFECT,
} from "../elements.ts";
import {
  allowAttributes,
  allowChildren,
  invalid,
  noEffect,
  optionsOf,
  pairsOf,
  required,
  unknownElement,
  unsupported,
  type Node,
  type Report,
} from "../node.ts";
import type { Properties } from "../properties.ts";
import { withParameters } from "../uri.ts";
import { readDataFormat } from "./expressions.ts";
import { readRest, readRestConfiguration, routesBeside } from "./rest.ts";
import { errorHandlerReference, readErrorHandler } from "./routes.ts";
import { readPart, readStep, type Reading } from "./steps.ts";
import { expandTemplate, readConfiguredRoute } from "./templates.ts";
import { readTypeHandlers } from "./type-handlers.ts";

export type Share = Partial<ContextDefinition>;

export interface ContextSources extends Reading {
  /** The top-level elements of all the bundle's route files. */
  readonly nodes: readonly Node[];
  readonly properties: Properties;
  /** What beans add to every context. */
  readonly common: Share;
  /** The routes written in TypeScript that a `package` or `routeBuilder` names. */
  readonly builders: (node: Node) => Promise<Share[]>;
}

// They steer Spring's life cycle, not the routes.
const CONTAINER_ATTRIBUTES = ["depends-on", "useBlueprintPropertyResolver", "name"];

/** One context for each `camelContext`, and one for the routes that stand outside any. */
export async function readContexts(sources: ContextSources): Promise<ContextDefinition[]> {
  const { nodes, properties, report } = sources;
  const declared = nodes.filter(({ name }) => name === "camelContext");
  const fragments = nodes.filter(({ name }) => [...FRAGMENTS.values()].includes(name));
  const used = new Set<Node>();
  const members = (parent: Node): Node[] =>
    parent.children.flatMap((child) => {
      if (GROUPS.includes(child.name)) return members(child);
      if (!FRAGMENTS.has(child.name) || parent.name !== "camelContext")
        return isMember(child, parent, report) ? [child] : [];
      const found = findFragment(child, fragments, report);
      for (const fragment of found) used.add(fragment);
      return found.flatMap(members);
    });
  // An error handler with no id, as YAML has it, is the default of the routes beside it.
  const isShared = (node: Node): boolean =>
    NAMED.includes(node.name) && (node.name !== "errorHandler" || node.attributes.id !== undefined);
  const common = mergeShares([sources.common, ...nodes.filter(isShared).map((node) => readNamed(node, sources))]);
  const contexts: ContextDefinition[] = [];
  for (const node of declared) {
    const { attributes } = properties.expandAttributes(node, report);
    const own = {
      id: attributes.id,
      options: optionsOf({ ...node, attributes }, ...CONTAINER_ATTRIBUTES),
      at: node.at,
    };
    contexts.push(mergeShares([common, ...(await readMembers(members(node), sources)), own]));
  }
  const unused = fragments.filter((fragment) => !used.has(fragment));
  if (declared.length > 0)
    for (const { name, at } of unused) report(noEffect(at, `This "${name}"`, `no context names it with "${name}Ref"`));
  const loose = nodes.filter(
    (node) => ROUTING.includes(node.name) || (node.name === "errorHandler" && !isShared(node)),
  );
  if (declared.length === 0) loose.push(...unused.flatMap(members));
  if (loose.length > 0)
    contexts.push(mergeShares([common, ...(await readMembers(loose, sources)), { at: loose[0]!.at }]));
  return contexts;
}

function isMember(node: Node, parent: Node, report: Report): boolean {
  const allowed = parent.name === "camelContext" ? CONTEXT_ELEMENTS : [...ROUTING, ...NAMED];
  if (allowed.includes(node.name)) return true;
  if (WITHOUT_EFFECT.has(node.name)) report(noEffect(node.at, `"${node.name}"`, WITHOUT_EFFECT.get(node.name)!));
  else if (UNSUPPORTED.has(node.name)) report(unsupported(node.at, `"${node.name}"`, UNSUPPORTED.get(node.name)));
  else if (node.name !== "description") report(unknownElement(node, parent, allowed));
  return false;
}

function findFragment(reference: Node, fragments: readonly Node[], report: Report): Node[] {
  const kind = FRAGMENTS.get(reference.name)!;
  const id = required(reference, report, "ref");
  const found = fragments.filter(({ name, attributes }) => name === kind && attributes.id === id);
  const hint =
    didYouMean(
      id ?? "",
      fragments.map(({ attributes }) => attributes.id ?? ""),
    ) ?? "Import the file that defines it.";
  const message = `There is no "${kind}" with the id "${id}".`;
  if (id !== undefined && found.length === 0)
    report(new Problem("REFERENCE_MISSING", { at: reference.at, message, hint }));
  return found;
}

async function readMembers(nodes: readonly Node[], sources: ContextSources): Promise<Share[]> {
  const { properties, builders, report } = sources;
  const templates = nodes.filter(({ name }) => name === "routeTemplate");
  const configurations = nodes.filter(({ name }) => name === "routeConfiguration");
  const routes = (made: readonly Node[]): Share => ({
    routes: made.map((route) => readConfiguredRoute(route, configurations, sources)),
  });
  const shares: Share[] = [];
  for (const node of nodes) {
    if (node.name === "route") shares.push(routes([node]));
    else if (node.name === "templatedRoute") shares.push(routes(expandTemplate(node, templates, report)));
    else if (node.name === "rest") shares.push({ rests: [readRest(node, sources)], ...routes(routesBeside(node)) });
    else if (node.name === "restConfiguration")
      shares.push({ restConfiguration: readRestConfiguration(properties.expandAttributes(node, report), report) });
    else if (HANDLERS.includes(node.name)) shares.push({ handlers: [readStep(node, sources)] });
    else if (NAMED.includes(node.name)) shares.push(readNamed(node, sources));
    else if (["package", "packageScan", "routeBuilder"].includes(node.name)) shares.push(...(await builders(node)));
  }
  return shares;
}

function readNamed(written: Node, sources: ContextSources): Share {
  const { properties, report } = sources;
  const { name } = written;
  // These hold Simple, whose "${…}" is no placeholder.
  if (name === "transformers" || name === "validators") return { [name]: readTypeHandlers(written, name, report) };
  if (SERVICE_CALL_CONFIGURATIONS.includes(name)) {
    const id = name.startsWith("default") ? undefined : (required(written, report, "id") ?? "");
    return { serviceCallConfigurations: [{ ...readStep({ ...written, name: "serviceCall" }, sources), id }] };
  }
  const node = properties.expandAttributes(written, report, true);
  const { id } = node.attributes;
  if (node.name === "dataFormats") {
    const formats = node.children.map(
      (format) => [required(format, report, "id") ?? "", readDataFormat(format, report)] as const,
    );
    return { dataFormats: Object.fromEntries(formats) };
  }
  if (node.name === "errorHandler") {
    const reference = errorHandlerReference(node);
    if (reference !== undefined) return { options: { errorHandlerRef: reference } };
    return id === undefined
      ? { errorHandler: readErrorHandler(node, report) }
      : { errorHandlers: { [id]: readErrorHandler(node, report) } };
  }
  const kind = BREAKER_CONFIGURATIONS.get(node.name);
  if (kind !== undefined) {
    const configuration = readPart(node, BREAKER_DIALECTS[kind]!, report);
    return { breakerConfigurations: [{ ...configuration, kind, id: node.name === kind ? id : undefined }] };
  }
  if (id === undefined) report(invalid(node.at, `"${node.name}" needs an id, by which routes name it.`));
  if (node.name === "endpoint") return { endpoints: { [id ?? ""]: readEndpoint(node, report) } };
  return { redeliveryPolicies: { [id ?? ""]: { options: optionsOf(node), at: node.at } } };
}

function readEndpoint(node: Node, report: Report): FromDefinition {
  allowAttributes(node, ["id", "uri", "camelContextId", "customId"], report);
  const parameters = pairsOf(allowChildren(node, ["property"], report), report);
  return {
    uri: withParameters(required(node, report, "uri") ?? "", Object.entries(parameters)),
    id: node.attributes.id,
    at: node.at,
  };
}
