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
    return element("bean", at, { class: `${PACKAGE}.init.DataSourceInitializer`, ...properties }, [scripts]);
  }
  allowAttributes(node, ["id", "type", "database-name", "generate-name", "separator"], report);
  const { type = "HSQL" } = attributes;
  const message = `The embedded PostgreSQL stands in for ${type}, so a statement in ${type}'s own dialect will fail.`;
  report(new Problem("NO_EFFECT", { at, severity: "warning", message }));
  const id = required(node, report, "id") ?? "";
  return element("bean", at, { id, class: `${PACKAGE}.embedded.EmbeddedDatabaseFactoryBean`, "p:type": type }, [
    scripts,
  ]);
}
