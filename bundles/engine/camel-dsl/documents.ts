import { dirname } from "node:path";
import { isProblem, type BundleSource, type PrepareContext } from "caravanserai";
import { CXF_BUILT_IN_IMPORT, cxfDefinitions, isCxfElement } from "./cxf-elements.ts";
import { CAMEL_BEANS, FRAGMENTS, GROUPS, NAMED, ROUTING, UNSUPPORTED, WITHOUT_EFFECT } from "./elements.ts";
import { isJdbcElement, jdbcBean, withInitializers } from "./jdbc-elements.ts";
import { withPersistence } from "./jpa-elements.ts";
import {
  allowAttributes,
  invalid,
  noEffect,
  refuseText,
  required,
  unknownElement,
  unsupported,
  type Node,
  type Report,
} from "./node.ts";
import { Properties } from "./properties.ts";
import type { Reading } from "./read/steps.ts";
import { bundleResource, findResources, missingResource, type Resource } from "./resources.ts";
import { jasyptBean } from "./security/jasypt-elements.ts";
import { isSpringSecurityElement } from "./security/spring-elements.ts";

/** One way of writing route files. */
export interface Syntax {
  readonly name: string;
  /** Throws a problem that ends the reading of this file, and reports those that do not. */
  parse(text: string, file: string, reading: Reading): Node;
}

/** A top-level element, and the file that it stands in. */
export interface Definition {
  readonly node: Node;
  readonly origin: Resource;
}

const SERVICE_ELEMENTS = ["service", "reference", "reference-list"];
export const PLACEHOLDER_ELEMENTS = ["propertyPlaceholder", "property-placeholder", "cm-properties"];
const CONTAINERS = ["beans", "blueprint", "camel", ...GROUPS];
const TOP_LEVEL = [
  "camelContext",
  "bean",
  "alias",
  "jndi-lookup",
  "import",
  "list",
  "set",
  "map",
  "properties",
  ...SERVICE_ELEMENTS,
  ...PLACEHOLDER_ELEMENTS,
  ...ROUTING,
  ...NAMED,
  ...CAMEL_BEANS,
  ...FRAGMENTS.values(),
  ...CONTAINERS,
];
const OUR_NAMESPACES = new RegExp(
  "^$|^https?://(camel\\.apache\\.org/schema/(spring|blueprint|osgi|xml-io)$|activemq\\.apache\\.org/camel/schema/spring|www\\.osgi\\.org/xmlns/blueprint" +
    "|aries\\.apache\\.org/blueprint/xmlns/blueprint-(cm|ext)|www\\.springframework\\.org/schema/(beans|context|util|osgi|jee)|www\\.eclipse\\.org/gemini/blueprint)",
);
const ACTIVEMQ = "http://activemq.apache.org/schema/core";
const ACTIVEMQ_CLASSES = new Map([
  ["connectionFactory", "ActiveMQConnectionFactory"],
  ["xaConnectionFactory", "ActiveMQXAConnectionFactory"],
]);
const RABBIT = "http://www.springframework.org/schema/rabbit";
const DEFAULTS = ["default-init-method", "default-destroy-method"];

/** The top-level elements of these files, with those of the files that they import in their place. */
export function readDefinitions(
  files: ReadonlyMap<string, Syntax>,
  source: BundleSource,
  ctx: PrepareContext,
  reading: Reading,
): Definition[] {
  const { report } = reading;
  const seen = new Set<string>();

  const readFile = (origin: Resource, syntax: Syntax): Definition[] => {
    if (seen.has(origin.path)) return [];
    seen.add(origin.path);
    try {
      const root = syntax.parse(origin.text(), origin.file, reading);
      return flatten(root, { ...root, name: "A route file" }, origin, syntax);
    } catch (error) {
      if (!isProblem(error)) throw error;
      report(error);
      return [];
    }
  };

  const readImport = (node: Node, origin: Resource, syntax: Syntax): Definition[] => {
    allowAttributes(node, ["resource"], report);
    const location = required(new Properties(ctx).expandAttributes(node, report), report, "resource");
    if (location === undefined || CXF_BUILT_IN_IMPORT.test(location)) return [];
    const found = findResources(location, origin, source, ctx);
    if (found.length === 0 && !location.includes("*")) report(missingResource(location, node.at));
    return found.flatMap((resource) => {
      const imported = readFile(resource, syntax);
      const runsAlone = !resource.inBundle && dirname(resource.path) === ctx.home.deploy;
      if (
        !runsAlone ||
        !imported.some(({ node: { name } }) => ["camelContext", "routeContext", "route"].includes(name))
      )
        return imported;
      report(
        invalid(
          node.at,
          `"${location}" is deployed by itself, so its routes would run twice.`,
          "Put both files in one folder's META-INF/spring/.",
        ),
      );
      return [];
    });
  };

  const scriptsAt = (written: string, at: Node["at"], origin: Resource): string[] => {
    const location = new Properties(ctx).expand(written, at, report);
    const found = findResources(location, origin, source, ctx);
    if (found.length === 0 && !location.includes("*")) report(missingResource(location, at));
    return found.map(({ path }) => path);
  };

  const flatten = (node: Node, parent: Node, origin: Resource, syntax: Syntax): Definition[] => {
    if (node.namespace === ACTIVEMQ && ACTIVEMQ_CLASSES.has(node.name)) return [{ node: activeMqBean(node), origin }];
    if (node.namespace === RABBIT && node.name === "connection-factory") return [{ node: rabbitBean(node), origin }];
    const jndiName = lookedUpName(node);
    if (jndiName !== undefined) {
      const attributes = { id: node.attributes.id ?? "", "jndi-name": jndiName };
      return [{ node: { ...node, name: "jndi-lookup", attributes, children: [] }, origin }];
    }
    if (isJdbcElement(node))
      return [{ node: jdbcBean(node, (location, at) => scriptsAt(location, at, origin), report), origin }];
    if (isCxfElement(node)) return cxfDefinitions(node, report).map((made) => ({ node: made, origin }));
    if (isSpringSecurityElement(node)) return [{ node, origin }];
    const encrypting = jasyptBean(node, report);
    if (encrypting) return [{ node: encrypting, origin }];
    const known = OUR_NAMESPACES.test(node.namespace) && TOP_LEVEL.includes(node.name);
    if (!known) return refuse(node, parent, report);
    if (node.name === "import") return readImport(node, origin, syntax);
    if (!CONTAINERS.includes(node.name))
      return [
        { node: withPersistence(node.name === "bean" ? withDefaults(node, parent) : node, source, report), origin },
      ];
    if (node.attributes.profile !== undefined)
      report(unsupported(node.at, "A Spring profile", "Put what differs between sites in placeholders."));
    refuseText(node, report);
    return node.children.flatMap((child) => flatten(child, node, origin, syntax));
  };

  const definitions = [...files].flatMap(([path, syntax]) => readFile(bundleResource(source, path), syntax));
  return definitions.map(({ node, origin }) => ({ node: withInitializers(node, definitions), origin }));
}

function withDefaults(bean: Node, parent: Node): Node {
  return {
    ...bean,
    attributes: {
      ...Object.fromEntries(Object.entries(parent.attributes).filter(([name]) => DEFAULTS.includes(name))),
      ...bean.attributes,
    },
  };
}

/** The name in a `JndiObjectFactoryBean` that has nothing else, and so is a `jndi-lookup` written out. */
function lookedUpName({ attributes, children: [property, other] }: Node): string | undefined {
  if (attributes.class !== "org.springframework.jndi.JndiObjectFactoryBean" || other) return undefined;
  if (property?.attributes.name !== "jndiName") return undefined;
  return property.attributes.value ?? property.children[0]?.text.trim();
}

/** ActiveMQ's own short form of a bean, whose attributes are its properties. */
function activeMqBean(node: Node): Node {
  const attributes = Object.entries(node.attributes).map(
    ([name, value]) => [name === "id" ? name : `p:${name}`, value] as const,
  );
  return {
    ...node,
    name: "bean",
    attributes: { ...Object.fromEntries(attributes), class: `org.apache.activemq.${ACTIVEMQ_CLASSES.get(node.name)}` },
  };
}

/** Spring's short form, whose attributes are properties with hyphens. */
function rabbitBean(node: Node): Node {
  const { id = "rabbitConnectionFactory", ...settings } = node.attributes;
  const properties = Object.entries(settings).map(([name, value]) => {
    const property = name.replaceAll(/-(.)/g, (_hyphen, letter: string) => letter.toUpperCase());
    return [`p:${property}`, value] as const;
  });
  const className = "org.springframework.amqp.rabbit.connection.CachingConnectionFactory";
  return { ...node, name: "bean", attributes: { ...Object.fromEntries(properties), id, class: className } };
}

function refuse(node: Node, parent: Node, report: Report): [] {
  if (WITHOUT_EFFECT.has(node.name)) report(noEffect(node.at, `"${node.name}"`, WITHOUT_EFFECT.get(node.name)!));
  else if (UNSUPPORTED.has(node.name)) report(unsupported(node.at, `"${node.name}"`, UNSUPPORTED.get(node.name)));
  else if (!OUR_NAMESPACES.test(node.namespace)) report(unsupported(node.at, `"${node.name}" of ${node.namespace}`));
  else if (node.name !== "description") report(unknownElement(node, parent, TOP_LEVEL));
  return [];
}
