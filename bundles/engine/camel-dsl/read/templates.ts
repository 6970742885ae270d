import { Problem } from "caravanserai";
import { markValue, protectValues } from "caravanserai/camel-core";
import { didYouMean, splitList } from "caravanserai/internal";
import type { RouteDefinition } from "caravanserai/routes";
import { HANDLERS } from "../elements.ts";
import {
  allowAttributes,
  allowChildren,
  childrenNamed,
  invalid,
  pairsOf,
  required,
  type Node,
  type Report,
} from "../node.ts";
import { readErrorHandler, readRoute } from "./routes.ts";
import { readStep, type Reading } from "./steps.ts";

function substitute(node: Node, values: ReadonlyMap<string, string>): Node {
  const fill = (text: string, mark: (value: string) => string = String): string =>
    text.replaceAll(/\{\{\??([^{}:?]+)(?::[^{}]*|\?nested=false)?\}\}/g, (written, key: string) =>
      values.has(key) ? mark(values.get(key)!) : written,
    );
  const attributes = Object.entries(node.attributes).map(
    ([name, value]) => [name, name === "uri" ? protectValues(fill(value, markValue)) : fill(value)] as const,
  );
  return {
    ...node,
    attributes: Object.fromEntries(attributes),
    text: fill(node.text),
    children: node.children.map((child) => substitute(child, values)),
  };
}

/** The route that a `templatedRoute` makes of its template. */
export function expandTemplate(use: Node, templates: readonly Node[], report: Report): Node[] {
  allowAttributes(use, ["routeTemplateRef", "routeId", "prefixId", "group"], report);
  const name = required(use, report, "routeTemplateRef");
  const template = templates.find(({ attributes }) => attributes.id === name);
  if (!template) {
    const hint = didYouMean(
      name ?? "",
      templates.map(({ attributes }) => attributes.id ?? ""),
    );
    if (name !== undefined)
      report(new Problem("REFERENCE_MISSING", { at: use.at, message: `There is no route template "${name}".`, hint }));
    return [];
  }
  const values = new Map(Object.entries(pairsOf(allowChildren(use, ["parameter"], report), report)));
  const parameters = childrenNamed(template, "templateParameter").map(({ attributes }) => attributes);
  const names = parameters.map((parameter) => parameter.name ?? "");
  for (const given of [...values.keys()].filter((key) => !names.includes(key))) {
    report(
      new Problem("OPTION_UNKNOWN", {
        at: use.at,
        message: `The template "${name}" has no parameter "${given}".`,
        hint: didYouMean(given, names),
      }),
    );
  }
  for (const { name: key = "", defaultValue, required: needed } of parameters.filter(
    (parameter) => !values.has(parameter.name ?? ""),
  )) {
    if (defaultValue !== undefined) values.set(key, defaultValue);
    else if (needed !== "false")
      report(
        new Problem("OPTION_MISSING", { at: use.at, message: `The template "${name}" needs the parameter "${key}".` }),
      );
  }
  const route = allowChildren(template, ["templateParameter", "route"], report).find((child) => child.name === "route");
  if (!route) report(invalid(template.at, `The template "${name}" holds no route.`));
  const { routeId, group } = use.attributes;
  const own = { ...(routeId && { id: routeId }), ...(group && { group }) };
  return (route ? [substitute(route, values)] : []).map((made) => ({
    ...made,
    attributes: { ...made.attributes, ...own },
  }));
}

/** A route with the handlers of the configurations that it names, or else of those that have no id. */
export function readConfiguredRoute(node: Node, configurations: readonly Node[], reading: Reading): RouteDefinition {
  const { report } = reading;
  const route = readRoute(node, reading);
  const named = splitList(node.attributes.routeConfigurationId).flatMap((pattern) => {
    const matches = configurations.filter(({ attributes: { id } }) =>
      pattern.endsWith("*") ? id?.startsWith(pattern.slice(0, -1)) : id === pattern,
    );
    if (matches.length === 0)
      report(
        new Problem("REFERENCE_MISSING", { at: node.at, message: `There is no route configuration "${pattern}".` }),
      );
    return matches;
  });
  const chosen =
    named.length > 0
      ? named
      : configurations.filter(({ attributes }) => attributes.id === undefined || attributes.id === "*");
  const shared = chosen.flatMap((configuration) => allowChildren(configuration, [...HANDLERS, "errorHandler"], report));
  if (shared.length === 0) return route;
  const handler =
    route.options?.errorHandlerRef === undefined ? shared.find(({ name }) => name === "errorHandler") : undefined;
  return {
    ...route,
    errorHandler: route.errorHandler ?? (handler && readErrorHandler(handler, report)),
    steps: [
      ...route.steps.filter(({ kind }) => HANDLERS.includes(kind)),
      ...shared.filter(({ name }) => name !== "errorHandler").map((step) => readStep(step, reading)),
      ...route.steps.filter(({ kind }) => !HANDLERS.includes(kind)),
    ],
  };
}
