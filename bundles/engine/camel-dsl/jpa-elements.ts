// Aries' elements for JPA are short forms of beans and references. The feature camel-jpa gives those their meaning.
import type { BundleSource } from "caravanserai";
import { escapeFilter, withoutXmlComments } from "caravanserai/internal";
import { allowAttributes, element, invalid, unsupported, type Node, type Report } from "./node.ts";

const ARIES_JPA = /^http:\/\/aries\.apache\.org\/xmlns\/jpa\//;
export const ARIES_TRANSACTIONS = /^http:\/\/aries\.apache\.org\/xmlns\/transactions\//;
const FACTORY = "javax.persistence.EntityManagerFactory";
const ORM = "org.springframework.orm.jpa";

/** The names in the bundle's own persistence.xml. */
function ownUnits(source: BundleSource): string[] {
  const path = source.files.find((file) => /^(?:(?:src\/main\/)?resources\/)?META-INF\/persistence\.xml$/.test(file));
  const text = path === undefined ? "" : withoutXmlComments(source.text(path));
  return Array.from(text.matchAll(/<(?:\w+:)?persistence-unit\s[^>]*?\bname\s*=\s*["']([^"']*)/g), ([, name]) => name!);
}

/** A bundle cannot wait for a service of its own, so its own unit is a bean. */
function ownFactory({ at }: Node, name: string | undefined, source: BundleSource): Node | undefined {
  const units = ownUnits(source);
  const own = name ? units.find((unit) => unit === name) : units[0];
  if (own === undefined) return undefined;
  return element("bean", at, { class: `${ORM}.LocalEntityManagerFactoryBean`, "p:persistenceUnitName": name ?? "" });
}

function injection(node: Node, source: BundleSource, report: Report): Node {
  allowAttributes(node, ["property", "index", "unitname", "type"], report);
  const { at } = node;
  const { property, index, unitname, type = "TRANSACTION" } = node.attributes;
  if (type !== "TRANSACTION")
    report(unsupported(at, `A persistence context of the type ${type}`, "Entities are watched for one transaction."));
  if (node.children.length > 0) report(unsupported(at, `Content in "${node.name}"`, "Set it in persistence.xml."));
  if (property === undefined && index === undefined)
    report(invalid(at, `"${node.name}" needs a property or an index.`));
  const filter = unitname ? `(osgi.unit.name=${escapeFilter(unitname)})` : "";
  const factory = ownFactory(node, unitname, source) ?? element("reference", at, { interface: FACTORY, filter });
  const given = element("property", at, { name: "entityManagerFactory" }, [factory]);
  const manager = element("bean", at, { class: `${ORM}.support.SharedEntityManagerBean` }, [given]);
  const value = node.name === "unit" ? factory : manager;
  if (property !== undefined) return element("property", at, { name: property }, [value]);
  return element("argument", at, { index: index ?? "0" }, [value]);
}

/** A top-level bean or reference, with what it says of JPA spelt out. */
export function withPersistence(node: Node, source: BundleSource, report: Report): Node {
  const { name, namespace, attributes, children } = node;
  if (ARIES_JPA.test(namespace) && (name === "unit" || name === "context")) return injection(node, source, report);
  if (name === "reference" && attributes.interface?.endsWith(".persistence.EntityManagerFactory")) {
    const unit = /osgi\.unit\.name=([^()]+)/.exec(attributes.filter ?? "")?.[1];
    const own = ownFactory(node, unit, source);
    if (own) return { ...own, attributes: { ...own.attributes, ...(attributes.id && { id: attributes.id }) } };
  }
  if (!["bean", "property", "argument", "service"].includes(name)) return node;
  return { ...node, children: children.map((child) => withPersistence(child, source, report)) };
}
