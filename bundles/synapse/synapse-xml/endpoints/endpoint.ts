import type { XmlElement } from "caravanserai/internal";
import type { Step } from "caravanserai/routes";
import { reference } from "../flow/calls.ts";
import { attempt } from "../flow/flow.ts";
import { block, compile, step } from "../flow/steps.ts";
import { copyHeaders } from "../message/copying.ts";
import { attribute, attributesOf, childrenOf, invalid, single } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText, requiredText } from "../read/values.ts";
import { readAddress, readDefault, readHttp } from "./address.ts";
import { DELIVERY } from "./delivery.ts";
import { readFailover, readLoadBalance, WEIGHT } from "./groups.ts";
import { readRecipientList } from "./recipients.ts";
import { withSessions } from "./sessions.ts";
import { readWsdlEndpoint } from "./wsdl.ts";

function substitute(element: XmlElement, values: ReadonlyMap<string, string>): XmlElement {
  const fill = (text: string): string =>
    text.replaceAll(/\$([A-Za-z_]\w*)/g, (all, name: string) => values.get(name) ?? all);
  const attributes = new Map(
    [...element.attributes].map(([name, written]) => [name, { ...written, value: fill(written.value) }]),
  );
  return {
    ...element,
    attributes,
    text: fill(element.text),
    children: element.children.map((child) => substitute(child, values)),
  };
}

/** An endpoint template is filled in where it is used. */
function fromTemplate(element: XmlElement, name: string, reading: Reading): Step {
  const template = reading.lookUp("template", name, element);
  const given = childrenOf(element, "parameter").parameter.map((child) =>
    attributesOf(child, { name: requiredText("Its name."), value: requiredText("Its value.") }),
  );
  if (!template) return block(element, []);
  const pattern = template.element.children.find((child) => child.name === "endpoint");
  if (!pattern || attribute(pattern, "template") !== undefined)
    throw invalid(element, `The template "${name}" holds no plain endpoint.`);
  const own = ["name", "uri"].map((key) => [key, attribute(element, key) ?? ""] as const);
  const declared = template.element.children.filter((child) => child.name === "parameter");
  const defaults = declared.flatMap((child) => {
    const value = attribute(child, "defaultValue") ?? attribute(child, "default");
    return value === undefined ? [] : [[attribute(child, "name") ?? "", value] as const];
  });
  const values = new Map([...own, ...defaults, ...given.map((each) => [each.name, each.value] as const)]);
  const filled = substitute(pattern, values);
  const endpoint = readEndpoint(filled, reading);
  reading.reportUnread(filled);
  return endpoint;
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
  reading.ignore(element, "uri", "it is for an endpoint that has a template");
  const { property, session, ...kinds } = childrenOf(
    element,
    "address",
    "http",
    "wsdl",
    "default",
    "failover",
    "loadbalance",
    "recipientlist",
    "session",
    "property",
  );
  const [only, second] = Object.values(kinds).flat();
  if (!only || second)
    throw invalid(
      second ?? element,
      "<endpoint> needs a key, or one of address, http, wsdl, default, failover, loadbalance and recipientlist.",
    );
  const settings = reading.mediators(property.filter((child) => attribute(child, "name") !== WEIGHT));
  const sender = readKind(only, single(session), reading);
  return settings.length === 0 ? sender : withSettings(element, settings, sender);
}

/** The request is left with the headers that it had, so that one endpoint's credentials do not go to the next. */
function withSettings(element: XmlElement, settings: readonly Step[], sender: Step): Step {
  return step(element, undefined, {
    steps: [...settings, sender],
    async create(site) {
      const run = await compile(site, ...settings, sender);
      return async (x) => {
        const before = x.copy();
        await attempt(run, x);
        if (x.exception !== undefined || DELIVERY.get(x)?.oneWay) copyHeaders(x, before);
      };
    },
  });
}

function readKind(only: XmlElement, session: XmlElement | undefined, reading: Reading): Step {
  const readMember = (member: XmlElement): Step => readEndpoint(member, reading);
  if (session && only.name !== "loadbalance") throw invalid(session, "<session> needs a <loadbalance> beside it.");
  if (session) return withSessions(session, (around) => readLoadBalance(only, readMember, around));
  if (only.name === "recipientlist") return readRecipientList(only, readMember);
  if (only.name === "failover") return readFailover(only, readMember);
  if (only.name === "loadbalance") return readLoadBalance(only, readMember);
  if (only.name === "address") return readAddress(only, reading);
  if (only.name === "wsdl") return readWsdlEndpoint(only, reading);
  return only.name === "http" ? readHttp(only, reading) : readDefault(only, reading);
}
