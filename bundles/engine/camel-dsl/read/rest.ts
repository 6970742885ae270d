import { Problem } from "caravanserai";
import type { Configured, RestConfigurationDefinition, RestDefinition, RestVerbDefinition } from "caravanserai/routes";
import { REST_PROPERTIES, REST_VERBS } from "../elements.ts";
import {
  allowChildren,
  childrenNamed,
  descriptionOf,
  noEffect,
  optionsOf,
  pairsOf,
  required,
  type Node,
  type Report,
} from "../node.ts";
import { readStep, type Reading } from "./steps.ts";

const SECURITY = ["security", "securityDefinitions", "securityRequirements"];

function warnOfSecurity(node: Node, report: Report): void {
  for (const { name, at } of childrenNamed(node, ...SECURITY))
    report(noEffect(at, `"${name}"`, "as in Camel it only documents the API, and checks no caller"));
}

export function readRest(node: Node, reading: Reading): RestDefinition {
  const { report } = reading;
  warnOfSecurity(node, report);
  const [contract, second] = childrenNamed(node, "openApi");
  if (contract) allowChildren(contract, [], report);
  if (second)
    report(
      new Problem("DEFINITION_INVALID", {
        at: second.at,
        message: "A rest has one openApi.",
        hint: "Give each contract a rest of its own.",
      }),
    );
  const verbs = allowChildren(node, [...REST_VERBS, "openApi", ...SECURITY], report).filter(({ name }) =>
    REST_VERBS.includes(name),
  );
  return {
    id: node.attributes.id,
    options: optionsOf(node),
    at: node.at,
    verbs: verbs.map((verb) => readVerb(verb, reading)),
    ...(contract && { openApi: { options: optionsOf(contract), at: contract.at } }),
  };
}

/** In Camel 2 the route inside a verb may have a `from` as well. Each source gets steps of its own. */
export function routesBeside(rest: Node): Node[] {
  const inline = childrenNamed(rest, ...REST_VERBS).flatMap((verb) => childrenNamed(verb, "route"));
  return inline
    .filter((route) => childrenNamed(route, "from").length > 0)
    .map(({ attributes: { id, ...others }, ...route }) => ({
      ...route,
      attributes: id === undefined ? others : { ...others, id: `${id}-from` },
    }));
}

function readVerb(node: Node, reading: Reading): RestVerbDefinition {
  const { report } = reading;
  warnOfSecurity(node, report);
  const children = allowChildren(node, ["to", "toD", "route", "param", "responseMessage", "security"], report);
  const inline = childrenNamed(node, "route")[0];
  const steps = children.flatMap((child) => {
    if (child === inline) return child.children.filter(({ name }) => name !== "from");
    return child.name.startsWith("to") ? [child] : [];
  });
  return {
    method: (node.name === "verb" ? (required(node, report, "method") ?? "get") : node.name).toLowerCase(),
    id: inline?.attributes.id ?? node.attributes.id,
    description: descriptionOf(node),
    options: { ...(inline && optionsOf(inline)), ...optionsOf(node, "method") },
    at: node.at,
    params: childrenNamed(node, "param").map((param) => readParam(param, report)),
    steps: steps.filter(({ name }) => name !== "description").map((step) => readStep(step, reading)),
  };
}

function readParam(node: Node, report: Report): Configured {
  const lists = allowChildren(node, ["allowableValues", "examples"], report).filter(
    ({ name }) => name === "allowableValues",
  );
  const values = lists
    .flatMap((list) => (list.children.length > 0 ? list.children : [list]))
    .map((item) => item.attributes.value ?? item.text.trim());
  return { options: { ...optionsOf(node), ...(values.length > 0 && { allowableValues: values }) }, at: node.at };
}

export function readRestConfiguration(node: Node, report: Report): RestConfigurationDefinition {
  const kinds = new Set(allowChildren(node, REST_PROPERTIES, report).map(({ name }) => name));
  const properties = Object.fromEntries([...kinds].map((kind) => [kind, pairsOf(childrenNamed(node, kind), report)]));
  return { options: optionsOf(node), properties, at: node.at };
}
