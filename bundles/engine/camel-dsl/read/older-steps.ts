// Steps that Camel 1 and 2 ran, turned into the steps that do the same today.
import type { Step } from "caravanserai/routes";
import type { Node } from "../node.ts";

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

/**
 * Camel 2 took a branch for a step of its own where no `choice` held it. An `otherwise` then ran for every message,
 * which is hardly what its author meant, so that stays a mistake.
 */
export function outsideChoice(node: Node): Node {
  return node.name === "when" ? { ...node, name: "filter" } : node;
}
