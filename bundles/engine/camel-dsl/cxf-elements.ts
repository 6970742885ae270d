// CXF's XML elements are short forms of beans, as in CXF itself. The feature camel-cxf gives those beans their meaning.
import { createHash } from "node:crypto";
import { didYouMean } from "caravanserai/internal";
import { childrenNamed, invalid, noEffect, unsupported, type Node, type Report } from "./node.ts";

/** These files only switch on parts of CXF. */
export const CXF_BUILT_IN_IMPORT = /^classpath\*?:\/?META-INF\/cxf\/(osgi\/)?cxf[\w*-]*\.xml$/;

const CXF_NAMESPACE =
  /^https?:\/\/(cxf\.apache\.org\/|camel\.apache\.org\/schema\/(blueprint\/)?cxf|activemq\.apache\.org\/camel\/schema\/cxfEndpoint)/;
/** By the element's name, after `jaxws:` or `jaxrs:` where both have it. */
const CLASSES = new Map([
  ["cxfEndpoint", "org.apache.camel.component.cxf.CxfEndpoint"],
  ["rsServer", "org.apache.camel.component.cxf.jaxrs.CxfRsEndpoint"],
  ["rsClient", "org.apache.camel.component.cxf.jaxrs.CxfRsEndpoint"],
  ["jaxws:endpoint", "org.apache.cxf.jaxws.EndpointImpl"],
  ["jaxws:server", "org.apache.cxf.jaxws.EndpointImpl"],
  ["jaxrs:server", "org.apache.cxf.jaxrs.JAXRSServerFactoryBean"],
  ["jaxws:client", "org.apache.cxf.jaxws.spring.JaxWsProxyFactoryBean"],
  ["jaxrs:client", "org.apache.cxf.jaxrs.client.spring.JAXRSClientFactoryBean"],
  ["bus", "org.apache.cxf.Bus"],
  ["logging", "org.apache.cxf.feature.LoggingFeature"],
  ["addressing", "org.apache.cxf.ws.addressing.WSAddressingFeature"],
  ["policies", "org.apache.cxf.ws.policy.WSPolicyFeature"],
  ["soapBinding", "org.apache.cxf.binding.soap.SoapBindingConfiguration"],
  ["conduit", "org.apache.cxf.transport.http.HTTPConduit"],
  ["engine-factory", "org.apache.cxf.transport.http_jetty.JettyHTTPServerEngineFactory"],
]);
/** The elements that serve without a route of the user's, and the scheme that serves each. */
const SERVERS = new Map([
  ["jaxws:endpoint", "cxf"],
  ["jaxws:server", "cxf"],
  ["jaxrs:server", "cxfrs"],
]);
const WITHOUT_EFFECT = new Map([
  ["workqueue", "there are no thread pools"],
  ["destination", "it tunes Java's server"],
]);
/** The elements that are proxies for beans to call, and what each sends to. */
const CLIENTS = new Map([
  ["jaxws:client", (id: string) => `cxf:bean:${id}`],
  ["jaxrs:client", (id: string) => `cxfrs:bean:${id}?httpClientAPI=false`],
]);
const LIFE_CYCLE = ["id", "depends-on", "activation", "lazy-init", "abstract", "createdFromAPI"];
const QUALIFIED_NAMES = ["serviceName", "endpointName", "portName"];
/** The children that hold beans. Any other is plain settings. */
const BEAN_LISTS =
  /^(features|(in|out)(Fault)?Interceptors|handlers|providers|serviceBeans?|serviceFactor(y|ies)|implementor|binding|dataBinding|executor|invoker|modelBeans|resourceComparator|conduitSelector|authSupplier|trustDecider)$/;

export function isCxfElement({ namespace }: Node): boolean {
  return CXF_NAMESPACE.test(namespace);
}

function kindOf({ name, namespace }: Node): string {
  const frontEnd = /^https?:\/\/cxf\.apache\.org\/(?:blueprint\/)?(jaxws|jaxrs)/.exec(namespace)?.[1];
  return frontEnd ? `${frontEnd}:${name}` : name;
}

function element(at: Node["at"], name: string, attributes: Node["attributes"], ...children: Node[]): Node {
  return { name, namespace: "", attributes, children, text: "", at };
}

/** Attributes and children become a table, in which each child's name holds a list. A leaf is its text. */
function settingsOf({ at, attributes, children, text }: Node): Node {
  if (children.length === 0 && Object.keys(attributes).length === 0)
    return { ...element(at, "value", {}), text: text.trim() };
  const lists = [...new Set(children.map(({ name }) => name))].map((key) => {
    const items = children.filter(({ name }) => name === key).map(settingsOf);
    return element(at, "entry", { key }, element(at, "list", {}, ...items));
  });
  const entries = Object.entries(attributes).map(([key, value]) => element(at, "entry", { key, value }));
  return element(at, "map", {}, ...entries, ...lists);
}

/** `namesakes` are all the children of its name, such as the engines of a factory. */
function propertyOf(child: Node, namesakes: readonly Node[], report: Report): Node {
  const { at, name } = child;
  const children = namesakes.flatMap((namesake) => namesake.children);
  const held = (value: Node): Node => element(at, "property", { name }, value);
  if (name === "properties" || name === "headers" || name.endsWith("Mappings"))
    return held(element(at, "map", {}, ...children.flatMap((item) => (item.name === "map" ? item.children : item))));
  if (!BEAN_LISTS.test(name))
    return held(namesakes.length === 1 ? settingsOf(child) : element(at, "list", {}, ...namesakes.map(settingsOf)));
  const items = children.flatMap((item) => (isCxfElement(item) ? beanOf(item, report) : item));
  return held(element(at, "list", {}, ...items));
}

/** `prefix:name` becomes `{namespace}name`. */
function expandedName(written: string, node: Node, report: Report): string {
  const [, prefix = "", name] = /^(?:([\w.-]+):)?([\w.-]+)$/.exec(written.trim()) ?? [];
  if (name === undefined || prefix === "") return written;
  const namespace = node.namespaces?.[prefix];
  if (namespace === undefined) report(invalid(node.at, `The prefix of "${written}" is not declared.`));
  return `{${namespace ?? ""}}${name}`;
}

function beanOf(node: Node, report: Report, id = node.attributes.id): Node[] {
  const kind = kindOf(node);
  const className = CLASSES.get(kind);
  if (className === undefined) {
    const reason = WITHOUT_EFFECT.get(kind);
    const isCamels = node.namespace.includes("/camel");
    const remedy = didYouMean(kind, CLASSES.keys());
    if (reason && !isCamels) report(noEffect(node.at, `"${node.name}"`, reason));
    else report(unsupported(node.at, `"${node.name}" of ${node.namespace}`, remedy));
    return [];
  }
  const attributes = Object.entries(node.attributes)
    .filter(([name]) => !LIFE_CYCLE.includes(name))
    .map(([name, written]) => {
      const value = QUALIFIED_NAMES.includes(name) ? expandedName(written, node, report) : written;
      return element(node.at, "property", { name, value });
    });
  const children = node.children
    .filter(
      ({ name }, index) => name !== "description" && node.children.findIndex((other) => other.name === name) === index,
    )
    .map((child) => propertyOf(child, childrenNamed(node, child.name), report));
  // A bus's id names the bus, and may be that of another bean too.
  if (kind === "bus" && id !== undefined) attributes.push(element(node.at, "property", { name: "id", value: id }));
  const own = { class: className, ...(id !== undefined && kind !== "bus" && { id }) };
  return [element(node.at, "bean", own, ...attributes, ...children)];
}

/** Camel's own elements are endpoints too, which a route may name with `ref`. */
function endpointOf({ at, name, attributes: { id } }: Node): Node[] {
  if (id === undefined || !/^(cxfEndpoint|rsServer|rsClient)$/.test(name)) return [];
  return [element(at, "endpoint", { id, uri: `${name === "cxfEndpoint" ? "cxf" : "cxfrs"}:bean:${id}` })];
}

/** The route through which a proxy calls. Its entrance must differ from those of other bundles' proxies. */
function clientDefinitions(node: Node, id: string, uri: string, report: Report): Node[] {
  const { at } = node;
  const entrance = `direct:${id}-${createHash("sha256").update(at.file).digest("hex").slice(0, 8)}`;
  const route = element(at, "route", { id }, element(at, "from", { uri: entrance }), element(at, "to", { uri }));
  return [...beanOf({ ...node, attributes: { ...node.attributes, entrance } }, report, id), route];
}

/** The bean that a top-level element stands for and, if it serves or calls by itself, the route that does so. */
export function cxfDefinitions(node: Node, report: Report): Node[] {
  const { at, attributes } = node;
  const kind = kindOf(node);
  const id = attributes.id ?? `${kind.replace(":", "-")}-${/([\w-]+)\.\w+$/.exec(at.file)?.[1]}-${at.line}`;
  const target = CLIENTS.get(kind);
  if (target) return clientDefinitions(node, id, target(id), report);
  const scheme = SERVERS.get(kind);
  if (scheme === undefined) return [...beanOf(node, report, attributes.id), ...endpointOf(node)];
  const autoStartup = attributes.publish ?? attributes.start ?? "true";
  const steps = [element(at, "from", { uri: `${scheme}:bean:${id}` }), element(at, "process", { ref: id })];
  return [...beanOf(node, report, id), element(at, "route", { id, autoStartup }, ...steps)];
}
