import type { XmlElement } from "caravanserai";
import type { Step } from "caravanserai/routes";
import { reference } from "../flow/calls.ts";
import { block } from "../flow/steps.ts";
import { attribute, attributesOf, childrenOf, invalid, type Reading } from "../read/reading.ts";
import { optionalText, requiredText } from "../read/values.ts";
import { readAddress, readDefault, readHttp } from "./address.ts";
import { readFailover, readLoadBalance, WEIGHT } from "./groups.ts";

function substitute(element: XmlElement, values: ReadonlyMap<string, string>): XmlElement {
  const fill = (text: string): string => text.replaceAll(/\$([A-Za-z_]\w*)/g, (all, name: string) => values.get(name) ?? all);
  const attributes = new Map([...element.attributes].map(([name, written]) => [name, { ...written, value: fill(written.value) }]));
  return { ...element, attributes, text: fill(element.text), children: element.children.map((child) => substitute(child, values)) };
}

/** An endpoint template is filled in where it is used. */
function fromTemplate(element: XmlElement, name: string, reading: Reading): Step {
  const template = reading.lookUp("template", name, element);
  if (!template) return block(element, []);
  const pattern = template.element.children.find((child) => child.name === "endpoint");
  if (!pattern || attribute(pattern, "template") !== undefined) throw invalid(element, `The template "${name}" holds no plain endpoint.`);
  const given = childrenOf(element, "parameter").parameter.map((child) =>
    attributesOf(child, { name: requiredText("Its name."), value: requiredText("Its value.") }),
  );
  const own = ["name", "uri"].map((key) => [key, attribute(element, key) ?? ""] as const);
  return readEndpoint(substitute(pattern, new Map([...own, ...given.map((each) => [each.name, each.value] as const)])), reading);
}

export function readEndpoint(element: XmlElement, reading: Reading): Step {
  const written = attributesOf(element, {
    key: optionalText,
    "key-expression": optionalText,
    name: optionalText,
    template: optionalText,
    uri: optionalText,
  });
  const key = written["key-expression"] === undefined ? written.key : `{${written["key-expression"]}}`;
  if (key !== undefined) return reference("endpoint", key, element, reading);
  if (written.template !== undefined) return fromTemplate(element, written.template, reading);
  const { property, ...kinds } = childrenOf(element, "address", "http", "default", "failover", "loadbalance", "property");
  const idle = property.find((child) => attribute(child, "name") !== WEIGHT);
  if (idle) reading.warn(idle, "An endpoint's <property> has no effect.", "OPTION_IGNORED", "Set it with the property mediator before the send.");
  const [only, second] = Object.values(kinds).flat();
  if (!only || second) throw invalid(second ?? element, "<endpoint> needs a key, or one of address, http, default, failover and loadbalance.");
  const readMember = (member: XmlElement): Step => readEndpoint(member, reading);
  if (only.name === "failover") return readFailover(only, readMember);
  if (only.name === "loadbalance") return readLoadBalance(only, readMember);
  return (only.name === "address" ? readAddress : only.name === "http" ? readHttp : readDefault)(only, reading);
}
