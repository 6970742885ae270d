// Steps that Camel 1 and 2 ran, turned into the steps that do the same today.
import { Problem } from "caravanserai";
import type { Step } from "caravanserai/routes";
import type { Node, Report } from "../node.ts";

const RENAMED = new Map([
  // Camel 2 kept a second message for the reply.
  ["setOutHeader", "setHeader"],
  ["try", "doTry"],
  ["catch", "doCatch"],
  ["finally", "doFinally"],
]);

/** Where Camel 1's `catch` kept the failure while its steps ran. */
const CAUGHT_HEADER = "caught.exception";

export function currentName(name: string): string {
  return RENAMED.get(name) ?? name;
}

export function withCaughtHeader(clause: Step): Step {
  const { at, steps = [] } = clause;
  const options = { name: CAUGHT_HEADER };
  const expression = { language: "exchangeProperty", text: "CamelExceptionCaught", at };
  return {
    ...clause,
    steps: [{ kind: "setHeader", options, expression, at }, ...steps, { kind: "removeHeader", options, at }],
  };
}

/** Camel 2 took a branch for a step of its own where no `choice` held it. It knew nothing of its neighbours then. */
export function outsideChoice(node: Node, report: Report): Node {
  if (node.name === "when") return { ...node, name: "filter" };
  if (node.name !== "otherwise") return node;
  report(
    new Problem("NO_EFFECT", {
      at: node.at,
      severity: "warning",
      message: "<otherwise> is not directly inside a <choice>, so its steps run for every message, as in Camel 2.",
      hint: "To run them only when no <when> holds, put the branches inside a <choice>.",
    }),
  );
  return { ...node, name: "pipeline" };
}
