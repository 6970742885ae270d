import { Deployer, type BundleContext, type BundleSource } from "caravanserai";
import { parseXml, withoutXmlComments, type XmlAttribute, type XmlElement } from "caravanserai/internal";
import { routeFilesPart, sniff, type Node, type Syntax } from "caravanserai/camel-dsl";

const IN_BUNDLE = /^((src\/main\/resources\/)?(META-INF\/spring|OSGI-INF\/blueprint)\/[^/]+|routes\/.+)\.xml$/i;
const ROOTS =
  /^(beans|blueprint|camel|camelContext|routes?|routeContext|rests?|restContext|routeTemplates?|templatedRoutes?|routeConfigurations?)$/;
const SHORTHANDS: Readonly<Record<string, string>> = {
  "http://www.springframework.org/schema/p": "p:",
  "http://www.springframework.org/schema/c": "c:",
};

/** Attributes of other namespaces, such as `xsi:` and an editor's layout, say nothing about routes. */
function nameOf({ name, namespace }: XmlAttribute, element: XmlElement): string | undefined {
  if (namespace === "" || namespace === element.namespace) return name;
  return Object.hasOwn(SHORTHANDS, namespace) ? SHORTHANDS[namespace] + name : undefined;
}

function toNode(element: XmlElement): Node {
  const { name, namespace, namespaces, text, at } = element;
  const attributes = [...element.attributes.values()]
    .map((attribute) => [nameOf(attribute, element), attribute.value] as const)
    .filter(([key]) => key !== undefined);
  return {
    name,
    namespace,
    namespaces,
    text,
    at,
    attributes: Object.fromEntries(attributes) as Node["attributes"],
    children: element.children.map(toNode),
  };
}

const xml: Syntax = { name: "xml", parse: (text, file) => toNode(parseXml(text, file)) };

/** Looks only at the tags' names, so that a malformed route file is still ours to report. */
function isRouteFile(text: string): boolean {
  const tags = [...withoutXmlComments(text).matchAll(/<(?:[\w.-]+:)?([\w.-]+)/g)].map(([, name]) => name!);
  const brokerOnly = tags.includes("broker") && !tags.some((name) => /^(camelContext|route|rest)$/.test(name));
  return ROOTS.test(tags[0] ?? "") && !brokerOnly;
}

function routeFiles(source: BundleSource): string[] {
  if (source.lone) return source.files.filter((path) => /\.xml$/i.test(path) && isRouteFile(source.text(path)));
  const placed = source.files.filter((path) => IN_BUNDLE.test(path));
  if (placed.length > 0) return placed;
  // At a bundle's root any XML may stand, so only a file that plainly holds routes is taken.
  return source.files.filter((path) => {
    const text = /^[^/]+\.xml$/i.test(path) ? sniff(source, path) : "";
    return isRouteFile(text) && /<(\w+:)?(camelContext|from\s[^>]*(uri|ref)|rest\s[^>]*path)\b/.test(text);
  });
}

export function start(ctx: BundleContext): void {
  ctx.services.register(Deployer, {
    read(source) {
      const paths = routeFiles(source);
      return paths.length > 0 ? routeFilesPart(source, paths, xml) : undefined;
    },
  });
}
