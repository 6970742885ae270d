import { escapeFilter } from "caravanserai/internal";
import type { Definition } from "../documents.ts";
import { CAMEL_BEANS } from "../elements.ts";
import {
  allowAttributes,
  allowChildren,
  childrenNamed,
  invalid,
  optionsOf,
  required,
  type Node,
  type Report,
} from "../node.ts";
import { isConfigurer, type PropertySources } from "../property-sources.ts";
import type { SpringSecurity } from "../security/spring-security.ts";
import type { BeanFile, ServiceExport, ServiceImport, Value } from "./model.ts";
import { ValueReader } from "./values.ts";

/** The service property that holds the id of an exported bean. */
const COMPONENT_NAME = "osgi.service.blueprint.compname";
const XA_SOURCE = "javax.sql.XADataSource";
const IMPORT_ATTRIBUTES = [
  "id",
  "interface",
  "filter",
  "component-name",
  "bean-name",
  "availability",
  "cardinality",
  "timeout",
  "activation",
  "depends-on",
  "member-type",
  "context-class-loader",
  "sticky",
];

const JNDI_ATTRIBUTES = [
  "id",
  "jndi-name",
  "expected-type",
  "resource-ref",
  "lookup-on-startup",
  "cache",
  "proxy-interface",
];
const JNDI_NAME = /^(?:(?:osgi:service|aries:services|java:comp\/env)\/|java:\/?)?([^]*?)(?:\/(\([^]*\)))?$/;

/** The beans of a bundle's files, the services that they refer to, and those that they export. */
export function readBeans(
  definitions: readonly Definition[],
  sources: PropertySources,
  security: SpringSecurity,
  report: Report,
): BeanFile {
  const { properties } = sources;
  const nodes = definitions.flatMap(({ node }) =>
    node.name === "camelContext" ? childrenNamed(node, "bean", ...CAMEL_BEANS) : [node],
  );
  const named = new Map<string, Value>();
  const files = new Map<string, string>();
  const imports: ServiceImport[] = [];
  const exports: ServiceExport[] = [];

  const define = (id: string | undefined, value: Value, { at }: Node): void => {
    // As in Spring, a later file may replace a bean; within one file it is a slip.
    if (id !== undefined && files.get(id) === at.file)
      report(invalid(at, `The id "${id}" is used twice in this file.`));
    named.set(id ?? `#${named.size}`, value);
    if (id !== undefined) files.set(id, at.file);
  };
  const importService = (written: Node): string => {
    const node = properties.expandAttributes(written, report);
    imports.push(readImport(node, node.attributes.id ?? `reference#${imports.length + 1}`, reader, report));
    return imports.at(-1)!.id;
  };
  /** JNDI's names are those of services, as in Karaf. */
  const lookUp = (node: Node): void => {
    allowAttributes(node, JNDI_ATTRIBUTES, report);
    const id = required(node, report, "id");
    const [, name = "", filter] = JNDI_NAME.exec(required(node, report, "jndi-name") ?? "")!;
    const type = filter === undefined ? node.attributes["expected-type"] : name;
    if (id === undefined) return;
    if (type === undefined) return define(id, { kind: "ref", id: name, at: node.at }, node);
    const named = name === type ? "" : `(osgi.jndi.service.name=${escapeFilter(name)})`;
    importService({ ...node, name: "reference", attributes: { id, interface: type, filter: filter ?? named } });
  };
  const reader = new ValueReader({
    properties,
    report,
    importService,
    find: (id) => nodes.find((node) => node.name === "bean" && namesOf(node).includes(id)),
  });

  for (const node of nodes) {
    const { name, attributes, at } = node;
    const table =
      name === "properties" || name === "cm-properties" || attributes.class?.endsWith(".config.PropertiesFactoryBean");
    const standIn = sources.encrypted.standInFor(node) ?? security.standInFor(node);
    if (standIn) define(namesOf(node)[0], { kind: "data", data: standIn }, node);
    else if (table)
      define(
        attributes.id,
        { kind: "data", data: attributes.id && Object.fromEntries(sources.table(attributes.id, at)) },
        node,
      );
    else if (name === "jndi-lookup") lookUp(properties.expandAttributes(node, report));
    else if (name === "bean" && attributes.abstract !== "true" && !isConfigurer(node)) {
      const [id, ...aliases] = namesOf(node);
      define(id, { kind: "bean", bean: reader.bean(node, id) }, node);
      for (const alias of aliases) define(alias, { kind: "ref", id: id!, at }, node);
    } else if (name === "alias")
      define(required(node, report, "alias"), { kind: "ref", id: required(node, report, "name") ?? "", at }, node);
    else if (
      name === "reference" ||
      name === "reference-list" ||
      (["list", "set"].includes(name) && node.namespace.includes("osgi"))
    )
      importService(node);
    else if (["list", "set", "map"].includes(name)) define(attributes.id, reader.value(node), node);
    else if (name === "service") exports.push(readExport(properties.expandAttributes(node, report), reader, report));
    else if (CAMEL_BEANS.includes(name))
      define(
        required(node, report, "id"),
        camelBean(properties.expandAttributes(node, report, true), reader, report),
        node,
      );
  }
  return { named, imports, exports };
}

function namesOf({ attributes }: Node): string[] {
  return [...new Set([attributes.id ?? "", ...(attributes.name?.split(/[\s,;]+/) ?? [])].filter(Boolean))];
}

function interfacesOf(node: Node): string[] {
  return [
    node.attributes.interface ?? [],
    childrenNamed(node, "interfaces").flatMap((list) => list.children.map(({ text }) => text.trim())),
  ].flat();
}

function readImport(node: Node, id: string, reader: ValueReader, report: Report): ServiceImport {
  allowAttributes(node, IMPORT_ATTRIBUTES, report);
  const { attributes, at } = node;
  const component = attributes["component-name"] ?? attributes["bean-name"];
  const filters = [
    attributes.filter?.trim().replace(/^(?!\()(.+)$/, "($1)"),
    component && `(${COMPONENT_NAME}=${escapeFilter(component)})`,
  ].filter(Boolean);
  const listeners = allowChildren(node, ["interfaces", "reference-listener", "listener"], report).filter(
    ({ name }) => name !== "interfaces",
  );
  return {
    id,
    at,
    service: interfacesOf(node)[0] ?? required(node, report, "interface") ?? "",
    filter: filters.length > 1 ? `(&${filters.join("")})` : filters[0],
    optional: attributes.availability === "optional" || attributes.cardinality?.startsWith("0") === true,
    many: node.name !== "reference",
    listeners: listeners.map((listener) => {
      const { "bind-method": bind, "unbind-method": unbind, ...rest } = listener.attributes;
      return { bean: reader.held({ ...listener, attributes: rest }), bind, unbind };
    }),
  };
}

function readExport(node: Node, reader: ValueReader, report: Report): ServiceExport {
  allowAttributes(
    node,
    ["id", "ref", "interface", "auto-export", "ranking", "activation", "depends-on", "context-class-loader"],
    report,
  );
  const {
    attributes: { ref, ranking },
    at,
  } = node;
  const inner = allowChildren(node, ["interfaces", "service-properties", "bean", "ref"], report).filter(
    ({ name }) => name === "bean" || name === "ref",
  );
  const written = childrenNamed(node, "service-properties")
    .map((table) => reader.value(table))
    .flatMap((table) => (table.kind === "map" ? table.entries : []));
  const standard = Object.entries({ [COMPONENT_NAME]: ref, "service.ranking": ranking && Number(ranking) }).filter(
    ([, data]) => data !== undefined,
  );
  if (interfacesOf(node).length === 0 && node.attributes["auto-export"] === undefined)
    required(node, report, "interface");
  return {
    bean: reader.held({ ...node, attributes: ref === undefined ? {} : { ref }, children: inner }),
    // Aries offers an XA data source as a plain one too, and that is what persistence units look up.
    names: [
      ...new Set(interfacesOf(node).flatMap((name) => (name === XA_SOURCE ? [name, "javax.sql.DataSource"] : name))),
    ],
    properties: {
      kind: "map",
      entries: [...standard.map(([key, data]): [string, Value] => [key, { kind: "data", data }]), ...written],
    },
    at,
  };
}

/** Camel's own elements become tables of their settings; a template is a library class. */
function camelBean(node: Node, reader: ValueReader, report: Report): Value {
  const {
    name,
    attributes: { id, defaultEndpoint },
  } = node;
  if (name === "template" || name === "fluentTemplate") {
    const attributes = {
      class: "org.apache.camel.ProducerTemplate",
      ...(defaultEndpoint && { "p:defaultEndpoint": defaultEndpoint }),
    };
    return { kind: "bean", bean: reader.bean({ ...node, attributes }, id) };
  }
  if (name === "proxy") {
    allowAttributes(node, ["id", "serviceInterface", "serviceUrl", "camelContextId"], report);
    const serviceUrl = required(node, report, "serviceUrl") ?? "";
    const attributes = { class: "org.apache.camel.spring.remoting.CamelProxyFactoryBean", "p:serviceUrl": serviceUrl };
    return { kind: "bean", bean: reader.bean({ ...node, attributes }, id) };
  }
  if (name !== "sslContextParameters") return { kind: "data", data: optionsOf(node) };
  allowChildren(node, ["keyManagers", "trustManagers"], report);
  const [keys, trust] = ["keyManagers", "trustManagers"].map(
    (managers) => childrenNamed(node, managers).flatMap((held) => childrenNamed(held, "keyStore"))[0]?.attributes,
  );
  const keyPassword = childrenNamed(node, "keyManagers")[0]?.attributes.keyPassword;
  const identity = { keyStore: keys?.resource, storePassword: keys?.password, keyPassword };
  return { kind: "data", data: { ...identity, trust: trust?.resource, trustPassword: trust?.password } };
}
