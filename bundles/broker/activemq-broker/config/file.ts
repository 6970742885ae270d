import { existsSync, readFileSync } from "node:fs";
import { isProblem, Problem, type PrepareContext } from "caravanserai";
import { decodeDefinition, parseProperties, parseXml, type XmlElement } from "caravanserai/internal";
import type { BrokerSettings } from "../core/settings.ts";
import { resolveLocation } from "./access.ts";
import { readBroker } from "./broker.ts";
import { Tag } from "./tag.ts";

export type Surroundings = Pick<PrepareContext, "home" | "config" | "report">;

const attribute = (element: XmlElement, name: string): string | undefined => element.attributes.get(name)?.value;
const descendants = (element: XmlElement): XmlElement[] =>
  element.children.flatMap((child) => [child, ...descendants(child)]);

function isPlaceholderSource(element: XmlElement): boolean {
  return (
    element.name === "property-placeholder" ||
    (element.name === "bean" && /Placeholder(Configurer)?$/.test(attribute(element, "class") ?? ""))
  );
}

/** The names that ActiveMQ's and Karaf's own files use, and those that the wrapper's placeholder elements define. */
function placeholders(
  sources: readonly XmlElement[],
  { home, config, report }: Surroundings,
): (text: string) => string {
  const variables: Record<string, string> = { "broker-name": "amq-broker", data: home.data };
  for (const product of ["activemq", "karaf"]) {
    for (const [name, path] of Object.entries({
      home: home.root,
      base: home.root,
      conf: home.etc,
      etc: home.etc,
      data: home.data,
    })) {
      variables[`${product}.${name}`] = path;
    }
  }
  const brackets = sources.some((source) => attribute(source, "placeholder-prefix") === "$[");
  const expand = (text: string): string =>
    config.expand(brackets ? text.replaceAll(/\$\[([^\]]*)\]/g, "${$1}") : text, variables);
  for (const source of sources) {
    const locations = [attribute(source, "location") ?? ""];
    for (const element of descendants(source)) {
      const name = attribute(element, "name");
      const value = attribute(element, "value");
      if (element.name === "value" || element.name === "location") locations.push(element.text);
      else if (element.name === "prop") variables[attribute(element, "key") ?? ""] = element.text.trim();
      else if (name === undefined || value === undefined) continue;
      else if (source.name !== "bean") variables[name] = value;
      else if (name.startsWith("location")) locations.push(value);
    }
    for (const location of locations
      .flatMap((written) => written.split(","))
      .map((written) => written.trim())
      .filter(Boolean)) {
      const path = resolveLocation(expand(location), home);
      if (!existsSync(path))
        report(
          new Problem("BROKER_CONFIG", {
            at: source.at,
            message: `The properties file ${path} does not exist.`,
            severity: "warning",
          }),
        );
      else
        for (const [key, { value }] of parseProperties(decodeDefinition(readFileSync(path), path), path))
          variables[key] = value;
    }
    const pid = attribute(source, "persistent-id");
    if (pid !== undefined) Object.assign(variables, config.get(pid));
  }
  return expand;
}

/**
 * Reads a `<broker>`, alone or inside Spring's `<beans>` or a `<blueprint>`. It throws the first error that stops it,
 * and reports the rest.
 */
export function readBrokerFile(
  source: string,
  file: string,
  surroundings: Surroundings,
  schemes: readonly string[],
): BrokerSettings {
  const root = parseXml(source, file);
  const siblings = root.name === "broker" ? [root] : root.children;
  const [element, second] = siblings.filter(({ name }) => name === "broker");
  if (!element || second) {
    const message = second
      ? "A container has one broker, and this is a second."
      : `There is no <broker> at the top of this file, or directly inside <${root.name}>.`;
    throw new Problem("BROKER_CONFIG", { at: (second ?? root).at, message });
  }
  // Beside routes, the other elements are the route deployer's.
  if (!siblings.some(({ name }) => name === "camelContext")) {
    for (const { name, at } of siblings.filter(
      (other) => other !== element && other.name !== "description" && !isPlaceholderSource(other),
    )) {
      surroundings.report(
        new Problem("BROKER_CONFIG", {
          at,
          message: `<${name}> beside the broker has no effect here.`,
          severity: "warning",
        }),
      );
    }
  }
  try {
    const broker = new Tag(element, {
      expand: placeholders(siblings.filter(isPlaceholderSource), surroundings),
      report: (problem) => surroundings.report(problem),
    });
    const settings = readBroker(broker, surroundings.home, schemes);
    broker.finish();
    return settings;
  } catch (error) {
    throw isProblem(error) && !error.at
      ? new Problem(error.code, { at: root.at, message: error.message, hint: error.hint })
      : error;
  }
}
