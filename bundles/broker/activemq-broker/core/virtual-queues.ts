import { isWildcard, matchesName } from "caravanserai/messages";
import { PatternTree } from "./pattern-tree.ts";
import type { Queue } from "./queue.ts";
import type { VirtualTopic } from "./settings.ts";

export interface VirtualQueue {
  readonly queue: Queue;
  readonly rule: VirtualTopic;
  /** The topics that the queue's name asks for. */
  readonly pattern: string;
}

/**
 * What follows a virtual topic's prefix in a queue's name, without the postfix; nothing if the queue is not one of its
 * consumers'.
 */
export function virtualPart({ prefix, postfix }: VirtualTopic, name: string): string | undefined {
  const count = prefix.split(".").length - 1;
  const segments = name.split(".");
  const head = segments.slice(0, count).join(".");
  const lead = prefix.slice(prefix.lastIndexOf(".") + 1);
  const rest = segments.slice(count).join(".");
  if (
    segments.length <= count ||
    isWildcard(head) ||
    !matchesName(prefix.slice(0, Math.max(0, prefix.lastIndexOf("."))), head)
  )
    return undefined;
  const tail = postfix.split(".").length - 1;
  if (
    !rest.startsWith(lead) ||
    (tail > 0 && !matchesName(postfix.slice(postfix.indexOf(".") + 1), segments.slice(-tail).join(".")))
  )
    return undefined;
  const middle = segments.slice(count, segments.length - tail).join(".");
  const ending = postfix.split(".")[0]!;
  return middle.endsWith(ending) ? middle.slice(lead.length, middle.length - ending.length) : undefined;
}

/** The queues that virtual topics fill, by the topics that they ask for. */
export class VirtualQueues {
  readonly #rules: readonly VirtualTopic[];
  readonly #tree = new PatternTree<VirtualQueue>();
  readonly #links = new Map<Queue, VirtualQueue[]>();

  constructor(rules: readonly VirtualTopic[]) {
    this.#rules = rules;
  }

  /** Returns whether it is one of them. */
  add(queue: Queue): boolean {
    const links = this.#rules.flatMap((rule) => {
      const pattern = virtualPart(rule, queue.destination.name);
      return pattern === undefined ? [] : [{ queue, rule, pattern }];
    });
    for (const link of links) this.#tree.add(link.pattern, link);
    if (links.length > 0) this.#links.set(queue, links);
    return links.length > 0;
  }

  delete(queue: Queue): boolean {
    for (const link of this.#links.get(queue) ?? []) this.#tree.delete(link.pattern, link);
    return this.#links.delete(queue);
  }

  /** Each queue once, under the first rule that fits. */
  fedBy(topic: string): VirtualQueue[] {
    const fitting = new Set(this.#tree.match(topic).filter(({ rule }) => matchesName(rule.name, topic)));
    return [...fitting].filter((link) => this.#links.get(link.queue)!.find((other) => fitting.has(other)) === link);
  }
}
