import { Problem } from "caravanserai";
import {
  createMessage,
  formatDestination,
  isWildcard,
  matchesName,
  type Destination,
  type Message,
} from "caravanserai/messages";
import { withOrigins } from "../api/origins.ts";
import type { TopicBinder } from "../api/session.ts";
import type { Context } from "./context.ts";
import { Plan } from "./plan.ts";
import type { Queue } from "./queue.ts";
import type { Queues } from "./queues.ts";
import type { CompositeDestination } from "./settings.ts";
import { admits, type ActiveFilter, type Sender } from "./subscription.ts";
import type { Temporaries } from "./temporaries.ts";
import type { Topics } from "./topics.ts";

const MAX_NAME_LENGTH = 65_535;

interface Needs {
  readonly context: Pick<Context, "storage" | "settings">;
  readonly queues: Queues;
  readonly topics: Topics;
  readonly temporaries: Temporaries;
}

export function checkName({ name }: Destination): void {
  if (name.length > 0 && name.length <= MAX_NAME_LENGTH) return;
  throw new Problem("DESTINATION_INVALID", {
    message: `A destination's name must have from 1 to ${MAX_NAME_LENGTH} characters.`,
  });
}

function copyFor(destination: Destination, message: Message): Message {
  const copy = createMessage(destination, message.body, message);
  if (!copy.originalDestination) copy.originalDestination = message.destination;
  else if (!message.destination.members) copy.extras = withOrigins(message.extras, [message.destination]);
  return copy;
}

/** Works out where a message goes. It changes nothing, other than making a queue at its first use. */
export class Router {
  readonly #needs: Needs;
  #sends = 0;
  readonly binders = new Set<TopicBinder>();

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  plan(): Plan {
    return new Plan(this.#needs.context);
  }

  /** `passed` holds the configured composites on the way here, so that a cycle among them ends. */
  route(plan: Plan, message: Message, sender: Sender | undefined, passed?: readonly CompositeDestination[]): void {
    const { destination } = message;
    if (destination.members) {
      const distinct = new Map(destination.members.map((member) => [formatDestination(member), member]));
      for (const member of distinct.values()) this.route(plan, copyFor(member, message), sender, passed);
      return;
    }
    const rule =
      this.#needs.context.settings.composites.length > 0 ? this.#compositeOf(destination, passed) : undefined;
    if (rule) {
      const targets = rule.targets.filter(({ selector }) => selector?.matches(message) !== false);
      for (const target of targets)
        this.route(plan, copyFor(target.destination, message), sender, [...(passed ?? []), rule]);
      if (rule.forwardOnly && !(rule.keepUnmatched && targets.length === 0)) return;
    }
    if (destination.kind === "queue")
      plan.place(this.#needs.queues.byName.get(destination.name) ?? this.newQueue(destination), message);
    else if (destination.kind === "topic") this.#publish(plan, message, sender, passed);
    else {
      const { queue } = this.#needs.temporaries.existing(destination);
      if (queue) plan.place(queue, message);
      else this.#fanOut(plan, this.#needs.topics.filtersFor(destination), message, sender);
    }
  }

  /** Whether a send to this name would make a queue. */
  wouldCreate(destination: Destination): boolean {
    return (
      destination.kind === "queue" &&
      !this.#needs.queues.byName.has(destination.name) &&
      !this.#compositeOf(destination, undefined)?.forwardOnly
    );
  }

  newQueue(destination: Destination): Queue {
    checkName(destination);
    if (isWildcard(destination.name)) {
      throw new Problem("DESTINATION_INVALID", {
        message: `A message cannot be sent to the pattern ${formatDestination(destination)}.`,
        hint: "Name one queue.",
      });
    }
    return this.#needs.queues.obtain(destination.name);
  }

  #compositeOf(
    { kind, name }: Destination,
    passed: readonly CompositeDestination[] | undefined,
  ): CompositeDestination | undefined {
    return this.#needs.context.settings.composites.find(
      (rule) => rule.destination.kind === kind && matchesName(rule.destination.name, name) && !passed?.includes(rule),
    );
  }

  #publish(
    plan: Plan,
    message: Message,
    sender: Sender | undefined,
    passed: readonly CompositeDestination[] | undefined,
  ): void {
    checkName(message.destination);
    const topic = this.#needs.topics.lookUp(message.destination);
    plan.publish(topic, message, this.#needs.topics.history);
    this.#fanOut(plan, topic.filters, message, sender);
    for (const { queue, rule } of topic.virtualQueues) {
      const wanted =
        !rule.selectorAware ||
        queue.selectors.length === 0 ||
        queue.selectors.some((selector) => selector?.matches(message) !== false);
      if (wanted) plan.place(queue, copyFor(queue.destination, message));
    }
    for (const binder of this.binders)
      for (const bound of binder(message)) this.route(plan, copyFor(bound, message), sender, passed);
  }

  #fanOut(plan: Plan, filters: readonly ActiveFilter[], message: Message, sender: Sender | undefined): void {
    const send = ++this.#sends;
    for (const filter of filters) {
      const { subscription } = filter;
      if (
        subscription.lastRouted === send ||
        (filter.written.noLocal && subscription.isLocal(sender)) ||
        !admits(filter, message)
      )
        continue;
      subscription.lastRouted = send;
      plan.place(subscription.queue, message);
    }
  }
}
