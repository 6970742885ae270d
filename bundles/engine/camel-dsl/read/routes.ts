import { Problem } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import type { ErrorHandlerDefinition, FromDefinition, RouteDefinition, Step } from "caravanserai/routes";
import { ERROR_HANDLER_TYPES } from "../elements.ts";
import {
  allowAttributes,
  allowChildren,
  childrenNamed,
  descriptionOf,
  invalid,
  optionsOf,
  refuseText,
  required,
  unknownElement,
  type Node,
  type Report,
} from "../node.ts";
import { nearest } from "./expressions.ts";
import { readStep, type Reading } from "./steps.ts";

export const ROUTE_ELEMENTS = ["from", "errorHandler", "description", "routeProperty", "inputType", "outputType"];
// A transaction is the route's unit of work, so a handler has no manager of its own.
const TRANSACTION_SETTINGS = [
  "transactionManagerRef",
  "transactionTemplateRef",
  "transactedPolicyRef",
  "rollbackLoggingLevel",
];

/** In a route that Camel has dumped, these only say what it was made from. */
const ORIGINS = ["rest", "template", "kamelet"];

export function readRoute(node: Node, reading: Reading): RouteDefinition {
  const { report } = reading;
  refuseText(node, report);
  const children = node.children.map((child) => {
    const meant =
      child === node.children[0] &&
      child.name !== "from" &&
      child.attributes.uri !== undefined &&
      nearest(child.name, ["from"]);
    if (meant) report(unknownElement(child, node, ["from"]));
    return meant ? { ...child, name: meant } : child;
  });
  const from = children.filter(({ name }) => name === "from").map((source) => readFrom(source, report));
  if (from.length === 0)
    report(invalid(node.at, 'A route needs a "from".', "It names the endpoint that the route's messages come from."));
  const [inputType, outputType] = ["inputType", "outputType"].map((name) => {
    const [type, another] = childrenNamed(node, name);
    if (another) report(invalid(another.at, `A route has one "${name}", and this is a second.`));
    return type && { options: optionsOf(type), at: type.at };
  });
  const [handler, second] = childrenNamed(node, "errorHandler");
  if (second) report(invalid(second.at, "A route has one error handler, and this is a second."));
  const reference = handler && errorHandlerReference(handler);
  return {
    id: node.attributes.id,
    description: descriptionOf(node),
    options: {
      ...optionsOf(node, "routeConfigurationId", ...ORIGINS),
      ...(reference && { errorHandlerRef: reference }),
    },
    at: node.at,
    from,
    steps: [
      ...children.flatMap(receivingSteps),
      ...children.filter(({ name }) => !ROUTE_ELEMENTS.includes(name)).map((child) => readStep(child, reading)),
    ],
    errorHandler: handler && !reference ? readErrorHandler(handler, report) : undefined,
    ...(inputType && { inputType }),
    ...(outputType && { outputType }),
  };
}

/** `<from variableReceive>` moves the body that arrives into a variable. */
function receivingSteps({ name, attributes: { variableReceive }, at }: Node): Step[] {
  if (name !== "from" || variableReceive === undefined) return [];
  return [
    {
      kind: "setVariable",
      options: { name: variableReceive },
      expression: { language: "simple", text: "${body}" },
      at,
    },
    { kind: "setBody", expression: { language: "simple", text: "${null}" }, at },
  ];
}

function readFrom(node: Node, report: Report): FromDefinition {
  allowAttributes(node, ["uri", "ref", "id", "customId", "description", "note", "variableReceive"], report);
  allowChildren(node, [], report);
  const { uri, ref, id } = node.attributes;
  return {
    uri: uri ?? (ref === undefined ? (required(node, report, "uri") ?? "direct:unnamed") : `ref:${ref}`),
    id,
    at: node.at,
  };
}

export function errorHandlerReference(node: Node): string | undefined {
  return childrenNamed(node, "refErrorHandler")[0]?.attributes.ref;
}

/** Camel 2 names the kind in `type`; later versions nest an element of that kind. */
export function readErrorHandler(node: Node, report: Report): ErrorHandlerDefinition {
  const kinds = [...ERROR_HANDLER_TYPES.keys()];
  const nested = childrenNamed(node, ...kinds)[0];
  if (nested) allowChildren(node, [nested.name], report);
  const holder = nested ?? node;
  const written =
    nested?.name ??
    node.attributes.type ??
    (node.attributes.deadLetterUri === undefined ? "defaultErrorHandler" : "deadLetterChannel");
  const type = ERROR_HANDLER_TYPES.get(written.charAt(0).toLowerCase() + written.slice(1));
  if (!type) {
    const types = kinds.map((kind) => kind[0]!.toUpperCase() + kind.slice(1));
    report(
      new Problem("OPTION_INVALID", {
        at: node.at,
        message: `There is no error handler of type "${written}".`,
        hint: didYouMean(written, types),
      }),
    );
  }
  const children = allowChildren(holder, nested ? ["redeliveryPolicy"] : ["redeliveryPolicy", ...kinds], report);
  const policy = children.find(({ name }) => name === "redeliveryPolicy");
  return {
    type: type ?? "default",
    options: optionsOf(holder, "type", ...TRANSACTION_SETTINGS),
    redeliveryPolicy: policy && { options: optionsOf(policy), at: policy.at },
    at: holder.at,
  };
}
