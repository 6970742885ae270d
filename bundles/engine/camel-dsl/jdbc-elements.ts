// Spring's jdbc: elements are short forms of beans. The feature camel-sql gives those beans their meaning.
import { Problem, type Place } from "caravanserai";
import {
  allowAttributes,
  allowChildren,
  element,
  invalid,
  required,
  unsupported,
  type Node,
  type Report,
} from "./node.ts";

const SPRING_JDBC = "http://www.springframework.org/schema/jdbc";
const PACKAGE = "org.springframework.jdbc.datasource";
const INITIALIZER = `${PACKAGE}.init.DataSourceInitializer`;
const EMBEDDED = `${PACKAGE}.embedded.EmbeddedDatabaseFactoryBean`;

/** The paths of the files at a location. It reports one that is missing. */
type Finder = (location: string, at: Place) => string[];

export function isJdbcElement({ namespace, name }: Node): boolean {
  return namespace === SPRING_JDBC && (name === "embedded-database" || name === "initialize-database");
}

function scriptsOf(node: Node, find: Finder, report: Report): Node {
  const scripts = allowChildren(node, ["script"], report).flatMap((script) => {
    allowAttributes(script, ["location", "encoding", "separator", "execution"], report);
    const { at } = script;
    const { encoding, separator = node.attributes.separator, execution = "INIT" } = script.attributes;
    if (execution !== "INIT") report(unsupported(at, `A script for ${execution}`, "A redeploy would run it too."));
    const location = required(script, report, "location");
    return (location === undefined ? [] : find(location, at)).map((path) => {
      const settings = Object.entries({ path, encoding, separator }).filter(([, value]) => value !== undefined);
      const entries = settings.map(([key, value]) => element("entry", at, { key, value: value! }));
      return element("map", at, {}, entries);
    });
  });
  return element("property", node.at, { name: "scripts" }, [element("list", node.at, {}, scripts)]);
}

export function jdbcBean(node: Node, find: Finder, report: Report): Node {
  const { at, attributes } = node;
  const scripts = scriptsOf(node, find, report);
  if (node.name === "initialize-database") {
    allowAttributes(node, ["data-source", "enabled", "ignore-failures", "separator"], report);
    const { "data-source": source = "dataSource", enabled = "true", "ignore-failures": ignored = "NONE" } = attributes;
    if (!/^(?:NONE|DROPS|ALL|\$\{.*\})$/.test(ignored)) report(invalid(at, '"ignore-failures" is NONE, DROPS or ALL.'));
    const properties = { "p:dataSource-ref": source, "p:enabled": enabled, "p:ignoreFailures": ignored };
    return element("bean", at, { class: INITIALIZER, ...properties }, [scripts]);
  }
  allowAttributes(node, ["id", "type", "database-name", "generate-name", "separator"], report);
  const { type = "HSQL" } = attributes;
  const message = `The embedded PostgreSQL stands in for ${type}, so a statement in ${type}'s own dialect will fail.`;
  report(new Problem("NO_EFFECT", { at, severity: "warning", message }));
  const id = required(node, report, "id") ?? "";
  return element("bean", at, { id, class: EMBEDDED, "p:type": type }, [scripts]);
}

/** An embedded database is made anew when a script changes, so it is told of those that other elements run on it. */
export function withInitializers(node: Node, definitions: readonly { readonly node: Node }[]): Node {
  const { at, attributes, children } = node;
  if (attributes.class !== EMBEDDED) return node;
  const scripts = definitions
    .map((definition) => definition.node)
    .filter((other) => other.attributes.class === INITIALIZER && other.attributes["p:dataSource-ref"] === attributes.id)
    .flatMap((initializer) => initializer.children[0]?.children[0]?.children ?? []);
  const later = element("property", at, { name: "laterScripts" }, [element("list", at, {}, scripts)]);
  return { ...node, children: [...children, later] };
}
