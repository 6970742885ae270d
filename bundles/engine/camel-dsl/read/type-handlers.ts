// A context's transformers and validators.
import type { TypeHandler } from "caravanserai/routes";
import { allowChildren, invalid, optionsOf, type Node, type Report } from "../node.ts";
import { readDataFormat, readWrapped } from "./expressions.ts";

const KINDS = {
  transformers: ["dataFormatTransformer", "endpointTransformer", "customTransformer"],
  validators: ["predicateValidator", "endpointValidator", "customValidator"],
};

function readHandler(node: Node, report: Report): TypeHandler {
  const handler = { kind: node.name, options: optionsOf(node), at: node.at };
  if (node.name === "predicateValidator")
    return { ...handler, expression: readWrapped({ ...node, attributes: {} }, report) };
  if (node.name !== "dataFormatTransformer") {
    allowChildren(node, [], report);
    return handler;
  }
  const { ref } = node.attributes;
  if (node.children.length + Number(ref !== undefined) !== 1)
    report(invalid(node.at, '"dataFormatTransformer" takes one data format, or a "ref".'));
  const [format] = node.children;
  return { ...handler, dataFormat: format ? readDataFormat(format, report) : { name: "ref", options: { ref } } };
}

export function readTypeHandlers(node: Node, name: keyof typeof KINDS, report: Report): TypeHandler[] {
  return allowChildren(node, KINDS[name], report).map((child) => readHandler(child, report));
}
