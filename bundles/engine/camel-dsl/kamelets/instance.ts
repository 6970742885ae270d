// Fills a kamelet's template for one use.
import { childrenNamed, element, noEffect, type Node, type Report } from "../node.ts";
import type { Properties } from "../properties.ts";
import { expandTemplate } from "../read/templates.ts";
import type { KameletAddress } from "./address.ts";

/** Options of Camel's own endpoint, unless the kamelet has parameters of these names. */
const WITHOUT_EFFECT = [
  "block",
  "failIfNoConsumers",
  "timeout",
  "noErrorHandler",
  "lazyStartProducer",
  "bridgeErrorHandler",
];

export interface Instance {
  readonly route: Node;
  /** Its own, under ids that no other use has. */
  readonly beans: readonly Node[];
}

/** The keys of all placeholders. Camel takes any of them as a parameter, declared or not. */
function placeholdersIn({ attributes, text, children }: Node): string[] {
  const own = [text, ...Object.values(attributes)].flatMap((value) => [...value.matchAll(/\{\{\??([^{}:?]+)/g)]);
  return [...own.map(([, key]) => key!), ...children.flatMap(placeholdersIn)];
}

/** Simple's `properties:` and `propertiesExist:` see a kamelet's parameters too. `keyOf` gives the property that holds one. */
function withOwnProperties(node: Node, keyOf: (parameter: string) => string): Node {
  const renamed = (text: string): string =>
    text.replaceAll(/(?<=\$\{properties(?:Exist)?:!?)[\w.-]+(?=[:}])/g, (parameter) => keyOf(parameter));
  return {
    ...node,
    text: renamed(node.text),
    attributes: Object.fromEntries(Object.entries(node.attributes).map(([name, value]) => [name, renamed(value)])),
    children: node.children.map((child) => withOwnProperties(child, keyOf)),
  };
}

/** A parameter is the address's, else the property `camel.kamelet.NAME.ROUTE-ID.KEY` or `camel.kamelet.NAME.KEY`, else its default. */
export function instantiate(
  template: Node,
  { name, parameters }: KameletAddress,
  use: { readonly id: string; readonly at: Node["at"] },
  properties: Properties,
  report: Report,
): Instance | undefined {
  const { id, at } = use;
  const declared = childrenNamed(template, "templateParameter");
  const declaredNames = declared.map(({ attributes }) => attributes.name ?? "");
  const beans = childrenNamed(template, "templateBean");
  const known = new Set([...declaredNames, ...placeholdersIn(template)]);
  const values = new Map(Object.entries({ routeId: id, templateId: name }));
  for (const { attributes } of beans) values.set(attributes.name ?? "", `${attributes.name}-${id}`);
  for (const key of known) {
    const property = [`camel.kamelet.${name}.${id}.${key}`, `camel.kamelet.${name}.${key}`].find(
      (candidate) => properties.get(candidate) !== undefined,
    );
    // It stays a placeholder, so that listings do not show a secret.
    if (property !== undefined) values.set(key, `{{${property}}}`);
  }
  const undeclared = [...new Set([...values.keys(), ...known])].filter((key) => !declaredNames.includes(key));
  for (const [key, value] of parameters) {
    if (known.has(key) || !WITHOUT_EFFECT.includes(key)) values.set(key, value);
    else
      report(
        noEffect(at, `"${key}" of kamelet:`, "its route starts with its caller, whose error handler sees its failures"),
      );
  }
  // The beans travel inside the route, so that they are filled with it.
  const routes = childrenNamed(template, "route").map((route) => ({
    ...route,
    children: [...route.children, ...beans],
  }));
  const optional = undeclared.map((key) => element("templateParameter", at, { name: key, required: "false" }));
  const complete = { ...template, attributes: { id: name }, children: [...declared, ...optional, ...routes] };
  const given = [...values].map(([key, value]) => element("parameter", at, { name: key, value }));
  const [route] = expandTemplate(
    element("templatedRoute", at, { routeTemplateRef: name, routeId: id }, given),
    [complete],
    report,
  );
  if (!route) return undefined;
  const keyOf = (parameter: string): string => {
    const value = values.get(parameter) ?? declared[declaredNames.indexOf(parameter)]?.attributes.defaultValue;
    if (value === undefined) return parameter;
    const key = `kamelet-parameter.${id}.${parameter}`;
    properties.add([[key, properties.fill(value, at)]]);
    return key;
  };
  return {
    route: withOwnProperties(
      { ...route, children: route.children.filter((child) => child.name !== "templateBean") },
      keyOf,
    ),
    beans: childrenNamed(route, "templateBean").map((bean) => ({
      ...bean,
      name: "bean",
      attributes: { ...bean.attributes, name: `${bean.attributes.name}-${id}` },
    })),
  };
}
