import type { XmlNode } from "./node.ts";

/** Spreading a long list into `append` would overflow the stack. */
export function appendAll(parent: XmlNode, nodes: readonly XmlNode[]): XmlNode {
  for (let start = 0; start < nodes.length; start += 10_000) parent.append(...nodes.slice(start, start + 10_000));
  return parent;
}
