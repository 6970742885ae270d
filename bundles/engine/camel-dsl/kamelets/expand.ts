// Replaces each use of a kamelet by plain routes, before anything else is read. So a kamelet's steps are checked,
// counted and traced like any others.
import { createHash } from "node:crypto";
import { isProblem } from "caravanserai";
import type { Definition } from "../documents.ts";
import { FRAGMENTS, GROUPS, HANDLERS } from "../elements.ts";
import { childrenNamed, element, invalid, type Node, type Report } from "../node.ts";
import type { Properties } from "../properties.ts";
import { ROUTE_ELEMENTS } from "../read/routes.ts";
import { expandTemplate } from "../read/templates.ts";
import type { Resource } from "../resources.ts";
import { kameletAddress, type KameletAddress } from "./address.ts";
import { instantiate } from "./instance.ts";
import type { KameletLibrary } from "./library.ts";

const CONTAINERS = ["camelContext", ...GROUPS, ...FRAGMENTS.values()];
const URI_ATTRIBUTES = ["uri", "deadLetterUri", "compensation", "completion"];

function mentionsKamelet({ name, attributes, children }: Node): boolean {
  return (
    name === "kamelet" ||
    URI_ATTRIBUTES.some((key) => kameletAddress(attributes[key])) ||
    children.some(mentionsKamelet)
  );
}

const isSink = ({ name, attributes }: Node): boolean =>
  name === "to" && kameletAddress(attributes.uri)?.name === "sink";
const isStep = ({ name }: Node): boolean => !ROUTE_ELEMENTS.includes(name) && !HANDLERS.includes(name);
const countSinks = (node: Node): number =>
  node.children.reduce((sum, child) => sum + countSinks(child), Number(isSink(node)));

/** Puts steps in place of each `kamelet:sink`, or at the end if there is none. */
function withSink(route: Node, steps: readonly Node[]): Node {
  const replace = (node: Node): Node => ({
    ...node,
    children: node.children.flatMap((child) => {
      if (!isSink(child)) return [replace(child)];
      // Some steps take each of their children as a branch.
      return node === route ? steps : [element("pipeline", child.at, {}, steps)];
    }),
  });
  return countSinks(route) > 0 ? replace(route) : { ...route, children: [...route.children, ...steps] };
}

function withSource(route: Node, uri: string): Node {
  const children = route.children.map((child) =>
    child.name === "from" ? { ...child, attributes: { ...child.attributes, uri } } : child,
  );
  return { ...route, children };
}

/** One element of a context, and the routes that its kamelets add beside it. */
interface Member {
  readonly origin: Resource;
  readonly added: Node[];
  /** The kamelets that it stands within, outermost first. */
  readonly within: readonly string[];
}

class Expansion {
  readonly beans: Definition[] = [];
  readonly #library: KameletLibrary;
  readonly #properties: Properties;
  readonly #report: Report;
  readonly #ids = new Set<string>();

  constructor(library: KameletLibrary, properties: Properties, report: Report) {
    this.#library = library;
    this.#properties = properties;
    this.#report = report;
  }

  async expand(node: Node, origin: Resource): Promise<Node[]> {
    if (CONTAINERS.includes(node.name)) {
      const children: Node[] = [];
      for (const child of node.children) children.push(...(await this.expand(child, origin)));
      return [{ ...node, children }];
    }
    const { templates } = this.#library;
    const template =
      node.name === "templatedRoute" &&
      templates.find(({ attributes }) => attributes.id === node.attributes.routeTemplateRef);
    if (node.name === "routeTemplate" || !mentionsKamelet(template || node)) return [node];
    const member: Member = { origin, added: [], within: [] };
    const own = template ? expandTemplate(node, templates, this.#report) : [node];
    const rewritten = await this.#rewriteAll(own, member);
    return [...rewritten, ...member.added];
  }

  async #rewriteAll(nodes: readonly Node[], member: Member): Promise<Node[]> {
    const rewritten: Node[] = [];
    for (const node of nodes) rewritten.push(await this.#rewrite(node, member));
    return rewritten;
  }

  async #rewrite(node: Node, member: Member): Promise<Node> {
    // A sink is filled by the kamelet that holds it, and a source by its route.
    if (isSink(node) || node.name === "from") return node;
    const children = await this.#rewriteAll(node.children, member);
    if (node.name === "route") return this.#withSourceKamelet({ ...node, children }, member);
    const attributes = { ...node.attributes };
    if (node.name === "kamelet") {
      const { name, uri = `kamelet:${name}`, ...rest } = attributes;
      const called = await this.#callTo(
        uri.startsWith("kamelet:") ? uri : `kamelet:${uri}`,
        node,
        children.filter(isStep),
        member,
      );
      return element("to", node.at, { ...rest, uri: called });
    }
    for (const key of URI_ATTRIBUTES)
      if (kameletAddress(attributes[key])) attributes[key] = await this.#callTo(attributes[key]!, node, [], member);
    return { ...node, attributes, children };
  }

  /** Adds the kamelet's route, and gives the endpoint that leads into it. Its sink runs `steps`. */
  async #callTo(uri: string, use: Node, steps: readonly Node[], member: Member): Promise<string> {
    const route = await this.#routeOf(uri, use, member, true);
    // Its problem has been reported.
    if (!route) return "log:kamelet";
    const entrance = `direct:kamelet-${route.attributes.id}`;
    const filled = withSink(withSource(route, entrance), steps);
    const hasHandlers = filled.children.some(({ name }) => name === "errorHandler" || name === "onException");
    const leavesFailures = hasHandlers ? [] : [element("errorHandler", use.at, { type: "NoErrorHandler" })];
    member.added.push({ ...filled, children: [...filled.children, ...leavesFailures] });
    return entrance;
  }

  /** The route keeps its id, its handlers and its one unit of work, and gets the kamelet's source and steps. */
  async #withSourceKamelet(route: Node, member: Member): Promise<Node> {
    const [from, second] = childrenNamed(route, "from");
    const uri = from?.attributes.uri;
    const address = kameletAddress(uri);
    if (!address || second || (address.name === "source" && member.within.length > 0)) return route;
    const source = await this.#routeOf(uri!, from!, member, false);
    if (!source) return withSource(route, `direct:kamelet-${this.#newId(address, uri!)}`);
    const own = route.children.filter((child) => child !== from && !isStep(child));
    let steps = route.children.filter(isStep);
    if (countSinks(source) > 1) {
      // A copy at each sink would have its own state.
      const shared = `direct:kamelet-${source.attributes.id}-sink`;
      const { id: _id, ...attributes } = route.attributes;
      member.added.push({
        ...route,
        attributes: { ...attributes, id: `${source.attributes.id}-sink` },
        children: [element("from", from!.at, { uri: shared }), ...own, ...steps],
      });
      steps = [element("to", from!.at, { uri: shared })];
    }
    return {
      ...route,
      attributes: { id: source.attributes.id!, ...route.attributes },
      children: [...withSink(source, steps).children, ...own],
    };
  }

  async #routeOf(uri: string, use: Node, member: Member, isCalled: boolean): Promise<Node | undefined> {
    const address = kameletAddress(uri)!;
    const { name } = address;
    try {
      if (member.within.includes(name))
        throw invalid(use.at, `The kamelet "${name}" uses itself.`, [...member.within, name].join(" -> "));
      if (use.name !== "to" && use.name !== "from" && use.name !== "kamelet" && uri.includes("${"))
        throw invalid(
          use.at,
          "A kamelet's parameters are fixed when its file is read, so a message cannot give them.",
          "Pass the value in a header.",
        );
      const location = address.location && this.#properties.fill(address.location, use.at);
      const template = await this.#library.find({ ...address, location }, member.origin, use.at);
      const instance = instantiate(
        template,
        address,
        { id: this.#newId(address, uri), at: use.at },
        this.#properties,
        this.#report,
      );
      if (!instance) return undefined;
      const takesCalls = childrenNamed(instance.route, "from").some(
        ({ attributes }) => kameletAddress(attributes.uri)?.name === "source",
      );
      if (takesCalls !== isCalled)
        throw invalid(
          use.at,
          isCalled
            ? `The kamelet "${name}" is a source, so it belongs in a from.`
            : `The kamelet "${name}" starts at kamelet:source, so it belongs in a to.`,
        );
      this.beans.push(...instance.beans.map((node) => ({ node, origin: member.origin })));
      return await this.#rewrite(instance.route, { ...member, within: [...member.within, name] });
    } catch (error) {
      if (!isProblem(error)) throw error;
      this.#report(error);
      return undefined;
    }
  }

  /** It follows from the address, not from the order, so that no use takes over the stored state of another. */
  #newId({ name, routeId }: KameletAddress, uri: string): string {
    const first = routeId ?? `${name}-${createHash("sha256").update(uri.trim()).digest("hex").slice(0, 6)}`;
    let id = first;
    for (let count = 2; routeId === undefined && this.#ids.has(id); count++) id = `${first}-${count}`;
    this.#ids.add(id);
    return id;
  }
}

export async function expandKamelets(
  definitions: readonly Definition[],
  library: KameletLibrary,
  properties: Properties,
  report: Report,
): Promise<readonly Definition[]> {
  if (!definitions.some(({ node }) => mentionsKamelet(node))) return definitions;
  const expansion = new Expansion(library, properties, report);
  const expanded: Definition[] = [];
  for (const { node, origin } of definitions)
    for (const made of await expansion.expand(node, origin)) expanded.push({ node: made, origin });
  return [...expanded, ...expansion.beans];
}
