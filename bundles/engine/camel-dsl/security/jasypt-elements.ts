// Karaf's and jasypt's own elements, as the beans that they are short for.
import { simpleName } from "caravanserai/camel-core";
import { allowAttributes, allowChildren, element, type Node, type Report } from "../node.ts";

const KARAF = /^https?:\/\/karaf\.apache\.org\/xmlns\/jasypt\//;
const SPRING = /^https?:\/\/www\.jasypt\.org\/schema\/encryption$/;

export const KARAF_PLACEHOLDER = "org.apache.karaf.jaas.jasypt.handler.EncryptablePropertyPlaceholder";
export const CAMEL_PARSER = "org.apache.camel.component.jasypt.JasyptPropertiesParser";
const SPRING_CLASSES = new Map([
  ["encryptor-config", "org.jasypt.encryption.pbe.config.EnvironmentStringPBEConfig"],
  ["string-encryptor", "org.jasypt.encryption.pbe.StandardPBEStringEncryptor"],
  ["encryptable-property-placeholder", "org.jasypt.spring4.properties.EncryptablePropertyPlaceholderConfigurer"],
]);

/** Whether it is one of jasypt's stand-ins for Spring's placeholder configurers. */
export function isEncryptableConfigurer({ name, attributes: { class: className = "" } }: Node): boolean {
  return (
    name === "bean" &&
    className.startsWith("org.jasypt.") &&
    /^EncryptableProperty(Sources)?PlaceholderConfigurer$/.test(simpleName(className))
  );
}

function karafBean(node: Node, report: Report): Node {
  const { at, attributes } = node;
  allowAttributes(node, ["id", "encryptor-ref"], report);
  const inner = allowChildren(node, ["encryptor"], report).map((encryptor) => ({ ...encryptor, name: "bean" }));
  const ref = attributes["encryptor-ref"];
  const property = element("property", at, { name: "encryptor", ...(ref !== undefined && { ref }) }, inner);
  return element("bean", at, { class: KARAF_PLACEHOLDER }, [property]);
}

function springBean(node: Node, report: Report): Node {
  const { id, encryptor, ...settings } = node.attributes;
  allowChildren(node, [], report);
  const properties = Object.entries(settings).map(([written, value]) => {
    const name = written.replace(/-bean$/, "").replaceAll(/-(\w)/g, (_whole, letter: string) => letter.toUpperCase());
    return element("property", node.at, { name, [written.endsWith("-bean") ? "ref" : "value"]: value });
  });
  const given = encryptor === undefined ? [] : [element("constructor-arg", node.at, { ref: encryptor })];
  const attributes = { class: SPRING_CLASSES.get(node.name)!, ...(id !== undefined && { id }) };
  return element("bean", node.at, attributes, [...given, ...properties]);
}

export function jasyptBean(node: Node, report: Report): Node | undefined {
  if (KARAF.test(node.namespace) && node.name === "property-placeholder") return karafBean(node, report);
  return SPRING.test(node.namespace) && SPRING_CLASSES.has(node.name) ? springBean(node, report) : undefined;
}
